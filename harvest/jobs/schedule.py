"""When a job is due, and how it is doing."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from harvest.components.download.politeness import MAX_HOLD
from harvest.config.durations import DAY, MINUTE
from harvest.errors import ConfigError, HarvestError
from harvest.jobs.attempts import Output
from harvest.jobs.config import CONFIGS, Job, find_jobs
from harvest.jobs.history import JobFolder, JobRecord, all_records
from harvest.jobs.hosts import Needs
from harvest.jobs.locks import Lock
from harvest.jobs.troubles import Trouble

FIRST_PAUSE = 5 * MINUTE
# cron never calls at quite the same second, and an hourly job must not miss an hourly call by that much.
MAX_EARLY = 30
# A file of another format may be meant to be fetched and taken away.
_READ_IN_PLACE = {"atom", "rss", "rdf", "jsonfeed", "html", "sitemap", "report", "search"}
# From worst to best. The first four make `harvest status` fail.
HEALTHS = ("failed", "retrying", "overdue", "incomplete", "undelivered", "capped", "running", "never", "done")


def _interval(job: Job, record: JobRecord) -> float:
    return job.options.every or record.every or DAY


def is_missing(output: Output, record: JobRecord) -> bool:
    """A node's files cannot be seen from here."""
    return not record.node and not os.path.exists(output.path)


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
    if not record.failures and any(
        is_missing(each, record) for each in record.outputs if each.format in _READ_IN_PLACE
    ):
        return 0
    if record.failures:
        pause: float = min(FIRST_PAUSE, every / 8) * 2 ** min(record.failures - 1, 30)
        return record.finished_at + min(pause, every / 2)
    return record.started_at + every


def is_due(job: Job, record: JobRecord, now: float) -> bool:
    early = 0 if record.failures else min(MAX_EARLY, _interval(job, record) / 10)
    return now >= _planned_at(job, record, now) - early and now >= _held_until(job, current_holds(now))


def patience_for(job: Job, record: JobRecord) -> float:
    """How long it may go without a success."""
    return _interval(job, record) + min(_interval(job, record), DAY)


def overdue_at(job: Job, record: JobRecord) -> float:
    since = min([record.succeeded_at, *record.failing_sources.values()])
    with suppress(OSError):
        since = since or job.path.stat().st_mtime
    return since + patience_for(job, record)


def is_overdue(job: Job, record: JobRecord, now: float) -> bool:
    # A success in the future comes from a clock that was wrong, and so tells nothing.
    return record.succeeded_at > now + MINUTE or now > overdue_at(job, record)


@dataclass(frozen=True)
class Status:
    job: Job
    record: JobRecord
    outcome: str
    error: str
    is_overdue: bool
    due_at: float = 0
    cause: str = ""  # the kind of `error`

    @property
    def _state(self) -> tuple[str, str, float]:
        record = self.record
        if self.error:
            since = (record.failures and record.failing_since) or record.started_at
            return "retrying" if self.outcome == "running" else "failed", self.cause or Trouble.OTHER, since
        if record.failing_sources:
            return "incomplete", Trouble.SOURCES, min(record.failing_sources.values())
        if self.is_overdue:
            return "overdue", Trouble.OVERDUE, record.succeeded_at
        if record.alerts:
            return "undelivered", Trouble.UNDELIVERED, 0
        return ("capped", Trouble.CAPPED, 0) if record.caps else (self.outcome, "", 0)

    @property
    def health(self) -> str:
        return self._state[0]

    @property
    def trouble(self) -> str:
        return self._state[1]

    @property
    def since(self) -> float:
        """When the trouble began, or 0 if that is not known."""
        return self._state[2]

    @property
    def is_healthy(self) -> bool:
        return self.health not in HEALTHS[:4]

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
            "health": self.health,
            "trouble": self.trouble or None,
            "trouble_since": iso_time(self.since),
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
        return Status(job, JobRecord(), "failed", str(damage), False, cause=Trouble.STORAGE)
    # The lock is tested on both sides of the reading, as the job may start or end in between.
    if record.is_unfinished and (was_locked or lock.is_held()):
        is_late = is_overdue(job, record, now) and (bool(record.failures) or now > record.started_at + job.timeout)
        return Status(
            job, record, "running", record.error, is_late, due_at(job, record, now, holds), record.public_cause
        )
    error, cause = record.error, record.public_cause
    if record.is_unfinished:
        error, cause = "harvest run was stopped before the job ended; its next call carries on", Trouble.STOPPED
    elif job.error and job.digest != record.digest:
        # An unchanged config that fails only here lacks no more than cron's environment.
        error, cause = job.error, Trouble.CONFIG
    outcome = "failed" if error else "done" if record.finished_at else "never"
    return Status(job, record, outcome, error, is_overdue(job, record, now), due_at(job, record, now, holds), cause)


def known_jobs() -> list[Job]:
    """Those in configs/, and those elsewhere that have been run by their path."""
    return find_jobs(Path(record.config) for record in all_records().values())


def require_jobs() -> list[Job]:
    """A call from the wrong folder must not look like a quiet night."""
    if jobs := known_jobs():
        return jobs
    raise ConfigError(f"no config in {CONFIGS.absolute()} has a [job] section")
