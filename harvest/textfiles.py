"""Reading the files that users write."""

import io
from pathlib import Path

from w3lib.encoding import read_bom

from harvest.errors import ConfigError

MAX_SIZE = 10_000_000


def read_bytes(path: str | Path, limit: int = MAX_SIZE) -> bytes:
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from error
    if len(data) > limit:
        raise ConfigError(f"{path}: larger than the limit of {limit // 10**6} MB")
    return data


def decode_text(data: bytes, name: str) -> str:
    """UTF-8, or what a BOM says, with LF line ends."""
    encoding, bom = read_bom(data)
    try:
        return io.StringIO(data[len(bom or b"") :].decode(encoding or "utf-8"), newline=None).read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{name}:{line}: this is not UTF-8; save the file as UTF-8") from error


def read_text(path: str | Path) -> str:
    return decode_text(read_bytes(path), str(path))
