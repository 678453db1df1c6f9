"""Feed exports that replace their files only after a good run, and then all together."""

import csv
import logging
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Self
from urllib.parse import urlsplit

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, NotConfigured
from scrapy.extensions.feedexport import FeedExporter, FeedSlot
from w3lib.url import file_uri_to_path

from harvest.atomicfile import StagedFile, writing
from harvest.components.outcome import outcome_of
from harvest.errors import ConfigError, HarvestError, suggest
from harvest.exporters.selection import OnlyFilter
from harvest.formats.options import output_options

logger = logging.getLogger("harvest")

_APPENDED_AS_BYTES = {"jsonl", "jsonlines", "jl", "marshal", "pickle"}
_FILE_OPTIONS = ("mode", "group", "backup", "only")


class AtomicFileStorage:
    """Stages a local feed. FeedPublisher puts it in place."""

    def __init__(self, uri: str, *, feed_options: dict[str, Any] | None = None) -> None:
        feed_options = feed_options or {}
        self.path = Path(file_uri_to_path(uri) if uri.startswith("file:") else uri)
        self.staged: StagedFile | None = None
        self._format = feed_options.get("format")
        self._options = output_options({name: feed_options.get(name) for name in _FILE_OPTIONS}, f"{uri}: ")
        # Scrapy appends unless told otherwise, which only ever suited the formats of one record a line.
        self.appends = not feed_options.get("overwrite", self._format not in _APPENDED_AS_BYTES)
        if self.appends and self._format not in {*_APPENDED_AS_BYTES, "csv"}:
            raise ConfigError(f"{uri}: {self._format} cannot be appended to; replace the file with -O, or use jsonl")

    def open(self, spider: Spider) -> IO[bytes]:
        self.staged = StagedFile(self.path, self._options)
        if self.appends and self._format in _APPENDED_AS_BYTES and self.path.is_file():
            with self.path.open("rb") as earlier:
                shutil.copyfileobj(earlier, self.staged.file)
                earlier.seek(max(earlier.tell() - 1, 0))
                if self._format in {"jsonl", "jsonlines", "jl"} and earlier.read() not in {b"", b"\n"}:
                    self.staged.file.write(b"\n")
        return self.staged.file

    def earlier_rows(self) -> Iterator[dict[str, str]]:
        """A csv file is appended to by writing it anew, as the new rows may bring new columns."""
        if self.appends and self._format == "csv" and self.path.is_file():
            csv.field_size_limit(sys.maxsize)
            with self.path.open(encoding="utf-8-sig", newline="") as earlier:
                try:
                    for row in (rows := csv.DictReader(earlier)):
                        if None in row:
                            raise csv.Error(f"line {rows.line_num} has more cells than the heading")
                        yield row
                except (UnicodeDecodeError, csv.Error) as error:
                    raise HarvestError(f"cannot append to {self.path}: {error}") from error

    def store(self, file: IO[bytes]) -> None:
        assert self.staged
        self.staged.prepare()


class FeedPublisher(FeedExporter):
    """Scrapy's feed exports, where any failure fails the run. Scrapy would log it and go on."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        publisher = cls(crawler)
        crawler.signals.connect(publisher.open_spider, signals.spider_opened)
        crawler.signals.connect(publisher.item_scraped, signals.item_scraped)
        return publisher

    def __init__(self, crawler: Crawler) -> None:
        self._all_slots: list[FeedSlot] = []
        try:
            super().__init__(crawler)
        except NotConfigured:
            if crawler.settings.getdict("FEEDS"):
                raise ConfigError("FEEDS cannot be used, for the reason logged above") from None
            raise

    def _exporter_supported(self, format_: str) -> bool:
        if format_ not in self.exporters:
            raise ConfigError(f"FEEDS: unknown format {format_!r}; {suggest(format_, self.exporters)}")
        return True

    def _storage_supported(self, uri: str, feed_options: dict[str, Any]) -> bool:
        if urlsplit(uri).scheme not in self.storages:
            raise ConfigError(f"{uri}: unknown format after the colon, or unknown scheme before it")
        self.filters[uri] = self._load_filter({"item_filter": OnlyFilter} | feed_options)
        return super()._storage_supported(uri, feed_options)

    def _start_new_batch(self, *args: Any, **kwargs: Any) -> FeedSlot:
        slot = super()._start_new_batch(*args, **kwargs)
        self._all_slots.append(slot)
        return slot

    @contextmanager
    def _guard(self, name: str) -> Iterator[None]:
        with self._outcome.guard(), writing(name):
            try:
                yield
            except (HarvestError, OSError):
                raise
            except Exception as error:
                raise HarvestError(f"cannot write {name}: {error!r}") from error

    def open_spider(self, spider: Spider) -> None:
        """Open the files now, so that an unwritable folder stops the run before its first request."""
        self._outcome = outcome_of(self.crawler)
        self._outcome.at_end(self._publish)
        with self._guard("the feeds"):
            super().open_spider(spider)
        for slot in self.slots:
            with self._guard(slot.uri):
                if slot.store_empty:
                    slot.start_exporting()
                for row in slot.storage.earlier_rows() if isinstance(slot.storage, AtomicFileStorage) else ():
                    slot.start_exporting()
                    slot.exporter.export_item(row)  # type: ignore[union-attr]
        if self._outcome.error:
            raise CloseSpider("failed")

    def item_scraped(self, item: Any, spider: Spider) -> None:
        try:
            super().item_scraped(item, spider)
        except Exception:
            with self._guard(" or ".join(slot.uri for slot in self.slots)):
                raise

    async def _close_slot(self, slot: FeedSlot, spider: Spider) -> None:
        if self._outcome.error:
            return
        with self._guard(slot.uri):
            if not isinstance(slot.storage, AtomicFileStorage):
                failures = f"feedexport/failed_count/{type(slot.storage).__name__}"
                await super()._close_slot(slot, spider)
                if self.crawler.stats.get_value(failures):
                    raise HarvestError(f"cannot store the {slot.format} feed, for the reason logged above")
            elif slot.storage.staged:
                slot.finish_exporting()
                slot.storage.store(self._get_file(slot))
                await self.crawler.signals.send_catch_log_async(signals.feed_slot_closed, slot=slot)

    async def _publish(self) -> None:
        assert self.crawler.spider
        await self.close_spider(self.crawler.spider)
        written: dict[str, list[str]] = {}
        for slot in self._all_slots:
            if isinstance(slot.storage, AtomicFileStorage) and (staged := slot.storage.staged):
                with self._guard(slot.uri):
                    if not self._outcome.error:
                        verb = "wrote" if staged.publish() else "unchanged:"
                        written.setdefault(verb, []).append(_shown(slot.storage.path))
                staged.discard()
        self._outcome.remarks += [f"{verb} {', '.join(paths)}" for verb, paths in written.items()]


def _shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
