"""A page's text, cut at its headings and at the edges of its menus."""

from turbohtml import Document as Tree
from turbohtml import Element, Text

from harvest.extract.document import Section
from harvest.extract.markup import one_line
from harvest.extract.text import flatten

DEFINITION_LEVEL = 7

_HEADINGS = "h1, h2, h3, h4, h5, h6, dt[id]"
_MAIN = "main, [role=main]"
_CHROME = "nav, [role=navigation], [role=banner], [role=contentinfo], [role=search], [role=complementary]"
# Inside an article these hold its title, its byline or a footnote.
_CHROME_OUTSIDE_ARTICLES = "header, footer, aside"
# A parser lets no NUL through, so it can mark places in the text.
_MARK = "\0"


def read_sections(tree: Tree) -> tuple[str, list[Section]]:
    """The body's text and its sections. It takes the tree apart."""
    mains = tree.select(_MAIN)
    chrome = tree.select(_CHROME)
    chrome += [each for each in tree.select(_CHROME_OUTSIDE_ARTICLES) if not each.closest(f"article, {_MAIN}")]
    headings = tree.select(_HEADINGS)
    starts = [(_anchor_of(each), DEFINITION_LEVEL if each.tag == "dt" else int(each.tag[1])) for each in headings]
    for role, elements in (("m", mains), ("c", chrome), ("h", headings)):
        for number, element in enumerate(elements):
            if element.tag not in {"html", "body"}:
                element.insert(0, Text(f"{_MARK}{role}{number}{_MARK}"))
                element.append(Text(f"{_MARK}{role.upper()}{number}{_MARK}"))
    pieces = flatten(tree).split(_MARK)

    sections = []
    depth = {"m": 0 if any(each.tag not in {"html", "body"} for each in mains) else 1, "c": 0}
    heading, anchor, level, texts = "", "", 0, [pieces[0]]
    for mark, text in zip([*pieces[1::2], "end"], [*pieces[2::2], ""], strict=True):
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


def _heading(texts: list[str]) -> str:
    """Without the sign of a link to itself."""
    return one_line("".join(texts)).rstrip("¶§#🔗 ")[:300]


def _anchor_of(heading: Element) -> str:
    """Its own id, one inside it, or that of a wrapper which it begins."""
    if own := heading.attr("id"):
        return own
    if inner := heading.select_one("[id], a[name]"):
        return inner.attr("id") or inner.attr("name") or ""
    node = heading
    for _ in range(5):
        before = next((each for each in node.previous_siblings if isinstance(each, Element) or each.text.strip()), None)
        if before is not None and next(before.stripped_strings, None):
            break
        parent = node.parent
        if not isinstance(parent, Element) or parent.tag == "body":
            parent = None
        for each in (parent, before):
            if isinstance(each, Element) and (name := each.attr("id") or (each.tag == "a" and each.attr("name"))):
                return name
        if parent is None:
            break
        node = parent
    return ""
