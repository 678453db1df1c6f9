"""The words of an HTML tree, with a line break between blocks."""

import turbohtml
from turbohtml import Document as Tree
from w3lib.encoding import html_body_declared_encoding, html_to_unicode, http_content_type_encoding

from harvest.extract.markup import one_line, without_controls

_INLINE = (
    "a, span, code, em, abbr, acronym, b, bdi, bdo, big, cite, data, del, dfn, font, i, ins, kbd, mark, nobr, q, "
    "ruby, s, samp, small, strike, strong, sub, sup, time, tt, u, var, wbr, meta, link, base, path, polygon"
)
_UNREAD = "script, style, template, title, iframe, noembed, noframes"


def decode(body: bytes, content_type: str | None = None, default: str | None = None) -> tuple[str, str]:
    """The encoding and the text. `default` is the user's choice for a body that declares none."""
    if default and not (http_content_type_encoding(content_type) or html_body_declared_encoding(body)):
        content_type = f"; charset={default}"
    return html_to_unicode(content_type, body)


def parse_tree(html: str) -> Tree:
    return turbohtml.parse(html, allow_declarative_shadow_roots=False)


def drop_unread(tree: Tree) -> None:
    tree.remove(_UNREAD)
    for kind in ("comment", "processing-instruction"):
        for node in tree.xpath_iter(f"/descendant::{kind}()"):
            node.extract()  # type: ignore[union-attr]


def flatten(tree: Tree) -> str:
    """The text of the body. It takes the tree apart, as that lets all of the work be done in C."""
    body = tree.find("body")
    if body is None:
        return ""
    body.strip_tags(_INLINE).normalize()
    return without_controls("\n".join(body.strings))


def plain_text(html: str) -> str:
    """The words of a piece of HTML, on one line."""
    if "<" not in html and "&" not in html:
        return one_line(html)
    drop_unread(tree := parse_tree(f"<body>{html}"))
    return one_line(flatten(tree))
