"""Find the broken links and other faults of a site, a folder of built files or a stored crawl. Exits 3 on findings."""

import logging
import os
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from harvest.atomicfile import StagedFile, publish_together, writing
from harvest.audit import outputs
from harvest.audit.auditing import Audit
from harvest.audit.findings import Finding
from harvest.audit.ignoring import IgnoreList
from harvest.audit.registry import ERROR, NOTE, Rules
from harvest.cli.auditing import add_audit_arguments, read_audit_arguments
from harvest.cli.running import checked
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
_ENDINGS = (".html", ".csv", ".jsonl", ".xml")
_REDIS_SCHEMES = ("redis://", "rediss://", "unix://")
_STATE_FILE = "crawl.sqlite"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("target", metavar="URL|FOLDER|STATE", help="a site, a folder of built files, or a state folder")
    add("--base-url", metavar="URL", help="the URL that the folder stands for (default: http://localhost/)")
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
    with ExitStack() as stack:
        # Opened first, so that a path that cannot be written does not waste a crawl.
        files = [stack.enter_context(StagedFile(name)) for name in options.outputs]
        audit = _audit(options, rules, accepted)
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
            return outputs.write_csv(audit)
        case "jsonl":
            return outputs.write_json_lines(audit)
        case "xml":
            return outputs.write_junit(audit, fails)
    from harvest.web.report import render_report

    return render_report(audit)


def _print(audit: Audit, options: Namespace) -> None:
    try:
        if options.json:
            sys.stdout.writelines(outputs.write_json_lines(audit))
            print(*map(harmless, [*audit.caveats(), outputs.totals(audit)]), sep="\n", file=sys.stderr)
        else:
            print(*map(harmless, outputs.text_lines(audit, only_new=options.fail_on == "new")), sep="\n")
        sys.stdout.flush()
    except BrokenPipeError:
        # The findings decide the exit status, also when `head` reads only some.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _audit(options: Namespace, rules: Rules, accepted: IgnoreList) -> Audit:
    target, path = options.target, Path(options.target).expanduser()
    needs_crawl = options.external or options.arguments or options.settings
    if target.startswith(_REDIS_SCHEMES) or (path / _STATE_FILE).is_file():
        if needs_crawl or options.base_url:
            raise ConfigError(f"{target} is a stored crawl, so --external, --base-url, -a and -s cannot change it")
        return _audit_stored(target, rules, accepted)
    if options.fail_on == "new" and not _has_state(dict(options.arguments)):
        raise ConfigError("--fail-on new needs a place to remember the last run: add -a state=DIR")
    if not target or not path.is_dir():
        return _crawl(_site_arguments(options), options, rules, accepted)
    if needs_crawl:
        place = {"folder": target} | ({"base_url": options.base_url} if options.base_url else {})
        return _crawl(place, options, rules, accepted)
    from harvest.audit.folders import audit_folder
    from harvest.crawl.folder import Folder

    audit = audit_folder(Folder(target, options.base_url), rules)
    audit.ignore(accepted)
    return audit


def _has_state(arguments: dict[str, str]) -> bool:
    from harvest.config.files import load_config

    return "state" in load_config(arguments.get("config")).options_with(arguments)


def _audit_stored(place: str, rules: Rules, accepted: IgnoreList) -> Audit:
    from harvest.audit.history import audit_stored

    return audit_stored(place, rules, accepted)


def _site_arguments(options: Namespace) -> dict[str, str]:
    from harvest.config.options import start_url

    target = options.target
    if "://" not in target and (Path(target).is_file() or re.fullmatch(r"[^/]*\.html?", target)):
        raise ConfigError(f"{target} is no folder; give the folder that holds the site's files")
    try:
        url = start_url(target)
    except ValueError as error:
        raise ConfigError(
            str(error) if "://" in target else f"{target!r} is neither a folder nor an http(s) URL"
        ) from error
    if options.base_url:
        raise ConfigError("--base-url is for a folder")
    return {"host": url}


def _crawl(place: dict[str, str], options: Namespace, rules: Rules, accepted: IgnoreList) -> Audit:
    from harvest.cli.check_crawl import crawled

    given = place | ({"external": "check"} if options.external else {}) | dict(options.arguments)
    with crawled(given, dict(options.settings)) as state:
        return _audit_stored(state, rules, accepted)
