"""A stored crawl as JSON Lines. Records are stored as JSON, so most are copied without being parsed."""

import re
import sys
from collections.abc import Iterator, Mapping

import orjson

from harvest.crawl.packing import unpack
from harvest.items import Resource
from harvest.storage.crawls import StoredCrawl

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_FRAME_START = b"\x28\xb5\x2f\xfd"
_START = re.compile(rb'\{"record":(\{)"url":"([^"\\]*)"')
_AFTER_RECORD = b'},"shape":['
_AFTER_INLINKS = b',"canonical":'


def json_lines(crawl: StoredCrawl, inlinks: Mapping[str, int]) -> Iterator[bytes]:
    for packed in crawl.packed():
        if (line := _copied(_first_frame(packed), inlinks)) is not None:
            yield line
        elif not (snapshot := unpack(packed)).is_hop:
            yield json_line(with_inlinks(snapshot.record, inlinks))


def json_line(record: Resource) -> bytes:
    return orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)


def with_inlinks(record: Resource, inlinks: Mapping[str, int]) -> Resource:
    record["inlinks"] = inlinks.get(record["url"], 0)
    record.put_new_keys_last()
    return record


def _first_frame(packed: bytes) -> bytes:
    """Empty for format 1, which starts with its frame, and for a damaged record. `unpack` deals with those."""
    start = packed.find(_FRAME_START)
    try:
        return zstd.ZstdDecompressor().decompress(packed[start:]) if start > 0 else b""
    except zstd.ZstdError:
        return b""


def _copied(head: bytes, inlinks: Mapping[str, int]) -> bytes | None:
    """The record's line, which is empty for a followed redirect. None if the JSON is not laid out as usual."""
    start, end = _START.match(head), head.rfind(_AFTER_RECORD)
    place = head.rfind(_AFTER_INLINKS, 0, end)
    if not start or min(place, end) < 0 or b'"inlinks":' in head:
        return None
    try:
        # Both parts are short. Neither is valid JSON if a key of the same name was found within some value.
        last_keys = orjson.loads(b"{" + head[place + 1 : end + 1])
        values = orjson.loads(b"{" + head[end + 2 :])
    except ValueError:
        return None
    if not last_keys.keys() <= {"canonical", "lang", "duplicate_of", "markdown", "diff"}:
        return None
    count = inlinks.get(start[2].decode(), 0)
    return b"" if values["is_hop"] else b'%b,"inlinks":%d%b}\n' % (head[start.start(1) : place], count, head[place:end])
