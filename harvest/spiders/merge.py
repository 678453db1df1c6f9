"""The merge spider: several searches and feeds as one list.

Each source runs as a crawler of its own, so that its headers, login and cookies reach no other.
"""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from scrapy import signals
from scrapy.settings import BaseSettings

from harvest.arguments import parse_options
from harvest.components.outcome import outcome_of
from harvest.config.actions import read_wk_names
from harvest.config.files import Config
from harvest.config.runconfig import RunConfig
from harvest.errors import ConfigError, HarvestError
from harvest.exporters.outputs import Places
from harvest.items import Hit
from harvest.listings.merging import in_common_form, merged
from harvest.listings.options import MergeOptions
from harvest.listings.sources import MergeSource, read_sources
from harvest.spiders.feed import FeedSpider
from harvest.spiders.hits import HitSpider, SourceCrawler
from harvest.spiders.search import SearchSpider
from harvest.storage.seen import SeenHits

MAX_AT_ONCE = 12


@dataclass
class _SourceRun:
    source: MergeSource
    seen: SeenHits | None
    wk_names: dict[str, str]
    hits: list[Hit] = field(default_factory=list)
    error: HarvestError | None = None

    def collect(self, item: Hit) -> None:
        if not item.is_only_a_change:
            self.hits.append(item)

    def result(self) -> list[Hit]:
        hits = self.hits if not self.error else self.seen.last_feed() if self.seen else []
        return in_common_form(self.source.name, hits, self.wk_names)


class MergeSpider(HitSpider):
    name = "merge"
    options: MergeOptions

    def _set_up(self, given: dict[str, Any]) -> None:
        self._places = Places(self.settings["HARVEST_DIR"], is_daemon="_job" in given)
        self._source_settings = _for_sources(self.settings)
        super()._set_up(given)
        self._source_settings.set("HARVEST_JOB", self.is_job, "cmdline")

    def configure(self, config: Config, arguments: dict[str, Any]) -> None:
        if not config.name:
            raise ConfigError("config: the INI file with the [sources] is missing, as in -a config=news")
        # The query is a visitor's text, which must not read the environment.
        given = {
            name: value if name.lower() == "query" else self.secrets.fill(value, name)
            for name, value in config.options_with(arguments).items()
        }
        self.options = parse_options(MergeOptions, given)
        self._sources = read_sources(config, self.options, self.secrets)
        name, query = Path(config.name).stem, self.options.query
        self.source = f"merge {name!r} {query!r}"
        self.file_name_parts["query"] = query
        self.feed_defaults = {"title": f"{name}: {query}" if query else name}

    def _read_run_config(self) -> RunConfig:
        return replace(super()._read_run_config(), sources=tuple(run for _, run in self._sources))

    def open_state(self, folder: Path | None) -> None:
        super().open_state(folder)
        self._runs = []
        for source, run in self._sources:
            seen = None
            if run.options.state:
                # Apart from what the source's own runs remember, or the merge would use up their new hits.
                key = f"{self.source} {source.name!r} {source.reference!r}"
                state = SeenHits.open(self._places.resolve(run.options.state, "state"), key, run, locks_folder=False)
                seen = self.resources.enter_context(state)
            self._runs.append(_SourceRun(source, seen, read_wk_names(source.config)))

    async def start(self) -> AsyncIterator[Hit]:
        await self._run_sources()
        if self.outcome.error:
            return
        failed = [run for run in self._runs if run.error]
        if len(failed) == len(self._runs):
            causes = "; ".join(f"{run.source.name}: {run.error}" for run in failed)
            self.outcome.fail(HarvestError(f"every source failed. {causes}"))
            return
        for run in failed:
            result = "keeps its last hits" if run.result() else "is left out"
            cause = self.outcome.failed_sources[run.source.name] = str(run.error)
            self.logger.warning("the source %s failed and %s: %s", run.source.name, result, cause)
        if failed:
            self.outcome.remarks.append(f"{len(failed)} of {len(self._runs)} sources failed")
        hits = merged([run.result() for run in self._runs], self.options.order)
        async for hit in self.start_output_of(self.numbered(hits)):
            yield hit

    async def _run_sources(self) -> None:
        slots = asyncio.Semaphore(MAX_AT_ONCE)
        tasks = [asyncio.create_task(self._run(run, slots)) for run in self._runs]

        async def stop_all() -> None:
            self.outcome.interrupt()
            await asyncio.wait(tasks)

        # Scrapy cancels start() when it is stopped, and cancelling a crawler's task would not stop that crawler.
        self.outcome.at_end(stop_all)
        await asyncio.wait(tasks)
        for task in tasks:
            task.result()

    async def _run(self, run: _SourceRun, slots: asyncio.Semaphore) -> None:
        async with slots:
            if self.outcome.error or not self.crawler.crawling:
                run.error = HarvestError("the merge was stopped")
                return
            crawler = SourceCrawler(SearchSpider if run.source.is_search else FeedSpider, self._source_settings)
            crawler.seen, crawler.politeness = run.seen, self.politeness
            crawler.signals.connect(run.collect, signals.item_scraped)

            def stop() -> None:
                outcome_of(crawler).fail(HarvestError("the merge was stopped"))

            self.outcome.on_interrupt.append(stop)
            try:
                await crawler.crawl_async(**run.source.arguments)
                assert isinstance(crawler.spider, HitSpider)
                run.error, run.wk_names = outcome_of(crawler).error, crawler.spider.feed_defaults["wk_names"]
                self.outcome.caps += [f"{run.source.name} {cap}" for cap in outcome_of(crawler).caps]
            except HarvestError as error:
                run.error = error
            finally:
                if stop in self.outcome.on_interrupt:
                    self.outcome.on_interrupt.remove(stop)

    def remember(self) -> None:
        for run in self._runs:
            if run.seen and not run.error:
                run.seen.commit()
        super().remember()


def _for_sources(settings: BaseSettings) -> Any:
    """The merge's settings, without its outputs and pipelines."""
    copy = settings.copy()
    copy.setdict({"FEEDS": {}, "ITEM_PIPELINES": {}, "HARVEST_EMBEDDED": True, "HARVEST_PROGRESS": False}, "cmdline")
    copy.setdict({"HARVEST_LOG_STATS": False, "STATS_DUMP": False}, "cmdline")
    return copy
