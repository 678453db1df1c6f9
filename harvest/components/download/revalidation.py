"""Conditional requests for listings and feeds. The spider never sees the 304, only the page that the state keeps."""

import zlib
from base64 import b64decode, b64encode
from datetime import timedelta
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.responsetypes import responsetypes

from harvest.components.meta import RENDER
from harvest.components.translation import headers_of
from harvest.crawl.answers import CONDITIONS
from harvest.formats.values import as_moment
from harvest.listings.identity import digest
from harvest.storage.seen import SeenHits

REVALIDATED = "harvest_revalidated"


class RevalidationMiddleware:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def _state_for(self, request: Request) -> SeenHits | None:
        # What a script puts in a page can change while its source stays the same.
        is_wanted = request.meta.get(REVALIDATED) and request.method == "GET" and not request.meta.get(RENDER)
        return getattr(self._crawler.spider, "seen", None) if is_wanted else None

    def process_request(self, request: Request) -> None:
        if seen := self._state_for(request):
            headers = (seen.detail(_key(request)) or {}).get("headers", {})
            for name, condition in CONDITIONS.items():
                # A redirect has brought along those of another URL.
                request.headers.pop(condition, None)
                if name in headers:
                    request.headers[condition] = headers[name].encode("latin-1")

    def process_response(self, request: Request, response: Response) -> Response:
        if not (seen := self._state_for(request)):
            return response
        if response.status == 304 and (stored := seen.detail(_key(request))):
            body = zlib.decompress(b64decode(stored["body"]))
            cls = responsetypes.from_args(url=response.url, body=body)
            return response.replace(cls=cls, status=200, headers=stored["headers"], body=body)
        headers = headers_of(response)
        modified, sent = as_moment(headers.get("last-modified")), as_moment(headers.get("date"))
        # A second edit within the same second would not show.
        if not (modified and sent and sent - modified > timedelta(seconds=1)):
            headers.pop("last-modified", None)
        if response.status == 200:
            kept = {name: headers[name] for name in headers.keys() & {*CONDITIONS, "content-type"}}
            body_text = b64encode(zlib.compress(response.body)).decode()
            seen.add_detail(_key(request), {"headers": kept, "body": body_text} if kept.keys() & CONDITIONS else {})
        return response


def _key(request: Request) -> str:
    return digest(f"listing {request.url}")
