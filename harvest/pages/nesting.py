"""A limit on nesting, checked before parsing: an HTML5 parser needs quadratic time for it (24 s at 100,000)."""

import re
from collections import Counter

from harvest.errors import HarvestError

MAX_NESTING = 20_000

_CHUNK = 16_384
_TAG = rb"<(/?)([a-zA-Z][^\s/<>]*)"
_NEVER_NESTED = frozenset(
    {"area", "base", "br", "col", "dd", "dt", "embed", "hr", "img", "input", "li", "link", "meta", "option", "p"}
    | {"source", "track", "wbr", "path", "circle", "rect", "line", "polygon", "use"}
)
_CLOSED_BY_THEIR_LIKE = frozenset({"a", "td", "th", "tr"})


def check_nesting(html: bytes) -> None:
    if (
        len(html) > 3 * MAX_NESTING
        and html.count(b"<") > MAX_NESTING
        and _has_many_open_tags(html)
        and _is_too_deep(html)
    ):
        raise HarvestError(f"tags are nested more than {MAX_NESTING:,} deep")


def _has_many_open_tags(html: bytes) -> bool:
    """A rough count at the speed of C, which clears nearly every real page."""
    unclosed = 0
    for start in range(0, len(html), _CHUNK):
        end = start + _CHUNK
        unclosed = max(0, unclosed + html.count(b"<", start, end) - 2 * html.count(b"</", start, end))
        if unclosed > MAX_NESTING:
            return True
    return False


def _is_too_deep(html: bytes) -> bool:
    stack: list[str] = []
    open_tags: Counter[str] = Counter()
    for match in re.finditer(_TAG, html):
        closing, name = match[1], match[2].lower().decode("latin-1")
        if open_tags[name] and (closing or name in _CLOSED_BY_THEIR_LIKE):
            closed = None
            while closed != name:
                closed = stack.pop()
                open_tags[closed] -= 1
        if not closing and name not in _NEVER_NESTED:
            stack.append(name)
            open_tags[name] += 1
            if len(stack) > MAX_NESTING:
                return True
    return False
