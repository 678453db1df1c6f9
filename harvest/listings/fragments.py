"""The part of a page that a link's fragment points at."""

import re
from collections.abc import Iterator
from copy import deepcopy
from html import escape
from itertools import takewhile
from typing import Any
from urllib.parse import unquote

from lxml import html

from harvest.listings.page import ResultPage

_HEADING = re.compile(r"h[1-6]|dt")
_SECTIONS = {"section", "article", "tr", "li", "details", "dl"}


class PageParts:
    def __init__(self, page: ResultPage) -> None:
        self._page = page
        self._root = page.selector.root
        named = {each.get("name"): each for each in reversed(self._root.xpath("//a[@name]"))}
        self._targets = named | {each.get("id"): each for each in reversed(self._root.xpath("//*[@id]"))}
        self._frames: dict[tuple[str, str | None], ResultPage] = {}

    def _target(self, fragment: str) -> Any:
        return self._targets.get(fragment, self._targets.get(unquote(fragment)))

    def __contains__(self, fragment: str) -> bool:
        return self._target(fragment) is not None

    def section(self, fragment: str) -> tuple[ResultPage, ResultPage] | None:
        """The section, and the page without any section of that kind.

        None if the fragment only marks a spot in one text, as that of a link to "read more" does.
        """
        if (target := self._target(fragment)) is None:
            return None
        start = _start_of(target)
        if not (_is_heading(start) or start.tag in _SECTIONS or len(_like(start, self._root)) > 1):
            return None
        elements = _extent(start)
        # Its ancestors stay around it, so that the rules can be written as for the whole page.
        around = "".join(map(_start_tag, reversed(list(elements[0].iterancestors()))))
        has_tails = elements[0] is start or len(elements) > 1
        markup = "".join(
            html.tostring(each, encoding="unicode", with_tail=has_tails and _opens(start)) for each in elements
        )
        section = self._as_page(around + markup)
        section.base = self._page.base
        return section, self._frame(start)

    def _frame(self, start: Any) -> ResultPage:
        kind = start.tag, start.get("class")
        if kind not in self._frames:
            root = deepcopy(self._root)
            for element in [element for each in _like(start, root) for element in _extent(each)]:
                if (parent := element.getparent()) is not None:
                    parent.remove(element)
            self._frames[kind] = self._as_page(html.tostring(root, encoding="unicode"))
        return self._frames[kind]

    def _as_page(self, markup: str) -> ResultPage:
        return ResultPage(self._page.url, markup, self._page.encoding)


def _is_heading(element: Any) -> bool:
    return isinstance(element.tag, str) and bool(_HEADING.fullmatch(element.tag))


def _opens(element: Any) -> bool:
    """Whether it stands before its section, and not around it."""
    return _is_heading(element) or element.tag == "a" or not element.text_content().strip()


def _start_of(target: Any) -> Any:
    """An anchor within a heading, or just before one, stands for that heading."""
    if (heading := next(filter(_is_heading, [target, *target.iterancestors()]), None)) is not None:
        return heading
    if not _opens(target):
        return target
    following = target.getnext()
    if following is not None and _is_heading(following) and not (target.tail or "").strip():
        return following
    row = next(target.iterancestors("tr", "li"), None)
    return row if row is not None and len(_like(target, row)) == 1 else target


def _like(start: Any, within: Any) -> list[Any]:
    if _is_heading(start):
        return list(within.iter(start.tag))
    stem = re.compile(r"\d+").sub
    return [
        each
        for each in within.iter(start.tag)
        if each.get("class") == start.get("class")
        and (name := each.get("id") or each.get("name"))
        # Any div may have an id. Those of one kind have a class, or a number, or a heading to start with.
        and (
            start.get("class")
            or start.tag in {*_SECTIONS, "a"}
            or stem("", name) == stem("", start.get("id") or "")
            or (len(each) and len(start) and _is_heading(each[0]) and each[0].tag == start[0].tag)
        )
    ]


def _extent(start: Any) -> list[Any]:
    if not _opens(start):
        return [start]

    def ends(element: Any) -> bool:
        if start.tag == "dt" or not _is_heading(start):
            return (
                isinstance(element.tag, str)
                and bool(_like(start, element))
                and (element.tag == "dt" or start.tag != "dt")
            )
        return any(each.tag <= start.tag for each in _headings_in(element))

    first = start
    # A heading may have a box of its own.
    while (parent := first.getparent()).tag != "body" and parent.text_content().strip() == start.text_content().strip():
        first = parent
    after = list(first.itersiblings())
    # Several terms may share one definition.
    terms = list(takewhile(lambda each: each.tag == "dt", after)) if start.tag == "dt" else []
    own = [*terms, *takewhile(lambda each: not ends(each), after[len(terms) :])]
    is_alone = first.getprevious() is None and len(own) == len(after) and not (parent.text or "").strip()
    return [parent] if is_alone and parent.tag != "body" else [first, *own]


def _headings_in(element: Any) -> Iterator[Any]:
    return element.iter("h1", "h2", "h3", "h4", "h5", "h6") if isinstance(element.tag, str) else iter(())


def _start_tag(element: Any) -> str:
    return f"<{element.tag}" + "".join(f' {name}="{escape(value)}"' for name, value in element.items()) + ">"
