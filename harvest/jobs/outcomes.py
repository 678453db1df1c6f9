"""How an attempt's result changes a job's record, and which alerts follow."""

from harvest.jobs.alerts import MAX_DETAIL, as_plain_line, queue_alert, queue_listing
from harvest.jobs.attempts import CHANGES, MAX_LATEST, Result
from harvest.jobs.config import Job
from harvest.jobs.history import JobRecord
from harvest.jobs.schedule import iso_time
from harvest.jobs.troubles import Trouble, advice_for


def note_discoveries(job: Job, record: JobRecord, result: Result, now: float) -> None:
    """Also of an attempt that failed later on: the next crawl will not call them new again."""
    record.owes_findings, record.notices, record.holds = result.owes_findings, result.notices, result.holds
    record.announced = result.announced
    record.is_private = result.is_private or (record.is_private and bool(result.error or not result.finished_at))
    if result.finished_at and not result.error:
        record.outputs = result.outputs
    elif result.outputs:
        later_steps = [each for each in record.outputs if each.format in {"report", "search"}]
        record.outputs = list(dict.fromkeys([*result.outputs, *later_steps]))
    if result.has_changes:
        record.new_at = now
    latest = [[str(iso_time(now)), *each] for each in result.latest]
    latest += [each for each in record.latest if each[1:] not in result.latest]
    record.latest = [] if record.is_private else latest[:MAX_LATEST]
    noun = result.noun or ("page" if job.spider == "site" else "hit")
    for change, news in zip(CHANGES, (result.hits, result.changed, result.removed), strict=True):
        queue_listing(job, record, change, noun, news)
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
    """A merge, a list or a table succeeds without some of its sources, whose silence would go unnoticed."""
    before = record.failing_sources
    if causes := [as_plain_line(f"{name}: {failed[name]}", MAX_DETAIL) for name in failed if name not in before]:
        queue_alert(job, record, "failure", "has a source that failed", "\n\n".join(causes))
    if names := [name for name in before if name not in failed]:
        queue_alert(job, record, "recovery", "has a source that recovered", f"No longer failing: {', '.join(names)}")
    record.failing_sources = {name: before.get(name, record.succeeded_at or now) for name in failed}


def note_failure(job: Job, record: JobRecord, error: str, trouble: str, now: float) -> None:
    error = error.replace("harvest run --accept", advice_for(Trouble.BAD_NIGHT, job.reference)[1])
    advice = " ".join(advice_for(trouble, job.reference)) if trouble == Trouble.BAD_NIGHT else ""
    if not record.is_failure_announced:
        body = f"{as_plain_line(error, MAX_DETAIL)}\n\n{advice}".strip()
        record.is_failure_announced = queue_alert(job, record, "failure", "failed", body)
    error = f"{error.rstrip('.')}. {advice}" if advice else error
    record.finished_at, record.summary, record.warnings, record.error = now, "", [], error
    record.public_cause, record.failing_since = trouble, record.failing_since if record.failures else now
    record.failures += 1
