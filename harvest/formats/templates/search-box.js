// A search box for any site: <script src="https://search.example.org/search.js" async></script>
(() => {
  const PAUSE_MS = 120;
  const script = document.currentScript, server = new URL(".", script.src);
  const label = script.dataset.label || "Search this site";

  // Strings among the children become text, never markup.
  function element(tag, attributes, ...children) {
    const made = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.append(...children);
    return made;
  }

  const input = element("input", {
    type: "search", name: "q", maxlength: 500, placeholder: label, autocomplete: "off", autocapitalize: "off",
    role: "combobox", "aria-label": label, "aria-autocomplete": "list", "aria-controls": "list", "aria-expanded": false,
  });
  const list = element("div", {id: "list", role: "listbox", "aria-label": "Results"});
  const note = element("p", {class: "note", "aria-hidden": true});
  // A live region that is hidden is not read out, so this one stands outside the panel.
  const status = element("p", {class: "spoken", role: "status"});
  const panel = element("div", {class: "panel", hidden: "", tabindex: -1}, note, list);
  const form = element("form", {role: "search", action: server}, input, panel, status);
  const box = element("div", {class: "harvest-search", "data-theme": script.dataset.theme || "auto"});
  let timer, request, selected = -1;

  const marked = pieces => pieces.map(([text, isMatch]) => isMatch ? element("mark", {}, text) : text);

  function option(kind, link, ...children) {
    const made = element("a", {role: "option", class: kind, tabindex: -1, "aria-selected": false}, ...children);
    if (/^https?:\/\//i.test(link)) made.href = link;
    return made;
  }

  function optionsOf({link, marks, missing, sections}) {
    const lines = [
      element("span", {class: "title"}, ...marked(marks.headline)),
      element("span", {class: "snippet"}, ...marked(marks.snippet)),
    ];
    if (missing.length) lines.push(element("span", {class: "missing"}, `Missing: ${missing.join(", ")}`));
    return [option("page", link, ...lines), ...sections.map(each => option("section", each.link, each.section))];
  }

  function summary({query, total, corrected, excluded}) {
    const pages = `${total.toLocaleString("en")} page${total > 1 ? "s" : ""}${corrected ? ` for “${corrected}”` : ""}.`;
    const leftOut = excluded.length ? ` Pages with “${excluded.join("” or “")}” are left out.` : "";
    return (total ? pages : `No page matches “${query}”.`) + leftOut;
  }

  function select(place) {
    list.children[selected]?.setAttribute("aria-selected", false);
    const chosen = list.children[selected = place];
    if (!chosen) return input.removeAttribute("aria-activedescendant");
    chosen.setAttribute("aria-selected", true);
    input.setAttribute("aria-activedescendant", chosen.id);
    chosen.scrollIntoView({block: "nearest"});
  }

  function setOpen(isOpen) {
    panel.hidden = !(isOpen && note.textContent);
    input.setAttribute("aria-expanded", !panel.hidden && list.children.length > 0);
    select(-1);
    // The panel may be wider than the box, and must stay inside the window.
    panel.style.left = 0;
    const overhang = panel.getBoundingClientRect().right - document.documentElement.clientWidth + 8;
    panel.style.left = `${-Math.max(overhang, 0)}px`;
  }

  function show(message, options = []) {
    note.textContent = status.textContent = message;
    options.forEach((each, place) => each.id = `option-${place}`);
    list.replaceChildren(...options);
    setOpen(input.matches(":focus"));
    panel.scrollTop = 0;
  }

  async function search() {
    if (!input.value.trim()) return show("");
    const query = new URLSearchParams({q: input.value});
    request = new AbortController();
    try {
      const answer = await (await fetch(`${server}search.json?${query}&marks`, {signal: request.signal})).json();
      if (answer.error) return show(`Cannot search: ${answer.error}.`);
      const more = answer.total > answer.hits.length ? [option("more", `${server}?${query}`, "All results")] : [];
      show(summary(answer), [...answer.hits.flatMap(optionsOf), ...more]);
    } catch (error) {
      if (error.name === "AbortError") return;
      console.error(`Does harvest serve run at ${server} with --allow-origin ${location.origin}?`, error);
      show("Search is not available at the moment.");
    }
  }

  input.addEventListener("input", () => {
    clearTimeout(timer);
    request?.abort();
    select(-1);
    timer = setTimeout(search, PAUSE_MS);
  });
  input.addEventListener("keydown", event => {
    // The site's own shortcuts cannot tell that a key went into a field of this shadow tree.
    event.stopPropagation();
    const step = {ArrowDown: 1, ArrowUp: -1}[event.key], count = list.children.length;
    if (event.isComposing) return;
    if (step && count) {
      if (panel.hidden) setOpen(true);
      select(selected < 0 && step < 0 ? count - 1 : (selected + step + count) % count);
    } else if (event.key === "Enter" && selected >= 0) list.children[selected].click();
    else if (event.key === "Escape" && !panel.hidden) setOpen(false);
    else return;
    event.preventDefault();
  });
  input.addEventListener("focus", () => setOpen(true));
  input.addEventListener("blur", () => setOpen(false));
  // Pressing a result must not close the panel before the click.
  panel.addEventListener("mousedown", event => event.preventDefault());
  list.addEventListener("click", () => setOpen(false));

  // Unlike a style element, a constructed sheet needs no exception in the site's Content-Security-Policy.
  const sheet = new CSSStyleSheet(), root = box.attachShadow({mode: "open"});
  sheet.replaceSync("STYLE");
  root.adoptedStyleSheets = [sheet];
  root.append(form);

  function insert() {
    const target = script.dataset.target && document.querySelector(script.dataset.target);
    if (target) target.append(box);
    else if (document.body.contains(script)) script.after(box);
    else document.body.prepend(box);
  }
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", insert);
  else insert();
})();
