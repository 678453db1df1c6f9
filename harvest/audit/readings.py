"""What the audit remembers of each URL. Whole documents would not fit in memory."""

import struct
import sys
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import accumulate
from operator import attrgetter
from typing import Any, NamedTuple
from urllib.parse import unquote

import orjson

from harvest.audit.registry import Fault, Rule
from harvest.audit.shelf import Shelf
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


class _Bulk(NamedTuple):
    """An entry's texts and lists. They are packed behind a table of their bounds, so that each can be read alone."""

    title: bytes = b""
    description: bytes = b""
    identity: bytes = b""
    twin_key: bytes = b""
    sketch: bytes = b""
    anchors: bytes = b""
    alternates: bytes = b""
    links: bytes = b""
    other_targets: bytes = b""
    references: bytes = b""

    def pack(self) -> bytes:
        return b"".join([_TABLE.pack(*accumulate(map(len, self), initial=_TABLE.size)), *self])


_TABLE, _BOUNDS = struct.Struct(f"<{len(_Bulk._fields) + 1}I"), struct.Struct("<2I")
_PLACES_IN_TABLE = {name: 4 * number for number, name in enumerate(_Bulk._fields)}


@dataclass(slots=True)
class Entry:
    """Each field costs 8 MB for a million URLs. What is larger than a field is read from `bulk` on every use."""

    url: str
    kind: str
    status: int | None = None
    error: str | None = None
    location: str | None = None
    size: int = 0
    load_time: float = 0
    change: str = ""
    cause: str | None = None
    diff: dict[str, Any] | None = None
    is_record: bool = True  # or else it was asked for only to check it
    is_hop: bool = False
    is_disallowed: bool = False  # by robots.txt
    is_partial: bool = False
    file: str = ""

    # These come from the document.
    is_sitemap: bool = False
    noindex: bool = False
    nofollow: bool = False
    canonical: str | None = None
    refresh: str | None = None  # where it sends visitors at once
    is_indexable: bool = False  # meant to be in search results under this URL
    missing_phrase: str = ""

    bulk: bytes | Shelf = b""
    start: int = 0  # of its own part of `bulk`

    def __reduce__(self) -> tuple[type["Entry"], tuple[object, ...]]:
        """Pickles several times as fast as slots do."""
        return Entry, _values_of(self)

    def move_to(self, shelf: Shelf) -> None:
        if self.bulk and isinstance(self.bulk, bytes):
            self.start = shelf.put(self.bulk)
            self.bulk = shelf

    def _read(self, name: str) -> bytes:
        if not (bulk := self.bulk):
            return b""
        place = self.start + _PLACES_IN_TABLE[name]
        low, high = _BOUNDS.unpack(bulk[place : place + _BOUNDS.size])
        return bulk[self.start + low : self.start + high] if high > low else b""

    def _read_list(self, name: str) -> list[Any]:
        return orjson.loads(packed) if (packed := self._read(name)) else []

    @property
    def is_page(self) -> bool:
        return self.is_record and self.kind == "page"

    @property
    def title(self) -> str:
        return self._read("title").decode()

    @property
    def description(self) -> str:
        return self._read("description").decode()

    @property
    def identity(self) -> bytes:
        return self._read("identity")

    @property
    def twin_key(self) -> int:
        return int(self._read("twin_key") or 0)

    @property
    def sketch(self) -> Sketch:
        return array("I", self._read("sketch"))

    @property
    def anchors(self) -> list[str] | None:
        """None if they are not known."""
        return orjson.loads(packed) if (packed := self._read("anchors")) else None

    @property
    def alternates(self) -> list[Link]:
        """The hreflang links."""
        return [*map(Link._make, self._read_list("alternates"))]

    @property
    def alternate_urls(self) -> list[str]:
        return [link[0] for link in self._read_list("alternates")]

    @property
    def links(self) -> tuple[str, ...]:
        """Where a visitor can go. They are interned, so whoever keeps one keeps no copy of an entry's URL."""
        return tuple(map(sys.intern, self._read_list("links")))

    @property
    def targets(self) -> list[str]:
        """All that a page, a stylesheet or a sitemap refers to."""
        return self._read_list("links") + self._read_list("other_targets")

    def references_to(self, urls: Collection[str]) -> list[Link]:
        links = (Link._make(link) for link in self._read_list("references") if link[0] in urls)
        return [link for link in links if not is_exempt(link)]


_FIELDS = [each.name for each in fields(Entry)]
_FROM_DOCUMENT = _FIELDS[_FIELDS.index("is_sitemap") : _FIELDS.index("bulk")]
_values_of, _values_from_document = attrgetter(*_FIELDS), attrgetter(*_FROM_DOCUMENT)


