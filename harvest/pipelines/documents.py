"""Any item as a Document."""

import logging
from functools import lru_cache

from itemadapter import ItemAdapter
from w3lib.encoding import html_to_unicode

from harvest.errors import HarvestError
from harvest.extract.document import Document
from harvest.extract.head import parse_text

logger = logging.getLogger("harvest")


@lru_cache(maxsize=8)
def _parsed(html: str | bytes) -> Document:
    """Cached, so that both pipelines and the exporter share one parse of an item."""
    return parse_text(html if isinstance(html, str) else html_to_unicode(None, html)[1])


def text_of(adapter: ItemAdapter, name: str) -> str:
    """Item loaders leave each value in a list."""
    value = adapter.get(name) or ""
    return " ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def document_of(adapter: ItemAdapter) -> Document | None:
    """The item's own title, description, keywords and text go before those in its `html`."""
    page = Document()
    if html := adapter.get("html"):
        try:
            page = _parsed(html if isinstance(html, bytes) else text_of(adapter, "html"))
        except HarvestError as error:
            logger.warning("%s: %s", adapter.get("url", "an item"), error)
    texts = [
        text_of(adapter, "title") or page.title,
        text_of(adapter, "description") or page.description,
        text_of(adapter, "keywords") or page.keywords,
        text_of(adapter, "text") or page.body or text_of(adapter, "summary"),
    ]
    return Document(*texts) if any(texts) else None
