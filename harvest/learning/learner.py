"""Learning a config: guess each part, and keep the guesses that the spider's own extraction bears out."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from harvest.errors import SiteUnavailableError
from harvest.items import Hit
from harvest.learning import choosing, guesses, json_answers
from harvest.learning.address import first_page, read_address, without_own_page_number
from harvest.learning.candidates import Listing
from harvest.learning.declared import own_feed
from harvest.learning.detail import detail_rules
from harvest.learning.draft import CannotLearnError, Draft, comment
from harvest.learning.fields import hit_rules
from harvest.learning.forms import read_form
from harvest.learning.guesses import Guesses
from harvest.learning.layout import Layout
from harvest.learning.leads import with_lead_story
from harvest.learning.likelihood import Hints
from harvest.learning.pagers import continues
from harvest.learning.trials import NONSENSE, Fetch, ProvenPaging, Trials
from harvest.listings.page import ResultPage
from harvest.listings.requests import PageRequest

_NEWEST_HITS = 100
_MOST = 0.8  # of the rows


@dataclass
class Learned:
    draft: Draft
    hits: list[Hit]
    notes: list[str] = field(default_factory=list)  # what the config cannot do, and what else the user should know
    doubts: list[str] = field(default_factory=list)  # empty if it is very likely the right list, and all of it


class Learner:
    def __init__(self, fetch: Fetch, query: str, example: str, render: str | None) -> None:
        self._trials = Trials(fetch, query)
        self._query = query
        self._example = example
        self._render = render
        self._notes: list[str] = []
        self._doubts: list[str] = []

    async def learn(self, url: str) -> Learned:
        draft, page = await self._learn_request(url)
        empty = await self._page_without_results(draft) if self._query else None
        draft, guessed = (
            self._learn_json(draft, page, empty) if page.is_json else await self._learn_html(draft, page, empty)
        )
        hits = self._trials.paging(draft).read(page)
        paging = await self._trials.proven_paging(draft.without_dates(), guessed.paging)
        pages = [page, paging.second_page] if paging else [page]
        least = max(paging.hits if paging else len(hits), (guessed.last_page - 1) * len(hits) // 2)
        count = self._trials.proven_count(draft.without_dates(), guessed.count, pages, empty, least)
        count = _explained(count, "How many results the site claims")
        draft |= count | self._paging_rules(paging) if paging else self._without_paging(draft, count, page, guessed)
        if paging and not page.is_json and _leaves_the_list(paging, page):
            self._doubts.append(
                f"Unsure that {paging.second_page.url} continues this list. If it does not, delete the rule for paging."
            )
        if paging and not self._query and {"date_css", "date_xpath", "date_json"} & draft.hit.keys():
            why = "The newest hits are enough for a feed. With 0, every run reads the whole archive."
            draft |= Draft(comment(why) | {"max": str(_NEWEST_HITS)})
        if empty:
            draft |= self._marker(draft, guessed, pages, empty)
        if detail := await detail_rules(hits, self._trials, page, is_search=bool(self._query)):
            draft |= Draft(detail=comment("The rows are only teasers. This costs a request for each hit.") | detail)
            self._notes.append("[detail] reads each hit's own page. Delete that section if the rows are enough.")
        if feed := own_feed(page):
            self._notes.append(f"The site has a feed of its own, which may spare you this config: {feed}")
        return Learned(draft, hits, self._notes, self._doubts)

    async def _learn_request(self, url: str) -> tuple[Draft, ResultPage]:
        """The [options] that ask for the first page, and that page."""
        address, _, fragment = url.lower().partition("#")
        if self._query and self._query.lower() in fragment and self._query.lower() not in address:
            raise CannotLearnError(
                "the query stands after the #, where only the page's scripts see it; give the URL that they ask for"
            )
        url = first_page(url, self._query)
        pasted = await self._trials.page(PageRequest(url))
        draft = read_address(without_own_page_number(url, pasted), self._query, pasted.encoding)
        draft, left_out = (draft, []) if draft else self._from_form(pasted)
        draft |= Draft({"render": self._render} if self._render else {})
        try:
            return draft, await self._trials.page(draft.query(self._query).request())
        except SiteUnavailableError as error:
            if left_out:
                raise CannotLearnError(
                    f"the search form needs {left_out[0]}, which holds for one visit only"
                ) from error
            raise

    def _from_form(self, page: ResultPage) -> tuple[Draft, list[str]]:
        if found := read_form(page, self._query):
            return found
        raise CannotLearnError(
            f"{self._query!r} is not in the URL, and the page has no search form. "
            "Give the word that you searched for, or leave --query out for a plain listing"
        )

    async def _page_without_results(self, draft: Draft) -> ResultPage | None:
        status, page = await self._trials.ask(draft.query(NONSENSE).request())
        if status // 100 != 2:
            self._notes.append(f"The site answers HTTP {status} when nothing matches, so such a run fails.")
        return page if status // 100 == 2 else None

    def _learn_json(self, draft: Draft, page: ResultPage, empty: ResultPage | None) -> tuple[Draft, Guesses]:
        rows = json_answers.find_rows(page.data, empty.data if empty and empty.is_json else None, self._example)
        if not rows:
            wanted = f" with {self._example!r}" * bool(self._example)
            raise CannotLearnError(f"the JSON at {page.url} holds no list of results{wanted}")
        return draft | json_answers.hit_rules(rows, self._example), guesses.for_json(
            page, empty, rows, draft, self._query
        )

    async def _learn_html(self, draft: Draft, page: ResultPage, empty: ResultPage | None) -> tuple[Draft, Guesses]:
        if page.selector.type == "xml":
            raise CannotLearnError(f"{page.url} is XML. If it is a feed, the feed spider reads it as it is")
        layout = Layout(page)
        without = Layout(empty) if empty and not empty.is_json else None
        hints = Hints(self._query, self._example, without.page.links if without else None)
        choices = await choosing.choose(layout, hints, self._trials)
        for choice in choices[:3]:
            if rules := hit_rules(choice.listing, layout, without, self._example):
                self._doubts = choosing.doubts(choice, choices, layout)
                self._notes += _weaknesses(rules, choice.listing)
                draft = draft | rules if self._query else with_lead_story(draft | rules, choice.listing, layout)
                return draft, guesses.for_html(layout, empty, choice.listing, draft)
        raise CannotLearnError(choosing.why_no_list(page, empty, hints, is_rendered=bool(self._render)))

    @staticmethod
    def _paging_rules(paging: ProvenPaging) -> Draft:
        return _explained(paging.rule, "The way to the next page")

    def _without_paging(self, draft: Draft, count: Draft, page: ResultPage, guessed: Guesses) -> Draft:
        paging = self._trials.paging(draft.without_dates() | count)
        claim = f"shows {len(paging.read(page))}"
        if not paging.expects_more():
            self._notes.append(
                "What looks like a pager led to no new results, so only the first page is read."
                if guessed.shows_pager
                else "No next page was seen, so only the first is read. If the site pages, learn from a longer result."
            )
        elif (guessed.shows_pager or page.is_json) and not self._example:
            raise CannotLearnError(f"the site claims {paging.count} results and {claim}, but no next page was found")
        else:
            # The number may be about something else, but without the rule a short run would say nothing.
            self._doubts.append(
                f"Unsure that the list is whole: the page speaks of {paging.count} results and {claim}, but no next "
                "page was found. Each run warns of that. If the number means something else, delete the count rule."
            )
        return count | Draft(search=comment("Paging: none. Add next_css here, or search_page_param under [options]."))

    def _marker(self, draft: Draft, guessed: Guesses, pages: list[ResultPage], empty: ResultPage) -> Draft:
        marker = self._trials.proven_marker(draft.without_dates(), guessed.no_results, pages, empty)
        if marker.search:
            return _explained(marker, "Tells a search without matches from a changed layout")
        if empty.is_json == pages[0].is_json and draft.extractor().extract(empty).hits:
            self._notes.append("When nothing matches the site lists other things, which this config takes for hits.")
        elif not self._trials.finds_nothing(draft, empty):
            self._notes.append("No no-results marker was found, so a search without matches fails as a changed layout.")
        return Draft()


def _leaves_the_list(paging: ProvenPaging, first: ResultPage) -> bool:
    """An address for "load more" or a form's action may be anywhere, but a link stays near the first page."""
    link = paging.rule.search.get("next_css") or paging.rule.search.get("next_xpath")
    return bool(link and "::attr" not in link) and not continues(paging.second_page.url, first.url)


def _weaknesses(rules: Draft, listing: Listing) -> Iterator[str]:
    if rules.hit.get("row_xpath", "").startswith("/html"):
        yield "The rows have no name, so row_xpath goes by their position. That breaks easily."
    if (listing.features or {}).get("has_date", 0) > _MOST and not {"date_css", "date_xpath"} & rules.hit.keys():
        yield "The rows may have dates, but none could be read. If they do, add date_css under [hit]."


def _explained(rule: Draft, text: str) -> Draft:
    return Draft(comment(text) if rule.options else {}, comment(text) if rule.search else {}) | rule
