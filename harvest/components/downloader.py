"""Scrapy's downloader with harvest's politeness in place of its slots.

Scrapy 2.19's slots do not hold the per-host limit when the delay is 0, know nothing of Crawl-delay and Retry-After,
and cannot be interrupted. This module and the scheduler are the only ones that touch the engine's internals.
"""

import asyncio
import time

from scrapy import Request, signals
from scrapy.core.downloader import Downloader
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from harvest.components.context import context_of
from harvest.components.failures import Interrupted
from harvest.components.meta import LOAD_TIME, PART_OF_PAGE
from harvest.components.politeness import MAX_LONG_REFUSALS, MAX_RETRY_AFTER, Host, retry_after
from harvest.extract.urls import authority_of


class PoliteDownloader(Downloader):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.politeness = context_of(crawler).politeness
        self._under_way: set[asyncio.Timeout] = set()
        self._is_interrupted = False

    def interrupt(self) -> None:
        """Abandon every request, so that a hanging page or a long delay cannot hold up a stop."""
        if not self._is_interrupted:
            self._is_interrupted = True
            for deadline in self._under_way:
                deadline.reschedule(0)

    async def _enqueue_request(self, request: Request) -> Response:
        if self._is_interrupted:
            raise Interrupted
        deadline = asyncio.timeout(None)
        try:
            async with deadline:
                self._under_way.add(deadline)
                return await self._download_in_turn(request)
        except TimeoutError:
            if self._is_interrupted:
                raise Interrupted from None
            raise
        finally:
            self._under_way.discard(deadline)

    async def _download_in_turn(self, request: Request) -> Response:
        host = self.politeness.host(authority_of(request.url))
        async with host.slots:
            await self.politeness.wait_for_turn(host, is_part_of_page=request.meta.get(PART_OF_PAGE, False))
            # One such answer may be about one page. Several are about the host.
            if host.long_refusals >= MAX_LONG_REFUSALS:
                raise IgnoreRequest(f"{host.name} asks to be left alone for over {MAX_RETRY_AFTER:g} s (Retry-After)")
            started = time.perf_counter()
            response = await self.handlers.download_request_async(request)
            request.meta[LOAD_TIME] = elapsed = time.perf_counter() - started
            host.latency = (host.latency + request.meta.get("download_latency", elapsed)) / 2
            if response.status in {429, 503}:
                self._back_off(host, request, response)
        self.signals.send_catch_log(
            signals.response_downloaded, response=response, request=request, spider=self.crawler.spider
        )
        return response

    def _back_off(self, host: Host, request: Request, response: Response) -> None:
        wait = retry_after(response.headers.get("Retry-After"))
        if wait is None:
            wait = 2.0 ** request.meta.get("retry_times", 0) * (1 if response.status == 429 else 0.1)
        if wait > MAX_RETRY_AFTER:
            request.meta["dont_retry"] = True
            host.long_refusals += 1
        else:
            self.politeness.turns.pause(host.name, wait)
