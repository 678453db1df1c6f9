"""The audit of a folder, read straight from its files. Without Scrapy and a state, it takes a fraction of the time."""

from collections.abc import Iterator
from copy import copy
from datetime import UTC, datetime
from itertools import chain

from protego import Protego

from harvest.audit.auditing import Audit
from harvest.audit.readings import Entry, Reading, read_snapshot
from harvest.audit.registry import Rules
from harvest.crawl.causes import Cause
from harvest.crawl.folder import FileAnswer, FileError, Folder
from harvest.crawl.snapshot import Snapshot
from harvest.errors import HarvestError
from harvest.extract.document import Document
from harvest.extract.markup import one_line
from harvest.extract.reading import read
from harvest.extract.sitemaps import read_sitemap
from harvest.extract.urls import resolve
from harvest.items import Resource
from harvest.parallel import map_batches

MAX_FILE_SIZE = 52_428_800  # the limit for sitemaps

_BATCH_SIZE = 12
_STYLESHEET = "text/css"
_RECORD_KEYS = ("title", "description", "keywords", "canonical", "lang")


def audit_folder(folder: Folder, rules: Rules) -> Audit:
    summary = {
        **dict.fromkeys(("home", "start_url"), folder.start_url),
        "folder": str(folder.path),
        "base_url": folder.base_url,
        "finished_at": datetime.now(UTC).isoformat(timespec="seconds"),
    }
    summary["robots"] = robots_text(folder)
    return Audit(summary, _FolderReader(folder, rules).readings(), rules)


def robots_text(folder: Folder) -> str:
    """A folder's robots.txt hides no file from harvest, but at the top of a host it will from search engines."""
    if folder.base_url.count("/") > 3:
        return ""
    return folder.answer(f"{folder.base_url}robots.txt").read(MAX_FILE_SIZE).decode("utf-8-sig", errors="replace")


class _FolderReader:
    def __init__(self, folder: Folder, rules: Rules) -> None:
        self._folder = folder
        self._page_rules = [rule for rule in rules.values() if rule.is_for_pages]
        self._pages: dict[str, Entry] = {}  # by file name
        self._sitemaps = {url for url in [f"{folder.base_url}sitemap.xml"] if folder.answer(url).path}
        named = Protego.parse(robots_text(folder)).sitemaps
        self._sitemaps.update(filter(None, (resolve(folder.base_url, each) for each in named)))

    def readings(self) -> Iterator[Reading]:
        """Every page, and then whatever they refer to."""
        urls = self._folder.page_urls()
        seen, wanted = set(urls), self._sitemaps.copy()
        for reading in chain.from_iterable(map_batches(self._read_pages, urls, _BATCH_SIZE)):
            entry = reading.entry
            if entry.file:
                self._pages[entry.file] = entry
            wanted.update(entry.targets, [entry.location or entry.url])
            yield reading
        queue = sorted(wanted - seen)
        seen |= wanted
        for url in queue:
            if reading_of_target := self._read_target(url):
                entry = reading_of_target.entry
                further = {*entry.targets, entry.location or url} - seen
                seen |= further
                queue += sorted(further)
                yield reading_of_target

    def _read_pages(self, urls: list[str]) -> list[Reading]:
        return [self._read(url, self._answer(url), is_record=True) for url in urls]

    def _answer(self, url: str) -> FileAnswer | FileError:
        try:
            return self._folder.answer(url)
        except FileError as error:
            return error

    def _read_target(self, url: str) -> Reading | None:
        answer = self._answer(url)
        if isinstance(answer, FileError):
            return None if answer.cause is Cause.OUTSIDE_FOLDER else self._read(url, answer, is_record=False)
        if page := self._pages.get(answer.name):
            entry = copy(page)
            entry.url = url
            return Reading(entry)
        return self._read(url, answer, is_record=False)

    def _read(self, url: str, answer: FileAnswer | FileError, *, is_record: bool) -> Reading:
        if isinstance(answer, FileError):
            return Reading(Entry(url, "error", error=str(answer), cause=answer.cause, is_record=False))
        record = Resource.blank(url, 0, kind="file", status=answer.status, size=answer.size)
        record["content_type"] = answer.content_type
        snapshot = Snapshot(record)
        if answer.location:
            record.update(kind="redirect", location=answer.location)
        elif answer.status != 200:
            record.update(kind="error", error="no such file", cause=Cause.GONE)
        elif answer.content_type.startswith(("image/", "video/", "audio/")):
            record["kind"], is_record = "media", True
        else:
            try:
                snapshot.document = self._document(url, answer)
            except HarvestError as error:
                cause = Cause.BAD_SITEMAP if url in self._sitemaps else Cause.UNREADABLE
                record.update(kind="error", error=str(error), cause=getattr(error, "cause", cause))
        links = snapshot.document.links if snapshot.document and url in self._sitemaps else ()
        if answer.is_page and (document := snapshot.document):
            record.update({name: getattr(document, name) for name in _RECORD_KEYS}, kind="page")
            record.update(noindex="noindex" in document.robots, text=one_line(document.body))
        self._sitemaps.update(link.url for link in links if link.element == "sitemapindex")
        reading = read_snapshot(snapshot, self._page_rules, is_record=is_record)
        reading.entry.file = answer.name
        return reading

    def _document(self, url: str, answer: FileAnswer) -> Document | None:
        if url in self._sitemaps and answer.path:
            return read_sitemap(answer.read(MAX_FILE_SIZE), url)
        if answer.is_page or answer.content_type == _STYLESHEET:
            return read(answer.read(MAX_FILE_SIZE), url, {"content-type": answer.content_type})
        return None
