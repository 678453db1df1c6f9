"""The address of a picture, which a page may keep in an attribute of its own for a script to load late."""

import re
from itertools import islice

from turbohtml import Element

# The most usual first
LATE_SOURCES = ("data-src", "data-lazy-src", "data-original", "data-lazy", "data-url")
_LATE_SETS = ("data-srcset", "data-lazy-srcset")
_CANDIDATE = re.compile(r"[\s,]*+(\S*[^\s,])(?:,+|\s+(?:([\d.]+)[wx])?[^,]*|$)")
# Such an attribute may also hold a flag, an id, or a template such as fig_{width}.jpg.
_PICTURE = re.compile(r"[^{}]*\.(?:jpe?g|png|gif|webp|avif|svg)(?:\?[^{}]*)?", re.IGNORECASE)
_MAX_SOURCES = 10


def srcset_urls(srcset: str | None) -> list[str]:
    return [url for url, _ in _candidates(srcset)]


def late_pictures(image: Element) -> list[str]:
    """Only the addresses that are sure to be loaded as they are written."""
    written = [*map(image.attr, LATE_SOURCES), *(url for name in _LATE_SETS for url in srcset_urls(image.attr(name)))]
    return [url for url in written if url and _PICTURE.fullmatch(url.strip())]


def source_of(image: Element) -> str:
    """The best that a visitor gets to see, or ""."""
    before = islice(image.previous_siblings, _MAX_SOURCES)
    holders = [image, *(each for each in before if isinstance(each, Element) and each.tag == "source")]
    late = [image.attr(name) for name in LATE_SOURCES]
    sets = [_largest(holder.attr(name)) for holder in holders for name in (*_LATE_SETS, "srcset")]
    candidates = ((each or "").strip() for each in (*late, *sets[:2], image.attr("src"), *sets[2:]))
    return next((each for each in candidates if each and not each.startswith("data:")), "")


def _candidates(srcset: str | None) -> list[tuple[str, str]]:
    return _CANDIDATE.findall(srcset.rstrip(", \t\n")) if srcset else []


def _largest(srcset: str | None) -> str:
    return max(_candidates(srcset), key=lambda each: float(each[1].partition(".")[0] or 1), default=("",))[0]
