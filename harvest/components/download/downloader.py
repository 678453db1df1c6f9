"""Scrapy's downloader with harvest's politeness in place of its slots.

Scrapy 2.19's slots do not hold the per-host limit when the delay is 0, know nothing of Crawl-delay and Retry-After,
and cannot be interrupted.
"""

import asyncio
import time
from typing import Any

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from harvest.components.context import context_of
from harvest.components.download.failures import Interrupted, Unfetchable
from harvest.components.download.politeness import MAX_HOLD, MAX_LONG_REFUSALS, MAX_RETRY_AFTER, Host, retry_after
from harvest.components.download.secrets import exchange
from harvest.components.internals import SlotlessDownloader
from harvest.components.meta import LOAD_TIME, LOGIN_STEP, PART_OF_PAGE
from harvest.crawl.causes import Cause
from harvest.extract.urls import authority_of

# Each holds a file descriptor, of which a process often has 1,024.
MAX_TRANSFERS = 256


class PoliteDownloader(SlotlessDownloader):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._context = context_of(crawler)
        self._transfers = asyncio.Semaphore(MAX_TRANSFERS)
        self._under_way: set[asyncio.Timeout] = set()
        self._is_interrupted = False

    def interrupt(self) -> None:
        """Abandon every request, so that a hanging page or a long delay cannot hold up a stop."""
        if not self._is_interrupted:
            self._is_interrupted = True
            for deadline in self._under_way:
                deadline.reschedule(0)

    async def transfer(self, request: Request) -> Response:
        if self._is_interrupted:
            raise Interrupted
        self._send(signals.request_reached_downloader, request)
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
            self._send(signals.request_left_downloader, request)

    def _send(self, signal: object, request: Request, **arguments: Any) -> None:
        self.signals.send_catch_log(signal, request=request, spider=self.crawler.spider, **arguments)

    async def _download_in_turn(self, request: Request) -> Response:
        host = self._host_of(request)
        async with host.slots:
            await self._context.politeness.wait_for_turn(host, is_part_of_page=request.meta.get(PART_OF_PAGE, False))
            # One such answer may be about one page. Several are about the host.
            if host.long_refusals >= MAX_LONG_REFUSALS:
                reason = f"{host.name} asks to be left alone for over {MAX_RETRY_AFTER:g} s (Retry-After)"
                raise Unfetchable(reason, Cause.RATE_LIMITED)
            async with self._transfers:
                started = time.perf_counter()
                response = await exchange(request, self.handlers.download_request_async, self._context.run.secrets)
            request.meta[LOAD_TIME] = elapsed = time.perf_counter() - started
            # Checking a password is slow on purpose, and says nothing about the host's load.
            if not request.meta.get(LOGIN_STEP):
                host.latency = (host.latency + request.meta.get("download_latency", elapsed)) / 2
            if response.status in {429, 503}:
                self._back_off(host, request, response)
        self._send(signals.response_downloaded, request, response=response)
        return response

    def _host_of(self, request: Request) -> Host:
        """DOWNLOAD_SLOTS names a host, with or without its port, or the slot that a request's meta gives."""
        name = request.meta.get(self.DOWNLOAD_SLOT) or authority_of(request.url)
        slots = self.per_slot_settings
        own = (slots and (slots.get(name) or slots.get(self.get_slot_key(request)))) or {}
        return self._context.politeness.host(name, own.get("concurrency"), own.get("delay"))

    def _back_off(self, host: Host, request: Request, response: Response) -> None:
        wait = retry_after(response.headers.get("Retry-After"), response.headers.get("Date"))
        if wait is not None:
            holds = self._context.politeness.holds
            holds[host.name] = max(holds.get(host.name, 0), time.time() + min(wait, MAX_HOLD))
        else:
            wait = 2.0 ** request.meta.get("retry_times", 0) * (1 if response.status == 429 else 0.1)
        if wait > MAX_RETRY_AFTER:
            request.meta["dont_retry"] = True
            host.long_refusals += 1
        else:
            self._context.politeness.turns.pause(host.name, wait)
