"""How an attempt's result changes a job's record, and which alerts follow."""

from harvest.jobs.alerts import as_plain_line, queue_alert, queue_listing
from harvest.jobs.attempts import Result
from harvest.jobs.config import Job
from harvest.jobs.history import JobRecord

_MAX_CAUSE = 1000


def note_discoveries(job: Job, record: JobRecord, result: Result, now: float) -> None:
    """Also of an attempt that failed later on: the next crawl will not call them new again."""
    record.owes_findings, record.notices, record.holds = result.owes_findings, result.notices, result.holds
    record.public_cause = result.public_cause
    record.is_private = result.is_private or (record.is_private and bool(result.error or not result.finished_at))
    if result.outputs:
        is_complete = result.finished_at and not result.error
        reports = [] if is_complete else [each for each in record.outputs if each.format == "report"]
        record.outputs = list(dict.fromkeys([*result.outputs, *reports]))
    if result.has_changes:
        record.new_at = now
    queue_listing(job, record, "new", "page" if job.spider == "site" else "hit", result.hits)
    queue_listing(job, record, "findings", "finding", result.findings)


def note_success(job: Job, record: JobRecord, result: Result, now: float) -> None:
    if failures := record.failures:
        body = f"It works again after {failures:,} failed run{'s' * (failures > 1)}: {as_plain_line(result.summary)}"
        queue_alert(job, record, "recovery", "has recovered", body)
    _note_sources(job, record, result.failed_sources, now)
    record.finished_at = record.succeeded_at = now
    record.summary, record.warnings, record.caps = result.summary, result.warnings, result.caps
    record.error, record.failures, record.is_failure_announced = "", 0, False


def _note_sources(job: Job, record: JobRecord, failed: dict[str, str], now: float) -> None:
    """A merge succeeds without some of its sources, whose silence would go unnoticed."""
    before = record.failing_sources
    if causes := [as_plain_line(f"{name}: {failed[name]}", _MAX_CAUSE) for name in failed if name not in before]:
        queue_alert(job, record, "failure", "has a source that failed", "\n\n".join(causes))
    if names := [name for name in before if name not in failed]:
        queue_alert(job, record, "recovery", "has a source that recovered", f"No longer failing: {', '.join(names)}")
    record.failing_sources = {name: before.get(name, record.succeeded_at or now) for name in failed}


def note_failure(job: Job, record: JobRecord, error: str, now: float) -> None:
    if not record.is_failure_announced:
        record.is_failure_announced = queue_alert(job, record, "failure", "failed", as_plain_line(error, _MAX_CAUSE))
    record.finished_at, record.summary, record.warnings, record.error = now, "", [], error
    record.failures += 1
