"""The earlier entries of a change feed, which wait for a reader that polls less often than the site is crawled."""

from collections.abc import Iterable, Sequence
from copy import copy
from datetime import UTC, datetime, timedelta
from typing import Any, Generic, TypeVar

from harvest.formats.selection import is_wanted
from harvest.formats.values import as_moment
from harvest.items import Hit, Resource

USUALLY_KEPT = 100
# A run with more entries than that keeps them for a while, or until the next such run.
LARGE_RUN_KEPT_FOR = timedelta(days=7)
MAX_KEPT = 5000

_BULKY_KEYS = {"stems", "links", "markdown"}

Entry = TypeVar("Entry", bound=Hit | Resource)


def room_with(earlier: Sequence[Hit | Resource]) -> int:
    """How many entries a feed holds. Only a large run leaves more than usual, and its own are then the oldest."""
    moment = as_moment(_time_of(earlier[-1])) if len(earlier) > USUALLY_KEPT else None
    return MAX_KEPT if moment and datetime.now(UTC) - moment < LARGE_RUN_KEPT_FOR else USUALLY_KEPT


def change_id(record: Hit | Resource) -> tuple[Any, ...]:
    if isinstance(record, Resource):
        # A page may fail in the very second of its last change.
        return record.get("url"), bool(record.stale_since), _time_of(record)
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
        self._room = USUALLY_KEPT if is_first_run else MAX_KEPT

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
        is_large = len(self._tonight) > USUALLY_KEPT
        return self._tonight if is_large else [*self._tonight, *self.earlier][: room_with(self.earlier)]
