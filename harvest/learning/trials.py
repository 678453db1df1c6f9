"""Trying guesses against the site, with the spider's own extraction and paging."""

from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from harvest.errors import HarvestError, LayoutChangedError, SiteUnavailableError
from harvest.items import Hit
from harvest.learning.draft import Draft
from harvest.listings.page import ResultPage
from harvest.listings.paging import Paging
from harvest.listings.requests import PageRequest

NONSENSE = "zqxjkvwpfh"
MAX_PAGING_REQUESTS = 5

Fetch = Callable[[PageRequest], Awaitable[tuple[int, ResultPage]]]


class ProvenPaging(NamedTuple):
    rule: Draft
    second_page: ResultPage
    hits: int  # on the first two pages


class Trials:
    """No request is sent twice."""

    def __init__(self, fetch: Fetch, query: str) -> None:
        self._fetch = fetch
        self._query = query
        self._answers: dict[PageRequest, tuple[int, ResultPage]] = {}

    async def ask(self, request: PageRequest) -> tuple[int, ResultPage]:
        if request not in self._answers:
            self._answers[request] = await self._fetch(request)
        return self._answers[request]

    async def page(self, request: PageRequest) -> ResultPage:
        status, page = await self.ask(request)
        if status // 100 != 2:
            raise SiteUnavailableError(f"{request.url} answered HTTP {status}")
        return page

    async def page_if_any(self, request: PageRequest) -> ResultPage | None:
        with suppress(HarvestError):
            return await self.page(request)
        return None

    def paging(self, draft: Draft, query: str | None = None) -> Paging:
        return Paging(draft.query(query or self._query), draft.extractor(query or self._query))

    async def proven_paging(self, draft: Draft, guesses: Iterable[Draft]) -> ProvenPaging | None:
        """The first guess that leads to a page of new hits."""
        asked = len(self._answers)
        for guess in guesses:
            with suppress(HarvestError):
                if proven := await self._try_paging(draft, guess):
                    return proven
            if len(self._answers) - asked >= MAX_PAGING_REQUESTS:
                break
        return None

    async def _try_paging(self, draft: Draft, guess: Draft) -> ProvenPaging | None:
        paging = self.paging(draft | guess)
        assert paging.request
        first = paging.read(await self.page(paging.request))
        # A pager of numbers may offer the first page before the second.
        for _ in range(2):
            if not (first and paging.request):
                break
            more = paging.read(second := await self.page(paging.request))
            # A "more" link may show the same rows again, under other URLs.
            if set(map(_gist, more)) - set(map(_gist, first)):
                return ProvenPaging(guess, second, len(first) + len(more))
        return None

    def proven_count(
        self, draft: Draft, guesses: Iterable[Draft], pages: list[ResultPage], empty: ResultPage | None, least: int
    ) -> Draft:
        """The first guess that gives one number, of at least `least`, on all pages, and none without results."""
        for guess in islice(guesses, 10):
            extractor = (draft | guess).extractor()
            first, *others = (extractor.extract(page).count for page in pages)
            # An estimate is revised from page to page.
            is_steady = first and first >= least and all(not each or first / 2 < each < first * 2 for each in others)
            if is_steady and not (empty and empty.is_json == pages[0].is_json and extractor.extract(empty).count):
                return guess
        return Draft()

    def proven_marker(
        self, draft: Draft, guesses: Iterable[Draft], pages: list[ResultPage], empty: ResultPage
    ) -> Draft:
        """The first guess that matches the page without results alone."""
        for guess in islice(guesses, 30):
            extractor = (draft | guess).extractor()
            with suppress(LayoutChangedError):
                says_so = [page for page in (empty, *pages) if extractor.extract(page).says_no_results]
                if says_so == [empty] and self.finds_nothing(draft | guess, empty):
                    return guess
        return Draft()

    def finds_nothing(self, draft: Draft, empty: ResultPage) -> bool:
        try:
            return not self.paging(draft, NONSENSE).read(empty)
        except LayoutChangedError:
            return False


def _gist(hit: Hit) -> tuple[object, ...]:
    return hit["title"], hit.get("description"), (hit["url"] or hit["id"]).partition("?")[0]
