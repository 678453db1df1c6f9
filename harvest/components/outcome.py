"""Whether the job was done. Stock Scrapy calls a run finished even when every request failed."""

import asyncio
import logging
import pprint
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Self

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from twisted.python.failure import Failure

from harvest.components.context import context_of
from harvest.components.download.downloader import PoliteDownloader
from harvest.components.internals import NestedCrawler
from harvest.errors import HarvestError
from harvest.items import Hit, Resource, TableRow

logger = logging.getLogger("harvest")

_NOUNS = {"page": "page", "media": "media file", "file": "other file", "redirect": "redirect", "error": "error"}


class Outcome:
    """An extension that collects the verdict, and at the end of a good run publishes and then remembers."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._started = time.monotonic()
        self._stopping: asyncio.Task[None] | None = None
        self.error: HarvestError | None = None
        self.summary = ""  # of a good run, once it has ended
        self.counts: Counter[str] = Counter()
        self.remarks: list[str] = []
        self.caps: list[str] = []  # how a limit cut the run short
        self.failed_sources: dict[str, str] = {}  # what a run that succeeds went without, with each cause
        # It unwinds once the verdict is final, which is when published files are either withdrawn or left for good.
        self.cleanup = ExitStack()
        self._publishers: list[Callable[[], Awaitable[None]]] = []
        self._commits: list[Callable[[], None]] = []
        self.on_interrupt: list[Callable[[], object]] = []

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        outcome = cls(crawler)
        crawler.signals.connect(outcome._count, signals.item_scraped)
        crawler.signals.connect(outcome._crashed, signals.spider_error)
        crawler.signals.connect(outcome._crashed, signals.item_error)
        crawler.signals.connect(outcome._conclude, signals.spider_closed)
        return outcome

    def at_end(self, publish: Callable[[], Awaitable[None]]) -> None:
        """Call it when the run has ended, well or not. It may still fail the run."""
        self._publishers.append(publish)

    def after_publishing(self, commit: Callable[[], None]) -> None:
        """Call it after a good run, once the files are in place."""
        self._commits.append(commit)

    def fail(self, error: HarvestError) -> None:
        """End the run. The first cause is the one reported."""
        if self.error:
            return
        self.error = error
        self.interrupt()
        self._stopping = asyncio.create_task(self._stop())

    async def _stop(self) -> None:
        if self._crawler.engine.running and self._crawler.engine.spider:
            await self._crawler.engine.close_spider_async(reason="failed")

    @property
    def _has_harvest_spider(self) -> bool:
        """Those judge their own failed requests."""
        return isinstance(self._crawler.engine.downloader, PoliteDownloader)

    def interrupt(self) -> None:
        if isinstance(downloader := self._crawler.engine.downloader, PoliteDownloader):
            downloader.interrupt()
        while self.on_interrupt:
            self.on_interrupt.pop()()

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Turn harvest's own errors into the verdict, where Scrapy would log a traceback and go on."""
        try:
            yield
        except HarvestError as error:
            self.fail(error)

    def _count(self, item: Any) -> None:
        noun = "row" if isinstance(item, TableRow) else "hit" if isinstance(item, Hit) else "item"
        self.counts[item["kind"] if isinstance(item, Resource) else noun] += 1

    def _crashed(self, failure: Failure) -> None:
        error = HarvestError(f"a spider or pipeline raised {failure.value!r}")
        error.__cause__ = failure.value
        self.fail(error)

    def tally(self) -> str:
        usual = context_of(self._crawler).counted_kinds
        counts = {kind: self.counts[kind] for kind in (*usual, *sorted(self.counts))}
        return ", ".join(
            f"{count:,} {_NOUNS.get(kind, kind)}{'' if count == 1 else 's'}" for kind, count in counts.items()
        )

    async def _conclude(self, spider: Spider, reason: str) -> None:
        stats = self._crawler.stats
        if reason != "finished" and not self.error:
            advice = context_of(self._crawler).advice_when_stopped
            self.error = HarvestError(f"stopped before the end ({reason}){advice and f'; {advice}'}")
        elif not self.counts and stats.get_value("downloader/exception_count") and not self._has_harvest_spider:
            self.error = self.error or HarvestError("requests failed and nothing was scraped")
        try:
            for publish in self._publishers:
                await publish()
            for commit in () if self.error else self._commits:
                commit()
        except HarvestError as error:
            self.error = self.error or error
        except Exception as error:
            logger.exception("could not finish the run")
            self.error = self.error or HarvestError(f"could not finish the run: {error!r}")
        with self.guard():
            self.cleanup.close()
        stats.set_value("harvest/outcome", "failed" if self.error else "done")
        for kind, count in self.counts.items():
            stats.set_value(f"harvest/{kind}", count)
        # The log has one outcome: that of the outer run.
        is_nested = isinstance(self._crawler, NestedCrawler)
        if self._crawler.settings.getbool("HARVEST_LOG_STATS") and not is_nested:
            logger.info("stats:\n%s", pprint.pformat(stats.get_stats()))
        if self.error:
            self.error.args = tuple(context_of(self._crawler).run.secrets.hide(str(each)) for each in self.error.args)
            # A program gets the error as an exception.
            level = logging.INFO if self._crawler.settings.getbool("HARVEST_EMBEDDED") else logging.ERROR
            logger.log(logging.DEBUG if is_nested else level, "outcome: failed: %s", self.error)
        else:
            tally = f"{self.tally()} in {time.monotonic() - self._started:.1f} s"
            self.summary = "; ".join([tally, *self.caps, *self.remarks])
            logger.log(logging.DEBUG if is_nested else logging.INFO, "outcome: done: %s", self.summary)


def outcome_of(crawler: Crawler) -> Outcome:
    outcome = crawler.get_extension(Outcome)
    assert outcome, "harvest.components.outcome.Outcome must stay in EXTENSIONS"
    return outcome
