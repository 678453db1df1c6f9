"""feeds/index.html and feeds/feeds.opml. They may be public, so they quote no config and no error."""

import logging
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from harvest.atomicfile import save
from harvest.extract.markup import one_line, printable
from harvest.extract.urls import is_web_url
from harvest.formats.templating import template
from harvest.jobs.attempts import Output
from harvest.jobs.config import Job, describe_duration, written
from harvest.jobs.history import JOBS
from harvest.jobs.locks import Lock
from harvest.jobs.schedule import Status, iso_time, statuses_of

logger = logging.getLogger(__name__)

FEEDS, PRIVATE = Path("feeds"), Path("private")

_MARK = b"Written by harvest run"
# In the order in which a reader is offered them
_FEED_FORMATS = {"atom": "Atom", "rss": "RSS", "rdf": "RDF", "jsonfeed": "JSON Feed"}
_LISTED = _FEED_FORMATS | {"report": "Report"}


@dataclass(frozen=True)
class OutputLink:
    output: Output
    label: str
    address: str  # empty for a file that is not published


@dataclass(frozen=True)
class Row:
    status: Status
    title: str
    health: str
    cause: str
    links: list[OutputLink]

    @property
    def subscriptions(self) -> list[OutputLink]:
        """One format of each feed, or a reader would show every entry twice."""
        chosen: dict[str, OutputLink] = {}
        for link in self.links:
            if link.address and link.output.format in _FEED_FORMATS:
                chosen.setdefault(link.output.selection, link)
        return list(chosen.values())


def _address(output: Output, base_url: str | None) -> str:
    path, folder = Path(os.path.abspath(output.path)), FEEDS.absolute()
    if path.is_relative_to(PRIVATE.absolute()):
        return ""
    if not base_url:
        return path.as_uri()
    if path.is_relative_to(folder):
        return f"{base_url.rstrip('/')}/{quote(os.fsencode(path.relative_to(folder)))}"
    return output.url if is_web_url(output.url) else ""


def _row(status: Status, base_url: str | None) -> Row:
    outputs = [each for name in _LISTED for each in status.record.outputs if each.format == name]
    links = [OutputLink(each, _LISTED[each.format], _address(each, base_url)) for each in outputs]
    # A feed takes its title from the site.
    titles = (
        [written(status.job.config, "title", "feed")] if status.record.is_private else [each.title for each in outputs]
    )
    title = next((one_line(printable(each)) for each in titles if each.strip()), status.job.name)
    if status.record.is_private:
        links = [replace(link, output=replace(link.output, title=title)) for link in links]
    health = "overdue" if status.is_overdue and status.outcome != "failed" else status.outcome
    cause = status.record.public_cause if status.error else ""
    if (count := len(status.record.failing_sources)) and not status.error:
        cause = f"{count} source{'s' * (count > 1)} failed"
    return Row(status, title, health, cause, links)


def write_overview(jobs: Sequence[Job], base_url: str | None) -> None:
    with Lock(JOBS / ".locks" / "overview").held():
        rows = [_row(status, base_url) for status in statuses_of(jobs, time.time())]
        values = {"rows": rows, "mark": _MARK.decode(), "iso_time": iso_time, "duration": describe_duration}
        for name, source in (("index.html", "jobs.html"), ("feeds.opml", "jobs.opml")):
            path = FEEDS / name
            if path.is_file() and _MARK not in path.read_bytes():
                logger.warning("%s was not written by harvest run, so it stays as it is", path)
            else:
                save(path, [template(source).render(values), "\n"])
