"""Locks between calls. Unlike filelock's, they pass to a forked job, and a reader can test them without writing."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harvest.atomicfile import writing


class Lock:
    """The system releases it when the call and its jobs have died, however they die."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._descriptor: int | None = None

    def _open(self) -> int:
        with writing(self._path):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            return os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666)

    def try_acquire(self) -> bool:
        self._descriptor = descriptor = self._open()
        while not _try_flock(descriptor, fcntl.LOCK_EX):
            # A shared lock is only `is_held` at work, and is gone in a moment.
            if not _try_flock(descriptor, fcntl.LOCK_SH):
                self.release()
                return False
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        return True

    @contextmanager
    def held(self) -> Iterator[None]:
        self._descriptor = self._open()
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX)
            yield
        finally:
            self.release()

    def release(self) -> None:
        if self._descriptor is not None:
            # Closing is not enough while a job that was forked meanwhile has a copy.
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)
            os.close(self._descriptor)
            self._descriptor = None

    def is_held(self) -> bool:
        try:
            with self._path.open("rb") as file:
                return not _try_flock(file.fileno(), fcntl.LOCK_SH)
        except OSError:
            return False


def _try_flock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
