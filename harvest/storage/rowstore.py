"""A site's table as the last good run left it, and tonight's beside it. Neither is held in memory."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from harvest.atomicfile import keep_private
from harvest.items import TableRow
from harvest.storage.database import open_database, storage_errors

FILE_NAME = "rows.sqlite"
FORMAT = 1

_SCHEMA = """
CREATE TABLE rows (id TEXT UNIQUE NOT NULL, page TEXT NOT NULL, first_seen TEXT, changed_at TEXT, row BLOB NOT NULL);
CREATE TABLE news (id TEXT, page TEXT, first_seen TEXT, changed_at TEXT, row BLOB NOT NULL);
CREATE TABLE marks (mark TEXT PRIMARY KEY);
CREATE TABLE summary (summary BLOB NOT NULL)
"""


class StoredRow(NamedTuple):
    id: str
    page: str
    first_seen: str
    changed_at: str
    packed: bytes

    def unpack(self) -> TableRow:
        return self.dress(TableRow(orjson.loads(self.packed)))

    def dress(self, row: TableRow) -> TableRow:
        """Give it what feeds need beside its columns."""
        row.times = {"first_seen": self.first_seen, "changed_at": self.changed_at}
        return row


class RowStore:
    """Without a folder, it is temporary."""

    def __init__(self, folder: Path | None = None, *, is_written: bool = True, is_private: bool = False) -> None:
        if folder and is_written and is_private:
            keep_private(folder, FILE_NAME)
        self._path = folder / FILE_NAME if folder and (is_written or (folder / FILE_NAME).is_file()) else None
        self._database = open_database(self._path, _SCHEMA if is_written or not self._path else None, FORMAT)
        self._database.execute("PRAGMA cache_size=-8000")
        found = self._execute("SELECT summary FROM summary").fetchone()
        self.summary: dict[str, Any] = orjson.loads(found[0]) if found else {}

    def _execute(self, statement: str, *values: Any) -> sqlite3.Cursor:
        with storage_errors(self._path or "a temporary file"):
            return self._database.execute(statement, values)

    def get(self, key: str) -> StoredRow | None:
        found = self._execute("SELECT * FROM rows WHERE id = ?", key).fetchone()
        return StoredRow(*found) if found else None

    def of_page(self, url: str) -> list[TableRow]:
        rows = self._execute("SELECT * FROM rows WHERE page = ? ORDER BY rowid", url)
        return [StoredRow(*each).unpack() for each in rows]

    def add(self, row: StoredRow) -> None:
        self._execute("INSERT INTO rows VALUES (?, ?, ?, ?, ?)", *row)

    def mark(self, mark: str) -> bool:
        """Whether it is a new one."""
        return bool(self._execute("INSERT OR IGNORE INTO marks VALUES (?)", mark).rowcount)

    def has_mark(self, mark: str) -> bool:
        return bool(self._execute("SELECT 1 FROM marks WHERE mark = ?", mark).fetchone())

    def __iter__(self) -> Iterator[StoredRow]:
        with storage_errors(self._path):
            yield from map(StoredRow._make, self._execute("SELECT * FROM rows ORDER BY rowid"))

    def earlier_changes(self) -> list[TableRow]:
        """The latest changes of the finished runs, the newest first."""
        return [StoredRow(*each).unpack() for each in self._execute("SELECT * FROM news ORDER BY rowid DESC")]

    def replace_with(self, rows: "RowStore", news: list[TableRow], summary: dict[str, Any]) -> None:
        with storage_errors(self._path), self._database as db:
            db.execute("DELETE FROM news")
            db.executemany(
                "INSERT INTO news VALUES ('', '', :first_seen, :changed_at, :row)",
                ({**row.times, "row": orjson.dumps(row, default=str)} for row in reversed(news)),
            )
            db.execute("DELETE FROM rows")
            db.execute("DELETE FROM summary")
            db.executemany("INSERT INTO rows VALUES (?, ?, ?, ?, ?)", rows)
            db.execute("CREATE INDEX IF NOT EXISTS rows_of_page ON rows (page)")
            db.execute("INSERT INTO summary VALUES (?)", (orjson.dumps(summary),))

    def close(self) -> None:
        self._database.close()
