"""A finished crawl, wherever it is kept."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from harvest.config.options import describe_cap
from harvest.crawl.links import count_inlinks
from harvest.crawl.packing import unpack_summary
from harvest.crawl.snapshot import Snapshot
from harvest.crawl.summaries import PageSummary
from harvest.extract.urls import redirect_chain
from harvest.recognise.likeness import twin_key, twins_of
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


class Inlinks(NamedTuple):
    counts: Counter[str]  # for each URL, the number of other pages that link to it
    moved: dict[str, str]  # for each redirect and each further URL of a page, where a visitor ends up


def inlinks_of(crawl: StoredCrawl) -> Inlinks:
    def pages() -> Iterator[tuple[str, PageSummary]]:
        return ((url, summary) for url, summary in map(unpack_summary, crawl.packed()) if summary)

    keys = ((url, twin_key(url, page.content.digest, chain(*page.references))) for url, page in pages())
    twins = twins_of(keys, prefers_file_names=bool(crawl.summary.get("folder")))
    targets = {each.record["url"]: each.record["location"] for each in crawl.faults()}
    ends = {url: [*dict.fromkeys(redirect_chain(url, targets.get))][-1] for url in targets if targets[url]}
    moved = twins | {url: twins.get(end, end) for url, end in ends.items()}
    links = ((url, page.references.listed()) for url, page in pages() if url not in twins)
    return Inlinks(count_inlinks(links, moved), moved)
