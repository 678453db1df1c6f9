"""All that the plan needs of a page, worked out where the page is read, which may be another process."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from harvest.crawl.outline import Content, content_of
from harvest.crawl.traps import Fingerprint, fingerprint_of
from harvest.extract.document import ASSET, LINK, MEDIA, Document, Link
from harvest.extract.markup import one_line
from harvest.extract.stems import Stemmer


class References(NamedTuple):
    """A page's URLs by their use, in order. The first two have their numbers of appearances."""

    followed: dict[str, int]
    embedded: dict[str, int]
    nofollow: list[str]
    assets: list[str]
    declared: list[str]  # canonical, hreflang and the like

    def listed(self) -> list[str]:
        """A record's `links`."""
        return list(self.followed | dict.fromkeys(self.nofollow, 0) | self.embedded)


class PageSummary(NamedTuple):
    """It is stored, so that an unchanged page needs no Document."""

    references: References
    is_nofollow: bool
    canonical: str | None
    content: Content
    fingerprint: Fingerprint

    @classmethod
    def from_json(cls, values: list[Any]) -> Self:
        references, is_nofollow, canonical, content, fingerprint = values
        return cls(References(*references), is_nofollow, canonical, Content(*content), Fingerprint(*fingerprint))


class ReadPage(NamedTuple):
    values: dict[str, Any]  # for the record
    summary: PageSummary
    document: Document | bytes  # packed, if it comes from another process


def references_of(links: Iterable[Link], url: str) -> References:
    followed: dict[str, int] = {}
    embedded: dict[str, int] = {}
    others: dict[str, dict[str, None]] = {LINK: {}, ASSET: {}}
    for target, _, _, _, _, rel, kind, _, times, _ in links:
        if kind == LINK and "nofollow" not in rel:
            followed[target] = followed.get(target, 0) + times
        elif kind == MEDIA:
            embedded[target] = embedded.get(target, 0) + times
        else:
            others.setdefault(kind, {})[target] = None
    embedded.pop(url, None)
    nofollow, assets, *declared = map(list, others.values())
    return References(followed, embedded, nofollow, assets, declared[0] if declared else [])


def summary_of(document: Document, url: str) -> PageSummary:
    references, is_nofollow = references_of(document.links, url), "nofollow" in document.robots
    return PageSummary(
        references, is_nofollow, document.canonical, content_of(document, url), fingerprint_of(document, url)
    )


def read_page_of(document: Document, url: str, stemmer: Stemmer | None = None) -> ReadPage:
    names = "title", "description", "keywords", "lang", "canonical", "markdown"
    values = {name: getattr(document, name) for name in names}
    values |= {"text": one_line(document.body), "noindex": "noindex" in document.robots}
    values["stems"] = stemmer and stemmer.count(f"{document.title} {values['text']}")
    return ReadPage(values, summary_of(document, url), document)
