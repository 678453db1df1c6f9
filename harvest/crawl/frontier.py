"""The frontier: the URLs that a crawl knows, and the order in which it visits them.

A URL waits and gathers votes. The one with the most, the first seen among equals, enters a window of fixed size, from
which workers lease it. In a capped crawl, visits take effect in the window's order, not in the order of their
arrival, and the window is refilled after each one. So timing cannot change which pages are visited. An uncapped
crawl visits them all anyway, so there a visit takes effect at once.

With order=content the frontier also counts, for each kind of URL, the pages that were content and those that were
not. When a URL is about to enter the window, it loses PENALTY votes for each poor kind that it belongs to, and waits
again. When a kind stops being poor, all penalties are taken back, to be dealt out anew.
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
CHECK = 16  # for the audit alone
HELD = 32  # its record waited for the end of the crawl, and needs no request

# More than any page gathers: a redirect's target comes next.
URGENT = 2**24
PENALTY = 2**22
MAX_PENALTIES = 7
# Past this many good pages, a kind that recovers gets no votes back. That bounds the work.
MAX_RECOVERY = 20

Vote = tuple[str, int, int]  # the URL, the number of votes, and the role
Facts = dict[tuple[str, str], bytes]  # by topic and key


def check_key(url: str) -> str:
    """A check stands beside the record of its URL, so the frontier and the state know it under a key of its own."""
    return f"check {url}"


def is_poor(good: int, poor: int) -> bool:
    """Whether a kind of URL with these counts of pages goes last."""
    return poor >= 3 + 4 * good


class Lease(NamedTuple):
    url: str
    role: int
    context: str  # from the visit that first saw the URL


@dataclass
class Visit:
    votes: list[Vote] = field(default_factory=list)
    context: str = ""
    snapshot: Snapshot | None = None
    is_page: bool = False
    # A digest of the page's content, by which the frontier tells copies. "" for a page that is no content anyway.
    content: str | None = None
    facts: Facts = field(default_factory=dict)  # what later visits and the end of the run need to know
    body: bytes = b""
    digest: str = ""  # of the body, if that is to be stored

    def effect(self) -> list[Any]:
        """What waits for the visit's turn."""
        return [self.votes, self.context, self.is_page, self.content]


class Frontier(Protocol):
    def add(self, votes: list[Vote], context: str) -> None:
        """Votes from outside any visit."""

    def lease(self) -> Lease | None: ...

    def finish(self, lease: Lease, visit: Visit) -> bool:
        """Store the visit and end the lease in one step. False if the lease went to another worker."""

    def knows(self, url: str) -> bool: ...

    def is_drained(self) -> bool: ...

    def waiting(self) -> int:
        """Once the frontier has drained, the number of URLs for which `max` left no room."""

    def note(self, name: str, value: Any) -> None: ...

    def recall(self, name: str) -> Any: ...

    def fact(self, topic: str, key: str) -> bytes | None: ...

    def facts(self, topic: str) -> Iterator[tuple[str, bytes]]: ...

    def records_of_others(self) -> Iterator[Snapshot]:
        """This crawl's records that an earlier process or another worker made."""

    def keep_alive(self) -> None:
        """Called several times a second. Tells other workers that this one still holds its leases."""

    def abandon(self) -> None:
        """Have the next run start afresh, as this one is not worth resuming."""

    def close(self) -> None: ...


class History(Protocol):
    """The earlier runs of a crawl with state."""

    def previous(self, url: str, *, is_check: bool = False) -> Snapshot | None: ...

    def tonight(self, url: str) -> Snapshot | None:
        """This run's, once it is stored."""

    def body(self, digest: str) -> bytes: ...

    def last_pages(self) -> Iterator[str]:
        """The URLs of the last finished run's pages."""

    def unseen_pages(self) -> list[str]:
        """Earlier runs' pages to which this run found no link."""

    def has_record(self, url: str) -> bool:
        """In this run."""
