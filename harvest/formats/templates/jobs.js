// Nothing writes this page once cron has stopped, so it goes by the reader's clock.
const all = (selector) => [...document.querySelectorAll(selector)];
const hasPassed = (time) => Date.parse(time) < Date.now();
const relative = new Intl.RelativeTimeFormat("en");

function refresh() {
  for (const time of all("time")) {
    const moment = new Date(time.dateTime);
    const seconds = (moment - Date.now()) / 1000;
    const [unit, size] = [["day", 86400], ["hour", 3600]].find(([, size]) => Math.abs(seconds) >= 2 * size) ?? ["minute", 60];
    time.textContent = Math.abs(seconds) < 45 ? "just now" : relative.format(Math.round(seconds / size), unit);
    time.title = moment.toLocaleString();
  }
  const [body] = all("tbody"), [stale] = all("#stale");
  const late = all("[data-late-at]").filter((row) => hasPassed(row.dataset.lateAt));
  for (const row of late) {
    delete row.dataset.lateAt;
    Object.assign(row.querySelector(".health"), { className: "health overdue", textContent: "Overdue" });
    row.querySelector("p")?.remove();
    body.insertBefore(row, body.querySelector("[data-late-at]"));
  }
  if (late.length) all("#noted")[0]?.remove();
  if (late.length || hasPassed(stale.dataset.at)) stale.hidden = false;
  const ailing = body.querySelectorAll("tr:not([data-late-at])").length;
  all("#ailing")[0].textContent = ailing ? `, ${ailing} in trouble` : "";
}

// Without a public address the OPML has file: URLs, which work only on this machine.
if (location.protocol === "file:") for (const each of all(".subscribe, #no-opml")) each.hidden = each.id === "no-opml";
refresh();
setInterval(refresh, 60000);
