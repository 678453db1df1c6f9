"""HTML to a Document, in one parse."""

import re
from collections.abc import Iterable

from turbohtml import Document as Tree
from turbohtml import Namespace

from harvest.extract.document import Document
from harvest.extract.links import base_of, html_references, resolved
from harvest.extract.markup import one_line
from harvest.extract.sections import read_sections
from harvest.extract.text import drop_unread, flatten, parse_tree
from harvest.extract.urls import join, normalise

_DIRECTIVES_WITH_A_VALUE = ("unavailable_after", "max-")


def parse_html(html: str, url: str, encoding: str = "utf-8", *, with_hints: bool = False) -> Document:
    tree = parse_tree(html)
    document = _read_head(tree)
    tree.remove("template")
    base = base_of(tree, url)
    document.links = resolved(html_references(tree, with_hints=with_hints), base, encoding)
    document.anchors = list(dict.fromkeys(map(str, tree.xpath_iter("//@id | //a/@name"))))
    document.lang = (tree.root and (tree.root.attr("lang") or tree.root.attr("xml:lang") or "").strip()) or None
    if canonical := tree.select_one('link[rel~="canonical" i][href]'):
        absolute = join(base, canonical.attr("href") or "")
        document.canonical = normalise(absolute, encoding) or absolute or None
    document.json_ld = [each.text for each in tree.select('script[type="application/ld+json" i]')]
    unlabelled = tree.select("img:not([alt], [aria-label], [aria-hidden], [role=presentation], [role=none])")
    document.images_without_alt = list(dict.fromkeys((each.attr("src") or "")[:200] for each in unlabelled))
    document.has_h1 = tree.find("h1") is not None
    # A form with two password fields makes an account, or changes a password.
    document.has_login_form = len(tree.select('input[type="password" i]')) == 1
    drop_unread(tree)
    document.body, document.sections = read_sections(tree)
    return document


def parse_text(html: str) -> Document:
    """Only the title, the meta tags and the body, which takes less than half the time."""
    tree = parse_tree(html)
    document = _read_head(tree)
    drop_unread(tree)
    document.body = flatten(tree).strip()
    return document


def _read_head(tree: Tree) -> Document:
    document, robots = Document(), []
    for element in tree.iter_elements(("title", "meta")):
        if element.tag == "title":
            if element.namespace == Namespace.HTML:
                document.title = document.title or one_line(element.text)
            continue
        name, content = (element.attr("name") or "").strip().lower(), one_line(element.attr("content") or "")
        if name == "description":
            document.description = document.description or content
        elif name == "keywords":
            document.keywords = document.keywords or content
        elif name in {"robots", "harvest"}:
            robots.append(content)
    document.robots = sorted(robots_directives(robots))
    return document


def as_html(xhtml: str) -> str:
    """To an HTML parser, <script/> opens a script that runs to the end of the page."""
    return re.sub(r"<(script|style|title|textarea|iframe)(\s[^<>]*)?/>", r"<\1\2></\1>", xhtml)


def robots_directives(sources: Iterable[str]) -> set[str]:
    """The directives meant for harvest in robots meta tags and X-Robots-Tag headers."""
    directives: set[str] = set()
    for source in sources:
        agent = "harvest"
        for part in source.lower().split(","):
            name, colon, rest = part.strip().partition(":")
            if colon and not name.startswith(_DIRECTIVES_WITH_A_VALUE) and " " not in name:
                agent, part = name, rest
            if agent == "harvest":
                directives.update(part.split())
    return directives | {"noindex", "nofollow"} if "none" in directives else directives