class Reading(NamedTuple):
    """All that the audit takes from one snapshot. It can come from another process."""

    entry: Entry
    fragments: Mapping[str, Iterable[str]] = {}  # for each URL, those that are still to be looked up
    faults: Iterable[tuple[str, Fault]] = ()  # of the page rules, by name

    def pack(self) -> bytes:
        """The part that comes from the document."""
        assert isinstance(self.entry.bulk, bytes)
        head = orjson.dumps([_values_from_document(self.entry), self.fragments, self.faults], default=tuple)
        return b"\n".join([head, self.entry.bulk])


def unpack_reading(packed: bytes, snapshot: Snapshot) -> Reading:
    entry = _entry_of(snapshot)
    head, _, entry.bulk = packed.partition(b"\n")
    values, fragments, rows = orjson.loads(head)
    for name, value in zip(_FROM_DOCUMENT, values, strict=True):
        setattr(entry, name, value)
    faults = [(name, Fault(text, page, link and Link._make(link), group)) for name, (text, page, link, group) in rows]
    return Reading(entry, fragments, faults)


def _entry_of(snapshot: Snapshot, *, is_record: bool = True) -> Entry:
    record = snapshot.record
    return Entry(
        *(record["url"], record["kind"], record["status"], record["error"], record["location"]),
        *(record["size"] or 0, record["load_time"] or 0, record.get("change") or "", record["cause"]),
        diff=record.get("diff"),
        is_record=is_record,
        is_hop=snapshot.is_hop,
        is_disallowed=record["kind"] == "forbidden",
        is_partial=snapshot.is_partial,
    )


def read_snapshot(snapshot: Snapshot, page_rules: Iterable[Rule], *, is_record: bool = True) -> Reading:
    record, document = snapshot.record, snapshot.document
    entry = _entry_of(snapshot, is_record=is_record)
    is_html = entry.kind == "page" or record["content_type"] in HTML_TYPES
    bulk = _describe_html(entry, document) if document and is_html else _Bulk(_encoded(record["title"] or ""))
    if not document or (is_html and not entry.is_page):
        entry.bulk = bulk.pack() if any(bulk) else b""
        return Reading(entry)
    links = [link for link in document.links if link.rel != MALFORMED]
    entry.is_sitemap = bool(links) and links[0].element in SITEMAP_ELEMENTS
    entry.bulk = bulk._replace(
        links=_as_json([*{link.url: None for link in links if link.kind == LINK}]),
        other_targets=_as_json([*{link.url: None for link in links if link.kind != LINK}]),
        references=_as_json([*map(tuple, links)]),
    ).pack()
    faults = [
        (rule.name, fault)
        for rule in (page_rules if entry.is_page else ())
        if (entry.is_indexable or not rule.indexable_only) and not (entry.is_partial and rule.needs_refresh)
        for fault in rule.faults(record, document)
        if not (fault.link and is_exempt(fault.link))
    ]
    return Reading(entry, _open_fragments(entry.url, links, document.anchors), faults)


def _open_fragments(url: str, links: list[Link], anchors: list[str]) -> dict[str, set[str]]:
    fragments: dict[str, set[str]] = defaultdict(set)
    for link in links:
        if link.fragment and link.kind == LINK:
            fragments[link.url].add(link.fragment)
    if url in fragments:
        fragments[url].difference_update(anchors)
    return {target: names for target, names in fragments.items() if names}


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def _as_json(values: Sequence[object]) -> bytes:
    return orjson.dumps(values) if values else b""


def is_exempt(link: Link) -> bool:
    """The page asks to leave it alone, or Cloudflare answers it in front of the site."""
    return link.hints.endswith(IGNORED) or link.url.startswith("/cdn-cgi/", len(origin_of(link.url)))


def _describe_html(entry: Entry, document: Document) -> _Bulk:
    entry.canonical = document.canonical
    entry.noindex = not {"noindex", GOOGLE_NOINDEX}.isdisjoint(document.robots)
    entry.nofollow = "nofollow" in document.robots
    alternates = []
    for link in [link for link in document.links if link.rel]:
        if link.rel == "hreflang":
            alternates.append(tuple(link))
        elif link.rel == "refresh" and link.url != entry.url:
            entry.refresh = link.url
    barrier = barrier_of(document)
    entry.missing_phrase = barrier.words if barrier and barrier.kind is BarrierKind.MISSING else ""
    is_notice = entry.missing_phrase or is_error_page(entry.url)
    entry.is_indexable = not (entry.noindex or entry.refresh or is_notice or names_another_page(entry))
    bulk = _Bulk(
        title=_encoded(document.title),
        description=_encoded(document.description),
        anchors=b"" if entry.is_partial else orjson.dumps(document.anchors),
        alternates=_as_json(alternates),
    )
    if not entry.is_page:
        return bulk
    identity = identity_of(document)
    return bulk._replace(
        identity=identity.encode() if document.body else b"",
        twin_key=b"%d" % twin_key(entry.url, identity, {link.url for link in document.links}),
        sketch=array("I", phrase_sketch(document.main_text)).tobytes(),
    )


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
