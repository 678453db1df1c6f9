"""What the audit remembers of each URL. Whole documents would not fit in memory."""

import marshal
from collections.abc import Iterable
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any, NamedTuple
from urllib.parse import unquote

from harvest.audit.registry import Fault, Rule
from harvest.crawl.folder import ERROR_PAGE
from harvest.crawl.snapshot import Snapshot
from harvest.extract.document import LINK, Document, Link
from harvest.extract.head import GOOGLE_NOINDEX
from harvest.extract.links import IGNORED, MALFORMED
from harvest.extract.reading import HTML_TYPES
from harvest.extract.urls import authority_of, origin_of
from harvest.recognise.barriers import BarrierKind, barrier_of
from harvest.recognise.likeness import Sketch, identity_of, phrase_sketch, twin_key, without_file_ending

SITEMAP_ELEMENTS = frozenset({"sitemap", "sitemapindex"})


@dataclass(slots=True)
class Entry:
    url: str
    kind: str
    status: int | None = None
    error: str | None = None
    location: str | None = None
    size: int = 0
    load_time: float = 0
    change: str = ""
    title: str = ""
    cause: str | None = None
    is_record: bool = True  # or else it was asked for only to check it
    is_hop: bool = False
    is_disallowed: bool = False  # by robots.txt
    file: str = ""
    diff: dict[str, Any] | None = None

    # Of a page, a stylesheet or a sitemap
    links: tuple[str, ...] = ()  # where a visitor can go
    other_targets: tuple[str, ...] = ()
    is_sitemap: bool = False

    # Of HTML
    description: str = ""
    noindex: bool = False
    nofollow: bool = False
    canonical: str | None = None
    refresh: str | None = None  # where it sends visitors at once
    is_indexable: bool = False  # meant to be in search results under this URL
    is_partial: bool = False
    anchors: str | None = None  # each between line breaks, which takes a tenth of a set's memory
    alternates: tuple[Link, ...] = ()  # hreflang
    missing_phrase: str = ""
    identity: str = ""
    twin_key: int = 0
    sketch: Sketch = ()

    def __reduce__(self) -> tuple[type["Entry"], tuple[object, ...]]:
        """Pickles several times as fast as slots do."""
        return Entry, _values_of(self)

    @property
    def is_page(self) -> bool:
        return self.is_record and self.kind == "page"


_values_of = attrgetter(*(each.name for each in fields(Entry)))


class Reading(NamedTuple):
    """All that the audit takes from one snapshot. It can come from another process."""

    entry: Entry
    packed_links: bytes = b""
    fragments: Iterable[tuple[str, str]] = ()  # the URLs and fragments that are still to be looked up
    faults: Iterable[tuple[str, Fault]] = ()  # of the page rules, by name


def read_snapshot(snapshot: Snapshot, page_rules: Iterable[Rule], *, is_record: bool = True) -> Reading:
    record, document = snapshot.record, snapshot.document
    entry = Entry(
        *(record["url"], record["kind"], record["status"], record["error"], record["location"]),
        *(record["size"] or 0, record["load_time"] or 0, record.get("change") or "", record["title"] or ""),
        cause=record["cause"],
        diff=record.get("diff"),
        is_record=is_record,
        is_hop=snapshot.is_hop,
        is_disallowed=record["kind"] == "forbidden",
        is_partial=snapshot.is_partial,
    )
    if not document:
        return Reading(entry)
    if entry.kind == "page" or record["content_type"] in HTML_TYPES:
        _describe_html(entry, document)
        if not entry.is_page:
            return Reading(entry)
    links = [link for link in document.links if link.rel != MALFORMED]
    entry.links = tuple({link.url: None for link in links if link.kind == LINK})
    entry.other_targets = tuple({link.url: None for link in links if link.kind != LINK})
    entry.is_sitemap = bool(links) and links[0].element in SITEMAP_ELEMENTS
    faults = [
        (rule.name, fault if fault.page else Fault(fault.message, entry.url, fault.link, fault.group))
        for rule in (page_rules if entry.is_page else ())
        if (entry.is_indexable or not rule.indexable_only) and not (entry.is_partial and rule.needs_refresh)
        for fault in rule.faults(record, document)
        if not (fault.link and is_exempt(fault.link))
    ]
    fragments = {(link.url, link.fragment) for link in links if link.fragment and link.kind == LINK}
    if fragments:
        fragments -= {(entry.url, anchor) for anchor in document.anchors}
    return Reading(entry, marshal.dumps([*map(tuple, links)]), fragments, faults)


def is_exempt(link: Link) -> bool:
    """The page asks to leave it alone, or Cloudflare answers it in front of the site."""
    return link.hints.endswith(IGNORED) or link.url.startswith("/cdn-cgi/", len(origin_of(link.url)))


def unpack_links(packed: bytes) -> Iterable[tuple[str, ...]]:
    links: list[tuple[str, ...]] = marshal.loads(packed)
    return links


def _describe_html(entry: Entry, document: Document) -> None:
    entry.title, entry.description, entry.canonical = document.title, document.description, document.canonical
    entry.noindex = not {"noindex", GOOGLE_NOINDEX}.isdisjoint(document.robots)
    entry.nofollow = "nofollow" in document.robots
    for link in [link for link in document.links if link.rel]:
        if link.rel == "hreflang":
            entry.alternates += (link,)
        elif link.rel == "refresh" and link.url != entry.url:
            entry.refresh = link.url
    if not entry.is_partial:
        entry.anchors = "\n".join(["", *document.anchors, ""])
    barrier = barrier_of(document)
    entry.missing_phrase = barrier.words if barrier and barrier.kind is BarrierKind.MISSING else ""
    is_notice = entry.missing_phrase or is_error_page(entry.url)
    entry.is_indexable = not (entry.noindex or entry.refresh or is_notice or names_another_page(entry))
    if entry.is_page:
        identity = identity_of(document)
        entry.sketch, entry.identity = phrase_sketch(document.main_text), identity if document.body else ""
        entry.twin_key = twin_key(entry.url, identity, (link.url for link in document.links))


def is_error_page(url: str) -> bool:
    """Such as 404.html. Deeper in a site, /404/ may as well be a number's page."""
    found = ERROR_PAGE.search(url)
    return found is not None and (found.start() == len(origin_of(url)) or "." in found[0])


def names_another_page(entry: Entry) -> bool:
    """A canonical URL on another host does not count: a preview of a site names the live one on every page."""
    canonical = entry.canonical
    return bool(
        canonical and authority_of(canonical) == authority_of(entry.url) and not is_same_page(canonical, entry.url)
    )


def is_same_page(first: str, second: str) -> bool:
    return first == second or without_file_ending(first) == without_file_ending(second)


def leads_somewhere(fragment: str, anchors: set[str]) -> bool:
    """As a browser looks it up. Routes and parameters are for the page's scripts, so they pass."""
    name = fragment.partition(":~:")[0]
    is_for_script = name.startswith(("/", "!", "?")) or "=" in name
    # Code hosts put a prefix before the ids of what users write, and their scripts add it to the fragment.
    spellings = name, unquote(name), f"user-content-{unquote(name)}"
    return not anchors.isdisjoint(spellings) or name.lower() in {"", "top"} or is_for_script
