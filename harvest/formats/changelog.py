"""The earlier entries of a change feed, which wait for a reader that polls less often than the site is crawled."""

from collections.abc import Iterable
from copy import copy
from datetime import UTC, datetime, timedelta
from typing import Any, Generic, TypeVar

from harvest.formats.selection import is_wanted
from harvest.formats.values import as_moment
from harvest.items import Hit, Resource

# The latest entries stay however old they are. The others stay for a while, as far as there is room.
ALWAYS_KEPT = 100
KEPT_FOR = timedelta(days=7)
MAX_KEPT = 5000

_BULKY_KEYS = {"stems", "links", "markdown"}

Entry = TypeVar("Entry", bound=Hit | Resource)


def is_kept(record: Hit | Resource, place: int) -> bool:
    """`place` is the number of entries that stand before it in the feed."""
    if place < ALWAYS_KEPT:
        return True
    moment = as_moment(_time_of(record))
    return bool(place < MAX_KEPT and moment and datetime.now(UTC) - moment < KEPT_FOR)


def change_id(record: Hit | Resource) -> tuple[Any, ...]:
    if isinstance(record, Resource):
        return record.get("url"), _time_of(record)
    # A hit that comes back has the id that it had at first.
    return record.get("id"), record.get("change"), record.get("change") == "new" or _time_of(record)


def _time_of(record: Hit | Resource) -> str | None:
    return record.times.get("changed_at") if isinstance(record, Hit) else record.stale_since or record.get("changed_at")


class ChangeLog(Generic[Entry]):
    """It takes items as the pipelines have left them, so that what those drop never comes back into a feed."""

    def __init__(self, kind: type[Entry], earlier: Iterable[Entry], *, is_first_run: bool) -> None:
        self._kind = kind
        self.earlier = list(earlier)
        self._tonight: list[Entry] = []
        # A first run calls the whole site new, and no reader misses that.
        self._room = ALWAYS_KEPT if is_first_run else MAX_KEPT

    def note(self, item: Any) -> None:
        is_news = isinstance(item, self._kind) and item.get("change") not in (None, "unchanged")
        if not is_news or len(self._tonight) >= self._room:
            return
        if ("kind" in item or isinstance(item, Hit)) and is_wanted(item, "changes", "atom"):
            entry: Any = copy(item)
            self._tonight.append(entry)
            if isinstance(entry, Resource):
                entry.update(dict.fromkeys(entry.keys() & _BULKY_KEYS))
                entry.document = entry.load_document = None

    def kept(self) -> list[Entry]:
        """What the state is to keep for the next run, the newest first."""
        return [entry for place, entry in enumerate([*self._tonight, *self.earlier]) if is_kept(entry, place)]
