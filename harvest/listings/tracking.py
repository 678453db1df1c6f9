"""What has changed in a row or hit since the last run, and whether a whole table can be believed."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from itertools import count, filterfalse
from typing import Any
from urllib.parse import urlsplit

from harvest.errors import LayoutChangedError
from harvest.listings.identity import digest

ACCEPT_ADVICE = "If the site is really like this now, run once with -s HARVEST_ACCEPT=1, or harvest run --accept"
# A small table loses a large share of its rows in the ordinary course of things.
MIN_LOSS = 3

Row = dict[str, Any]


def is_filled(value: Any) -> bool:
    return value not in (None, "", [])


def compared(old: Mapping[str, Any], new: Mapping[str, Any], ignored: Collection[str] = ()) -> dict[str, Any]:
    """`change` and `diff`. A field that the config has gained or lost is no change of the site."""
    fields = {
        name: {"old": old[name], "new": value}
        for name, value in new.items()
        if name in old and old[name] != value and name not in ignored and (is_filled(old[name]) or is_filled(value))
    }
    return {"change": "changed" if fields else "unchanged", "diff": {"fields": fields} if fields else None}


def match_twins(earlier: Sequence[Row], rows: Sequence[Row], page: str, columns: Sequence[str]) -> None:
    """Of a page's rows that share their link or first column, give each the id of the earlier one that it resembles.

    By their order alone, all would change when the first one goes.
    """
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


def doubt_about_hits(known: Sequence[str | None], found: Sequence[str | None], linked: Collection[str]) -> str:
    """Why tonight's links are not the list that gave the known ones, if there is reason to think so.

    A list may shrink or turn over. But then what it has dropped is not among the URLs that its pages have `linked`,
    and what it has instead are links of the same kind.
    """
    before, now = set(filter(None, known)), set(filter(None, found))
    missing = before - now
    if len(missing) < 2 or 2 * len(missing) <= len(before) or not now:
        return ""
    shapes = Counter(map(_shape_of, missing))
    if any(2 * shapes[_shape_of(url)] >= shapes.most_common(1)[0][1] for url in now):
        return ""
    shown = missing.intersection(linked)
    problem = (
        f"the rules find {len(now):,} links of another kind than the last run's {len(before):,}, such as {min(now)}"
    )
    if 2 * len(shown) > len(missing):
        return f"{problem}, though the page still links to those"
    return problem if len(before) - len(now) >= MIN_LOSS and 2 * len(now) <= len(before) else ""


def _shape_of(url: str) -> tuple[object, ...]:
    """Without the host, as the hits of a list may each be on another site."""
    parts = urlsplit(url)
    *folders, name = parts.path.strip("/").split("/")
    is_worded = bool(re.search(r"\d|[-_].*[-_]", name))
    return len(folders), re.sub(r"\d+", "", "".join(folders[:1])), is_worded, bool(parts.query), bool(parts.fragment)


def check_table(before: Mapping[str, int], now: Mapping[str, int], keys: Mapping[str, str], max_loss: int) -> None:
    """Both count the values in each column, so `id` counts the rows. `keys` names each column's rule."""
    if (lost := before["id"] - now["id"]) >= MIN_LOSS and 100 * lost > max_loss * before["id"]:
        raise LayoutChangedError(
            f"the table has {now['id']:,} rows, and had {before['id']:,} (max_loss={max_loss}). {ACCEPT_ADVICE}"
        )
    for name, filled in now.items():
        if not filled and 2 * before.get(name, 0) > before["id"]:
            raise LayoutChangedError(
                f"{keys.get(name, name)} gives no {name} in any row, and gave {before[name]:,} in the last run. "
                + ACCEPT_ADVICE
            )
