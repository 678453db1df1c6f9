"""The formats that carry every field: WebFetch's xml, and csv."""

import csv
import re
from collections.abc import Iterator
from typing import Any

from harvest.extract.markup import escape, printable
from harvest.formats.dataset import Dataset
from harvest.formats.options import OutputOptions
from harvest.formats.values import as_text, safe_names, select

_FORMULA = re.compile(r"\s*[=+@-]|\t")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def write_xml(data: Dataset, options: OutputOptions) -> Iterator[str]:
    # A field called "record" would be declared twice.
    names = safe_names(["record", "webfetch_dynamic", *data.fields])[2:]
    yield '<?xml version="1.0" standalone="yes" ?>\n\n<!DOCTYPE webfetch_dynamic [\n'
    yield "    <!ELEMENT webfetch_dynamic (record*)>\n"
    yield f"    <!ELEMENT record ({', '.join(names) or '#PCDATA'})>\n"
    yield from (f"    <!ELEMENT {name} (#PCDATA)>\n" for name in names)
    yield "]>\n\n<webfetch_dynamic>\n"
    for record in select(data, options):
        values = zip(names, record.values(), strict=True)
        elements = "".join(f"        <{name}>{escape(as_text(value))}</{name}>\n" for name, value in values)
        yield f"    <record>\n{elements}    </record>\n"
    yield "</webfetch_dynamic>\n"


def write_csv(data: Dataset, options: OutputOptions) -> Iterator[str]:
    writer = csv.writer(_Echo(), **options.csv.dialect)
    if data.fields and options.csv.include_headers_line:
        yield writer.writerow(map(_cell, data.fields))
    for record in select(data, options):
        yield writer.writerow(map(_cell, record.values()))


class _Echo:
    """csv's `writerow` returns what its file's `write` returns."""

    def write(self, row: str) -> str:
        return row


def _cell(value: Any) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    text = printable(as_text(value))
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
