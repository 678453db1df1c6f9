"""Whether two pages are the same, or nearly so."""

import re
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b
from zlib import crc32

from harvest.extract.document import LINK, MEDIA, Document
from harvest.recognise.noise import stable_url

MIN_SIMILARITY = 0.85

_SAMPLE_SIZE = 48
_MIN_PIECES = 12
_BAND_SIZE = 3
# Bands start at fixed hash values and not at positions, so that an extra piece spoils one band and shifts none.
_BAND_STARTS = range(0, 2**32, 2**30)
_BANDS = len(_BAND_STARTS)
# 0x82 is the last byte of the ideographic full stop.
_BREAKS = bytes.maketrans(b".,\x82", b"\n\n\n")
_FILE_NAME_ENDING = re.compile(r"(?:(?<=/)index)?\.x?html?$")
_SKETCHED_BYTES = 2500

Sketch = Sequence[int]


def identity_of(document: Document) -> str:
    """It is equal for pages with the same title, main text and pictures."""
    return digest_of(document.main_text, document.title, *references_that_tell(document))


def references_that_tell(document: Document) -> list[str]:
    """Pictures tell a gallery's pages apart, and links those of a frameset."""
    kinds = {MEDIA} if document.body else {MEDIA, LINK}
    return [stable_url(link.href or link.url) for link in document.links if link.kind in kinds]


def digest_of(text: str, *more: str) -> str:
    return blake2b("\n".join([text, "\n".join(more)]).encode(errors="replace"), digest_size=10).hexdigest()


def without_file_ending(url: str) -> str:
    """/a/index.html becomes /a/, and /a.html becomes /a."""
    return _FILE_NAME_ENDING.sub("", url)


def twin_key(url: str, identity: str, references: Iterable[str]) -> int:
    """It is equal for the URLs of one page, such as /, /index.html and /?from=menu."""
    address = _address_of(url)
    others = sorted(each for each in set(references) if not each.startswith(address) or _address_of(each) != address)
    return int(digest_of(address, identity, *others), 16)


def _address_of(url: str) -> str:
    return without_file_ending(url.partition("?")[0])


def twins_of(keys: Iterable[tuple[str, int]], *, prefers_file_names: bool = False) -> dict[str, str]:
    """Given each page's URL and `twin_key`, it maps each further URL of a page to the plainest one."""

    def plainness(url: str) -> tuple[bool, bool, int, str]:
        return "?" in url, not (prefers_file_names and url.endswith(("/", "html", ".htm"))), len(url), url

    firsts: dict[int, str] = {}
    groups: dict[int, list[str]] = {}
    for url, key in keys:
        if (first := firsts.setdefault(key, url)) != url:
            groups.setdefault(key, [first]).append(url)
    ordered = (sorted(urls, key=plainness) for urls in groups.values())
    return {twin: original for original, *twins in ordered for twin in twins}


def word_sketch(text: str) -> Sketch:
    """For asking whether two pages share their words. The start and the end of a long text are enough for that."""
    data = text.encode(errors="replace")
    return _sketch(
        data.split() if len(data) < 2 * _SKETCHED_BYTES else (data[:_SKETCHED_BYTES] + data[-_SKETCHED_BYTES:]).split()
    )


def phrase_sketch(text: str) -> Sketch:
    """For asking whether two pages share their wording. It is empty if the text is too short to tell.

    Cutting at punctuation and at some word endings gives pieces of a few words, ten times as fast as shingling.
    """
    pieces = text.encode(errors="replace").translate(_BREAKS).replace(b"e ", b"\n").replace(b"a ", b"\n").split(b"\n")
    return array("I", _sketch(pieces) if len(set(pieces)) >= _MIN_PIECES else ())


def _sketch(pieces: Iterable[bytes]) -> list[int]:
    """MinHash: a hash for each band, and then the lowest hashes of the pieces."""
    hashes = sorted(set(map(crc32, pieces)))
    places = (bisect_left(hashes, start) for start in _BAND_STARTS)
    return [sum(hashes[place : place + _BAND_SIZE]) % 2**32 for place in places] + hashes[:_SAMPLE_SIZE]


def similarity(first: Sketch, second: Sketch) -> float:
    """An estimate of the share of all their pieces that both texts have."""
    ours, theirs = set(first[_BANDS:]), set(second[_BANDS:])
    sample = sorted(ours | theirs)[:_SAMPLE_SIZE]
    return len((ours & theirs).intersection(sample)) / max(len(sample), 1)


def similar_groups(sketches: Mapping[str, Sketch]) -> list[list[str]]:
    """Each group is a name and those that resemble it. No pair is compared unless it shares a band of hashes."""
    leaders: dict[str, str] = {}
    for band in range(_BANDS):
        firsts: dict[int, str] = {}
        for name, sketch in sketches.items():
            first = firsts.setdefault(sketch[band], name)
            if first != name and name not in leaders:
                leader = leaders.get(first, first)
                if similarity(sketch, sketches[leader]) >= MIN_SIMILARITY:
                    leaders[name] = leaders[leader] = leader
    groups = defaultdict(list)
    for name, leader in leaders.items():
        groups[leader].append(name)
    return list(groups.values())
