"use strict";
// The address holds the whole view, so that Back works and a view can be sent to a colleague. Only a screenful of rows
// is in the document, so that a large report opens at once. Text is set as text, never as HTML.
const CAUSES_PER_PAGE = 20;
const ROWS_PER_CAUSE = 5;
const ROWS_PER_PAGE = 50;
const PRINTED_ROWS = { view: 5000, error: 1000, warning: 100, note: 10 };
const CSV_FIELDS = ["rule", "severity", "url", "page", "text", "href", "count", "message", "new", "file", "line"];
const TRACKING = /^(utm_\w+|\w*clid|[gw]braid|mc_[ce]id|_ga|_gl|srsltid)(=|$)/i;
// What the findings of a cause share
const SHARED = {
  target: (finding, subject) => finding.url === absolute(subject),
  page: (finding, subject) => finding.page === absolute(subject),
  href: (finding, subject) => (finding.href ?? finding.url) === subject,
  group: (finding, subject, cause) => cause.kind === "group" && cause.subject === subject,
};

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

// What names a cause stays behind when the path changes.
function addressWith(changes, address) {
  const view = currentView();
  const [path, own] = (address ?? view.path).split("?");
  if (address) for (const kind of Object.keys(SHARED)) view.parameters.delete(`of-${kind}`);
  for (const [name, value] of Object.entries(changes)) value ? view.parameters.set(name, value) : view.parameters.delete(name);
  const query = [own, view.parameters.toString()].filter(Boolean).join("&");
  return `#${path}${query && "?"}${query}`;
}

// Typing makes no step for Back.
function amendAddress(changes) {
  history.replaceState(null, "", addressWith(changes));
  show();
}

// Finding a page by its URL

