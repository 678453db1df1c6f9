"""A list's rows and their fields, as the rules of [hit]."""

import math
import re
from collections import Counter
from itertools import islice

from parsel import Selector

from harvest.extract.pictures import LATE_SOURCES
from harvest.extract.text import plain_text
from harvest.learning.candidates import Listing
from harvest.learning.columns import Column, Grid
from harvest.learning.date_fields import date_choices
from harvest.learning.draft import Draft
from harvest.learning.elements import HEADINGS, Element, is_inside, names_of, own_text, text_of
from harvest.learning.features import TITLE_NAME, Features, mean, width
from harvest.learning.layout import Layout
from harvest.learning.likelihood import weighted
from harvest.learning.rows import link_selector, row_rule, without_parent_folder
from harvest.learning.selectors import select
from harvest.listings.rules import markup_of

# Set by hand, and checked by benchmarks/learn.py
_TITLE_WEIGHTS = {
    "in_every_row": 8.0,
    "distinct": 5.0,
    "letters": 5.0,
    "length": 2.0,
    "is_the_link": 2.5,
    "leads_to_the_hit": 1.5,
    "leads_elsewhere": -2.0,
    "is_heading": 2.0,
    "is_named_title": 1.5,
    "has_several_parts": -4.0,
    "too_long": -4.0,
    "cut_short": -4.0,
    "is_address": -4.0,
    "is_attribute": -3.0,
    "is_the_example": 20.0,
}
_BLOCKS = ("p", "div", "li", "td", "time", *HEADINGS)
_DESCRIPTION_NAME = re.compile("desc|summary|snippet|excerpt|abstract|teaser|context")
_BYLINE_NAME = re.compile("author|meta|date|time|byline|share|social|stats|price|lastpost")
_MARKED_AUTHOR = ".vcard.author .fn, .vcard.author a, .p-author .p-name, .p-author, a[rel~=author]"
_MIN_DESCRIPTION = 20
_AFTER_THE_LINK = r"(?s)</a>(.*)"
_DECORATION = re.compile(r"icon|avatar|logo|smil|emoji|spacer|blank|pixel|button|rating|stars?\b|flag|^data:")
_MAX_WRAPPER_SIZE = 100  # elements
_ENCLOSURE = re.compile(r"\.(mp3|m4a|ogg|oga|opus|flac|wav|mp4|m4v|webm|mov|epub|pdf|torrent)(?=$|[?#])", re.IGNORECASE)


def hit_rules(listing: Listing, layout: Layout, empty: Layout | None, example: str = "") -> Draft | None:
    """None if no selector tells the rows from the rest of the page."""
    listing, not_upwards = without_parent_folder(listing, layout.page.url)
    link = link_selector(listing)
    # Failing that, the page without results may suggest others in the same markup.
    rows = link and (row_rule(listing, link, layout, empty) or (empty and row_rule(listing, link, layout, None)))
    if not (link and rows):
        return None
    table = Grid(listing)
    title, title_css = _title(table, link, example)
    if not_upwards and title is table.links:
        title_css += not_upwards
    others = [column for column in table.columns if not column.touches(title)]
    date = next(date_choices(table, title, layout.page.language), Draft())
    draft = Draft(hit=rows | {"url_css": link + not_upwards, "title_css": title_css})
    draft |= _description(table, others, has_date=bool(date.hit)) | date | _author(table, others)
    return draft | _image(table) | _enclosure(table)


def _title(table: Grid, link_css: str, example: str) -> tuple[Column, str]:
    columns = [table.links, *table.columns, *table.with_attribute("title", "alt"), Column(table.links.cells, "title")]
    scores = {each: weighted(_title_features(each, table, example), _TITLE_WEIGHTS) for each in columns if each.texts}
    for column in sorted(scores, key=lambda each: -scores[each])[:5]:
        if css := table.selector(column, first_choice=link_css):
            return column, css
    return table.links, link_css


def _title_features(column: Column, table: Grid, example: str) -> Features:
    texts, links = column.texts, table.links.cells
    cells = list(column.cells.items())
    targets = [(_link_around(cell, row), links[row]) for row, cell in cells]
    near = [[cell, *(each for each in islice(cell.iterancestors(), 2) if _wraps(each, cell))] for _, cell in cells]
    return {
        "in_every_row": len(texts) / len(table.rows),
        "distinct": len(set(texts)) / len(texts),
        "letters": mean(min(1, 2 * sum(map(str.isalpha, text)) / len(text)) for text in texts),
        "length": mean(math.log1p(min(width(text), 30)) / math.log1p(30) for text in texts),
        "is_the_link": mean(text_of(cell) == text_of(links[row]) != "" for row, cell in cells),
        "leads_to_the_hit": mean(own is not None and own.get("href") == link.get("href") for own, link in targets),
        "leads_elsewhere": mean(own is not None and own.get("href") != link.get("href") for own, link in targets),
        "is_heading": mean(any(each.tag in HEADINGS for each in around) for around in near),
        "is_named_title": mean(any(TITLE_NAME.search(names_of(each)) for each in around) for around in near),
        "has_several_parts": mean(_has_several_parts(cell) for _, cell in cells),
        "too_long": mean(len(text) > 160 for text in texts),
        "cut_short": mean(text.endswith(("...", "…")) for text in texts),
        "is_address": mean(bool(re.match(r"https?://|www\.|/\S+$|[0-9a-f]{7,}$", text)) for text in texts),
        "is_attribute": bool(column.attribute),
        "is_the_example": any(example.casefold() == text.casefold() for text in texts),
    }


