"""A snapshot as bytes, for SQLite and Redis.

It is a header and three zstd frames of JSON: the record, the snapshot's other values, and the document. So a reader
unpacks only what it needs. Earlier formats may stand in the same crawl, and harvest.crawl.legacy converts them.
"""

import struct
import threading
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from typing import Any

import orjson

from harvest.crawl import legacy
from harvest.crawl.snapshot import Snapshot
from harvest.crawl.summaries import PageSummary
from harvest.errors import HarvestError
from harvest.extract.compression import zstd
from harvest.extract.document import Document
from harvest.items import Resource

# The format, whether it is a hop, and the lengths of the first two frames
_HEADER = struct.Struct(">B?II")
_FORMAT = 3
_VALUES = [
    each.name for each in fields(Snapshot) if each.name not in {"record", "summary", "packed_document", "is_hop"}
]
_ATTRIBUTES = ("last_modified", "stale_since", "is_newly_stale", "is_skipped", "is_listing")
_COMPRESSION: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}


class _ThreadsOwn(threading.local):
    def __init__(self) -> None:
        # Making one takes longer than compressing a record.
        self.compressor = zstd.ZstdCompressor(options=_COMPRESSION)


_own = _ThreadsOwn()


def pack(snapshot: Snapshot) -> bytes:
    record = snapshot.record
    values = {name: value for name in _VALUES if (value := getattr(snapshot, name))}
    attributes = {name: value for name in _ATTRIBUTES if (value := getattr(record, name))}
    try:
        first, second = _compress(record), _compress([record["url"], snapshot.summary, values, attributes])
    except TypeError as error:
        raise HarvestError(f"the record of {record['url']} cannot be stored as JSON: {error}") from error
    document = snapshot.packed_document or (pack_document(snapshot.document) if snapshot.document else b"")
    return b"".join([_HEADER.pack(_FORMAT, snapshot.is_hop, len(first), len(second)), first, second, document])


def unpack(packed: bytes) -> Snapshot:
    if packed[0] not in {2, _FORMAT}:
        return legacy.from_format_1(_load(packed))
    first, second, document = _frames(packed)
    record, (_, summary, values, attributes) = Resource(_load(first)), _load(second)
    if packed[0] != _FORMAT:
        legacy.upgrade_format_2(record, values)
    snapshot = Snapshot(record, summary=summary and PageSummary.from_json(summary), is_hop=bool(packed[1]), **values)
    vars(record).update(attributes)
    if document:
        attach_document(snapshot, document)
    return legacy.with_summary(snapshot)


def unpack_summary(packed: bytes) -> tuple[str, PageSummary | None]:
    """A record's URL and its page's summary, without the cost of its text."""
    if packed[0] != _FORMAT:
        snapshot = unpack(packed)
        return snapshot.record["url"], snapshot.summary
    url, summary, _, _ = _load(_frames(packed)[1])
    return url, summary and PageSummary.from_json(summary)


def pack_body(body: bytes) -> bytes:
    return _own.compressor.compress(body, zstd.ZstdCompressor.FLUSH_FRAME)


def rewritten(packed: bytes, change: Callable[[bytes], bytes]) -> bytes:
    """A packed snapshot or body, with `change` applied to the content of each frame."""

    def frame_of(frame: bytes) -> bytes:
        plain = frame and unpack_body(frame)
        return frame if (changed := change(plain)) == plain else pack_body(changed)

    if packed[0] not in {2, _FORMAT}:
        return frame_of(packed)
    first, second, document = map(frame_of, _frames(packed))
    return b"".join([_HEADER.pack(packed[0], packed[1], len(first), len(second)), first, second, document])


def pack_document(document: Document) -> bytes:
    return _compress(document.as_json())


def unpack_document(frame: bytes) -> Document:
    return Document.from_json(_load(frame))


def attach_document(snapshot: Snapshot, document: Document | bytes) -> None:
    """A packed one is unpacked on first use."""
    if isinstance(document, bytes):
        snapshot.packed_document, snapshot.record.load_document = document, partial(unpack_document, document)
    else:
        snapshot.record.document = document


def _frames(packed: bytes) -> tuple[bytes, bytes, bytes]:
    _, _, first, second = _HEADER.unpack(packed[: _HEADER.size].ljust(_HEADER.size))
    middle, end = _HEADER.size + first, _HEADER.size + first + second
    return packed[_HEADER.size : middle], packed[middle:end], packed[end:]


def _compress(value: Any) -> bytes:
    return pack_body(orjson.dumps(value, default=_as_json))


def _as_json(value: Any) -> Any:
    return tuple(value) if isinstance(value, tuple) else str(value)


def unpack_body(frame: bytes) -> bytes:
    try:
        plain = (decompressor := zstd.ZstdDecompressor()).decompress(frame)
        if decompressor.eof:
            return plain
        reason = "it is cut short"
    except zstd.ZstdError as error:
        reason = str(error)
    raise HarvestError(f"a stored record is damaged ({reason}); restore the state, or start afresh")


def _load(frame: bytes) -> Any:
    return orjson.loads(unpack_body(frame))
