"""What one URL answered, with all that exports, the audit, the index and a later run need of it."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from harvest.crawl.causes import Cause
from harvest.crawl.summaries import PageSummary
from harvest.extract.document import Document
from harvest.items import Resource

PAGE_KEYS = ("title", "description", "keywords", "text", "stems", "links", "noindex", "canonical", "lang")


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass
class Snapshot:
    record: Resource  # as the spider yields it, so no pipeline has a say in it
    # What the site said. Bodies are stored apart, under their digests.
    headers: dict[str, str] = field(default_factory=dict)
    body: str = ""
    earlier_body: str = ""  # the one before the last change
    fetched_at: str = ""
    revisit: dict[str, Any] = field(default_factory=dict)  # see harvest.crawl.revisit
    # What was derived from that
    reading: str = ""  # names the code and the options that derived it
    summary: PageSummary | None = None  # of a page
    packed_document: bytes = field(default=b"", repr=False)
    shape: list[Any] = field(default_factory=list)  # see harvest.crawl.traps
    edits: list[list[Any]] = field(default_factory=list)  # while it waits for the end of the run
    noise: list[list[str]] = field(default_factory=list)  # the old text, the new one, and why that is no change
    restless: list[str] = field(default_factory=list)  # see harvest.crawl.differences
    is_hop: bool = False  # a followed redirect: the audit needs it, but exports have only its target
    is_check: bool = False  # made for the audit alone
    is_partial: bool = False  # its document has no sections or anchors, and its links have no texts

    @property
    def document(self) -> Document | None:
        """Most readers of a stored crawl need only the record, so this is unpacked on first use."""
        return self.record.document

    @document.setter
    def document(self, document: Document | None) -> None:
        self.packed_document, self.record.document = b"", document

    @property
    def is_skipped(self) -> bool:
        return self.record.is_skipped

    def fail(self, error: str | None, cause: Cause) -> None:
        self.record.update(kind="error", error=error, cause=cause.value)

    def drop_page(self) -> None:
        """For an answer that turns out to be no page after all."""
        self.summary = self.document = None
        self.record.update({key: None for key in (*PAGE_KEYS, "markdown") if key in self.record})
