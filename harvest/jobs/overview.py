"""feeds/index.html and feeds/feeds.opml. They may be public, so they quote no config and no error."""

import logging
import os
import re
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from harvest.atomicfile import save
from harvest.config.durations import DAY, describe_duration
from harvest.extract.markup import one_line, printable
from harvest.extract.urls import is_web_url
from harvest.formats.templating import template
from harvest.jobs.attempts import Output
from harvest.jobs.config import Job, written
from harvest.jobs.history import JOBS, JobRecord
from harvest.jobs.locks import Lock
from harvest.jobs.schedule import HEALTHS, Status, is_missing, iso_time, overdue_at, patience_for, statuses_of
from harvest.jobs.troubles import advice_for
from harvest.textfiles import read_text

logger = logging.getLogger(__name__)

FEEDS, PRIVATE = Path("feeds"), Path("private")

_MARK = b"Written by harvest run"
# In the order in which a reader is offered them
_FEED_FORMATS = {"atom": "Atom", "rss": "RSS", "rdf": "RDF", "jsonfeed": "JSON Feed"}
_LABELS = _FEED_FORMATS | {"report": "Report", "jsonl": "JSON Lines", "md": "Markdown", "search": "Search script"}
_MARKED = re.compile(r"(\[-.{1,300}?-\]|\{\+.{1,300}?\+\})")
_BASE_URL = JOBS / ".base-url"


@dataclass(frozen=True)
class OutputLink:
    output: Output
    label: str
    address: str  # for the page; empty if the file is missing or not published
    subscription: str  # for the OPML, which needs a whole URL
    is_missing: bool


@dataclass(frozen=True)
class Row:
    status: Status
    title: str
    links: list[OutputLink]
    latest: list[list[str]]
    late_at: float  # when it will be overdue, unless a later page says otherwise

    @property
    def subscriptions(self) -> list[OutputLink]:
        """One format of each feed, or a reader would show every entry twice."""
        chosen: dict[str, OutputLink] = {}
        for link in self.links:
            if link.subscription and link.output.format in _FEED_FORMATS:
                chosen.setdefault(link.output.selection, link)
        return list(chosen.values())


def _base_url() -> str:
    return read_text(_BASE_URL).strip() if _BASE_URL.is_file() else ""


def remember_base_url(url: str) -> None:
    # On a full disk a cron line with the usual address must still get as far as its alerts.
    if url != _base_url():
        save(_BASE_URL, [url, "\n"])


def _link(output: Output, label: str, record: JobRecord, base_url: str) -> OutputLink:
    path, folder = Path(os.path.abspath(output.path)), FEEDS.absolute()
    address = output.url if is_web_url(output.url) else ""
    subscription = address if base_url else path.as_uri()
    if path.is_relative_to(PRIVATE.absolute()):
        address = subscription = ""
    elif path.is_relative_to(folder):
        address = quote(os.fsencode(path.relative_to(folder)))
        subscription = f"{base_url.rstrip('/')}/{address}" if base_url else subscription
        # A node's files do not lie beside this page.
        address = subscription if base_url and record.node else address
    is_gone = is_missing(output, record)
    return OutputLink(output, label, "" if is_gone else address, subscription, is_gone)


def _row(status: Status, base_url: str) -> Row:
    job, record, order = status.job, status.record, [*_FEED_FORMATS, "report"]
    outputs = sorted(record.outputs, key=lambda each: [*order, each.format].index(each.format))
    counts, links = Counter(each.format for each in outputs), []
    for each in outputs:
        label = Path(each.path).name if counts[each.format] > 1 else _LABELS.get(each.format, each.format.upper())
        links.append(_link(each, label, record, base_url))
    # A feed takes its title from the site.
    titles = (
        [written(status.job.config, "title", "feed")] if status.record.is_private else [each.title for each in outputs]
    )
    title = next((one_line(printable(each)) for each in titles if each.strip()), status.job.name)
    if status.record.is_private:
        links = [replace(link, output=replace(link.output, title=title)) for link in links]
    # The page tells no more of a site than the files that it links.
    latest = record.latest if not record.is_private and any(link.address for link in links) else []
    latest = [[one_line(printable(text)) for text in each] for each in latest]
    late_at = overdue_at(job, record)
    if status.outcome == "running":
        late_at = max(late_at, record.started_at + job.timeout)
    return Row(status, title, links, latest, late_at)


def write_overview(jobs: Sequence[Job]) -> None:
    with Lock(JOBS / ".locks" / "overview").held():
        now, base_url = time.time(), _base_url()
        rows = [_row(status, base_url) for status in statuses_of(jobs, now)]
        patience = min((patience_for(row.status.job, row.status.record) for row in rows), default=DAY)
        values = {"rows": rows, "mark": _MARK.decode(), "iso_time": iso_time, "duration": describe_duration}
        values |= {"now": now, "stale_at": now + patience, "base_url": base_url, "advice_for": advice_for}
        values |= {
            "split_marks": _MARKED.split,
            "by_health": sorted(rows, key=lambda row: HEALTHS.index(row.status.health)),
        }
        for name, source in (("index.html", "jobs.html"), ("feeds.opml", "jobs.opml")):
            path = FEEDS / name
            if path.is_file() and _MARK not in path.read_bytes():
                logger.warning("%s was not written by harvest run, so it stays as it is", path)
            else:
                save(path, [template(source).render(values), "\n"])
