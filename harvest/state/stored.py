"""A URL's record as it is kept, with what a later run needs to do without the page."""

import sys
from dataclasses import dataclass, field
from typing import Any

import orjson

from harvest.errors import HarvestError
from harvest.items import Resource
from harvest.pages.document import Document

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_COMPRESSION: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}


@dataclass
class Stored:
    record: Resource
    body: str = ""
    followed: dict[str, int] = field(default_factory=dict)
    embedded: dict[str, int] = field(default_factory=dict)
    shape: list[Any] = field(default_factory=list)
    validators: dict[str, str] = field(default_factory=dict)  # the headers of a conditional request
    digest: str = ""
    is_hop: bool = False  # a followed redirect: the report needs it, but its target stands for it in exports

    def pack(self) -> bytes:
        try:
            return zstd.compress(orjson.dumps(vars(self), default=str), options=_COMPRESSION)
        except TypeError as error:
            raise HarvestError(f"the record of {self.record.url} cannot be kept as JSON: {error}") from error

    @classmethod
    def unpack(cls, packed: bytes) -> "Stored":
        try:
            values = orjson.loads(zstd.decompress(packed))
        except (zstd.ZstdError, ValueError) as error:
            raise HarvestError(f"a kept record is damaged ({error}); restore the state, or start afresh") from error
        stored = cls(**values | {"record": Resource(values["record"])})
        record = stored.record
        if record.kind == "page":
            record.document = Document(record.title, record.description, record.keywords, stored.body)
        return stored
