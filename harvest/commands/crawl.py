"""`scrapy crawl`, with an exit status that tells the outcome and a log that a person can read."""

import argparse
import logging
import sys
from pathlib import Path
from typing import Any

from scrapy.commands import crawl
from scrapy.exceptions import UsageError
from scrapy.settings import BaseSettings

from harvest.api.loop import quieten_scrapy, run_in_this_process
from harvest.components.internals import create_crawler
from harvest.components.outcome import Outcome
from harvest.errors import ConfigError, HarvestError, suggest

logger = logging.getLogger("harvest")

# The parameters of the calls that hand a spider its arguments
_SCRAPYS_OWN = {"self", "cls", "crawler", "crawler_or_spidercls"}

# For --help: each spider's main argument, and what it does
_SPIDERS = {
    "site": "host=URL follows a site's links. -a max=0 lifts the limit of 200 pages. "
    "-a state=DIR stores the crawl, to resume, refresh, export or index it. See docs/crawling.md.",
    "search": "config=NAME reads a listing, or with -a query=TEXT a search's results. "
    "harvest learn writes the config. See docs/configs.md.",
    "feed": "url=URL reads RSS, Atom, RDF, JSON Feed or wf. See docs/hits.md.",
    "merge": "config=NAME joins that config's [sources] into one list. See docs/hits.md.",
}


def _check_log(settings: BaseSettings) -> None:
    level = str(settings["LOG_LEVEL"]).upper()
    if level in (levels := logging.getLevelNamesMapping()):
        settings.set("LOG_LEVEL", level, "cmdline")
    elif not level.isdigit():
        raise UsageError(f"LOG_LEVEL: {level} is not known; {suggest(level, levels)}")
    if file := settings["LOG_FILE"]:
        try:
            Path(file).open("a").close()
        except OSError as error:
            raise UsageError(f"cannot write the log {file}: {error.strerror}") from error


class Command(crawl.Command):
    def add_options(self, parser: argparse.ArgumentParser) -> None:
        for name, usage in _SPIDERS.items():
            parser.add_argument_group(f"{name} spider", f"harvest crawl {name} -a {usage}")
        parser.add_argument_group("a config", "harvest crawl NAME runs configs/NAME.ini. See docs/tables.md.")
        super().add_options(parser)

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        assert self.settings is not None
        try:
            super().process_options(args, opts)
            if unknown := [each for each in args if each.startswith("-")]:
                raise UsageError(f"unknown flag {unknown[0]} (see --help)")
            _check_log(self.settings)
        except UsageError as error:
            print(f"harvest: {error}", file=sys.stderr)
            sys.exit(ConfigError.exit_status)
        if opts.output:
            for feed in self.settings["FEEDS"].values():
                feed.setdefault("overwrite", False)
        self.settings.setdict({"HARVEST_PROGRESS": True, "HARVEST_LOG_STATS": "_job" in opts.spargs}, "command")
        quieten_scrapy(self.settings)

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        assert self.settings is not None
        quieten_scrapy(self.settings)
        try:
            error, is_logged = self._crawl(args, opts.spargs), True
        except HarvestError as refusal:
            error, is_logged = refusal, False
        if not error:
            return
        self.exitcode = error.exit_status
        if self.settings["LOG_FILE"] and not is_logged:
            logger.error("outcome: failed: %s", error)
        if not is_logged or self.settings["LOG_FILE"] or not self.settings.getbool("LOG_ENABLED"):
            print(f"harvest: {error}", file=sys.stderr)

    def _crawl(self, args: list[str], arguments: dict[str, Any]) -> HarvestError | None:
        """The outcome of a run. What stops one from starting is raised."""
        process = self.crawler_process
        assert process
        spiders = process.spider_loader.list()
        if len(args) != 1 or args[0] not in spiders:
            raise ConfigError(
                f"name one spider or config, and give its arguments with -a; {suggest(' '.join(args), spiders)}"
            )
        if taken := arguments.keys() & _SCRAPYS_OWN:
            name = taken.pop()
            raise ConfigError(
                f"{name}: Scrapy keeps this name for itself; send it to a site with -a options={name}=..."
            )
        crawler = create_crawler(self, args[0])
        run_in_this_process(process, crawler, arguments)
        # Another project's own spiders run without the extension.
        outcome = crawler.get_extension(Outcome)
        return outcome.error if outcome else None
