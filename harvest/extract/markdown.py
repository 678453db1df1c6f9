"""The main content of a page as Markdown."""

import re
from itertools import product

from turbohtml import E, Element, Markdown, Text

from harvest.extract.content import main_html
from harvest.extract.formulas import TEX
from harvest.extract.markup import one_line
from harvest.extract.navigation import HEADINGS
from harvest.extract.text import parse_tree
from harvest.extract.widgets import DONE, TO_DO

_OUTER_RULES = re.compile(r"\A(?:\*\*\*\n\n)+|\n\n\*\*\*\Z")
_HARD_SPACE = re.compile("\xa0|&nbsp;")  # it would be written as an entity
# TeX ignores a space here, and with it no renderer sees a tag or a link.
_MARKUP_IN_TEX = re.compile(r"<(?=[A-Za-z/!?])|\](?=[(\[:])")
_MAX_COVERED_CELLS = 200_000
_STYLE = Markdown(
    tables=Markdown.Tables(cell_blocks="text"),
    converters={
        # Without their tags, 10<sup>3</sup> would read 103.
        **dict.fromkeys(("sup", "sub"), lambda element, text: text and f"<{element.tag}>{text}</{element.tag}>"),
        # In the md format, --- starts the next page.
        "hr": lambda element, text: "***",
        "task-box": lambda element, text: element.text,
        "tex-formula": lambda element, text: _MARKUP_IN_TEX.sub(r"\g<0> ", one_line(element.text)),
    },
)


def main_markdown(html: str, url: str) -> str:
    return as_markdown(main_html(html, url))


def as_markdown(html: str) -> str:
    tree = parse_tree(f"<body>{_HARD_SPACE.sub(' ', html)}")
    for link in tree.select("a[title], img[title]"):
        del link.attrs["title"]
    for table in tree.select(f"table:has(pre, table, {HEADINGS})"):
        _as_blocks(table)
    for table in tree.select("table:has([colspan], [rowspan])"):
        _fill_spans(table)
    for table in tree.select("table"):
        _fill_rows(table)
    for player in tree.select("audio, video"):
        if source := player if player.attr("src") else player.select_one("source[src]"):
            player.replace_with(E.a({"href": source.attr("src") or ""}, player.tag))
    for text in [each for each in tree.descendants if isinstance(each, Text)] if TEX.search(html) else ():
        if TEX.search(text.text) and text.parent and not text.parent.closest("pre, code"):
            _mark_formulas(text)
    for item in tree.select("li") if DONE in html or TO_DO in html else ():
        _mark_task(item)
    return _OUTER_RULES.sub("", tree.to_markdown(_STYLE))


def _mark_formulas(text: Text) -> None:
    """So that their backslashes and underscores are not escaped."""
    for number, piece in enumerate(re.split(f"({TEX.pattern})", text.text)):
        text.insert_before(E("tex-formula", piece) if number % 2 else Text(piece))
    text.extract()


def _mark_task(item: Element) -> None:
    first = next((each for each in item.descendants if isinstance(each, Text) and each.text.strip()), None)
    if (
        first
        and first.parent
        and first.parent.closest("li") == item
        and (text := first.text.lstrip())[:2] in {DONE, TO_DO}
    ):
        first.insert_before(E("task-box", "[x]" if text[:2] == DONE else "[ ]"))
        first.replace_with(Text(text[1:]))


def _as_blocks(table: Element) -> None:
    """A Markdown cell holds one line, so a table that lays out more is written cell after cell."""
    for part in [*table.select("caption, thead, tbody, tfoot, tr, th, td"), table]:
        if part.closest("table") == table:
            part.wrap_children(Element("div"))
            part.unwrap()


def _fill_spans(table: Element) -> None:
    """Markdown has no merged cells. Empty ones in their place keep each value under its heading."""
    covered: set[tuple[int, int]] = set()
    for row_number, row in enumerate(table.select("tr")):
        column = 0
        for cell in row.select("th, td"):
            while (row_number, column) in covered:
                cell.insert_before(Element(cell.tag))
                column += 1
            height, width = _take_span(cell, "rowspan"), _take_span(cell, "colspan")
            if 1 < height * width < _MAX_COVERED_CELLS - len(covered):
                covered.update(product(range(row_number, row_number + height), range(column, column + width)))
            column += 1


def _fill_rows(table: Element) -> None:
    """With rows of unequal length it would be written as HTML."""
    rows = [(row, len(row.select("th, td"))) for row in table.select("tr")]
    width = max((length for _, length in rows), default=0)
    if sum(width - length for _, length in rows) < _MAX_COVERED_CELLS:
        for row, length in rows:
            for _ in range(width - length):
                row.append(Element("td"))


def _take_span(cell: Element, name: str) -> int:
    written = cell.attr(name)
    if written is None:
        return 1
    del cell.attrs[name]
    return max(int(written), 1) if re.fullmatch(r"\s*[0-9]{1,3}\s*", written) else 1
