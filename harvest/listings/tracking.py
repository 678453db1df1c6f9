"""What has changed in a row or hit since the last run, and whether a whole table can be believed."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from harvest.errors import LayoutChangedError

ACCEPT_ADVICE = "If the site is really like this now, run once with -s HARVEST_ACCEPT=1, or harvest run --accept"
# A small table loses a large share of its rows in the ordinary course of things.
MIN_LOSS = 3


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
