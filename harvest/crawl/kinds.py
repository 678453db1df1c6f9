"""Kinds of URL: the shapes of path and the parameters that an application's edit views or copies have in common."""

import re
from functools import lru_cache

_MAX_LEVELS = 4
_MAX_PARAMETERS = 8
_NUMBER = re.compile(r"[0-9a-f]{16,}|\d+")
# A namespace or a route at the start of a value, as in Special:Log/Admin
_PREFIX = re.compile(r"[^/:]{1,40}(?:[/:]|%2F|%3A)", re.IGNORECASE)


def split_url(url: str) -> tuple[str, list[str], list[tuple[str, str]]]:
    """The origin, the path's segments and the parameters."""
    address, _, query = url.partition("?")
    parts = address.split("/")
    pairs = [pair.partition("=")[::2] for pair in re.split("[&;]", query) if pair]
    return "/".join(parts[:3]), parts[3:], pairs


@lru_cache(maxsize=5000)
def kinds_of(url: str) -> tuple[str, ...]:
    """A URL belongs to several, from the general to the particular."""
    origin, segments, pairs = split_url(_NUMBER.sub("0", url))
    if len(segments) > 1 and not segments[-1]:
        segments.pop()
    names = "&".join(sorted({name for name, _ in pairs}))
    depth, last = len(segments), segments[-1] if segments else ""
    shapes = ["/".join(segments[:level]) + "/*" * (depth - level) for level in range(1, min(depth, _MAX_LEVELS + 1))]
    shapes = [*(shapes or ["*"]), *(f"{'*/' * (depth - 1)}{prefix}*" for prefix in prefixes_of(last))]
    if depth > 1:
        shapes += [f"{'*/' * (depth - 1)}{last}", *(f"{shapes[0]}{prefix}" for prefix in prefixes_of(segments[1]))]
    kinds = [f"{origin}/{shape}?{names}" for shape in shapes]
    for name, value in pairs[:_MAX_PARAMETERS]:
        values = ["*", value[:40], *(f"{prefix}*" for prefix in prefixes_of(value))]
        kinds += [f"{origin}/{shapes[0]} {name}={each}" for each in values]
    return tuple(dict.fromkeys(kinds))


def prefixes_of(value: str) -> list[str]:
    first = _PREFIX.match(value)
    second = first and _PREFIX.match(value, first.end())
    return [value[: each.end()] for each in (first, second) if each]