def _wraps(outer: Element, inner: Element) -> bool:
    # Above a row lies the whole list, whose text is slow to read.
    is_small = len([*islice(outer.iter(), _MAX_WRAPPER_SIZE)]) < _MAX_WRAPPER_SIZE
    return outer.tag in HEADINGS or (is_small and text_of(outer) == text_of(inner))


def _link_around(cell: Element, row: Element) -> Element | None:
    return next((each for each in (cell, *cell.iterancestors("a")) if each.tag == "a" and is_inside(each, row)), None)


def _has_several_parts(cell: Element) -> bool:
    whole = text_of(cell)
    return any("" != text_of(part) != whole for part in islice(cell.iterdescendants("a", *_BLOCKS), 10))


def _prose_length(texts: list[str]) -> float:
    """The mean length, or 0 for labels, addresses and figures."""
    prose = [
        text
        for text in texts
        if (" " in text or not text.isascii())
        and sum(map(str.isalpha, text)) > len(text) * 0.5
        and not re.match(r"https?://\S+ ?\S*$", text)
    ]
    is_varied = len({re.sub(r"\d+", "", text) if len(text) < 30 else text for text in prose}) > len(texts) / 3
    return sum(min(len(text), 300) for text in prose) / len(texts) if prose and is_varied else 0


def _worth_as_description(column: Column, rows: int) -> float:
    texts = column.texts + [""] * (rows - len(column.texts))
    if _DESCRIPTION_NAME.search(column.names) and column.texts:
        return 4 * max(_prose_length(texts), _MIN_DESCRIPTION)
    linked = sum(len(text_of(link)) for cell in column.cells.values() for link in cell.iter("a"))
    is_form = column.first.tag != "p" and _is_form(texts)
    if linked > sum(map(len, texts)) / 2 or is_form or _BYLINE_NAME.search(column.names):
        return 0
    share = mean(len(text) >= _MIN_DESCRIPTION for text in texts)
    # Of two that say the same, the inner one
    return _prose_length(texts) * share * (1.3 if own_text(column.first) else 1)


def _is_form(texts: list[str]) -> bool:
    """A byline or a line of figures has the same labels in every row."""
    counts = Counter(word for text in texts for word in set(text.split()))
    labels = sum(count for count in counts.values() if count >= max(len(texts) * 0.8, 3))
    figures = sum(count for word, count in counts.items() if re.search(r"\d", word))
    return counts.total() < 25 * len(texts) and min(labels, figures) > counts.total() / 5


def _description(table: Grid, columns: list[Column], *, has_date: bool) -> Draft:
    rows, links = table.rows, table.links.cells
    worths = {column: _worth_as_description(column, len(rows)) for column in columns}
    for column in sorted(worths, key=lambda each: -worths[each])[:5]:
        if worths[column] >= _MIN_DESCRIPTION and (css := table.selector(column)):
            return Draft(hit={"description_css": css})
    following = table.following
    if following and _prose_length([text_of(each) for each in following]) >= 10:
        return Draft(hit={"description_xpath": f"following-sibling::*[1][self::{following[0].tag}]"})
    if mean(len(own_text(links[row].getparent())) + len(own_text(row)) for row in rows) > _MIN_DESCRIPTION:
        rests = [re.search(_AFTER_THE_LINK, markup_of(Selector(root=row, type="html"))) for row in rows]
        texts = [plain_text(rest[1]) if rest else "" for rest in rests]
        if _prose_length(texts) >= _MIN_DESCRIPTION * (1 + has_date) and not (has_date and _is_form(texts)):
            return Draft(hit={"description_re": _AFTER_THE_LINK})
    return Draft()


def _author(table: Grid, columns: list[Column]) -> Draft:
    """Only where the microformats mark one, as a class such as "author" often holds a whole byline."""
    marked = {each for row in table.rows for each in select(_MARKED_AUTHOR, row)}
    # The innermost has the name without "By".
    names = marked.difference(outer for each in marked for outer in each.iterancestors())
    for column in columns:
        if names.issuperset(column.cells.values()) and column.texts and (css := table.selector(column)):
            return Draft(hit={"author_css": css})
    return Draft()


def _image(table: Grid) -> Draft:
    """A picture that differs from row to row. Where a script loads it, `src` is the same placeholder throughout."""
    for column in table.with_attribute(*LATE_SOURCES, "src"):
        sources, size = column.texts, column.first.get("width", "")
        is_small = size.isdecimal() and int(size[:6]) < 50
        names = f"{column.names} {names_of(column.first.getparent())}"
        is_decoration = is_small or mean(bool(_DECORATION.search(f"{each.lower()} {names}")) for each in sources) > 0.5
        is_varied = len(set(sources)) > max(len(sources) * 0.7, len(table.rows) / 2)
        if column.first.tag == "img" and is_varied and not is_decoration and (css := table.selector(column)):
            return Draft(hit={"image_css": css})
    return Draft()


def _enclosure(table: Grid) -> Draft:
    """A recording or a document that most rows offer. A row's own link counts only if it is a recording."""
    for column in table.with_attribute("src", "href"):
        endings = [found[1] for text in column.texts if (found := _ENCLOSURE.search(text))]
        is_the_hit = column.texts == Column(table.links.cells, "href").texts and "pdf" in endings
        is_usual = len(endings) > max(len(column.texts) * 0.8, len(table.rows) / 2)
        if is_usual and not is_the_hit:
            # Every match becomes an enclosure, so the selector must not take the row's other links.
            tests = (f'{column.first.tag}[{column.attribute}*=".{each}"]' for each in dict.fromkeys(endings))
            return Draft(hit={"enclosures_css": ", ".join(f"{test}::attr({column.attribute})" for test in tests)})
    return Draft()
