"""The process that does one job, here or on a Scrapyd node: the crawl, then a site's findings, report and search."""

import logging
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path

from scrapy.crawler import AsyncCrawlerProcess
from scrapy.settings import Settings
from scrapy.utils.project import get_project_settings

from harvest.api.indexing import Index
from harvest.api.loop import quieten_scrapy, run_in_this_process
from harvest.arguments import Given
from harvest.atomicfile import save
from harvest.audit.auditing import Audit
from harvest.audit.history import audit_stored
from harvest.audit.ignoring import IgnoreList
from harvest.audit.registry import load_rules
from harvest.audit.report import render_report
from harvest.components.outcome import Outcome, outcome_of
from harvest.config.secrets import Secrets
from harvest.errors import ConfigError, HarvestError
from harvest.jobs.attempts import Assignment, News, Output, Result
from harvest.jobs.config import default_formats
from harvest.jobs.extension import RESULT_SETTING, TASK_SETTING, JobExtension, portable_path
from harvest.jobs.troubles import Trouble, trouble_of
from harvest.parallel import in_background

MAX_WARNINGS = 3


class _Warnings(logging.Handler):
    """Keeps the first warnings of a crawl for `harvest status`."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.warnings: list[str] = []
        self.notices: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "is_notice", False):
            self.notices.append(record.getMessage())
        elif record.levelno == logging.WARNING and len(self.warnings) < MAX_WARNINGS:
            self.warnings.append(record.getMessage())


def project_settings() -> Settings:
    os.environ.setdefault("SCRAPY_SETTINGS_MODULE", "harvest.settings")
    return get_project_settings()


def perform(task: Assignment, result_file: Path, log: Path) -> None:
    with log.open("ab") as file:
        for descriptor in (1, 2):
            os.dup2(file.fileno(), descriptor)
    # The caller may have put a progress display in their place.
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    logging.root.handlers.clear()
    result, error = Result(owes_findings=task.owes_findings, announced=task.announced), ""
    try:
        if task.owes_findings:
            _catch_up_on_findings(task, result)
        result.save(result_file)
        try:
            outcome, status = _crawl(task, result_file, log)
        finally:
            result = Result.load(result_file) or result
        if outcome.error:
            error, result.public_cause = str(outcome.error), trouble_of(outcome.error, status)
        else:
            result.summary = outcome.summary
            _follow_up(task, result, result_file)
    except HarvestError as failure:
        error, result.public_cause = str(failure), result.public_cause or trouble_of(failure)
        print(f"outcome: failed: {error}", flush=True)
    except KeyboardInterrupt:
        error, result.public_cause = "stopped before the end", Trouble.STOPPED
    except Exception as failure:
        traceback.print_exc()
        error = f"crashed with {type(failure).__name__}; see the log"
    result.error, result.finished_at = error, time.time()
    result.save(result_file)


def _crawl(task: Assignment, result_file: Path, log: Path) -> tuple[Outcome, int]:
    """Also gives the status of the last answer."""
    settings = project_settings()
    settings["EXTENSIONS"][JobExtension] = 1000
    settings.setdict({RESULT_SETTING: str(result_file), TASK_SETTING: asdict(task), "LOG_FILE": str(log)}, "cmdline")
    formats = default_formats(task.spider)
    settings.setdict({"HARVEST_JOB": True, "HARVEST_FORMATS": formats, "HARVEST_HOLDS": task.holds}, "cmdline")
    settings.set("HARVEST_ACCEPT", task.accepts, "cmdline")
    settings.set("HARVEST_PROGRESS", True, "command")
    # The config's own state may hold a ${NAME}, which only the spider can hide.
    arguments = {"config": task.config} | ({"state": task.state} if task.state and "${" not in task.state else {})
    # It goes on the root logger, where the spider hides secrets from each handler.
    logging.root.addHandler(logged := _Warnings())
    quieten_scrapy(settings)
    process = AsyncCrawlerProcess(settings)
    quieten_scrapy(settings)
    try:
        run_in_this_process(process, crawler := process.create_crawler(task.spider), arguments)
    finally:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)
        result = Result.load(result_file) or Result()
        result.warnings, result.notices = logged.warnings, logged.notices
        result.save(result_file)
    extension = crawler.get_extension(JobExtension)
    return outcome_of(crawler), extension.last_status if extension else 0


def _follow_up(task: Assignment, result: Result, result_file: Path) -> None:
    """One step that fails does not keep the others from running."""
    audit = partial(_check_and_report, task, result)
    is_shared = task.index and (task.report or task.wants_findings)
    with in_background(audit) if is_shared else nullcontext(audit) as audited:
        failures = _attempt({"index": lambda: _update_index(task)})
        try:
            result.findings, result.owes_findings, result.outputs, failures_of_audit = audited()
        except HarvestError as error:
            failures_of_audit = {"check": error}
    if task.spider == "site":
        result.save(result_file)
    failures = failures_of_audit | failures | _attempt({"static_search": lambda: _write_static_search(task, result)})
    if failures:
        result.public_cause = trouble_of([*failures.values()][-1])
        raise HarvestError("; ".join(f"{name}: {error}" for name, error in failures.items()))


def _attempt(steps: dict[str, Callable[[], None]]) -> dict[str, HarvestError]:
    failures = {}
    for name, step in steps.items():
        try:
            step()
        except HarvestError as error:
            failures[name] = error
    return failures


def _check_and_report(task: Assignment, result: Result) -> tuple[News, bool, list[Output], dict[str, HarvestError]]:
    """It gives back what it has changed of the result, as it may run in another process."""
    audit = cache(partial(_audit, task))
    steps = {"check": _note_findings, "report": _write_report}
    failures = _attempt({name: partial(step, task, result, audit) for name, step in steps.items()})
    return result.findings, result.owes_findings, result.outputs, failures


def _catch_up_on_findings(task: Assignment, result: Result) -> None:
    try:
        _note_findings(task, result, partial(_audit, task))
    except HarvestError as error:
        print(f"check: {error}", flush=True)


def _state_folder(task: Assignment) -> Path:
    return Path(Secrets().fill(Given(task.state), "state").value).expanduser().absolute()


def _audit(task: Assignment) -> Audit:
    rules = load_rules([])
    return audit_stored(str(_state_folder(task)), rules, IgnoreList(task.ignore or None, rules))


def _note_findings(task: Assignment, result: Result, audit: Callable[[], Audit]) -> None:
    # A broken link in a footer is one piece of news, however many pages have it.
    for first, count in audit().new_targets() if task.wants_findings else ():
        url, pages = first.url, f"{first.page} and {count - 1:,} more" if count > 1 else first.page
        result.findings.add(f"{first.rule}: {first.message}", f"{url} on {pages}" if pages != url else url)
    result.owes_findings = False


def _write_report(task: Assignment, result: Result, audit: Callable[[], Audit]) -> None:
    if task.report:
        save(path := Path(task.report).expanduser(), render_report(audit()))
        print(f"wrote {path}", flush=True)
        result.outputs.append(Output(portable_path(path), "report"))


def _update_index(task: Assignment) -> None:
    if task.index:
        print(Index(_state_folder(task)).update(semantic=task.index == "semantic"), flush=True)


def _write_static_search(task: Assignment, result: Result) -> None:
    if not task.static_search:
        return
    if result.is_private and not task.allows_private:
        raise ConfigError(
            "the site is read with a secret, and every visitor could read it; "
            "allow_private = yes in [job] publishes it all the same"
        )
    folder = Path(task.static_search).expanduser()
    print(Index(_state_folder(task)).write_static(folder, allow_private=task.allows_private), flush=True)
    result.outputs.append(Output(portable_path(folder / "search.js"), "search"))
