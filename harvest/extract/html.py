"""HTML to a Document, in one parse."""

import re

from harvest.extract.document import Document
from harvest.extract.head import read_head
from harvest.extract.links import base_of, html_references, resolved
from harvest.extract.markup import one_line
from harvest.extract.narrowing import WHOLE_PAGE, Narrowing
from harvest.extract.sections import read_sections
from harvest.extract.text import drop_unread, parse_tree
from harvest.extract.urls import join, normalise


def parse_html(
    html: str, url: str, encoding: str = "utf-8", *, with_hints: bool = False, narrowing: Narrowing = WHOLE_PAGE
) -> Document:
    tree = parse_tree(html)
    document = read_head(tree)
    tree.remove("template:not([shadowrootmode])")
    base = base_of(tree, url)
    document.links = resolved(html_references(tree, with_hints=with_hints), base, encoding)
    document.anchors = list(dict.fromkeys(map(str, tree.xpath_iter("//@id | //a/@name"))))
    document.lang = (tree.root and one_line(tree.root.attr("lang") or tree.root.attr("xml:lang") or "")) or None
    if canonical := tree.select_one('link[rel~="canonical" i][href]'):
        absolute = join(base, canonical.attr("href") or "")
        document.canonical = normalise(absolute, encoding) or absolute or None
    document.json_ld = [each.text for each in tree.select('script[type="application/ld+json" i]')]
    unlabelled = tree.select("img:not([alt], [aria-label], [aria-hidden], [role=presentation], [role=none])")
    document.images_without_alt = list(dict.fromkeys((each.attr("src") or "")[:200] for each in unlabelled))
    document.has_base = tree.find("base", href=True) is not None
    document.has_h1 = tree.find("h1") is not None
    # A form with two password fields makes an account, or changes a password.
    document.has_login_form = len(tree.select('input[type="password" i]')) == 1
    if narrowing.applies_to(html):
        document.has_main_css = narrowing.apply(tree)
    drop_unread(tree)
    document.body, document.sections = read_sections(tree)
    return document


def as_html(xhtml: str) -> str:
    """To an HTML parser, <script/> opens a script that runs to the end of the page."""
    return re.sub(r"<(script|style|title|textarea|iframe)(\s[^<>]*)?/>", r"<\1\2></\1>", xhtml)
