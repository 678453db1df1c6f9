"""A scheduler that asks the spider for each request, so that URLs stay in the frontier until their turn."""

import asyncio
from collections import deque
from typing import Protocol, Self, cast

from scrapy import Request, Spider
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler

from harvest.components.internals import wake_engine
from harvest.components.outcome import outcome_of
from harvest.errors import HarvestError

_POLL_INTERVAL = 0.05


class Planner(Protocol):
    def next_request(self) -> Request | None: ...

    def has_work(self) -> bool: ...

    def keep_alive(self) -> None: ...


class FrontierScheduler(BaseScheduler):
    """Retries and a search's next page go first. There is no dupefilter: for the frontier a duplicate is a vote."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._planner = cast(Planner, crawler.spider)
        self._outcome = outcome_of(crawler)
        self._queue: deque[Request] = deque()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def open(self, spider: Spider) -> None:
        self._watch = asyncio.create_task(self._poll())

    def close(self, reason: str) -> None:
        self._watch.cancel()

    async def _poll(self) -> None:
        """Scrapy sends no signal when it is told to stop, and looks for other workers' results only every 5 s."""
        was_crawling = self._crawler.crawling  # never, under scrapy shell
        while True:
            await asyncio.sleep(_POLL_INTERVAL)
            if was_crawling and not self._crawler.crawling:
                self._outcome.interrupt()
            else:
                with self._outcome.guard():
                    self._planner.keep_alive()
                wake_engine(self._crawler)

    def enqueue_request(self, request: Request) -> bool:
        self._queue.append(request)
        return True

    def next_request(self) -> Request | None:
        try:
            if not self._outcome.error:
                return self._queue.popleft() if self._queue else self._planner.next_request()
        except HarvestError as error:
            self._outcome.fail(error)
        return None

    def has_pending_requests(self) -> bool:
        with self._outcome.guard():
            return not self._outcome.error and (bool(self._queue) or self._planner.has_work())
        return False
