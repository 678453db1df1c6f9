"""Replacing a file so that readers see the old one or the new one, whatever goes wrong."""

import fcntl
import filecmp
import glob
import grp
import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from harvest.arguments import option, single, yes_or_no
from harvest.errors import HarvestError

STDOUT = "/dev/stdout"

_STATE_FILES = {"crawl.sqlite", "hits.sqlite"}


def _mode(value: Any) -> int:
    if isinstance(value, int) and 0 <= value <= 0o777:
        return value
    if not re.fullmatch("0?[0-7]{3}", single(value)):
        raise ValueError(f"{value!r} is not an octal mode such as 644")
    return int(single(value), 8)


def _group(value: Any) -> int:
    name = single(value)
    try:
        return int(name) if name.isdigit() else grp.getgrnam(name).gr_gid
    except KeyError:
        raise ValueError(f"there is no group {name!r}") from None


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    mode: int | None = option(_mode, None)
    group: int | None = option(_group, None)
    backup: bool = option(yes_or_no, False)


@contextmanager
def writing(name: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if isinstance(error, BrokenPipeError) and name == STDOUT:
            raise
        raise HarvestError(f"cannot write {name}: {error.strerror or error}") from error


class StagedFile:
    """Write to `file`, then `prepare`, then `publish`; or `discard`. Only `publish` touches the target."""

    def __init__(self, path: str | Path, options: FileOptions | None = None) -> None:
        self.name = path
        self._options = options or FileOptions()
        with writing(path):
            if Path(path).is_dir():
                raise HarvestError(f"cannot write {path}: it is a folder")
            # A device or a pipe is written to, never replaced.
            self._is_special = Path(path).exists() and (not Path(path).is_file() or str(path) == STDOUT)
            self._target = Path(path) if self._is_special else Path(os.path.realpath(path))
            if self._target.name.removesuffix("-wal") in _STATE_FILES:
                raise HarvestError(f"cannot write {path}: that is where a state folder keeps its data")
            folder = Path(tempfile.gettempdir()) if self._is_special else self._target.parent
            folder.mkdir(parents=True, exist_ok=True)
            stem = f".{self._target.name[:50]}."
            _remove_abandoned(folder.glob(f"{glob.escape(stem)}*.staged"))
            self._staged = folder / f"{stem}{secrets.token_hex(4)}.staged"
            self.file = self._staged.open("xb")
            fcntl.flock(self.file, fcntl.LOCK_EX)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.discard()

    def prepare(self) -> None:
        """Do all that can fail, so that several files can be published together or not at all."""
        with writing(self.name):
            self.file.flush()
            os.fsync(self.file.fileno())
            if self._target.is_file():
                shutil.copymode(self._target, self._staged)
                old = self._target.stat()
                with suppress(PermissionError):
                    os.chown(self._staged, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
            self._set_access(self._staged)
            exists = self._target.is_file() and not self._is_special
            self._is_unchanged = exists and filecmp.cmp(self._staged, self._target, shallow=False)
            if exists and self._options.backup and not self._is_unchanged:
                self._back_up()
            if self._is_special:
                with self._staged.open("rb") as source, self._target.open("ab") as device:
                    shutil.copyfileobj(source, device)

    def publish(self) -> bool:
        """Whether the target changed. Unchanged content keeps its modification time and its backup."""
        with writing(self.name):
            try:
                if self._is_unchanged:
                    self._set_access(self._target)
                    return False
                if not self._is_special:
                    self._staged.replace(self._target)
                return True
            finally:
                self.discard()

    def discard(self) -> None:
        with suppress(OSError):
            self.file.close()
        self._staged.unlink(missing_ok=True)

    def _set_access(self, path: Path) -> None:
        if self._options.group is not None:
            os.chown(path, -1, self._options.group)
        if self._options.mode is not None:
            path.chmod(self._options.mode)

    def _back_up(self) -> None:
        copy = self._staged.with_suffix(".old.staged")
        with writing(backup := self._target.with_name(f"O{self._target.name}")):
            shutil.copy2(self._target, copy)
            copy.replace(backup)


def _remove_abandoned(files: Iterable[Path]) -> None:
    """A killed run leaves its staged file behind, but not its lock on it."""
    for path in files:
        with suppress(OSError), path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            path.unlink()


def save(path: str | Path, content: Iterable[str | bytes], options: FileOptions | None = None) -> None:
    with StagedFile(path, options) as staged:
        with writing(path):
            for piece in content:
                staged.file.write(piece.encode(errors="replace") if isinstance(piece, str) else piece)
        staged.prepare()
        staged.publish()