// It is equal for the spellings of one address.
function keyOf(url) {
  const [, address, query] = url.match(/^(?:\w+:\/\/)?(?:www\.)?([^?#]*)\??([^#]*)/i);
  const path = readable(address).replace(/\/index\.\w+$|\.html?$/i, "").replace(/\/+$/, "");
  const pairs = query.split("&").filter((pair) => pair && !TRACKING.test(pair));
  return [path.replace(/^[^/]*/, (host) => host.toLowerCase()), ...pairs.map(readable).sort()].join("?");
}

let knownUrls = null;

// For each key, the URLs that have it, and the pages to which those redirect
function urlsByKey() {
  if (knownUrls) return knownUrls;
  knownUrls = new Map();
  const add = (url, target = url) => {
    const key = keyOf(absolute(url));
    knownUrls.set(key, (knownUrls.get(key) ?? new Set()).add(absolute(target)));
  };
  for (const [url] of [...data.pages, ...data.changes]) add(url);
  for (const [url, target] of data.moved) [url, target].forEach((each) => add(url, each));
  const findings = data.rules.flatMap(causesOf).flatMap((cause) => cause.findings);
  for (const url of new Set(findings.flatMap((each) => [each.url, each.page]))) add(url);
  return knownUrls;
}

// People paste the URL of a preview or of a file as well as the site's own.
function lookUp(text) {
  const isFile = /^file:/i.test(text);
  const path = text.replace(/^(\w+:\/\/)?[^/?#]*/, "");
  const parts = path.split("/");
  const top = data.origin + data.base;
  const isUrl = /^\w+:\/\//.test(text);
  if (!isUrl && !path.startsWith("/")) return null;
  const tails = parts.slice(1).map((_, start) => top + parts.slice(start + 1).join("/"));
  // Any index.html ends like the start page, so for that the folder's name has to fit.
  const isStart = (tail) => keyOf(tail) === keyOf(top);
  const fits = (tail, start) => !isStart(tail) || !data.folder || data.folder === "./" || `/${data.folder}`.endsWith(`/${readable(parts[start])}/`);
  const preview = isUrl || text.startsWith("/") ? [data.origin + path, top + path.slice(1)] : [];
  const spellings = isFile ? tails.filter(fits) : [text, ...preview];
  const keys = spellings.map(keyOf);
  return [...keys, ...keys.map((key) => key.split("?")[0])].map((key) => urlsByKey().get(key)).find(Boolean) ?? null;
}

// A known URL matches that page alone. A bare path, like any other word, also matches as a part of the text.
function matcher(parameters) {
  const typed = (parameters.get("q") ?? "").trim();
  const words = /^file:/i.test(typed) ? [typed] : typed.split(/\s+/).filter(Boolean);
  const wanted = words.map((word) => {
    const urls = lookUp(word);
    const isWhole = urls && !/^\/./.test(word);
    return { urls, part: isWhole ? null : readable(word.replace(/^https?:\/\//i, "")).toLowerCase() };
  });
  return (urls, texts) => {
    const text = wanted.length ? [...urls, ...texts()].map((each) => readable(each ?? "")).join(" ").toLowerCase() : "";
    return wanted.every((word) => urls.some((url) => word.urls?.has(url)) || (word.part !== null && text.includes(word.part)));
  };
}

const folderOf = (url) => url.split("?")[0].replace(/[^/]*$/, "");
const PLACES = {
  page: ["on", (url, place) => url === place],
  under: ["under", (url, place) => url.startsWith(place)],
  in: ["directly in", (url, place) => folderOf(url) === place],
};

function placeOf(parameters) {
  const name = Object.keys(PLACES).find((each) => parameters.has(each));
  if (!name) return { words: "", holds: () => true };
  const [[word, holds], place] = [PLACES[name], parameters.get(name)];
  return { words: ` ${word} ${short(place)}`, holds: (url) => holds(url, place) };
}

// Findings

function unpackFinding(rule, [page, message, isNew, file = 0, url = page, text = 0, href = 0, count = 1, line = 0, spellings = []]) {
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
    spellings,
  };
}

function causesOf(rule) {
  rule.unpacked ??= rule.causes.map(([address, kind, subject, rows]) => {
    return { rule, address, kind, subject, findings: rows.map((row) => unpackFinding(rule, row)) };
  });
  return rule.unpacked;
}

const narrowed = (causes, test) =>
  causes.map((cause) => ({ ...cause, findings: cause.findings.filter((each) => test(each, cause)) })).filter((cause) => cause.findings.length);

// The findings of an earlier report's cause may stand in other causes by now.
function namedCauses(rules, { path, parameters }) {
  const causes = rules.flatMap(causesOf);
  if (!path.includes("/")) return causes;
  const same = causes.filter((cause) => cause.address.startsWith(`${path}?`));
  const kind = Object.keys(SHARED).find((each) => parameters.has(`of-${each}`));
  return same.length || !kind ? same : narrowed(causes, (each, cause) => SHARED[kind](each, parameters.get(`of-${kind}`), cause));
}

function matchingCauses(causes, parameters) {
  const [hasWords, place] = [matcher(parameters), placeOf(parameters)];
  const [severity, onlyNew] = ["severity", "new"].map((name) => parameters.get(name));
  const matches = (each, { rule, subject }) =>
    place.holds(each.page) &&
    (!severity || each.severity === severity) &&
    (!onlyNew || each.new) &&
    hasWords([each.url, each.page], () => [each.text, each.href, each.message, each.file && `${each.file}:${each.line}`, rule.name, rule.title, rule.severity, subject]);
  return narrowed(causes, matches);
}

function whyNone({ name, path, parameters }, rule, named) {
  const subject = Object.keys(SHARED).map((kind) => parameters.get(`of-${kind}`)).find((each) => each !== null);
  if (!rule && name !== "findings") return `This report has no rule or view “${readable(name)}”.`;
  if (named.length || !rule) {
    const urls = [...(lookUp((parameters.get("q") ?? "").trim()) ?? [])];
    const page = data.pages.map(([url]) => absolute(url)).find((url) => urls.includes(url));
    return page ? `None on ${short(page)}.` : parameters.has("q") ? "Nothing matches" : "None.";
  }
  if (!path.includes("/")) return "None.";
  if (subject === undefined) return "Mended, or grouped otherwise since this link was made.";
  const verdict = data.isWhole ? "Mended" : "Mended, ignored or not reached";
  return `${verdict}: this report has no such finding${subject && ` for ${short(subject)}`}.`;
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

function repeats({ count, href, text, line, spellings }) {
  const links = spellings.length ? spellings.map(([href, text, ...rest]) => [data.strings[href], data.strings[text], ...rest]) : [[href, text, line, count]];
  const item = ([href, text, line, times]) =>
    element("li", {}, line && `Line ${line}: `, text && `“${text}” `, element("code", {}, href), times > 1 && `, and ${number(times - 1)} more just like it`);
  const details = element("details", {}, element("summary", {}, `×${number(count)}`));
  details.addEventListener("toggle", () => details.append(element("ul", {}, links.map(item))), { once: true });
  return details;
}

function findingRow(finding, isTabStop) {
  const place = finding.file ? element("code", {}, fileAndLine(finding)) : linkTo(finding.page, isTabStop);
  const target = finding.href ? element("code", { title: finding.url }, finding.href) : linkTo(finding.url, false);
  const reference = [finding.text && `“${finding.text}” `, target, finding.count > 1 && repeats(finding)];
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
  const named = namedCauses(rule ? [rule] : view.name === "findings" ? data.rules : [], view);
  const causes = matchingCauses(named, view.parameters);
  const findings = causes.flatMap((cause) => cause.findings);
  const isAlone = causes.length === 1;
  const severity = { error: "Errors", warning: "Warnings", note: "Notes" }[view.parameters.get("severity")];
  const withRule = !rule;
  return {
    title: (rule?.title ?? severity ?? "Findings") + placeOf(view.parameters).words,
    none: causes.length ? "" : whyNone(view, rule, named),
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

// The table of pages. A column that has a format holds numbers, and the address can give a range for it by its name.

const kilobytes = (bytes) => `${number(Math.round(bytes / 100) / 10)} KB`;
const milliseconds = (seconds) => `${number(Math.round(seconds * 1000))} ms`;
const COLUMNS = [
  ["Page"],
  ["Title"],
  ["Errors", number, "errors"],
  ["Linked from", number],
  ["Clicks", number, "clicks"],
  ["Size", kilobytes, "size"],
  ["Load time", milliseconds, "time"],
].slice(0, data.folder ? -1 : undefined);
const collator = new Intl.Collator("en", { numeric: true });

// Each limit is its words for the heading, and a test of a row and its number.
function limitsOfPages(parameters) {
  const place = placeOf(parameters);
  const limits = [[place.words, (row) => place.holds(absolute(row[0]))]];
  const among = (words, numbers) => {
    const members = new Set(numbers);
    limits.push([words, (_, at) => members.has(at)]);
  };
  const [to, group] = [parameters.get("to"), parameters.get("group")];
  if (to) among(` that link to ${short(to)}`, data.linking?.[data.pages.findIndex(([url]) => absolute(url) === to)]);
  if (group) Object.hasOwn(data.groups, group) ? among(" of one wedge", data.groups[group]) : among(" of a wedge that this report no longer has");
  COLUMNS.forEach(([label, format, name], column) => {
    const range = name && parameters.get(name);
    if (range === "none") return limits.push([" to which no way leads", (row) => row[column] === null]);
    if (!range) return;
    const [low, high] = range.split("..").map(Number);
    const bounds = !high ? `${format(low)} or more` : format === number && high === low + 1 ? low : `${format(low)} to ${format(high)}`;
    limits.push([`, ${label.toLowerCase()}: ${bounds}`, (row) => row[column] !== null && row[column] >= low && !(high && row[column] >= high)]);
  });
  return limits;
}

function pageList({ parameters }) {
  const columns = COLUMNS;
  const sort = /^-?\d$/.test(parameters.get("sort")) && columns[Math.abs(parameters.get("sort"))] ? parameters.get("sort") : "-3";
  const [sorted, sign] = [Math.abs(sort), sort.startsWith("-") ? -1 : 1];
  const compare = columns[sorted][1] ? (a, b) => a - b : collator.compare;
  const [hasWords, limits] = [matcher(parameters), limitsOfPages(parameters)];
  const rows = data.pages.filter((row, at) => limits.every(([, holds]) => holds(row, at)) && hasWords([absolute(row[0])], () => [row[1]]));
  rows.sort((a, b) => (a[sorted] === null) - (b[sorted] === null) || sign * compare(a[sorted], b[sorted]));
  const limited = limits.map(([words]) => words).join("");

  const heading = ([label, format], column) => {
    const descends = column === sorted ? sign > 0 : Boolean(format);
    const order = column === sorted ? (sign > 0 ? "ascending" : "descending") : null;
    const button = element("button", { "data-sort": `${descends ? "-" : ""}${column}`, id: `sort-${column}` }, label);
    return element("th", { "aria-sort": order, class: format && "number" }, button);
  };
  const cell = (row, [label, format], column) => {
    if (!format) return element("td", {}, column ? row[column] : linkTo(absolute(row[0]), true));
    const text = row[column] === null ? "–" : format(row[column]);
    const views = {
      Errors: `#findings?${new URLSearchParams({ page: absolute(row[0]), severity: "error" })}`,
      "Linked from": data.linking && `#pages?${new URLSearchParams({ to: absolute(row[0]) })}`,
    };
    const href = row[column] && views[label];
    return element("td", { class: "number", "data-label": label }, href ? element("a", { href, tabindex: rows.length > 5 ? -1 : null }, text) : text);
  };
  const draw = (first, limit) => {
    const lines = rows.slice(first, first + limit).map((row) => element("tr", {}, columns.map((each, at) => cell(row, each, at))));
    const head = element("thead", {}, element("tr", {}, columns.map(heading)));
    return [element("div", { class: "card table" }, element("table", {}, head, element("tbody", {}, lines)))];
  };
  return {
    title: limited ? `Pages${limited}` : "All pages",
    advice: "",
    none: parameters.has("q") ? "Nothing matches" : "None.",
    length: rows.length,
    step: ROWS_PER_PAGE,
    total: number(rows.length),
    draw,
    print: () => [...draw(0, PRINTED_ROWS.view), notPrinted(rows.length - PRINTED_ROWS.view)],
    records: () => [columns.map(([label]) => label), ...rows.map(([url, ...rest]) => [absolute(url), ...rest.slice(0, columns.length - 1)])],
  };
}

// Changes

const MARKS = { same: "span", removed: "del", added: "ins" };
const BRACKETS = { same: ["", ""], removed: ["[-", "-]"], added: ["{+", "+}"] };
const labelled = (label) => label && `${label}: `;
const plainParagraph = ([label, pieces]) => labelled(label) + pieces.map(([kind, text]) => BRACKETS[kind].join(text)).join(" ");

function changeCard([url, title, change, answer, paragraphs, others]) {
  const paragraph = ([label, pieces]) =>
    element("p", {}, label && element("b", {}, labelled(label)), pieces.flatMap(([kind, text]) => [element(MARKS[kind], {}, text), " "]));
  const more = others.length > 0 && element("details", {}, element("summary", {}, `The same on ${counted(others.length, "other page")}`));
  const items = () => others.map((other) => element("li", {}, linkTo(absolute(other), true)));
  if (more) more.addEventListener("toggle", () => more.append(element("ul", {}, items())), { once: true });
  return element(
    "article",
    { class: `card change ${{ removed: "error", stale: "warning" }[change] ?? "note"}` },
    element("p", { class: "label" }, change),
    element("h3", {}, linkTo(absolute(url), true), " ", element("span", { class: "soft" }, title)),
    answer && element("p", { class: "soft" }, answer),
    element("div", { class: "diff" }, paragraphs.map(paragraph)),
    more,
  );
}

function changeList({ parameters }) {
  // The name of a change, such as "new", stands in many URLs and titles as well.
  const typed = data.changes.find((row) => row[2] === parameters.get("q"))?.[2];
  const [change, hasWords] = [parameters.get("change") ?? typed, typed ? () => true : matcher(parameters)];
  const rows = data.changes.filter(
    ([url, title, kind, answer, paragraphs, others]) =>
      (!change || kind === change) && hasWords([url, ...others].map(absolute), () => [title, kind, answer, ...paragraphs.map(plainParagraph)]),
  );
  const count = rows.reduce((sum, row) => sum + 1 + row[5].length, 0);
  const draw = (first, limit) => rows.slice(first, first + limit).map(changeCard);
  const records = ([url, title, kind, answer, paragraphs, others]) => [
    [absolute(url), title, kind, answer, paragraphs.map(plainParagraph).join("\n")],
    ...others.map((other) => [absolute(other), "", kind, "", `The same as ${absolute(url)}`]),
  ];
  return {
    title: change ? `What is ${change}` : "What changed",
    advice: "",
    none: parameters.has("q") ? "Nothing matches" : "None.",
    length: rows.length,
    step: ROWS_PER_PAGE,
    total: counted(rows.length, "change") + (count > rows.length ? `, on ${counted(count, "page")}` : ""),
    draw,
    print: () => [...draw(0, PRINTED_ROWS.view), notPrinted(rows.length - PRINTED_ROWS.view)],
    records: () => [["Address", "Title", "Change", "Now", "Edits"], ...rows.flatMap(records)],
  };
}

// Showing a view

const LISTS = { pages: pageList, changes: changeList };
let list = null;
let shownPath = null;

function show() {
  const view = currentView();
  const rule = data.rules.find((each) => each.name === view.name);
  const isTable = Object.hasOwn(LISTS, view.name);
  const isStatic = ["", "overview", "figures"].includes(view.name);
  list = isStatic ? null : isTable ? LISTS[view.name](view) : findingList(view, rule);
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
  byId("shown").textContent = list.length ? (lastPage > 1 ? range : "") + list.total : list.none;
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
  const parts = data.rules.filter((rule) => rule.causes.length).flatMap((rule) => [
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
for (const [at, rule] of data.rules.entries()) byId("rule").options[at + 1].hidden = !rule.causes.length;
byId("rule").addEventListener("change", (event) => (location.hash = addressWith({ p: null, severity: null }, event.target.value)));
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
