"""RSS, Atom and RDF as hits, by way of feedparser."""

import io
import logging
import re
from collections import defaultdict
from typing import Any

from w3lib.encoding import html_to_unicode

from harvest.errors import HarvestError, LayoutChangedError
from harvest.extract.markup import one_line, text_as_html, without_controls
from harvest.extract.text import plain_text
from harvest.extract.urls import is_web_url
from harvest.items import Hit
from harvest.listings.dates import DateReader
from harvest.listings.feedextensions import Extensions, read_extensions, without_captions
from harvest.listings.identity import digest, distinct, enclosure, hit_url, make_hit, with_absolute_links
from harvest.listings.parsed_feed import Feed, FeedDates, set_content, web_link

logger = logging.getLogger(__name__)

_END_OF_FEED = re.compile(r"</(\w+:)?(rss|feed|RDF)\b")
_LATE_PICTURE = re.compile(r"\sdata-(?:src|lazy|original|url)")
_REFERENCES = re.compile(rb"(?:&#(?:\d{5,20}|[xX][0-9a-fA-F]{4,20});)+")
_CDATA_OR_BARE_AMPERSAND = re.compile(
    r"<!\[CDATA\[.*?(?:\]\]>|\Z)|(&)(?![\w.:-]+;|#\d+;|#[xX][0-9a-fA-F]+;)", re.DOTALL
)


def read_xml_feed(body: bytes, name: str, content_type: str | None, reader: DateReader) -> Feed:
    text = html_to_unicode(content_type, body.lstrip(b" \t\r\n"))[1].lstrip()
    text = without_controls(text)
    if "<!ENTITY" in text and text.count("&") * len(text.partition("]>")[0]) > 10**8:
        raise HarvestError(f"{name} declares entities that could expand to over 100 MB")
    mended = _CDATA_OR_BARE_AMPERSAND.sub(lambda found: "&amp;" if found[1] else found[0], text)
    parsed = _parse(mended.encode())
    _check(parsed, name, is_whole=bool(_END_OF_FEED.search(text[-2000:])))
    feed = parsed.feed
    base = name if is_web_url(name) else _base_of_file(feed)
    channel: dict[str, Any] = {
        "title": _text(feed, "title"),
        "link": web_link(base, _page_link(feed, feed)),
        "description": _text(feed, "subtitle"),
        "image_url": web_link(base, feed.get("image", {}).get("href") or feed.get("logo")),
    }
    # Only Atom's entries inherit the feed's authors. In RSS those are the editor and the webmaster.
    authors = _authors(feed) if parsed.version.startswith("atom") else []
    dates = FeedDates(reader, feed.get("language") or "", (_written(each, "published") for each in parsed.entries))
    channel["itunes"], extensions = read_extensions(mended)
    captionless = without_captions(mended)
    entries = parsed.entries if captionless == mended else _entries_like(parsed, captionless)
    # feedparser's sanitiser drops the attribute that has the real picture. The content is cleaned in any case.
    uncleaned = _entries_like(parsed, captionless, sanitize_html=False) if _LATE_PICTURE.search(mended) else entries
    hits = [_entry(*pair, feed, base, authors, dates) for pair in zip(entries, uncleaned, strict=True)]
    for hit, identity in zip(hits, _ids(parsed, name), strict=True):
        hit["id"] = identity
    if len(extensions) == len(hits):
        _extend(hits, extensions)
    return Feed(hits, {key: value for key, value in channel.items() if value}, {})


def _entries_like(parsed: Any, text: str, **options: bool) -> Any:
    """The entries of a second reading, unless the feed is so malformed that they are not the same ones."""
    entries = _parse(text.encode(), **options).entries
    return entries if len(entries) == len(parsed.entries) else parsed.entries


def _extend(hits: list[Hit], extensions: list[Extensions]) -> None:
    """Only a feed that has an extension gains its key."""
    has_captions, is_podcast = (any(each) for each in zip(*extensions, strict=True)) if hits else (False, False)
    for hit, own in zip(hits, extensions, strict=True):
        if has_captions:
            hit["caption"] = own.caption
        if own.caption and not hit["summary"]:
            # A video's entry often has no other description.
            hit.update(summary=own.caption, raw=hit["raw"] or text_as_html(own.caption))
        if is_podcast:
            hit["itunes"] = own.itunes or None


def _parse(body: bytes, **options: bool) -> Any:
    import feedparser

    # Given a string, feedparser would open it as a URL or a path.
    source = io.BytesIO(_REFERENCES.sub(_valid_references, body.lstrip(b" \t\r\n")))
    return feedparser.parse(source, response_headers={"content-type": "application/xml; charset=utf-8"}, **options)


def _valid_references(references: re.Match[bytes]) -> bytes:
    """feedparser raises on a reference to no character. Many sites write an emoji as its two UTF-16 halves."""
    codes = [int(code[1:], 16) if code[:1] in b"xX" else int(code) for code in re.findall(rb"#(\w+)", references[0])]
    halves = "".join(chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes)
    text = halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return b"".join(b"&#%d;" % ord(character) for character in text)


def _check(parsed: Any, name: str, *, is_whole: bool) -> None:
    if not parsed.get("version"):
        raise LayoutChangedError(f"{name} is not RSS, Atom, RDF, JSON Feed or wf")
    error = parsed.get("bozo_exception")
    # feedparser forgives bad XML, but half a file is not the whole feed.
    if hasattr(error, "getLineNumber"):
        if not is_whole:
            raise LayoutChangedError(f"{name} is cut short at line {error.getLineNumber()}")
        logger.warning("%s:%s: malformed XML, so entries may be missing", name, error.getLineNumber())


