"""Replacing a file so that readers see the old one or the new one, whatever goes wrong."""

import fcntl
import filecmp
import glob
import grp
import os
import re
import secrets
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

from harvest.arguments import option, single, yes_or_no
from harvest.errors import HarvestError

STDOUT = "/dev/stdout"
PRIVATE_MODE = 0o600

# Given the earlier content and the added content, it writes both to the third file.
Appender = Callable[[IO[bytes], IO[bytes], IO[bytes]], None]

_BUFFER_SIZE = 1 << 18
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


def keep_private(folder: Path, *files: str) -> None:
    """Let nobody but its owner into the folder. Both it and the files are made if they are missing."""
    with writing(folder):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        for name in files:
            if not (folder / name).exists():
                (folder / name).touch(PRIVATE_MODE)
        for path in (folder, *(folder / name for name in files)):
            if (mode := stat.S_IMODE(path.stat().st_mode)) & 0o077:
                path.chmod(mode & 0o700)


class StagedFile:
    """Write to `file`, then `prepare`, then `publish`, and at last `discard`.

    Only `publish` touches the target, and `withdraw` takes that back.

    Until `prepare` the content is in a file without a name, of which a killed process leaves nothing behind.
    With `append`, the target's content at the time of `publish` is part of the result.
    """

    def __init__(self, path: str | Path, options: FileOptions | None = None, append: Appender | None = None) -> None:
        self.name = path
        self._options = options or FileOptions()
        self._append = append
        self._open_files = ExitStack()
        # Each path that `publish` has replaced, with what it held before if it existed, and the new file's inode
        self._replaced: list[tuple[Path, Path | None, int]] = []
        with writing(path):
            if Path(path).is_dir():
                raise HarvestError(f"cannot write {path}: it is a folder")
            # A device or a pipe is written to, never replaced.
            self.is_device = str(path) == STDOUT or (Path(path).exists() and not Path(path).is_file())
            self._target = Path(path) if self.is_device else Path(os.path.realpath(path))
            if self._target.name.removesuffix("-wal") in _STATE_FILES:
                raise HarvestError(f"cannot write {path}: that is where a state folder keeps its data")
            folder = Path(tempfile.gettempdir()) if self.is_device else self._target.parent
            folder.mkdir(parents=True, exist_ok=True)
            stem = f".{self._target.name[:50]}."
            _remove_abandoned(folder.glob(f"{glob.escape(stem)}*.staged"))
            self._staged = folder / f"{stem}{secrets.token_hex(4)}.staged"
            self._staged_backup = self._staged.with_suffix(".old.staged")
            linkable = None if append or self.is_device else _linkable_file(folder)
            self._is_linkable = linkable is not None
            self.file: IO[bytes] = linkable or tempfile.TemporaryFile(buffering=_BUFFER_SIZE, dir=folder)  # noqa: SIM115

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.discard()

    def prepare(self) -> None:
        """Do all that can fail, so that several files can be published together or not at all."""
        with writing(self.name):
            self.file.flush()
            self.file.seek(0)
            if self.is_device:
                # Opening /dev/stdout anew would fail for a socket, and for another user's pipe.
                with open(os.dup(1), "wb") if str(self.name) == STDOUT else self._target.open("ab") as device:
                    shutil.copyfileobj(self.file, device)
                return
            self._old = _status(self._target)
            staged = self._stage()
            staged.flush()
            os.fsync(staged.fileno())
            if not self._append:
                self.file.close()
            self._inherit_access(self._staged)
            self._is_unchanged = bool(self._old) and filecmp.cmp(self._staged, self._target, shallow=False)
            self._has_backup = bool(self._old) and self._options.backup and not self._is_unchanged
            if self._has_backup:
                self._stage_backup()

    def publish(self) -> bool:
        """Whether the target changed. Unchanged content keeps its modification time and its backup."""
        with writing(self.name):
            if self.is_device:
                return True
            with _locked(self._target.parent) if self._append else nullcontext():
                # Another run may have appended to the file in the meantime.
                if self._append and _version(_status(self._target)) != _version(self._old):
                    self.prepare()
                if self._is_unchanged:
                    self._set_access(self._target)
                    return False
                if self._has_backup:
                    self._replace(self._backup, self._staged_backup)
                self._replace(self._target, self._staged)
                return True

    def _replace(self, target: Path, staged: Path) -> None:
        kept = staged.with_suffix(".kept.staged") if target.exists() else None
        if kept:
            try:
                kept.hardlink_to(target)
            except OSError:
                shutil.copy2(target, kept)
            self._open_files.callback(kept.unlink, missing_ok=True)
            with suppress(OSError):
                fcntl.flock(self._open_files.enter_context(kept.open("rb")), fcntl.LOCK_SH | fcntl.LOCK_NB)
        inode = staged.stat().st_ino
        staged.replace(target)
        self._replaced.append((target, kept, inode))

    def withdraw(self) -> None:
        """Put back what `publish` replaced, unless another run has written the file since."""
        with writing(self.name), _locked(self._target.parent) if self._replaced else nullcontext():
            while self._replaced:
                target, kept, inode = self._replaced.pop()
                if (status := _status(target)) and status.st_ino == inode:
                    if kept:
                        kept.replace(target)
                    else:
                        target.unlink()

    def discard(self) -> None:
        for files in (self.file, self._open_files):
            with suppress(OSError):
                files.close()
        self._staged.unlink(missing_ok=True)
        self._staged_backup.unlink(missing_ok=True)

    def _stage(self) -> IO[bytes]:
        """The whole content, under the staged name."""
        if self._is_linkable:
            with suppress(OSError):
                same = self._open_files.enter_context(open(os.dup(self.file.fileno()), "wb"))  # noqa: SIM115
                fcntl.flock(same, fcntl.LOCK_EX)
                # Any src_dir_fd makes Python call linkat, which follows the link in /proc.
                os.link(f"/proc/self/fd/{same.fileno()}", self._staged, src_dir_fd=same.fileno())
                return same
        staged = self._create(self._staged)
        if self._append and self._old:
            with self._target.open("rb") as earlier:
                self._append(earlier, self.file, staged)
        else:
            shutil.copyfileobj(self.file, staged, _BUFFER_SIZE)
        return staged

    def _create(self, path: Path) -> IO[bytes]:
        """A new file, locked so that no other run takes it for abandoned."""
        path.unlink(missing_ok=True)
        file = self._open_files.enter_context(path.open("xb"))
        fcntl.flock(file, fcntl.LOCK_EX)
        return file

    def _inherit_access(self, path: Path) -> None:
        if self._old:
            path.chmod(stat.S_IMODE(self._old.st_mode))
            with suppress(PermissionError):
                os.chown(path, self._old.st_uid if os.geteuid() == 0 else -1, self._old.st_gid)
        self._set_access(path)

    def _set_access(self, path: Path) -> None:
        if self._options.group is not None:
            os.chown(path, -1, self._options.group)
        if self._options.mode is not None:
            path.chmod(self._options.mode)

    @property
    def _backup(self) -> Path:
        return self._target.with_name(f"O{self._target.name}")

    def _stage_backup(self) -> None:
        with writing(self._backup):
            if self._backup.is_dir():
                raise HarvestError(f"cannot write {self._backup}: it is a folder")
            self._create(self._staged_backup)
            shutil.copy2(self._target, self._staged_backup)
            self._inherit_access(self._staged_backup)


