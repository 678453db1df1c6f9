"""A document as the index sees it: its own text in passages, without menus and tables of contents."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from urllib.parse import unquote

from harvest.extract.document import LINK, Document, Section
from harvest.extract.markup import one_line
from harvest.extract.urls import MAX_URL_LENGTH
from harvest.index.places import DIRECTIVE, TERM_LEVEL, places_of
from harvest.index.terms import composed
from harvest.recognise.repeats import Boilerplate

# A longer section is cut, so that words count for more where they stand together, and a snippet is quickly found.
PASSAGE_LENGTH = 2000

# So many lines in a row that are nothing but links are a menu or a table of contents.
_MIN_MENU_LINES = 3
_MAX_LABEL = 80
_SEPARATORS = " |·•»«›‹→←/,"
_BARS = ("|", "·")
_PERMALINK_SIGNS = " ¶§#🔗\u200b"
_BETWEEN_LINKS = re.compile("[|·•»›>]")
_LEADER = "....."
_LABEL = re.compile(r"^[^:]{1,30}: ")
_TRAILING_LINK = re.compile(r" ?\[(?:source|edit|docs)\]$")


@dataclass
class Passage:
    """A section, or a part of a long one."""

    heading: str = ""
    anchor: str = ""
    text: str = ""
    parents: list[str] = field(default_factory=list)  # the headings above it
    is_continuation: bool = False
    link_texts: list[str] = field(default_factory=list)


@dataclass
class Page:
    url: str
    title: str  # as it is shown
    own_title: str  # without the site's name
    description: str
    keywords: str
    passages: list[Passage]  # at least one
    margins: str = ""  # its own text outside the main content, which matches but is never shown
    lang: str = ""
    inlinks_level: int = 0


def read_page(
    url: str,
    document: Document,
    boilerplate: Boilerplate,
    links: Iterable[tuple[str, str]] = (),
    is_indexed: Callable[[str], bool] = lambda url: False,
) -> Page:
    """`links` are the fragments and texts of the links that lead to it."""
    reader = _OwnText(url, document, boilerplate, is_indexed)
    sections = places_of(document)
    if not any(each.is_main for each in sections):
        sections = [each._replace(is_main=True) for each in sections]
    main = list(reader.main_sections(sections))
    # A few words above the page's own headline are breadcrumbs or a label.
    has_label = len(main) > 1 and (main[0].level, main[1].level) == (0, 1) and len(main[0].text) <= _MAX_LABEL
    margins = [main.pop(0).text] if has_label else []
    passages = list(_passages(main)) or [Passage()]
    _add_link_texts(passages, document.anchors, links)
    margins += (line for each in sections if not each.is_main for line in reader.lines(each.text, min_menu=1))
    # They still match, as a price list looks the same.
    dotted = (line for each in sections if _has_dots(each.text) for line in each.text.split("\n"))
    margins += filter(_is_printed_contents, map(one_line, dotted))
    own_title = composed(boilerplate.own_title(document.title))
    description, keywords = (composed(boilerplate.own_meta(each)) for each in (document.description, document.keywords))
    rest = composed(" ".join(margins))
    return Page(url, composed(document.title), own_title, description, keywords, passages, rest, document.lang or "")


class _OwnText:
    """Tells a page's own lines from those that the site repeats, and from the links to what is indexed elsewhere."""

    def __init__(self, url: str, document: Document, boilerplate: Boilerplate, is_indexed: Callable[[str], bool]):
        self._boilerplate = boilerplate
        links = [link for link in document.links if link.kind == LINK and link.text]
        self._link_texts = {link.text.strip(_SEPARATORS) for link in links if is_indexed(link.url)} | {""}
        self._all_link_texts = {link.text.strip(_SEPARATORS) for link in links} - {""}
        self._contents = {link.text for link in links if link.url == url and link.fragment}

    def lines(self, text: str, min_menu: int = _MIN_MENU_LINES) -> Iterator[str]:
        lines = [line for line in map(one_line, filter(str.strip, text.split("\n"))) if line]
        # Most texts have neither dots nor bars, and one look at the whole saves one at each line.
        if _has_dots(text):
            lines = [line for line in lines if not _is_printed_contents(line)]
        if _BETWEEN_LINKS.search(text):
            lines = [*self._without_link_bars(lines)]
        for are_links, group in groupby(lines, lambda line: line.strip(_SEPARATORS) in self._link_texts):
            run = list(group)
            own = [line.replace("¶", "") for line in run if not self._boilerplate.has_line(line)]
            if not (are_links and (len(run) >= min_menu or self._contents.issuperset(run))):
                yield from own

    def _without_link_bars(self, lines: list[str]) -> Iterator[str]:
        """Links between bars, such as a choice of languages, are a menu wherever they lead."""
        for before, line in pairwise(["", *lines]):
            has_bar = before.endswith(_BARS) or line.endswith(_BARS) or line.startswith(_BARS)
            # The first link may follow a label.
            rest = _LABEL.sub("", line) if ": " in line else line
            if not ((has_bar and rest.strip(_SEPARATORS) in self._all_link_texts) or self._is_trail(rest)):
                yield line

    def _is_trail(self, line: str) -> bool:
        """Several links to indexed pages on one line, as in breadcrumbs."""
        if len(pieces := _BETWEEN_LINKS.split(line)) == 1:
            return False
        parts = [piece.strip(_SEPARATORS) for piece in pieces]
        return any(parts) and self._link_texts.issuperset(parts)

    def main_sections(self, sections: list[Section]) -> Iterator[Section]:
        """Their text is on one line, and without the heading."""
        for section in _rejoined(sections):
            heading, below = section.heading, _below_heading(section)
            text = " ".join(self.lines(below))
            if text or (heading and not self._boilerplate.has_line(heading) and not self._is_contents(section, below)):
                yield section._replace(heading=composed(_TRAILING_LINK.sub("", heading)), text=composed(text))

    def _is_contents(self, section: Section, below: str) -> bool:
        """Whether it is the heading of the page's own table of contents."""
        lines = {*map(one_line, below.split("\n"))} - {""}
        return section.heading not in self._contents and section.level > 1 and bool(lines) and lines <= self._contents


