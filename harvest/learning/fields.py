"""A list's rows and their fields, as the rules of [hit]."""

import re
from collections import defaultdict
from collections.abc import Iterator
from os.path import commonprefix

from parsel import Selector

from harvest.extract.text import plain_text
from harvest.extract.urls import folder_of, join
from harvest.learning.dates import date_rule
from harvest.learning.draft import Draft
from harvest.learning.elements import (
    Element,
    as_xpath,
    first_that,
    is_inside,
    literal,
    named_steps,
    names_of,
    own_text,
    selectors,
    text_of,
    visible,
)
from harvest.learning.lists import Listing, Shape, shapes_in
from harvest.search.page import ResultPage
from harvest.search.rules import Query, markup_of

_SAMPLE = 30
_DESCRIPTION_NAME = re.compile("desc|summary|snippet|excerpt|abstract|teaser|context")
_MIN_DESCRIPTION = 20
_AFTER_THE_LINK = r"(?s)</a>(.*)"

Column = dict[Element, Element]  # each row's element of one kind


def select(css: str, scope: Element) -> list[Element]:
    return [found.root for found in Query("css", css, css).find(Selector(root=scope, type="html"))]


def hit_rules(listing: Listing, page: ResultPage, empty: ResultPage | None) -> Draft | None:
    """None if no selector tells the rows from the rest of the page."""
    links = dict(zip(listing.rows, listing.links, strict=True))
    upwards = _way_up(links, page)
    rows = list(links)[:_SAMPLE]
    link = _field_selector({row: links[row] for row in rows}, rows)
    row_rule = link and _row_rule(links, link, page, empty)
    if not (link and row_rule):
        return None
    link = _with_other_headings(link, row_rule, page) + upwards
    columns = _columns(rows)
    title = _title(columns, {row: links[row] for row in rows})
    draft = Draft(hit=row_rule | {"url_css": link, "title_css": (title and _field_selector(title, rows)) or link})
    titles = title or links
    others = [
        column
        for column in columns
        if not any(
            is_inside(titles[row], each) or is_inside(each, titles[row])
            for row, each in column.items()
            if row in titles
        )
    ]
    date = _date(others, links, rows, page.selector.xpath("/html/@lang").get(""))
    return draft | _description(others, links, rows, has_date=bool(date.hit)) | date


def _with_other_headings(link: str, row_rule: dict[str, str], page: ResultPage) -> str:
    """A leading row often has a larger heading than the rest."""
    if not (re.fullmatch(r"h\d a", link) and "row_css" in row_rule):
        return link
    rows = [row for row in select(row_rule["row_css"], page.selector.root) if not select(link, row)]
    others = (css for css in (f"h{level} a" for level in range(1, 7)) if any(select(css, row) for row in rows))
    return ", ".join(sorted([link, *others]))


def _way_up(links: Column, page: ResultPage) -> str:
    """A directory listing starts with a link to its parent. Takes that row out, and gives the CSS that does so."""
    row, link = next(iter(links.items()))
    target, quoted = join(page.base, link.get("href")), literal(link.get("href"))
    if not (quoted and len(links) > 1 and target.endswith("/") and folder_of(page.url).startswith(target)):
        return ""
    del links[row]
    return ':not([href="../"])' if quoted == '"../"' else f":not([href={quoted}])"


def _columns(rows: list[Element]) -> list[Column]:
    columns: dict[Shape, Column] = defaultdict(dict)
    for row in rows:
        for shape, element in shapes_in(row):
            columns[shape][row] = element
    return [column for shape, column in columns.items() if shape and len(column) >= len(rows) / 3]


def _field_selector(column: Column, rows: list[Element]) -> str | None:
    def fits(css: str) -> bool:
        firsts = {
            row: next((each for each in select(css, row) if text_of(each) or each is column.get(row)), None)
            for row in rows
        }
        return all(
            first is column.get(row)
            or (first is not None and first.tag == "a" and _is_same_link(first, column.get(row)))
            for row, first in firsts.items()
        )

    def finds_the_link_first(css: str) -> bool:
        # A picture's link has no text, so it does not count for the title, but it would for the URL.
        return all(_is_same_link(select(css, row)[0], each) for row, each in column.items() if each.tag == "a")

    return first_that(lambda css: fits(css) and finds_the_link_first(css), selectors(list(column.values()), rows))


def _is_same_link(one: Element, other: Element | None) -> bool:
    return other is not None and one.get("href") == other.get("href") and (one is other or not text_of(one))


def _row_rule(links: Column, link: str, page: ResultPage, empty: ResultPage | None) -> dict[str, str] | None:
    rows, root = list(links), page.selector.root
    wanted = set(rows)
    first_kin = rows[0].getprevious()

    def fits(found: list[Element], on_empty_page: list[Element]) -> bool:
        strays = [row for row in found if row not in wanted and row is not first_kin and select(link, row)]
        return wanted <= set(found) and not strays and not any(select(link, row) for row in on_empty_page)

    def css_fits(css: str) -> bool:
        return fits(select(css, root), select(css, empty.selector.root) if empty else [])

    def xpath_fits(path: str) -> bool:
        return fits(root.xpath(path), empty.selector.root.xpath(path) if empty else [])

    if css := first_that(css_fits, selectors(rows)):
        return {"row_css": css}
    path = first_that(xpath_fits, _row_paths(links))
    return {"row_xpath": path} if path else None


