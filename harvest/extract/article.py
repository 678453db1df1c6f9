"""The article on a page. trafilatura tells which text it is, and the page keeps its own markup for that text."""

import re
import warnings
from collections import Counter
from itertools import pairwise, takewhile

from turbohtml import Element, Node, Text

from harvest.extract.navigation import HEADINGS, link_share
from harvest.extract.widgets import LABEL

# Its downloader, which harvest does not use, would warn the user of a missing proxy library.
with warnings.catch_warnings(action="ignore"):
    import trafilatura

# Beyond these trafilatura takes many seconds, and the markup alone decides.
MAX_ELEMENTS = 20_000
MAX_ATTRIBUTES = 200

_BLOCKS = (
    "p, div, li, dt, dd, td, th, h1, h2, h3, h4, h5, h6, pre, blockquote, figcaption, caption, summary, "
    "section, article, main, aside, header, footer, nav, form, center, address, body"
)
_PARTS_OF_A_TEXT = "p, pre, ul, ol, dl, blockquote"
_SPAN = re.compile(r' (?:col|row)span="[^"]*"')
_WORD = re.compile(r"\w+")
# The smallest element with so much of the extracted text is the article. The rest tends to be a teaser or a note.
_SHARE_IN_ROOT = 0.85
_MAX_LINKS_IN_A_LIST = 0.3
_RUN = 20  # so many letters in a row are taken to be the same text


def article_in(body: Element) -> Element | None:
    """The element that holds the article, with all else taken out of it. None if there seems to be no article."""
    elements = body.select("*")
    if len(elements) > MAX_ELEMENTS or max((len(each.attrs) for each in elements), default=0) > MAX_ATTRIBUTES:
        return None
    # trafilatura writes out each cell that a merged one covers.
    html = _SPAN.sub(" ", body.html)
    extracted = trafilatura.extract(f"<html>{html}</html>", include_comments=False) or ""
    blocks = _texts_by_block(body)
    sizes = _sizes_of_extracted(blocks, extracted)
    if not sizes:
        return None
    root = _holder(sizes)
    _prune(root, blocks, set(sizes))
    return root


def _texts_by_block(body: Element) -> dict[Element, list[Text]]:
    blocks: dict[Element, list[Text]] = {}
    for node in body.descendants:
        if isinstance(node, Text) and isinstance(node.parent, Element) and node.text.strip():
            blocks.setdefault(node.parent.closest(_BLOCKS) or body, []).append(node)
    return blocks


def _squeezed(text: str) -> str:
    return "".join(_WORD.findall(text))


def _sizes_of_extracted(blocks: dict[Element, list[Text]], extracted: str) -> dict[Element, int]:
    """The blocks whose letters are mostly in `extracted`, each with the number of its letters."""
    whole, lines = _squeezed(extracted), {_squeezed(each) for each in re.split(r"[\n|]", extracted)}
    runs = {hash(whole[start : start + _RUN]) for start in range(len(whole))}
    found = {}
    for block, texts in blocks.items():
        text = _squeezed("".join(each.text for each in texts))
        pieces = [hash(text[start : start + _RUN]) in runs for start in range(0, len(text) - _RUN + 1, _RUN)]
        if text and (text in lines or 2 * sum(pieces) > len(pieces)):
            found[block] = text
    # Text that stands twice on the page says less about where the article is.
    times = Counter(found.values())
    return {block: max(len(text) // times[text] ** 2, 1) for block, text in found.items()}


def _holder(sizes: dict[Element, int]) -> Element:
    totals: Counter[Node] = Counter()
    for block, size in sizes.items():
        for element in (block, *block.ancestors):
            totals[element] += size
    needed = _SHARE_IN_ROOT * sum(sizes.values())
    holders = [each for each, total in totals.items() if total >= needed and isinstance(each, Element)]
    root = max(holders, key=lambda each: len([*each.ancestors]))
    # One long paragraph, list or table is not all of an article.
    while (root.closest(_PARTS_OF_A_TEXT) or root.matches("table, tbody, tr")) and isinstance(root.parent, Element):
        root = root.parent
    return root


def _prune(root: Element, blocks: dict[Element, list[Text]], extracted: set[Element]) -> None:
    inside = [block for block in blocks if block == root or root in block.ancestors]
    structures = root.select("pre, table, ul, ol, dl")
    # Article extractors lose code, short list items, table cells and headings.
    whole = {each for each in structures if each.tag == "pre" or link_share(each) < _MAX_LINKS_IN_A_LIST}
    staying = {block for block in inside if block in extracted or block.closest("pre, table, ul, ol, dl") in whole}
    staying |= {
        block for block in inside if block.closest("figcaption") and _is_picture(block.closest("figure") or block)
    }
    for block, following in reversed(list(pairwise(inside))):
        if block.matches(f"{HEADINGS}, summary, {LABEL}") and following in staying and link_share(block) < 0.5:
            staying.add(block)
    holders = {root, *(each for block in staying for each in (block, *block.ancestors))}
    unwanted = {}
    for block in inside:
        if block not in staying:
            outside = takewhile(lambda each: each not in holders, (block, *block.ancestors))
            unwanted[block] = [None, *outside][-1]
    is_picture = {each: _is_picture(each) for each in set(unwanted.values()) if isinstance(each, Element)}
    for block, outermost in unwanted.items():
        for node in [outermost] if isinstance(outermost, Element) and not is_picture[outermost] else blocks[block]:
            node.extract()


def _is_picture(element: Element) -> bool:
    """Or a video, with its caption. A teaser has a picture too, but its text is a link."""
    return bool(element.select_one("img, video, audio")) and link_share(element) < 0.5
