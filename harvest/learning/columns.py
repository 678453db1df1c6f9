"""The rows as a table: each column holds every row's element of one kind."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

from parsel import Selector

from harvest.learning.candidates import Listing
from harvest.learning.elements import HEADINGS, Element, is_inside, kind_of, names_of, visible
from harvest.learning.rows import SAMPLE, TOLERANCE
from harvest.learning.selectors import best_selector, query, select, selectors, unions
from harvest.listings.rules import FieldRule

_MAX_ROW_ELEMENTS = 400  # A row that holds a whole article has its fields at the start.
_TEXT = FieldRule("text", "", query("css", "*"))


def value_of(element: Element) -> str:
    """The element's text, as the spider reads it."""
    if not len(element):
        return " ".join((element.text or "").split())
    return _TEXT.values([Selector(root=element, type="html")], "")[0]


@dataclass(eq=False)
class Column:
    cells: dict[Element, Element]  # by row
    attribute: str = ""  # that holds the value, if the text does not

    def read(self, element: Element) -> str:
        return " ".join(element.get(self.attribute, "").split()) if self.attribute else value_of(element)

    @cached_property
    def values(self) -> dict[Element, str]:
        return {row: self.read(cell) for row, cell in self.cells.items()}

    @property
    def texts(self) -> list[str]:
        return list(filter(None, self.values.values()))

    @property
    def first(self) -> Element:
        return next(iter(self.cells.values()))

    @property
    def names(self) -> str:
        return names_of(self.first)

    def touches(self, other: "Column") -> bool:
        """Whether one lies within the other."""
        pairs = [(cell, other.cells[row]) for row, cell in self.cells.items() if row in other.cells]
        return sum(is_inside(one, two) or is_inside(two, one) for one, two in pairs) > len(pairs) / 2


class Grid:
    def __init__(self, listing: Listing) -> None:
        step = max(1, len(listing.rows) // SAMPLE)
        self.rows = listing.rows[::step]
        self.links = Column(dict(zip(self.rows, listing.links[::step], strict=True)))
        cells: dict[Hashable, dict[Element, Element]] = defaultdict(dict)
        for row in self.rows:
            for kind, element in _kinds_in(row):
                cells[kind].setdefault(row, element)
        distinct = {tuple(each.values()): each for each in cells.values() if len(each) >= len(self.rows) / 3}
        self.columns = [Column(each) for each in distinct.values()]
        self.whole = Column({row: row for row in self.rows})
        self.following = _following(self.rows, set(listing.rows))

    def with_attribute(self, *names: str) -> Iterator[Column]:
        for name in names:
            for column in (*self.columns, self.whole):
                if sum(name in cell.attrib for cell in column.cells.values()) > len(column.cells) / 2:
                    yield Column(column.cells, name)

    def selector(self, column: Column, refine: Callable[[str], str] = str, first_choice: str = "") -> str | None:
        """CSS whose first value in each row is the column's. `refine` is what a pattern makes of a value."""
        css = self._selector(column, self.rows, refine, first_choice)
        if not (css and column.attribute):
            return css
        return ", ".join(f"{part}::attr({column.attribute})" for part in css.split(", "))

    def _selector(
        self, column: Column, rows: list[Element], refine: Callable[[str], str], first_choice: str = ""
    ) -> str | None:
        wanted = {row: refine(column.values.get(row, "")) for row in rows}

        def first_value(css: str, row: Element) -> str:
            return next(filter(None, (refine(column.read(each)) for each in select(css, row))), "")

        def error(css: str) -> float:
            wrong = 0
            for row in rows:
                wrong += first_value(css, row) != wanted[row]
                if wrong > 2 * TOLERANCE * len(rows):
                    return 1
            return wrong / len(rows)

        def of_kind(group: list[Element]) -> str | None:
            cells = {row: cell for row, cell in column.cells.items() if cell in group}
            return self._selector(Column(cells, column.attribute), list(cells), refine)

        elements = list(column.cells.values())
        candidates = chain([first_choice], selectors(elements, self.rows), unions(elements, of_kind))
        return best_selector(filter(None, candidates), error, 2 * TOLERANCE)


def _following(rows: list[Element], all_rows: set[Element]) -> list[Element]:
    """What a definition list, or a page without wrappers, puts after each row; nothing unless all rows have it."""
    found = [next(row.itersiblings("*"), None) for row in rows]
    tags = {None if each is None or each in all_rows else each.tag for each in found}
    return found if len(tags) == 1 and tags <= {"dd", "p", "div", "tr", "blockquote", "span", "small"} else []


def _kinds_in(row: Element) -> Iterator[tuple[Hashable, Element]]:
    """Each element of the row by its way from the row, and by its name alone, since wrappers may differ."""
    ways: dict[Element, Hashable] = {row: ()}
    seen: Counter[Hashable] = Counter()
    for element in islice(visible(row), 1, _MAX_ROW_ELEMENTS):
        parent = element.getparent()
        # Cells go by position and links by order, as their classes often tell the kind of row.
        step = (element.tag,) if element.tag in {"td", "th", "a"} else kind_of(element)
        seen[parent, step] += 1
        ways[element] = (ways[parent], step, seen[parent, step])
        yield ways[element], element
        if element.tag in HEADINGS:
            yield "heading", element
        if len(kind := kind_of(element)) > 1 or element.tag in {"time", "img", "p"}:
            yield kind, element
