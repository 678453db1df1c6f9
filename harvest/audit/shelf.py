"""Two ways to keep a large site out of memory."""

import os
import tempfile
import weakref
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from harvest.atomicfile import writing

_VALUES_SHARED = 2**16


class Shelf:
    """Bytes that wait in a temporary file, and are sliced as if they were at hand."""

    def __init__(self) -> None:
        with writing(tempfile.gettempdir()):
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._descriptor, self._size = self._file.fileno(), 0
        weakref.finalize(self, self._file.close)

    def put(self, data: bytes) -> int:
        """Return where it starts."""
        start, rest = self._size, data
        with writing(tempfile.gettempdir()):
            while rest:
                rest = rest[os.write(self._descriptor, rest) :]
        self._size += len(data)
        return start

    def __getitem__(self, part: slice) -> bytes:
        return os.pread(self._descriptor, part.stop - part.start, part.start)


def sharer() -> Callable[[Any], Any]:
    """A function that gives an equal value which it has seen lately, so that the copies can go."""
    return lru_cache(_VALUES_SHARED, typed=True)(lambda value: value)
