"""What one URL answered, with all that exports, the audit, the index and a later run need of it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from harvest.extract.document import LINK, MEDIA, Document
from harvest.items import Resource


@dataclass
class Snapshot:
    record: Resource
    # Most readers of a stored crawl need only the record, so the rest is unpacked on first use.
    load_document: Callable[[], Document | None] = field(default=lambda: None, repr=False, compare=False)
    shape: list[Any] = field(default_factory=list)  # see harvest.crawl.traps
    validators: dict[str, str] = field(default_factory=dict)  # the headers of a conditional request
    digest: str = ""  # of what counts as a change
    is_hop: bool = False  # a followed redirect: the audit needs it, but exports have only its target
    # Stored in format 1: the document has no sections or anchors, and of its links only `url`, `kind` and `times`.
    is_partial: bool = False

    @cached_property
    def document(self) -> Document | None:
        return self.load_document()

    def votes(self, kind: str) -> dict[str, int]:
        """How often the page links to each URL that may be followed, or embeds each medium."""
        counts: dict[str, int] = {}
        for link in self.document.links if self.document else ():
            if link.kind == kind and not link.is_nofollow:
                counts[link.url] = counts.get(link.url, 0) + link.times
        if kind == MEDIA:
            counts.pop(self.record["url"], None)
        return counts

    def linked_urls(self) -> list[str]:
        """A record's `links`."""
        links = self.document.links if self.document else ()
        return list(self.votes(LINK) | {link.url: 0 for link in links if link.kind == LINK} | self.votes(MEDIA))
