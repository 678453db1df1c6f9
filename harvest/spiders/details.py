"""Fetching the hits' own pages, through the same download stack as any crawl."""

import asyncio
import logging
from collections import Counter
from collections.abc import Mapping

from scrapy import Request
from scrapy.http import Response
from twisted.python.failure import Failure

from harvest.components.download.failures import cause_of, describe
from harvest.components.meta import GUARDED, READ_TYPES, RENDER, SAMPLE
from harvest.crawl.causes import OUTAGES
from harvest.errors import HarvestError
from harvest.extract.reading import HTML_TYPES, content_type_of
from harvest.extract.text import plain_text
from harvest.extract.urls import authority_of, is_web_url
from harvest.formats.dataset import infer_wk_names
from harvest.formats.values import as_text
from harvest.items import Hit
from harvest.listings.detail import Detail, DetailError, DetailReader
from harvest.listings.identity import change_urls
from harvest.recognise.barriers import BarrierKind, is_outage_status
from harvest.recognise.notices import Opened, notices
from harvest.spiders.base import HarvestSpider
from harvest.spiders.responses import content_type_header, result_page
from harvest.storage.seen import SeenHits

logger = logging.getLogger(__name__)

MAX_AT_ONCE = 16
# After so many outages in a row, a host's other pages wait for the next run.
MAX_OUTAGES = 10
MAX_WARNINGS = 5

_NOTHING = Detail({}, {})


