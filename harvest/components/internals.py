"""Every private name of Scrapy that harvest uses. A new release of Scrapy is checked against this module."""

from scrapy import Request
from scrapy.core.downloader import Downloader
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils._compression import _DecompressionMaxSizeExceeded

DecompressionLimitError = _DecompressionMaxSizeExceeded


def wake_engine(crawler: Crawler) -> None:
    """Have the engine ask the scheduler for requests now. By itself it does so only every five seconds."""
    if slot := crawler.engine._slot:
        slot.nextcall.schedule()


class SlotlessDownloader(Downloader):
    """Hands each request that has passed the middlewares to `transfer`, in place of a slot's queue."""

    async def transfer(self, request: Request) -> Response:
        raise NotImplementedError

    async def _enqueue_request(self, request: Request) -> Response:
        return await self.transfer(request)
