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


@dataclass(frozen=True)
class Output:
    path: str  # relative to the working folder, if it is inside
    format: str  # or "report"
    title: str = ""
    url: str = ""  # the config's `self`
    selection: str = ""  # equal for two feeds of one job that have the same entries


@dataclass
class News:
    """The first few of some things that are new."""

    count: int = 0
    entries: list[list[str]] = field(default_factory=list)  # text and URL

    def add(self, text: str, url: str) -> None:
        self.count += 1
        if self.count <= MAX_LISTED:
            self.entries.append([text, url])


@dataclass
class Result:
    """It is saved after each step, so that what was found outlives a kill."""

    finished_at: float | None = None
    error: str = ""
    public_cause: str = ""
    summary: str = ""
    warnings: list[str] = field(default_factory=list)
    failed_sources: dict[str, str] = field(default_factory=dict)  # of a merge, with each one's cause
    notices: list[str] = field(default_factory=list)  # for whoever reads cron's mail
    caps: list[str] = field(default_factory=list)
    holds: dict[str, float] = field(default_factory=dict)
    is_private: bool = False
    has_changes: bool = False
    owes_findings: bool = False
    hits: News = field(default_factory=News)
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
            listings = {key: News(**values[key]) for key in ("hits", "findings")}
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
