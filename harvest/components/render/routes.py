"""Hash routes as pages. A crawl knows a URL without its fragment, so within it a route is a query parameter."""

import re
from html import escape, unescape
from urllib.parse import quote, unquote

from harvest.extract.urls import join, origin_of

_PARAMETER = re.compile(r"[?&]_route=([^&#]*)$")
_LINK = re.compile(r'(<a\s[^<>]*?(?<![\w-])href=")([^"#]*#[/!][^"]*)')


def has_route(url: str) -> bool:
    return bool(re.match(r"[^#]*#(?:!/?+|/)\S", url))


def as_crawled(url: str) -> str:
    address, _, route = url.partition("#")
    return f"{address}{'&' if '?' in address else '?'}_route={quote(route, '/')}" if has_route(url) else address


def as_browsed(url: str) -> str:
    return _PARAMETER.sub(lambda found: f"#{unquote(found[1])}", url)


def with_routes_as_links(html: str, page_url: str) -> str:
    def link(found: re.Match[str]) -> str:
        url = join(page_url, unescape(found[2]))
        return found[1] + escape(as_crawled(url)) if url.startswith(f"{origin_of(page_url)}/") else found[0]

    return _LINK.sub(link, html)
