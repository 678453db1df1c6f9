"""The process that does one job, here or on a Scrapyd node: the crawl, and then a site's findings, report and index."""

import json
import logging
import os
import signal
import subprocess
import sys
import time
import traceback
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from scrapy.crawler import AsyncCrawlerProcess
from scrapy.settings import Settings
from scrapy.utils.project import get_project_settings

from harvest.arguments import Given
from harvest.commands.crawl import Command
from harvest.config.secrets import Secrets
from harvest.errors import HarvestError
from harvest.jobs.attempts import Output, Result, Task
from harvest.jobs.extension import RESULT_SETTING, JobExtension, portable_path

MAX_WARNINGS = 3


class _LogReader(logging.Handler):
    """Takes the first warnings, and the text of the line that ends each crawl's log."""

    def __init__(self) -> None:
        super().__init__()
        self.outcome = ""
        self.warnings: list[str] = []
        self.notices: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()).startswith("outcome: "):
            self.outcome = message.split(": ", 2)[-1]
        elif getattr(record, "is_notice", False):
            self.notices.append(message)
        elif record.levelno == logging.WARNING and len(self.warnings) < MAX_WARNINGS:
            self.warnings.append(message)


def project_settings() -> Settings:
    os.environ.setdefault("SCRAPY_SETTINGS_MODULE", "harvest.settings")
    return get_project_settings()


def perform(task: Task, result_file: Path, log: Path) -> None:
    with log.open("ab") as file:
        for descriptor in (1, 2):
            os.dup2(file.fileno(), descriptor)
    # The caller may have put a progress display in their place.
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    logging.root.handlers.clear()
    result, error = Result(owes_findings=task.owes_findings), ""
    try:
        if task.owes_findings:
            _catch_up_on_findings(task, result)
        result.save(result_file)
        error = _crawl(task, result_file, log)
        result = Result.load(result_file) or result
        if not error:
            _follow_up(task, result, result_file)
    except HarvestError as failure:
        error = str(failure)
        print(f"outcome: failed: {error}", flush=True)
    except KeyboardInterrupt:
        error = "stopped before the end"
    except Exception as failure:
        traceback.print_exc()
        error = f"crashed with {type(failure).__name__}; see the log"
    result.error, result.finished_at = error, time.time()
    result.save(result_file)


def _crawl(task: Task, result_file: Path, log: Path) -> str:
    """The cause if it failed."""
    settings = project_settings()
    settings["EXTENSIONS"][JobExtension] = 1000
    settings.setdict({RESULT_SETTING: str(result_file), "LOG_FILE": str(log)}, "cmdline")
    # No reader can subscribe to JSON Lines.
    formats = ["jsonl"] if task.spider == "site" else ["jsonl", "atom"]
    settings.setdict({"HARVEST_JOB": True, "HARVEST_FORMATS": formats, "HARVEST_HOLDS": task.holds}, "cmdline")
    words = [task.spider, f"-aconfig={task.config}"]
    # The config's own state may hold a ${NAME}, which only the spider can hide.
    words += [f"-astate={task.state}"] if task.state and "${" not in task.state else []
    # On the root logger, where the spider hides secrets from each handler.
    logging.root.addHandler(reader := _LogReader())
    status = _run_crawl_command(words, settings)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    result = Result.load(result_file) or Result()
    result.summary, result.warnings, result.notices = reader.outcome, reader.warnings, reader.notices
    result.save(result_file)
    return (reader.outcome or f"the crawl ended with status {status}; see the log") if status else ""


def _run_crawl_command(words: list[str], settings: Settings) -> object:
    """Its exit status. scrapy.cmdline would first search every installed package for commands."""
    command, parser = Command(), ArgumentParser()
    command.settings = settings
    command.add_options(parser)
    options, names = parser.parse_known_args(words)
    try:
        command.process_options(names, options)
    except SystemExit as refusal:
        return refusal.code
    command.crawler_process = AsyncCrawlerProcess(settings)
    command.run(names, options)
    return command.exitcode


def _follow_up(task: Task, result: Result, result_file: Path) -> None:
    """One step that fails does not keep the others from running."""
    errors = []
    for step in (_read_findings, _write_report, _update_index):
        try:
            step(task, result)
        except HarvestError as error:
            errors.append(str(error))
        if task.spider == "site":
            result.save(result_file)
    if errors:
        raise HarvestError("; ".join(errors))


def _catch_up_on_findings(task: Task, result: Result) -> None:
    try:
        _read_findings(task, result)
    except HarvestError as error:
        print(error, flush=True)


def _read_findings(task: Task, result: Result) -> None:
    if task.wants_findings:
        lines = _harvest("check", task, "--json", "--fail-on=never", *_ignore_flag(task)).splitlines()
        # A broken link in a footer is one piece of news, however many pages have it.
        by_target: dict[tuple[str, str], list[dict[str, Any]]] = {}
        for finding in map(json.loads, lines):
            if finding["new"] and finding["severity"] != "note":
                by_target.setdefault((finding["rule"], finding["url"]), []).append(finding)
        for (rule, url), (first, *others) in by_target.items():
            pages = f"{first['page']} and {len(others):,} more" if others else first["page"]
            result.findings.add(f"{rule}: {first['message']}", f"{url} on {pages}" if pages and pages != url else url)
    result.owes_findings = False


def _write_report(task: Task, result: Result) -> None:
    if task.report:
        path = Path(task.report).expanduser()
        print(_harvest("report", task, f"-o{path}", *_ignore_flag(task)).decode(errors="replace"), end="", flush=True)
        result.outputs.append(Output(portable_path(path), "report"))


def _update_index(task: Task, result: Result) -> None:
    if task.index:
        flags = ["--semantic"] if task.index == "semantic" else []
        print(_harvest("index", task, *flags).decode(errors="replace"), end="", flush=True)


def _ignore_flag(task: Task) -> list[str]:
    return [f"--ignore={task.ignore}"] if task.ignore else []


def _harvest(command: str, task: Task, *flags: str) -> bytes:
    """In a process of its own, which starts without the crawl's memory."""
    secrets = Secrets()
    state = Path(secrets.fill(Given(task.state), "state").value).expanduser().absolute()
    done = subprocess.run([sys.executable, "-P", "-m", "harvest", command, state, *flags], capture_output=True)
    complaint = done.stderr.decode(errors="replace")
    print(complaint, end="", flush=True)
    if done.returncode:
        cause = complaint.strip().rpartition("\n")[2].removeprefix("harvest: ") or f"status {done.returncode}"
        raise HarvestError(f"{command}: {cause}")
    return done.stdout
