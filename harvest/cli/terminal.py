"""Crawled text on a terminal, where it must not become an escape sequence."""

import re
import shutil
import sys
from collections.abc import Sequence
from typing import Any

from harvest.formats.values import as_text

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_MAX_CELL = 100


def harmless(text: str) -> str:
    return _CONTROLS.sub(" ", text)


def print_hits(hits: Sequence[dict[str, Any]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    found = dict.fromkeys(name for hit in hits for name, value in hit.items() if value)
    fields = sorted((name for name in found if name not in {"id", "position", "raw"}), key=lambda name: name != "title")
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for name in ("#", *fields):
        table.add_column(Text(name), overflow="fold")
    for number, hit in enumerate(hits, 1):
        texts = (harmless(as_text(hit.get(name))) for name in fields)
        table.add_row(str(number), *(Text(text[:_MAX_CELL] + "…" * (len(text) > _MAX_CELL)) for text in texts))
    Console(width=shutil.get_terminal_size().columns if sys.stdout.isatty() else 250).print(table)