class DetailPages:
    def __init__(self, spider: HarvestSpider, reader: DetailReader, seen: SeenHits | None) -> None:
        self._spider = spider
        self._reader = reader
        self._seen = seen
        self._slots = asyncio.Semaphore(MAX_AT_ONCE)
        self._outages: Counter[str] = Counter()
        self._failed: set[str] = set()
        self._barriers: set[str] = set()
        self._page_titles: dict[str, str] = {}
        self._pages_read = 0
        self._fields_found: set[str] = set()

    async def complete(self, hits: list[Hit], wk_names: Mapping[str, str]) -> None:
        """Add to each hit what its page says, or said in an earlier run."""
        details = await self._details_of(hits, wk_names, forgets_missing=False)
        for hit in hits:
            self._apply(details.get(_page_of(hit), _NOTHING), hit, wk_names)

    async def complete_carried_over(self, hits: list[Hit], wk_names: Mapping[str, str]) -> None:
        """These already have what earlier runs read, so only the pages that failed are left."""
        assert self._seen
        lacking = [hit for hit in hits if not self._stored(_page_of(hit))]
        details = await self._details_of(lacking, wk_names, forgets_missing=True)
        for hit in lacking:
            self._apply(details.get(_page_of(hit), _NOTHING), hit, wk_names)
            self._seen.update(hit)

    def _apply(self, detail: Detail, hit: Hit, wk_names: Mapping[str, str]) -> None:
        self._reader.apply(detail, hit, _roles(hit, wk_names))
        if self._spider.secrets:
            change_urls(hit, self._spider.secrets.without_credentials)

    def _stored(self, url: str) -> Detail | None:
        values = self._seen.detail(self._reader.key(url)) if self._seen and url else None
        return Detail(**values) if values else None

    async def _details_of(
        self, hits: list[Hit], wk_names: Mapping[str, str], *, forgets_missing: bool
    ) -> dict[str, Detail]:
        pages = {url: hit for hit in hits if (url := _page_of(hit))}
        details = {url: detail for url in pages if (detail := self._stored(url))}
        wanted = [url for url in pages if url not in details and url not in self._failed]
        answers = await asyncio.gather(*(self._fetch(url, forgets_missing) for url in wanted))
        fetched = {url: detail for url, detail in zip(wanted, answers, strict=True) if detail}
        opened = {url: self._opened(url, pages[url], detail, wk_names) for url, detail in fetched.items()}
        for url, words in notices(opened).items():
            self._warn(url, f"it shows a notice, {words!r}")
            del fetched[url]
        for url, detail in fetched.items():
            details[url] = detail
            if self._seen:
                self._seen.add_detail(self._reader.key(url), detail._asdict())
        return details

    def _opened(self, url: str, hit: Hit, detail: Detail, wk_names: Mapping[str, str]) -> Opened:
        roles = _roles(hit, wk_names)
        title, teaser = (as_text(hit.get(roles.get(name, name))) for name in ("title", "summary"))
        page_title = f"{self._page_titles.pop(url, '')} {detail.declared.get('title', '')}"
        return Opened(
            title, plain_text(teaser), page_title, plain_text(detail.declared.get("content", "")), url in self._barriers
        )

    async def _fetch(self, url: str, forgets_missing: bool) -> Detail | None:
        try:
            async with self._slots:
                response = await self._download(url)
            if not response:
                return None
            return _NOTHING if forgets_missing and response.status in {404, 410} else self._read(response, url)
        except HarvestError as error:
            self._warn(url, str(error.args[0]))
            return None

    async def _download(self, url: str) -> Response | None:
        """None if the run is ending."""
        host = authority_of(url)
        if self._outages[host] >= MAX_OUTAGES:
            raise DetailError(f"{host} failed {MAX_OUTAGES} times in a row")
        meta = {GUARDED: True, RENDER: bool(self._spider.options.render)}
        request = Request(url, meta=meta | {SAMPLE: "files", READ_TYPES: self._readable_types()})
        if self._reader.reads_json:
            request.headers["Accept"] = "application/json, */*;q=0.8"
        try:
            response = await self._spider.crawler.engine.download_async(request)
        except Exception as error:
            if self._spider.is_fatal(Failure(error)):  # type: ignore[no-untyped-call]
                return None
            self._outages[host] += cause_of(error) in OUTAGES
            raise DetailError(describe(error)) from error
        self._outages[host] = self._outages[host] + 1 if is_outage_status(response.status) else 0
        return response

    def _readable_types(self) -> frozenset[str]:
        return HTML_TYPES | {"application/json", "application/ld+json"} if self._reader.reads_json else HTML_TYPES

    def _read(self, response: Response, url: str) -> Detail:
        if response.status // 100 != 2:
            raise DetailError(f"HTTP {response.status}")
        content_type = content_type_of({"content-type": content_type_header(response)})
        if content_type and content_type not in self._readable_types():
            return _NOTHING
        page = result_page(response, getattr(self._spider.options, "search_encoding", None))
        if (barrier := page.barrier(url)) is BarrierKind.LOGIN:
            raise DetailError(f"not logged in; it leads to the login at {page.url}")
        detail = self._reader.read(page, url)
        self._barriers |= {url} if barrier else set()
        self._pages_read += 1
        if not page.is_json:
            self._page_titles[url] = " ".join(page.selector.css("title::text, h1 ::text").getall())
        self._fields_found.update(detail.found, detail.declared)
        return detail

    def _warn(self, url: str, cause: str) -> None:
        self._failed.add(url)
        level = logging.WARNING if len(self._failed) <= MAX_WARNINGS else logging.DEBUG
        logger.log(level, "%s", f"no details for {url}: {cause}")

    def report(self) -> None:
        unmatched = [key for name, key in self._reader.field_keys.items() if name not in self._fields_found]
        if unmatched and self._pages_read > 1:
            logger.warning("%s found nothing on any of %d pages", " and ".join(unmatched), self._pages_read)
        if count := len(self._failed):
            self._spider.outcome.remarks.append(f"{count:,} detail page{'s' * (count > 1)} failed")


def _roles(hit: Hit, wk_names: Mapping[str, str]) -> dict[str, str]:
    return infer_wk_names([name for name in hit if name != "first_seen"]) | dict(wk_names)


def _page_of(hit: Hit) -> str:
    """The URL to fetch, or "" if there is none. An entry without a link has its enclosure's URL."""
    url = str(hit.get("url") or "")
    return url.partition("#")[0] if is_web_url(url) and url != hit.get("enclosure") else ""
