"use strict";
// The address holds the whole view, so that Back works and a view can be sent to a colleague. Only a screenful of rows
// is in the document, so that a large report opens at once. Text is set as text, never as HTML.
const CAUSES_PER_PAGE = 20;
const ROWS_PER_CAUSE = 5;
const ROWS_PER_PAGE = 50;
const PRINTED_ROWS = { view: 5000, error: 1000, warning: 100, note: 10 };
const CSV_FIELDS = ["rule", "severity", "url", "page", "text", "href", "count", "message", "new", "file", "line"];

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const absolute = (url) => (url.startsWith("/") ? data.origin + url : url);
const short = (url) => readable(url.startsWith(`${data.origin}/`) ? url.slice(data.origin.length) : url);

function readable(url) {
  try {
    return url.includes("%") ? decodeURIComponent(url) : url;
  } catch {
    return url;
  }
}

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) if (value != null) made.setAttribute(name, value);
  made.append(...children.flat().filter((child) => child || child === 0));
  return made;
}

function linkTo(url, isTabStop) {
  const href = /^https?:/.test(url) ? url : null;
  return element("a", { href, rel: "noreferrer", tabindex: isTabStop ? null : -1 }, short(url));
}

// The address

function currentView() {
  const [, path, query] = location.hash.match(/^#?([^?]*)\??(.*)/);
  return { path, name: path.split("/")[0], parameters: new URLSearchParams(query) };
}

function addressWith(changes, path) {
  const view = currentView();
  for (const [name, value] of Object.entries(changes)) value ? view.parameters.set(name, value) : view.parameters.delete(name);
  const query = view.parameters.toString();
  return `#${path ?? view.path}${query && "?"}${query}`;
}

// Typing makes no step for Back.
function amendAddress(changes) {
  history.replaceState(null, "", addressWith(changes));
  show();
}

function matcher(parameters) {
  const words = (parameters.get("q") ?? "").split(/\s+/).filter(Boolean);
  // A pasted URL may differ from the crawl's in its scheme and its escapes.
  const wanted = words.map((word) => readable(word.replace(/^https?:\/\//i, "")).toLowerCase());
  return (texts) => {
    const text = wanted.length ? texts().map((each) => readable(each ?? "")).join(" ").toLowerCase() : "";
    return wanted.every((word) => text.includes(word));
  };
}

// Findings

function unpackFinding(rule, [page, message, isNew, file = 0, url = page, text = 0, href = 0, count = 1, line = 0]) {
  const { strings } = data;
  return {
    rule: rule.name,
    severity: rule.severity,
    url: absolute(strings[url]),
    page: absolute(strings[page]),
    text: strings[text],
    href: strings[href],
    count,
    message: strings[message],
    new: Boolean(isNew),
    file: strings[file],
    line: line || null,
  };
}

function causesOf(rule) {
  rule.unpacked ??= rule.causes.map(([address, kind, subject, rows]) => {
    return { rule, address, kind, subject, findings: rows.map((row) => unpackFinding(rule, row)) };
  });
  return rule.unpacked;
}

function matchingCauses(rules, { path, parameters }) {
  const hasWords = matcher(parameters);
  const [page, under, onlyNew] = ["page", "under", "new"].map((name) => parameters.get(name));
  const matches = (each) =>
    (!page || each.page === page) &&
    (!under || each.page.startsWith(under)) &&
    (!onlyNew || each.new) &&
    hasWords(() => [each.url, each.page, each.text, each.href, each.message, each.file, each.rule]);
  return rules
    .flatMap(causesOf)
    .filter((cause) => !path.includes("/") || cause.address === path)
    .map((cause) => ({ ...cause, findings: cause.findings.filter(matches) }))
    .filter((cause) => cause.findings.length);
}

function headline({ kind, subject, findings }) {
  const pages = counted(new Set(findings.map((each) => each.page)).size, "page");
  if (kind === "target") return `${short(subject)}, on ${pages}`;
  if (kind === "href") return `href="${subject}", on ${pages}`;
  if (kind === "page") return `${number(findings.length)} on ${short(subject)}`;
  return subject ? `${subject}: ${pages}` : pages;
}

function fileAndLine({ file, line }) {
  return (file.startsWith(data.folder) ? file.slice(data.folder.length) : file) + (line ? `:${line}` : "");
}

function findingRow(finding, isTabStop) {
  const place = finding.file ? element("code", {}, fileAndLine(finding)) : linkTo(finding.page, isTabStop);
  const target = finding.href ? element("code", { title: finding.url }, finding.href) : linkTo(finding.url, false);
  const reference = [finding.text && `“${finding.text}” `, target, finding.count > 1 && ` ×${finding.count}`];
  return element(
    "div",
    { class: "finding" },
    element("div", {}, place, " ", data.hasHistory && finding.new && element("span", { class: "badge" }, "new")),
    (finding.href || finding.url !== finding.page) && element("div", {}, reference),
    element("div", { class: "soft" }, finding.message),
  );
}

// In a list of causes only the headings are tab stops. Each leads to its cause alone, where every row is one.
function causeCard(cause, { first = 0, limit, isAlone = false, withRule = false }) {
  const href = addressWith({ p: null }, cause.address);
  const rest = cause.findings.length - first - limit;
  return element(
    "article",
    { class: `card cause ${cause.rule.severity}` },
    withRule && element("p", { class: "label" }, cause.rule.title),
    element("h3", {}, element("a", { href }, headline(cause))),
    cause.findings.slice(first, first + limit).map((finding) => findingRow(finding, isAlone)),
    rest > 0 && !isAlone && element("p", {}, element("a", { href, tabindex: -1 }, `and ${number(rest)} more`)),
  );
}

// No cause takes more than half of what is left, so that a large one does not crowd out the rest.
function printedCauses(causes, limit, withRule) {
  const cards = [];
  let left = limit;
  for (const cause of causes) {
    if (!left) break;
    const rows = Math.min(cause.findings.length, cause === causes.at(-1) ? left : Math.ceil(left / 2));
    cards.push(causeCard(cause, { limit: rows, withRule }));
    left -= rows;
  }
  return [...cards, notPrinted(causes.reduce((sum, cause) => sum + cause.findings.length, 0) - limit + left)];
}

const notPrinted = (rest) => element("p", {}, rest > 0 && `Not printed: ${number(rest)}. The report and its CSV have them.`);

function findingList(view, rule) {
  const causes = matchingCauses(rule ? [rule] : data.rules, view);
  const findings = causes.flatMap((cause) => cause.findings);
  const isAlone = causes.length === 1;
  const place = view.parameters.get("page") ?? view.parameters.get("under");
  const withRule = !rule;
  return {
    title: (rule?.title ?? "Findings") + (place ? ` ${view.parameters.has("page") ? "on" : "under"} ${short(place)}` : ""),
    advice: rule ? `${rule.reason} ${rule.remedy} (${rule.severity}: ${rule.name})` : "Worst first, grouped by cause.",
    length: isAlone ? findings.length : causes.length,
    step: isAlone ? ROWS_PER_PAGE : CAUSES_PER_PAGE,
    total: isAlone ? counted(findings.length, "finding") : `${counted(causes.length, "cause")}, with ${counted(findings.length, "finding")}`,
    draw: (first, limit) =>
      isAlone
        ? [causeCard(causes[0], { first, limit, isAlone, withRule })]
        : causes.slice(first, first + limit).map((cause) => causeCard(cause, { limit: ROWS_PER_CAUSE, withRule })),
    print: () => printedCauses(causes, PRINTED_ROWS.view, withRule),
    records: () => [CSV_FIELDS, ...findings.map((finding) => CSV_FIELDS.map((name) => finding[name]))],
  };
}

// The tables of pages and changes. A column that has a format holds numbers.

const TABLES = {
  pages: {
    title: "All pages",
    sort: "-3",
    columns: [
      ["Page"],
      ["Title"],
      ["Errors", number],
      ["Linked from", number],
      ["Clicks", number],
      ["Size", (bytes) => `${number(Math.round(bytes / 100) / 10)} KB`],
      ["Load time", (seconds) => `${number(Math.round(seconds * 1000))} ms`],
    ],
  },
  changes: { title: "What changed", sort: "2", columns: [["Address"], ["Title"], ["Change"], ["Now"]] },
};
if (data.folder) TABLES.pages.columns.pop();
const collator = new Intl.Collator("en", { numeric: true });

function tableList({ name, parameters }) {
  const { title, columns, sort: usualSort } = TABLES[name];
  const sort = /^-?\d$/.test(parameters.get("sort")) && columns[Math.abs(parameters.get("sort"))] ? parameters.get("sort") : usualSort;
  const [sorted, sign] = [Math.abs(sort), sort.startsWith("-") ? -1 : 1];
  const compare = columns[sorted][1] ? (a, b) => a - b : collator.compare;
  const hasWords = matcher(parameters);
  // The name of a change, such as "new", stands in many URLs and titles as well.
  const change = name === "changes" && data.changes.some((row) => row[2] === parameters.get("q")) && parameters.get("q");
  const rows = data[name].filter((row) => (change ? row[2] === change : hasWords(() => [absolute(row[0]), row[1]])));
  rows.sort((a, b) => sign * compare(a[sorted], b[sorted]));

  const heading = ([label, format], column) => {
    const descends = column === sorted ? sign > 0 : Boolean(format);
    const order = column === sorted ? (sign > 0 ? "ascending" : "descending") : null;
    const button = element("button", { "data-sort": `${descends ? "-" : ""}${column}`, id: `sort-${column}` }, label);
    return element("th", { "aria-sort": order, class: format && "number" }, button);
  };
  const cell = (row, [label, format], column) => {
    if (!format) return element("td", {}, column ? row[column] : linkTo(absolute(row[0]), true));
    const text = row[column] === null ? "–" : format(row[column]);
    const href = label === "Errors" && row[column] && `#findings?${new URLSearchParams({ page: absolute(row[0]) })}`;
    return element("td", { class: "number", "data-label": label }, href ? element("a", { href, tabindex: -1 }, text) : text);
  };
  const draw = (first, limit) => {
    const lines = rows.slice(first, first + limit).map((row) => element("tr", {}, columns.map((each, at) => cell(row, each, at))));
    const head = element("thead", {}, element("tr", {}, columns.map(heading)));
    return [element("div", { class: "card table" }, element("table", {}, head, element("tbody", {}, lines)))];
  };
  return {
    title,
    advice: "",
    length: rows.length,
    step: ROWS_PER_PAGE,
    total: number(rows.length),
    draw,
    print: () => [...draw(0, PRINTED_ROWS.view), notPrinted(rows.length - PRINTED_ROWS.view)],
    records: () => [columns.map(([label]) => label), ...rows.map(([url, ...rest]) => [absolute(url), ...rest.slice(0, columns.length - 1)])],
  };
}

// Showing a view

let list = null;
let shownPath = null;

function show() {
  const view = currentView();
  const rule = data.rules.find((each) => each.name === view.name);
  const isTable = Object.hasOwn(TABLES, view.name);
  // An address from an earlier report may name a rule that finds nothing now.
  const isStatic = ["", "overview", "figures"].includes(view.name);
  list = isStatic ? null : isTable ? tableList(view) : findingList(view, rule);
  const section = list ? "list" : view.name || "overview";
  for (const name of ["overview", "list", "figures"]) byId(`${name}-view`).hidden = name !== section;
  const tab = list && !isTable ? "findings" : view.name || "overview";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${tab}` ? "page" : null;
  if (list) drawList(view, rule, isTable);
  const isOtherView = shownPath !== null && shownPath !== view.path;
  if (isOtherView && document.activeElement !== byId("rule")) byId(`${section}-view`).focus({ preventScroll: true });
  shownPath = view.path;
}

function drawList({ parameters }, rule, isTable) {
  const lastPage = Math.max(Math.ceil(list.length / list.step), 1);
  list.page = Math.min(Math.max(parseInt(parameters.get("p")) || 1, 1), lastPage);
  const first = (list.page - 1) * list.step;
  const range = `${number(first + 1)}–${number(Math.min(first + list.step, list.length))} of `;
  byId("list-title").textContent = list.title;
  byId("advice").textContent = list.advice;
  byId("shown").textContent = list.length ? (lastPage > 1 ? range : "") + list.total : "Nothing matches";
  if (byId("filter").value !== (parameters.get("q") ?? "")) byId("filter").value = parameters.get("q") ?? "";
  byId("rule").value = rule?.name ?? "findings";
  byId("rule").hidden = isTable;
  byId("only-new").hidden = isTable || !data.hasHistory;
  byId("only-new").control.checked = parameters.has("new");
  byId("copy").textContent = "Copy";
  for (const button of document.querySelectorAll("[data-turn]")) {
    button.hidden = lastPage === 1;
    button.disabled = list.page === (button.dataset.turn < 0 ? 1 : lastPage);
  }
  byId("list").replaceChildren(...list.draw(first, list.step));
}

// Taking it away

// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
const inert = (value) => (typeof value === "string" && /^(\s*[=+@-]|\t)/.test(value) ? `'${value}` : `${value ?? ""}`);

function download() {
  const quoted = (value) => `"${inert(value).replaceAll('"', '""')}"`;
  const lines = list.records().map((record) => `${record.map(quoted).join(",")}\r\n`);
  // Without the BOM, Excel takes the file for Latin-1.
  const href = URL.createObjectURL(new Blob(["\ufeff", lines.join("")], { type: "text/csv" }));
  element("a", { href, download: `${currentView().path.replace("/", "-")}.csv` }).click();
}

// The Clipboard API is missing on an http: page.
function copy() {
  const text = list.records().map((record) => record.map((value) => inert(value).replace(/\s+/g, " ")).join("\t"));
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text.join("\n"));
    event.preventDefault();
  };
  document.addEventListener("copy", fill, { once: true });
  byId("copy").textContent = document.execCommand("copy") ? "Copied" : "Not copied";
  document.removeEventListener("copy", fill);
}

function startPrinting() {
  if (list) return byId("list").replaceChildren(...list.print());
  if (byId("overview-view").hidden) return;
  const parts = data.rules.flatMap((rule) => [
    element("h2", {}, `${rule.title} (${rule.severity})`),
    element("p", { class: "soft" }, `${rule.reason} ${rule.remedy}`),
    ...printedCauses(causesOf(rule), PRINTED_ROWS[rule.severity], false),
  ]);
  byId("printed").replaceChildren(...parts);
}

function endPrinting() {
  byId("printed").replaceChildren();
  show();
}

const ruleOption = (rule) => new Option(`${rule.title} (${number(rule.causes.reduce((sum, each) => sum + each[3].length, 0))})`, rule.name);
byId("rule").append(new Option("All rules", "findings"), ...data.rules.map(ruleOption));
byId("rule").addEventListener("change", (event) => (location.hash = addressWith({ p: null }, event.target.value)));
byId("filter").addEventListener("input", (event) => amendAddress({ q: event.target.value, p: null }));
byId("only-new").addEventListener("change", (event) => amendAddress({ new: event.target.checked && 1, p: null }));
byId("download").addEventListener("click", download);
byId("copy").addEventListener("click", copy);
document.addEventListener("click", ({ target }) => {
  if (target.dataset.turn) {
    location.hash = addressWith({ p: list.page + Number(target.dataset.turn) });
    scrollTo(0, 0);
  } else if (target.dataset.sort) {
    amendAddress({ sort: target.dataset.sort, p: null });
    byId(target.id).focus();
  } else if (target.closest('a[href^="#"]')) {
    // After the browser has noted the place, to which Back returns
    addEventListener("hashchange", () => scrollTo(0, 0), { once: true });
  }
});
addEventListener("hashchange", show);
addEventListener("beforeprint", startPrinting);
addEventListener("afterprint", endPrinting);
matchMedia("print").addEventListener("change", (event) => (event.matches ? startPrinting() : endPrinting()));
show();
