"""Every private name of Scrapy that harvest uses. A new release of Scrapy is checked against this module."""

import ssl

from scrapy import Request
from scrapy.commands import BaseRunSpiderCommand
from scrapy.core.downloader import Downloader
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.redirect import RedirectMiddleware
from scrapy.http import Response
from scrapy.settings import BaseSettings
from scrapy.utils import _download_handlers

check_stop_download = _download_handlers.check_stop_download


def tls_context(settings: BaseSettings) -> ssl.SSLContext:
    from scrapy.utils.ssl import _make_ssl_context

    return _make_ssl_context(settings)


def create_crawler(command: BaseRunSpiderCommand, spider_name: str) -> Crawler:
    return command._create_crawler(spider_name)


def wake_engine(crawler: Crawler) -> None:
    """Have the engine ask the scheduler for requests now. By itself it does so only every five seconds."""
    if slot := crawler.engine._slot:
        slot.nextcall.schedule()


class NestedCrawler(Crawler):
    """A crawl within another, whose log it shares."""

    def _update_root_log_handler(self) -> None:
        """Scrapy's would replace the log's handler, and so drop its filters."""


class RefererlessRedirects(RedirectMiddleware):
    def _engine_started(self) -> None:
        """Scrapy's would warn on every run that there is no RefererMiddleware."""


class SlotlessDownloader(Downloader):
    """Hands each request that has passed the middlewares to `transfer`, in place of a slot's queue."""

    async def transfer(self, request: Request) -> Response:
        raise NotImplementedError

    async def _enqueue_request(self, request: Request) -> Response:
        return await self.transfer(request)
