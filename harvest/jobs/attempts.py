"""What the process that runs a job is told, and what it reports. Both travel as JSON, also to and from Scrapyd."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Protocol, Self

from harvest.atomicfile import PRIVATE_MODE, FileOptions, save
from harvest.errors import HarvestError
from harvest.storage.database import check_version

FORMAT = 2
MAX_LISTED = 20
MAX_LATEST = 5
CHANGES = ("new", "changed", "removed")


@dataclass(frozen=True)
class Assignment:
    attempt: str
    spider: str
    config: str
    state: str
    report: str
    index: str
    ignore: str
    wants_findings: bool
    owes_findings: bool  # the last crawl ended, but its findings were never read
    holds: dict[str, float]  # the hosts that have asked to be left alone, and until when
    accepts: bool = False  # a run that would be refused is published
    static_search: str = ""
    allows_private: bool = False
    events: list[str] = field(default_factory=list)  # the changes that someone is to be told of
    conditions: list[str] = field(default_factory=list)
    announced: list[str] = field(default_factory=list)  # as in Result


@dataclass(frozen=True)
class Output:
    path: str  # relative to the working folder, if it is inside
    format: str  # or "report"
    title: str = ""
    url: str = ""  # the config's `self`
    selection: str = ""  # equal for two feeds of one job that have the same entries


@dataclass
class News:
    """The first few of some things that are news."""

    count: int = 0
    entries: list[list[str]] = field(default_factory=list)  # text, URL and the lines of a diff

    def add(self, text: str, url: str, *lines: str) -> None:
        self.count += 1
        if self.count <= MAX_LISTED:
            self.entries.append([text, url, *lines])


@dataclass
class Result:
    """It is saved after each step, so that what was found outlives a kill."""

    finished_at: float | None = None
    error: str = ""
    public_cause: str = ""
    summary: str = ""
    warnings: list[str] = field(default_factory=list)
    failed_sources: dict[str, str] = field(default_factory=dict)  # with each one's cause
    notices: list[str] = field(default_factory=list)  # for whoever reads cron's mail
    caps: list[str] = field(default_factory=list)
    holds: dict[str, float] = field(default_factory=dict)
    is_private: bool = False
    has_changes: bool = False
    owes_findings: bool = False
    hits: News = field(default_factory=News)  # the new ones
    changed: News = field(default_factory=News)
    removed: News = field(default_factory=News)
    noun: str = ""  # for what those three count
    # Digests of the changes that have been reported, but that the state may not hold and the next crawl may find again
    announced: list[str] = field(default_factory=list)
    latest: list[list[str]] = field(default_factory=list)  # change, text, URL and a line of the diff
    findings: News = field(default_factory=News)
    outputs: list[Output] = field(default_factory=list)

    def save(self, path: Path) -> None:
        save(
            path,
            [json.dumps({"format": FORMAT, **asdict(self)})],
            FileOptions(mode=PRIVATE_MODE if self.is_private else None),
        )

    @classmethod
    def load(cls, path: Path) -> Self | None:
        return cls.parse(path.read_bytes(), str(path)) if path.exists() else None

    @classmethod
    def parse(cls, data: bytes, name: str) -> Self:
        try:
            values = json.loads(data)
            check_version(name, values.pop("format"), FORMAT)
            listings = {key: News(**values[key]) for key in ("hits", "changed", "removed", "findings") if key in values}
            return cls(**values | listings | {"outputs": [Output(**each) for each in values["outputs"]]})
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise HarvestError(f"{name} is not the result of a job") from error


class Attempt(Protocol):
    """One run of a job, here or on a node."""

    @property
    def sentinel(self) -> int | None:
        """A file descriptor that becomes readable when it ends."""

    def has_ended(self) -> bool: ...

    def result(self) -> Result | None:
        """As far as it came."""

    def cause_of_death(self) -> str:
        """Why the result is unfinished."""

    def stop(self, *, by_force: bool) -> None: ...

    def close(self) -> None:
        """The caller is done with it, or is itself being stopped."""
