"""When a job is due, and how it is doing."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from harvest.components.download.politeness import MAX_HOLD
from harvest.errors import ConfigError, HarvestError
from harvest.jobs.config import CONFIGS, DAY, MINUTE, Job, find_jobs
from harvest.jobs.history import JobFolder, JobRecord, all_records
from harvest.jobs.hosts import Needs
from harvest.jobs.locks import Lock

FIRST_PAUSE = 5 * MINUTE
# cron never calls at quite the same second, and an hourly job must not miss an hourly call by that much.
MAX_EARLY = 30


def _interval(job: Job, record: JobRecord) -> float:
    return job.options.every or record.every or DAY


def current_holds(now: float) -> dict[str, float]:
    """The hosts that have asked any job to leave them alone, and until when."""
    holds = sorted((until, host) for record in all_records().values() for host, until in record.holds.items())
    return {host: until for until, host in holds if now < until <= now + MAX_HOLD}


def due_at(job: Job, record: JobRecord, now: float, holds: Mapping[str, float]) -> float:
    """0 is at once. A merge goes on without the sources whose hosts are on hold."""
    return max(_planned_at(job, record, now), _held_until(job, holds))


def _held_until(job: Job, holds: Mapping[str, float]) -> float:
    if not holds:
        return 0
    ends = (max(holds.get(name, 0) for name in (host, f"www.{host}")) for host in Needs(job).hosts)
    return min(ends, default=0)


def _planned_at(job: Job, record: JobRecord, now: float) -> float:
    if record.started_at > now + MINUTE:
        return 0  # The clock was wrong at the last run.
    every = _interval(job, record)
    if not record.finished_at or record.is_unfinished or (record.failures and job.digest != record.digest):
        return 0
    if record.failures:
        pause: float = min(FIRST_PAUSE, every / 8) * 2 ** min(record.failures - 1, 30)
        return record.finished_at + min(pause, every / 2)
    return record.started_at + every


def is_due(job: Job, record: JobRecord, now: float) -> bool:
    early = 0 if record.failures else min(MAX_EARLY, _interval(job, record) / 10)
    return now >= _planned_at(job, record, now) - early and now >= _held_until(job, current_holds(now))


def is_overdue(job: Job, record: JobRecord, now: float) -> bool:
    every, since = _interval(job, record), min([record.succeeded_at, *record.failing_sources.values()])
    with suppress(OSError):
        since = since or job.path.stat().st_mtime
    # A success in the future comes from a clock that was wrong, and so tells nothing.
    return record.succeeded_at > now + MINUTE or now > since + every + min(every, DAY)


@dataclass(frozen=True)
class Status:
    job: Job
    record: JobRecord
    outcome: str
    error: str
    is_overdue: bool
    due_at: float = 0

    @property
    def is_healthy(self) -> bool:
        return self.outcome != "failed" and not self.is_overdue

    def as_json(self) -> dict[str, Any]:
        record = self.record
        return {
            "name": self.job.name,
            "outcome": self.outcome,
            "overdue": self.is_overdue,
            "finished_at": iso_time(record.finished_at),
            "error": self.error or None,
            "succeeded_at": iso_time(record.succeeded_at),
            "new_at": iso_time(record.new_at),
            "due_at": iso_time(self.due_at),
            "failures": record.failures,
            "summary": record.summary or None,
            "warnings": record.warnings,
            "caps": record.caps,
            "undelivered_alerts": len(record.alerts),
            "node": record.node or None,
            "log": record.log or None,
            "failing_sources": list(record.failing_sources),
        }


def iso_time(moment: float) -> str | None:
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if moment else None


def statuses_of(jobs: Iterable[Job], now: float) -> list[Status]:
    holds = current_holds(now)
    return [_status_of(job, now, holds) for job in jobs]


def _status_of(job: Job, now: float, holds: Mapping[str, float]) -> Status:
    folder = JobFolder(job.name)
    lock = Lock(folder.lock_file)
    was_locked = lock.is_held()
    try:
        record = folder.load()
    except HarvestError as damage:
        return Status(job, JobRecord(), "failed", str(damage), False)
    # The lock is tested on both sides of the reading, as the job may start or end in between.
    if record.is_unfinished and (was_locked or lock.is_held()):
        is_late = is_overdue(job, record, now) and (bool(record.failures) or now > record.started_at + job.timeout)
        return Status(job, record, "running", record.error, is_late, due_at(job, record, now, holds))
    error = record.error
    if record.is_unfinished:
        error = "harvest run was stopped before the job ended; its next call carries on"
    elif job.error and job.digest != record.digest:
        # An unchanged config that fails only here lacks no more than cron's environment.
        error = job.error
    outcome = "failed" if error else "done" if record.finished_at else "never"
    return Status(job, record, outcome, error, is_overdue(job, record, now), due_at(job, record, now, holds))


def known_jobs() -> list[Job]:
    """Those in configs/, and those elsewhere that have been run by their path."""
    return find_jobs(Path(record.config) for record in all_records().values())


def require_jobs() -> list[Job]:
    """A call from the wrong folder must not look like a quiet night."""
    if jobs := known_jobs():
        return jobs
    raise ConfigError(f"no config in {CONFIGS.absolute()} has a [job] section")
