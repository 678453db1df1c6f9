"""What might be the rules of [search], for a page in HTML or in JSON."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import urlsplit

from harvest.learning import json_answers, markers
from harvest.learning.candidates import Listing
from harvest.learning.draft import Draft
from harvest.learning.layout import Layout
from harvest.learning.pagers import PagerFinder, last_page_number, pager_links
from harvest.learning.selectors import named_steps
from harvest.learning.trials import NONSENSE
from harvest.listings.page import ResultPage


@dataclass
class Guesses:
    count: Iterable[Draft]
    no_results: Iterable[Draft]
    paging: Iterable[Draft]
    shows_pager: bool = False
    last_page: int = 0  # the highest number in the pager


def for_html(layout: Layout, empty: ResultPage | None, listing: Listing, draft: Draft) -> Guesses:
    paging = list(PagerFinder(layout, listing.rows, draft.options.get("search_url", "")).guesses())
    return Guesses(
        markers.guess_count(layout, listing.rows),
        markers.guess_no_results(layout.page, empty, listing.rows, NONSENSE) if empty and not empty.is_json else (),
        _with_bare_rows(paging, listing, draft),
        shows_pager=bool(paging and pager_links(layout)),
        last_page=last_page_number(layout),
    )


def _with_bare_rows(guesses: list[Draft], listing: Listing, draft: Draft) -> Iterator[Draft]:
    """A "load more" address answers with the rows alone, without the container that the row rule may name."""
    # Only a piece of a page has no <head> before its <body>.
    step = " > ".join([*_wrappers(listing), next(iter(named_steps(listing.rows)), listing.rows[0].tag)])
    for guess in {guess.text(): guess for guess in guesses}.values():
        yield guess
        if "::attr" in guess.search.get("next_css", "") and "row_css" in draft.hit:
            yield guess | Draft(hit={"row_css": f"{draft.hit['row_css']}, body:first-child > {step}"})


def _wrappers(listing: Listing) -> list[str]:
    """The tags between the list's container and a row."""
    shared = set(listing.rows[-1].iterancestors())
    return [each.tag for each in listing.rows[0].iterancestors() if each not in shared][::-1]


def for_json(page: ResultPage, empty: ResultPage | None, rows: json_answers.Rows, draft: Draft, query: str) -> Guesses:
    search = draft.query(query and NONSENSE)
    request = search.request()
    # [search] takes no ${NAME}, and the value must not be written out.
    has_address = (
        request.method == "GET" and search.secrets.as_written(request.url) == request.url and "${" not in request.url
    )
    parts = urlsplit(request.url.replace(NONSENSE, "{query}"))
    template = f"{parts.path}?{parts.query}{'&' * bool(parts.query)}" if has_address else None
    return Guesses(
        json_answers.guess_count(page.data),
        json_answers.guess_no_results(rows.path, page.data, empty.data if empty and empty.is_json else None),
        json_answers.guess_paging(page.data, len(rows.objects), page.url, template),
    )
