"""Whether a page only lists or repeats other pages, as an archive or a tag's page does."""

import re
from collections.abc import Callable
from dataclasses import replace

from harvest.extract.document import LINK, Document

_MIN_SHARE_IN_ROWS = 0.7
# The rest of a row is its date, its categories and the like.
_MIN_SHARE_REPEATED = 0.5
_WORD = re.compile(r"\w+")


def _rows(document: Document, url: str) -> list[tuple[str, str]]:
    """The target and the text of each part of the main content whose heading is a link to another page."""
    headings = {each.heading for each in document.sections if each.is_main and each.heading}
    targets = {link.text: link.url for link in document.links if link.text in headings and link.kind == LINK}
    rows: list[tuple[str, str]] = []
    level = 0
    for section in (each for each in document.sections if each.is_main):
        if level and section.level > level:
            rows.append((rows[-1][0], section.text))
        elif level := section.level if targets.get(section.heading, url) != url else 0:
            rows.append((targets[section.heading], section.text))
    return rows


def may_be_listing(document: Document, url: str) -> bool:
    return _is_most(document, _rows(document, url))


def is_listing(document: Document, url: str, text_of: Callable[[str], str]) -> bool:
    """Most of its text must stand on the pages that its rows lead to. A hub with words of its own is no listing."""
    rows = [(target, text) for target, text in _rows(document, url) if is_repeated_in(text, text_of(target))]
    return _is_most(document, rows)


def is_repeated_in(text: str, other: str) -> bool:
    phrases = _phrases(text)
    return bool(phrases) and len(phrases & _phrases(other)) >= _MIN_SHARE_REPEATED * len(phrases)


def without_rows(document: Document, url: str) -> Document:
    """A listing's own words, so that a search finds each text where it belongs."""
    rows = {text for _, text in _rows(document, url)}
    # One whose rows have no headings is a variant of another page, and has no words of its own.
    sections = [each for each in document.sections if each.text not in rows] if may_be_listing(document, url) else []
    return replace(document, sections=sections, body="\n".join(each.text for each in sections))


def _is_most(document: Document, rows: list[tuple[str, str]]) -> bool:
    return bool(rows) and sum(len(text) for _, text in rows) >= _MIN_SHARE_IN_ROWS * len(document.main_text)


def _phrases(text: str) -> set[tuple[str, ...]]:
    words = _WORD.findall(text.lower())
    return set(zip(words, words[1:], words[2:], strict=False))
