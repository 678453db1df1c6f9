"""A snapshot as bytes, for SQLite and Redis.

Format 1 is one zstd frame of JSON. Format 2 is a header and three such frames: the record, the snapshot's other
values, and the document. So a reader unpacks only what it needs. Both formats may stand in one crawl, as a record is
converted only when it is read.
"""

import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from functools import partial
from typing import Any

import orjson

from harvest.crawl.digests import PageSummary
from harvest.crawl.snapshot import Snapshot
from harvest.errors import HarvestError
from harvest.extract.compression import zstd
from harvest.extract.document import LINK, MEDIA, Document, Link
from harvest.items import Resource

# The format, whether it is a hop, and the lengths of the first two frames
_HEADER = struct.Struct(">B?II")
_FORMAT = 2
_VALUES = [
    each.name for each in fields(Snapshot) if each.name not in {"record", "summary", "packed_document", "is_hop"}
]
_ATTRIBUTES = ("last_modified", "stale_since", "is_newly_stale")
_BRIEF_KEYS = Resource.blank("", 0).keys() - {"text", "stems", "links"}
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
    if packed[0] != _FORMAT:
        return _from_format_1(_load(packed))
    first, second, document = _frames(packed)
    _, summary, values, attributes = _load(second)
    snapshot = Snapshot(Resource(_load(first)), summary=summary and PageSummary.from_json(summary), **values)
    vars(snapshot.record).update(attributes)
    snapshot.is_hop = bool(packed[1])
    if document:
        attach_document(snapshot, document)
    return snapshot


def unpack_briefly(packed: bytes) -> Snapshot:
    """Of a page only the document, and the record without `text`, `stems` and `links`. That takes half the time."""
    if packed[0] == _FORMAT:
        first, _, document = _frames(packed)
        whole = _decompress(first)
        # Resource.blank puts those three between these keys. A quote inside a string is escaped, so both are keys.
        # If they are nested ones, what is left is invalid or lacks keys, and the record is unpacked whole.
        start, end = whole.find(b',"text":'), whole.rfind(b',"noindex":')
        with suppress(orjson.JSONDecodeError):
            record = Resource(orjson.loads(whole[:start] + whole[end:]))
            # A stale record may be one of format 1, which only the snapshot's other values tell.
            is_fresh_page = record.get("kind") == "page" and record.get("change") != "stale"
            if document and is_fresh_page and record.keys() >= _BRIEF_KEYS:
                snapshot = Snapshot(record, is_hop=bool(packed[1]))
                attach_document(snapshot, document)
                return snapshot
    return unpack(packed)


def record_json(packed: bytes) -> bytes:
    """The record, not yet parsed. Empty for a hop, and for format 1."""
    return _decompress(_frames(packed)[0]) if packed[0] == _FORMAT and not packed[1] else b""


def links_of(packed: bytes) -> tuple[str, set[str]]:
    """A record's URL and `links`, without the cost of its text."""
    if packed[0] != _FORMAT:
        record = _load(packed)["record"]
        return record["url"], set(record["links"] or ())
    url, summary, _, _ = _load(_frames(packed)[1])
    return url, {link for urls in summary[0][:3] for link in urls} if summary else set()


def rewritten(packed: bytes, change: Callable[[bytes], bytes]) -> bytes:
    """With `change` applied to the JSON of each frame."""

    def frame_of(frame: bytes) -> bytes:
        plain = frame and _decompress(frame)
        return frame if (changed := change(plain)) == plain else zstd.compress(changed, options=_COMPRESSION)

    if packed[0] != _FORMAT:
        return frame_of(packed)
    first, second, document = map(frame_of, _frames(packed))
    return b"".join([_HEADER.pack(_FORMAT, packed[1], len(first), len(second)), first, second, document])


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


def _from_format_1(values: dict[str, Any]) -> Snapshot:
    record = Resource(values["record"])
    snapshot = Snapshot(record, shape=values["shape"], validators=values["validators"], is_hop=values["is_hop"])
    record.complete({}, with_markdown=False)
    if record["kind"] == "page":
        snapshot.is_partial, record.load_document = True, partial(_document_of_format_1, values)
    return snapshot


def _document_of_format_1(values: dict[str, Any]) -> Document:
    record, followed, embedded = values["record"], values["followed"], values["embedded"]
    document = Document(record["title"], record["description"], record["keywords"], values["body"])
    document.robots = ["noindex"] if record["noindex"] else []
    unfollowed = {url: 1 for url in record["links"] if url not in followed and url not in embedded}
    for counts, rel, kind in ((followed, "", LINK), (unfollowed, "nofollow", LINK), (embedded, "", MEDIA)):
        document.links += [Link(url, "", "", "", "", rel, kind, 0, times) for url, times in counts.items()]
    return document


def _compress(value: Any) -> bytes:
    return _own.compressor.compress(orjson.dumps(value, default=_as_json), zstd.ZstdCompressor.FLUSH_FRAME)


def _as_json(value: Any) -> Any:
    return tuple(value) if isinstance(value, tuple) else str(value)


def _decompress(frame: bytes) -> bytes:
    try:
        plain = (decompressor := zstd.ZstdDecompressor()).decompress(frame)
        if decompressor.eof:
            return plain
        reason = "it is cut short"
    except zstd.ZstdError as error:
        reason = str(error)
    raise HarvestError(f"a stored record is damaged ({reason}); restore the state, or start afresh")


def _load(frame: bytes) -> Any:
    return orjson.loads(_decompress(frame))
