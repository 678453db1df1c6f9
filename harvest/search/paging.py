"""A search from its first page to its last: which page comes next, and whether the result can be trusted."""

import logging
import re
from urllib.parse import parse_qsl, urlencode, urlsplit

from anyascii import anyascii
from form2request import form2request
from w3lib.url import canonicalize_url

from harvest.errors import HarvestError, LayoutChangedError, SiteUnavailableError
from harvest.extract.urls import authority_of
from harvest.items import Hit
from harvest.search.extractor import Extraction, Extractor
from harvest.search.page import ResultPage
from harvest.search.query import PageRequest, SiteQuery

logger = logging.getLogger(__name__)

MAX_PAGES = 10_000
# A pager's rule may match "previous" and "1" before it matches "next".
_MAX_WRONG_TURNS = 3
# Counts are often estimates (Omega says 91 for 86), so only a clear shortfall means that results are missing.
_COUNT_TOLERANCE = 0.8
_LETTERS = re.compile(r"[^\W\d]+")
_SAYS_NO_MORE = re.compile(
    r"\bno (more|further|(\w+ )?(results|matches|hits|items|entries|posts))\b"
    r"|\bnothing (more|found|here)|\bend of (the )?(results|list)",
    re.IGNORECASE,
)


class Paging:
    """Fetch `request`, give the answer to `read` or `refused`, and repeat until `request` is None."""

    def __init__(self, query: SiteQuery, extractor: Extractor) -> None:
        self._query = query
        self._extractor = extractor
        options = query.options
        self._is_numbered = bool(options.search_page_param) or "{page}" in options.search_url
        given_start = query.parameters.get(options.search_page_param, [""])[0]
        self._number = int(given_start) if given_start.isdigit() else options.search_page_start
        self.request: PageRequest | None = query.request()
        self.count: int | None = None
        self._asked = {_identity(self.request)}
        self._alternatives: list[PageRequest] = []
        self._seen: set[str] = set()
        self._pages = 0
        self._rows = 0
        self._first_url = ""
        self._last_good: ResultPage | None = None
        self._echo: str | None = None

    def refused(self, status: int) -> None:
        """The site answered with an error status, which for a page number past the end is no failure."""
        assert self.request
        if not (self._pages and self._is_numbered and status in {400, 404, 410, 416} and not self.expects_more()):
            page = f"page {self._pages + 1}, " if self._pages else ""
            raise SiteUnavailableError(f"{page}{self.request.url} answered HTTP {status}")
        self.request = None

    def read(self, page: ResultPage) -> list[Hit]:
        """The page's hits that no earlier page had."""
        found = self._extractor.extract(page)
        self._pages += 1
        if self._pages == 1:
            self._first_url, self._echo = page.url, self._query_box(page)
            if found.hits and found.says_no_results and not found.count and self._extractor.marker_leads(page):
                logger.warning("%s says that nothing matches, so its rows are taken for suggestions", page.url)
                return self._turn_back()
        elif found.hits and self._has_left_the_results(page):
            return self._turn_back()
        self.count = self.count if found.count is None else found.count
        if not found.hits or (found.says_no_results and not self._has_required_fields(found)):
            self._check_empty(found, page)
            return self._turn_back()
        self._check_required(found, page)
        complete = [hit for hit in found.hits if any(hit.get(name) for name in self._extractor.required or hit)]
        if lacking := len(found.hits) - len(complete):
            needed = " or ".join(self._extractor.required)
            logger.warning("rows left out at %s, as they have no %s: %d", page.url, needed, lacking)
        hits = [hit for hit in complete if hit.id not in self._seen and not self._seen.add(hit.id)]  # type: ignore[func-returns-value]
        if not hits:
            return self._turn_back()
        if self._pages > MAX_PAGES:
            raise HarvestError(f"the results go on past the limit of {MAX_PAGES:,} pages; set max")
        self._rows += len(found.hits)
        self._last_good = page
        self._alternatives = self._ways_on(found, page)[: _MAX_WRONG_TURNS + 1]
        self._turn_back()
        return hits

    def _turn_back(self) -> list[Hit]:
        """Go on with the next way on that the last good page offered, if there is one."""
        self.request = self._alternatives.pop(0) if self._alternatives else None
        if self.request:
            self._asked.add(_identity(self.request))
        return []

    def _ways_on(self, found: Extraction, page: ResultPage) -> list[PageRequest]:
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
        own_hosts = (self._first_url, options.search_url, options.search_next_base_url)
        if authority_of(url).lower() not in {authority_of(each).lower() for each in own_hosts}:
            logger.info("the next link leads to another site, %s, so paging ends", authority_of(url))
            return False
        if urlsplit(url).path != urlsplit(self._first_url).path:
            return True
        values = dict(parse_qsl(urlsplit(url).query, True, encoding=options.search_encoding or "utf-8"))
        asked = values.get(options.search_prefix.removesuffix("="))
        # Some sites respell the query, so only one that shares no word with it is another search.
        words = anyascii(options.query).lower().split()
        if asked is None or not words or any(word[:4] in anyascii(asked).lower() for word in words):
            return True
        logger.info("the next link searches for %r, so it is not followed", asked)
        return False

    def _query_box(self, page: ResultPage) -> str | None:
        """The name of the form field in which the page repeats the query."""
        query = self._query.options.query
        if not query or "<input" not in page.text.lower():
            return None
        return page.selector.xpath("//input[@value=$words]/@name", words=query).get()

    def _has_left_the_results(self, page: ResultPage) -> bool:
        """The first page had the query in its search box, and this one has an empty box and no query in its URL."""
        if not self._echo or self._is_numbered or self._echo in dict(parse_qsl(urlsplit(page.url).query)):
            return False
        boxes = page.selector.xpath("//input[@name=$name]", name=self._echo)
        return bool(boxes) and not any(box.attrib.get("value", "").strip() for box in boxes)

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
            if is_complete or not (news := _news_on(page, self._last_good)):
                return
            problem = f"page {self._pages} says {news!r}; {problem}"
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


def _news_on(empty: ResultPage, before: ResultPage) -> str:
    """What a page without rows says that the one before it did not, unless that is "no more".

    The end of a list is the usual page with nothing in it. A captcha, a login or an error has words of its own.
    """
    known = set(_LETTERS.findall(before.words().lower()))
    text = empty.words()
    novel = [word for word in _LETTERS.finditer(text) if word[0].lower() not in known]
    return "" if len(novel) < 2 or _SAYS_NO_MORE.search(text) else text[novel[0].start() :][:60]


def _identity(request: PageRequest) -> tuple[str, bytes]:
    return canonicalize_url(request.url), request.body


def _recoded(form: str, encoding: str) -> str:
    return urlencode(parse_qsl(form, keep_blank_values=True), encoding=encoding, errors="xmlcharrefreplace")
