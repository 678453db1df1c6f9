"""The format sqlite: a database with the one table `records`."""

import json
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from harvest.errors import HarvestError
from harvest.extract.markup import printable
from harvest.formats.dataset import Dataset
from harvest.formats.options import OutputOptions
from harvest.formats.values import as_text, select

_TYPES = {
    frozenset({bool}): "BOOLEAN",
    frozenset({int}): "INTEGER",
    frozenset({float}): "REAL",
    frozenset({int, float}): "REAL",
}


def write_sqlite(data: Dataset, options: OutputOptions) -> Iterator[bytes]:
    kinds: list[set[type]] = [set() for _ in data.fields]
    for record in data.records:
        for seen, value in zip(kinds, record, strict=False):
            seen.add(type(_cell(value)))
    types = [_TYPES.get(frozenset(seen - {type(None)}), "TEXT") for seen in kinds]
    columns = [f"{name} {kind}" for name, kind in zip(_quoted(data.fields), types, strict=True)]
    rows = (list(map(_cell, record.values())) for record in select(data, options) if record)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "records.sqlite")
        try:
            with closing(sqlite3.connect(path)) as database, database:
                database.execute("PRAGMA synchronous=OFF")
                # A table cannot be without columns.
                database.execute(f"CREATE TABLE records ({', '.join(columns) or 'url TEXT'})")
                database.executemany(f"INSERT INTO records VALUES ({', '.join('?' * len(columns)) or '?'})", rows)
        except sqlite3.Error as error:
            raise HarvestError(f"cannot write the format sqlite: {error}") from error
        with path.open("rb") as file:
            yield from iter(partial(file.read, 2**20), b"")


def _quoted(fields: list[str]) -> list[str]:
    """SQLite ignores the case of names, so two that differ in nothing else are told apart."""
    names: dict[str, str] = {}
    for name in map(printable, fields):
        while name.lower() in names:
            name += "_"
        names[name.lower()] = '"{}"'.format(name.replace('"', '""'))
    return list(names.values())


def _cell(value: Any) -> Any:
    """Lists and maps are JSON, which SQLite's own functions can read."""
    if value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    is_nested = isinstance(value, list | tuple | dict)
    return printable(json.dumps(value, ensure_ascii=False, default=as_text) if is_nested else as_text(value))
