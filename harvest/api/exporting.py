"""A stored crawl as files."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from functools import partial
from os import PathLike
from pathlib import Path
from typing import IO, NamedTuple

import orjson

from harvest.atomicfile import STDOUT, StagedFile, publish_together, writing
from harvest.errors import ConfigError, suggest
from harvest.formats.registry import TABLE_FORMATS
from harvest.formats.selection import is_wanted
from harvest.formats.sitemap import Sitemap, SitemapFile
from harvest.formats.spooling import Table, site_feed_defaults
from harvest.items import Record
from harvest.storage.crawls import StoredCrawl, cap_of, inlinks_of, open_crawl
from harvest.storage.rowstore import RowStore, StoredRow
from harvest.storage.runs import FinishedRun

logger = logging.getLogger(__name__)

_LINES = ("jsonl", "jsonlines", "jl")
FORMATS = (*TABLE_FORMATS, *_LINES, "json", "ntv", "sitemap")
SELECTIONS = ("all", "pages", "new", "changes")
_PLACEHOLDER = re.compile(r"%\((\w+)\)s")


class _Output(NamedTuple):
    add: Callable[[Record], object]
    finish: Callable[[], object]


def export(
    place: str | PathLike[str], /, *outputs: str | PathLike[str], only: str | None = None, host: str | None = None
) -> list[str]:
    """Replace each output, named as FILE or FILE:FORMAT, and return the files' names. `place` may be a Redis URL."""
    if not outputs:
        raise ConfigError("name at least one file to write")
    if only not in {None, *SELECTIONS}:
        raise ConfigError(f"only: {only!r} is not known; {suggest(str(only), SELECTIONS)}")
    now = datetime.now(UTC)
    formats = dict(_file_and_format(str(output), now) for output in outputs)
    if len({Path(file).resolve() for file in formats}) < len(outputs):
        raise ConfigError("-O names one file twice")
    with open_crawl(str(place), host) as crawl, ExitStack() as stack:
        start_url = crawl.summary["start_url"]
        if cap := cap_of(crawl.summary):
            logger.warning("this is part of the site: the crawl %s", cap)
        if "md" in formats.values() and not crawl.summary.get("markdown"):
            raise ConfigError(
                f"md: the crawl of {start_url} has no Markdown; run its command again with -a markdown=yes, then export"
            )
        files = [
            stack.enter_context((SitemapFile if name == "sitemap" else StagedFile)(file))
            for file, name in formats.items()
        ]
        with writing(" or ".join(formats)):
            rows = None if "://" in str(place) or only == "pages" else _rows_of(Path(place).expanduser(), crawl, stack)
            _write(crawl, rows, list(zip(formats.values(), files, strict=True)), only)
        publish_together(files)
    return [file for file in formats if file != STDOUT]


def _rows_of(folder: Path, crawl: StoredCrawl, stack: ExitStack) -> RowStore | None:
    """The table, if the last run had [fields]."""
    rows = stack.enter_context(closing(RowStore(folder, is_written=False)))
    return rows if rows.summary.get("run") == crawl.summary["run"] else None


def _write(crawl: StoredCrawl, rows: RowStore | None, files: list[tuple[str, StagedFile]], only: str | None) -> None:
    outputs = [(name, _open(name, staged, crawl, rows, only)) for name, staged in files]
    for record in map(StoredRow.unpack, rows) if rows else _records_of(crawl):
        for name, output in outputs:
            if is_wanted(record, only, name):
                output.add(record)
    for _, output in outputs:
        output.finish()


def _records_of(crawl: StoredCrawl) -> Iterator[Record]:
    inlinks = inlinks_of(crawl).counts
    for record in (snapshot.record for snapshot in crawl if not snapshot.is_hop):
        record["inlinks"] = inlinks[record["url"]]
        yield record


def _file_and_format(output: str, now: datetime) -> tuple[str, str]:
    file, colon, name = output.rpartition(":")
    if not colon or "/" in name or "." in name:
        file, name = output, Path(output).suffix[1:]
    if "://" in file:
        raise ConfigError("-O: harvest export writes local files; only a crawl can upload")
    if name.lower() not in FORMATS:
        raise ConfigError(f"{output}: unknown format {name!r}; {suggest(name, FORMATS)}")
    # As Scrapy spells them
    values = {"time": now.isoformat(timespec="seconds").replace(":", "-"), "name": "site"}
    if unknown := set(_PLACEHOLDER.findall(file)) - set(values):
        raise ConfigError(f"{output}: %({unknown.pop()})s is neither %(time)s nor %(name)s")
    return STDOUT if file == "-" else _PLACEHOLDER.sub(lambda found: values[found[1]], file), name.lower()


def _open(name: str, staged: StagedFile, crawl: StoredCrawl, rows: RowStore | None, only: str | None) -> _Output:
    start_url = crawl.summary["start_url"]
    if name in _LINES:
        return _Output(lambda record: staged.file.write(orjson.dumps(record) + b"\n"), staged.file.flush)
    if name in TABLE_FORMATS:
        table = Table(name, {"only": only, "file_name": Path(staged.name).name})

        def finish() -> None:
            table.add_earlier((rows or crawl).earlier_changes() if isinstance(crawl, FinishedRun) else ())
            table.write(staged.file, site_feed_defaults(start_url))

        return _Output(table.add, finish)
    if isinstance(staged, SitemapFile):
        sitemap = Sitemap(start_url)
        return _Output(sitemap.add, partial(sitemap.write, staged.file, staged.open_part))
    return _through_scrapy(name, staged.file)


def _through_scrapy(name: str, file: IO[bytes]) -> _Output:
    """Importing Scrapy takes longer than exporting a thousand pages, so the other formats do without it."""
    from scrapy.exporters import JsonItemExporter

    from harvest.exporters.streams import NtvExporter

    exporter = (JsonItemExporter if name == "json" else NtvExporter)(file, encoding="utf-8")  # type: ignore[arg-type]
    exporter.start_exporting()
    return _Output(exporter.export_item, exporter.finish_exporting)
