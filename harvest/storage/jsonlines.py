"""A stored crawl as JSON Lines. Records are stored as JSON, so most are copied without being parsed."""

import re
from collections.abc import Iterator, Mapping

import orjson

from harvest.crawl.packing import record_json, unpack
from harvest.items import Resource
from harvest.storage.crawls import StoredCrawl

_START = re.compile(rb'\{"url":"([^"\\]*)"')
# A record ends with these. A key of the same name inside some value is not followed by the others.
_LAST_KEYS = re.compile(rb',"canonical":(?:null|"[^"\\]*"),"lang":(?:null|"[^"\\]*"),"duplicate_of":')


def json_lines(crawl: StoredCrawl, inlinks: Mapping[str, int]) -> Iterator[bytes]:
    for packed in crawl.packed():
        if (line := _copied(record_json(packed), inlinks)) is not None:
            yield line
        elif not (snapshot := unpack(packed)).is_hop:
            yield json_line(with_inlinks(snapshot.record, inlinks))


def json_line(record: Resource) -> bytes:
    return orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)


def with_inlinks(record: Resource, inlinks: Mapping[str, int]) -> Resource:
    record["inlinks"] = inlinks.get(record["url"], 0)
    record.put_new_keys_last()
    return record


def _copied(record: bytes, inlinks: Mapping[str, int]) -> bytes | None:
    """The record's line. None if the JSON is not laid out as usual."""
    start, place = _START.match(record), record.rfind(b',"canonical":')
    if not (start and _LAST_KEYS.match(record, place)) or b'"inlinks":' in record:
        return None
    return b'%b,"inlinks":%d%b\n' % (record[:place], inlinks.get(start[1].decode(), 0), record[place:])
