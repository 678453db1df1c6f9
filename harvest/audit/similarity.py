"""Near-duplicate texts, by MinHash."""

from array import array
from collections import defaultdict
from collections.abc import Mapping
from zlib import crc32

MIN_SIMILARITY = 0.85

_SKETCH_SIZE = 48
_MIN_PIECES = 12
_BAND_SIZE = 3
_BANDS = 4
# 0x82 is the last byte of the ideographic full stop.
_BREAKS = bytes.maketrans(b".,\x82", b"\n\n\n")


def sketch_of(text: str) -> bytes:
    """The smallest hashes of the text's pieces; empty if it is too short to compare.

    Cutting at punctuation and at some word endings gives pieces of a few words, ten times as fast as shingling.
    """
    pieces = text.encode(errors="replace").translate(_BREAKS).replace(b"e ", b"\n").replace(b"a ", b"\n").split(b"\n")
    hashes = sorted(set(map(crc32, pieces)))
    return array("I", hashes[:_SKETCH_SIZE]).tobytes() if len(hashes) >= _MIN_PIECES else b""


def similarity(first: bytes, second: bytes) -> float:
    """An estimate of the share of all their pieces that both texts have."""
    ours, theirs = set(array("I", first)), set(array("I", second))
    sample = sorted(ours | theirs)[:_SKETCH_SIZE]
    return len((ours & theirs).intersection(sample)) / max(len(sample), 1)


def similar_groups(sketches: Mapping[str, bytes]) -> list[list[str]]:
    """Each group is a name and those that resemble it. No pair is compared unless it shares a band of hashes."""
    leaders: dict[str, str] = {}
    for band in range(_BANDS):
        firsts: dict[bytes, str] = {}
        for name, sketch in sketches.items():
            # The hashes of one remainder, so that an extra piece spoils one band and does not shift them all
            members = [value for value in array("I", sketch[: 4 * 24]) if value % _BANDS == band][:_BAND_SIZE]
            first = firsts.setdefault(array("I", members).tobytes(), name) if members else name
            leader = leaders.get(first, first)
            if first != name and name not in leaders and similarity(sketch, sketches[leader]) >= MIN_SIMILARITY:
                leaders[name] = leaders[leader] = leader
    groups = defaultdict(list)
    for name, leader in leaders.items():
        groups[leader].append(name)
    return list(groups.values())
