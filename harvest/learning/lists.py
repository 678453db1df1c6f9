"""Which of a page's repeated elements are the results, as against menus, pagers and footers."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from harvest.extract.markup import one_line
from harvest.learning.elements import Element, children, is_inside, names_of, stable_classes, text_of, visible
from harvest.search.hits import hit_url
from harvest.search.page import ResultPage

# Enough to tell what a list is like
_SAMPLE = 60
_CHROME_TAGS = {"nav", "header", "footer", "aside", "menu"}
_CHROME_NAME = re.compile(
    r"(?<![a-z])(nav(bar|igation)?|menu|footer|sidebar|breadcrumbs?|pag(er|ing|ination)|tabs|facets?|tags|related|social)(?![a-z])"
)
_PARTS_OF_A_ROW = {"td", "th", "head", "body", "thead", "tfoot"}

Shape = tuple[tuple[str, str, int], ...]


@dataclass
class Listing:
    """Rows that are alike, and the link of each."""

    rows: list[Element]
    links: list[Element]
    score: float = 0


def shapes_in(row: Element) -> Iterator[tuple[Shape, Element]]:
    """Each element of the row with its way from the row, which its counterparts in other rows share."""
    shapes: dict[Element, Shape] = {row: ()}
    seen: dict[tuple[Element, str, str], int] = defaultdict(int)
    for element in visible(row):
        if element is not row:
            parent = element.getparent()
            # Cells go by position and links by order, as their classes often tell the kind of row.
            name = "" if element.tag in {"td", "th", "a"} else next(iter(stable_classes([element])), "")
            seen[parent, element.tag, name] += 1
            shapes[element] = (*shapes[parent], (element.tag, name, seen[parent, element.tag, name]))
        yield shapes[element], element


class ListFinder:
    def __init__(self, page: ResultPage, empty: ResultPage | None, query: str, example: str) -> None:
        self._page = page
        self._words = query.lower().split()
        asked = parse_qsl(urlsplit(page.url).query)
        self._query_parameters = {(name, value) for name, value in asked if value.lower().split() == self._words}
        self._example = one_line(example).lower()
        links = empty.selector.xpath("//a/@href").getall() if empty else ()
        self._everywhere = {hit_url(empty.base, link) for link in links} if empty else set()

    def listings(self) -> list[Listing]:
        """The likeliest first."""
        found = [listing for rows in self._groups() if (listing := self._with_links(rows))]
        for listing in found:
            listing.score = self._score(listing)
        found = sorted((each for each in found if each.score > 0), key=lambda each: -each.score)[:40]
        for inner in found:
            if any(_holds_in_each_row(outer, inner) for outer in found):
                inner.score /= 10
        return sorted(found, key=lambda each: -each.score)

    def _groups(self) -> Iterator[list[Element]]:
        """Siblings of one tag or class. Those of parents that are alike, as in a grid of cards, also count together."""
        groups: dict[tuple[object, ...], list[Element]] = defaultdict(list)
        root = self._page.selector.root
        with_links = {each for link in root.iter("a") if self._url(link) for each in (link, *link.iterancestors())}
        for parent in visible(root):
            kind = tuple((each.tag, *stable_classes([each])[:1]) for each in (parent, *parent.iterancestors()))
            for child in children(parent):
                if child in with_links and child.tag not in _PARTS_OF_A_ROW and not _is_heading_row(child):
                    for name in ("", *stable_classes([child])[:3]):
                        groups[parent, child.tag, name].append(child)
                        groups[kind, child.tag, name].append(child)
        distinct = {tuple(rows): rows for rows in groups.values()}
        return (rows for rows in distinct.values() if len(rows) > 1 or self._example or self._words)

    def _url(self, link: Element) -> str | None:
        reference = link.get("href", "").strip()
        return (
            None if reference.startswith(("#", "mailto:")) else hit_url(self._page.base, reference, self._page.encoding)
        )

    def _with_links(self, rows: list[Element]) -> Listing | None:
        columns: dict[Shape, dict[Element, Element]] = defaultdict(dict)
        for row in rows:
            for shape, element in shapes_in(row):
                if element.tag == "a" and self._url(element) and text_of(element):
                    # Without the classes of wrappers, which may differ for folders and files or for new and old
                    columns[tuple((tag, "", place if tag in {"td", "a"} else 0) for tag, _, place in shape)].setdefault(
                        row, element
                    )
        usual = [column for column in columns.values() if len(column) > len(rows) / 2]
        if not usual:
            return None
        best = max(usual, key=lambda column: self._worth_as_title(list(column.values())))
        return Listing(list(best), list(best.values()))

    def _worth_as_title(self, links: list[Element]) -> float:
        worth = 0.0
        texts = set()
        for place, link in {self._url(link): link for link in links[:_SAMPLE]}.items():
            text = text_of(link).lower()
            around = [link, *list(link.iterancestors())[:2], *link.iterdescendants("h1", "h2", "h3", "h4", "h5")]
            is_heading = any(
                re.fullmatch(r"h\d|dt", each.tag) or re.search("title|subject|headline", names_of(each))
                for each in around
            )
            is_address = text.startswith(("http", "www.", "/")) or re.fullmatch(r"[\W\d]+|[0-9a-f]{7,}", text)
            value = math.sqrt(min(len(text), 40)) * (2.5 if is_heading else 1) * (0.3 if is_address else 1)
            value *= (1.3 if self._has_query(text) else 1) * (0.2 if text in texts else 1)
            worth += value * (0.1 if self._is_chrome_link(place or "") else 1)
            texts.add(text)
        return worth * (100 if self._example and any(self._example in text_of(each).lower() for each in links) else 1)

    def _has_query(self, text: str) -> bool:
        return any(word[:5] in text for word in self._words)

    def _is_chrome_link(self, url: str) -> bool:
        """It is on the page without results too, or it leads to this search again: another page, order or filter."""
        own, other = urlsplit(self._page.url), urlsplit(url)
        repeats_query = not self._query_parameters.isdisjoint(parse_qsl(other.query))
        is_same_search = own.path == other.path and (repeats_query or own.query == other.query or not other.query)
        return url in self._everywhere or is_same_search

    def _score(self, listing: Listing) -> float:
        if self._example and not any(self._example in text_of(row).lower() for row in listing.rows):
            return 0
        score, with_query = 0.0, 0
        sample = {
            self._url(link) or "": (row, link) for row, link in zip(listing.rows[:_SAMPLE], listing.links, strict=False)
        }
        for url, (row, link) in sample.items():
            text, title = text_of(row).lower(), text_of(link).lower()
            is_page_number = title.isdigit() and len(text) < 8
            if self._example or not (self._is_chrome_link(url) or is_page_number):
                # A row of many links is more likely a part of the page's layout.
                crowding = max(1, sum(1 for _ in row.iter("a")) / 8)
                score += (
                    math.sqrt(min(len(text), 200)) / crowding * (10 if self._example and self._example in title else 1)
                )
                with_query += self._has_query(text)
        first = listing.rows[0]
        if len(listing.rows) == 1 and not ((with_query or self._example) and len(first.findall(".//a")) <= 8):
            return 0
        is_menu = any(each.tag in {"nav", "footer"} for each in first.iterancestors())
        if is_menu and not (with_query or self._example):
            return 0
        is_chrome = any(
            each.tag in _CHROME_TAGS or each.get("role") == "navigation" or _CHROME_NAME.search(names_of(each))
            for each in (first, *first.iterancestors())
            if each.tag not in {"body", "html"}
            and not (each.find(".//main") is not None or each.find(".//h1") is not None)
        )
        in_running_text = first.tag == "a" and first.getparent().tag in {"p", "span"}
        return score * (1 + 2 * with_query / len(sample)) * (0.1 if is_chrome else 1) * (0.4 if in_running_text else 1)


def _is_heading_row(element: Element) -> bool:
    return element.tag == "tr" and all(cell.tag == "th" for cell in children(element))


def _holds_in_each_row(outer: Listing, inner: Listing) -> bool:
    """Whether `inner` is only a detail of `outer`'s rows: their tags, or their links without the rest."""
    if outer is inner or len(outer.rows) < 2 or outer.rows[0] is inner.rows[0]:
        return False
    rows = set(outer.rows)
    if not all(not rows.isdisjoint(row.iterancestors()) for row in inner.rows[:_SAMPLE]):
        return False
    is_other_link = not any(is_inside(outer.links[0], row) for row in inner.rows[:_SAMPLE])
    is_brief = sum(len(text_of(row)) for row in inner.rows[:_SAMPLE]) < 40 * len(inner.rows[:_SAMPLE])
    return (is_other_link and is_brief and len(outer.rows) > 2) or len(inner.rows) <= len(outer.rows)
