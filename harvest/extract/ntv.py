"""Documents as NexTrieve XML."""

from w3lib.encoding import resolve_encoding

from harvest.errors import ConfigError
from harvest.extract.document import Document
from harvest.extract.head import parse_text
from harvest.extract.markup import escape
from harvest.extract.text import decode

NAMESPACE = "http://www.nextrieve.com/1.0"
DECLARATION = '<?xml version="1.0" encoding="utf-8"?>\n'
OPEN_SEQUENCE = f'<ntv:docseq xmlns:ntv="{NAMESPACE}">\n'
CLOSE_SEQUENCE = "</ntv:docseq>\n"


def html_to_ntv(
    html: str | bytes,
    filename: str = "",
    *,
    encoding: str | None = None,
    title_length: int = 0,
    strip_asp: bool = False,
    strip_php: bool = False,
) -> str:
    """One <document> element, as html2ntvml writes it. `encoding` serves for bytes that declare none."""
    if title_length < 0:
        raise ConfigError(f"title_length: {title_length} is below 0")
    if isinstance(html, bytes):
        html = decode(html, default=encoding and codec_for(encoding))[1]
    html = strip_server_code(html, asp=strip_asp, php=strip_php)
    return document_to_ntv(parse_text(html), filename, title_length)


def codec_for(label: str) -> str:
    if codec := resolve_encoding(label.strip()):
        return codec
    raise ConfigError(f"unknown encoding {label!r}")


def strip_server_code(html: str, *, asp: bool, php: bool) -> str:
    if php:
        html = _without(html, "<?", "?>")
    return _without(html, "<%", "%>") if asp or php else html


def _without(text: str, opening: str, closing: str) -> str:
    # A lazy regex would take quadratic time on many openings that never close.
    kept, position = [], 0
    while (start := text.find(opening, position)) >= 0 and (end := text.find(closing, start + 2)) >= 0:
        kept.append(text[position:start])
        position = end + 2
    return "".join(kept) + text[position:]


def document_to_ntv(document: Document, filename: str, title_length: int = 0) -> str:
    attributes = _element("filename", filename) + _element("title", document.title[: title_length or None])
    text = (
        _element("description", document.description)
        + _element("keywords", document.keywords)
        + _element("title", document.title)
        + (f"{escape(document.body)}\n" if document.body else "")
    )
    text = text and f"<text>\n{text}</text>\n"
    return f"<document>\n<attributes>\n{attributes}</attributes>\n{text}</document>\n"


def _element(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>\n" if text else ""
