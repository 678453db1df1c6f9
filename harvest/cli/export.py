"""Write a kept crawl again, with no network. Each record gains inlinks, its number of linking pages."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from scrapy.exporters import BaseItemExporter
from scrapy.settings import default_settings
from scrapy.utils.misc import load_object

from harvest import settings
from harvest.atomicfile import STDOUT, StagedFile, writing
from harvest.cli.crawls import add_crawl_arguments
from harvest.errors import ConfigError, suggest
from harvest.exporters.selection import is_wanted
from harvest.exporters.tables import TableExporter, site_feed_defaults
from harvest.storage.crawls import open_crawl
from harvest.storage.inlinks import Inlinks

_EXPORTERS = {"json": default_settings.FEED_EXPORTERS_BASE["json"], **settings.FEED_EXPORTERS}


def add_arguments(parser: ArgumentParser) -> None:
    add_crawl_arguments(parser)
    parser.add_argument(
        "-O", dest="outputs", metavar="FILE[:FORMAT]", action="append", required=True,
        help="a file to replace, or - for stdout; repeatable",
    )  # fmt: skip
    parser.add_argument("--only", choices=("all", "pages", "new", "changes"), help="which records to write")


def run(options: Namespace) -> None:
    outputs = [_file_and_format(output) for output in options.outputs]
    if len({file for file, _ in outputs}) < len(outputs):
        raise ConfigError("-O names one file twice")
    with open_crawl(options.place, options.host) as crawl, ExitStack() as stack:
        defaults = site_feed_defaults(crawl.summary["start_url"])
        files = [stack.enter_context(StagedFile(file)) for file, _ in outputs]
        exporters = [_exporter(name, staged, defaults) for (_, name), staged in zip(outputs, files, strict=True)]
        inlinks = Inlinks(crawl).counts
        with writing(" or ".join(file for file, _ in outputs)):
            for exporter in exporters:
                exporter.start_exporting()
            for record in (snapshot.record for snapshot in crawl if not snapshot.is_hop):
                record["inlinks"] = inlinks[record["url"]]
                for (_, name), exporter in zip(outputs, exporters, strict=True):
                    if is_wanted(record, options.only, name):
                        exporter.export_item(record)
            for exporter, staged in zip(exporters, files, strict=True):
                exporter.finish_exporting()
                staged.prepare()
        for staged in files:
            staged.publish()
    if named := [file for file, _ in outputs if file != STDOUT]:
        print(f"wrote {', '.join(named)}", file=sys.stderr)


def _file_and_format(output: str) -> tuple[str, str]:
    file, colon, name = output.rpartition(":")
    if not colon or "/" in name or "." in name:
        file, name = output, Path(output).suffix[1:]
    if name.lower() not in _EXPORTERS:
        raise ConfigError(f"{output}: unknown format {name!r}; {suggest(name, _EXPORTERS)}")
    return STDOUT if file == "-" else file, name.lower()


def _exporter(name: str, staged: StagedFile, defaults: dict[str, Any]) -> BaseItemExporter:
    cls = load_object(_EXPORTERS[name])
    exporter: BaseItemExporter = cls(
        staged.file, encoding="utf-8", **(defaults if issubclass(cls, TableExporter) else {})
    )
    return exporter
