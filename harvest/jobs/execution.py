"""One job's way through one call, from taking its lock to recording its outcome."""

import time
from datetime import UTC, datetime
from pathlib import Path
from secrets import token_hex

from harvest.atomicfile import save
from harvest.config.durations import describe_duration
from harvest.errors import ConfigError, HarvestError
from harvest.jobs.attempts import Assignment, Attempt, Result
from harvest.jobs.config import Job, secrets_of
from harvest.jobs.history import JobFolder, JobRecord
from harvest.jobs.hosts import Needs
from harvest.jobs.local import LocalAttempt
from harvest.jobs.locks import Lock
from harvest.jobs.outcomes import note_discoveries, note_failure, note_success
from harvest.jobs.schedule import current_holds
from harvest.jobs.scrapyd import Cluster, NodeAttempt, NodeError
from harvest.jobs.troubles import Trouble, trouble_of

# Seconds between asking a job to stop and killing it
GRACE = 10


class Execution:
    def __init__(self, job: Job, cluster: Cluster | None, *, is_forced: bool, may_move: bool, accepts: bool) -> None:
        self.job = job
        self.needs = Needs(job)
        self.folder = JobFolder(job.name)
        self.lock = Lock(self.folder.lock_file)
        self.record = JobRecord()
        self.is_claimed = False
        self.attempt: Attempt | None = None
        self._cluster = cluster
        self._is_forced = is_forced
        self._may_move = may_move
        self._accepts = accepts
        self._called_at = 0.0
        self._is_inherited = False
        self._deadline = 0.0
        self._has_timed_out = False

    def start(self, called_at: float) -> None:
        """Afterwards `attempt` is under way, or else the record has the outcome."""
        record = self.record
        self._called_at = called_at
        try:
            self._check_place()
            self._is_inherited = bool(record.attempt and record.node)
            if self._is_inherited:
                assert self._cluster
                self._follow(
                    NodeAttempt(self._cluster.node(record.node), record.attempt, record.spider, Path(record.log))
                )
            else:
                if record.attempt:
                    self._note_leftover(Result.load(self.folder.result_file))
                self._begin()
        except HarvestError as error:
            self._fail(error)

    def _check_place(self) -> None:
        record = self.record
        if record.node and record.node not in (self._cluster or ()):
            if not self._may_move:
                raise NodeError(f"its state is on the node {record.node}; give that with --scrapyd, or use --move")
            record.node = record.attempt = ""

    def _note_leftover(self, result: Result | None) -> None:
        """Of an attempt whose caller was killed."""
        if result:
            note_discoveries(self.job, self.record, result, time.time())
        self.record.attempt = ""
        self.folder.save(self.record)

    def _begin(self) -> None:
        job, record, cluster = self.job, self.record, self._cluster
        self._is_inherited = False
        record.config, record.digest, record.every = str(job.path), job.digest, job.options.every or record.every
        record.started_at, record.log, record.notices = self._called_at, "", []
        if not record.is_private:
            self._take_secrets_out()
        if job.error:
            raise ConfigError(job.error)
        if cluster:
            record.node = record.node or cluster.assign(job, record)
            node = cluster.node(record.node)
        attempt = f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{token_hex(2)}"
        log = self.folder.new_log(attempt)
        self.folder.result_file.unlink(missing_ok=True)
        record.attempt, record.log, record.state, record.spider = attempt, str(log), job.state, job.spider
        self.folder.save(record)
        task = _task_for(job, record, {} if self._is_forced else current_holds(time.time()), self._accepts)
        if cluster:
            cluster.schedule(node, job, task)
            self._follow(NodeAttempt(node, attempt, job.spider, log))
        else:
            self._follow(LocalAttempt(task, self.folder.result_file.absolute(), log.absolute()))

    def _take_secrets_out(self) -> None:
        """An earlier release may have left them in the logs, and in alerts that still wait."""
        secrets = secrets_of(self.job.config)
        for alert in self.record.alerts:
            alert.body = secrets.hide(alert.body)
        for log in self.folder.path.glob("*.log") if secrets else ():
            save(log, [secrets.hide_bytes(log.read_bytes())])

    def _follow(self, attempt: Attempt) -> None:
        self.attempt, self._deadline, self._has_timed_out = attempt, time.monotonic() + self.job.timeout, False

    def poll(self) -> None:
        assert self.attempt
        try:
            if self.attempt.has_ended():
                self._conclude(self.attempt.result(), self.attempt.cause_of_death())
            elif time.monotonic() > self._deadline:
                self.attempt.stop(by_force=self._has_timed_out)
                self._deadline, self._has_timed_out = time.monotonic() + GRACE, True
        except HarvestError as error:
            self._fail(error)

    def _conclude(self, result: Result | None, cause_of_death: str) -> None:
        self.close()
        job, record, now = self.job, self.record, time.time()
        finished_at = result.finished_at if result else None
        if self._is_inherited and not self._has_timed_out and not self._is_current(result):
            self._note_leftover(result)
            self._begin()
            return
        error, trouble = cause_of_death, str(Trouble.STOPPED)
        if result and finished_at:
            error, trouble = result.error, result.public_cause
        if error and self._has_timed_out:
            error, trouble = f"stopped after its timeout of {describe_duration(job.timeout)}", Trouble.TIMEOUT
        if error:
            note_failure(job, record, error, trouble, now)
        elif result:
            note_success(job, record, result, now)
        if result:
            note_discoveries(job, record, result, now)
        record.attempt = ""
        self.folder.save(record)

    def _is_current(self, result: Result | None) -> bool:
        """Whether an earlier call's attempt can count as this call's."""
        if not result or not result.finished_at or self._accepts:
            return False
        is_recent = self._called_at < self.record.started_at + (self.job.options.every or 0)
        return result.finished_at >= self._called_at or (is_recent and not result.error and not self._is_forced)

    def _fail(self, error: HarvestError) -> None:
        self.close()
        # A node that comes back may still have the result.
        if not isinstance(error, NodeError):
            self.record.attempt = ""
        self.record.digest = self.job.digest
        trouble = Trouble.NODE if isinstance(error, NodeError) else trouble_of(error)
        note_failure(self.job, self.record, str(error), trouble, time.time())
        self.folder.save(self.record)

    def close(self) -> None:
        if self.attempt:
            self.attempt.close()
            self.attempt = None


def _task_for(job: Job, record: JobRecord, holds: dict[str, float], accepts: bool) -> Assignment:
    options = job.options
    return Assignment(
        attempt=record.attempt,
        spider=job.spider,
        config=str(job.path),
        state=job.state,
        report=options.report.replace("{name}", job.name),
        index=options.index,
        ignore=options.ignore,
        wants_findings=bool(options.notify) and "findings" in options.notify_on,
        owes_findings=record.owes_findings,
        holds=holds,
        accepts=accepts,
        static_search=options.static_search.replace("{name}", job.name),
        allows_private=options.allow_private,
        events=list(options.notify_on) if options.notify else [],
        conditions=[each.source for each in options.notify_if],
        announced=record.announced,
    )
