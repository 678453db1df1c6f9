"""Compressed bodies, unpacked whole or not at all."""

import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from gzip import BadGzipFile, GzipFile

from harvest.errors import HarvestError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["ENCODINGS", "GZIP_MAGIC", "TooLargeError", "decompress", "zstd"]

ENCODINGS = ("gzip", "deflate", "br", "zstd")
GZIP_MAGIC = b"\x1f\x8b"
_CHUNK = 65_536


class TooLargeError(HarvestError):
    """The data unpacks to more than the limit."""


def decompress(data: bytes, encoding: str, limit: int) -> bytes:
    """A limit of 0 is none."""
    import brotli

    plain = bytearray()
    try:
        for chunk in {"gzip": _gzip, "deflate": _deflate, "br": _brotli, "zstd": _zstd}[encoding](data):
            plain += chunk
            if 0 < limit < len(plain):
                raise TooLargeError(f"larger than {limit:,} bytes when decompressed")
    except EOFError:
        raise HarvestError(f"its {encoding} data is cut short") from None
    except (BadGzipFile, zlib.error, zstd.ZstdError, brotli.error):
        raise HarvestError(f"its {encoding} data is damaged") from None
    return bytes(plain)


def _gzip(data: bytes) -> Iterator[bytes]:
    with GzipFile(fileobj=io.BytesIO(data)) as file:
        yield file.read1(_CHUNK)
        # Only a wrong checksum or stray bytes after the end raise this now, and browsers accept both.
        with suppress(BadGzipFile):
            yield from iter(lambda: file.read1(_CHUNK), b"")


def _deflate(data: bytes) -> Iterator[bytes]:
    # Some servers leave out the header of zlib.
    has_header = data[0] & 0x0F == 8 and int.from_bytes(data[:2]) % 31 == 0
    stream = zlib.decompressobj(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
    while not stream.eof and (chunk := stream.decompress(data, _CHUNK)):
        yield chunk
        data = stream.unconsumed_tail
    if not stream.eof:
        raise EOFError


def _brotli(data: bytes) -> Iterator[bytes]:
    import brotli

    stream = brotli.Decompressor()
    while not stream.is_finished() and (chunk := stream.process(data, output_buffer_limit=_CHUNK)):
        yield chunk
        data = b""
    if not stream.is_finished():
        raise EOFError


def _zstd(data: bytes) -> Iterator[bytes]:
    with zstd.ZstdFile(io.BytesIO(data)) as file:
        yield from iter(lambda: file.read(_CHUNK), b"")
