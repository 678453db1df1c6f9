"""A whole site, as the rules see it."""

import os
import sys
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, MutableMapping
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import Any
from urllib.parse import unquote

from protego import Protego

from harvest.audit.findings import Collector
from harvest.audit.readings import Entry, Reading
from harvest.audit.shelf import Shelf, sharer
from harvest.audit.targets import SOFT_404, TargetStatus, judge
from harvest.crawl.folder import Folder, file_name_of
from harvest.crawl.links import count_inlinks
from harvest.crawl.scope import Scope
from harvest.extract.document import Link
from harvest.extract.urls import origin_of, redirect_chain
from harvest.recognise.likeness import twins_of


class Site:
    def __init__(self, summary: dict[str, Any], readings: Iterable[Reading]) -> None:
        self.summary = summary
        self.home: str = summary["home"]
        self.folder: str | None = summary.get("folder")
        self.entries: dict[str, Entry] = {}  # of every URL that was asked for
        self.fragments: dict[str, set[str]] = defaultdict(set)  # those that links name, for each URL
        self.page_faults: dict[str, Collector] = {}  # by the name of the rule
        self._origin = origin_of(self.home)
        self._scope = Scope(summary.get("scope", "site"), [summary.get("start_url", self.home), self.home])
        self._shelf, self._shared = Shelf(), sharer()
        for reading in readings:
            self._add(reading)
        if text := summary.get("robots"):
            # The findings are about search engines, which robots.txt may treat otherwise than harvest.
            robots = Protego.parse(text)
            for url, entry in self.entries.items():
                if url.startswith(f"{self._origin}/"):
                    entry.is_disallowed = not robots.can_fetch(url, "Googlebot")
        keys = ((entry.url, entry.twin_key) for entry in self.entries.values() if entry.is_page)
        self.originals = twins_of(keys, prefers_file_names=bool(self.folder))
        self.pages = [entry for entry in self.entries.values() if entry.is_page and entry.url not in self.originals]
        self.pages.sort(key=lambda page: page.url)

    def _add(self, reading: Reading) -> None:
        entry = reading.entry
        if (known := self.entries.get(entry.url)) and (known.is_page or not _is_read(entry)):
            return
        if known:
            entry.is_record, entry.change = known.is_record and entry.kind != "page", known.change
        self._shrink(entry)
        self.entries[entry.url] = entry
        for url, names in reading.fragments.items():
            self.fragments[url].update(names)
        for name, fault in reading.faults:
            if name not in self.page_faults:
                self.page_faults[name] = Collector(name)
            self.page_faults[name].add(fault, entry.url)

    def _shrink(self, entry: Entry) -> None:
        entry.move_to(self._shelf)
        entry.url, entry.canonical = sys.intern(entry.url), entry.canonical and sys.intern(entry.canonical)
        entry.kind, entry.change, entry.size = map(self._shared, (entry.kind, entry.change, entry.size))

    def free_what_rules_need(self) -> None:
        """The report has better use for the memory."""
        for name in ("targets", "distinct_pages", "sources", "judged_links"):
            vars(self).pop(name, None)

    def is_on_site(self, url: str) -> bool:
        return url.startswith(f"{self._origin}/") or (
            self.summary.get("scope") != "web" and self._scope.is_on_site(url)
        )

    def local(self, url: str) -> str:
        """A URL of the site without its host."""
        return url.removeprefix(self._origin) if url.startswith(f"{self._origin}/") else url

    def short(self, url: str) -> str:
        """The same for people."""
        return unquote(self.local(url))

    @cached_property
    def files(self) -> Folder | None:
        """The folder, if it is still at hand."""
        return Folder(self.folder, self.summary["base_url"]) if self.folder and os.path.isdir(self.folder) else None

    def file_of(self, url: str) -> str | None:
        if not self.folder or not url.startswith(base_url := self.summary["base_url"]):
            return None
        entry = self.entries.get(url)
        return os.path.normpath(os.path.join(self.folder, (entry and entry.file) or file_name_of(url, base_url)))

    def hops(self, url: str) -> list[str]:
        """The URL and each one that it redirects to in turn. In a loop, the last one stands there twice."""
        return redirect_chain(url, self._redirect_target)

    def _redirect_target(self, url: str) -> str | None:
        entry = self.entries.get(url)
        return entry.location if entry and entry.kind == "redirect" else None

    def way_from(self, url: str) -> list[str]:
        """As `hops`, but also through the pages that send visitors on."""
        return redirect_chain(url, lambda each: self._redirect_target(each) or self._refresh_target(each))

    def _refresh_target(self, url: str) -> str | None:
        entry = self.entries.get(url)
        return entry.refresh if entry else None

    def destination(self, url: str) -> str:
        """Where a visitor ends up, by the URL that the audit uses for that page."""
        last = self.hops(url)[-1]
        return self.originals.get(last, last)

    @cached_property
    def sources(self) -> list[Entry]:
        """The pages, stylesheets and sitemaps."""
        others = [entry for entry in self.entries.values() if not entry.is_page and entry.targets]
        return self.pages + sorted(others, key=lambda entry: entry.url)

    @cached_property
    def distinct_pages(self) -> list[Entry]:
        """Of those that are meant for search results, one of each set of exact copies."""
        pages = [page for page in reversed(self.pages) if page.is_indexable]
        stand_ins: dict[str, Entry | None] = {}
        for copies in sharing(pages, "identity"):
            stand_ins |= {each.url: None for each in copies} | {copies[0].url: copies[-1]}
        return [kept for page in pages if (kept := stand_ins.get(page.url, page))]

    @cached_property
    def targets(self) -> set[str]:
        """Every URL that the site refers to."""
        return set(map(sys.intern, chain.from_iterable(each.targets for each in self.sources)))

    def links_to(self, urls: Iterable[str], sources: Iterable[Entry] | None = None) -> Iterator[tuple[Entry, Link]]:
        """Each reference to one of the URLs, with the page, stylesheet or sitemap that holds it."""
        wanted = self.targets.intersection(urls)
        for source in (self.sources if sources is None else sources) if wanted else ():
            if not wanted.isdisjoint(source.targets):
                yield from ((source, link) for link in source.references_to(wanted))

    @cached_property
    def verdicts(self) -> dict[str, TargetStatus]:
        """For each target that does not simply work."""
        return judge(self)

    @cached_property
    def judged_links(self) -> list[tuple[Entry, Link, TargetStatus]]:
        """Without those on a page that says it is missing, where there is nothing to mend."""
        missing = {url for url, verdict in self.verdicts.items() if verdict.kind == SOFT_404}
        sources = (source for source in self.sources if source.url not in missing)
        links = self.links_to(self.verdicts, sources)
        return [(source, self._shared(link), self.verdicts[link.url]) for source, link in links]

    @cached_property
    def moved(self) -> dict[str, str]:
        redirects = (entry.url for entry in self.entries.values() if entry.kind == "redirect")
        return {url: self.destination(url) for url in chain(redirects, self.originals)}

    def _visited_from(self, page: Entry) -> Iterable[str]:
        moved, links = self.moved, page.links
        return links if moved.keys().isdisjoint(links) else {moved.get(url, url): 0 for url in links}.keys()

    @cached_property
    def inlinks(self) -> Counter[str]:
        """For each URL, the number of other pages that link to it, directly or through redirects."""
        return count_inlinks(((page.url, page.links) for page in self.pages), self.moved)

    @cached_property
    def parents(self) -> dict[str, str]:
        """For each page that clicks can reach, the one before it on a shortest way from the start page."""
        parents: dict[str, str] = {}
        self.walk(self.destination(self.home), parents)
        return parents

    def walk(self, start: str, parents: MutableMapping[str, str]) -> int:
        """Add the pages that clicks lead to and that `parents` lacks. Returns their number."""
        parents[start], queue = "", [start] if start in self.entries else []
        for url in queue:
            for target in self._visited_from(self.entries[url]):
                if target not in parents and (entry := self.entries.get(target)) and entry.is_page:
                    parents[target] = url
                    queue.append(target)
        return len(queue)

    @cached_property
    def depths(self) -> dict[str, int]:
        """The clicks from the start page."""
        depths: dict[str, int] = {}
        for url, parent in self.parents.items():
            depths[url] = depths[parent] + (not self.entries[parent].refresh) if parent else 0
        return depths

    def sitemap_links(self) -> Iterator[tuple[Entry, Link]]:
        for sitemap in (each for each in self.sources if each.is_sitemap):
            links = sitemap.references_to(set(filter(self.is_on_site, sitemap.targets)))
            yield from ((sitemap, link) for link in links if link.element == "sitemap")


def sharing(pages: list[Entry], field: str) -> list[list[Entry]]:
    """The groups that have one value in the field. Most values are alone in their hash slot, and are never kept."""
    filled = bytearray(16 * len(pages))
    slots = array("q", (hash(value) % len(filled) if value else -1 for value in map(attrgetter(field), pages)))
    for slot in slots:
        if slot >= 0 and filled[slot] < 2:
            filled[slot] += 1
    groups: dict[Any, list[Entry]] = defaultdict(list)
    for page, slot in zip(pages, slots, strict=True):
        if slot >= 0 and filled[slot] > 1:
            groups[getattr(page, field)].append(page)
    return [group for group in groups.values() if len(group) > 1]


def _is_read(entry: Entry) -> bool:
    """A stylesheet that a page also links to is both a record, which was only measured, and a check."""
    return bool(entry.targets) or entry.anchors is not None
