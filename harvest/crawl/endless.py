"""Calendars and facets: spaces of URLs that go on and on without saying anything new."""

import logging
import re
from dataclasses import dataclass, field
from enum import Enum, auto

from harvest.crawl.kinds import prefixes_of, split_url

logger = logging.getLogger(__name__)

# Pages in a row with nothing new, after which a space counts as endless
MAX_BARREN = 50
# The same, for those with several parameters. Their combinations are bounded anyway, and a list may lie behind them.
MAX_FILTERED = 500
# The same, for pages that differ in their own number, as the rows of a long table do
MAX_NUMBERED = 1000

_MAX_REMEMBERED = 500_000
_MIN_NEW_TEXT = 100
_MIN_FACET_DEPTH = 4
_DATED = re.compile(
    r"(?<!\d)(?:19|2\d)\d\d(?:[-/_]?\d\d?){1,2}/?(?:$|[?&;])|[?&;]\w*(?:date|year|month|week|day)=", re.IGNORECASE
)
_WORD = re.compile(r"\w+")
_LETTERS = re.compile(r"[^\W\d]+")


def space_of(url: str) -> str | None:
    """The pattern of the URLs like this one, if they could be endless. It suits `deny`."""
    if "?" not in url and url.endswith(".html"):
        return None
    _, segments, pairs = split_url(url)
    path = "".join(f"/{each}" for each in segments)
    if pairs or _DATED.search(url):
        if len(pairs) != 1:
            return _pattern(path) + (r"\?.*[&;]" if pairs else "$")
        # A wiki's articles and its special pages have the same parameter, and only the latter are to be denied.
        name, value = pairs[0]
        return _pattern(f"{path}?{name}={''.join(prefixes_of(value)[:1])}")
    if len(segments) >= _MIN_FACET_DEPTH and "." not in segments[-1]:
        return f"/{re.escape(segments[0])}(/[^/]*){{{_MIN_FACET_DEPTH - 1}}}"
    return None


def _pattern(text: str) -> str:
    return re.sub(r"\d+", r"\\d+", re.sub(r"([.+*?^$()\[\]{}|\\])", r"\\\1", text))


class Growth(Enum):
    NEW = auto()
    STALLED = auto()  # this page and some before it said nothing new
    ENDLESS = auto()  # its links into the same space are not worth following


@dataclass
class _Space:
    seen: set[int] = field(default_factory=set)
    barrenness: int = 0
    is_endless: bool = False


class EndlessSpaces:
    def __init__(self) -> None:
        self._spaces: dict[str, _Space] = {}
        self._remembered = 0

    def note(self, pattern: str, url: str, body: str, *, leads_on: bool) -> Growth:
        """`pattern` is the page's space, and `leads_on` says whether it has links to follow there."""
        if self._remembered > _MAX_REMEMBERED:
            self._spaces, self._remembered = {key: each for key, each in self._spaces.items() if each.is_endless}, 0
        space = self._spaces.setdefault(pattern, _Space())
        known = len(space.seen)
        weight = _barrenness(url, body, space.seen)
        self._remembered += len(space.seen) - known
        space.barrenness = space.barrenness + weight if weight else 0
        if space.barrenness >= MAX_NUMBERED and leads_on and not space.is_endless:
            space.is_endless = True
            logger.warning(
                "pages like %s go on without saying anything new, so they are followed no further; "
                "to leave them out, give -a 'deny=%s'",
                *(url, pattern),
            )
        if space.is_endless and weight:
            return Growth.ENDLESS
        return Growth.STALLED if weight > 1 and space.barrenness >= MAX_NUMBERED / 10 else Growth.NEW


def _barrenness(url: str, body: str, seen: set[int]) -> int:
    """0 for a page with something new. It adds the page to `seen`."""
    token = _LETTERS if _DATED.search(url) else _WORD
    new_words = {word for word in set(token.findall(body)) if hash(word) not in seen}
    new_lines = {line for line in body.split("\n") if hash(line) not in seen and len(line) > _MIN_NEW_TEXT}
    seen.update(map(hash, new_words), map(hash, new_lines))
    # Facets put the same things in ever new orders.
    parameters = len(split_url(url)[2])
    is_faceted = parameters != 1 or token is _LETTERS
    if new_words - set(_WORD.findall(url)) or (new_lines and not is_faceted):
        return 0
    return 1 if new_words else MAX_NUMBERED // (MAX_FILTERED if parameters > 1 and token is _WORD else MAX_BARREN)
