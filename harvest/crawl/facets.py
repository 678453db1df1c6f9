"""Parameters that only sort or filter what is known. Their combinations would keep a crawl going for days."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations_with_replacement
from typing import NamedTuple
from urllib.parse import unquote

from harvest.extract.document import Document, Link

# So many views of one path must have brought nothing new before any link there is passed over.
_MIN_BARREN = 3
_MAX_REMEMBERED = 500_000
# A count or a timing differs from one view to the next. More new numbers than this are a table's rows.
_MAX_COUNTS = 2
_WORD = re.compile(r"[^\W\d]+|\d[\d.,]*")
_EMPTY = re.compile(r"[^=]*=")
_SORTING = re.compile(r"(?:\w*sort\w*|order_?by)=.*|\w+=(?:asc|desc)", re.IGNORECASE)
_PAGING = re.compile(r"\w*(?:page|offset|start|cursor)\w*|p|pg|skip|from|after|before", re.IGNORECASE)
_PAGER_TEXT = re.compile(r"[\W\d]+|\W*(?:next|older|more)\b.*|.*[»›→>]", re.IGNORECASE)
# A login form is the same wherever it leads back to.
_WAY_BACK = re.compile(
    r"((?:log|sign)[-_]?(?:in|up)\b[^/?]*/?\?(?:[^&]*&)*?\w+=)(?:/|%2F|https?(?::|%3A))[^&]*", re.IGNORECASE
)

Pair = tuple[str, str]
Pairs = frozenset[Pair]


class _Query(NamedTuple):
    values: Pairs  # a list of values counts as each of them, and an empty one as none
    order: Pairs  # those of them that sort
    rows: Pairs  # the others, with each list as it is written
    has_repeats: bool


@dataclass(eq=False)
class _Views:
    """Those of one path."""

    words: set[int] = field(default_factory=set)
    count: int = 0
    barren: int = 0
    followed: set[tuple[Pairs, Pairs]] = field(default_factory=set)
    shown: set[Pairs] = field(default_factory=set)  # in any order
    tried: set[Pairs] = field(default_factory=set)  # the values that were followed, alone and in twos
    fruitful: set[Pair] = field(default_factory=set)  # the values of the views that had news
    fruitful_names: set[str] = field(default_factory=set)
    parked: defaultdict[Pair, list[str]] = field(default_factory=lambda: defaultdict(list))
    due: list[str] = field(default_factory=list)  # parked links that have turned out to be needed
    numbers: dict[tuple[str, str], str] = field(default_factory=dict)  # the first for each parameter and link text
    pagers: set[str] = field(default_factory=set)
    orders: dict[Pairs, Pairs] = field(default_factory=dict)  # for each list, the order in which it is paged through

    @property
    def is_spent(self) -> bool:
        """Whether most have brought nothing. A link to one more, such as a view's "edit this query", is no news."""
        return self.barren >= _MIN_BARREN and 2 * self.barren > self.count

    def follow(self, query: _Query) -> None:
        self.followed.add((query.rows, query.order))
        self.shown.add(query.rows)
        self.tried |= _in_twos(query.values)

    def note_fruit(self, fruitful: _Query) -> None:
        self.fruitful |= fruitful.values
        self.fruitful_names.update(name for name, _ in fruitful.rows)
        for url in (url for pair in sorted(fruitful.values) for url in self.parked.pop(pair, ())):
            if self.is_promising(query := _query_of(url)):
                self.follow(query)
                self.due.append(url)

    def turns_page(self, link: Link, added: Pairs) -> bool:
        """In any language, a pager's link keeps its text while its number changes."""
        for name, value in added:
            is_counting = value.isdecimal() and self.numbers.setdefault((name, link.text), value) != value
            if name not in self.pagers and (is_counting or _PAGING.fullmatch(name)):
                self.pagers.add(name)
                self.due += [url for pair in list(self.parked) if pair[0] == name for url in self.parked.pop(pair)]
        is_marked = "next" in link.rel or _PAGER_TEXT.fullmatch(link.text)
        return bool(is_marked) or any(name in self.pagers for name, _ in added)

    def is_untried(self, query: _Query) -> bool:
        return not query.values or any(frozenset([pair]) not in self.tried for pair in query.values)

    def is_promising(self, query: _Query) -> bool:
        """Whether it joins two values for the first time, of parameters that have both led to news."""
        return not self.tried.issuperset(_in_twos(pair for pair in query.values if pair[0] in self.fruitful_names))


