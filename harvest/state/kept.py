"""A finished crawl, wherever it is kept."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, Protocol

from harvest.state.redis_frontier import RedisCrawl
from harvest.state.runs import FinishedRun
from harvest.state.stored import Stored


class KeptCrawl(Protocol):
    @property
    def summary(self) -> dict[str, Any]: ...

    def __iter__(self) -> Iterator[Stored]: ...

    def faults(self) -> Iterator[Stored]:
        """The errors and the redirects."""

    def close(self) -> None: ...


def open_crawl(place: str, start_url: str | None = None) -> closing[KeptCrawl]:
    """`place` is a state folder or a Redis URL. Redis may hold several crawls, of which `start_url` names one."""
    return closing(RedisCrawl(place, start_url) if "://" in place else FinishedRun(Path(place).expanduser()))
