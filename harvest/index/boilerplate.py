"""Text that most of a site's pages repeat: banners, menus, the site's name in every title."""

import heapq
import re
from collections import Counter
from collections.abc import Iterable
from hashlib import blake2b
from zlib import crc32

from harvest.extract.document import Document
from harvest.extract.markup import one_line

MIN_PAGES = 5
SAMPLE_SIZE = 500

_LINES_AT_EACH_END = 1000
_TITLE_SEPARATOR = re.compile(r" [-|–—·•»:/]+ |: ")


def _parts(document: Document) -> set[int]:
    lines = [line for line in map(one_line, document.body.split("\n")) if line]
    texts = [*lines[:_LINES_AT_EACH_END], *lines[-_LINES_AT_EACH_END:]]
    heads = [f"\n{document.title}", document.description, document.keywords, *_TITLE_SEPARATOR.split(document.title)]
    return {*map(_key, texts), *(_key(f"\n{text}") for text in heads if text)}


def _key(text: str) -> int:
    return crc32(text.encode(errors="replace"))


def find_boilerplate(pages: Iterable[tuple[str, Document]]) -> tuple[frozenset[int], int]:
    """The keys of the repeated texts, and the number of pages gone through.

    The sample is the pages whose URLs hash lowest. So memory is flat, and each night takes nearly the same sample.
    """
    sample: dict[int, set[int]] = {}
    highest_first: list[int] = []
    total = 0
    for url, document in pages:
        total += 1
        rank = -int.from_bytes(blake2b(url.encode(errors="replace"), digest_size=8).digest())
        if rank not in sample:
            heapq.heappush(highest_first, rank)
            if len(highest_first) > SAMPLE_SIZE:
                sample.pop(dropped := heapq.heappop(highest_first), None)
                if dropped == rank:
                    continue
        sample[rank] = _parts(document)
    counts = Counter(key for keys in sample.values() for key in keys)
    return frozenset(key for key, count in counts.items() if count >= MIN_PAGES and 2 * count > len(sample)), total


def without_boilerplate(document: Document, repeated: frozenset[int]) -> Document:
    def own(text: str) -> str:
        return "" if _key(f"\n{text}") in repeated else text

    parts = _TITLE_SEPARATOR.split(document.title)
    title = document.title if all(map(own, parts)) else " ".join(filter(own, parts))
    # The home page's title may be the site's name alone, by which it should be found.
    title = title or (document.title if own(f"\n{document.title}") else "")
    lines = (line for line in map(one_line, document.body.split("\n")) if line and _key(line) not in repeated)
    return Document(title, own(document.description), own(document.keywords), " ".join(lines))
