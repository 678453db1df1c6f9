"""RSS, Atom, RDF and wf documents as hits."""

import io
import time
from collections import Counter
from typing import Any, NamedTuple

from w3lib.encoding import html_to_unicode

from harvest.errors import HarvestError, LayoutChangedError
from harvest.items import Hit
from harvest.pages.document import plain_text
from harvest.pages.markup import one_line
from harvest.sites.hits import hit_url, make_hit
from harvest.webfetch.values import as_link
from harvest.webfetch.wf import is_wf, read_wf


class Feed(NamedTuple):
    hits: list[Hit]
    channel: dict[str, str]
    wk_names: dict[str, str]


def read_feed(body: bytes, name: str, content_type: str | None, wk_names: dict[str, str]) -> Feed:
    """`name` is the URL, against which links resolve, or the path."""
    text = html_to_unicode(content_type, body)[1]
    return _read_native(text, name, wk_names) if is_wf(text) else _read_xml(body, name, content_type, wk_names)


def _read_native(text: str, name: str, wk_names: dict[str, str]) -> Feed:
    data = read_wf(text, name)
    wk_names = data.wk_names | wk_names
    hits = []
    repeats: Counter[str] = Counter()
    for record in data:
        link, title = (record.get(wk_names.get(role, role)) or "" for role in ("url", "title"))
        hit = make_hit(record | {"url": hit_url(name, link) or as_link(link) or None, "title": title or None})
        # Rows of a table are distinct even where they say the same.
        repeats[hit.id] += 1
        hit["id"] += f"-{repeats[hit.id]}" if repeats[hit.id] > 1 else ""
        hits.append(hit)
    return Feed(hits, {}, wk_names | {"url": "url"})


def _read_xml(body: bytes, name: str, content_type: str | None, wk_names: dict[str, str]) -> Feed:
    import feedparser

    if b"<!ENTITY" in body and body.count(b"&") * len(body.partition(b"]>")[0]) > 10**8:
        raise HarvestError(f"{name} declares entities that could expand to over 100 MB")
    # Given a string, feedparser would open it as a URL or a path.
    parsed = feedparser.parse(
        io.BytesIO(body.lstrip(b" \t\r\n")), response_headers={"content-type": content_type or ""}
    )
    if not parsed.get("version"):
        raise LayoutChangedError(f"{name} is not RSS, Atom, RDF or wf")
    error = parsed.get("bozo_exception")
    # feedparser forgives bad XML, but half a file is not the whole feed.
    if hasattr(error, "getLineNumber") and not any(
        end in body[-2000:] for end in (b"</rss", b"</feed", b":RDF>", b":feed>")
    ):
        raise LayoutChangedError(f"{name} is cut short at line {error.getLineNumber()}")
    feed = parsed.feed
    base = hit_url(name, feed.get("link", "")) if "://" not in name else name
    channel = {"title": _text(feed, "title"), "link": feed.get("link"), "description": _text(feed, "subtitle")}
    hits = [_entry(entry, base or "") for entry in parsed.entries]
    return Feed(hits, {key: value for key, value in channel.items() if value}, wk_names)


def _text(entry: Any, key: str) -> str | None:
    is_html = "html" in entry.get(f"{key}_detail", {}).get("type", "html")
    return (plain_text if is_html else one_line)(entry.get(key, "")) or None


def _entry(entry: Any, base: str) -> Hit:
    moment = entry.get("published_parsed") or dict(entry).get("updated_parsed")
    identity = entry.get("id", "")
    is_link = identity.startswith(("http://", "https://"))
    # feedparser takes any id for the link of an entry that has none.
    link = "" if entry.get("link") == identity and not is_link else entry.get("link", "")
    return make_hit(
        {
            "url": hit_url(base, link),
            "title": _text(entry, "title"),
            "date": time.strftime("%Y-%m-%dT%H:%M:%S+00:00", moment) if moment and moment[0] > 0 else None,
            "summary": _text(entry, "summary"),
            "author": entry.get("author"),
            "category": ", ".join(filter(None, (tag.get("term") for tag in entry.get("tags", ())))) or None,
            "raw": entry.content[0].value if entry.get("content") else entry.get("summary"),
            "id": hit_url(base, identity) if is_link else identity,
        }
    )
