"""HTML to a Document. This one parse serves links, text, stems and NexTrieve XML."""

import re

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from harvest.pages.markup import one_line
from harvest.pages.nesting import check_nesting

_INLINE = frozenset(
    {"a", "abbr", "acronym", "b", "bdi", "bdo", "big", "cite", "code", "data", "del", "dfn", "em", "font", "i", "ins"}
    | {"kbd", "mark", "nobr", "q", "ruby", "s", "samp", "small", "span", "strike", "strong", "sub", "sup", "time"}
    | {"tt", "u", "var", "wbr"}
)
_UNREAD = frozenset({"script", "style", "template", "title", "iframe", "noembed", "noframes"})
# They have no text, or have it in children that break the line themselves.
_WRAPPERS = frozenset({"html", "head", "body", "tbody", "thead", "tr", "meta", "link", "base", "path", "polygon"})
# They are empty, or followed by their like, so one break is enough.
_BREAK_BEFORE = frozenset({"br", "hr", "img", "td", "th", "option"})
_WITH_REFERENCES = frozenset({"area", "frame", "iframe", "img", "video", "audio", "source", "base"})
# The commonest inline tags are left out by the selector, in C.
_ELEMENTS = ":not(span):not(a):not(code):not(em)"
_SRCSET_URL = re.compile(r"[\s,]*(\S*[^\s,])(?:,+|[^,]*)")
_REFRESH_URL = re.compile(r"""\s*[\d.]+\s*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)


class Document:
    """What a page says. References are as written: see harvest.pages.links for their URLs."""

    def __init__(self, title: str = "", description: str = "", keywords: str = "", body: str = "") -> None:
        self.title = title
        self.description = description
        self.keywords = keywords
        self.body = body  # a line break sets each block apart
        self.robots = ""
        self.base: str | None = None
        self.links: list[str] = []
        self.nofollow_links: list[str] = []
        self.embeds: list[str] = []


def parse_html(html: str, *, with_links: bool = True) -> Document:
    source = html.encode(errors="replace")
    check_nesting(source)
    tree = LexborHTMLParser(source, options=LexborDocumentOptions.WO_EVENTS)
    document = Document()
    if with_links:
        _read_anchors(tree, document)
    unread = []
    for node in tree.css(_ELEMENTS):
        tag = node.tag
        if tag in _INLINE:
            continue
        if tag in _WITH_REFERENCES and with_links:
            _read_references(node, document)
        if tag in _UNREAD:
            unread.append(node)
            if tag == "title" and not document.title and not _is_in_svg(node):
                document.title = one_line(node.text())
        elif tag == "meta":
            _read_meta(node, document)
        elif tag not in _WRAPPERS:
            node.insert_before(b"\n")
            if tag not in _BREAK_BEFORE:
                node.insert_after(b"\n")
    for node in reversed(unread):
        node.decompose(recursive=False)
    document.body = tree.body.text().strip() if tree.body else ""
    return document


def as_html(xhtml: str) -> str:
    """To an HTML parser, <script/> opens a script that runs to the end of the page."""
    return re.sub(r"<(script|style|title|textarea|iframe)(\s[^<>]*)?/>", r"<\1\2></\1>", xhtml)


def plain_text(html: str) -> str:
    """The words of a piece of HTML, on one line."""
    return one_line(parse_html(f"<body>{html}", with_links=False).body if "<" in html or "&" in html else html)


def _is_in_svg(node: LexborNode) -> bool:
    parent = node.parent
    return parent is not None and parent.tag in {"svg", "g", "defs", "symbol", "path"}


def _read_anchors(tree: LexborHTMLParser, document: Document) -> None:
    for anchor in tree.tags("a"):
        attributes = anchor.attrs
        if (href := attributes.get("href")) is not None:
            rel = attributes.get("rel")
            (document.nofollow_links if rel and "nofollow" in rel.lower() else document.links).append(href)


def _read_references(node: LexborNode, document: Document) -> None:
    attributes = node.attributes
    if node.tag == "base":
        document.base = document.base or attributes.get("href")
    elif node.tag in {"area", "frame", "iframe"}:
        if target := attributes.get("href") or attributes.get("src"):
            document.links.append(target)
    else:
        sources = [
            attributes.get("src"),
            attributes.get("poster"),
            *_SRCSET_URL.findall(attributes.get("srcset") or ""),
        ]
        document.embeds += [source for source in sources if source]


def _read_meta(node: LexborNode, document: Document) -> None:
    attributes = node.attributes
    name = (attributes.get("name") or "").strip().lower()
    content = one_line(attributes.get("content") or "")
    if name == "description":
        document.description = document.description or content
    elif name == "keywords":
        document.keywords = document.keywords or content
    elif name in {"robots", "harvest"}:
        document.robots += f",{content}"
    elif (attributes.get("http-equiv") or "").lower() == "refresh" and (target := _REFRESH_URL.match(content)):
        document.links.append(target[1])
