"""Feed exports that replace their files only after a good run, and then all together."""

import asyncio
import logging
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, Self
from urllib.parse import quote, urlsplit

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, NotConfigured
from scrapy.extensions.feedexport import FeedExporter, FeedSlot, FeedStorageProtocol
from scrapy.extensions.postprocessing import PostProcessingManager
from scrapy.utils.conf import feed_complete_default_values_from_settings
from w3lib.url import file_uri_to_path

from harvest.arguments import Given
from harvest.atomicfile import Appender, StagedFile, writing
from harvest.components.context import context_of
from harvest.components.outcome import outcome_of
from harvest.config.secrets import VARIABLE
from harvest.errors import ConfigError, HarvestError, suggest, without_password
from harvest.exporters.ftp import FtpStorage
from harvest.exporters.selection import OnlyFilter
from harvest.exporters.streams import SitemapExporter
from harvest.formats.appending import CsvAppender, append_bytes, append_lines
from harvest.formats.options import CSV_DIALECT, output_options
from harvest.formats.sitemap import SitemapFile

_scrapy_logger = logging.getLogger(FeedExporter.__module__)

_LINES = {"jsonl", "jsonlines", "jl"}
_APPENDED_BY_DEFAULT = {*_LINES, "marshal", "pickle"}
_FILE_OPTIONS = ("mode", "group", "backup", "only")


class AtomicFileStorage:
    """Stages a local feed. FeedPublisher puts it in place."""

    def __init__(self, uri: str, *, feed_options: dict[str, Any] | None = None) -> None:
        self._feed = feed = feed_options or {}
        self.path = Path(file_uri_to_path(uri) if uri.startswith("file:") else uri)
        self.staged: StagedFile | None = None
        self._format = feed.get("format")
        self._options = output_options({name: feed.get(name) for name in _FILE_OPTIONS}, f"{uri}: ")
        # Scrapy appends unless told otherwise, which only ever suited the formats of one record a line.
        self.appends = not feed.get("overwrite", self._format not in _APPENDED_BY_DEFAULT)

    def open(self, spider: Spider) -> IO[bytes]:
        if self._format == "sitemap":
            self.staged = SitemapFile(self.path, self._options)
        else:
            self.staged = StagedFile(self.path, self._options, self._appender() if self.appends else None)
        return self.staged.file

    def _appender(self) -> Appender:
        # gzip, bzip2 and xz all read streams that follow each other as one.
        if self._feed.get("postprocessing") or self._format not in {*_LINES, "csv"}:
            return append_bytes
        given = self._feed.get("item_export_kwargs") or {}
        csv = output_options({name: given.get(name) for name in ("include_headers_line", *CSV_DIALECT)}).csv
        if self._format != "csv" or not csv.include_headers_line:
            return append_lines
        appender = CsvAppender(self.path, self._feed.get("encoding") or "utf-8", csv.dialect)
        if self.path.is_file():
            with self.path.open("rb") as earlier:
                appender.check(earlier)
        return appender

    def store(self, file: IO[bytes]) -> None:
        """A full batch waits for the end of the run like any other file."""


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
        _check_feeds(crawler)
        _scrapy_logger.addFilter(_hide_passwords)
        try:
            super().__init__(crawler)
        except NotConfigured:
            if crawler.settings.getdict("FEEDS"):
                raise ConfigError("FEEDS cannot be used, for the reason logged above") from None
            raise
        self.filters |= {uri: OnlyFilter(feed) for uri, feed in self.feeds.items() if "item_filter" not in feed}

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
        self._outcome.cleanup.callback(self._clean_up)
        _scrapy_logger.addFilter(self._fail_on_storage_error)
        with self._guard("the feeds"):
            super().open_spider(spider)
        self._all_slots += self.slots
        for slot in self.slots:
            with self._guard(slot.uri):
                if slot.store_empty:
                    slot.start_exporting()
        if self._outcome.error:
            raise CloseSpider("failed")

    def item_scraped(self, item: Any, spider: Spider) -> None:
        if self._outcome.error:
            return
        before = self.slots
        try:
            super().item_scraped(item, spider)
        except Exception:
            with self._guard(" or ".join(slot.uri for slot in self.slots)):
                raise
        for full, successor in zip(before, self.slots, strict=True):
            if full is not successor:
                self._all_slots.append(successor)
                # Scrapy would do this in a task whose errors nobody sees.
                self._finish(full)

    def _finish(self, slot: FeedSlot) -> None:
        with self._guard(slot.uri):
            if isinstance(slot.exporter, SitemapExporter) and isinstance(staged := _staged(slot), SitemapFile):
                slot.exporter.open_part = staged.open_part
            slot.finish_exporting()

    def _fail_on_storage_error(self, record: logging.LogRecord) -> bool:
        """Scrapy tells why a storage failed only in the log, with a traceback."""
        if record.exc_info and getattr(record, "spider", None) is self.crawler.spider:
            error = record.exc_info[1]
            self._outcome.fail(HarvestError(f"{record.getMessage()}: {without_password(str(error)) or repr(error)}"))
            return False
        return True

    async def _publish(self) -> None:
        """Finish the local files, upload the others, and only then put the local ones in place."""
        try:
            await self._finish_local_files()
            await self._upload()
            self._put_in_place()
        finally:
            _scrapy_logger.removeFilter(self._fail_on_storage_error)

    def _clean_up(self) -> None:
        """A run that fails after publishing, as when its state cannot be written, takes its files back."""
        with ExitStack() as steps:
            for staged in filter(None, map(_published_by, self._all_slots)):
                steps.callback(staged.discard)
                if self._outcome.error:
                    steps.callback(staged.withdraw)

    def _get_storage(self, uri: str, feed_options: dict[str, Any]) -> FeedStorageProtocol:
        """Only the storage gets the values of a URI's ${NAME}s. They are escaped just until it has split the URI."""
        secrets, values = context_of(self.crawler).run.secrets, {}

        def escaped(variable: re.Match[str]) -> str:
            value = secrets.fill_credential(Given(variable[0], "[actions] "), without_password(uri)).value
            values[quote(value, "")] = value
            return quote(value, "")

        storage = super()._get_storage(VARIABLE.sub(escaped, uri) if "://" in uri else uri, feed_options)
        for name, part in vars(storage).items() if values else ():
            if isinstance(part, str):
                setattr(storage, name, re.sub("|".join(map(re.escape, values)), lambda found: values[found[0]], part))
        return storage

    async def _finish_local_files(self) -> None:
        for uri, each in self.filters.items():
            with self._guard(uri):
                if isinstance(each, OnlyFilter) and not self._outcome.error:
                    each.check_fields()
        for slot in self.slots:
            # Scrapy starts and finishes an empty upload by itself, which must not happen twice.
            if (_staged(slot) or slot.itemcount) and not self._outcome.error:
                self._finish(slot)
            if _staged(slot) and not self._outcome.error:
                with self._guard(slot.uri):
                    if isinstance(slot.file, PostProcessingManager):
                        slot.file.close()
                await self.crawler.signals.send_catch_log_async(signals.feed_slot_closed, slot=slot)
                self.crawler.stats.inc_value(f"feedexport/success_count/{type(slot.storage).__name__}")
        # Scrapy closes full batches in tasks, and the last one may not have had its turn yet.
        await asyncio.sleep(0)
        for slot in self._all_slots:
            with self._guard(slot.uri):
                if (staged := _staged(slot)) and not self._outcome.error:
                    staged.prepare()

    async def _upload(self) -> None:
        assert self.crawler.spider
        self.slots = [slot for slot in self.slots if not _staged(slot) and not self._outcome.error]
        await self.close_spider(self.crawler.spider)
        if any(name.startswith("feedexport/failed_count/") for name in self.crawler.stats.get_stats()):
            self._outcome.fail(HarvestError("cannot store a feed"))

    def _put_in_place(self) -> None:
        written: dict[str, list[str]] = {}
        # An upload cannot always be taken back, so those come last.
        for slot in sorted(self._all_slots, key=lambda slot: not _staged(slot)):
            with self._guard(slot.uri):
                if self._outcome.error or not slot.exporter:
                    continue
                if staged := _staged(slot):
                    verb = "wrote" if staged.publish() else "unchanged:"
                    written.setdefault(verb, []).append(_shown(Path(staged.name)))
                elif slot.uri != "stdout:":
                    if isinstance(slot.storage, FtpStorage):
                        slot.storage.publish()
                    written.setdefault("wrote", []).append(without_password(slot.uri))
        self._outcome.remarks += [f"{verb} {', '.join(paths)}" for verb, paths in written.items()]


