"""The formats that need all records before they can write, as item exporters."""

from typing import IO, Any, ClassVar, Self

from scrapy.crawler import Crawler
from scrapy.exporters import BaseItemExporter

from harvest.components.context import context_of
from harvest.formats.spooling import Table
from harvest.items import Hit, Record, Resource


class TableExporter(BaseItemExporter):
    """`item_export_kwargs` are the options of harvest.formats.options. They override the spider's `feed_defaults`."""

    format: ClassVar[str]

    def __init__(self, file: IO[bytes], **kwargs: Any) -> None:
        super().__init__(dont_fail=True, **kwargs)
        self._table = Table(self.format, self._kwargs)
        self._file = file
        self._name = ""
        self._defaults: dict[str, Any] = {}
        self._earlier: list[Hit | Resource] = []

    @classmethod
    def from_crawler(cls, crawler: Crawler, file: IO[bytes], **kwargs: Any) -> Self:
        exporter = cls(file, **kwargs)
        exporter._name = crawler.spider.name if crawler.spider else ""
        exporter._defaults = context_of(crawler).feed_defaults
        exporter._earlier = context_of(crawler).earlier_changes
        return exporter

    def export_item(self, item: Any) -> None:
        is_whole = isinstance(item, Record) and not self.fields_to_export
        self._table.add(item, None if is_whole else self.get_serialized_fields(item))

    def finish_exporting(self) -> None:
        fields = self.fields_to_export if isinstance(self.fields_to_export, list | tuple) else None
        self._table.add_earlier(self._earlier)
        # Only now are the defaults complete: a feed's own title comes with its answer.
        self._table.write(self._file, {"title": self._name, **self._defaults}, fields, self.encoding)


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


class JsonFeedExporter(TableExporter):
    format = "jsonfeed"


class MarkdownExporter(TableExporter):
    format = "md"


class SqliteExporter(TableExporter):
    format = "sqlite"


class WfExporter(TableExporter):
    format = "wf"


class CsvExporter(TableExporter):
    format = "csv"
