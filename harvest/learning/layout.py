"""Where things are on a page: how far into its text, in which region, and where its links lead."""

import re
from enum import Flag, auto

from lxml.etree import iterwalk

from harvest.learning.elements import UNSEEN, Element, names_of, text_of
from harvest.listings.identity import hit_url
from harvest.listings.page import ResultPage


class Region(Flag):
    NONE = 0
    MENU = auto()
    SIDEBAR = auto()
    SLIDER = auto()
    HIDDEN = auto()
    MAIN = auto()


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z])")


_BY_TAG = {"nav": Region.MENU, "menu": Region.MENU, "footer": Region.MENU, "header": Region.MENU}
_BY_TAG |= {"aside": Region.SIDEBAR, "main": Region.MAIN}
_BY_NAME = {
    Region.MENU: _words(r"\w*nav(bar|igation)?|\w*menu|footer|breadcrumbs?|pag(er|ing|ination)|dropdown|contentinfo"),
    Region.SIDEBAR: _words("side(bar)?|widgets?|facets?|filters?|related|social|popular|recent|complementary"),
    Region.SLIDER: re.compile("slide|carousel|ticker|swiper|scroller"),
    Region.MAIN: _words("main|content|results?|listing|primary|archive"),
}
# An element with more of the page's text than this is a wrapper, even if it is called "has-sidebar".
_WRAPPER_SHARE = 0.7


class Layout:
    def __init__(self, page: ResultPage) -> None:
        self.page = page
        self.root: Element = page.selector.root
        # Where each visible element starts and ends, in characters of the page's text
        self.start: dict[Element, int] = {}
        self.end: dict[Element, int] = {}
        self._measure()
        self.size = max(self.end[self.root], 1)
        self.links = {each: url for each in self.start if each.tag == "a" and (url := self._target(each))}
        self._texts: dict[Element, str] = {}
        self._regions: dict[Element, Region] = {}

    def _measure(self) -> None:
        offset = 0
        walk = iterwalk(self.root, events=("start", "end", "comment", "pi"))
        for event, element in walk:
            if event != "start":
                self.end[element] = offset
                offset += len((element.tail or "").strip())
            elif element.tag in UNSEEN:
                walk.skip_subtree()
            else:
                self.start[element] = offset
                offset += len((element.text or "").strip())

    def _target(self, link: Element) -> str | None:
        reference = link.get("href", "").strip()
        if reference.startswith(("#", "mailto:")):
            return None
        return hit_url(self.page.base, reference, self.page.encoding)

    def length(self, element: Element) -> int:
        return self.end[element] - self.start[element]

    def share(self, elements: list[Element]) -> float:
        """How much of the page's text they hold."""
        return sum(map(self.length, elements)) / self.size

    def text(self, element: Element) -> str:
        if element not in self._texts:
            self._texts[element] = text_of(element)
        return self._texts[element]

    def region(self, element: Element) -> Region:
        """All the regions that the element lies in."""
        if element not in self._regions:
            region = Region.NONE
            for each in reversed([element, *element.iterancestors()]):
                if each not in self._regions:
                    self._regions[each] = region | self._own_region(each)
                region = self._regions[each]
        return self._regions[element]

    def _own_region(self, element: Element) -> Region:
        if element.tag in {"html", "body"}:
            return Region.NONE
        region, names = _BY_TAG.get(element.tag, Region.NONE), names_of(element)
        for each, pattern in _BY_NAME.items() if names.strip() else ():
            region |= each if pattern.search(names) else Region.NONE
        if "hidden" in element.attrib or re.search(r"display: ?none", element.get("style", "")):
            region |= Region.HIDDEN
        is_wrapper = element.tag not in _BY_TAG and self.length(element) > _WRAPPER_SHARE * self.size
        return region & Region.MAIN if is_wrapper else region
