"""Sites that make up URLs without end."""

import re
from collections import Counter
from hashlib import blake2b
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from harvest.pages.document import Document
from harvest.pages.urls import folder_of, resolve

MAX_GENERATIONS = 6
MAX_REPEATS = 10


class Shape(NamedTuple):
    """What a page passes on to the pages that it leads to, for comparison."""

    text: str = ""
    references: str = ""
    levels: int = 0
    generations: int = 0  # how many ancestors in a row had the same references, each at a shallower URL


def shape_of(document: Document, url: str, parent: Shape) -> Shape:
    # Error pages often quote the path that was asked for.
    path = urlsplit(url).path
    text = f"{document.title}\n{document.body}"
    if len(path) > 1:
        text = text.replace(path, "").replace(unquote(path), "")
    references = _digest("\n".join(document.links))
    levels = url.count("/")
    descends = references == parent.references and levels > parent.levels
    return Shape(_digest(text), references, levels, parent.generations + 1 if descends else 0)


def find_trap(document: Document, url: str, shape: Shape, parent: Shape) -> str | None:
    """Why this page is a trap, or None."""
    if shape.generations and _leads_deeper(document, url):
        if shape.text == parent.text:
            return "the same page again at an ever deeper URL"
        if shape.generations >= MAX_GENERATIONS:
            return f"the same relative links on {MAX_GENERATIONS} ever deeper pages"
    part, count = Counter(filter(None, re.split("[/?&;]", url))).most_common(1)[0]
    return f"{part!r} stands {count} times in the URL" if count >= MAX_REPEATS else None


def _leads_deeper(document: Document, url: str) -> bool:
    if document.base:
        return False
    folder = folder_of(url)
    relative = (reference for reference in document.links if not re.match(r"/|\w+:", reference))
    return any((resolve(folder, reference) or "").count("/") > url.count("/") for reference in relative)


def _digest(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
