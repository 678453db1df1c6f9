"""The rules that find a list's rows, and the link in each."""

import re
from collections.abc import Iterator
from itertools import chain
from os.path import commonprefix

from harvest.extract.urls import folder_of
from harvest.learning.candidates import Listing
from harvest.learning.elements import HEADINGS, Element, is_inside, visible
from harvest.learning.layout import Layout
from harvest.learning.selectors import as_xpath, best_selector, literal, named_steps, select, selectors, unions

SAMPLE = 40  # rows that a field's selector is tried on
TOLERANCE = 0.1  # the share of rows on which a selector may be wrong, if none is right throughout
_REPEAT_ERROR = 0.3  # A stray row with the URL of a real one adds no hit.


def without_parent_folder(listing: Listing, page_url: str) -> tuple[Listing, str]:
    """A directory listing starts with a link to its parent. The list without it, and the CSS that leaves it out."""
    target, quoted = listing.urls[0], literal(listing.links[0].get("href"))
    if not (quoted and len(listing.rows) > 1 and target.endswith("/") and folder_of(page_url).startswith(target)):
        return listing, ""
    return Listing(
        listing.rows[1:], listing.links[1:], listing.urls[1:], listing.completeness
    ), f":not([href={quoted}])"


def link_selector(listing: Listing) -> str | None:
    step = max(1, len(listing.rows) // SAMPLE)
    links = dict(zip(listing.rows[::step], listing.links[::step], strict=True))
    return _link_selector(links, listing.rows)


def _link_selector(links: dict[Element, Element], rows: list[Element]) -> str | None:
    def error(css: str) -> float:
        firsts = ((select(css, row)[:1], link) for row, link in links.items())
        return sum(not first or first[0].get("href") != link.get("href") for first, link in firsts) / len(links)

    def of_kind(group: list[Element]) -> str | None:
        return _link_selector({row: link for row, link in links.items() if link in group}, rows)

    elements = list(links.values())
    candidates = chain(_in_headings(elements), selectors(elements, rows), _by_url(elements), unions(elements, of_kind))
    return best_selector(candidates, error, TOLERANCE)


def _in_headings(links: list[Element]) -> Iterator[str]:
    """A leading row often has a larger heading than the rest."""
    levels = {link.getparent().tag for link in links}
    if len(levels) > 1 and levels <= HEADINGS:
        yield ", ".join(f"{level} a" for level in sorted(levels))


def _by_url(links: list[Element]) -> Iterator[str]:
    references = [re.sub(r"^(https?:)?//[^/]*", "", link.get("href").strip()) for link in links]
    beginning = re.match(r"\D{3,}[/=]", commonprefix(references))  # noqa: RUF071
    if beginning and (quoted := literal(beginning[0])):
        yield f"a[href*={quoted}]"


def row_rule(listing: Listing, link: str, layout: Layout, empty: Layout | None) -> dict[str, str] | None:
    """None if no selector tells the rows from the rest of the page, and from the page without results."""
    urls, all_rows = set(listing.urls), set(listing.rows)

    def error(expression: str, language: str = "css", wanted: set[Element] = all_rows) -> float:
        found = set(select(expression, layout.root, language))
        wrong = float(len(wanted - found))
        if wrong > TOLERANCE * len(wanted):
            return 1
        for first in filter(None, (select(link, row)[:1] for row in found - all_rows)):
            wrong += _REPEAT_ERROR if layout.links.get(first[0]) in urls else 1
            if wrong > TOLERANCE * len(wanted):
                return 1
        if empty and any(select(link, row) for row in select(expression, empty.root, language)):
            return 1
        return wrong / len(wanted)

    def of_kind(group: list[Element]) -> str | None:
        return best_selector(selectors(group), lambda css: error(css, wanted=set(group)))

    css = best_selector(chain(selectors(listing.rows), unions(listing.rows, of_kind)), error, TOLERANCE)
    if css and not error(css):
        return {"row_css": css}
    path = best_selector(_row_paths(listing), lambda path: error(path, "xpath"), 0 if css else TOLERANCE)
    if path and not (css and path.startswith("/html")):
        return {"row_xpath": path}
    return {"row_css": css} if css else None


def _row_paths(listing: Listing) -> Iterator[str]:
    """For pages without names: rows by the way to their link, by what else they hold, and at last by position."""
    row, link = listing.rows[0], listing.links[0]
    way = [each.tag for each in reversed([link, *link.iterancestors()]) if each is not row and is_inside(each, row)]
    test = f"[{'/'.join(way)}]" if way else ""
    yield f"//{row.tag}{test}"
    for ancestor in list(row.iterancestors())[:3]:
        yield from (f"{as_xpath(css, ancestor)}//{row.tag}{test}" for css in named_steps([ancestor]))
    for css in _by_url(listing.links):
        yield f"//{row.tag}[{'/'.join([*way, '@href'])}[contains(., {css.removeprefix('a[href*=')[:-1]})]]"
    for tag in dict.fromkeys(each.tag for each in visible(row) if each is not row):
        yield f"//{row.tag}{test}[.//{tag}]"
    parent = row.getroottree().getpath(row.getparent())
    yield f"{parent}/{row.tag}{test}"
    steps = re.sub(r"\[\d+\]", "", parent)
    yield f"{steps}/{row.tag}{test}"
