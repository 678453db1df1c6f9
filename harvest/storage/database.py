"""Opening the SQLite files of a state folder."""

import os
import re
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from harvest.errors import ConfigError, HarvestError

_APPLICATION_ID = 0x48525654  # "HRVT"


@contextmanager
def storage_errors(name: object) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise HarvestError(f"cannot use {name}: {error}") from error
    except sqlite3.DatabaseError as error:
        raise HarvestError(f"{name} is damaged ({error}); restore it, or move it away to start afresh") from error


@contextmanager
def locked(folder: Path, name: str = "lock") -> Iterator[None]:
    """Keep other processes out. The system releases the lock when this one dies, however it dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / name, timeout=0, thread_local=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise HarvestError(f"{folder} is in use by another harvest process") from None
    except OSError as error:
        raise ConfigError(f"{folder} cannot be used as a state folder: {error.strerror}") from error
    try:
        yield
    finally:
        lock.release()


def open_database(path: Path | None, schema: str | None, version: int, upgrade: str = "") -> sqlite3.Connection:
    """Without a path, a temporary database that spills to disk. Without a schema, the file is only read.

    An earlier format gains the tables that it lacks, after `upgrade` has been run on it.
    """
    with storage_errors(path):
        database = _connect(path, is_written=bool(schema))
        try:
            is_new = not database.execute("SELECT 1 FROM sqlite_master").fetchone()
            found = 0 if is_new and schema else _check(database, path, version, is_thorough=bool(schema))
            if schema:
                # In WAL mode, NORMAL survives any kill; a power cut loses at most the last commits.
                database.executescript(f"PRAGMA journal_mode={'WAL' if path else 'MEMORY'}; PRAGMA synchronous=NORMAL")
                # With the default 2 MB, each vote of a large crawl reads from the file.
                database.execute("PRAGMA cache_size=-40000")
                # Each checkpoint waits for the disk.
                database.execute("PRAGMA wal_autocheckpoint=16000")
            if schema and found < version:
                additions = re.sub("(CREATE (?:TABLE|INDEX)) (?!IF)", r"\1 IF NOT EXISTS ", schema)
                stamp = f"PRAGMA application_id={_APPLICATION_ID}; PRAGMA user_version={version}"
                database.executescript(f"BEGIN; {upgrade * bool(found)}; {additions}; {stamp}; COMMIT")
        except BaseException:
            database.close()
            raise
    return database


def _connect(path: Path | None, *, is_written: bool) -> sqlite3.Connection:
    connect = partial(sqlite3.connect, uri=True, check_same_thread=False)
    if not path or is_written or (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)):
        return connect(path.absolute().as_uri() if path else "")
    # SQLite locks a WAL database by way of files beside it, which this reader has no right to make. While a writer
    # has made them, it can use them. Otherwise it takes a copy, which no later crawl can change under it.
    while not Path(f"{path}-wal").exists():
        copy, before = connect(""), path.stat().st_mtime_ns
        with closing(connect(f"{path.absolute().as_uri()}?immutable=1")) as original:
            original.backup(copy)
        if path.stat().st_mtime_ns == before:
            return copy
        copy.close()
    return connect(f"{path.absolute().as_uri()}?mode=ro")


def _check(database: sqlite3.Connection, path: Path | None, version: int, *, is_thorough: bool) -> int:
    """The file's format. A reader finds damage as it goes, so only a writer looks for it first."""

    def pragma(name: str) -> int | str:
        value: int | str = database.execute(f"PRAGMA {name}").fetchone()[0]
        return value

    if pragma("application_id") != _APPLICATION_ID:
        raise HarvestError(f"{path} is damaged, or not harvest's; restore it, or move it away to start afresh")
    check_version(path, int(pragma("user_version")), version)
    if is_thorough and (verdict := pragma("quick_check(1)")) != "ok":
        raise sqlite3.DatabaseError(str(verdict).splitlines()[-1])
    return int(pragma("user_version"))


def rewrite(database: sqlite3.Connection, columns: Mapping[tuple[str, str], Callable[[Any], Any]]) -> bool:
    """Change each table's column by its function, and leave no trace of the old values. Whether any differed."""
    changes = 0
    with database:
        for (table, column), change in columns.items():
            database.create_function("changed", 1, change)
            statement = f"UPDATE OR REPLACE {table} SET {column} = changed({column})"
            changes += database.execute(
                f"{statement} WHERE {column} NOT NULL AND {column} != changed({column})"
            ).rowcount
    if changes:
        database.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
    return bool(changes)


def check_version(name: object, found: int, supported: int) -> None:
    if found > supported:
        raise HarvestError(f"{name} has format {found}, newer than this harvest's {supported}; upgrade harvest")
