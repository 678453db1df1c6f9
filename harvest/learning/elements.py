"""Elements of a page, and the selectors that a person would write for them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import TypeAlias

from lxml.etree import XPathError
from lxml.html import HtmlElement
from parsel.csstranslator import css2xpath

from harvest.errors import ConfigError
from harvest.extract.markup import one_line

Element: TypeAlias = HtmlElement

_NAME = re.compile(r"[A-Za-z][\w-]*", re.ASCII)
# Made by a build tool, or true of one row or one moment only
_UNSTABLE = re.compile(
    r"\d{2}|\d[a-z]+\d|^(css|sc|jsx|svelte|ng|is|has)-|__[a-zA-Z]*[A-Z\d]\w*$|[-_]\d+$|^[a-z]+\d$"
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
_UNSEEN = {"script", "style", "template", "select", "svg", "head"}


def children(element: Element) -> list[Element]:
    return [child for child in element if isinstance(child.tag, str)]


def visible(root: Element) -> Iterator[Element]:
    """The element and its descendants, in order, without scripts and the like."""
    stack = [root]
    while stack:
        element = stack.pop()
        if element.tag not in _UNSEEN:
            yield element
            stack += reversed(children(element))


def text_of(element: Element) -> str:
    return one_line("".join(element.xpath(".//text()[not(parent::script or parent::style)]")))


def own_text(element: Element) -> str:
    return one_line(" ".join(element.xpath("text()")))


def is_inside(element: Element, other: Element) -> bool:
    return element is other or any(ancestor is other for ancestor in element.iterancestors())


def names_of(element: Element) -> str:
    return f"{element.get('class', '')} {element.get('id', '')}".lower()


def stable_classes(elements: Sequence[Element]) -> list[str]:
    """Those that all of the elements have, the most telling first."""
    shared = [
        name for name in elements[0].get("class", "").split() if _NAME.fullmatch(name) and not _UNSTABLE.search(name)
    ]
    shared = [name for name in shared if all(name in each.get("class", "").split() for each in elements)]
    return sorted(shared, key=lambda name: (not _TELLING.search(name), bool(_ABOUT_LOOKS.match(name))))


def named_steps(elements: Sequence[Element]) -> list[str]:
    """Selectors of one step that match all of the elements, by id, class or role."""
    first = elements[0]
    tag = first.tag if all(each.tag == first.tag for each in elements) else ""
    shared = {name: value for name, value in first.items() if all(each.get(name) == value for each in elements)}
    shared = {name: value for name, value in shared.items() if _NAME.fullmatch(value) and not _UNSTABLE.search(value)}
    steps = [f"#{shared['id']}"] if "id" in shared else []
    steps += [f"{tag}.{name}" for name in stable_classes(elements)[:3]]
    return steps + [f'{tag}[{name}="{shared[name]}"]' for name in ("itemprop", "data-testid", "role") if name in shared]


def selectors(elements: Sequence[Element], within: Sequence[Element] = ()) -> Iterator[str]:
    """CSS that matches all of the elements, and perhaps more: names before structure, and positions last.

    `within` are the rows, if the selector is for a field.
    """
    tag = elements[0].tag if len({each.tag for each in elements}) == 1 else "*"
    own = named_steps(elements)
    levels = list(islice(_ancestors(elements, within), 8))
    yield from own
    if within and levels and re.fullmatch(r"h\d", levels[0][0].tag):
        yield f"{levels[0][0].tag} {tag}"
    if within or tag == "article":
        yield tag
    for number, level in enumerate(levels):
        for name in named_steps(level):
            for step in (*own[:1], tag):
                yield f"{name} {step}"
                yield " > ".join([name, *(each[0].tag for each in reversed(levels[:number])), step])
    path = [*(level[0].tag for level in reversed(levels)), *(own[:1] or [tag])]
    for length in range(2, len(path) + 1):
        yield " > ".join(path[-length:])
    if within:
        yield "> " + " > ".join(path)
        places = [_placed(level) for level in (*reversed(levels), elements)]
        for number, place in enumerate(places):
            yield " ".join([place, *path[number + 1 :][-1:]])
        yield "> " + " > ".join(places)
    yield tag


def _ancestors(elements: Sequence[Element], within: Sequence[Element]) -> Iterator[list[Element]]:
    """Their parents, then their grandparents, for as long as those are alike."""
    level, rows = list(elements), set(within)
    while rows.isdisjoint(level):
        level = [each.getparent() for each in level]
        if any(each is None or each in rows for each in level) or len({each.tag for each in level}) > 1:
            return
        yield level


def _placed(elements: Sequence[Element]) -> str:
    tag = elements[0].tag
    places = {1 + len(list(each.itersiblings(tag, preceding=True))) for each in elements}
    return f"{tag}:nth-of-type({places.pop()})" if len(places) == 1 else tag


def first_that(fits: Callable[[str], bool], candidates: Iterable[str]) -> str | None:
    for candidate in dict.fromkeys(candidates):
        # Broken markup has tags such as <https:>, which no selector can name.
        with suppress(ConfigError, XPathError):
            if fits(candidate):
                return candidate
    return None


def literal(text: str) -> str | None:
    """The text as a string of CSS or XPath, which have no escapes in common."""
    return None if '"' in text or "\\" in text else f'"{text}"'


def as_xpath(css: str, element: Element) -> str:
    """One of the element's `named_steps`."""
    if css == f"#{element.get('id')}":
        return f'//{element.tag}[@id="{element.get("id")}"]'
    if re.fullmatch(r"\w+\.[\w-]+", css):
        return f'//{element.tag}[has-class("{css.partition(".")[2]}")]'
    return css2xpath(css).replace("descendant-or-self::", "//")