def _base_of_file(feed: Any) -> str:
    own_addresses = (link.get("href") for link in feed.get("links", ()) if link.get("rel") == "self")
    return next(filter(None, (web_link("", each) for each in (*own_addresses, _page_link(feed, feed)))), "")


def _ids(parsed: Any, name: str) -> list[str]:
    """Any change here makes readers show old entries as new."""
    base = (name if "://" in name else hit_url(name, parsed.feed.get("link", ""))) or ""
    hits = [make_hit(_basic_values(entry, base)) for entry in parsed.entries]
    # Podcasts and changelogs give many entries one link and no id.
    titles = defaultdict(set)
    for hit in hits:
        titles[hit.id].add(hit.title)
    return [digest(f"{hit.id} {hit.title}") if len(titles[hit.id]) > 1 else hit.id for hit in hits]


def _basic_values(entry: Any, base: str) -> dict[str, Any]:
    """The values as feedparser gives them, from which an id is made where the entry has none."""
    identity = entry.get("id", "")
    is_link = identity.startswith(("http://", "https://"))
    # feedparser takes any id for the link of an entry that has none.
    link = "" if entry.get("link") == identity and not is_link else entry.get("link", "")
    first_enclosure = next((hit_url(base, each.get("href", "")) for each in entry.get("enclosures", ())), None)
    return {
        "url": hit_url(base, link) or first_enclosure,
        "title": _text(entry, "title"),
        "date": None,
        "summary": _text(entry, "summary"),
        "author": entry.get("author"),
        "category": ", ".join(filter(None, (tag.get("term") for tag in entry.get("tags", ())))) or None,
        "raw": entry.content[0].value if entry.get("content") else entry.get("summary"),
        "enclosure": first_enclosure,
        "id": hit_url(base, identity) if is_link else identity,
    }


def _entry(entry: Any, uncleaned: Any, feed: Any, base: str, feed_authors: list[str], dates: FeedDates) -> Hit:
    hit = make_hit(_basic_values(entry, base))
    hit["url"] = hit_url(base, _page_link(entry, feed)) or hit["url"]
    page = web_link(base, hit["url"]) or base
    updated = dates.read(_written(entry, "updated"))
    hit["date"] = dates.read(_written(entry, "published")) or updated
    authors = _authors(entry) or _authors(entry.get("source", {})) or list(feed_authors)
    hit["author"] = hit["author"] or next(iter(authors), None)
    text, is_html = _content(uncleaned)
    if hit["raw"] and is_html:
        hit["raw"] = with_absolute_links(hit["raw"], page)
    set_content(hit, text, page, is_html=is_html)
    categories = distinct(one_line(tag.get("term") or "") for tag in entry.get("tags", ()))
    hit.update(categories=categories, authors=authors, enclosures=_enclosures(entry, base), updated=updated)
    hit["image"] = _image(entry, base)
    return hit


def _text(owner: Any, key: str) -> str | None:
    # An entry without a summary gets its content as one.
    detail = owner.get(f"{key}_detail") or (owner.get("content") or [{}])[0]
    is_html = "html" in detail.get("type", "html")
    return (plain_text if is_html else one_line)(owner.get(key, "")) or None


def _page_link(owner: Any, feed: Any) -> str:
    """Of several alternates: HTML before other types, then the feed's own language, then the first."""
    language = (owner.get("title_detail", {}).get("language") or feed.get("language") or "").lower().partition("-")[0]

    def rank(link: Any) -> tuple[bool, bool]:
        own = link.get("hreflang", "").lower().partition("-")[0]
        return "html" not in link.get("type", "html"), bool(own) and own != language

    alternates = [link for link in owner.get("links", ()) if link.get("rel") == "alternate" and link.get("href")]
    return str(min(alternates, key=rank)["href"]) if alternates else ""


def _written(entry: Any, key: str) -> str:
    """feedparser's own reading of a date ignores PM and most zones, and its mapping gives "published" for "updated"."""
    return dict(entry).get(key) or ""


def _authors(owner: Any) -> list[str]:
    named = (one_line(each.get("name") or each.get("email") or "") for each in owner.get("authors", ()))
    return distinct(named) or distinct([owner.get("author")])


def _content(entry: Any) -> tuple[str | None, bool]:
    """The content and whether it is HTML. Many RSS feeds have theirs in the description, whose text is the summary."""
    contents = [each for each in entry.get("content", ()) if each.get("value") and re.search("text/|html", each.type)]
    if contents:
        best = max(contents, key=lambda each: ("html" in each.type, len(each.value)))
        return best.value, "html" in best.type
    is_html = "html" in entry.get("summary_detail", {}).get("type", "")
    has_markup = is_html and re.search(r"<(?!/?p>)[a-z]|</p>\s*<p", entry.get("summary", ""))
    return entry["summary"] if has_markup else None, is_html


def _enclosures(entry: Any, base: str) -> list[dict[str, Any]]:
    given = [(each.get("href"), each.get("type"), each.get("length")) for each in entry.get("enclosures", ())]
    media = [each for each in entry.get("media_content", ()) if each.get("type", "").startswith(("audio/", "video/"))]
    given = given or [(each.get("url"), each["type"], each.get("filesize")) for each in media]
    return [enclosure(url, kind, length) for href, kind, length in given if (url := web_link(base, href))]


def _image(entry: Any, base: str) -> str | None:
    media = [each for each in entry.get("media_content", ()) if "image" in f"{each.get('medium')} {each.get('type')}"]
    pictures = (each.get("url") for each in (*entry.get("media_thumbnail", ()), *media))
    return web_link(base, entry.get("image", {}).get("href") or next(filter(None, pictures), None))
