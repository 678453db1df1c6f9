"""Parameters that only sort or filter what is known. Their combinations would keep a crawl going for days."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from harvest.crawl.kinds import split_url

# So many views of one path must have brought nothing new before any link there is passed over.
_MIN_BARREN = 3
_MAX_REMEMBERED = 500_000
# A count or a timing differs from one view to the next. More new numbers than this are a table's rows.
_MAX_COUNTS = 2
_WORD = re.compile(r"[^\W\d]+|\d[\d.,]*")


@dataclass
class _Views:
    """Those of one path."""

    words: set[int] = field(default_factory=set)
    tried: set[tuple[str, str]] = field(default_factory=set)  # each parameter's values that were followed
    barren: int = 0


class Facets:
    """Every value of every parameter is tried. A new combination of them is followed only from a page with news."""

    def __init__(self) -> None:
        self._views: defaultdict[str, _Views] = defaultdict(_Views)
        self._remembered = 0
        self._passed_over: set[str] = set()
        self._fruitful: set[str] = set()

    def spent_among(self, url: str, text: str, unknown: list[str]) -> set[str]:
        """`unknown` are the page's links that the crawl has not met yet."""
        if self._remembered > _MAX_REMEMBERED:
            self._views.clear()
            self._remembered = 0
        path = url.partition("?")[0]
        views, pairs = self._views[path], split_url(url)[2]
        new_words = {word for word in _WORD.findall(text) if hash(word) not in views.words}
        has_new_text = len(new_words) > _MAX_COUNTS or any(word.isalpha() for word in new_words)
        has_news = has_new_text or not all(map(self._is_combination, unknown))
        if has_news and views.words:
            self._fruitful.update(name for name, value in pairs if value)
        views.words.update(map(hash, new_words))
        views.tried.update(pairs)
        views.barren += not has_news
        self._remembered += len(new_words) + len(unknown)
        spent = set()
        for target in unknown:
            other, target_pairs = self._views[target.partition("?")[0]], split_url(target)[2]
            if not has_news and other.barren >= _MIN_BARREN:
                spent.add(target)
                # One with a number may turn the pages, and must never be ignored.
                self._passed_over.update(name for name, _ in set(target_pairs) - set(pairs))
                self._fruitful.update(name for name, value in target_pairs if value.isdecimal())
            other.tried.update(target_pairs)
        return spent

    def _is_combination(self, url: str) -> bool:
        """Whether it has parameters, and each of their values has been tried on its path."""
        pairs = split_url(url)[2]
        return bool(pairs) and self._views[url.partition("?")[0]].tried.issuperset(pairs)

    def useless_parameters(self) -> list[str]:
        """Those that were passed over, that never led to anything new, and that take no number."""
        return sorted(self._passed_over - self._fruitful)
