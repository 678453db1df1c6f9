// A search box for any site: <script src="https://search.example.org/search.js" async></script>
(() => {
  const PAUSE_MS = 120, SLOW_MS = 1000, GIVE_UP_MS = 15000, isStatic = "IS_STATIC";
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
  const form = element("form", {role: "search"}, input, panel, status);
  const box = element("div", {class: "harvest-search", "data-theme": script.dataset.theme || "auto"});
  const scopes = ["in", "lang"].filter(name => script.dataset[name]).map(name => `${name}:"${script.dataset[name]}" `).join("");
  // `keys` are those that were pressed while the answer was awaited.
  let timer, request, selected = -1, keys = null, hasAnswer = false, failures = 0;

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

  function summary({total, corrected, excluded}) {
    const pages = `${total.toLocaleString("en")} page${total > 1 ? "s" : ""}${corrected ? ` for “${corrected}”` : ""}.`;
    const leftOut = excluded.length ? ` Pages with “${excluded.join("” or “")}” are left out.` : "";
    return (total ? pages : `No page matches “${input.value.trim()}”.`) + leftOut;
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
    panel.style.minHeight = "";
    options.forEach((each, place) => each.id = `option-${place}`);
    list.replaceChildren(...options);
    setOpen(input.matches(":focus"));
    panel.scrollTop = 0;
  }

  async function ask(words, page, signal) {
    if (!isStatic) return (await fetch(`${server}search.json?${new URLSearchParams({q: words})}&marks`, {signal})).json();
    // A browser never retries the URL of a failed import.
    const module = await import(`${server}query.js${failures ? `?${failures}` : ""}`).catch(error => {
      failures++;
      throw error;
    });
    return module.search(words, {page, marks: true});
  }

  function moreOption(words, page) {
    if (!isStatic) return option("more", `${server}?${new URLSearchParams({q: words})}`, "All results");
    const more = option("more", "", "More results");
    more.addEventListener("click", event => {
      event.stopPropagation();
      if (!keys) search(page + 1, [...list.children].slice(0, -1));
    });
    return more;
  }

  async function search(page = 1, earlier = []) {
    const words = scopes + input.value, {signal} = request = new AbortController();
    keys ??= [];
    const slow = setTimeout(() => signal.aborted || show("Still searching…", earlier), SLOW_MS);
    const tooLate = new Promise((_, reject) => setTimeout(reject, GIVE_UP_MS, new Error("no answer")));
    let answer;
    try {
      answer = await Promise.race([ask(words, page, signal), tooLate]);
    } catch (error) {
      const advice = isStatic ? `Is all of ${server} published?` : `Does harvest serve run at ${server} with --allow-origin ${location.origin}?`;
      if (!signal.aborted) console.error(advice, error);
    }
    clearTimeout(slow);
    if (signal.aborted) return;
    const pressed = keys;
    [keys, hasAnswer] = [null, !!answer?.hits];
    if (!hasAnswer) return show(answer?.error ? `Cannot search: ${answer.error}.` : "Search is not available at the moment.");
    const more = answer.total > 10 * page ? [moreOption(words, page)] : [];
    show(summary(answer), [...earlier, ...answer.hits.flatMap(optionsOf), ...more]);
    if (earlier.length) select(earlier.length);
    if (input.matches(":focus")) pressed.forEach(press);
  }

  function press(key) {
    const step = {ArrowDown: 1, ArrowUp: -1}[key], count = list.children.length;
    if (keys) keys.push(key);
    else if (step && count) {
      if (panel.hidden) setOpen(true);
      select(selected < 0 && step < 0 ? count - 1 : (selected + step + count) % count);
    } else if (step || !input.value.trim()) return;
    else if (!hasAnswer) search();
    else if (selected >= 0 || isStatic) list.children[Math.max(selected, 0)]?.click();
    else location.assign(`${server}?${new URLSearchParams({q: scopes + input.value})}`);
  }

  input.addEventListener("input", () => {
    clearTimeout(timer);
    request?.abort();
    [keys, hasAnswer] = [input.value.trim() ? [] : null, false];
    // Old results never stand under new words. The panel keeps its height, so that it does not flicker.
    panel.style.minHeight = keys && !panel.hidden ? `${panel.offsetHeight}px` : "";
    list.replaceChildren();
    note.textContent = keys ? "Searching…" : "";
    status.textContent = "";
    setOpen(true);
    if (keys) timer = setTimeout(search, PAUSE_MS);
  });
  input.addEventListener("keydown", event => {
    // The site's own shortcuts cannot tell that a key went into a field of this shadow tree.
    event.stopPropagation();
    if (event.isComposing) return;
    if (["ArrowDown", "ArrowUp", "Enter"].includes(event.key)) press(event.key);
    else if (event.key === "Escape" && !panel.hidden) {
      keys &&= [];
      setOpen(false);
    } else return;
    event.preventDefault();
  });
  form.addEventListener("submit", event => {
    event.preventDefault();
    press("Enter");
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
