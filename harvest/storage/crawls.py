"""A finished crawl, wherever it is kept."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, Protocol

from harvest.config.options import describe_cap
from harvest.crawl.snapshot import Snapshot
from harvest.storage.redis_frontier import RedisCrawl
from harvest.storage.runs import FinishedRun


class StoredCrawl(Protocol):
    @property
    def summary(self) -> dict[str, Any]: ...

    def __iter__(self) -> Iterator[Snapshot]: ...

    def packed(self) -> Iterator[bytes]:
        """The same, for harvest.crawl.packing to unpack elsewhere."""

    def faults(self) -> Iterator[Snapshot]:
        """The errors and the redirects."""

    def checks(self) -> Iterator[Snapshot]:
        """What was asked for, or left alone, for the audit's sake: these are no records of the crawl."""

    def close(self) -> None: ...


def open_crawl(place: str, start_url: str | None = None) -> closing[StoredCrawl]:
    """`place` is a state folder or a Redis URL. Redis may hold several crawls, of which `start_url` names one."""
    return closing(RedisCrawl(place, start_url) if "://" in place else FinishedRun(Path(place).expanduser()))


def cap_of(summary: dict[str, Any]) -> str:
    """How `max` cut the crawl short, if it did."""
    left = f"{count:,} URL{'s' * (count > 1)}" if (count := summary.get("waiting")) else "more URLs"
    return describe_cap(summary["max"], left) if summary.get("is_capped") else ""
