"""What a site's pages call each other in their links."""

from collections import defaultdict
from collections.abc import Callable

from harvest.extract.document import LINK, Document
from harvest.index.terms import composed

_MAX_TEXT = 100
_MAX_PER_PAGE = 2000
# A text that leads to more pages than this, as "Next" and "Read more" do, describes none of them.
_MAX_TARGETS = 4


class LinkTexts:
    def __init__(self, final_url: Callable[[str], str]) -> None:
        self._final_url = final_url
        self._texts: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)
        self._targets: defaultdict[str, set[str]] = defaultdict(set)

    def add(self, document: Document) -> None:
        for link in document.links:
            if link.kind != LINK or not 1 < len(link.text) <= _MAX_TEXT or link.is_nofollow or "://" in link.text:
                continue
            url = self._final_url(link.url)
            if len(targets := self._targets[link.text]) <= _MAX_TARGETS:
                targets.add(url)
                if len(texts := self._texts[url]) < _MAX_PER_PAGE:
                    texts.add((link.fragment, link.text))

    def leading_to(self, url: str) -> list[tuple[str, str]]:
        """The fragment and the text of each different link."""
        texts = self._texts.get(url, ())
        return sorted(
            (fragment, composed(text)) for fragment, text in texts if len(self._targets[text]) <= _MAX_TARGETS
        )
