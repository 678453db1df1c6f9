"""What a page says about itself in markup that is meant for machines."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from harvest.listings.identity import hit_url
from harvest.listings.page import ResultPage

_FEED_TYPES = {"application/rss+xml", "application/atom+xml", "application/feed+json"}
_LIST_KEYS = {"itemListElement", "blogPost", "hasPart"}


def own_feed(page: ResultPage) -> str | None:
    """The first feed that the page advertises, other than one of comments."""
    for link in () if page.is_json else page.selector.css("link[rel~=alternate][type][href]"):
        url = hit_url(page.base, link.attrib["href"], page.encoding)
        if url and link.attrib["type"].strip().lower() in _FEED_TYPES and "comments" not in url:
            return url
    return None


def listed_urls(page: ResultPage) -> set[str]:
    """The members of the lists in the page's JSON-LD."""
    references: list[str] = []
    for script in page.selector.css('script[type="application/ld+json"]::text').getall():
        with suppress(ValueError, RecursionError):
            references += _members(json.loads(script, strict=False), is_member=False)
    return set(filter(None, (hit_url(page.base, each, page.encoding) for each in references)))


def _members(value: Any, *, is_member: bool) -> Iterator[str]:
    if isinstance(value, list):
        for each in value:
            yield from _members(each, is_member=is_member)
    elif isinstance(value, dict) and value.get("@type") != "BreadcrumbList":
        for key, inner in value.items():
            yield from _members(inner, is_member=key in _LIST_KEYS or (is_member and key in {"url", "item", "@id"}))
    elif isinstance(value, str) and is_member:
        yield value
