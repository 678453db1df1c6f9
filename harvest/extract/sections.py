"""A page's text, cut at its headings and at the edges of its menus."""

import re
from itertools import islice, takewhile

from turbohtml import Document as Tree
from turbohtml import Element, Node, Text

from harvest.extract.document import Section
from harvest.extract.markup import one_line
from harvest.extract.navigation import LANDMARKS, MAIN
from harvest.extract.text import flatten

DEFINITION_LEVEL = 7

_HEADINGS = "h1, h2, h3, h4, h5, h6, dt[id]"
_CHROME = f"{LANDMARKS}, div:is(#toc, .toc), ul.toc, [role=doc-toc]"
# Inside an article these hold its title, its byline or a footnote.
_CHROME_OUTSIDE_ARTICLES = "header, footer, aside"
# Readings of ruby and links that edit a section interrupt a word or a heading.
_INTERRUPTIONS = "rt, rp, span[class*=editsection]"
# A parser lets no NUL through, so it can mark places in the text.
_MARK = "\0"
_MAX_HEADING = 300
_MAX_WRAPPERS = 5
_MAX_EMPTY_SIBLINGS = 10
_PERMALINK = re.compile(r"(?:[¶§🔗\u200b\ue000-\uf8ff]|(?<!\b[A-G])#)+$|^[#¶§🔗] ")


def read_sections(tree: Tree) -> tuple[str, list[Section]]:
    """The body's text and its sections. It takes the tree apart."""
    mains = tree.select(MAIN)
    chrome = tree.select(_CHROME)
    chrome += [each for each in tree.select(_CHROME_OUTSIDE_ARTICLES) if not each.closest(f"article, {MAIN}")]
    headings = tree.select(_HEADINGS)
    starts = [(_anchor_of(each), DEFINITION_LEVEL if each.tag == "dt" else int(each.tag[1])) for each in headings]
    for role, elements in (("m", mains), ("c", chrome), ("h", headings), ("i", tree.select(_INTERRUPTIONS))):
        for number, element in enumerate(elements):
            if element.tag not in {"html", "body"}:
                element.insert(0, Text(f"{_MARK}{role}{number}{_MARK}"))
                element.append(Text(f"{_MARK}{role.upper()}{number}{_MARK}"))
    pieces = flatten(tree).split(_MARK)

    sections = []
    depth = {"m": 0 if any(each.tag not in {"html", "body"} for each in mains) else 1, "c": 0}
    heading, anchor, level = "", "", 0
    texts: list[str] = []
    for mark, text in [*_uninterrupted(pieces), ("end", "")]:
        role = mark[0]
        if role == "H":
            heading = heading or (_heading(texts) if level else "")
        else:
            if words := "".join(texts).strip():
                sections.append(Section(heading, anchor, level, words, depth["m"] > 0 and not depth["c"]))
            heading, texts = "", []
            anchor, level = starts[int(mark[1:])] if role == "h" else ("", 0)
            if role.lower() in depth:
                depth[role.lower()] += 1 if role.islower() else -1
        texts.append(text)
    return "".join(pieces[::2]).strip(), sections


def _uninterrupted(pieces: list[str]) -> list[tuple[str, str]]:
    """Each mark with the text up to the next, which runs on across an interruption."""
    marked, depth = [("start", [pieces[0]])], 0
    for mark, text in zip(pieces[1::2], pieces[2::2], strict=True):
        if mark[0] not in "iI":
            marked.append((mark, [] if depth else [text]))
            continue
        depth += 1 if mark[0] == "i" else -1
        texts = marked[-1][1]
        if mark[0] == "i" and texts:
            texts[-1] = texts[-1].removesuffix("\n")
        elif not depth:
            texts.append(text.removeprefix("\n"))
    return [(mark, "".join(texts)) for mark, texts in marked]


def _heading(texts: list[str]) -> str:
    """Without the sign of a link to itself. The # of C# is none."""
    return _PERMALINK.sub("", one_line("".join(texts))[:_MAX_HEADING]).rstrip()


def _anchor_of(heading: Element) -> str:
    """Its own id, one inside it, or that of a wrapper which it begins."""
    if own := heading.attr("id"):
        return own
    if inner := heading.select_one("[id], a[name]"):
        return inner.attr("id") or inner.attr("name") or ""
    node = heading
    for _ in range(_MAX_WRAPPERS):
        before = list(islice((each for each in node.previous_siblings if _is_visible(each)), _MAX_EMPTY_SIBLINGS))
        empty = list(takewhile(lambda each: not next(each.stripped_strings, None), before))
        parent = node.parent if empty == before else None
        if not isinstance(parent, Element) or parent.tag in {"body", "main"}:
            parent = None
        for each in (parent, *empty):
            if isinstance(each, Element) and (name := each.attr("id") or (each.tag == "a" and each.attr("name"))):
                return name
        if parent is None:
            break
        node = parent
    return ""


def _is_visible(node: Node) -> bool:
    return isinstance(node, Element) or bool(node.text.strip())
