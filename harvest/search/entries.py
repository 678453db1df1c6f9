"""What the readers of all feed formats produce."""

import re
from typing import NamedTuple

from harvest.extract.markup import escape, one_line
from harvest.extract.urls import is_web_url
from harvest.formats.values import as_moment
from harvest.items import Hit
from harvest.search.dates import DateReader
from harvest.search.hits import hit_url

ENTRY_KEYS = ("url", "title", "date", "summary", "author", "category", "raw", "enclosure", "id")
# Programs rely on the order of a CSV file's columns, so these stand after all others, first_seen and new included.
LAST_ENTRY_KEYS = ("content", "categories", "authors", "enclosures", "updated", "image")


class Feed(NamedTuple):
    hits: list[Hit]
    channel: dict[str, str]  # defaults for the outputs: title, link, description and image_url
    wk_names: dict[str, str]
    last_keys: tuple[str, ...] = LAST_ENTRY_KEYS


def web_link(base: str, reference: str | None) -> str | None:
    url = hit_url(base, reference or "")
    return url if url and is_web_url(url) else None


def utc_date(text: str) -> str | None:
    """A feed's date, which counts as UTC if it names no zone."""
    reading = DateReader(warns=False).read(one_line(text)) if text else None
    moment = as_moment(reading.iso) if reading and not reading.is_relative else None
    return moment.isoformat(timespec="seconds") if moment else None


def set_content(hit: Hit, text: str | None, base: str, *, is_html: bool) -> None:
    from harvest.extract.content import clean_html

    if text and not is_html:
        paragraphs = (escape(each.strip()).replace("\n", "<br>") for each in re.split(r"\n\s*\n", text.strip()))
        text = "".join(f"<p>{each}</p>" for each in paragraphs if each)
    hit["content"] = (text and clean_html(text, base)) or None
    hit.content_is_html = bool(hit["content"])
