"""Small questions about the elements of a page."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TypeAlias

from lxml.etree import XPath
from lxml.html import HtmlElement

from harvest.extract.markup import one_line

Element: TypeAlias = HtmlElement

HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
# Not <head>: where a page has no <body> tag, libxml2 leaves <nav> and <article> there.
UNSEEN = frozenset({"script", "style", "template", "select", "svg", "title"})

_NAME = re.compile(r"[A-Za-z][\w-]*", re.ASCII)
# Made by a build tool, or true of one row or one moment only
_UNSTABLE = re.compile(
    r"\d{2}|\d[a-z]+\d|^(css|sc|jsx|svelte|ng|is|has|tag|author)-|__[a-zA-Z]*[A-Z\d]\w*$|[-_]\d+$|^[a-z]+\d$"
    r"|(^|[-_])(odd|even|first|last|active|selected|current|alt|hover|visited)$"
)
_ABOUT_LOOKS = re.compile(
    r"(col|m[tblrxy]?|p[tblrxy]?|d|w|h|g|text|bg|border|font|flex|grid|gap|align|justify|items|float|pull|rounded|shadow)(-|$)"
    r"|(clearfix|nowrap|container|wrapper|left|right|center|small|block|inline|row)$"
)
_TELLING = re.compile(
    r"result|\bhit|item(?!s-)|entry|post|card|product|list|title|name|desc|summary|snippet|excerpt|date|time|next|count|total",
    re.IGNORECASE,
)
_TEXTS = XPath(".//text()[not(parent::script or parent::style)]", smart_strings=False)


def children(element: Element) -> list[Element]:
    return [child for child in element if isinstance(child.tag, str)]


def visible(root: Element) -> Iterator[Element]:
    """The element and its descendants, in order, without scripts and the like."""
    stack = [root]
    while stack:
        element = stack.pop()
        if element.tag not in UNSEEN:
            yield element
            stack += reversed(children(element))


def text_of(element: Element) -> str:
    return one_line("".join(_TEXTS(element)))


def own_text(element: Element) -> str:
    return one_line(" ".join(element.xpath("text()")))


def is_inside(element: Element, other: Element) -> bool:
    return element is other or any(ancestor is other for ancestor in element.iterancestors())


def names_of(element: Element) -> str:
    """What the markup calls the element, in lower case, with a hyphen between the words of camelCase."""
    return _spelled(" ".join(element.get(name, "") for name in ("class", "id", "itemprop", "role")))


@lru_cache(maxsize=4096)
def _spelled(names: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "-", names).lower()


def is_stable(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and not _UNSTABLE.search(name)


@lru_cache(maxsize=4096)
def _ranked_classes(attribute: str) -> tuple[str, ...]:
    names = filter(is_stable, dict.fromkeys(attribute.split()))
    return tuple(sorted(names, key=lambda name: (not _TELLING.search(name), bool(_ABOUT_LOOKS.match(name)))))


def classes_of(element: Element) -> tuple[str, ...]:
    """Those that are likely to last, the most telling first."""
    return _ranked_classes(element.get("class", ""))


def kind_of(element: Element) -> tuple[str, ...]:
    """The tag and the most telling class."""
    return element.tag, *classes_of(element)[:1]


def shared_classes(elements: Sequence[Element]) -> list[str]:
    return [name for name in classes_of(elements[0]) if all(name in classes_of(each) for each in elements)]
