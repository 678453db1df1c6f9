"""What stands beside a page's main content. Its words may be news, but its lists of other pages are none."""

from collections import defaultdict
from itertools import islice

from turbohtml import Document as Tree
from turbohtml import Element

from harvest.extract.navigation import MAIN

_MENUS = "nav, [role=navigation], [role=doc-toc], div:is(#toc, .toc), ul.toc"
_FRAME = "header, footer, aside, [role=banner], [role=contentinfo], [role=complementary]"
# A teaser's link lies no deeper than this in its list.
_MAX_DEPTH = 4


def drop_link_lists(tree: Tree) -> None:
    """A list is an element with several like children that each hold a link."""
    tree.remove(_MENUS)
    has_main = tree.select_one(MAIN) is not None

    def is_beside(element: Element) -> bool:
        if has_main:
            return not (element.closest(MAIN) or element.select_one(MAIN))
        return bool(element.closest(_FRAME)) and not element.closest("article")

    alike: defaultdict[tuple[Element, str, str | None], set[Element]] = defaultdict(set)
    for link in filter(is_beside, tree.select("a[href]")):
        child = link
        for parent in islice(link.ancestors, _MAX_DEPTH):
            if isinstance(parent, Element):
                alike[parent, child.tag, child.attr("class")].add(child)
                child = parent
    lists = [(parent, tag, rows) for (parent, tag, _), rows in alike.items() if len(rows) > 1 and is_beside(parent)]
    for parent, tag, rows in lists:
        # Bare links may share their line with other words.
        for element in rows if tag == "a" else [parent]:
            element.extract()
