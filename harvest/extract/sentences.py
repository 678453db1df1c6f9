"""A page as a visitor sees it, in the units that a diff shows: sentences, rows and lines."""

import json
import re
from contextlib import suppress
from typing import NamedTuple

from turbohtml import Document as Tree
from turbohtml import Element, Text
from w3lib.encoding import html_to_unicode

from harvest.extract.document import Document, Section
from harvest.extract.html import as_html
from harvest.extract.links import base_of
from harvest.extract.margins import drop_link_lists
from harvest.extract.markup import one_line
from harvest.extract.narrowing import Narrowing
from harvest.extract.pictures import source_of
from harvest.extract.reading import Headers, content_type_of, is_text
from harvest.extract.sections import read_sections
from harvest.extract.text import drop_unread, parse_tree
from harvest.extract.urls import resolve

# A link's or a picture's URL stands in the text, after its words, so that it is compared like them.
TARGET = re.compile(r" ?⟨(\S+?)⟩")

_HIDDEN = '[hidden]:not([hidden="until-found"]), dialog:not([open])'
_HIDING_STYLE = re.compile(r"(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
# These show their value, or their state.
_CONTROLS = 'input:not([type="hidden" i], [type="password" i]), progress, meter, [role=img][aria-label]'
_DISABLED = ':is(button, select, option)[disabled], [aria-disabled="true"]'
_SOURCE_BREAKS = re.compile(r"(<pre\b.*?(?:</pre|\Z))|[\r\n]+", re.IGNORECASE | re.DOTALL)
_SENTENCE_END = re.compile(r"(?<=[.!?]) (?=[^\Wa-z])|(?<=[。！？])")
_CELL_BORDER = " | "
# A longer row lays out the page.
_MAX_ROW = 1000


class Sentence(NamedTuple):
    text: str
    heading: str = ""


def sentences_of_body(body: bytes, url: str, headers: Headers, narrowing: Narrowing) -> list[Sentence]:
    """For HTML and for text files."""
    content_type, (_, text) = content_type_of(headers), html_to_unicode(headers.get("content-type"), body)
    if is_text(content_type):
        with suppress(ValueError, RecursionError):
            text = json.dumps(json.loads(text, parse_float=str), indent=0, ensure_ascii=False)
        return [Sentence(line) for line in map(one_line, text.splitlines()) if line]
    html = as_html(text) if content_type == "application/xhtml+xml" else text
    tree = parse_tree(_SOURCE_BREAKS.sub(lambda found: found[1] or " ", html))
    base = base_of(tree, url)
    if not narrowing.apply(tree):
        drop_link_lists(tree)
    _spell_out(tree, base)
    return _cut(read_sections(tree)[1])


def sentences_of_document(document: Document) -> list[Sentence]:
    """Where no body is stored, only the words can be compared, with no regard to where the lines break."""
    return _cut([Section("", "", 0, one_line(document.main_text))])


def _spell_out(tree: Tree, base: str) -> None:
    """Put into the text what else a visitor sees, and take out what a visitor does not."""
    if not (body := tree.find("body")):
        return
    body.remove(_HIDDEN)
    for element in body.select("[style]"):
        if _HIDING_STYLE.search(element.attr("style") or ""):
            element.extract()
    for element in body.select(_DISABLED):
        element.append(Text(" (disabled)"))
    for element in body.select(f"img, iframe, video, audio, source, embed, {_CONTROLS}"):
        words = _label_of(element)
        source = source_of(element)
        target = source and resolve(base, source)
        element.insert_before(Text(f" [{words}]" + (f" ⟨{target}⟩ " if target else " ")))
    body.remove("img, input")
    drop_unread(tree)
    for link in body.select("a[href]"):
        href = (link.attr("href") or "").strip()
        target = href if href.lower().startswith(("mailto:", "tel:")) else resolve(base, href)
        if target and not href.startswith("#"):
            link.append(Text(f" ⟨{target.replace(' ', '')}⟩"))
    for element in body.select("del, s, strike"):
        element.insert(0, Text("~~"))
        element.append(Text("~~"))
    for row in body.select("tr"):
        if not row.select_one("table, h1, h2, h3, h4, h5, h6, nav") and len(row.text) <= _MAX_ROW:
            for cell in row.select("td, th")[1:]:
                cell.insert(0, Text(_CELL_BORDER))
            for block in row.select("p, div, br"):
                block.insert_before(Text(" "))
            row.strip_tags("td, th, p, div, br")


def _label_of(element: Element) -> str:
    is_choice = (element.attr("type") or "").lower() in {"checkbox", "radio"}
    words = next(filter(None, map(element.attr, () if is_choice else ("value", "alt", "aria-label"))), element.tag)
    return words + "".join(f" ({state})" for state in ("checked", "disabled") if state in element.attrs)


def _cut(sections: list[Section]) -> list[Sentence]:
    sentences, heading = [], ""
    for section in sections:
        own = one_line(TARGET.sub("", section.heading))
        heading = (section.is_main and own) or heading
        for line in filter(None, map(one_line, section.text.split("\n"))):
            texts = [line] if _CELL_BORDER in line else _SENTENCE_END.split(line)
            sentences += [Sentence(text, heading if section.is_main else own) for text in texts if text]
    return sentences
