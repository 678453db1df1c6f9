"""A search from its first page to its last: which page comes next, and whether the result can be trusted."""

import logging
from collections.abc import Collection
from urllib.parse import parse_qsl, unquote_plus, urlencode, urlsplit

from form2request import form2request
from w3lib.url import canonicalize_url

from harvest.errors import HarvestError, LayoutChangedError, SiteUnavailableError
from harvest.extract.urls import authority_of
from harvest.items import Hit
from harvest.listings import signs
from harvest.listings.extractor import Extraction, Extractor
from harvest.listings.page import ResultPage
from harvest.listings.requests import PageRequest, SiteQuery
from harvest.listings.tracking import ACCEPT_ADVICE
from harvest.recognise.barriers import BarrierKind

logger = logging.getLogger(__name__)

MAX_PAGES = 10_000
# A pager's rule may match "previous" and "1" before it matches "next".
_MAX_CANDIDATES = 4
# Counts are often estimates (Omega says 91 for 86), so only a clear shortfall means that results are missing,
_COUNT_TOLERANCE = 0.8
# and only a count this many times the first page's means another search.
_COUNT_JUMP = 2
_ACCEPT_JSON = "application/json, */*;q=0.8"


class Paging:
    """Fetch `request`, give the answer to `read` or `refused`, and repeat until `request` is None."""

    def __init__(self, query: SiteQuery, extractor: Extractor) -> None:
        self._query = query
        self._extractor = extractor
        options = query.options
        self._is_numbered = bool(options.search_page_param) or "{page}" in options.search_url
        given_start = query.parameters.get(options.search_page_param, [""])[0]
        self._number = int(given_start) if given_start.isdigit() else options.search_page_start
        self.request: PageRequest | None = None
        self.count: int | None = None
        self.was_redirected_to_hit = False
        self._asked: set[tuple[str, bytes]] = set()
        self._candidates = [query.request()]
        self._restored: set[str] = set()  # next links into which the query was put back
        self._seen: set[str] = set()
        self._pages = 0
        self.earlier_pages: Collection[str] = ()  # the last run's `later_pages`
        self._is_probing = False
        self.later_pages: list[str] = []  # the URLs of those after the first that gave hits
        self._rows = 0
        self.first_page = ResultPage("", "")
        self._first_hits: list[Hit] = []
        self._last_good: ResultPage | None = None
        self._advance()

    def refused(self, status: int) -> None:
        """The site answered with an error status, which for a page number past the end is no failure."""
        assert self.request
        may_be_past_the_end = self._pages and (self._is_numbered or self._is_probing) and not self.expects_more()
        if not (may_be_past_the_end and status in {400, 404, 410, 416}):
            page = f"page {self._pages + 1}, " if self._pages else ""
            raise SiteUnavailableError(f"{page}{self.request.url} answered HTTP {status}")
        self.request = None

    def read(self, page: ResultPage) -> list[Hit]:
        """The page's hits that no earlier page had."""
        self._pages += 1
        try:
            hits = self._read(page)
        except LayoutChangedError as error:
            if self.request and page.barrier(self.request.url) is BarrierKind.LOGIN:
                problem = f"page {self._pages} says {page.heading or page.words()[:60]!r}, at {page.url}"
                raise signs.NotLoggedInError(problem) from error
            raise
        self._advance()
        return hits

    def _read(self, page: ResultPage) -> list[Hit]:
        found = self._extractor.extract(page)
        self._check_earlier_page(found)
        if self._is_probing:
            return []
        if self._pages == 1:
            self.first_page, self._first_hits = page, found.hits
            if found.hits and found.says_no_results and not found.count and self._extractor.marker_precedes_rows(page):
                logger.warning("%s says that nothing matches, so its rows are taken for suggestions", page.url)
                return []
            if self._is_only_hit(found, page):
                self.count = 1 if "count" in self._extractor.page_keys else None
                self._rows, self.was_redirected_to_hit = 1, True
                return [self._extractor.hit_for(page)]
        elif found.hits and self._has_left_the_results(found, page):
            self._restore_the_query()
            return []
        self.count = self.count if found.count is None else found.count
        if not found.hits or (found.says_no_results and not self._has_required_fields(found)):
            self._check_empty(found, page)
            return []
        self._check_required(found, page)
        if hits := self._unseen(found, page):
            if self._pages > MAX_PAGES:
                raise HarvestError(f"the results go on past the limit of {MAX_PAGES:,} pages; set max")
            self._rows += len(found.hits)
            self.later_pages += [page.url] * bool(self._last_good)
            self._last_good = page
            self._candidates = self._next_requests(found, page)[:_MAX_CANDIDATES]
        return hits

    def _unseen(self, found: Extraction, page: ResultPage) -> list[Hit]:
        complete = [hit for hit in found.hits if any(hit.get(name) for name in self._extractor.required or hit)]
        if lacking := len(found.hits) - len(complete):
            needed = " or ".join(self._extractor.required)
            logger.warning("rows left out at %s, as they have no %s: %d", page.url, needed, lacking)
        hits = []
        for hit in complete:
            if hit.id not in self._seen:
                self._seen.add(hit.id)
                hits.append(hit)
        return hits

    def _advance(self) -> None:
        """Set `request` to the next untried candidate of the last page that had hits."""
        if not (self._candidates or self._is_probing) and (missed := self._missed_page()):
            self._candidates, self._is_probing = [missed], True
        self.request = self._candidates.pop(0) if self._candidates else None
        if self.request:
            self._asked.add(_identity(self.request))
            if self._extractor.reads_json:
                self.request = self.request._replace(accept=_ACCEPT_JSON)

    def _is_only_hit(self, found: Extraction, page: ResultPage) -> bool:
        if found.hits or found.says_no_results or found.count is not None or not self.request:
            return False
        asked = self.request.url
        return signs.is_only_hit(page, asked, self._query.options.query) and not page.barrier(asked)

    def _next_requests(self, found: Extraction, page: ResultPage) -> list[PageRequest]:
        if self._is_numbered:
            # With both, the next link only says whether there is another page.
            if "next" in self._extractor.page_keys and not found.next_urls:
                return []
            self._number += self._query.options.search_page_step or len(found.hits)
            return [self._query.request(self._number)]
        requests = [PageRequest(url) for url in found.next_urls if self._keeps_the_query(url)]
        if found.next_is_script:
            logger.warning("the next link at %s runs a script, so paging ends; try search_page_param", page.url)
        if found.next_button is not None:
            requests.append(self._click(found, page))
        if self._restored:
            requests = [self._with_the_query(request) for request in requests]
        return [request for request in requests if _identity(request) not in self._asked]

    def _click(self, found: Extraction, page: ResultPage) -> PageRequest:
        button = found.next_button
        owner = button.attrib.get("form")
        forms = page.selector.xpath("//form[@id=$id]", id=owner) if owner else button.xpath("ancestor::form")
        if not forms:
            key = self._extractor.page_keys["next_button"]
            raise LayoutChangedError(f"{key} matches something outside any form at {page.url}")
        try:
            request = form2request(forms[-1], click=button.root)
        except (ValueError, NotImplementedError) as error:
            raise LayoutChangedError(f"the form at {page.url} cannot be submitted: {error}") from error
        url, body = request.url, request.body
        # form2request writes UTF-8, where a browser would write the page's encoding.
        if request.method == "GET":
            url = f"{url.partition('?')[0]}?{_recoded(urlsplit(url).query, page.encoding)}"
        elif "urlencoded" in dict(request.headers).get("Content-Type", ""):
            body = _recoded(body.decode(), page.encoding).encode()
        return PageRequest(url, request.method, body, dict(request.headers).get("Content-Type"))

    def _keeps_the_query(self, url: str) -> bool:
        options = self._query.options
        own_hosts = (self.first_page.url, options.search_url, options.search_next_base_url)
        if authority_of(url).lower() not in {authority_of(each).lower() for each in own_hosts}:
            logger.info("the next link leads to another site, %s, so paging ends", authority_of(url))
            return False
        if urlsplit(url).path != urlsplit(self.first_page.url).path:
            return True
        values = dict(parse_qsl(urlsplit(url).query, True, encoding=options.search_encoding or "utf-8"))
        asked = values.get(options.search_prefix.removesuffix("="))
        # Some sites respell the query, so only one that shares no word with it is another search.
        if asked is None or not any(map(str.isalnum, options.query)) or signs.mentions(asked, options.query):
            return True
        logger.info("the next link searches for %r, so it is not followed", asked)
        return False

    def _has_left_the_results(self, found: Extraction, page: ResultPage) -> bool:
        """Whether a next link lost the query and led to other things. A site may also keep it in the session."""
        options = self._query.options
        if self._is_numbered or not options.query or not self.request:
            return False
        sent = f"{urlsplit(page.url).path} {urlsplit(page.url).query} {self.request.body.decode('latin-1')}"
        has_query = signs.mentions(unquote_plus(sent, options.search_encoding or "utf-8"), options.query)
        if has_query and self.request.url not in self._restored:
            return False
        first, later = self.count, found.count
        if first is None:
            first, later = signs.claimed_count(self.first_page), signs.claimed_count(page)
        if first is not None and later is not None and later > first * _COUNT_JUMP:
            return True
        return self._has_emptied_the_search_box(page) or (
            all(signs.mentions(str([*hit.values()]), options.query) for hit in self._first_hits)
            and not signs.mentions(f"{[[*hit.values()] for hit in found.hits]} {page.text}", options.query)
        )

    def _has_emptied_the_search_box(self, page: ResultPage) -> bool:
        if "<input" not in page.text.lower():
            return False
        name = self.first_page.selector.xpath("//input[@value=$words]/@name", words=self._query.options.query).get()
        boxes = page.selector.xpath("//input[@name=$name]", name=name) if name else []
        return bool(boxes) and not any(box.attrib.get("value", "").strip() for box in boxes)

    def _restore_the_query(self) -> None:
        """Where results are still missing, try the same link with the search's parameters."""
        assert self.request
        if self.count is not None and self._rows >= self.count:
            return
        if self.count is not None and _identity(restored := self._with_the_query(self.request)) not in self._asked:
            self._candidates.insert(0, restored)
        else:
            logger.warning("%s has lost the query and lists other things, so it is left out", self.request.url)

    def _with_the_query(self, request: PageRequest) -> PageRequest:
        names = {name for name, _ in parse_qsl(urlsplit(request.url).query, keep_blank_values=True)}
        pairs = urlsplit(self.first_page.url).query.split("&")
        missing = "&".join(pair for pair in pairs if pair.partition("=")[0] not in names)
        if request.method != "GET" or not missing:
            return request
        self._restored.add(url := f"{request.url}{'&' if '?' in request.url else '?'}{missing}")
        return request._replace(url=url)

    def _missed_page(self) -> PageRequest | None:
        """One that the last run read and the list still links to. Only asking tells whether it still has hits."""
        if not (self._last_good and self.earlier_pages):
            return None
        linked = self._last_good.links.intersection(self.earlier_pages)
        return next((each for each in map(PageRequest, sorted(linked)) if _identity(each) not in self._asked), None)

    def _check_earlier_page(self, found: Extraction) -> None:
        if not (self.request and self._last_good and found.hits) or (url := self.request.url) not in self.earlier_pages:
            return
        has_news = any(hit.id not in self._seen for hit in found.hits)
        if self._is_probing and has_news:
            raise LayoutChangedError(f"paging ends before {url}, which the list links to and which has more hits")
        if not (self._is_probing or has_news) and url in self._last_good.links:
            raise SiteUnavailableError(f"{url} only repeats the pages before it, unlike last time. {ACCEPT_ADVICE}")

    def expects_more(self) -> bool:
        return self.count is not None and self._rows < self.count * _COUNT_TOLERANCE

    def _check_empty(self, found: Extraction, page: ResultPage) -> None:
        """Raise, unless this is how the site says that there is nothing, or nothing more."""
        if page.unanswered:
            raise SiteUnavailableError(f"{page.url} has no rows, and its scripts asked in vain for {page.unanswered}")
        is_first = self._last_good is None
        if found.count == 0 or (found.says_no_results and not (is_first and found.count)):
            return
        rules = " and ".join(self._extractor.row_keys)
        problem = f"{rules} matched no row at {page.url}"
        if any(found.matches[key] for key in self._extractor.row_keys):
            problem = f"{' and '.join(self._extractor.field_keys.values())} found nothing in any row at {page.url}"
        if self.expects_more():
            raise LayoutChangedError(f"{problem}, though the site claims {self.count} results")
        if self._last_good:
            is_complete = self.count is not None and self._rows >= self.count
            if is_complete or not (words := signs.unexpected_words(page, self._last_good)):
                return
            problem = f"page {self._pages} says {words!r}; {problem}"
        if marker := self._extractor.page_keys.get("no_results"):
            raise LayoutChangedError(f"{problem}, and the page lacks the no-results marker ({marker})")
        raise LayoutChangedError(
            f"{problem}. If that is how the site says 'no matches', name its marker as no_results_pat in [search]"
        )

    def _has_required_fields(self, found: Extraction) -> bool:
        return all(any(hit.get(name) for hit in found.hits) for name in self._extractor.required)

    def _check_required(self, found: Extraction, page: ResultPage) -> None:
        # The last page may hold one row that happens to lack the field.
        if self._pages > 1 and len(found.hits) < 3:
            return
        for name in self._extractor.required:
            if not any(hit.get(name) for hit in found.hits):
                key = self._extractor.field_keys[name]
                raise LayoutChangedError(f"{key} found no {name} in any of the {len(found.hits)} rows at {page.url}")


def _identity(request: PageRequest) -> tuple[str, bytes]:
    return canonicalize_url(request.url), request.body


def _recoded(form: str, encoding: str) -> str:
    return urlencode(parse_qsl(form, keep_blank_values=True), encoding=encoding, errors="xmlcharrefreplace")
