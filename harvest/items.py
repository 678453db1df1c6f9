"""The records that the spiders yield.

They are dicts, because a config or a subclass adds keys of its own. Exporters write the keys and nothing else,
so what only harvest's components need travels in ordinary attributes.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harvest.extract.document import Document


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
    counted: tuple[str, str, dict[str, int]] | None = None  # a title, a text and their stems
    is_replayed = False  # it is the last run's, after a 304 or an outage

    @cached_property
    def document(self) -> "Document | None":
        return self.load_document() if self.load_document else None

    @property
    def ntv(self) -> str | None:
        """Its NexTrieve XML. None if it has no text, is a duplicate or says noindex."""
        from harvest.extract.ntv import document_to_ntv

        if self.get("noindex") or self.get("duplicate_of") or not self.document:
            return None
        return document_to_ntv(self.document, self["url"])

    @classmethod
    def blank(cls, url: str, depth: int, **values: Any) -> "Resource":
        return cls(dict.fromkeys(_FIRST_KEYS), url=url, depth=depth, **values)

    def copy(self) -> "Resource":
        twin = Resource(self)
        vars(twin).update(vars(self))
        return twin

    def complete(self, values: Mapping[str, Any], *, with_markdown: bool) -> None:
        """Add the last keys."""
        for name in ("canonical", "lang", "duplicate_of", *(["markdown"] if with_markdown else [])):
            self.setdefault(name, values.get(name))
        if "change" in self:
            self.setdefault("diff", None)
        self.put_new_keys_last()

    def put_new_keys_last(self) -> None:
        """So the columns that a subclass or a pipeline adds keep their places in a csv file."""
        for name in _LAST_KEYS:
            if name in self:
                self[name] = self.pop(name)


_FIRST_KEYS = (
    *("url", "kind", "status", "error", "content_type", "depth", "size", "load_time", "bytes_per_second"),
    *("title", "description", "keywords", "text", "stems", "links", "noindex", "location", "redirects"),
)
_LAST_KEYS = ("canonical", "lang", "duplicate_of", "markdown", "diff")


class Hit(Record):
    """One row of a search result or a feed."""

    # "3 hours ago" names another moment on every run, so the first reading of it is kept.
    date_is_relative = False
    # Whether `content` is cleaned HTML. A config's own field of that name is plain text.
    content_is_html = False
    # Its id in Atom, where that does not follow from its link and its `id`
    entry_id = ""
