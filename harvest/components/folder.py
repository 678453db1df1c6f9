"""Answers a folder's URLs from its files."""

import time
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Headers, Response
from scrapy.responsetypes import responsetypes

from harvest.components.context import context_of
from harvest.components.failures import Unfetchable
from harvest.components.meta import LOAD_TIME, MEASURED, READ_TYPES, SAMPLE
from harvest.config.options import SiteOptions
from harvest.crawl.folder import FileAnswer, Folder
from harvest.errors import HarvestError
from harvest.extract.reading import HTML_TYPES
from harvest.extract.urls import origin_of


class FolderMiddleware:
    """No request for the base URL's host gets past it. Those for other hosts do."""

    def __init__(self, folder: Folder, max_size: int) -> None:
        self._folder = folder
        self._max_size = max_size

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        options = context_of(crawler).run.options
        if not isinstance(options, SiteOptions) or not options.folder:
            raise NotConfigured
        return cls(Folder(options.folder, options.base_url), crawler.settings.getint("DOWNLOAD_MAXSIZE"))

    def process_request(self, request: Request) -> Response | None:
        if not self._folder.is_own_host(request.url):
            return None
        started, meta = time.perf_counter(), request.meta
        try:
            answer = self._answer(request.url)
            sample = meta.get(SAMPLE)
            is_read = not sample or (sample != "all" and answer.content_type in meta.get(READ_TYPES, HTML_TYPES))
            body = answer.read(meta.get("download_maxsize", self._max_size) or float("inf")) if is_read else b""
        except HarvestError as error:
            raise Unfetchable(str(error)) from error
        meta[LOAD_TIME] = time.perf_counter() - started
        meta[MEASURED] = answer.size, len(body)
        headers = Headers({"Content-Type": answer.content_type})
        if answer.location:
            headers["Location"] = answer.location
        cls = responsetypes.from_args(headers, request.url, body=body)
        return cls(request.url, status=answer.status, headers=headers, body=body, request=request)

    def _answer(self, url: str) -> FileAnswer:
        root = origin_of(url)
        # A crawl asks for these of its own accord, also where the folder stands for less than the whole host.
        if url in {f"{root}/robots.txt", f"{root}/sitemap.xml"} and not url.startswith(self._folder.base_url):
            return FileAnswer(404)
        return self._folder.answer(url)
