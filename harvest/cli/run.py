"""Run the jobs in configs/ that are due, or the configs named. Call it from cron: it prints only what went wrong."""

import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from harvest.arguments import whole_number
from harvest.cli.running import checked
from harvest.cli.terminal import harmless
from harvest.errors import ConfigError, HarvestError
from harvest.extract.urls import is_web_url
from harvest.jobs.alerts import MAX_DETAIL, as_plain_line, queue_alert
from harvest.jobs.config import Job, named_jobs
from harvest.jobs.delivery import Notifier, Receipts
from harvest.jobs.history import Alert, JobFolder, JobRecord
from harvest.jobs.locks import Lock
from harvest.jobs.overview import remember_base_url, write_overview
from harvest.jobs.schedule import is_due, known_jobs, require_jobs

if TYPE_CHECKING:
    from rich.progress import Progress


def _base_url(text: str) -> str:
    parts = urlsplit(url := text.strip())
    if url and (not is_web_url(url) or not parts.hostname or parts.username or parts.query or parts.fragment):
        raise ValueError("must be a plain http or https address, such as https://example.org/feeds/")
    return url


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("configs", metavar="CONFIG", nargs="*", help="run these now, by path or by name in configs/")
    add("--force", action="store_true", help="also run the jobs that are not due")
    add("--accept", action="store_true", help="publish this run of the configs named, though it would be refused")
    add("--base-url", metavar="URL", type=checked(_base_url), help="where feeds/ is served, for the OPML; remembered")
    add("--parallel", metavar="N", type=checked(whole_number(1, 100)), default=8, help="jobs at once (default: 8)")
    add("--scrapyd", metavar="URL", action="append", help="run the jobs on this node; can be repeated")
    add("--scrapyd-dir", metavar="DIR", help="the working folder on the nodes (default: the path of this one)")
    add("--move", action="store_true", help="let a job leave a node that is not given with --scrapyd")


def run(options: Namespace) -> int:
    called_at = time.time()
    if options.scrapyd_dir and not (options.scrapyd and options.scrapyd_dir.startswith(("/", "~"))):
        raise ConfigError("--scrapyd-dir takes an absolute path, and goes with --scrapyd")
    if options.accept and not options.configs:
        raise ConfigError("--accept needs the jobs' names, as in: harvest run NAME --accept")
    jobs = named_jobs(options.configs) if options.configs else require_jobs()
    if options.base_url is not None:
        remember_base_url(options.base_url)
    is_forced = options.force or bool(options.configs)
    with Reporter(is_named=bool(options.configs)) as reporter:
        due = [job for job in jobs if is_forced or reporter.check(job, called_at)]
        if due:
            _run_jobs(due, options, reporter, called_at, is_forced=is_forced)
        else:
            reporter.tell("no job is due")
    # Configs may have come or gone during a long call.
    write_overview(known_jobs() if due else jobs)
    return int(reporter.has_failures)


def _run_jobs(jobs: list[Job], options: Namespace, reporter: "Reporter", called_at: float, *, is_forced: bool) -> None:
    # Most calls find nothing due, and need none of this.
    from harvest.jobs.runner import Runner
    from harvest.jobs.scrapyd import Cluster

    cluster = Cluster(options.scrapyd, options.scrapyd_dir, jobs) if options.scrapyd else None
    reporter.expect(len(jobs))
    modes = {"is_forced": is_forced, "may_move": options.move, "accepts": options.accept}
    Runner(reporter, cluster, parallel=options.parallel, **modes).run(jobs, called_at)


def _breakdown(job: Job, cause: str) -> Alert:
    """No record can hold this alert, so its receipts alone tell that it was sent."""
    return Alert("failure", f"harvest: {job.name} failed", as_plain_line(cause, MAX_DETAIL), id="breakdown")


class Reporter(ExitStack):
    """Tells people: by alerts, by a line for each failure, and on a terminal by a bar and a line for each job."""

    def __init__(self, *, is_named: bool) -> None:
        super().__init__()
        self.has_failures = False
        self._is_named = is_named
        self._has_terminal = sys.stderr.isatty()
        self._notifier = Notifier()
        self._bar: Progress | None = None

    def check(self, job: Job, now: float) -> bool:
        """Whether the job is due. One that is not still sends the alerts that it owes."""
        folder = JobFolder(job.name)
        try:
            record = folder.load()
            if is_due(job, record, now):
                return True
            if record.alerts and (lock := Lock(folder.lock_file)).try_acquire():
                try:
                    self._send_alerts(job, folder.load())
                finally:
                    lock.release()
        except HarvestError as error:
            self.broke(job, error)
        return False

    def expect(self, count: int) -> None:
        if self._has_terminal:
            from rich import progress
            from rich.console import Console

            names = progress.TextColumn("{task.description}", markup=False)
            columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn(), names
            console = Console(stderr=True, soft_wrap=True)
            # No thread refreshes it, as this process forks.
            self._bar = self.enter_context(
                progress.Progress(*columns, console=console, transient=True, auto_refresh=False)
            )
            self._bar.add_task("", total=count)

    def running(self, names: Sequence[str]) -> None:
        if self._bar:
            self._bar.update(self._bar.task_ids[0], description=harmless(", ".join(names))[:40], refresh=True)

    def skipped(self, job: Job) -> None:
        self._count()
        (self._warn if self._is_named else self.tell)(f"{job.name}: left to another call of harvest run")

    def ended(self, job: Job, record: JobRecord) -> None:
        for notice in record.notices:
            self._warn(f"{job.name}: {notice}")
        if record.error:
            self._failed(job, record.error + (f" (log: {record.log})" if record.log else ""))
        else:
            self._count()
            self.tell(f"{job.name}: done: {record.summary}")
            if record.failing_sources:
                self._warn(f"{job.name}: sources that failed: {', '.join(record.failing_sources)} (log: {record.log})")
        if was_broken := bool(job.options.notify and Receipts(job).of(_breakdown(job, ""))):
            record.is_failure_announced = bool(record.error)
            if not record.error and not any(alert.event == "recovery" for alert in record.alerts):
                queue_alert(job, record, "recovery", "has recovered", "Its record can be read and written again.")
        if record.alerts or was_broken:
            self._send_alerts(job, record)
        else:
            # With nothing to send, this only looks the targets up.
            for problem in self._notifier.deliver(job, record):
                self._warn(f"{job.name}: an alert would not be delivered: {problem}")

    def broke(self, job: Job, error: HarvestError) -> None:
        self._failed(job, str(error))
        if "failure" in job.options.notify_on:
            for problem in self._notifier.deliver(job, JobRecord(alerts=[_breakdown(job, str(error))])):
                self._warn(f"{job.name}: an alert was not delivered: {problem}")

    def _failed(self, job: Job, cause: str) -> None:
        self._count()
        self.has_failures = True
        self._warn(f"{job.name}: failed: {cause}")

    def _send_alerts(self, job: Job, record: JobRecord) -> None:
        for problem in self._notifier.deliver(job, record):
            self._warn(f"{job.name}: an alert was not delivered, and waits for the next call: {problem}")
        JobFolder(job.name).save(record)
        Receipts(job).clear()

    def _count(self) -> None:
        if self._bar:
            self._bar.advance(self._bar.task_ids[0])

    def tell(self, line: str) -> None:
        if self._has_terminal:
            print(harmless(line), file=sys.stderr)

    def _warn(self, line: str) -> None:
        print(f"harvest: {harmless(line)}", file=sys.stderr, flush=True)
