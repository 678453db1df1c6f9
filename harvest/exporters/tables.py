"""WebFetch's formats, and csv, as item exporters."""

import codecs
import marshal
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import IO, Any, ClassVar, Self

from scrapy.crawler import Crawler
from scrapy.exporters import BaseItemExporter

from harvest.components.context import context_of
from harvest.extract.urls import authority_of
from harvest.formats.dataset import Dataset, infer_wk_names
from harvest.formats.options import output_options
from harvest.formats.registry import WRITERS
from harvest.formats.values import as_text
from harvest.items import Hit, Record


def site_feed_defaults(start_url: str) -> dict[str, Any]:
    return {"title": authority_of(start_url), "link": start_url, "wk_names": {"category": "change"}}


class _Spool:
    """Records on disk. A table's heading names every column, so no row can be written before the last item."""

    def __init__(self) -> None:
        self.fields: dict[str, None] = {}
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._sizes: list[int] = []

    def append(self, values: dict[str, str | None]) -> None:
        self.fields.update(dict.fromkeys(values))
        self._sizes.append(self._file.write(marshal.dumps(values)))

    def __len__(self) -> int:
        return len(self._sizes)

    def __iter__(self) -> Iterator[Sequence[str | None]]:
        self._file.seek(0)
        for size in self._sizes:
            yield list(map(marshal.loads(self._file.read(size)).get, self.fields))

    def close(self) -> None:
        self._file.close()


class TableExporter(BaseItemExporter):
    """`item_export_kwargs` are the options of harvest.formats.options. They override the spider's `feed_defaults`."""

    format: ClassVar[str]

    def __init__(self, file: IO[bytes], **kwargs: Any) -> None:
        super().__init__(dont_fail=True, **kwargs)
        output_options(self._kwargs)
        self._file = file
        self._spool = _Spool()
        self._name = ""
        self._defaults: dict[str, Any] = {}
        self._class_wk_names: dict[str, str] = {}
        self._is_plain = False

    @classmethod
    def from_crawler(cls, crawler: Crawler, file: IO[bytes], **kwargs: Any) -> Self:
        exporter = cls(file, **kwargs)
        exporter._name = crawler.spider.name if crawler.spider else ""
        exporter._defaults = context_of(crawler).feed_defaults
        return exporter

    def export_item(self, item: Any) -> None:
        self._class_wk_names = getattr(type(item), "wk_names", self._class_wk_names)
        self._is_plain = isinstance(item, Record)
        pairs = item.items() if self._is_plain and not self.fields_to_export else self.get_serialized_fields(item)
        values = {str(name): None if value is None else as_text(value) for name, value in pairs}
        if isinstance(item, Hit) and self.format != "csv" and not self.fields_to_export:
            # It turns false on the next run, which would change a feed whose hits are the same.
            values.pop("new", None)
        self._spool.append(values)

    def finish_exporting(self) -> None:
        spider_defaults = {"title": self._name, **self._defaults}
        options = output_options(spider_defaults | self._kwargs)
        if self.format != "html" and "num_links" not in self._kwargs:
            options = replace(options, num_links=None)
        if isinstance(self.fields_to_export, list | tuple):
            self._spool.fields = dict.fromkeys(self.fields_to_export)
        fields = list(self._spool.fields)
        named = self._class_wk_names | (options.wk_names or {})
        wk_names = infer_wk_names(fields) | {name: field for name, field in named.items() if field in fields}
        summary = wk_names.get("summary")
        is_plain = summary != "raw" if self._is_plain else summary == "description" and "summary" not in named
        data = Dataset(fields, wk_names, self._spool, plain_summary=is_plain)  # type: ignore[arg-type]
        encoding = self.encoding or "utf-8" if self.format == "csv" else "utf-8"
        try:
            for piece in codecs.iterencode(WRITERS[self.format](data, options), encoding, "replace"):
                self._file.write(piece)
        finally:
            self._spool.close()


class HtmlExporter(TableExporter):
    format = "html"


class XmlExporter(TableExporter):
    format = "xml"


class RdfExporter(TableExporter):
    format = "rdf"


class RssExporter(TableExporter):
    format = "rss"


class AtomExporter(TableExporter):
    format = "atom"


class WfExporter(TableExporter):
    format = "wf"


class CsvExporter(TableExporter):
    format = "csv"
