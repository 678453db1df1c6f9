"""RSS, Atom, RDF and wf documents as hits."""

import io
import logging
import re
import time
from collections import Counter, defaultdict
from typing import Any, NamedTuple

from w3lib.encoding import html_to_unicode

from harvest.errors import HarvestError, LayoutChangedError
from harvest.extract.markup import one_line
from harvest.extract.text import plain_text
from harvest.formats.values import as_link
from harvest.formats.wf import is_wf, read_wf
from harvest.items import Hit
from harvest.search.hits import digest, hit_url, make_hit

logger = logging.getLogger(__name__)

_END_OF_FEED = re.compile(r"</(\w+:)?(rss|feed|RDF)\b")
_REFERENCES = re.compile(rb"(?:&#(?:\d{5,20}|[xX][0-9a-fA-F]{4,20});)+")


class Feed(NamedTuple):
    hits: list[Hit]
    channel: dict[str, str]
    wk_names: dict[str, str]


def read_feed(body: bytes, name: str, content_type: str | None, wk_names: dict[str, str]) -> Feed:
    """`name` is the URL, against which links resolve, or the path."""
    # wf declares no encoding, but one of its values may quote a page that does.
    text = html_to_unicode(content_type if "charset" in (content_type or "") else "; charset=utf-8", body)[1]
    if is_wf(text):
        return _read_native(text, name, wk_names)
    return _read_xml(body, name, content_type, wk_names, is_whole=bool(_END_OF_FEED.search(text[-2000:])))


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


def _read_xml(body: bytes, name: str, content_type: str | None, wk_names: dict[str, str], *, is_whole: bool) -> Feed:
    import feedparser

    if b"<!ENTITY" in body and body.count(b"&") * len(body.partition(b"]>")[0]) > 10**8:
        raise HarvestError(f"{name} declares entities that could expand to over 100 MB")
    # Given a string, feedparser would open it as a URL or a path.
    parsed = feedparser.parse(
        io.BytesIO(_REFERENCES.sub(_mended, body.lstrip(b" \t\r\n"))),
        response_headers={"content-type": content_type or ""},
    )
    if not parsed.get("version"):
        raise LayoutChangedError(f"{name} is not RSS, Atom, RDF or wf")
    error = parsed.get("bozo_exception")
    # feedparser forgives bad XML, but half a file is not the whole feed.
    if hasattr(error, "getLineNumber"):
        if not is_whole:
            raise LayoutChangedError(f"{name} is cut short at line {error.getLineNumber()}")
        logger.warning("%s:%s: malformed XML, so entries may be missing", name, error.getLineNumber())
    feed = parsed.feed
    base = hit_url(name, feed.get("link", "")) if "://" not in name else name
    channel = {"title": _text(feed, "title"), "link": feed.get("link"), "description": _text(feed, "subtitle")}
    hits = [_entry(entry, base or "") for entry in parsed.entries]
    # Podcasts and changelogs give many entries one link and no id.
    titles = defaultdict(set)
    for hit in hits:
        titles[hit.id].add(hit.title)
    for hit in hits:
        if len(titles[hit.id]) > 1:
            hit["id"] = digest(f"{hit.id} {hit.title}")
    return Feed(hits, {key: value for key, value in channel.items() if value}, wk_names)


def _mended(references: re.Match[bytes]) -> bytes:
    """feedparser raises on a reference to no character. Many sites write an emoji as its two UTF-16 halves."""
    codes = [int(code[1:], 16) if code[:1] in b"xX" else int(code) for code in re.findall(rb"#(\w+)", references[0])]
    halves = "".join(chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes)
    text = halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return b"".join(b"&#%d;" % ord(character) for character in text)


def _text(entry: Any, key: str) -> str | None:
    # An entry without a summary gets its content as one.
    detail = entry.get(f"{key}_detail") or (entry.get("content") or [{}])[0]
    is_html = "html" in detail.get("type", "html")
    return (plain_text if is_html else one_line)(entry.get(key, "")) or None


def _entry(entry: Any, base: str) -> Hit:
    moment = entry.get("published_parsed") or dict(entry).get("updated_parsed")
    identity = entry.get("id", "")
    is_link = identity.startswith(("http://", "https://"))
    # feedparser takes any id for the link of an entry that has none.
    link = "" if entry.get("link") == identity and not is_link else entry.get("link", "")
    enclosure = next((hit_url(base, each.get("href", "")) for each in entry.get("enclosures", ())), None)
    return make_hit(
        {
            "url": hit_url(base, link) or enclosure,
            "title": _text(entry, "title"),
            "date": time.strftime("%Y-%m-%dT%H:%M:%S+00:00", moment) if moment and moment[0] > 0 else None,
            "summary": _text(entry, "summary"),
            "author": entry.get("author"),
            "category": ", ".join(filter(None, (tag.get("term") for tag in entry.get("tags", ())))) or None,
            "raw": entry.content[0].value if entry.get("content") else entry.get("summary"),
            "enclosure": enclosure,
            "id": hit_url(base, identity) if is_link else identity,
        }
    )
