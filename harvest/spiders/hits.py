"""What the spiders that yield hits share: numbering, `max`, [detail], and feeds that remember."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from inspect import isawaitable
from pathlib import Path
from typing import Any

from scrapy.settings import BaseSettings
from twisted.python.failure import Failure

from harvest.components.download.failures import describe
from harvest.components.download.politeness import Politeness
from harvest.components.download.revalidation import RevalidationMiddleware
from harvest.components.internals import NestedCrawler
from harvest.config.options import describe_cap
from harvest.errors import ConfigError, SiteUnavailableError
from harvest.formats.changelog import ChangeLog
from harvest.formats.dataset import infer_wk_names
from harvest.formats.entries import urn
from harvest.items import Hit
from harvest.listings.detail import DetailReader
from harvest.listings.identity import change_urls, digest
from harvest.listings.options import HitOptions, MergeOptions
from harvest.spiders.base import HarvestSpider
from harvest.spiders.details import DetailPages
from harvest.storage.seen import SeenHits

# Hits and requests for Scrapy, and between them the awaitables that must end before the next one is taken
Steps = Iterator[Any]


class SourceCrawler(NestedCrawler):
    """Runs one source of a merge. The merge opens its state, and commits that after publishing."""

    seen: SeenHits | None
    politeness: Politeness  # the merge's, so that sources on one host take turns


class HitSpider(HarvestSpider):
    always_counted = ("hit",)
    options: HitOptions
    source = ""  # what tells this search or feed from the others in one state folder
    detail_reader: DetailReader | None = None

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        super().update_settings(settings)
        # Outside the middleware for secrets, so that the state gets none.
        settings.setdefault_in_component_priority_dict("DOWNLOADER_MIDDLEWARES", RevalidationMiddleware, 520)

    def process_hit(self, hit: Hit) -> Hit | None:
        """Override this to change a hit, or to leave it out by returning None."""
        return hit

    def open_state(self, folder: Path | None) -> None:
        self.feed_defaults["feed_id"] = self.source
        if self.config["sources"] and not isinstance(self.options, MergeOptions):
            raise ConfigError(f"{self.config['sources'].place}[sources] is for the merge spider")
        if "fields" in self.config.sections:
            raise ConfigError(f"{self.config['fields'].place}[fields] is for the site spider; use [hit] or [detail]")
        if isinstance(self.crawler, SourceCrawler):
            self.politeness.turns, self.politeness.holds = self.crawler.politeness.turns, self.crawler.politeness.holds
            self.use_state(self.crawler.seen)
        else:
            self.use_state(
                self.resources.enter_context(SeenHits.open(folder, self.source, self.run_config)) if folder else None
            )

    def use_state(self, seen: SeenHits | None) -> None:
        self.seen = seen
        self._details = DetailPages(self, self.detail_reader, seen) if self.detail_reader else None
        self._position = 0
        self._new = 0
        self._changes: Counter[str] = Counter()
        self._hits_left = self._uncounted = 0
        self._log: ChangeLog[Hit] | None = None
        if seen and not isinstance(self.crawler, SourceCrawler):
            self._log = ChangeLog(Hit, seen.earlier_changes(), is_first_run=seen.is_first_run)
            self.keep_changes_in(self._log)

    @property
    def is_full(self) -> bool:
        return 0 < self.options.max <= self._position

    @property
    def _room(self) -> int | None:
        return self.options.max - self._position if self.options.max else None

    def without_credentials(self, hits: list[Hit]) -> list[Hit]:
        for hit in hits if self.secrets else ():
            change_urls(hit, self.secrets.without_credentials)
        return hits

    def are_known(self, hits: list[Hit]) -> bool:
        return bool(self.seen and hits and all(map(self.seen.knows, hits)))

    def output_of(self, steps: Steps) -> Iterator[Any] | AsyncIterator[Any]:
        """A callback's result. Only [detail] has awaitables, so without it a subclass can `yield from` the callback."""
        return self._awaiting(steps) if self._details else steps

    async def start_output_of(self, steps: Steps) -> AsyncIterator[Hit]:
        """The same for start(), where the hits come from no response."""
        self.resources.callback(asyncio.create_task(self._let_the_scraper_close()).cancel)
        async for hit in self._awaiting(steps):
            if self.outcome.error:
                return
            yield hit

    async def _let_the_scraper_close(self) -> None:
        """Scrapy 2.19 waits for ever if it begins to close while an item from start() is being processed."""
        slot = self.crawler.engine.scraper.slot
        assert slot
        while not (slot.closing and slot.is_idle()):
            await asyncio.sleep(0.05)
        if not slot.closing.called:
            slot.closing.callback(self)

    async def _awaiting(self, steps: Steps) -> AsyncIterator[Any]:
        for step in steps:
            if isawaitable(step):
                await step
            else:
                yield step

    def numbered(self, hits: list[Hit]) -> Steps:
        # In batches, so that no page is fetched for a hit beyond `max`.
        while hits and not self.is_full:
            size = self._room or len(hits)
            batch, hits = hits[:size], hits[size:]
            if self._details:
                yield self._details.complete(batch, self.feed_defaults["wk_names"])
            if self.seen:
                self.seen.follow_move(batch)
            for hit in filter(None, map(self.process_hit, batch)):
                self.number(hit)
                yield hit
        self._hits_left += len(hits)

    def number(self, hit: Hit) -> None:
        hit["position"] = self._position = self._position + 1
        # The source's own id holds when the link changes, but only within that source.
        if hit.get("url") and hit.id != digest(str(hit["url"])):
            hit.entry_id = urn(f"{self.source.rpartition('://')[2]} {hit.id}")
        if self.seen:
            for name in hit.keys() & {"change", "diff"} if not isinstance(self.options, MergeOptions) else ():
                hit[f"own_{name}"] = hit.pop(name)
            wk_names = infer_wk_names(list(hit)) | self.feed_defaults["wk_names"]
            self.seen.recognise(hit, wk_names.get("date", "date"))
            self._new += hit["new"]
            self._changes[hit["change"]] += not hit.is_long_gone

    def finish(self, *, stopped_early: bool = False, is_short: bool = False) -> Steps:
        """The hits that stay from earlier runs. `is_short` says that the site has more than it gave."""
        unread, is_whole = self._room if stopped_early else 0, not (stopped_early or is_short or self._what_is_left())
        hits = [*self.seen.carried_over(unread, self.options.keep_hits, is_whole=is_whole)] if self.seen else []
        if self._details:
            if kept := [hit for hit in hits if not hit.is_only_a_change]:
                yield self._details.complete_carried_over(kept, self.feed_defaults["wk_names"])
            self._details.report()
        self._changes.update(hit["change"] for hit in hits if not hit.is_long_gone)
        self._uncounted = sum(hit.is_only_a_change for hit in hits)
        yield from hits

    def download_failed(self, failure: Failure) -> None:
        if failure.value and not self.is_fatal(failure):
            url = failure.request.url  # type: ignore[attr-defined]
            self.outcome.fail(SiteUnavailableError(f"{url}: {describe(failure.value)}"))

    def _what_is_left(self) -> str:
        return f"{self._hits_left:,} hit{'s' * (self._hits_left > 1)}" if self._hits_left else ""

    def remember(self) -> None:
        if left := self._what_is_left():
            self.outcome.caps.append(describe_cap(self.options.max, left))
        if self.seen and self._log:
            self.seen.keep_changes(self._log.kept())
            self.seen.commit()
            self.outcome.counts["hit"] -= self._uncounted
            others = [f"{self._changes[each]} {each}" for each in ("changed", "removed") if self._changes[each]]
            self.outcome.remarks.insert(0, ", ".join([f"{self._new} new", *others]))
