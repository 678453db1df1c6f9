"""Where a page leads, and whether it wants to be followed and indexed."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from harvest.pages.document import Document
from harvest.pages.urls import folder_of, is_web_url, join, resolve

_DIRECTIVES_WITH_A_VALUE = ("unavailable_after", "max-")


@dataclass(frozen=True)
class Links:
    """Absolute URLs, each with its number of appearances, in order of first appearance."""

    followed: dict[str, int]
    embedded: dict[str, int]
    nofollow: dict[str, int]

    def urls(self) -> list[str]:
        return list(self.followed | self.nofollow | self.embedded)


def find_links(document: Document, url: str, encoding: str = "utf-8") -> Links:
    base = join(url, document.base or "").partition("#")[0]
    if not is_web_url(base):
        base = url
    # Browsers write the query in the page's encoding, unless that is UTF-16.
    encoding = "utf-8" if encoding.startswith("utf") else encoding
    embedded = _count(document.embeds, base, encoding)
    embedded.pop(url, None)
    return Links(_count(document.links, base, encoding), embedded, _count(document.nofollow_links, base, encoding))


def _count(references: list[str], base: str, encoding: str) -> dict[str, int]:
    folder = folder_of(base)
    counts: dict[str, int] = {}
    for reference, count in Counter([written.partition("#")[0].strip() for written in references]).items():
        # The pages of one folder share most links, and so the cache.
        if url := resolve(folder if reference and reference[0] != "?" else base, reference, encoding):
            counts[url] = counts.get(url, 0) + count
    return counts


def robots_directives(sources: Iterable[str]) -> set[str]:
    """The directives meant for harvest in robots meta tags and X-Robots-Tag headers."""
    directives: set[str] = set()
    for source in sources:
        agent = "harvest"
        for part in source.lower().split(","):
            name, colon, rest = part.strip().partition(":")
            if colon and not name.startswith(_DIRECTIVES_WITH_A_VALUE) and " " not in name:
                agent, part = name, rest
            if agent == "harvest":
                directives.update(part.split())
    return directives | {"noindex", "nofollow"} if "none" in directives else directives
