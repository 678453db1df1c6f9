"""The frontier: the URLs that a crawl knows, and the order in which it visits them.

A URL waits and gathers votes. The one with the most, the first seen among equals, enters a window of fixed size, from
which workers lease it. In a capped crawl, visits take effect in the window's order, not in the order of their
arrival, and the window is refilled after each one. So timing cannot change which pages are visited. An uncapped
crawl visits them all anyway, so there a visit takes effect at once and a slow page holds up nobody.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from harvest.crawl.snapshot import Snapshot

# Why a URL is wanted. These are bits, as a URL may be wanted for several reasons.
LINKED = 1  # it may be a page, so it needs room under `max`
EXTRA = 2  # a medium or an off-site link, which comes on top
SITEMAP = 4
RECHECK = 8  # an earlier run's page to which nothing links now

# More than any page gathers: a redirect's target comes next.
URGENT = 2**24

Vote = tuple[str, int, int]  # the URL, the number of votes, and the role


class Lease(NamedTuple):
    url: str
    role: int
    context: str  # from the visit that first saw the URL


@dataclass
class Visit:
    votes: list[Vote] = field(default_factory=list)
    context: str = ""
    snapshot: Snapshot | None = None

    @property
    def is_page(self) -> bool:
        return self.snapshot is not None and self.snapshot.record["kind"] == "page"


class Frontier(Protocol):
    def add(self, votes: list[Vote], context: str) -> None:
        """Votes from outside any visit."""

    def lease(self) -> Lease | None: ...

    def finish(self, lease: Lease, visit: Visit) -> bool:
        """Keep the record, the votes and the acknowledgement together. False if the lease went to another worker."""

    def knows(self, url: str) -> bool: ...

    def is_drained(self) -> bool: ...

    def is_capped(self) -> bool:
        """Whether URLs were left waiting."""

    def note(self, name: str, value: Any) -> None: ...

    def recall(self, name: str) -> Any: ...

    def records_of_others(self) -> Iterator[Snapshot]:
        """This crawl's records that an earlier process or another worker made."""

    def close(self) -> None: ...
