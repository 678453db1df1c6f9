"""The user's word on which part of a page is its content."""

from typing import NamedTuple

from turbohtml import Document as Tree
from turbohtml import E

from harvest.extract.text import parse_tree

IGNORED = "data-harvest-ignore"


class Narrowing(NamedTuple):
    main_css: str = ""
    strip_css: str = ""

    def applies_to(self, html: str) -> bool:
        return any(self) or IGNORED in html

    def apply(self, tree: Tree) -> bool:
        """Whether `main_css` has found something. If not, the page stays whole, so that a redesign is a change."""
        if not (body := tree.find("body")):
            return False
        parts = body.select(self.main_css) if self.main_css else []
        body.remove(", ".join(filter(None, [self.strip_css, f"[{IGNORED}]"])))
        if parts:
            main = E.main()
            for part in parts:
                # One that is stripped, or that lies in another, has left the body by now.
                if part.closest("body"):
                    main.append(part.extract())
            body.clear()
            body.append(main)
        return bool(parts)

    def applied_to(self, html: str) -> str:
        if not self.applies_to(html):
            return html
        self.apply(tree := parse_tree(html))
        return tree.html


WHOLE_PAGE = Narrowing()
