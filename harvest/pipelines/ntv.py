"""The pipeline from HTML to NexTrieve XML."""

from typing import Any

from itemadapter import ItemAdapter

from harvest.extract.ntv import document_to_ntv
from harvest.items import Resource
from harvest.pipelines.documents import document_of, text_of


class NtvPipeline:
    """An item asks for its XML by having an `ntv` field. Others stay as they are, and so out of JSON and CSV feeds."""

    def process_item(self, item: Any) -> Any:
        if isinstance(item, Resource) and "ntv" not in item:
            return item
        if "ntv" in (adapter := ItemAdapter(item)).field_names():
            adapter["ntv"] = ntv_of(item)
        return item


def ntv_of(item: Any) -> str | None:
    """The item's <document>, with its URL as the filename. None if it has no text, is a duplicate or says noindex."""
    if isinstance(item, Resource):
        is_hidden = item.get("noindex") or item.get("duplicate_of")
        return document_to_ntv(item.document, item["url"]) if item.document and not is_hidden else None
    adapter = ItemAdapter(item)
    document = document_of(adapter)
    filename = text_of(adapter, "url") or text_of(adapter, "filename") or text_of(adapter, "id")
    return document_to_ntv(document, filename) if document else None
