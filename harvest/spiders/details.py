"""Fetching the hits' own pages, through the same download stack as any crawl."""

import asyncio
import logging
import time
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
from harvest.listings.fragments import PageParts
from harvest.listings.identity import change_urls
from harvest.recognise.barriers import BarrierKind, is_database_error, is_outage_status
from harvest.recognise.notices import Opened, notice_under_title, notices
from harvest.spiders.base import HarvestSpider
from harvest.spiders.responses import content_type_header, result_page
from harvest.storage.seen import SeenHits

logger = logging.getLogger(__name__)

MAX_AT_ONCE = 16
# After so many outages in a row, a host's other pages wait for the next run.
MAX_OUTAGES = 10
MAX_PARTS = 20
MAX_WARNINGS = 5

_NOTHING = Detail({}, {})


class DetailPages:
    def __init__(self, spider: HarvestSpider, reader: DetailReader, seen: SeenHits | None) -> None:
        self._spider = spider
        self._reader = reader
        self._seen = seen
        self._accepts_all = spider.settings.getbool("HARVEST_ACCEPT")
        self._slots = asyncio.Semaphore(MAX_AT_ONCE)
        self._outages: Counter[str] = Counter()
        self._failed: set[str] = set()
        self._barriers: set[str] = set()
        self._page_titles: dict[str, str] = {}
        self._pages_read = self._failures = 0
        self._fields_found: set[str] = set()

    async def complete(self, hits: list[Hit], wk_names: Mapping[str, str]) -> None:
        """Add to each hit what its page says, or said in an earlier run."""
        details = await self._details_of(hits, wk_names, forgets_missing=False)
        for hit in hits:
            self._apply(details.get(_link_of(hit), _NOTHING), hit, wk_names)

    async def complete_carried_over(self, hits: list[Hit], wk_names: Mapping[str, str]) -> None:
        """These have what earlier runs read. Left are the pages that failed, and the old ones of listed hits."""
        assert self._seen
        due = []
        for hit in hits:
            stored = self._stored(_link_of(hit))
            if not stored or not (hit["change"] == "removed" or self._reader.is_fresh(stored)):
                due.append((hit, stored or _NOTHING))
        details = await self._details_of([hit for hit, _ in due], wk_names, forgets_missing=True)
        for hit, stored in due:
            detail = details.get(_link_of(hit), _NOTHING)
            if detail.found or detail.declared:
                given = stored.declared | stored.found
                hit.update({name: None for name in given if hit.get(name) == given[name]})
            self._apply(detail, hit, wk_names)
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
        links = {link: hit for hit in hits if (link := _link_of(hit))}
        # What a page said stays for as long as it fails.
        details = {link: detail for link in links if (detail := self._stored(link))}
        pages: dict[str, list[str]] = {}
        for link in links:
            if link not in self._failed and not (link in details and self._reader.is_fresh(details[link])):
                pages.setdefault(link.partition("#")[0], []).append(link)
        answers = await asyncio.gather(*(self._fetch(url, own, forgets_missing) for url, own in pages.items()))
        fetched = {link: detail for answer in answers for link, detail in answer.items()}
        opened = {link: self._opened(link, links[link], detail, wk_names) for link, detail in fetched.items()}
        # Links into one page may well share its text.
        refused = notices({link: opened[link] for link in opened if len(pages[link.partition("#")[0]]) == 1})
        for link, detail in fetched.items():
            if words := refused.get(link) or self._fault_in(detail, details.get(link), opened[link]):
                self._warn(link, f"it shows a notice, {words!r}")
                continue
            details[link] = detail
            if self._seen:
                self._seen.add_detail(self._reader.key(link), detail._asdict())
        return details

    def _fault_in(self, detail: Detail, earlier: Detail | None, page: Opened) -> str:
        text, before = (
            plain_text((each.declared | each.found).get("content", "")) for each in (detail, earlier or _NOTHING)
        )
        return "" if self._accepts_all else notice_under_title(page._replace(content=text), before)

    def _opened(self, url: str, hit: Hit, detail: Detail, wk_names: Mapping[str, str]) -> Opened:
        roles = _roles(hit, wk_names)
        title, teaser = (as_text(hit.get(roles.get(name, name))) for name in ("title", "summary"))
        page_title = f"{self._page_titles.pop(url, '')} {detail.declared.get('title', '')}"
        return Opened(
            title, plain_text(teaser), page_title, plain_text(detail.declared.get("content", "")), url in self._barriers
        )

    async def _fetch(self, url: str, links: list[str], forgets_missing: bool) -> dict[str, Detail]:
        """The details of each of the links into one page."""
        try:
            async with self._slots:
                response = await self._download(url)
            if not response:
                return {}
            if forgets_missing and response.status in {404, 410}:
                return dict.fromkeys(links, _NOTHING._replace(read_at=time.time()))
            details = self._read(response, url, links)
            if links == [url] and url in details and (declared := details[url].declared).get("content"):
                declared["content"] = await self._with_later_parts(declared["content"], response.url)
            return details
        except HarvestError as error:
            self._warn(url, str(error.args[0]))
            self._failed.update(links)
            return {}

    async def _with_later_parts(self, content: str, url: str) -> str:
        """Raises HarvestError if a part is missing, so that the next run tries again."""
        from harvest.extract.content import main_html, split_off_next_part

        parts, first = [], url.rstrip("/")
        for _ in range(MAX_PARTS):
            own, url = split_off_next_part(content, url)
            # /news/8 follows /news/7, but is no part of it.
            if not url.startswith(first):
                break
            async with self._slots:
                response = await self._download(url)
            if not response or response.status // 100 != 2:
                raise DetailError(f"its next part, {url}, could not be fetched")
            if response.url != url:
                # A site may send a page number that it does not have back to the start.
                break
            parts.append(own)
            content = main_html(result_page(response, getattr(self._spider.options, "search_encoding", None)).text, url)
            if is_database_error(plain_text(content), plain_text(parts[0])) and not self._accepts_all:
                raise DetailError(f"its next part, {url}, shows a database error")
        return "\n".join([*parts, content])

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

    def _read(self, response: Response, url: str, links: list[str]) -> dict[str, Detail]:
        if response.status // 100 != 2:
            raise DetailError(f"HTTP {response.status}")
        content_type = content_type_of({"content-type": content_type_header(response)})
        if content_type and content_type not in self._readable_types():
            return dict.fromkeys(links, _NOTHING._replace(read_at=time.time()))
        page = result_page(response, getattr(self._spider.options, "search_encoding", None))
        if (barrier := page.barrier(url)) is BarrierKind.LOGIN:
            raise DetailError(f"not logged in; it leads to the login at {page.url}")
        if page.url != url and page.url.rstrip("/") == self._spider.start_url.rstrip("/"):
            raise DetailError(f"it leads back to the list, {page.url}")
        parts = PageParts(page) if links != [url] and not page.is_json and page.selector.type == "html" else None
        title = "" if page.is_json else " ".join(page.selector.css("title::text, h1 ::text").getall())
        # Where there is content, that is judged later, with what the list says of it.
        is_judged_here = not ("content" in self._reader.fields or page.is_json or self._accepts_all)
        if is_judged_here and is_database_error(words := page.words().replace(page.heading, ""), title):
            raise DetailError(f"it shows a notice, {words.strip()[:60]!r}")
        details = {}
        for link in links:
            fragment = link.partition("#")[2]
            try:
                # A lone link may carry anything in its fragment. Among several, it is what tells them apart.
                if (
                    parts
                    and fragment
                    and fragment not in parts
                    and any(each.partition("#")[2] in parts for each in links)
                ):
                    raise DetailError("the page has no such anchor")
                details[link] = self._reader.read(page, url, parts.section(fragment) if parts else None)
            except DetailError as error:
                self._warn(link, str(error.args[0]))
                continue
            self._barriers |= {link} if barrier else set()
            self._pages_read += 1
            self._page_titles[link] = title
            self._fields_found.update(details[link].found, details[link].declared)
        return details

    def _warn(self, url: str, cause: str) -> None:
        self._failed.add(url)
        self._failures += 1
        level = logging.WARNING if self._failures <= MAX_WARNINGS else logging.DEBUG
        logger.log(level, "%s", f"no details for {url}: {cause}")

    def report(self) -> None:
        unmatched = [key for name, key in self._reader.field_keys.items() if name not in self._fields_found]
        if unmatched and self._pages_read > 1:
            logger.warning("%s found nothing on any of %d pages", " and ".join(unmatched), self._pages_read)
        if unread := self._reader.types.unread:
            self._spider.outcome.remarks.append(
                ", ".join(f"{count:,} unreadable {name}" for name, count in unread.items())
            )
        if count := self._failures:
            self._spider.outcome.remarks.append(f"{count:,} detail page{'s' * (count > 1)} failed")


def _roles(hit: Hit, wk_names: Mapping[str, str]) -> dict[str, str]:
    return infer_wk_names([name for name in hit if name != "first_seen"]) | dict(wk_names)


def _link_of(hit: Hit) -> str:
    """The URL of its page, or "" if there is none. An entry without a link has its enclosure's URL."""
    url = str(hit.get("url") or "")
    return url if is_web_url(url) and url != hit.get("enclosure") else ""