def _row_paths(links: Column) -> Iterator[str]:
    """For pages without names: rows by the way to their link, by what else they hold, and at last by position."""
    row, link = next(iter(links.items()))
    way = [each.tag for each in reversed([link, *link.iterancestors()]) if each is not row and is_inside(each, row)]
    test = f"[{'/'.join(way)}]" if way else ""
    yield f"//{row.tag}{test}"
    for ancestor in list(row.iterancestors())[:3]:
        yield from (f"{as_xpath(css, ancestor)}//{row.tag}{test}" for css in named_steps([ancestor]))
    if beginning := re.match(r"\D{4,}[/=]", commonprefix([each.get("href") for each in links.values()])):  # noqa: RUF071
        yield f"//{row.tag}[{'/'.join([*way, '@href'])}[starts-with(., {literal(beginning[0]) or '0'})]]"
    for tag in dict.fromkeys(each.tag for each in visible(row) if each is not row):
        yield f"//{row.tag}{test}[.//{tag}]"
    yield f"{row.getroottree().getpath(row.getparent())}/{row.tag}{test}"


def _title(columns: list[Column], links: Column) -> Column | None:
    """Where the link wraps a whole card, or only says "more", the title is the row's heading."""
    is_telling = len({text for link in links.values() if not (text := text_of(link)).isdigit()}) > len(links) / 2
    for column in columns:
        row, element = next(iter(column.items()))
        is_heading = re.fullmatch(r"h\d", element.tag) or re.search("title|name", names_of(element))
        in_link = (
            element is not links[row] and is_inside(element, links[row]) and text_of(element) != text_of(links[row])
        )
        if is_heading and len(column) == len(links) and text_of(element) and (in_link or not is_telling):
            return column
    return None


def _prose_length(texts: list[str]) -> float:
    """The mean length, or 0 for labels, addresses and figures."""
    prose = [text for text in texts if " " in text or not text.isascii()]
    prose = [
        text
        for text in prose
        if sum(map(str.isalpha, text)) > len(text) * 0.5 and not re.match(r"https?://\S+ ?\S*$", text)
    ]
    is_varied = len(set(prose)) > len(texts) / 3
    return sum(min(len(text), 300) for text in prose) / len(texts) if is_varied else 0


def _description(columns: list[Column], links: Column, rows: list[Element], *, has_date: bool) -> Draft:
    def worth(column: Column) -> float:
        element = next(iter(column.values()))
        texts = [text_of(each) for each in column.values()]
        if _DESCRIPTION_NAME.search(names_of(element)) and any(texts):
            return 4 * max(_prose_length(texts), _MIN_DESCRIPTION)
        linked = sum(len(text_of(link)) for each in column.values() for link in each.iter("a"))
        is_byline = linked > sum(map(len, texts)) / 2 or re.search("author|meta|date|time|byline", names_of(element))
        # Of two that say the same, the inner one
        return 0 if is_byline else _prose_length(texts) * (1.3 if own_text(element) else 1)

    for column in sorted(columns, key=worth, reverse=True):
        if worth(column) >= _MIN_DESCRIPTION and (css := _field_selector(column, rows)):
            return Draft(hit={"description_css": css})
    following = [each for row in rows if (each := _following(row, links)) is not None]
    if len(following) == len(rows) and _prose_length([text_of(each) for each in following]) >= 10:
        return Draft(hit={"description_xpath": f"following-sibling::*[1][self::{following[0].tag}]"})
    rests = [re.search(_AFTER_THE_LINK, markup_of(Selector(root=row, type="html"))) for row in rows]
    is_loose = sum(len(own_text(links[row].getparent())) + len(own_text(row)) for row in rows) > _MIN_DESCRIPTION * len(
        rows
    )
    if is_loose and _prose_length([plain_text(rest[1]) if rest else "" for rest in rests]) >= _MIN_DESCRIPTION * (
        1 + has_date
    ):
        return Draft(hit={"description_re": _AFTER_THE_LINK})
    return Draft()


def _following(row: Element, links: Column) -> Element | None:
    """What a definition list, or a page without wrappers, puts after a row."""
    following = next(row.itersiblings("*"), None)
    is_text = following is not None and following.tag in {"dd", "p", "div", "tr", "blockquote", "span", "small"}
    return following if is_text and following not in links else None


def _date(columns: list[Column], links: Column, rows: list[Element], language: str) -> Draft:
    """An attribute meant for machines is best, then the shortest text that holds a date."""

    def rules(key: str, selector: str | None, texts: list[str]) -> Draft | None:
        if not (selector and (rule := date_rule(texts, language))):
            return None
        return Draft(rule[1], hit={key: selector} | ({"date_re": rule[0]} if rule[0] else {}))

    def candidates() -> Iterator[Draft | None]:
        for attribute in ("datetime", "title", "content", "data-date"):
            for column in columns:
                texts = [each.get(attribute, "") for each in column.values()]
                if date_rule(texts, language) and (css := _field_selector(column, rows)):
                    yield rules("date_css", f"{css}::attr({attribute})", texts)
        for column in sorted(
            columns, key=lambda column: sum(len(text_of(each)) for each in column.values()) / len(column)
        ):
            texts = [text_of(each) for each in column.values()]
            if max(map(len, texts)) < 150 and date_rule(texts, language):
                yield rules("date_css", _field_selector(column, rows), texts)
        if all(row is links[row] for row in rows):
            yield rules(
                "date_xpath", "following-sibling::text()[1]", [" ".join((row.tail or "").split()) for row in rows]
            )
        elif max(len(own_text(row)) for row in rows) < 150:
            yield rules("date_xpath", "text()", [own_text(row) for row in rows])

    return next(filter(None, candidates()), Draft())
