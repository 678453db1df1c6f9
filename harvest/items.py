"""The records that the spiders yield.

They are dicts, because a config or a subclass adds keys of its own. Exporters write the keys and nothing else,
so what only harvest's components need travels in ordinary attributes.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harvest.extract.document import Document

RESOURCE_KEYS = (
    *("url", "kind", "status", "error", "content_type", "depth", "size", "load_time", "bytes_per_second"),
    *("title", "description", "keywords", "text", "stems", "links", "noindex", "location", "redirects"),
    *("canonical", "lang", "duplicate_of", "cause"),
)


class Record(dict[str, Any]):
    """A dict whose keys can also be read as attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class Resource(Record):
    """What one URL of a site answered."""

    load_document: "Callable[[], Document | None] | None" = None
    last_modified: str | None = None  # by its header, or else when a run last saw it change
    stale_since: str | None = None
    is_newly_stale = False
    is_listing = False  # it only repeats other pages
    is_skipped = False  # by [content]

    @cached_property
    def document(self) -> "Document | None":
        return self.load_document() if self.load_document else None

    @classmethod
    def blank(cls, url: str, depth: int, **values: Any) -> "Resource":
        return cls(dict.fromkeys(RESOURCE_KEYS), url=url, depth=depth, **values)

    def copy(self) -> "Resource":
        twin = Resource(self)
        vars(twin).update(vars(self))
        return twin


class Hit(Record):
    """One row of a search result or a feed. Its `content` is HTML."""

    # "3 hours ago" names another moment on every run, so the first reading of it is kept.
    date_is_relative = False
    relative_dates: frozenset[str] = frozenset()  # all fields of that kind
    # Its id in Atom, where that does not follow from its link and its `id`
    entry_id = ""
    # What feeds need of `first_seen` and `changed_at`, where those are not among its keys
    times: Mapping[str, str] = {}
    # An earlier run has already told that it is `removed`.
    is_long_gone = False
    # It is `removed`, and only the outputs of changes take it, as the feed has no room to keep it.
    is_only_a_change = False

    @property
    def is_tracked(self) -> bool:
        """Whether its `change` is the verdict of a run with state, and no field of the site's."""
        return "diff" in self and self.get("change") in ("new", "changed", "unchanged", "removed")


class TableRow(Hit):
    """One row of a site's table, by the rules of [fields]."""
