"""The Scrapy extension that tells `harvest run` what a crawl found and wrote."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from harvest.atomicfile import PRIVATE_MODE
from harvest.components.context import context_of
from harvest.components.outcome import outcome_of
from harvest.formats.dataset import infer_wk_names
from harvest.formats.selection import is_wanted
from harvest.formats.values import as_link, as_text
from harvest.items import Record
from harvest.jobs.attempts import News, Output, Result
from harvest.spiders.merge import MergeSpider

RESULT_SETTING = "HARVEST_JOB_RESULT"


def portable_path(path: Path) -> str:
    """A node's working folder is not the caller's."""
    whole = path.absolute()
    return str(whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole)


class JobExtension:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._file = Path(crawler.settings[RESULT_SETTING])
        self._hits = News()
        self._has_changes = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        # A merge's sources run with a copy of its settings.
        if crawler.settings.getbool("HARVEST_EMBEDDED"):
            raise NotConfigured
        extension = cls(crawler)
        crawler.signals.connect(extension._opened, signals.spider_opened)
        crawler.signals.connect(extension._scraped, signals.item_scraped)
        return extension

    def _opened(self) -> None:
        outcome = outcome_of(self._crawler)
        outcome.at_end(self._save_discoveries)
        outcome.cleanup.callback(self._save_ending)
        self._before = Result.load(self._file) or Result()
        self._before.is_private = context_of(self._crawler).run.is_private
        self._before.save(self._file)
        if self._before.is_private:
            Path(self._crawler.settings["LOG_FILE"]).chmod(PRIVATE_MODE)

    def _save_ending(self) -> None:
        """If the run has failed after all, its files are withdrawn, and the next one finds the same hits."""
        outcome = outcome_of(self._crawler)
        result = self._before if outcome.error else Result.load(self._file) or self._before
        result.caps, result.holds = outcome.caps, context_of(self._crawler).politeness.holds
        result.save(self._file)

    def _scraped(self, item: Any) -> None:
        # An alert takes what a feed would, and so no copy of a page.
        if not isinstance(item, Record) or not is_wanted(item, "changes", "atom"):
            return
        self._has_changes = True
        if is_wanted(item, "new", "atom"):
            context = context_of(self._crawler)
            names = infer_wk_names(list(item)) | context.feed_defaults.get("wk_names", {})
            title, url = (item.get(names.get(name, name)) for name in ("title", "url"))
            self._hits.add(as_text(title), context.run.secrets.without_credentials(as_link(url)))

    async def _save_discoveries(self) -> None:
        """After the files are published and before the hits count as seen, so that a kill loses no alert."""
        if outcome_of(self._crawler).error:
            return
        result = Result.load(self._file) or Result()
        result.hits, result.has_changes, result.outputs = self._hits, self._has_changes, list(self._outputs())
        result.owes_findings = True
        if isinstance(spider := self._crawler.spider, MergeSpider):
            result.failed_sources = spider.failed_sources
        result.save(self._file)

    def _outputs(self) -> Iterator[Output]:
        context = context_of(self._crawler)
        for uri, feed in self._crawler.settings.getdict("FEEDS").items():
            if (path := Path(uri)).is_file():
                options = context.feed_defaults | feed | feed.get("item_export_kwargs", {})
                title, url = (as_text(options.get(name)) for name in ("title", "self_link"))
                selection = json.dumps([options.get("only") or "pages", as_text(options.get("filter"))])
                yield Output(portable_path(path), feed["format"], title, url, selection)
