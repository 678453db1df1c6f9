"""A config's [headers], which may hold secrets and so go to its own site alone."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from harvest.components.context import context_of
from harvest.extract.urls import authority_of, origin_of


class SiteHeadersMiddleware:
    def __init__(self, url: str, headers: dict[str, str]) -> None:
        self._origins = {origin_of(url).lower(), f"https://{authority_of(url).lower()}"}
        self._headers = headers

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        run = context_of(crawler).run
        if not run.headers:
            raise NotConfigured
        return cls(run.start_url, run.headers)

    def process_request(self, request: Request) -> None:
        is_own = origin_of(request.url).lower() in self._origins
        for name, value in self._headers.items():
            if is_own:
                request.headers[name] = value
            else:
                request.headers.pop(name, None)
