"""JSON Feed 1.1."""

import json
from collections.abc import Iterator
from typing import Any

from harvest.extract.markup import one_line, printable
from harvest.extract.text import plain_text
from harvest.formats.dataset import Dataset
from harvest.formats.entries import FeedEntry, entries, require
from harvest.formats.options import OutputOptions
from harvest.formats.values import as_link


def write_jsonfeed(data: Dataset, options: OutputOptions) -> Iterator[str]:
    require(data, "jsonfeed", "title", "summary", "url")
    head = _present(
        version="https://jsonfeed.org/version/1.1",
        title=options.title or "harvest",
        home_page_url=as_link(options.link),
        feed_url=options.self_link,
        description=options.description,
        icon=as_link(options.image_url),
    )
    yield f'{_json(head).removesuffix("}")}, "items": ['
    for number, entry in enumerate(entries(data, options)):
        yield f"{',' if number else ''}\n{_json(_item(entry))}"
    yield "\n]}\n"


def _item(entry: FeedEntry) -> dict[str, Any]:
    item = _present(
        id=entry.id,
        url=entry.link,
        title=one_line(printable(entry.title)),
        summary=plain_text(entry.summary),
        image=entry.image,
        date_published=entry.published and entry.published.isoformat(),
        date_modified=entry.updated and entry.updated != entry.published and entry.updated.isoformat(),
        authors=[{"name": name} for name in entry.authors],
        tags=entry.categories,
        attachments=[
            _present(url=each.url, mime_type=each.type, size_in_bytes=each.length) for each in entry.enclosures
        ],
        _harvest=_present(source=entry.source),
    )
    # Every item must have content, be it empty.
    html = entry.content or entry.summary
    return item | ({"content_html": html} if html else {"content_text": ""})


def _present(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value}


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
