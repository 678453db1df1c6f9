"""Sites that make up URLs without end."""

import re
from collections import Counter
from collections.abc import Collection
from hashlib import blake2b
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from harvest.extract.document import LINK, Document
from harvest.extract.urls import folder_of

MAX_GENERATIONS = 6
MAX_ALIKE_GENERATIONS = 3
MAX_REPEATS = 10
MAX_GROWING_REPEATS = 3

_INDEX_FILE = re.compile(r"/(index|default)\.\w+$", re.IGNORECASE)


class Shape(NamedTuple):
    """What a page passes on to the pages that it leads to, for comparison."""

    text: str = ""
    references: str = ""
    levels: int = 0
    generations: int = 0  # how many ancestors in a row had the same references, each at a shallower URL
    wording: str = ""  # the text without its numbers, such as the time that it took to make
    folders: int = 0


class Fingerprint(NamedTuple):
    """Digests of a page without its own path, which error pages often quote in their text and in their links."""

    text: str
    references: str
    wording: str


def fingerprint_of(document: Document, url: str) -> Fingerprint:
    path = urlsplit(url).path
    spellings = dict.fromkeys((path, unquote(path), quote(path, "")) if len(path) > 1 else ())

    def without_path(text: str) -> bytes:
        for spelling in spellings:
            text = text.replace(spelling, "")
        return text.encode(errors="replace")

    text = without_path(f"{document.title}\n{document.body}")
    hrefs = [link.href for link in document.links if link.kind == LINK and not link.is_nofollow]
    return Fingerprint(*map(_digest, (text, without_path("\n".join(hrefs)), text.translate(None, b"0123456789"))))


def shape_of(page: Fingerprint, url: str, parent: Shape) -> Shape:
    levels, folders = _INDEX_FILE.sub("", url).rstrip("/").count("/"), url.partition("?")[0].count("/")
    is_deeper = levels > parent.levels and folders > parent.folders
    generations = parent.generations + 1 if page.references == parent.references and is_deeper else 0
    return Shape(page.text, page.references, levels, generations, page.wording if generations else "", folders)


def find_trap(links: Collection[str], url: str, shape: Shape, parent: Shape) -> str | None:
    """Why this page is a trap, or None."""
    if shape.generations and any(
        link.startswith(folder_of(url)) and link.count("/") > url.count("/") for link in links
    ):
        is_alike = shape.generations >= MAX_ALIKE_GENERATIONS and shape.wording == parent.wording
        if shape.text == parent.text or is_alike:
            return "the same page again at an ever deeper URL"
        if shape.generations >= MAX_GENERATIONS:
            return f"the same relative links on {MAX_GENERATIONS} ever deeper pages"
    if url.count("&") + 1 >= MAX_GROWING_REPEATS:
        pair, count = Counter(url.partition("?")[2].split("&")).most_common(1)[0]
        if pair and count >= MAX_GROWING_REPEATS and any(link.count(pair) > url.count(pair) for link in links):
            return f"{pair!r} stands once more in the URL of each next page"
    parts = re.split("[/?&;]", url)
    if len(parts) < MAX_REPEATS:
        return None
    part, count = Counter(filter(None, parts)).most_common(1)[0]
    return f"{part!r} stands {count} times in the URL" if count >= MAX_REPEATS else None


def _digest(data: bytes) -> str:
    return blake2b(data, digest_size=8).hexdigest()