class Facets:
    """Every value of every parameter is tried, and every list is paged through in one order.

    A new combination of values is followed from a page with news, or once the value that it adds has led to news.
    """

    def __init__(self) -> None:
        self._views: defaultdict[str, _Views] = defaultdict(_Views)
        self._remembered = 0
        self._passed_over: set[str] = set()
        self._needed: set[str] = set()
        self._repeating: tuple[_Views, _Query] | None = None

    def take(self, url: str, document: Document, unknown: list[str]) -> tuple[bool, list[str]]:
        """Whether the page has news, and what to follow. `unknown` are its links that the crawl has not met yet."""
        if self._remembered > _MAX_REMEMBERED:
            self._views.clear()
            self._remembered = 0
        views, own = self._views_of(url), _query_of(url)
        is_first = not views.words
        views.follow(own)
        targets = {target: _query_of(target) for target in unknown}
        self._remembered += sum(len(query.values) ** 2 for query in targets.values())
        has_news = self._has_new_text(views, document.body) or "?" not in url
        # A filter keeps some of the page's values, and an item has its own.
        items = ((self._views_of(target), query) for target, query in targets.items() if not query.values & own.values)
        # Where one script serves all pages, its barren views say nothing about its items.
        has_news = has_news or any(
            other.is_untried(query) and (other is views or not other.is_spent) for other, query in items
        )
        views.barren += not has_news
        views.count += 1

        if has_news and not is_first:
            self._needed.update(name for name, _ in own.values)
            views.note_fruit(own)
        wanted = []
        links = defaultdict(list)
        for link in document.links:
            links[link.url].append(link)
        for target, query in targets.items():
            added = query.values - own.values if self._views_of(target) is views else query.values
            is_pager = any(self._views_of(target).turns_page(link, added) for link in links[target])
            # One with a number may name an item or turn the pages, and must never be ignored.
            self._needed.update(name for name, value in added if is_pager or value.isdecimal())
            if self._is_wanted(target, query, added, views, has_news=has_news, is_pager=is_pager):
                self._views_of(target).follow(query)
                wanted.append(target)
            else:
                self._passed_over.update(name for name, _ in added)
        due, views.due = views.due, []
        return has_news, wanted + due

    def _is_wanted(
        self, url: str, query: _Query, added: Pairs, source: _Views, *, has_news: bool, is_pager: bool
    ) -> bool:
        views = self._views_of(url)
        if query.values and (query.rows, query.order) in views.followed:
            # One list whose parameters repeat is followed on, so that the run can name the trap.
            if query.has_repeats and not self._repeating:
                self._repeating = views, query
            return self._repeating == (views, query)
        # A view's export has no pages of its own to go by, or to turn.
        if is_pager and views.count:
            is_in_order = views.orders.setdefault(query.rows - added, query.order) == query.order
            return is_in_order or has_news or views.is_untried(query)
        if views.is_untried(query):
            return True
        if query.rows in views.shown:
            return False
        barren = (views if views.count else source).barren
        if has_news or barren < _MIN_BARREN or (added <= views.fruitful and views.is_promising(query)):
            return True
        for pair in added - views.fruitful:
            views.parked[pair].append(url)
        return False

    def _views_of(self, url: str) -> _Views:
        return self._views[url.partition("?")[0]]

    def _has_new_text(self, views: _Views, text: str) -> bool:
        new_words = {word for word in _WORD.findall(text) if hash(word) not in views.words}
        views.words.update(map(hash, new_words))
        self._remembered += len(new_words)
        return len(new_words) > _MAX_COUNTS or any(word.isalpha() for word in new_words)

    def useless_parameters(self) -> list[str]:
        """Those that were passed over, that never led to anything new, and that take no number."""
        return sorted(self._passed_over - self._needed)


def _query_of(url: str) -> _Query:
    parts = re.split("[&;]", _WAY_BACK.sub(r"\1/", url).partition("?")[2])
    written = [unquote(part).partition("=")[::2] for part in parts if part and not _EMPTY.fullmatch(part)]
    pairs = set(written)
    order = frozenset(pair for pair in pairs if _SORTING.fullmatch("=".join(pair)))
    values = frozenset((name, each) for name, value in pairs for each in value.split(","))
    return _Query(values, order, frozenset(pairs - order), len(written) > len(pairs))


def _in_twos(pairs: Iterable[Pair]) -> set[Pairs]:
    return set(map(frozenset, combinations_with_replacement(pairs, 2)))
