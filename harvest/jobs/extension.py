"""The Scrapy extension that tells `harvest run` what a crawl found and wrote."""

import json
from collections.abc import Iterator
from hashlib import blake2b
from pathlib import Path
from typing import Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from harvest.atomicfile import PRIVATE_MODE
from harvest.components.context import context_of
from harvest.components.outcome import outcome_of
from harvest.formats.conditions import Sieve, read_conditions
from harvest.formats.dataset import infer_wk_names
from harvest.formats.diffs import diff_as_lines
from harvest.formats.selection import is_wanted
from harvest.formats.values import as_link, as_text
from harvest.items import Record, Resource
from harvest.jobs.attempts import CHANGES, MAX_LATEST, Assignment, News, Output, Result

RESULT_SETTING, TASK_SETTING = "HARVEST_JOB_RESULT", "HARVEST_JOB_TASK"
# They travel to a node on a command line.
MAX_ANNOUNCED = 4000
MAX_DIFF_LINES = 12


def portable_path(path: Path) -> str:
    """A node's working folder is not the caller's."""
    whole = path.absolute()
    return str(whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole)


def _details(item: Record) -> list[str]:
    """What changed."""
    lines = diff_as_lines(item["diff"]) if isinstance(item.get("diff"), dict) else []
    if isinstance(item, Resource) and item.get("change") == "changed" and item["kind"] in {"error", "redirect"}:
        lines.insert(0, f"It now fails: {item['error']}" if item["error"] else f"It now leads to {item['location']}")
    if len(lines) > MAX_DIFF_LINES:
        # The last line may tell of the other pages that have this edit.
        lines[MAX_DIFF_LINES - 2 : -1] = [f"({len(lines) - MAX_DIFF_LINES + 1:,} more lines)"]
    return lines


class JobExtension:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._file = Path(crawler.settings[RESULT_SETTING])
        self._task = Assignment(**crawler.settings.getdict(TASK_SETTING))
        self._sieve = Sieve("notify_if", read_conditions(self._task.conditions))
        self._news = {change: News() for change in CHANGES}
        self._latest: list[list[str]] = []
        self._announced_before = frozenset(self._task.announced)
        self._announced = list(self._task.announced)
        self._noun = ""
        self.last_status = 0

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        # A merge's sources run with a copy of its settings.
        if crawler.settings.getbool("HARVEST_EMBEDDED"):
            raise NotConfigured
        extension = cls(crawler)
        crawler.signals.connect(extension._opened, signals.spider_opened)
        crawler.signals.connect(extension._scraped, signals.item_scraped)
        crawler.signals.connect(extension._answered, signals.response_downloaded)
        return extension

    def _opened(self) -> None:
        outcome = outcome_of(self._crawler)
        outcome.at_end(self._save_discoveries)
        outcome.cleanup.callback(self._save_ending)
        result = Result.load(self._file) or Result()
        result.is_private = context_of(self._crawler).run.is_private
        result.save(self._file)
        if result.is_private:
            Path(self._crawler.settings["LOG_FILE"]).chmod(PRIVATE_MODE)

    def _answered(self, response: Response) -> None:
        # A site without a robots.txt is not gone.
        is_robots = response.url.endswith("/robots.txt") and response.status < 500
        self.last_status = self.last_status or 200 if is_robots else response.status

    def _save_ending(self) -> None:
        outcome, result = outcome_of(self._crawler), Result.load(self._file) or Result()
        result.caps, result.holds = outcome.caps, context_of(self._crawler).politeness.holds
        if not outcome.error:
            result.announced = []
        result.save(self._file)

    def _scraped(self, item: Any) -> None:
        if not isinstance(item, Record):
            return
        context = context_of(self._crawler)
        wk_names = context.feed_defaults.get("wk_names", {})
        self._sieve.note(item, wk_names)
        change = item.get("change") or "new"
        # An alert takes what a feed would, and so no copy of a page.
        if change not in CHANGES or not is_wanted(item, "changes", "atom"):
            return
        names, secrets = infer_wk_names(list(item)) | wk_names, context.run.secrets
        title, link, identity = (as_text(item.get(names.get(name, name))) for name in ("title", "url", "id"))
        lines = _details(item)
        digest = blake2b(ascii([change, identity or link or title, lines]).encode(), digest_size=6).hexdigest()
        if digest in self._announced_before:
            return
        url = secrets.without_credentials(as_link(link))
        entry = [secrets.hide(title or ("" if url else identity)), url, *map(secrets.hide, lines)]
        if len(self._latest) < MAX_LATEST:
            self._latest.append([change, *entry, ""][:4])
        with outcome_of(self._crawler).guard():
            if change in self._task.events and self._sieve.accepts(item):
                self._news[change].add(*entry)
                self._noun = "page" if isinstance(item, Resource) else "row" if self._task.spider == "site" else "hit"
                self._announced += [digest] * (len(self._announced) < MAX_ANNOUNCED)

    async def _save_discoveries(self) -> None:
        """After the files are published and before the hits count as seen, so that a kill loses no alert."""
        if outcome_of(self._crawler).error:
            return
        self._sieve.check_fields()
        result = Result.load(self._file) or Result()
        result.hits, result.changed, result.removed = self._news.values()
        result.noun, result.announced, result.latest = self._noun, self._announced, self._latest
        result.has_changes, result.outputs = bool(self._latest), list(self._outputs())
        result.owes_findings, result.failed_sources = True, outcome_of(self._crawler).failed_sources
        result.save(self._file)

    def _outputs(self) -> Iterator[Output]:
        context = context_of(self._crawler)
        for uri, feed in self._crawler.settings.getdict("FEEDS").items():
            if (path := Path(uri)).is_file():
                options = context.feed_defaults | feed | feed.get("item_export_kwargs", {})
                title, url = (as_text(options.get(name)) for name in ("title", "self_link"))
                selection = json.dumps([options.get("only") or "pages", as_text(options.get("filter"))])
                yield Output(portable_path(path), feed["format"], title, url, selection)
