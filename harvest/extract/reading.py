"""An answer's bytes as a Document. `read` is pure, so it can run in another process."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

import orjson
from w3lib.encoding import html_to_unicode

from harvest.errors import HarvestError
from harvest.extract.document import ASSET, LINK, META, Document
from harvest.extract.head import robots_directives
from harvest.extract.html import as_html, parse_html
from harvest.extract.links import css_urls, read_refresh, resolved
from harvest.extract.markup import one_line
from harvest.extract.narrowing import WHOLE_PAGE, Narrowing
from harvest.extract.pdf import read_pdf

HTML_TYPES = frozenset({"text/html", "application/xhtml+xml"})

# Among the types to be read, it stands for each that `is_text`.
ANY_TEXT = "text/*"

_CANONICAL_HEADER = re.compile(r'<([^<>]*+)>[^<,\n]*?;\s*+rel\s*+=\s*+"?canonical\b', re.IGNORECASE)

Headers = Mapping[str, str]  # names in lower case; the values of a repeated header on lines of their own


class Extras(NamedTuple):
    """What takes time, and so is read only on request."""

    hints: bool = False
    markdown: bool = False
    hide: Callable[[bytes], bytes] | None = None  # takes the secrets out of a PDF's text, which is packed on the wire
    narrowing: Narrowing = WHOLE_PAGE


def content_type_of(headers: Headers) -> str | None:
    """As in a browser, the last of several types counts, and HTML that is offered for download is no page."""
    written = headers.get("content-type", "").replace("\n", ",").split(",")
    types = [each.partition(";")[0].strip().lower() for each in written]
    found = one_line(next((each for each in reversed(types) if "/" in each and each != "*/*"), types[0])) or None
    is_download = headers.get("content-disposition", "").lstrip().lower().startswith("attachment")
    return "application/octet-stream" if is_download and found in {*HTML_TYPES, None} else found


def is_text(content_type: str | None) -> bool:
    """Whether a file of this type is one that people edit and read as it is."""
    kind, _, subtype = (content_type or "").partition("/")
    is_asset = subtype in {"css", "javascript", "event-stream"} or content_type in HTML_TYPES
    return not is_asset and (kind == "text" or (kind == "application" and subtype.endswith(("json", "xml", "yaml"))))


def read(body: bytes, url: str, headers: Headers, extras: Extras | None = None) -> Document:
    """Raises HarvestError if the body cannot be read. Without a content type it is taken for HTML."""
    content_type = content_type_of(headers) or "text/html"
    if content_type not in READERS:
        raise HarvestError(f"cannot read {content_type}")
    document = READERS[content_type](body, url, headers, extras or Extras())
    document.robots = sorted({*document.robots, *robots_directives(headers.get("x-robots-tag", "").split("\n"))})
    target, rel = read_refresh(headers.get("refresh", ""))
    if target:
        document.links += resolved([(target, "", "header", rel, LINK, "", 0)], url)
    if named := _CANONICAL_HEADER.search(headers.get("link", "")):
        links = resolved([(named[1], "", "link", "canonical", META, "", 0)], url)
        document.links += links
        document.canonical = document.canonical or next((each.url for each in links if each.rel == "canonical"), None)
    return document


def _read_html(body: bytes, url: str, headers: Headers, extras: Extras) -> Document:
    encoding, html = html_to_unicode(headers.get("content-type"), body)
    if content_type_of(headers) == "application/xhtml+xml":
        html = as_html(html)
    document = parse_html(html, url, encoding, with_hints=extras.hints, narrowing=extras.narrowing)
    if extras.markdown:
        from harvest.extract.markdown import main_markdown

        document.markdown = main_markdown(extras.narrowing.applied_to(html), url)
    return document


def _read_pdf(body: bytes, url: str, headers: Headers, extras: Extras) -> Document:
    document = read_pdf(body)
    return Document.from_json(orjson.loads(extras.hide(orjson.dumps(document.as_json())))) if extras.hide else document


def _read_css(body: bytes, url: str, headers: Headers, extras: Extras) -> Document:
    css = html_to_unicode(headers.get("content-type"), body)[1]
    return Document(links=resolved(((href, "", "css", rel, ASSET, "", 0) for href, rel in css_urls(css)), url))


READERS: dict[str, Callable[[bytes, str, Headers, Extras], Document]] = {
    **dict.fromkeys(HTML_TYPES, _read_html),
    "text/css": _read_css,
    "application/pdf": _read_pdf,
}
