"""The sources of responses other than the network: a folder of files, and the pages that a state keeps."""

import time
from collections.abc import Mapping
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Headers, HtmlResponse, Response
from scrapy.responsetypes import responsetypes

from harvest.components.context import context_of
from harvest.components.download.failures import KeptOut, Unfetchable
from harvest.components.meta import LOAD_TIME, MEASURED, READ_TYPES, SAMPLE, SPARED
from harvest.config.options import SiteOptions
from harvest.crawl.causes import Cause, Exclusion
from harvest.crawl.folder import FileAnswer, FileError, Folder
from harvest.crawl.frontier import check_key
from harvest.crawl.snapshot import Snapshot
from harvest.extract.reading import HTML_TYPES
from harvest.extract.urls import normalise, origin_of, with_placeholders
from harvest.storage.runs import FinishedRun


class FolderMiddleware:
    """No request for the base URL's host gets past it. Those for other hosts do."""

    def __init__(self, folder: Folder, max_size: int) -> None:
        self._folder = folder
        self._max_size = max_size

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        options = context_of(crawler).run.options
        if not isinstance(options, SiteOptions) or not options.folder or options.offline:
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
        except FileError as error:
            # With a HarvestError as its cause, it would end the whole run.
            raise Unfetchable(str(error), error.cause) from None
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


class OfflineMiddleware:
    """No request gets past it."""

    def __init__(self, run: FinishedRun) -> None:
        self._run = run

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not (run := context_of(crawler).stored):
            raise NotConfigured
        return cls(run)

    def process_request(self, request: Request) -> Response:
        url = normalise(request.url) or request.url
        if self._run.rule_against(url) is Exclusion.ROBOTS:
            raise KeptOut("forbidden by robots.txt", Exclusion.ROBOTS)
        snapshot = self._run.snapshot_of(url) or self._run.snapshot_of(check_key(url))
        if (
            snapshot
            and snapshot.record["cause"]
            and not (snapshot.body or snapshot.record["status"] not in {None, 200})
        ):
            raise Unfetchable(snapshot.record["error"], Cause(snapshot.record["cause"]))
        is_read = snapshot and snapshot.record["content_type"] in request.meta.get(READ_TYPES, ()) and snapshot.headers
        if not snapshot or (is_read and not snapshot.body):
            raise KeptOut("the state keeps no answer for it", Exclusion.OFFLINE)
        request.meta["dont_retry"] = True
        return stored_response(request, snapshot, self._run.body(snapshot.body) if snapshot.body else b"")


class SparingMiddleware:
    """It answers for a URL that `revisit` spares. It stands behind robots.txt, whose new rules hold for those too."""

    def process_request(self, request: Request) -> Response | None:
        return Response(request.url, status=304, request=request) if request.meta.get(SPARED) else None


def stored_response(
    request: Request, snapshot: Snapshot, body: bytes, newer: Mapping[str, str] | None = None
) -> Response:
    """The answer that a snapshot was made of. `newer` are the headers of a 304, which replace the stored ones."""
    record = snapshot.record
    request.meta.update({LOAD_TIME: record["load_time"], MEASURED: (record["size"], record["size"] or 0)})
    values = {"location": record["location"], "content-type": record["content_type"]} | snapshot.headers
    values |= {name: value for name, value in (newer or {}).items() if not name.startswith("content-")}
    headers = Headers({name: value.split("\n") for name, value in values.items() if value}, encoding="latin-1")
    cls = HtmlResponse if snapshot.summary else responsetypes.from_args(headers, request.url, body=body)
    return cls(with_placeholders(request.url), status=record["status"], headers=headers, body=body, request=request)
