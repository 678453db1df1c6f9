"""The one module that owns threads and loops.

Every embedded crawl runs on one event loop in a daemon thread, without Twisted's reactor. So it can be repeated,
started from any thread or inside a running loop, and leaves the caller's signals and logging alone.
"""

import asyncio
import gc
import logging
import os
import threading
from collections.abc import Coroutine, Hashable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from scrapy import signals
from scrapy.crawler import Crawler, CrawlerProcessBase
from scrapy.settings import BaseSettings, Settings
from scrapy.utils.reactor import is_reactor_installed

from harvest.components.outcome import outcome_of
from harvest.errors import HarvestError
from harvest.parallel import collect_garbage_seldom
from harvest.spiders.base import HarvestSpider

T = TypeVar("T")

_starting = threading.Lock()
# The run that uses each state folder. Only the loop's thread touches this.
_state_users: dict[Hashable, "EmbeddedRun"] = {}

# Failures reach the caller as exceptions. Without a handler, logging would print them too.
for _name in ("harvest", "scrapy"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


@cache
def _loop(process_id: int) -> asyncio.AbstractEventLoop:
    """One for each process: a forked child inherits no threads."""
    import uvloop

    loop = uvloop.new_event_loop()
    threading.Thread(target=loop.run_forever, name="harvest", daemon=True).start()
    return loop


def _submit(coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    with _starting:
        return asyncio.run_coroutine_threadsafe(coroutine, _loop(os.getpid()))


class EmbeddedRun:
    """A spider's items, for one pass. The spider is held at each item until the one after it is asked for.

    A run takes over the `state` folder from an earlier one that its caller has left waiting, as after `break`.
    """

    def __init__(
        self,
        spider: type[HarvestSpider],
        arguments: Mapping[str, Any],
        settings: Mapping[str, Any],
        *,
        state: Hashable = None,
    ) -> None:
        self._state = state and (os.getpid(), state)
        self._is_asked = False
        self._is_superseded = False
        own = {"HARVEST_EMBEDDED": True, "TWISTED_REACTOR": None, "STATS_DUMP": False}
        self._settings = Settings({**settings, **own})
        self._spider_class = spider
        self._arguments = arguments
        self._task: asyncio.Task[None] | None = None
        self._offers: asyncio.Queue[tuple[Any, asyncio.Event]] = asyncio.Queue()
        self._holds: set[asyncio.Event] = set()
        self._taken: asyncio.Event | None = None
        self._is_abandoned = False
        self.spider: Any = None

    def next(self) -> Any:
        """The next item, or None at the end of a good run. A failed run raises its error."""
        try:
            return _submit(self._next()).result()
        except KeyboardInterrupt:
            self.close()
            raise

    async def next_async(self) -> Any:
        try:
            return await asyncio.wrap_future(_submit(self._next()))
        except asyncio.CancelledError:
            self.abandon()
            raise

    def close(self) -> None:
        _submit(self._stop()).result()

    async def close_async(self) -> None:
        await asyncio.shield(asyncio.wrap_future(_submit(self._stop())))

    def abandon(self) -> None:
        """Stop without waiting, as the garbage collector may call this in any thread, the loop's own too."""
        if self._task and not self._task.done():
            asyncio.run_coroutine_threadsafe(self._stop(), self._task.get_loop())

    async def _next(self) -> Any:
        if self._is_superseded:
            raise HarvestError("these results were given up, as a later search took over their state folder")
        if self._is_abandoned:
            return None
        self._task = self._task or asyncio.create_task(self._crawl())
        if self._taken:
            self._taken.set()
        self._is_asked = True
        try:
            item, self._taken = await self._offers.get()
        finally:
            self._is_asked = False
        if item is None:
            # Put back, so that asking again gives the same ending.
            self._offers.put_nowait((None, self._taken))
            await asyncio.shield(self._task)
        return item

    async def _crawl(self) -> None:
        try:
            await self._take_over_state()
            if self._is_abandoned:
                return
            self._settings.set("TWISTED_REACTOR_ENABLED", is_reactor_installed())
            self._crawler = crawler = Crawler(self._spider_class, self._settings)
            crawler.signals.connect(self._offer, signals.item_scraped)
            try:
                await crawler.crawl_async(**self._arguments)
            finally:
                self.spider = crawler.spider
                if self.spider:
                    self.spider.resources.close()
            if (error := outcome_of(crawler).error) and not self._is_abandoned:
                raise error
        finally:
            if _state_users.get(self._state) is self:
                del _state_users[self._state]
            self._offers.put_nowait((None, asyncio.Event()))

    async def _take_over_state(self) -> None:
        if earlier := _state_users.get(self._state):
            if earlier._is_asked and not earlier._is_abandoned:
                return  # It is at work, so the folder's lock will refuse this run.
            earlier._is_superseded = not earlier._is_abandoned
            await earlier._stop()
        if self._state:
            _state_users.setdefault(self._state, self)

    async def _offer(self, item: Any, spider: HarvestSpider) -> None:
        self.spider = spider
        if not self._is_abandoned:
            self._holds.add(hold := asyncio.Event())
            self._offers.put_nowait((item, hold))
            await hold.wait()
            self._holds.discard(hold)

    async def _stop(self) -> None:
        """Cancelling the task would not stop the crawl."""
        if not self._task or self._task.done():
            return
        self._is_abandoned = True
        with suppress(RuntimeError, AttributeError):
            outcome_of(self._crawler).fail(HarvestError("abandoned by the caller"))
        for hold in list(self._holds):
            hold.set()
        with suppress(HarvestError):
            await self._task


def run_in_this_process(process: CrawlerProcessBase, crawler: Crawler, arguments: Mapping[str, Any]) -> None:
    """Unlike an embedded run, this takes over the main thread and its signals, and so can be done only once."""
    gc.freeze()
    collect_garbage_seldom()
    running = process.crawl(crawler, **arguments)
    process.start()
    # A file that a pipeline has left open is finished only by the last collection.
    gc.unfreeze()
    if isinstance(running, asyncio.Task):
        if not running.done():
            raise HarvestError("stopped by force; no file was replaced, and with state the same command goes on")
        running.result()
    if process.bootstrap_failed:
        raise HarvestError("the spider could not start")


def quieten_scrapy(settings: BaseSettings) -> None:
    """Call it before and after making the process, which both writes to the log and resets its levels."""
    if str(settings["LOG_LEVEL"]).upper() != "DEBUG":
        logging.getLogger("scrapy.utils.log").addFilter(lambda record: record.levelno >= logging.WARNING)
        logging.getLogger("scrapy").setLevel(logging.WARNING)
