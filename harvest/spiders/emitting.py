"""The way into the pipelines for records that come from no response."""

import asyncio
from collections.abc import Iterable
from contextlib import nullcontext
from itertools import takewhile

from harvest.errors import HarvestError
from harvest.items import Record
from harvest.spiders.base import HarvestSpider

_MAX_AT_ONCE = 32


class Emitter:
    """Scrapy would shuffle the rows of several pages, unless `keeps_order` is set."""

    def __init__(self, spider: HarvestSpider, *, keeps_order: bool) -> None:
        self._spider = spider
        self._turn = asyncio.Lock() if keeps_order else nullcontext()
        self._works: set[asyncio.Task[None]] = set()

    @property
    def is_busy(self) -> bool:
        return bool(self._works)

    @property
    def has_room(self) -> bool:
        return len(self._works) < _MAX_AT_ONCE

    def emit(self, records: Iterable[Record]) -> None:
        if records:
            work = asyncio.create_task(self._process(records))
            self._works.add(work)
            work.add_done_callback(self._ended)

    async def _process(self, records: Iterable[Record]) -> None:
        crawler, outcome = self._spider.crawler, self._spider.outcome
        async with self._turn:
            try:
                for record in takewhile(lambda _: not outcome.error and crawler.crawling, records):
                    await crawler.engine.scraper.start_itemproc_async(record, response=None)
            except Exception as error:
                # Nobody awaits this task, so the run would otherwise end well without these rows.
                self._spider.logger.exception("could not give out a page's rows")
                outcome.fail(HarvestError(f"could not give out a page's rows: {error!r}"))

    def _ended(self, work: asyncio.Task[None]) -> None:
        self._works.discard(work)
        self._spider.wake()
