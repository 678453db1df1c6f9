"""One call of `harvest run`: several jobs at once, each at most once."""

import time
from collections.abc import Sequence
from functools import partial
from multiprocessing.connection import wait
from typing import Protocol

from harvest.errors import HarvestError
from harvest.jobs.config import Job
from harvest.jobs.execution import Execution
from harvest.jobs.history import JobRecord
from harvest.jobs.hosts import HostLocks
from harvest.jobs.schedule import is_due
from harvest.jobs.scrapyd import Cluster

_TICK = 0.05


class Observer(Protocol):
    def running(self, names: Sequence[str]) -> None: ...

    def skipped(self, job: Job) -> None:
        """Another call is running it, or just has."""

    def ended(self, job: Job, record: JobRecord) -> None:
        """Called while the job's lock is still held."""

    def broke(self, job: Job, error: HarvestError) -> None:
        """Its record cannot be read or written."""


class Runner:
    def __init__(
        self,
        observer: Observer,
        cluster: Cluster | None,
        *,
        parallel: int,
        is_forced: bool,
        may_move: bool,
        accepts: bool,
    ) -> None:
        self._observer = observer
        self._parallel = parallel
        self._is_forced = is_forced
        self._new_execution = partial(
            Execution, cluster=cluster, is_forced=is_forced, may_move=may_move, accepts=accepts
        )
        self._turns = HostLocks()
        self._waiting: list[Execution] = []
        self._running: list[Execution] = []

    def run(self, jobs: Sequence[Job], called_at: float) -> None:
        self._called_at = called_at
        # A feed takes seconds, and should not wait for the crawl of its site. A merge may read the others' files.
        in_order = sorted(jobs, key=lambda job: {"merge": 1, "site": 2}.get(job.spider, 0))
        self._waiting = [self._new_execution(job) for job in in_order]
        try:
            while self._waiting or self._running:
                for execution in [*self._running, *self._waiting]:
                    self._advance(execution)
                self._observer.running([each.job.name for each in self._running])
                sentinels = [each.attempt.sentinel for each in self._running if each.attempt]
                if self._waiting or self._running:
                    wait([each for each in sentinels if each is not None], _TICK)
        finally:
            for execution in [*self._running, *self._waiting]:
                self._remove(execution)

    def _advance(self, execution: Execution) -> None:
        try:
            if execution.attempt:
                execution.poll()
            elif not self._start(execution):
                return
            if not execution.attempt:
                self._observer.ended(execution.job, execution.record)
                self._remove(execution)
        except (HarvestError, OSError) as error:
            self._remove(execution)
            self._observer.broke(execution.job, error if isinstance(error, HarvestError) else HarvestError(error))

    def _start(self, execution: Execution) -> bool:
        if len(self._running) >= self._parallel or not self._turns.is_free(execution.needs):
            return False
        if not execution.is_claimed and not self._claim(execution):
            self._remove(execution)
            self._observer.skipped(execution.job)
            return False
        # It stays claimed while another call has its host, so that later calls do not line up behind it.
        if not self._turns.take(execution.needs):
            return False
        self._waiting.remove(execution)
        self._running.append(execution)
        execution.start(self._called_at)
        return True

    def _claim(self, execution: Execution) -> bool:
        if not execution.lock.try_acquire():
            return False
        execution.is_claimed = True
        execution.record = record = execution.folder.load()
        if self._called_at <= record.finished_at <= time.time():
            return False
        return self._is_forced or is_due(execution.job, record, time.time())

    def _remove(self, execution: Execution) -> None:
        execution.close()
        if execution in self._running:
            self._running.remove(execution)
            self._turns.give_back(execution.needs)
        else:
            self._waiting.remove(execution)
        execution.lock.release()
