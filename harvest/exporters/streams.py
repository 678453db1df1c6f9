"""The exporters that need no table of all records."""

from collections.abc import Callable
from typing import IO, Any, Self

import orjson
from itemadapter import ItemAdapter
from scrapy.crawler import Crawler
from scrapy.exporters import BaseItemExporter, JsonLinesItemExporter

from harvest.components.context import context_of
from harvest.extract import ntv
from harvest.formats.selection import is_wanted
from harvest.formats.sitemap import Sitemap
from harvest.items import Record
from harvest.pipelines.ntv import ntv_of


class JsonLinesExporter(JsonLinesItemExporter):
    """Scrapy's, with a short cut for harvest's records that is ten times as fast."""

    def export_item(self, item: Any) -> None:
        if isinstance(item, Record) and self.encoding == "utf-8" and not self.fields_to_export:
            try:
                self.file.write(orjson.dumps(item, default=self.encoder.default, option=orjson.OPT_APPEND_NEWLINE))
                return
            except TypeError:
                pass
        line = self.encoder.encode(dict(self.get_serialized_fields(item)))
        # A lone surrogate has no UTF-8 form, but it has a JSON escape.
        self.file.write(f"{line}\n".encode(self.encoding or "ascii", "backslashreplace"))


class NtvExporter(BaseItemExporter):
    def __init__(self, file: IO[bytes], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._file = file

    def start_exporting(self) -> None:
        self._file.write((ntv.DECLARATION + ntv.OPEN_SEQUENCE).encode())

    def export_item(self, item: Any) -> None:
        if xml := ntv_of(item):
            self._file.write(xml.encode())

    def finish_exporting(self) -> None:
        self._file.write(ntv.CLOSE_SEQUENCE.encode())


class SitemapExporter(BaseItemExporter):
    # The storage sets it, if it can hold the further files of a large sitemap.
    open_part: Callable[[], tuple[str, IO[bytes]]] | None = None

    def __init__(self, file: IO[bytes], link: str = "", self_link: str = "", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._file = file
        self._sitemap = Sitemap(link, self_link)

    @classmethod
    def from_crawler(cls, crawler: Crawler, file: IO[bytes], **kwargs: Any) -> Self:
        return cls(file, **{"link": context_of(crawler).run.start_url} | kwargs)

    def export_item(self, item: Any) -> None:
        if is_wanted(item, None, "sitemap"):
            self._sitemap.add(item if isinstance(item, Record) else ItemAdapter(item))

    def finish_exporting(self) -> None:
        self._sitemap.write(self._file, self.open_part)
