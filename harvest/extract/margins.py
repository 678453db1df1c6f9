"""What stands beside a page's main content. Its words may be news, but its lists of other pages are none."""

import re
from collections import defaultdict
from itertools import islice

from turbohtml import Document as Tree
from turbohtml import Element, Text

from harvest.extract.navigation import CONTENTS, LANDMARKS, MAIN

_MENUS = f"nav, [role=navigation], {CONTENTS}"
_FRAME = f"{LANDMARKS}, header, footer, aside"
# A teaser's link lies no deeper than this in its list.
_MAX_DEPTH = 4
_LINES = f"p, div, li, td, dt, dd, h1, h2, h3, h4, h5, h6, {_FRAME}"
_MIN_OWN_WORDS = 2
# A larger element is no line, and nested ones would each be read to their end.
_MAX_NODES = 200


def drop_link_lists(tree: Tree) -> None:
    """A list is an element with several like children that each hold a link, or a line of nothing but links."""
    tree.remove(_MENUS)
    has_main = tree.select_one(MAIN) is not None

    def is_beside(element: Element) -> bool:
        if has_main:
            return not (element.closest(MAIN) or element.select_one(MAIN))
        return bool(element.closest(_FRAME)) and not element.closest("article")

    alike: defaultdict[tuple[Element, str, str | None], set[Element]] = defaultdict(set)
    links = [*filter(is_beside, tree.select("a[href]"))]
    for link in links:
        child = link
        for parent in islice(link.ancestors, _MAX_DEPTH):
            if isinstance(parent, Element):
                alike[parent, child.tag, child.attr("class")].add(child)
                child = parent
    lists = {parent for (parent, tag, _), rows in alike.items() if len(rows) > 1 and tag != "a"}
    lines = {line for link in links if (line := link.closest(_LINES))}
    for element in [*filter(is_beside, lists | {*filter(_is_only_links, lines)})]:
        element.extract()


def _is_only_links(line: Element) -> bool:
    """Apart from a label such as "Next:"."""
    nodes = [*islice(line.descendants, _MAX_NODES)]
    texts = (node.data for node in nodes if isinstance(node, Text) and not _is_in_link(node))
    return len(nodes) < _MAX_NODES and len(re.findall(r"\w+", " ".join(texts))) < _MIN_OWN_WORDS


def _is_in_link(text: Text) -> bool:
    return isinstance(text.parent, Element) and text.parent.closest("a[href]") is not None
