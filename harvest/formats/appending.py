"""How a run's records join those that a file already holds."""

import csv
import io
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from harvest.errors import HarvestError


def append_bytes(earlier: IO[bytes], added: IO[bytes], result: IO[bytes]) -> None:
    shutil.copyfileobj(earlier, result)
    shutil.copyfileobj(added, result)


def append_lines(earlier: IO[bytes], added: IO[bytes], result: IO[bytes]) -> None:
    """An editor may have left the last line without its end."""
    shutil.copyfileobj(earlier, result)
    earlier.seek(max(earlier.tell() - 1, 0))
    if earlier.read() not in {b"", b"\n"}:
        result.write(b"\n")
    shutil.copyfileobj(added, result)


class CsvAppender:
    """Writes the file anew under one heading, as the new rows may bring new columns."""

    def __init__(self, name: object, encoding: str, dialect: dict[str, Any]) -> None:
        self._name, self._encoding, self._dialect = name, encoding, dialect

    def check(self, earlier: IO[bytes]) -> None:
        with self._reading(earlier) as (_, rows):
            for _ in rows:
                pass

    def __call__(self, earlier: IO[bytes], added: IO[bytes], result: IO[bytes]) -> None:
        with (
            self._reading(earlier) as (old_columns, old_rows),
            self._reading(added) as (new_columns, new_rows),
            _as_text(result, self._encoding) as text,
        ):
            if columns := list(dict.fromkeys([*old_columns, *new_columns])):
                writer = csv.DictWriter(text, columns, **self._dialect)
                writer.writeheader()
                writer.writerows(old_rows)
                writer.writerows(new_rows)

    @contextmanager
    def _reading(self, file: IO[bytes]) -> Iterator[tuple[list[str], Iterator[dict[str, str]]]]:
        csv.field_size_limit(sys.maxsize)
        # A spreadsheet saves UTF-8 with a byte order mark.
        encoding = "utf-8-sig" if self._encoding.lower() in {"utf-8", "utf8"} else self._encoding
        try:
            with _as_text(file, encoding) as text:
                reader = csv.DictReader(text, **self._dialect)
                columns = list(reader.fieldnames or ())
                if len(set(columns)) < len(columns):
                    raise csv.Error("its heading names a column twice")
                yield columns, _whole_rows(reader)
        except (UnicodeError, csv.Error) as error:
            raise HarvestError(f"cannot append to {self._name}: {error}") from error


def _whole_rows(reader: "csv.DictReader[str]") -> Iterator[dict[str, str]]:
    for row in reader:
        if None in row:
            raise csv.Error(f"line {reader.line_num} has more cells than the heading")
        yield row


@contextmanager
def _as_text(file: IO[bytes], encoding: str) -> Iterator[IO[str]]:
    text = io.TextIOWrapper(file, encoding, newline="")
    try:
        yield text
    finally:
        text.detach()