def _has_dots(text: str) -> bool:
    return ".." in text or ". ." in text


def _is_printed_contents(line: str) -> bool:
    """As in a PDF: a row of dots leads to a page number."""
    entry = line.rstrip("0123456789ivx, ")
    return entry != line and entry[-2 * len(_LEADER) :].replace(" ", "").endswith(_LEADER)


def _rejoined(sections: list[Section]) -> Iterator[Section]:
    """The main ones. Text that follows a menu or a sidebar belongs to the heading before that."""
    groups: list[list[Section]] = []
    for section in sections:
        if section.is_main and groups and not (section.level or section.anchor):
            groups[-1].append(section)
        elif section.is_main:
            groups.append([section])
    return (group[0]._replace(text="\n".join(each.text for each in group)) for group in groups)


def _below_heading(section: Section) -> str:
    if not section.heading:
        return section.text
    lines, length = section.text.split("\n"), 0
    for number, line in enumerate(lines, 1):
        if words := one_line(line):
            length += len(words) + 1
        if length > len(section.heading):
            rest = one_line(" ".join(lines[:number])).partition(section.heading)[2]
            return "\n".join([rest.lstrip(_PERMALINK_SIGNS), *lines[number:]])
    return ""


def _passages(sections: Iterable[Section]) -> Iterator[Passage]:
    above: list[Section] = []
    for section in sections:
        above = [each for each in above if each.level < section.level and (each.level or section.level == TERM_LEVEL)]
        if section.level == TERM_LEVEL and not (section.heading or section.anchor) and above:
            # Its section goes on after a list.
            parents = [each.heading for each in above[:-1]]
            yield from (
                Passage(above[-1].heading, above[-1].anchor, text, parents, True) for text in _cut(section.text)
            )
            continue
        anchor = section.anchor * (len(section.anchor) <= MAX_URL_LENGTH)
        # Where a browser does not find the text, it goes to the heading that this one stands under.
        if above and not anchor.partition(DIRECTIVE)[0]:
            anchor = above[-1].anchor.partition(DIRECTIVE)[0] + anchor if anchor else above[-1].anchor
        parents = [each.heading for each in above if each.heading]
        for number, text in enumerate(_cut(section.text)):
            yield Passage(section.heading, anchor, text, parents, is_continuation=number > 0)
        above.append(section._replace(anchor=anchor))


def _cut(text: str) -> Iterator[str]:
    """Into pieces of about equal length, at the end of a sentence or else of a word."""
    start = 0
    while (rest := len(text) - start) > PASSAGE_LENGTH:
        end = start + rest // -(-rest // PASSAGE_LENGTH)
        cut = max(text.rfind(stop, end - 300, end) for stop in (". ", "。")) + 1 or text.rfind(" ", end - 300, end) + 1
        yield text[start : cut or end].strip()
        start = cut or end
    yield text[start:].strip()


def _add_link_texts(passages: list[Passage], anchors: list[str], links: Iterable[tuple[str, str]]) -> None:
    """An id belongs to the last section that starts before it."""
    starts = {passage.anchor: passage for passage in reversed(passages)}
    owner, owners = passages[0], {}
    for anchor in anchors:
        owners[anchor] = owner = starts.get(anchor, owner)
    for fragment, text in links:
        name = unquote(fragment)
        passage = owners.get(name) or starts.get(name) or passages[0]
        if text != passage.heading and text not in passage.link_texts:
            passage.link_texts.append(text)
