"""Find the broken links and other faults of a site, a folder of built files or a stored crawl. Exits 3 on findings."""

import logging
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any

from harvest.api.checking import Check
from harvest.atomicfile import StagedFile, publish_together, writing
from harvest.audit import printing
from harvest.audit.auditing import Audit
from harvest.audit.findings import Finding
from harvest.audit.registry import ERROR, NOTE
from harvest.audit.sarif import write_sarif
from harvest.cli.running import checked
from harvest.cli.shared import add_audit_arguments, add_crawl_arguments, read_audit_arguments
from harvest.cli.terminal import harmless
from harvest.errors import ConfigError

logger = logging.getLogger(__name__)

FINDINGS_STATUS = 3

_FAILS: dict[str, Callable[[Finding], bool]] = {
    "error": lambda finding: finding.severity == ERROR,
    "warning": lambda finding: finding.severity != NOTE,
    "new": lambda finding: finding.new and finding.severity != NOTE,
    "never": lambda finding: False,
}
_ENDINGS = (".html", ".csv", ".jsonl", ".sarif", ".xml")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_crawl_arguments(parser, "URL|FOLDER|STATE", "a site, a folder of built files, a state folder or a Redis URL")
    add("--base-url", metavar="URL", help="the URL that the folder stands for (default: the one that its files name)")
    add("--external", action="store_true", help="also check the links to other sites")
    add("--fail-on", choices=_FAILS, default="error", type=str.lower, help="what exits 3 (default: %(default)s)")
    add_audit_arguments(parser)
    add("--json", action="store_true", help="print the findings as JSON Lines")
    add("-o", "-O", **_repeated("outputs", "FILE", _output), help=f"write {', '.join(_ENDINGS)} (JUnit)")
    add("-a", **_repeated("arguments", "NAME=VALUE", _pair), help="an argument of the site spider")
    add("-s", **_repeated("settings", "NAME=VALUE", _pair), help="a Scrapy setting")


def _repeated(name: str, metavar: str, parse: Callable[[str], object]) -> dict[str, Any]:
    return {"dest": name, "metavar": metavar, "type": checked(parse), "action": "append", "default": []}


def _output(name: str) -> str:
    if not name.lower().endswith(_ENDINGS):
        raise ValueError(f"{name} must end in one of {', '.join(_ENDINGS)}")
    return name


def _pair(text: str) -> tuple[str, str]:
    name, is_pair, value = text.partition("=")
    if not is_pair:
        raise ValueError(f"{text!r} is not NAME=VALUE")
    return name.strip(), value


def run(options: Namespace) -> int:
    rules, accepted = read_audit_arguments(options)
    fails = _FAILS[options.fail_on]
    arguments = ({"external": "check"} if options.external else {}) | dict(options.arguments)
    check = Check(options.place, rules, accepted, options.base_url, options.host, arguments, dict(options.settings))
    check.on_progress = lambda count: _overwrite_line(f"{count:,} URLs so far")
    check.is_gate = options.fail_on == "new"
    if check.is_gate and not check.has_history:
        raise ConfigError("--fail-on new needs a place to remember the last run: add -a state=DIR")
    with ExitStack() as stack:
        # Opened first, so that a path that cannot be written does not waste a crawl.
        files = [stack.enter_context(StagedFile(name)) for name in options.outputs]
        try:
            audit = check.audit()
        finally:
            _overwrite_line("")
        for staged in files:
            with writing(staged.name):
                staged.file.writelines(
                    each.encode(errors="replace") for each in _content(str(staged.name), audit, fails)
                )
        publish_together(files)
    for place in accepted.unused_places():
        logger.warning("%s matches no finding", place)
    _print(audit, options)
    return FINDINGS_STATUS if any(any(map(fails, findings)) for findings in audit.by_rule.values()) else 0


def _content(name: str, audit: Audit, fails: Callable[[Finding], bool]) -> Iterable[str]:
    match name.lower().rpartition(".")[2]:
        case "csv":
            return printing.write_csv(audit)
        case "jsonl":
            return printing.write_json_lines(audit)
        case "sarif":
            return write_sarif(audit)
        case "xml":
            return printing.write_junit(audit, fails)
    from harvest.audit.report import render_report

    return render_report(audit)


def _print(audit: Audit, options: Namespace) -> None:
    try:
        if options.json:
            sys.stdout.writelines(printing.write_json_lines(audit))
            print(*map(harmless, [*audit.caveats(), printing.totals(audit)]), sep="\n", file=sys.stderr)
        else:
            print(*map(harmless, printing.text_lines(audit, only_new=options.fail_on == "new")), sep="\n")
        sys.stdout.flush()
    except BrokenPipeError:
        # The findings decide the exit status, also when `head` reads only some.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _overwrite_line(text: str) -> None:
    """On a terminal, a polite crawl would otherwise seem to hang."""
    if sys.stderr.isatty():
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
