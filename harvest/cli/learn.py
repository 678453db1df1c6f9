"""Write a config for a page with a list, such as news or search results, or mend one after a redesign."""

import difflib
import logging
import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from harvest.api.learn import learn, repair
from harvest.atomicfile import FileOptions, save
from harvest.cli.running import checked
from harvest.cli.terminal import harmless, print_hits
from harvest.config.files import Config
from harvest.config.options import web_url
from harvest.errors import ConfigError
from harvest.extract.markup import one_line
from harvest.extract.urls import authority_of
from harvest.jobs.config import CONFIGS, SPIDERS, Job
from harvest.learning.draft import Draft
from harvest.learning.editing import ConfigText
from harvest.learning.saving import ConfigFile, config_text, find_config_file, missing_fields

_HITS_SHOWN = 5


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    url = checked(lambda url: web_url(url.strip()))
    add("url", metavar="URL", nargs="?", type=url, help="a page with a list, or with --query one with a search box")
    add("--query", metavar="WORD", type=one_line, default="", help="what to search for; leave out for a plain listing")
    add("--example", metavar="TITLE", type=one_line, default="", help="the title of one result, to settle the list")
    add("-o", dest="output", metavar="FILE.ini", type=Path, help="the config to write")
    add("--force", action="store_true", help="replace the rules of that file if it exists")
    add("--config", metavar="FILE", help="borrow that config's [headers] and [login]")
    add("--repair", metavar="CONFIG", help="in place of URL and -o: mend the rules that no longer fit the site")
    add("--render", choices=("splash", "playwright"), help="run the page's JavaScript")
    add("--ignore-robots", action="store_true", help="for the site's owner: disregard its robots.txt")
    setting = checked(_setting)
    add("-s", dest="settings", metavar="NAME=VALUE", type=setting, action="append", default=[], help="a Scrapy setting")


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"{text!r} is not NAME=VALUE")
    return name, value


class _WithoutRepeats(logging.Filter):
    """Each guess is tried on the same pages, and would warn of the same things."""

    def __init__(self) -> None:
        self._shown: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        is_new = record.getMessage() not in self._shown
        self._shown.add(record.getMessage())
        return is_new


@contextmanager
def _each_warning_once() -> Iterator[None]:
    with ExitStack() as filters:
        for handler in logging.root.handlers:
            handler.addFilter(without_repeats := _WithoutRepeats())
            filters.callback(handler.removeFilter, without_repeats)
        yield


@_each_warning_once()
def run(options: Namespace) -> None:
    if options.repair is None:
        if not (options.url and options.output):
            raise ConfigError("give a URL and -o FILE.ini, or --repair CONFIG (see --help)")
        _learn(options)
        return
    flags = {"a URL": options.url, "-o": options.output, "--example": options.example, "--config": options.config}
    flags |= {"--render": options.render, "--ignore-robots": options.ignore_robots, "--force": options.force}
    if given := next(filter(flags.get, flags), None):
        raise ConfigError(f"--repair goes by the config's own options, so it does not take {given}")
    _repair(find_config_file(options.repair), options)


def _learn(options: Namespace) -> None:
    output = options.output.expanduser()
    if output.exists() and not options.force:
        raise ConfigError(f"{output} exists; --force replaces it")
    old = None
    with suppress(ConfigError):
        old = ConfigFile(output) if output.is_file() else None
    has_own = old and old.has_credentials and old.host == authority_of(options.url).lower()
    lender = find_config_file(options.config) if options.config else old if has_own else None
    robots = {"obey_robots": "no"} if options.ignore_robots else {}
    arguments = {"query": options.query, "example": options.example, "render": options.render, **robots}
    learned = learn(options.url, dict(options.settings), config=lender and str(lender.path), **arguments)

    draft, notes = learned.draft | Draft(robots), learned.notes
    # A search form may lead to another host, for which the credentials are not.
    lender = lender if lender and lender.host == authority_of(draft.query("").options.search_url).lower() else None
    if old and old.has_credentials and not lender:
        notes.append(f"[headers] and [login] were left out, as they are not for this site. They are in {output}.bak")
    query = ["-a", f"query={options.query}"] if options.query else []
    # A config in that folder is a spider, unless one of harvest's own has its name.
    is_spider = output.parent == CONFIGS and output.suffix == ".ini" and output.stem not in SPIDERS
    spider = [output.stem] if is_spider else ["search", "-a", f"config={output}"]
    command = one_line(shlex.join(["harvest", "crawl", *spider, *query]))
    subject = f"{'Search results' if options.query else 'A listing'} of {authority_of(options.url)}."
    text = config_text(draft, [subject, f"  {command}", *notes, *learned.doubts], lender, old)
    notes += missing_fields(Config.parse(text, str(output)), draft)
    if old and old.has_own_parts:
        old.back_up()
    # A password that is written out stays as private as it was.
    save(output, [text], FileOptions(mode=lender.mode if lender else None))

    print_hits(learned.hits[:_HITS_SHOWN])
    outcome = f"wrote {output}; {'if the hits are right, ' * bool(learned.doubts)}run it with: {command}"
    _print(f"hits on the first page: {len(learned.hits)}", *notes, *learned.doubts, outcome)


def _repair(file: ConfigFile, options: Namespace) -> None:
    # `harvest run` gives a job that names no state folder one of its own.
    state = None if "state" in file.config["options"] else Job(file.path, file.config).state
    repaired = repair(str(file.path), dict(options.settings), query=options.query or None, state=state)
    edited = ConfigText(file.text)
    edited.change(Draft.of(file.config), repaired.draft)
    found = f"hits on the first page: {len(repaired.hits)}, of which the last good run had {repaired.known}"
    if repaired.draft == Draft.of(file.config):
        _print(
            found, *repaired.notes, f"{file.path} is unchanged{'' if repaired.notes else ': its rules fit the site'}"
        )
        return
    file.back_up()
    save(file.path, [file.encoded(str(edited))])
    names = f"{file.path}.bak", str(file.path)
    _print(*difflib.unified_diff(file.text.splitlines(), str(edited).splitlines(), *names, lineterm="", n=0), "")
    print_hits(repaired.hits[:_HITS_SHOWN])
    _print(found, *repaired.notes, f"mended {file.path}; the old one is {file.path}.bak")


def _print(*lines: str) -> None:
    print("\n".join(map(harmless, lines)))
