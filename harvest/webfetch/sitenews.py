"""SiteNews: a site's own news file as a short list and a long archive. The worked example of a custom handler."""

import argparse
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby
from pathlib import Path
from typing import Any

from harvest.errors import ConfigError
from harvest.extract.text import plain_text
from harvest.formats.dataset import Dataset
from harvest.textfiles import read_text
from harvest.webfetch.source import Source

FIELDS = ["date", "title", "priority", "expired", "position", "label", "url", "category", "text"]
WK_NAMES = {"title": "title", "url": "url", "date": "date", "category": "category", "summary": "text"}

_UNLISTED_RANK = 999


@dataclass
class _Item:
    place: str
    values: dict[str, str] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)

    def day(self, name: str) -> date:
        written = self.values.get(name, "")
        try:
            return date.fromisoformat(written)
        except ValueError:
            raise ConfigError(f"{self.place}: the item needs {name}=YYYYMMDD, not {written!r}") from None


class SiteNews(Source):
    """Publish a site's news file as a short list and a long archive."""

    num_links = 5
    style = "para"

    @classmethod
    def add_arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--input", action="append", required=True, metavar="FILE", help="a news file; repeatable")
        parser.add_argument("--short", metavar="FILE", help="save the most important current items here")
        parser.add_argument("--long", metavar="FILE", help="save all items here, by date")

    def fetch(self) -> None:
        inputs = self.options.get("input", [])
        header = {"categories": "", "url-prefix": self.options.get("url_prefix", "")}
        items = [
            item for path in ([inputs] if isinstance(inputs, str | Path) else inputs) for item in _read(path, header)
        ]
        self._all = _records(items, header, self.options.get("today") or date.today())
        current = [[record[name] for name in FIELDS] for record in self._all if not record["expired"]]
        self.data = Dataset(FIELDS, WK_NAMES, current)
        if short := self.options.get("short"):
            self.actions["html"] = [[short, {"sort": "priority label", "format_func": _short_item}]]
        if long := self.options.get("long"):
            self.actions["sitenews_long"] = [[long]]

    def fmt_handler_sitenews_long(self, file: str) -> None:
        records = sorted(self._all, key=lambda r: (-int(r["label"][:8]), float(r["priority"]), r["label"]))
        lines = ["<dl>"]
        for day, of_the_day in groupby(records, key=lambda record: record["date"]):
            lines += [f"<dt>{day}", "<dd>"]
            for record in of_the_day:
                note = f"{record['priority']} expired" if record["expired"] else record["priority"]
                lines += [f'<a name="{record["label"]}">{record["text"]}</a>', f"<!--- priority: {note} --->", "<p>"]
        self.html_savable(file, "\n".join([*lines, "</dl>"]))


def _short_item(record: Sequence[Any]) -> str:
    return f"{record[FIELDS.index('text')]}\n<!--- priority {record[FIELDS.index('priority')]} --->"


def _read(path: str | Path, header: dict[str, str]) -> list[_Item]:
    items: list[_Item] = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if not items and (setting := re.match(r"\s*(categories|url-prefix)\s*:(.*)", line, re.IGNORECASE)):
            header[setting[1].lower()] = setting[2].strip()
        elif pair := re.match(r"(\w+)\s*=(.*)", line):
            name = pair[1].lower()
            if not items or items[-1].lines or name in items[-1].values:
                items.append(_Item(f"{path}:{number}"))
            items[-1].values[name] = pair[2].strip()
        elif items and line[0].isspace():
            items[-1].lines.append(line.rstrip())
        else:
            raise ConfigError(f"{path}:{number}: expected name=value, or an item's indented text")
    return items


def _records(items: list[_Item], header: dict[str, str], today: date) -> list[dict[str, Any]]:
    ranks = {category: rank for rank, category in enumerate(header["categories"].lower().split(), 1)}
    per_day: Counter[date] = Counter()
    records = []
    for position, item in enumerate(items):
        posted = item.day("posted")
        age = max((today - posted).days, 0)
        category = item.values.get("category", "")
        priority = ranks.get(category.lower(), _UNLISTED_RANK) + 0.025 * age - max(2 - age, 0)
        label = f"{posted:%Y%m%d}-{per_day[posted]:03}"
        per_day[posted] += 1
        text = "\n".join(item.lines)
        records.append(
            {
                "date": f"{posted:%B} {posted.day}, {posted.year}",
                "title": item.values.get("title") or plain_text(text),
                "priority": f"{priority:.10g}",
                "expired": "1" if "expires" in item.values and item.day("expires") < today else "",
                "position": position,
                "label": label,
                "url": f"{header['url-prefix']}#{label}",
                "category": category,
                "text": text,
            }
        )
    return records
