"""Rows of one page that share their link or first column. By their order alone, all would change when one goes."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from functools import partial
from itertools import count, filterfalse
from typing import Any

from harvest.listings.identity import digest

Row = dict[str, Any]


def match_twins(earlier: Sequence[Row], rows: Sequence[Row], page: str, columns: Sequence[str]) -> None:
    """Give each of them the id of the earlier row that it resembles most."""
    groups: defaultdict[str, tuple[list[Row], list[Row]]] = defaultdict(lambda: ([], []))
    for side, each_row in enumerate((earlier, rows)):
        for row in each_row:
            groups[row["url"] if row["url"] != page else repr(row.get(columns[0]))][side].append(row)
    for old, new in groups.values():
        if old and new and (old[1:] or new[1:] or old[0]["id"] != new[0]["id"]):
            _pair(old, new, sorted(columns, key=partial(_turnover, old, new)))


def _turnover(old: list[Row], new: list[Row], column: str) -> int:
    """The column that keeps most of its values is the likeliest to name the rows."""
    return (Counter(repr(row.get(column)) for row in new) - Counter(repr(row.get(column)) for row in old)).total()


def _pair(old: list[Row], new: list[Row], columns: Sequence[str]) -> None:
    """The more of their first columns two rows share, the sooner they are paired."""
    taken, first_id = {row["id"] for row in old}, new[0]["id"]
    # Equal rows with one link are one row, and have one id.
    copies: defaultdict[str, list[Row]] = defaultdict(list)
    for row in new:
        copies[row["id"]].append(row)
    ids: dict[str, str] = {}
    for size in range(len(columns), -1, -1):
        waiting: defaultdict[str, deque[str]] = defaultdict(deque)
        for row in old:
            # A removed row's id goes only to that very row.
            if row["change"] != "removed" or size == len(columns):
                waiting[repr([*map(row.get, columns[:size])])].append(row["id"])
        for key, (row, *_) in copies.items():
            if key not in ids and (candidates := waiting.get(repr([*map(row.get, columns[:size])]))):
                ids[key] = candidates.popleft()
        paired = set(ids.values())
        old = [row for row in old if row["id"] not in paired]
    fresh = filterfalse(taken.__contains__, (digest(f"{first_id} twin {number}") for number in count()))
    for key, same in copies.items():
        given = ids.get(key) or next(fresh)
        for row in same:
            row["id"] = given
