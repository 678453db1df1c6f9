"""Sitemaps in each form that the protocol allows: XML, a list of URLs, RSS and Atom, gzipped or not."""

import html
import io
import re

from w3lib.encoding import html_to_unicode

from harvest.errors import HarvestError
from harvest.extract.compression import GZIP_MAGIC, decompress
from harvest.extract.document import META, Document, Link
from harvest.extract.urls import is_web_url, resolve

MAX_SITEMAP_SIZE = 52_428_800  # the protocol's own limit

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

        entries = [entry.get("link", "") for entry in feedparser.parse(io.BytesIO(body)).entries]
    elif not root and is_web_url(text):
        entries = text.splitlines()
    else:
        raise HarvestError("not a sitemap")
    element = "sitemapindex" if name == "sitemapindex" else "sitemap"
    targets = {resolve(url, each.strip()): each.strip() for each in entries if each.strip()}
    return Document(links=[Link(target, "", href, "", element, "", META) for target, href in targets.items() if target])


def _locations(xml: str, prefix: str) -> list[str]:
    """Many sitemaps hold a bare &, after which an XML parser that recovers drops the escaped ones too."""
    found = re.findall(rf"<{prefix}loc\s*+>\s*+(?:<!\[CDATA\[([^<>]*?)\]\]>|([^<]*+))", xml, re.IGNORECASE)
    return [raw or _REFERENCE.sub(lambda each: html.unescape(each[0]), escaped) for raw, escaped in found]
