"""Near-duplicate texts, by MinHash."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from zlib import crc32

MIN_SIMILARITY = 0.85

_SAMPLE_SIZE = 48
_MIN_PIECES = 12
_BAND_SIZE = 3
# Bands start at fixed hash values and not at positions, so that an extra piece spoils one band and shifts none.
_BAND_STARTS = range(0, 2**32, 2**30)
_BANDS = len(_BAND_STARTS)
_HASH_BYTES = 4
# 0x82 is the last byte of the ideographic full stop.
_BREAKS = bytes.maketrans(b".,\x82", b"\n\n\n")


def sketch_of(text: str) -> bytes:
    """A hash for each band, and then the smallest hashes of the text's pieces. Empty if it is too short to compare.

    Cutting at punctuation and at some word endings gives pieces of a few words, ten times as fast as shingling.
    """
    pieces = text.encode(errors="replace").translate(_BREAKS).replace(b"e ", b"\n").replace(b"a ", b"\n").split(b"\n")
    hashes = sorted(set(map(crc32, pieces)))
    if len(hashes) < _MIN_PIECES:
        return b""
    places = (bisect_left(hashes, start) for start in _BAND_STARTS)
    bands = [sum(hashes[place : place + _BAND_SIZE]) % 2**32 for place in places]
    return array("I", bands + hashes[:_SAMPLE_SIZE]).tobytes()


def similarity(first: bytes, second: bytes) -> float:
    """An estimate of the share of all their pieces that both texts have."""
    ours, theirs = set(array("I", first)[_BANDS:]), set(array("I", second)[_BANDS:])
    sample = sorted(ours | theirs)[:_SAMPLE_SIZE]
    return len((ours & theirs).intersection(sample)) / max(len(sample), 1)


def similar_groups(sketches: Mapping[str, bytes]) -> list[list[str]]:
    """Each group is a name and those that resemble it. No pair is compared unless it shares a band of hashes."""
    leaders: dict[str, str] = {}
    for start in range(0, _BANDS * _HASH_BYTES, _HASH_BYTES):
        firsts: dict[bytes, str] = {}
        for name, sketch in sketches.items():
            first = firsts.setdefault(sketch[start : start + _HASH_BYTES], name)
            if first != name and name not in leaders:
                leader = leaders.get(first, first)
                if similarity(sketch, sketches[leader]) >= MIN_SIMILARITY:
                    leaders[name] = leaders[leader] = leader
    groups = defaultdict(list)
    for name, leader in leaders.items():
        groups[leader].append(name)
    return list(groups.values())
