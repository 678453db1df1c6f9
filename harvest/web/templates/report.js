"use strict";
// Only a screenful of rows is in the document, so that 50,000 pages open at once. Text is set as text, never as HTML.
const PAGE_SIZE = 50;
const byId = (id) => document.getElementById(id);
const { origin: site, rows } = JSON.parse(byId("data").textContent);
const headings = [...document.querySelectorAll("#pages th")];
const number = (value) => value.toLocaleString("en");
const readable = (url) => {
  try {
    return decodeURI(url);
  } catch {
    return url;
  }
};
const formats = [
  readable,
  String,
  (bytes) => `${number(Math.round(bytes / 100) / 10)} KB`,
  (seconds) => `${number(Math.round(seconds * 1000))} ms`,
  number,
  number,
  String,
];
let matching = rows;
let first = 0;

function draw() {
  const body = document.querySelector("#pages tbody");
  body.replaceChildren();
  for (const row of matching.slice(first, first + PAGE_SIZE)) {
    const line = body.insertRow();
    const link = line.insertCell().appendChild(document.createElement("a"));
    link.href = /^https?:/.test(row[0]) ? row[0] : site + row[0];
    link.rel = "noreferrer";
    link.textContent = readable(row[0]);
    for (let column = 1; column < row.length; column++) line.insertCell().textContent = formats[column](row[column]);
  }
  const last = Math.min(first + PAGE_SIZE, matching.length);
  byId("shown").textContent = last ? `${number(first + 1)}–${number(last)} of ${number(matching.length)}` : "No page matches";
  byId("previous").disabled = first === 0;
  byId("next").disabled = last === matching.length;
}

function filter() {
  const words = byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  const hasWords = (row) => {
    const text = `${readable(row[0])} ${row[1]}`.toLowerCase();
    return words.every((word) => text.includes(word) || row[6] === word);
  };
  matching = words.length ? rows.filter(hasWords) : rows;
  first = 0;
  draw();
}

function sortBy(column) {
  const isText = typeof rows[0]?.[column] === "string";
  const before = headings[column].getAttribute("aria-sort");
  const ascends = before ? before === "descending" : isText;
  const compare = isText ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
  rows.sort((a, b) => compare(a[column], b[column]) * (ascends ? 1 : -1));
  for (const heading of headings) heading.removeAttribute("aria-sort");
  headings[column].setAttribute("aria-sort", ascends ? "ascending" : "descending");
  filter();
}

function turn(pages) {
  first += pages * PAGE_SIZE;
  draw();
}

headings.forEach((heading, column) => heading.addEventListener("click", () => sortBy(column)));
byId("filter").addEventListener("input", filter);
byId("previous").addEventListener("click", () => turn(-1));
byId("next").addEventListener("click", () => turn(1));
sortBy(5);
