"""Learning a config: guess each part, and keep the guesses that the spider's own extraction bears out."""

import re
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from harvest.errors import HarvestError, LayoutChangedError, SiteUnavailableError
from harvest.items import Hit
from harvest.learning import answers, signs
from harvest.learning.address import first_page, read_address, without_own_page_number
from harvest.learning.draft import CannotLearnError, Draft, comment
from harvest.learning.elements import text_of
from harvest.learning.fields import hit_rules
from harvest.learning.lists import ListFinder
from harvest.learning.pagers import guess_paging
from harvest.search.page import ResultPage
from harvest.search.paging import Paging
from harvest.search.query import PageRequest

NONSENSE = "zqxjkvwpfh"
MAX_PAGING_TRIES = 3

Fetch = Callable[[PageRequest], Awaitable[tuple[int, ResultPage]]]


@dataclass
class Learned:
    draft: Draft
    hits: list[Hit]
    gaps: list[str] = field(default_factory=list)  # what the config cannot do


@dataclass
class _Guesses:
    rows: Draft
    count: Iterable[Draft]
    no_results: Iterable[Draft]
    paging: Iterable[Draft]
    shows_pager: bool = False


class Learner:
    def __init__(self, fetch: Fetch, query: str, example: str, render: str | None) -> None:
        self._fetch = fetch
        self._query = query
        self._example = example
        self._render = render
        self._answers: dict[PageRequest, tuple[int, ResultPage]] = {}
        self._gaps: list[str] = []

    async def _ask(self, request: PageRequest) -> tuple[int, ResultPage]:
        if request not in self._answers:
            self._answers[request] = await self._fetch(request)
        return self._answers[request]

    async def _page(self, request: PageRequest) -> ResultPage:
        status, page = await self._ask(request)
        if status // 100 != 2:
            raise SiteUnavailableError(f"{request.url} answered HTTP {status}")
        return page

    async def learn(self, url: str) -> Learned:
        address, _, fragment = url.lower().partition("#")
        if self._query and self._query.lower() in fragment and self._query.lower() not in address:
            raise CannotLearnError(
                "the query stands after the #, where only the page's scripts see it; give the URL that they ask for"
            )
        url = first_page(url, self._query)
        pasted = await self._page(PageRequest(url))
        draft = read_address(without_own_page_number(url, pasted), self._query, pasted.encoding)
        draft |= Draft({"render": self._render} if self._render else {})
        # From here on the requests are the config's own.
        page = await self._page(draft.query(self._query).request())
        empty = await self._page_without_results(draft) if self._query else None
        guesses = self._guess_json(page, empty) if page.is_json else self._guess_html(page, empty, draft)
        draft |= guesses.rows
        hits = self._paging(draft).read(page)
        paging, second = await self._proven_paging(draft, guesses.paging, page, hits[0])
        count = self._proven_count(draft, guesses.count, page, empty, len(hits))
        draft |= count | paging if second else self._without_paging(draft, count, page, guesses.shows_pager)
        if empty:
            draft |= self._proven_marker(draft, guesses.no_results, [page, *second], empty)
        return Learned(draft, self._paging(draft).read(page), self._gaps)

    def _paging(self, draft: Draft, query: str | None = None) -> Paging:
        return Paging(draft.query(query or self._query), draft.extractor())

    async def _page_without_results(self, draft: Draft) -> ResultPage | None:
        status, page = await self._ask(draft.query(NONSENSE).request())
        if status // 100 != 2:
            self._gaps.append(f"The site answers HTTP {status} when nothing matches, so such a run fails.")
        return page if status // 100 == 2 else None

    def _guess_json(self, page: ResultPage, empty: ResultPage | None) -> _Guesses:
        found = answers.find_rows(page.data, empty.data if empty and empty.is_json else None, self._example)
        if not found:
            raise CannotLearnError(f"the JSON at {page.url} holds no list of {self._wanted}")
        path, rows = found
        return _Guesses(
            answers.hit_rules(path, rows, self._example),
            answers.guess_count(page.data),
            answers.guess_no_results(path, page.data, empty.data if empty and empty.is_json else None),
            answers.guess_paging(page.data, len(rows), page.url),
        )

    @property
    def _wanted(self) -> str:
        return f"results with {self._example!r}" if self._example else "results"

    def _guess_html(self, page: ResultPage, empty: ResultPage | None, draft: Draft) -> _Guesses:
        if page.selector.type == "xml":
            raise CannotLearnError(f"{page.url} is XML. If it is a feed, the feed spider reads it as it is")
        listings = ListFinder(page, empty, self._query, self._example).listings()
        for listing in listings[:3]:
            # Failing that, the page without results may suggest others in the same markup.
            rules = hit_rules(listing, page, empty) or (empty and hit_rules(listing, page, None))
            if listing.score > listings[0].score / 2 and rules:
                paging = list(guess_paging(page, listing.rows, draft))
                markers = signs.guess_no_results(page, empty, listing.rows, NONSENSE) if empty else ()
                return _Guesses(rules, signs.guess_count(page, listing.rows), markers, paging, bool(paging))
        raise CannotLearnError(self._why_no_list(page, empty))

    def _why_no_list(self, page: ResultPage, empty: ResultPage | None) -> str:
        def words(each: ResultPage) -> set[str]:
            return set(re.findall(r"\w+", text_of(each.selector.root).lower())) - {
                NONSENSE,
                *self._query.lower().split(),
            }

        reason = f"{page.url} shows no list of {self._wanted}"
        if page.unanswered:
            return f"{reason}; its scripts asked in vain for {page.unanswered}"
        is_same = empty and words(page) == words(empty)
        says_none = empty and not page.selector.css("noscript") and signs.says_none(text_of(page.selector.root))
        if not self._render and page.selector.css("script") and (is_same or not empty) and not says_none:
            return f"{reason}. It seems to build them with JavaScript: try again with --render playwright"
        if is_same:
            return f"{reason}: a nonsense word gives the same page. Try a word that has many results"
        return reason if self._example else f"{reason}. Name the title of one with --example"

    def _proven_count(
        self, draft: Draft, guesses: Iterable[Draft], page: ResultPage, empty: ResultPage | None, rows: int
    ) -> Draft:
        for guess in islice(guesses, 10):
            extractor = (draft | guess).extractor()
            count = extractor.extract(page).count
            if (
                count is not None
                and count >= rows
                and not (empty and empty.is_json == page.is_json and extractor.extract(empty).count)
            ):
                return Draft(search=comment("How many results the site claims")) | guess
        return Draft()

    async def _proven_paging(
        self, draft: Draft, guesses: Iterable[Draft], page: ResultPage, first: Hit
    ) -> tuple[Draft, list[ResultPage]]:
        """The first guess that leads to a page of new hits, and that page."""
        asked = len(self._answers)
        for guess in guesses:
            with suppress(HarvestError):
                paging = self._paging(draft | guess)
                assert paging.request
                paging.read(await self._page(paging.request))
                more: list[Hit] = []
                # A pager of numbers may offer the first page before the second.
                for _ in range(2):
                    if paging.request and not more:
                        more = paging.read(second := await self._page(paging.request))
                # A "more" link may show the same rows again, under other URLs.
                if more and _gist(more[0]) != _gist(first):
                    note = comment("The way to the next page")
                    return Draft(note if guess.options else {}, note if guess.search else {}) | guess, [second]
            if len(self._answers) - asked >= MAX_PAGING_TRIES:
                break
        return Draft(), []

    def _without_paging(self, draft: Draft, count: Draft, page: ResultPage, shows_pager: bool) -> Draft:
        paging = self._paging(draft | count)
        claim = f"shows {len(paging.read(page))}"
        if not paging.expects_more():
            self._gaps.append(
                "What looks like a pager led to no new results, so only the first page is read."
                if shows_pager
                else "No next page was seen, so only the first is read. If the site pages, learn from a longer result."
            )
        elif (shows_pager or page.is_json) and not self._example:
            raise CannotLearnError(f"the site claims {paging.count} results and {claim}, but no next page was found")
        else:
            # The number may be about something else.
            self._gaps.append(f"The page speaks of {paging.count} results and {claim}, but no next page was found.")
            count = Draft()
        return count | Draft(search=comment("Paging: none. Add next_css here, or search_page_param under [options]."))

    def _proven_marker(
        self, draft: Draft, guesses: Iterable[Draft], pages: list[ResultPage], empty: ResultPage
    ) -> Draft:
        for guess in islice(guesses, 30):
            extractor = (draft | guess).extractor()
            says_so = [page for page in (empty, *pages) if extractor.extract(page).says_no_results]
            if says_so == [empty] and self._finds_nothing(draft | guess, empty):
                return Draft(search=comment("Tells a search without matches from a changed layout")) | guess
        if draft.extractor().extract(empty).hits:
            self._gaps.append("When nothing matches the site lists other things, which this config takes for hits.")
        elif not self._finds_nothing(draft, empty):
            self._gaps.append("No no-results marker was found, so a search without matches fails as a changed layout.")
        return Draft()

    def _finds_nothing(self, draft: Draft, empty: ResultPage) -> bool:
        try:
            return not self._paging(draft, NONSENSE).read(empty)
        except LayoutChangedError:
            return False


def _gist(hit: Hit) -> tuple[object, ...]:
    return hit["title"], hit.get("description"), hit.get("date"), (hit["url"] or hit["id"]).partition("?")[0]
