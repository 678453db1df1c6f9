"""When a job is due, and how it is doing."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from harvest.errors import ConfigError, HarvestError
from harvest.jobs.config import CONFIGS, DAY, MINUTE, Job, find_jobs
from harvest.jobs.locks import Lock
from harvest.jobs.records import JobFolder, Record, all_records

FIRST_PAUSE = 5 * MINUTE
# cron never calls at quite the same second, and an hourly job must not miss an hourly call by that much.
MAX_EARLY = 30


def _interval(job: Job, record: Record) -> float:
    return job.options.every or record.every or DAY


def due_at(job: Job, record: Record) -> float:
    """0 is at once."""
    every = _interval(job, record)
    if not record.finished_at or record.is_unfinished or (record.failures and job.digest != record.digest):
        return 0
    if record.failures:
        pause: float = min(FIRST_PAUSE, every / 8) * 2 ** min(record.failures - 1, 30)
        return record.finished_at + min(pause, every / 2)
    return record.started_at + every


def is_due(job: Job, record: Record, now: float) -> bool:
    has_clock_gone_back = record.started_at > now + MINUTE
    early = 0 if record.failures else min(MAX_EARLY, _interval(job, record) / 10)
    return has_clock_gone_back or now >= due_at(job, record) - early


def is_overdue(job: Job, record: Record, now: float) -> bool:
    every, since = _interval(job, record), min([record.succeeded_at, *record.failing_sources.values()])
    with suppress(OSError):
        since = since or job.path.stat().st_mtime
    return now > since + every + min(every, DAY)


@dataclass(frozen=True)
class Status:
    job: Job
    record: Record
    outcome: str
    error: str
    is_overdue: bool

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
            "due_at": iso_time(due_at(self.job, record)),
            "failures": record.failures,
            "summary": record.summary or None,
            "warnings": record.warnings,
            "undelivered_alerts": len(record.alerts),
            "node": record.node or None,
            "log": record.log or None,
            "failing_sources": list(record.failing_sources),
        }


def iso_time(moment: float) -> str | None:
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if moment else None


def status_of(job: Job, now: float) -> Status:
    folder = JobFolder(job.name)
    lock = Lock(folder.lock_file)
    was_locked = lock.is_held()
    try:
        record = folder.load()
    except HarvestError as damage:
        return Status(job, Record(), "failed", str(damage), False)
    # The lock is tested on both sides of the reading, as the job may start or end in between.
    if record.is_unfinished and (was_locked or lock.is_held()):
        is_late = is_overdue(job, record, now) and (bool(record.failures) or now > record.started_at + job.timeout)
        return Status(job, record, "running", record.error, is_late)
    error = record.error
    if record.is_unfinished:
        error = "harvest run was stopped before the job ended; its next call carries on"
    elif job.error and job.digest != record.digest:
        # An unchanged config that fails only here lacks no more than cron's environment.
        error = job.error
    outcome = "failed" if error else "done" if record.finished_at else "never"
    return Status(job, record, outcome, error, is_overdue(job, record, now))


def known_jobs() -> list[Job]:
    """Those in configs/, and those elsewhere that have been run by their path."""
    return find_jobs(Path(record.config) for record in all_records().values())


def require_jobs() -> list[Job]:
    """A call from the wrong folder must not look like a quiet night."""
    if jobs := known_jobs():
        return jobs
    raise ConfigError(f"no config in {CONFIGS.absolute()} has a [job] section")
