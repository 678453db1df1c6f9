"""What the last audit took from each page's document, so that an unchanged page is not read again.

A reading is found by a digest of all that it was made from: the page's URL, its stored document, the page rules and
harvest's code. So a change in any of them is a miss, and the file needs no format number. Each audit writes it anew.
"""

import os
import struct
from contextlib import ExitStack, suppress
from hashlib import sha256
from pathlib import Path
from typing import Self

import orjson

from harvest.atomicfile import PRIVATE_MODE, FileOptions, StagedFile
from harvest.audit.readings import Reading, read_snapshot, unpack_reading
from harvest.audit.registry import Rule
from harvest.crawl.packing import pack_body, unpack_body
from harvest.crawl.snapshot import Snapshot
from harvest.errors import HarvestError
from harvest.release import digest_of_code
from harvest.storage.audits import CACHE_NAME

# The digest, and the length of the compressed reading that follows
_KEY_SIZE = 15  # a byte more would make each key in memory a third larger
_HEADER = struct.Struct(f"<{_KEY_SIZE}sI")


class ReadingCache:
    """It only saves time, so a file that is damaged, or cannot be read or written, is no error."""

    def __init__(self, folder: Path | None, page_rules: list[Rule]) -> None:
        self._rules = page_rules
        self._starts: dict[bytes, int] = {}
        self._next: StagedFile | None = None
        self._open_files = ExitStack()
        # A project's rule may look at the record, the clock or anything else.
        self._is_used = bool(folder) and all(rule.is_own for rule in page_rules)
        if folder and self._is_used:
            uses = [(each.name, each.check.__name__, each.indexable_only, each.needs_refresh) for each in page_rules]
            # The JSON parser words one rule's messages.
            self._context = repr([digest_of_code(), orjson.__version__, uses]).encode()
            with suppress(OSError):
                self._open_last(folder / CACHE_NAME)
            with suppress(HarvestError):
                staged = StagedFile(folder / CACHE_NAME, FileOptions(mode=PRIVATE_MODE))
                self._next = self._open_files.enter_context(staged)

    def _open_last(self, path: Path) -> None:
        last = self._open_files.enter_context(path.open("rb"))
        self._last, self._last_size, start = last.fileno(), os.fstat(last.fileno()).st_size, 0
        while len(header := last.read(_HEADER.size)) == _HEADER.size:
            key, length = _HEADER.unpack(header)
            self._starts[key] = start
            start = last.seek(length, os.SEEK_CUR)

    def read(self, snapshot: Snapshot) -> tuple[Reading, bytes]:
        """The reading, and what to `keep` of it. This may run in a forked process."""
        record = snapshot.record
        if not (self._is_used and record["kind"] == "page" and snapshot.packed_document):
            return read_snapshot(snapshot, self._rules), b""
        digest = sha256(self._context + f"{snapshot.is_partial} {record['url']}\n".encode())
        digest.update(snapshot.packed_document)
        if (key := digest.digest()[:_KEY_SIZE]) in self._starts:
            with suppress(HarvestError, OSError):
                kept = self._kept_at(self._starts[key])
                return unpack_reading(unpack_body(kept[_HEADER.size :]), snapshot), kept
        reading = read_snapshot(snapshot, self._rules)
        packed = pack_body(reading.pack())
        return reading, _HEADER.pack(key, len(packed)) + packed

    def _kept_at(self, start: int) -> bytes:
        _, length = _HEADER.unpack(os.pread(self._last, _HEADER.size, start))
        return os.pread(self._last, min(_HEADER.size + length, self._last_size), start)

    def keep(self, kept: bytes) -> None:
        if self._next:
            try:
                self._next.file.write(kept)
            except OSError:
                self._next = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._starts.clear()
        with self._open_files, suppress(HarvestError):
            if self._next and not failure:
                self._next.prepare()
                self._next.publish()
