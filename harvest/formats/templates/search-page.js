// The search page as one types. The server renders the results, as it does without this script.
(() => {
  const PAUSE_MS = 120;
  const input = document.querySelector("[name=q]");
  const status = document.getElementById("status"), results = document.getElementById("results");
  const addressOfInput = () => `?${new URLSearchParams({q: input.value})}`;
  let timer, request;
  // All that is typed in one go is one entry of the history.
  let isTyping = false;

  function cancel() {
    clearTimeout(timer);
    request?.abort();
  }

  async function show(address) {
    cancel();
    request = new AbortController();
    try {
      const response = await fetch(address, {signal: request.signal});
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      status.replaceChildren(...page.getElementById("status").childNodes);
      results.replaceChildren(...page.getElementById("results").childNodes);
      document.title = page.title;
    } catch (error) {
      if (error.name === "AbortError") return;
      status.textContent = "Search is not available at the moment.";
      results.replaceChildren();
    }
  }

  function search() {
    const address = addressOfInput();
    if (address !== location.search) history[isTyping ? "replaceState" : "pushState"](null, "", address);
    isTyping = true;
    show(address);
  }

  function followAddress() {
    isTyping = false;
    input.value = new URLSearchParams(location.search).get("q") ?? "";
    show(location.href);
  }

  input.addEventListener("input", () => {
    cancel();
    timer = setTimeout(search, PAUSE_MS);
  });
  input.form.addEventListener("submit", event => {
    event.preventDefault();
    search();
    isTyping = false;
  });
  addEventListener("popstate", followAddress);
  addEventListener("pageshow", event => event.persisted && followAddress());
  addEventListener("keydown", event => {
    const step = {ArrowDown: 1, ArrowUp: -1}[event.key];
    const stops = [input, ...results.querySelectorAll("li a[href]")], place = stops.indexOf(event.target);
    if (event.isComposing || place < 0) return;
    const next = event.key === "Escape" && place > 0 ? input : stops[place + step];
    if (!next) return;
    event.preventDefault();
    next.focus();
  });
})();
