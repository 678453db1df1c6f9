"""Every list of links that a page could be said to hold. Which is meant is for `ranking` to say."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import islice

from harvest.learning.elements import HEADINGS, Element, classes_of, kind_of
from harvest.learning.layout import Layout

MAX_CANDIDATES = 400  # those with the most text
_MAX_LINKS_OF_ROWS = 20
_MAX_LINK_DEPTH = 12  # below its row
ITEM_NAME = re.compile("post|product|article|result|thread|topic|entry|story|news|card|hit")

_MIN_COMPLETENESS = 0.4
_NO_ROWS = {"td", "th", "html", "body", "thead", "tfoot"}


@dataclass(eq=False)
class Listing:
    """Rows that are alike, and the link of each with its URL."""

    rows: list[Element]
    links: list[Element]
    urls: list[str]
    # The share of the rows' like that have such a link
    completeness: float
    features: dict[str, float] | None = None  # once they have been read

    def overlap(self, urls: set[str]) -> float:
        """From 0 to 1, where it has those URLs and no others."""
        own = set(self.urls)
        return len(own & urls) / len(own | urls)


def find_listings(layout: Layout, min_rows: int = 2) -> list[Listing]:
    """Each pairing of a group of rows with a kind of link that most of them have."""
    groups = _RowGroups()
    columns: dict[tuple[Hashable, Hashable], dict[Element, Element]] = defaultdict(dict)
    places = _places(layout)
    for link in layout.links:
        for row, kinds in _ways_up(link, places, has_text=layout.length(link) > 0):
            for group in groups.of(row):
                for kind in kinds:
                    columns[group, kind].setdefault(row, link)
    distinct: dict[tuple[Element, ...], Listing] = {}
    seen: set[tuple[Element, ...]] = set()
    for (group, _), column in sorted(columns.items(), key=lambda each: -len(each[1]) / groups.sizes[each[0][0]]):
        completeness, cells = len(column) / groups.sizes[group], (*column, *column.values())
        if len(column) < min_rows or completeness < _MIN_COMPLETENESS or cells in seen:
            continue
        seen.add(cells)
        if _are_nested(column):
            continue
        links = tuple(column.values())
        listing = Listing(list(column), list(links), [layout.links[link] for link in links], completeness)
        if links not in distinct or _extent(listing, layout) > _extent(distinct[links], layout):
            distinct[links] = listing
    by_size = sorted(distinct.values(), key=lambda each: -sum(map(layout.length, each.rows)))
    # Taken as one row, a long table has hundreds of links, and each would be a larger candidate than its real rows.
    times: Counter[tuple[Element, ...]] = Counter()
    kept = []
    for listing in by_size:
        times[rows := tuple(listing.rows)] += 1
        kept += [listing] * (times[rows] <= _MAX_LINKS_OF_ROWS)
    return kept[:MAX_CANDIDATES]


def _extent(listing: Listing, layout: Layout) -> tuple[int, bool, bool, bool]:
    """Of two sets of rows around the same links, the one with more text is better, and then the one with names."""
    first = listing.rows[0]
    size = sum(layout.length(row) + (row.find(".//img") is not None) for row in listing.rows)
    is_item = first.tag in {"li", "tr", "article", "dt"} or bool(ITEM_NAME.search("".join(classes_of(first)[:1])))
    return size, is_item, bool(classes_of(first)), first.tag != "a"


def _are_nested(rows: dict[Element, Element]) -> bool:
    return any(ancestor in rows for row in rows for ancestor in row.iterancestors(row.tag))


def _places(layout: Layout) -> dict[Element, int]:
    """Each element's number among the siblings of its tag."""
    counts: Counter[tuple[Element, str]] = Counter()
    places = {}
    for element in layout.start:
        key = element.getparent(), element.tag
        places[element] = counts[key] = counts[key] + 1
    return places


def _ways_up(link: Element, places: dict[Element, int], *, has_text: bool) -> Iterator[tuple[Element, list[Hashable]]]:
    """Each element that could be the link's row, and the ways in which other rows' links could be like this one."""
    tags: tuple[Hashable, ...] = ()
    positions: tuple[Hashable, ...] = ()
    in_heading = any(each.tag in HEADINGS for each in (*islice(link.iterancestors(), 2), *link))
    named: list[Hashable] = [("named", has_text, kind_of(link.getparent()), kind_of(link))]
    named += ["heading"] if in_heading and has_text else []
    for row in islice((link, *link.iterancestors()), _MAX_LINK_DEPTH):
        if row.tag not in _NO_ROWS and not (row.tag == "tr" and row.find("td") is None):
            yield row, [("tags", has_text, tags), ("positions", positions), *named]
        tags += (row.tag, places[row]) if row.tag == "td" else (row.tag,)
        positions += (row.tag, places[row])


class _RowGroups:
    """Siblings of one tag or class; the same under parents that are alike, as in a grid; and a class anywhere."""

    def __init__(self) -> None:
        self.sizes: Counter[Hashable] = Counter()
        self._groups: dict[Element, list[Hashable]] = {}
        self._paths: dict[Element, int] = {}

    def of(self, row: Element) -> list[Hashable]:
        if row not in self._groups:
            parent, names = row.getparent(), classes_of(row)[:2]
            scopes = (parent, *self._paths_to(parent))
            groups: list[Hashable] = [(scope, row.tag, name) for scope in scopes for name in ("", *names)]
            self._groups[row] = groups + [(row.tag, name) for name in names]
            self.sizes.update(self._groups[row])
        return self._groups[row]

    def _paths_to(self, parent: Element) -> tuple[Hashable, Hashable]:
        if parent not in self._paths:
            self._paths[parent] = hash(tuple(map(kind_of, (parent, *parent.iterancestors()))))
        return self._paths[parent], (parent.getparent(), parent.tag)
