"""Compressed answers. Scrapy's middleware would take the start of a body that is cut short for the whole."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadFailedError, NotConfigured
from scrapy.http import Response
from scrapy.responsetypes import responsetypes

from harvest.components.download.failures import Unfetchable
from harvest.crawl.causes import Cause
from harvest.errors import HarvestError
from harvest.extract.compression import ENCODINGS, TooLargeError, decompress


class CompressionMiddleware:
    def __init__(self, max_size: int) -> None:
        self._max_size = max_size

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not crawler.settings.getbool("COMPRESSION_ENABLED"):
            raise NotConfigured
        return cls(crawler.settings.getint("DOWNLOAD_MAXSIZE"))

    def process_request(self, request: Request) -> None:
        request.headers.setdefault("Accept-Encoding", ", ".join(ENCODINGS))

    def process_response(self, request: Request, response: Response) -> Response:
        written = b",".join(response.headers.getlist(b"Content-Encoding")).decode("latin-1").lower()
        names = (each.strip().removeprefix("x-") for each in written.split(","))
        # Like a browser, it passes over names such as "identity", and does not read the body of a redirect.
        encodings = [name for name in names if name in ENCODINGS]
        if not (encodings and response.body) or response.status // 100 == 3:
            return response
        body = response.body
        try:
            for encoding in reversed(encodings):
                body = body and decompress(body, encoding, request.meta.get("download_maxsize", self._max_size))
        except TooLargeError:
            raise Unfetchable("too large when decompressed (the limit is DOWNLOAD_MAXSIZE)", Cause.TOO_LARGE) from None
        except HarvestError as error:
            raise DownloadFailedError(f"broken answer: {error}") from None
        del response.headers[b"Content-Encoding"]
        cls = responsetypes.from_args(response.headers, response.url, body=body)
        kept = {name: getattr(response, name) for name in Response.attributes if name != "body"}
        return cls(body=body, **kept)
