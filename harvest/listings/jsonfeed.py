"""JSON Feed 1 and 1.1 as hits. A value of the wrong type counts as missing."""

import json
from typing import Any

from harvest.errors import LayoutChangedError
from harvest.extract.markup import one_line, printable
from harvest.extract.text import plain_text
from harvest.extract.urls import is_web_url
from harvest.items import Hit
from harvest.listings.dates import DateReader
from harvest.listings.identity import distinct, enclosure, hit_url, make_hit, with_absolute_links
from harvest.listings.parsed_feed import Feed, FeedDates, set_content, web_link

Object = dict[str, Any]


def read_json_feed(text: str, name: str, reader: DateReader) -> Feed:
    try:
        feed = json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        raise LayoutChangedError(f"{name} is not whole JSON ({error})") from error
    if "jsonfeed.org" not in _text(feed, "version") or not isinstance(feed.get("items"), list):
        raise LayoutChangedError(f"{name} is JSON, but not a JSON Feed: it lacks the version or the items")
    base = name if is_web_url(name) else _text(feed, "feed_url") or _text(feed, "home_page_url")
    channel = {
        "title": _line(feed, "title"),
        "link": web_link(base, _text(feed, "home_page_url")),
        "description": _line(feed, "description"),
        "image_url": web_link(base, _text(feed, "icon")),
    }
    items = _objects(feed, "items")
    dates = FeedDates(reader, _text(feed, "language"), (_text(item, "date_published") for item in items))
    hits = [_item(item, feed, base, dates) for item in items]
    return Feed(hits, {key: value for key, value in channel.items() if value}, {})


def _item(item: Object, feed: Object, base: str, dates: FeedDates) -> Hit:
    markup, text = _text(item, "content_html"), _text(item, "content_text")
    identity = str(item["id"]) if isinstance(item.get("id"), int | float) else _text(item, "id").strip()
    link = _text(item, "url") or _text(item, "external_url") or (identity if is_web_url(identity) else "")
    authors = _authors(item) or _authors(feed)
    tags = distinct(one_line(printable(tag)) for tag in _list(item, "tags") if isinstance(tag, str))
    enclosures = [
        enclosure(url, each.get("mime_type"), each.get("size_in_bytes"))
        for each in _objects(item, "attachments")
        if (url := web_link(base, _text(each, "url")))
    ]
    first_enclosure = enclosures[0]["url"] if enclosures else None
    published, updated = (dates.read(_text(item, key)) for key in ("date_published", "date_modified"))
    hit = make_hit(
        {
            "url": hit_url(base, link) or first_enclosure,
            "title": _line(item, "title"),
            "date": published or updated,
            "summary": _line(item, "summary") or one_line(text) or plain_text(markup) or None,
            "author": next(iter(authors), None),
            "category": ", ".join(tags) or None,
            "raw": with_absolute_links(markup, web_link(base, link) or base) or None,
            "enclosure": first_enclosure,
            "id": hit_url(base, identity) if is_web_url(identity) else identity,
        }
    )
    set_content(hit, markup or text, web_link(base, link) or base, is_html=bool(markup))
    image = web_link(base, _text(item, "image") or _text(item, "banner_image"))
    hit.update(categories=tags, authors=authors, enclosures=enclosures, updated=updated, image=image)
    return hit


def _authors(owner: Object) -> list[str]:
    """Version 1 has one `author`."""
    return distinct(_line(each, "name") for each in _objects(owner, "authors") or _objects(owner, "author"))


def _text(owner: Object, key: str) -> str:
    return printable(owner[key]) if isinstance(owner.get(key), str) else ""


def _line(owner: Object, key: str) -> str | None:
    return one_line(_text(owner, key)) or None


def _list(owner: Object, key: str) -> list[Any]:
    value = owner.get(key)
    return value if isinstance(value, list) else [value]


def _objects(owner: Object, key: str) -> list[Object]:
    return [each for each in _list(owner, key) if isinstance(each, dict)]
