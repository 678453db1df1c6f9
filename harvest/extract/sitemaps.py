"""Sitemaps in each form that the protocol allows: XML, a list of URLs, RSS and Atom, gzipped or not."""

import html
import io
import re
from hashlib import blake2b
from typing import Any

from w3lib.encoding import html_to_unicode

from harvest.errors import HarvestError
from harvest.extract.compression import GZIP_MAGIC, decompress
from harvest.extract.document import META, Document, Link
from harvest.extract.urls import is_web_url, resolve

MAX_SITEMAP_SIZE = 52_428_800  # the protocol's own limit
# A link's `hints` start with one of these and "=", if the source tells the version of its target.
LASTMOD, ENTRY = "lastmod", "entry"

_MAX_DATE_LENGTH = 50
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_ROOT = re.compile(r"<(\w+:)?([A-Za-z]\w*)")
_XML_ROOTS = {"urlset", "sitemapindex", "rss", "feed", "rdf"}
_REFERENCE = re.compile(r"&#?\w+;")


def read_sitemap(body: bytes, url: str) -> Document:
    """Its links have the element "sitemap" for a page, and "sitemapindex" for another sitemap."""
    if body.startswith(GZIP_MAGIC):
        body = decompress(body, "gzip", MAX_SITEMAP_SIZE)
    text = _COMMENT.sub("", html_to_unicode("; charset=utf-8", body)[1]).strip()
    root = _ROOT.search(text)
    name = root[2].lower() if root else ""
    if root and name in _XML_ROOTS and not re.search(rf"</{root[0][1:]}\s*>|{root[0]}[^<>]*/>", text, re.IGNORECASE):
        raise HarvestError("the sitemap is cut short")
    if root and name in {"urlset", "sitemapindex"}:
        entries = _locations(text, root[1] or "")
    elif name in _XML_ROOTS:
        import feedparser

        entries = [(entry.get("link", ""), _version_of(entry)) for entry in feedparser.parse(io.BytesIO(body)).entries]
    elif not root and is_web_url(text):
        entries = [(line, "") for line in text.splitlines()]
    else:
        raise HarvestError("not a sitemap")
    element = "sitemapindex" if name == "sitemapindex" else "sitemap"
    links: dict[str, Link] = {}
    for href, hints in entries:
        if href.strip() and (target := resolve(url, href.strip())):
            # A feed of comments has several entries for one page, and each new one must show.
            if target in links and hints:
                hints = f"{links[target].hints} {hints.partition('=')[2]}" if links[target].hints else hints
            links[target] = Link(target, "", href.strip(), "", element, "", META, hints=hints)
    return Document(links=list(links.values()))


def _locations(xml: str, prefix: str) -> list[tuple[str, str]]:
    """Many sitemaps hold a bare &, after which an XML parser that recovers drops the escaped ones too."""
    value = r"\s*+>\s*+(?:<!\[CDATA\[([^<>]*?)\]\]>|([^<]*+))"
    entries: list[tuple[str, str]] = []
    first, lastmod = 0, ""
    for name, raw, escaped in re.findall(rf"<{prefix}(loc|lastmod|url|sitemap){value}", xml, re.IGNORECASE):
        text = raw or _REFERENCE.sub(lambda each: html.unescape(each[0]), escaped)
        if name.lower() == "loc":
            entries.append((text, lastmod))
        elif name.lower() != LASTMOD:
            first, lastmod = len(entries), ""
        elif text.strip():
            # It may stand before or after its location.
            lastmod = f"{LASTMOD}={text.strip()[:_MAX_DATE_LENGTH]}"
            first = max(first, len(entries) - 1)
            entries[first:] = [(location, lastmod) for location, _ in entries[first:]]
    return entries


def _version_of(entry: Any) -> str:
    """RSS has no date for an edit, but the entry's text shows it."""
    said = [dict.get(entry, name) for name in ("updated", "published", "title", "summary")]
    said += [content.get("value") for content in entry.get("content", ())]
    return f"{ENTRY}={blake2b(repr(said).encode(), digest_size=6).hexdigest()}"
