"""What a kept crawl says about its site."""

import heapq
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from hashlib import blake2b
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from harvest.extract.document import MEDIA
from harvest.items import Resource
from harvest.storage.crawls import StoredCrawl
from harvest.storage.inlinks import Inlinks

# Search engines cut them at about these lengths.
MAX_TITLE = 60
MAX_DESCRIPTION = 160

TOP = 10
TOP_STEMS = 40


class Entry(NamedTuple):
    """The part of a record that the report shows. Texts and stems would not fit in memory."""

    url: str
    title: str
    description: str
    size: int
    load_time: float
    depth: int
    inlinks: int
    change: str


class Fault(NamedTuple):
    url: str
    reason: str
    inlinks: int
    sources: list[str]


class Audit:
    def __init__(self, crawl: StoredCrawl) -> None:
        self.summary = crawl.summary
        self._inlinks = Inlinks(crawl)
        self.pages: list[Entry] = []
        self.media: list[Entry] = []
        self.removed: list[Entry] = []
        self.stale: list[Fault] = []
        self.stems: Counter[str] = Counter()
        self._indexable: list[Entry] = []
        self._copies: dict[bytes, list[Entry]] = defaultdict(list)
        errors: list[Fault] = []
        embedded: set[str] = set()
        for snapshot in crawl:
            record = snapshot.record
            embedded.update(snapshot.votes(MEDIA))
            entry = self._entry(record)
            if entry.change == "removed":
                self.removed.append(entry)
            elif entry.change == "stale":
                self.stale.append(self._fault(entry.url, record["error"]))
            if record["kind"] == "page":
                self._add_page(entry, record)
            elif record["kind"] == "media":
                self.media.append(entry)
            elif record["kind"] == "error" and (entry.inlinks or entry.change != "removed"):
                errors.append(self._fault(entry.url, record["error"]))

        errors += [self._fault(url, "redirect loop") for url in self._inlinks.redirects if self._is_loop(url)]
        errors.sort(key=lambda fault: -fault.inlinks)
        self.traps = [fault for fault in errors if fault.reason.startswith("trap")]
        broken = [fault for fault in errors if not fault.reason.startswith("trap")]
        media = {self._inlinks.chain(url)[-1] for url in embedded}
        self.broken_links = [fault for fault in broken if fault.url not in media]
        self.broken_media = [fault for fault in broken if fault.url in media]

    def _entry(self, record: Resource) -> Entry:
        texts = (record[name] or "" for name in ("url", "title", "description"))
        measures = (record[name] or 0 for name in ("size", "load_time", "depth"))
        return Entry._make([*texts, *measures, self._inlinks.counts[record["url"]], record.get("change", "")])

    def _fault(self, url: str, reason: str) -> Fault:
        return Fault(url, reason, self._inlinks.counts[url], self._inlinks.sources.get(url, []))

    def _is_loop(self, url: str) -> bool:
        return bool(self._inlinks.counts[url]) and self._inlinks.chain(url)[-1] in self._inlinks.redirects

    def _add_page(self, page: Entry, record: Resource) -> None:
        self.pages.append(page)
        self.stems.update(record["stems"] or {})
        # A page that keeps search engines out need not please them.
        if not record["noindex"]:
            self._indexable.append(page)
            if record["text"]:
                self._copies[blake2b(f"{page.title}\n{record['text']}".encode(), digest_size=16).digest()].append(page)

    def redirects(self, *, chained: bool) -> list[tuple[Fault, list[str]]]:
        """Each redirect that a page links to, with its hops."""
        linked = (url for url in self._inlinks.redirects if self._inlinks.counts[url] and not self._is_loop(url))
        chains = map(self._inlinks.chain, linked)
        found = [(self._fault(chain[0], ""), chain[1:]) for chain in chains if (len(chain) > 2) == chained]
        return sorted(found, key=lambda each: (-len(each[1]), -each[0].inlinks))

    def lacking(self, field: str) -> list[Entry]:
        return _by_inlinks(page for page in self._indexable if not getattr(page, field))

    def overlong(self, field: str, limit: int) -> list[Entry]:
        return _by_inlinks(page for page in self._indexable if len(getattr(page, field)) > limit)

    def sharing(self, field: str) -> list[list[Entry]]:
        groups = defaultdict(list)
        for page in self._indexable:
            if text := getattr(page, field):
                groups[text].append(page)
        return _largest_first(groups.values())

    def duplicate_pages(self) -> list[list[Entry]]:
        return _largest_first(self._copies.values())

    def changed(self, change: str) -> list[Entry]:
        return [page for page in self.pages if page.change == change]

    def top_stems(self) -> list[tuple[str, int]]:
        return heapq.nlargest(
            TOP_STEMS, (each for each in self.stems.items() if not each[0].isdigit()), key=lambda each: each[1]
        )


def top(entries: list[Entry], field: str) -> list[Entry]:
    return heapq.nlargest(TOP, entries, key=attrgetter(field))


def histogram(values: Iterable[float], edges: list[float], label: Callable[[float], str]) -> list[tuple[str, int]]:
    """The buckets from the first to the last that has any value."""
    counts = Counter(bisect_right(edges, value) for value in values)
    names = [f"under {label(edges[0])}", *(f"{label(low)} to {label(high)}" for low, high in pairwise(edges))]
    names.append(f"{label(edges[-1])} or more")
    return [(names[bucket], counts[bucket]) for bucket in range(min(counts, default=0), max(counts, default=-1) + 1)]


def _by_inlinks(pages: Iterable[Entry]) -> list[Entry]:
    return sorted(pages, key=lambda page: -page.inlinks)


def _largest_first(groups: Iterable[list[Entry]]) -> list[list[Entry]]:
    return sorted((group for group in groups if len(group) > 1), key=lambda group: -len(group))
