"""What is remembered of each job, in jobs/NAME/: its record, its lock and its last logs."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from harvest.atomicfile import keep_private, save
from harvest.errors import HarvestError
from harvest.jobs.attempts import Output
from harvest.storage.database import check_version

JOBS = Path("jobs")
FORMAT = 2
LOGS_KEPT = 10


@dataclass
class Alert:
    event: str
    title: str
    body: str
    delivered_to: list[str] = field(default_factory=list)  # digests, as the URLs are secrets
    id: str = ""


@dataclass
class JobRecord:
    """Times are seconds since the epoch, and 0 is never."""

    config: str = ""
    digest: str = ""  # of the config, when it last ran
    every: float | None = None
    started_at: float = 0
    finished_at: float = 0
    succeeded_at: float = 0
    new_at: float = 0
    failing_since: float = 0
    error: str = ""
    public_cause: str = ""
    summary: str = ""
    warnings: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    caps: list[str] = field(default_factory=list)  # how a limit cut the last good run short
    holds: dict[str, float] = field(default_factory=dict)  # until when each host has asked to be left alone
    is_private: bool = False  # the site is read with a secret
    failures: int = 0  # in a row
    is_failure_announced: bool = False
    failing_sources: dict[str, float] = field(default_factory=dict)  # with when each last worked
    attempt: str = ""  # one whose result has not been read yet
    spider: str = ""
    log: str = ""
    node: str = ""  # the Scrapyd that holds the state
    state: str = ""
    owes_findings: bool = False
    announced: list[str] = field(default_factory=list)  # as in Result
    latest: list[list[str]] = field(default_factory=list)  # as in Result, each with its time in front
    outputs: list[Output] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)  # not yet delivered to every target

    @property
    def is_unfinished(self) -> bool:
        return bool(self.attempt) and self.finished_at < self.started_at


class JobFolder:
    def __init__(self, name: str) -> None:
        self.path = JOBS / name
        self.lock_file = self.path / "lock"
        self.result_file = self.path / "result.json"
        self._record_file = self.path / "job.json"

    def load(self) -> JobRecord:
        try:
            values = json.loads(self._record_file.read_bytes())
            check_version(self._record_file, values.pop("format"), FORMAT)
            values["outputs"] = [Output(**each) for each in values["outputs"]]
            values["alerts"] = [Alert(**each) for each in values["alerts"]]
            return JobRecord(**values)
        except FileNotFoundError:
            return JobRecord()
        except OSError as error:
            raise HarvestError(f"cannot read {self._record_file}: {error.strerror}") from error
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise HarvestError(f"{self._record_file} is damaged; restore it, or delete it to start afresh") from error

    def save(self, record: JobRecord) -> None:
        if record.is_private:
            keep_private(self.path)
        save(self._record_file, [json.dumps({"format": FORMAT, **asdict(record)}, indent=1), "\n"])

    def new_log(self, attempt: str) -> Path:
        """Attempts are named by their time, so the oldest logs sort first."""
        for old in sorted(self.path.glob("*.log"))[: 1 - LOGS_KEPT]:
            old.unlink()
        log = self.path / f"{attempt}.log"
        log.touch()
        return log


def all_records() -> dict[str, JobRecord]:
    """Those that can be read. A damaged one is reported with its job."""
    records = {}
    for file in sorted(JOBS.glob("*/job.json")):
        try:
            records[file.parent.name] = JobFolder(file.parent.name).load()
        except HarvestError:
            continue
    return records
