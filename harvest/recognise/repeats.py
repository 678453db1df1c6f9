"""Text that most of a site's pages repeat: banners, menus, the site's name in every title."""

import heapq
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from hashlib import blake2b
from typing import TypeVar
from zlib import crc32

from harvest.extract.document import Document
from harvest.extract.markup import one_line

MIN_PAGES = 5
SAMPLE_SIZE = 500

_LINES_AT_EACH_END = 1000
_TITLE_SEPARATOR = re.compile(r" [-|–—·•»:/]+ |: ")


T = TypeVar("T")


def sample_of(pages: Iterable[T], url_of: Callable[[T], str] = str) -> list[T]:
    """The pages whose URLs hash lowest. So memory is flat, and each night takes nearly the same sample."""

    def rank(page: T) -> int:
        return int.from_bytes(blake2b(url_of(page).encode(errors="replace"), digest_size=8).digest(), signed=True)

    return heapq.nsmallest(SAMPLE_SIZE, pages, key=rank)


def repeated(pages: Sequence[set[int]], share: float = 0.5) -> set[int]:
    """Given the keys of each page's parts, those that more than this share of the pages have."""
    counts = Counter(key for keys in pages for key in keys)
    return {key for key, count in counts.items() if count >= MIN_PAGES and count > share * len(pages)}


def boilerplate_of(pages: Iterable[tuple[str, Document]]) -> "Boilerplate":
    return Boilerplate(repeated([_parts(document) for _, document in sample_of(pages, lambda page: page[0])]))


class Boilerplate:
    """Knows the repeated texts by their keys, and collects those that it is asked about."""

    def __init__(self, keys: Iterable[int] = ()) -> None:
        self.keys = frozenset(keys)
        self.texts: set[str] = set()
        self.site_names: Counter[str] = Counter()

    def has_line(self, line: str) -> bool:
        if is_repeated := line_key(line) in self.keys:
            self.texts.add(line)
        return is_repeated

    def own_meta(self, text: str) -> str:
        """A description, keywords or a part of a title, or "" if it is repeated."""
        return "" if self.has_line(f"\n{text}") else text

    def own_title(self, title: str) -> str:
        parts = _TITLE_SEPARATOR.split(title)
        repeated = [part for part in parts if not self.own_meta(part)]
        self.site_names.update(filter(None, repeated))
        own = " — ".join(part for part in parts if part not in repeated) if repeated else title
        # The home page's title may be the site's name alone, by which it should be found.
        return own or (title if self.own_meta(f"\n{title}") else "")


def without_site_name(title: str, site_name: str) -> str:
    parts = _TITLE_SEPARATOR.split(title)
    if len(parts) > 1 and site_name in {parts[0], parts[-1]}:
        separators = list(_TITLE_SEPARATOR.finditer(title))
        return title[: separators[-1].start()] if site_name == parts[-1] else title[separators[0].end() :]
    return title


def _parts(document: Document) -> set[int]:
    lines = [line for line in map(one_line, document.body.split("\n")) if line]
    texts = [*lines[:_LINES_AT_EACH_END], *lines[-_LINES_AT_EACH_END:]]
    heads = [f"\n{document.title}", document.description, document.keywords, *_TITLE_SEPARATOR.split(document.title)]
    return {*map(line_key, texts), *(line_key(f"\n{text}") for text in heads if text)}


def line_key(text: str) -> int:
    return crc32(text.encode(errors="replace"))
