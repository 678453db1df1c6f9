"""What the readers of all feed formats produce."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from harvest.extract.markup import one_line, text_as_html
from harvest.extract.urls import is_web_url
from harvest.formats.values import as_moment
from harvest.items import Hit
from harvest.listings.dates import DateReader
from harvest.listings.identity import hit_url


class Feed(NamedTuple):
    hits: list[Hit]
    channel: dict[str, Any]  # defaults for the outputs: title, link, description, image_url and itunes
    wk_names: dict[str, str]


def web_link(base: str, reference: str | None) -> str | None:
    url = hit_url(base, reference or "")
    return url if url and is_web_url(url) else None


class FeedDates:
    """Reads the dates of one feed. They count as UTC if neither they nor search_timezone name a zone."""

    def __init__(self, reader: DateReader, language: str, texts: Iterable[str]) -> None:
        self._reader, self._language = reader, language
        reader.note_order(texts)

    def read(self, text: str) -> str | None:
        reading = self._reader.read(one_line(text), page_language=self._language) if text.strip() else None
        moment = as_moment(reading.iso) if reading and not reading.is_relative else None
        return moment.isoformat(timespec="seconds") if moment else None


def set_content(hit: Hit, text: str | None, base: str, *, is_html: bool) -> None:
    from harvest.extract.content import clean_html

    if text and not is_html:
        text = text_as_html(text)
    hit["content"] = (text and clean_html(text, base)) or None
