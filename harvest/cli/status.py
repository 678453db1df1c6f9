"""Show how each job last went. The exit status is 1 if any is failing, is overdue or lacks a source."""

import json
import time
from argparse import ArgumentParser, Namespace

from harvest.cli.terminal import harmless
from harvest.config.durations import DAY, HOUR, MINUTE
from harvest.jobs.schedule import Status, require_jobs, statuses_of
from harvest.jobs.troubles import advice_for

_HEADINGS = ("JOB", "OUTCOME", "LAST SUCCESS", "LAST NEW", "DUE")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="one JSON object a line")


def run(options: Namespace) -> int:
    now = time.time()
    statuses = statuses_of(require_jobs(), now)
    if options.json:
        for status in statuses:
            print(json.dumps(status.as_json()))
    else:
        _print_table(statuses, now)
    return int(not all(status.is_healthy for status in statuses))


def _print_table(statuses: list[Status], now: float) -> None:
    rows = [_HEADINGS, *(_cells(status, now) for status in statuses)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for cells, notes in zip(rows, [[], *map(_notes, statuses)], strict=True):
        print("  ".join(map(str.ljust, cells, widths)).rstrip())
        for note in notes:
            print(f"  {harmless(note)}")


def _cells(status: Status, now: float) -> tuple[str, ...]:
    record = status.record
    past = (f"{_roughly(now - moment)} ago" if moment else "never" for moment in (record.succeeded_at, record.new_at))
    wait = status.due_at - now
    due = "-" if status.outcome == "running" else f"in {_roughly(wait)}" if wait > 0 else "now"
    words = dict.fromkeys([status.outcome, status.health, *["overdue"] * status.is_overdue])
    return harmless(status.job.name), ", ".join(words), *past, due


def _notes(status: Status) -> list[str]:
    record, notes = status.record, [*status.record.caps, *(f"warning: {each}" for each in status.record.warnings)]
    if status.error:
        notes.append(f"{status.error}{f' ({record.failures} failures in a row)' * (record.failures > 1)}")
        notes += [f"log: {record.log}"] if record.log else []
    if record.failing_sources:
        notes.append(f"sources that failed: {', '.join(record.failing_sources)}")
    sentence, command = advice_for(status.trouble, status.job.reference)
    if not status.is_healthy and command != "harvest status" and not (command and command in status.error):
        notes.append(f"{sentence} {command}".strip())
    return notes + ([f"alerts not delivered: {len(record.alerts)}"] if record.alerts else [])


def _roughly(seconds: float) -> str:
    for unit, size, least in (("d", DAY, 2), ("h", HOUR, 2), ("min", MINUTE, 1)):
        if seconds >= least * size:
            return f"{round(seconds / size)} {unit}"
    return f"{max(round(seconds), 0)} s"
