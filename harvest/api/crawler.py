"""WWW::3172::Crawler's interface."""

import asyncio
import inspect
import sys
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.http import Headers, Response
from scrapy.responsetypes import responsetypes

from harvest.api.loop import EmbeddedRun
from harvest.arguments import parse_options
from harvest.config.files import load_config
from harvest.config.options import SiteOptions
from harvest.errors import ConfigError
from harvest.extract.urls import normalise
from harvest.formats.dataset import Dataset
from harvest.items import Resource, TableRow
from harvest.spiders.site import SiteSpider


class Crawler:
    """Crawl a site. `options` are the site spider's other arguments, and `settings` are Scrapy's.

    `ua` stands in for the network: a mapping, or a function, from a URL to HTML, to (status, headers, body), or to
    None for a 404. A plain string is taken as the User-Agent header.
    """

    def __init__(
        self,
        host: str | None = None,
        max: int | None = None,
        debug: bool = False,
        ua: Callable[[str], Any] | Mapping[str, Any] | str | None = None,
        callback: Callable[[str, Resource], Any] | None = None,
        *,
        settings: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        self._debug = debug
        self._callback = callback
        self._settings = dict(settings or {})
        if isinstance(ua, str):
            self._settings["USER_AGENT"] = ua
        elif ua is not None:
            if not callable(ua) and not isinstance(ua, Mapping):
                raise ConfigError("ua: must be a function or a mapping from URL to answer, or a User-Agent string")
            options.setdefault("delay", 0)
        if callback is not None and not callable(callback):
            raise ConfigError("callback: must be a function of a URL and its record")
        self._spider = SiteSpider if ua is None or isinstance(ua, str) else _offline_spider(ua)
        self._arguments = {
            name: value for name, value in {"host": host, "max": max, **options}.items() if value is not None
        }
        if "config" not in options:
            parse_options(SiteOptions, load_config(None).options_with(self._arguments))

    def crawl(self) -> dict[str, Resource]:
        """Each URL's record. With a callback, it gets them one by one in this thread, and none is kept."""
        if inspect.iscoroutinefunction(self._callback):
            raise ConfigError("callback: a coroutine function needs crawl_async")
        records: dict[str, Resource] = {}
        with closing(self._run()) as run:
            while record := run.next():
                self._take(record, records)
        return records

    async def crawl_async(self) -> dict[str, Resource]:
        """As `crawl`. The callback may be a coroutine function."""
        records: dict[str, Resource] = {}
        run = self._run()
        try:
            while record := await run.next_async():
                if inspect.isawaitable(result := self._take(record, records)):
                    await result
        finally:
            await run.close_async()
        return records

    def dataset(self) -> Dataset:
        return Dataset.from_records(self.crawl().values())

    async def dataset_async(self) -> Dataset:
        return Dataset.from_records((await self.crawl_async()).values())

    def _run(self) -> EmbeddedRun:
        return EmbeddedRun(self._spider, self._arguments, self._settings)

    def _take(self, item: Resource, records: dict[str, Resource]) -> Any:
        # A copy without the parsed page, which would triple the memory that a result takes
        record = Resource(item)
        is_row = isinstance(item, TableRow)
        if self._debug:
            kind, state = ("row", record.id) if is_row else (record.kind, record.error or record.status)
            print(f"harvest: {kind} {record.url} {state}", file=sys.stderr)
        if self._callback:
            return self._callback(record.url, record)
        # The rows of a table share their page's URL.
        records[record.id if is_row else record.url] = record
        return None


def _offline_spider(ua: Callable[[str], Any] | Mapping[str, Any]) -> type[SiteSpider]:
    """Classes close over `ua`, because Scrapy would deep-copy it in a setting."""
    ask = {normalise(url): answer for url, answer in ua.items()}.get if isinstance(ua, Mapping) else ua

    class Handler(BaseDownloadHandler):
        async def download_request(self, request: Request) -> Response:
            answer = await asyncio.to_thread(ask, request.url)
            answer = await answer if inspect.isawaitable(answer) else answer
            if isinstance(answer, Response):
                return answer
            if not isinstance(answer, tuple):
                answer = 404 if answer is None else 200, {"Content-Type": "text/html; charset=utf-8"}, answer or b""
            status, headers, content = answer
            body = content.encode() if isinstance(content, str) else content
            cls = responsetypes.from_args(Headers(headers), request.url, body=body)
            return cls(request.url, status=status, headers=headers, body=body)

    class OfflineSpider(SiteSpider):
        custom_settings = {"DOWNLOAD_HANDLERS": {"http": Handler, "https": Handler}}  # noqa: RUF012

    return OfflineSpider
