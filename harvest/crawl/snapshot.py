"""What one URL answered, with all that exports, the audit, the index and a later run need of it."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from harvest.extract.document import LINK, MEDIA, Document
from harvest.items import Resource


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass
class Snapshot:
    record: Resource  # as the pipelines left it
    # Most readers of a stored crawl need only the record, so the rest is unpacked on first use.
    load_document: Callable[[], Document | None] = field(default=lambda: None, repr=False, compare=False)
    shape: list[Any] = field(default_factory=list)  # see harvest.crawl.traps
    validators: dict[str, str] = field(default_factory=dict)  # the headers of a conditional request
    is_hop: bool = False  # a followed redirect: the audit needs it, but exports have only its target
    is_check: bool = False  # made for the audit alone
    # Stored in format 1: the document has no sections or anchors, and of its links only `url`, `kind` and `times`.
    is_partial: bool = False
    reading: str = ""  # how the page was read. One that was read otherwise is fetched whole again
    fetched_at: str = ""
    # What takes the pipelines' work back: the values that they replaced, and the keys that they added
    replaced: dict[str, Any] = field(default_factory=dict)
    added: list[str] = field(default_factory=list)
    boxed_lines: list[int] = field(default_factory=list)  # see harvest.crawl.changes

    @cached_property
    def document(self) -> Document | None:
        return self.load_document()

    def votes(self, kind: str) -> dict[str, int]:
        """How often the page links to each URL that may be followed, or embeds each medium."""
        counts: dict[str, int] = {}
        for link in self.document.links if self.document else ():
            if link.kind == kind and "nofollow" not in link.rel:
                counts[link.url] = counts.get(link.url, 0) + link.times
        if kind == MEDIA:
            counts.pop(self.record["url"], None)
        return counts

    def linked_urls(self) -> list[str]:
        """A record's `links`."""
        links = self.document.links if self.document else ()
        return list(self.votes(LINK) | {link.url: 0 for link in links if link.kind == LINK} | self.votes(MEDIA))

    def take_result(self, record: Resource, original: Mapping[str, Any]) -> None:
        """Hold what the pipelines made of `original`."""
        self.record = record
        self.replaced = {key: value for key, value in original.items() if key not in record or record[key] != value}
        self.added = [key for key in record if key not in original]

    def before_pipelines(self) -> "Snapshot":
        """A copy whose record is as the spider yielded it, so that no pipeline sees its own output."""
        earlier = copy(self)
        earlier.record = record = self.record.copy()
        earlier.replaced, earlier.added = {}, []
        record.update(self.replaced)
        for key in self.added:
            del record[key]
        return earlier
