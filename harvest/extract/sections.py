"""A page's text, cut at its headings and at the edges of its menus."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice, takewhile

from turbohtml import Document as Tree
from turbohtml import Element, Node, Text

from harvest.extract.document import SEARCHED, TERM, TERMS, UNSEARCHED, Cut, Section
from harvest.extract.markup import one_line
from harvest.extract.navigation import CONTENTS, LANDMARKS, MAIN
from harvest.extract.text import flatten

DEFINITION_LEVEL = 7

_HEADINGS = "h1, h2, h3, h4, h5, h6, dt[id]"
_CHROME = f"{LANDMARKS}, {CONTENTS}"
# Inside an article these hold its title, its byline or a footnote.
_CHROME_OUTSIDE_ARTICLES = "header, footer, aside"
# Readings of ruby and links that edit a section interrupt a word or a heading.
_INTERRUPTIONS = "rt, rp, span[class*=editsection]"
# A parser lets no NUL through, so it can mark places in the text.
_MARK = "\0"
# Once the text has no other control characters, a cut stands between two of these.
_CUT = re.compile(r"(\0[mchiMCHI]\d+\0)|\0(\w\d+)\0")
_CUT_MARK = "\1"
_TERMS = "dt:not([id]), tr > :first-child:has(+ td)"
_NO_TERM = "p + p, table, ul, ol, dl, pre, h1, h2, h3, h4, h5, h6"
_MAX_TERM_NODES = 80
_MAX_CELL = 60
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
    _drop_repeated_names(tree)
    starts = [(_anchor_of(each), DEFINITION_LEVEL if each.tag == "dt" else int(each.tag[1])) for each in headings]
    interruptions = tree.select(_INTERRUPTIONS)
    anchors = _mark_cuts(tree, {node for each in interruptions for node in islice(each.descendants, _MAX_TERM_NODES)})
    for role, elements in (("m", mains), ("c", chrome), ("h", headings), ("i", interruptions)):
        for number, element in enumerate(elements):
            if element.tag not in {"html", "body"}:
                element.insert(0, Text(f"{_MARK}{role}{number}{_MARK}"))
                element.append(Text(f"{_MARK}{role.upper()}{number}{_MARK}"))
    whole = flatten(tree)
    pieces = (_CUT.sub(lambda each: each[1] or f"{_CUT_MARK}{each[2]}{_CUT_MARK}", whole) if anchors else whole).split(
        _MARK
    )

    sections = []
    depth = {"m": 0 if any(each.tag not in {"html", "body"} for each in mains) else 1, "c": 0}
    heading, anchor, level = "", "", 0
    texts: list[str] = []
    for mark, text in [*_uninterrupted(pieces), ("end", "")]:
        role = mark[0]
        if role == "H":
            heading = heading or (_heading(texts) if level else "")
        else:
            words, cuts = _without_cuts("".join(texts), anchors)
            if words:
                sections.append(Section(heading, anchor, level, words, depth["m"] > 0 and not depth["c"], cuts))
            heading, texts = "", []
            anchor, level = starts[int(mark[1:])] if role == "h" else ("", 0)
            if role.lower() in depth:
                depth[role.lower()] += 1 if role.islower() else -1
        texts.append(text)
    return _uncut("".join(pieces[::2])).strip(), sections


def _mark_cuts(tree: Tree, left_out: set[Node]) -> list[str]:
    """Returns the anchors, by the numbers in the marks. A mark goes into a text, as a node would add a line break."""
    anchors: list[str] = []
    marks: defaultdict[Text, list[str]] = defaultdict(list)

    def mark(nodes: Iterable[Node], role: str, anchor: str = "") -> bool:
        for node in nodes:
            if isinstance(node, Text) and node.data.strip() and node not in left_out:
                marks[node].append(f"{_MARK}{role}{len(anchors)}{_MARK}")
                anchors.append(anchor)
                return True
        return False

    for role, name in ((SEARCHED, "[data-pagefind-body]"), (UNSEARCHED, "[data-pagefind-ignore]")):
        for element in tree.select(f"{name}:not({name} *)"):
            if mark(element.descendants, role):
                mark(element.following, role.upper())
    holders = set()
    for term in filter(_is_term, tree.select(_TERMS)):
        holder = (term.closest("dl") if term.tag == "dt" else term.parent) or term
        named = holder if term.tag != "dt" and isinstance(holder, Element) and holder.attr("id") else term
        if mark(term.descendants, TERM, _own_anchor(named)):
            mark(term.following, TERM.upper())
            if holder not in holders:
                holders.add(holder)
                mark(holder.following, TERMS.upper())
    for node, own in marks.items():
        words = node.data.lstrip()
        # What ends comes before what begins.
        node.data = node.data.removesuffix(words) + "".join(sorted(own, key=lambda each: each[1].islower())) + words
    return anchors


def _is_term(element: Element) -> bool:
    """Not a label such as "Default:", a link to another page, or a cell that lays out the page."""
    if next(islice(element.descendants, _MAX_TERM_NODES, None), None) is not None:
        return False
    text = element.text.strip()
    if not text or text.endswith(":") or (element.tag != "dt" and (len(text) > _MAX_CELL or text.isdigit())):
        return False
    link = element.select_one('a[href]:not([href^="#"])')
    return not (link and link.text.strip() == text) and not element.select_one(_NO_TERM)


def _uncut(text: str) -> str:
    return "".join(text.split(_CUT_MARK)[::2])


def _without_cuts(marked: str, anchors: list[str]) -> tuple[str, tuple[Cut, ...]]:
    pieces, offset, cuts = marked.lstrip().split(_CUT_MARK), 0, []
    for text, mark in zip(pieces[::2], pieces[1::2], strict=False):
        offset += len(text)
        cuts.append(Cut(offset, mark[0], anchors[int(mark[1:])]))
    return "".join(pieces[::2]).strip(), tuple(cuts)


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
    return _PERMALINK.sub("", one_line(_uncut("".join(texts)))[:_MAX_HEADING]).rstrip()


def _drop_repeated_names(tree: Tree) -> None:
    """A fragment leads to the first element of its name. The parser also repeats an <a id=x/> that XHTML left open."""
    firsts: dict[str, Element] = {}
    for attribute, selector in (("id", "[id]"), ("name", "a[name]")):
        for element in tree.select(selector):
            if firsts.setdefault(element.attr(attribute) or "", element) != element:
                del element.attrs[attribute]


def _own_anchor(element: Element) -> str:
    named = element if element.attr("id") else element.select_one("[id], a[name]")
    return "" if named is None else named.attr("id") or named.attr("name") or ""


def _anchor_of(heading: Element) -> str:
    """Its own id, one inside it, or that of a wrapper which it begins."""
    if own := _own_anchor(heading):
        return own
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
