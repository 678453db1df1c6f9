"""A snapshot as bytes, for SQLite and Redis.

Format 1 is one zstd frame of JSON. Format 2 is a tag, the length of the first frame, and two frames: the record with
the small values, and the document. Both may stand in one crawl, as a record is converted only when it is read.
"""

import sys
from functools import partial
from typing import Any

import orjson

from harvest.crawl.snapshot import Snapshot
from harvest.errors import HarvestError
from harvest.extract.document import LINK, MEDIA, Document, Link
from harvest.items import Resource

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_TAG = b"\x02"
_HEADER_SIZE = 5
_ATTRIBUTES = ("last_modified", "stale_since", "is_newly_stale")
_COMPRESSION: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}


def pack(snapshot: Snapshot) -> bytes:
    values = {name: value for name, value in vars(snapshot).items() if name not in {"document", "load_document"}}
    values["attributes"] = {name: value for name in _ATTRIBUTES if (value := getattr(snapshot.record, name))}
    try:
        head = _compress(values)
    except TypeError as error:
        raise HarvestError(f"the record of {snapshot.record.url} cannot be kept as JSON: {error}") from error
    document = _compress(snapshot.document.as_json()) if snapshot.document else b""
    return b"".join([_TAG, len(head).to_bytes(_HEADER_SIZE - 1), head, document])


def unpack(packed: bytes) -> Snapshot:
    if not packed.startswith(_TAG):
        return _from_format_1(_decompress(packed))
    end = _HEADER_SIZE + int.from_bytes(packed[1:_HEADER_SIZE])
    values = _decompress(packed[_HEADER_SIZE:end])
    record = Resource(values["record"])
    vars(record).update(values.pop("attributes", ()))
    snapshot = Snapshot(**values | {"record": record})
    if end < len(packed):
        snapshot.load_document = snapshot.record.load_document = partial(_unpack_document, packed[end:])
    return snapshot


def _unpack_document(frame: bytes) -> Document:
    return Document.from_json(_decompress(frame))


def _from_format_1(values: dict[str, Any]) -> Snapshot:
    record = Resource(values["record"])
    snapshot = Snapshot(record, **{name: values[name] for name in ("shape", "validators", "is_hop")})
    record.complete(with_markdown=False)
    if record["kind"] == "page":
        document = Document(record["title"], record["description"], record["keywords"], values["body"])
        document.robots = ["noindex"] if record["noindex"] else []
        followed, embedded = values["followed"], values["embedded"]
        unfollowed = {url: 1 for url in record["links"] if url not in followed and url not in embedded}
        for counts, rel, kind in ((followed, "", LINK), (unfollowed, "nofollow", LINK), (embedded, "", MEDIA)):
            document.links += [Link(url, "", "", "", "", rel, kind, 0, times) for url, times in counts.items()]
        snapshot.document = record.document = document
        snapshot.is_partial = True
    return snapshot


def _compress(value: Any) -> bytes:
    return zstd.compress(orjson.dumps(value, default=str), options=_COMPRESSION)


def _decompress(frame: bytes) -> Any:
    try:
        return orjson.loads(zstd.decompress(frame))
    except (zstd.ZstdError, ValueError) as error:
        raise HarvestError(f"a stored record is damaged ({error}); restore the state, or start afresh") from error
