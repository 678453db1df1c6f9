"""The exporters that write each item as it comes."""

from typing import IO, Any

import orjson
from scrapy.exporters import BaseItemExporter, JsonLinesItemExporter

from harvest.extract import ntv
from harvest.items import Record
from harvest.pipelines import ntv_of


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
