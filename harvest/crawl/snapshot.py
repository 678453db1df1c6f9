"""What one URL answered, with all that exports, the audit, the index and a later run need of it."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from harvest.crawl.digests import PageSummary
from harvest.extract.document import Document
from harvest.items import Resource


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass
class Snapshot:
    record: Resource  # as the pipelines left it
    summary: PageSummary | None = None  # of a page
    packed_document: bytes = field(default=b"", repr=False)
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
    has_own_stems: bool = False  # they are those of the title and text that the spider yielded
    boxed_lines: list[int] = field(default_factory=list)  # see harvest.crawl.changes

    @property
    def document(self) -> Document | None:
        """Most readers of a stored crawl need only the record, so this is unpacked on first use."""
        return self.record.document

    @document.setter
    def document(self, document: Document | None) -> None:
        self.packed_document, self.record.document = b"", document

    def drop_page(self) -> None:
        """For an answer that turns out to be no page after all."""
        self.summary = self.document = None
        self.record.update(dict.fromkeys(("title", "description", "keywords", "text", "links", "noindex")))

    def take_result(self, record: Resource, original: Mapping[str, Any]) -> None:
        """Hold what the pipelines made of `original`."""
        self.record = record
        self.replaced = {key: value for key, value in original.items() if key not in record or record[key] != value}
        self.added = [key for key in record if key not in original]
        self.has_own_stems = record.counted == (original["title"], original["text"], record.get("stems"))

    def before_pipelines(self) -> "Snapshot":
        """A copy whose record is as the spider yielded it, so that no pipeline sees its own output."""
        earlier = copy(self)
        earlier.record = record = self.record.copy()
        earlier.replaced, earlier.added = {}, []
        record.update(self.replaced)
        if self.has_own_stems:
            record.counted = record["title"], record["text"], self.record["stems"]
        for key in self.added:
            del record[key]
        return earlier