def _check_feeds(crawler: Crawler) -> None:
    formats, schemes = (crawler.settings.getwithbase(name) for name in ("FEED_EXPORTERS", "FEED_STORAGES"))
    for uri, feed in crawler.settings.getdict("FEEDS").items():
        if not schemes.get(urlsplit(str(uri)).scheme):
            raise ConfigError(
                f"{without_password(str(uri))}: unknown format after the colon, or unknown scheme before it"
            )
        name = feed_complete_default_values_from_settings(feed, crawler.settings, str(uri))["format"]
        if not formats.get(name):
            raise ConfigError(f"FEEDS: unknown format {name!r}; {suggest(name or '', formats)}")
        # Only a local CSV file can be written anew under one heading.
        scheme = urlsplit(str(uri)).scheme
        can_append = name in _APPENDED_BY_DEFAULT or scheme == "stdout" or (name == "csv" and scheme in {"", "file"})
        if not (feed.get("overwrite", True) or can_append):
            raise ConfigError(f"{uri}: {name} cannot be appended to; replace the file with -O, or use jsonl")


def _hide_passwords(record: logging.LogRecord) -> bool:
    record.msg, record.args = without_password(record.getMessage()), ()
    return True


def _staged(slot: FeedSlot) -> StagedFile | None:
    return slot.storage.staged if isinstance(slot.storage, AtomicFileStorage) else None


def _published_by(slot: FeedSlot) -> StagedFile | FtpStorage | None:
    return slot.storage if isinstance(slot.storage, FtpStorage) else _staged(slot)


def _shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