def _linkable_file(folder: Path) -> IO[bytes] | None:
    """A file without a name that can be given one later, which spares a copy. Only Linux has such, and not on NFS."""
    with suppress(AttributeError, OSError):
        return open(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666), "w+b", buffering=_BUFFER_SIZE)
    return None


def _status(path: Path) -> os.stat_result | None:
    return path.stat() if path.is_file() else None


def _version(status: os.stat_result | None) -> tuple[int, ...] | None:
    return (status.st_ino, status.st_size, status.st_mtime_ns) if status else None


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The folder is locked, as the file itself may not exist yet and is about to be replaced."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        # NFS locks only what is open for writing, which a folder never is.
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _remove_abandoned(files: Iterable[Path]) -> None:
    """A run that is killed between `prepare` and `publish` leaves its staged file behind, but not its lock on it."""
    for path in files:
        with suppress(OSError), path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            path.unlink()


def publish_together(files: Sequence[StagedFile]) -> None:
    """All of them, or none."""
    for staged in files:
        staged.prepare()
    with ExitStack() as on_failure:
        for staged in files:
            on_failure.callback(staged.withdraw)
            staged.publish()
        on_failure.pop_all()


def save(path: str | Path, content: Iterable[str | bytes], options: FileOptions | None = None) -> None:
    with StagedFile(path, options) as staged:
        with writing(path):
            for piece in content:
                staged.file.write(piece.encode(errors="replace") if isinstance(piece, str) else piece)
        staged.prepare()
        staged.publish()
