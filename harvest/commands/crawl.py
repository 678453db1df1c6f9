"""`scrapy crawl`, with an exit status that tells the outcome and a log that a person can read."""

import argparse
import asyncio
import logging
import sys
from pathlib import Path
from typing import Any

from scrapy import signals
from scrapy.commands import crawl
from scrapy.exceptions import UsageError
from scrapy.settings import BaseSettings

from harvest.collector import collect_less_often, skip_last_collection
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
        super().add_options(parser)

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        assert self.settings is not None
        collect_less_often()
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
        self._is_verbose = str(self.settings["LOG_LEVEL"]).upper() == "DEBUG"
        self.settings.setdict({"HARVEST_PROGRESS": True, "HARVEST_LOG_STATS": "_job" in opts.spargs}, "command")
        if not self._is_verbose:
            logging.getLogger("scrapy.utils.log").addFilter(lambda record: record.levelno >= logging.WARNING)

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        assert self.settings is not None
        if not self._is_verbose:
            logging.getLogger("scrapy").setLevel(logging.WARNING)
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
            raise ConfigError(f"name one spider, and give its arguments with -a; {suggest(' '.join(args), spiders)}")
        if taken := arguments.keys() & _SCRAPYS_OWN:
            name = taken.pop()
            raise ConfigError(
                f"{name}: Scrapy keeps this name for itself; send it to a site with -a options={name}=..."
            )
        crawler = create_crawler(self, args[0])
        crawler.signals.connect(collect_less_often, signals.spider_opened)
        running = process.crawl(crawler, **arguments)
        process.start()
        skip_last_collection()
        if isinstance(running, asyncio.Task):
            if not running.done():
                raise HarvestError("stopped by force; no file was replaced, and with state the same command goes on")
            running.result()
        if process.bootstrap_failed:
            raise HarvestError("the spider could not start")
        # Another project's own spiders run without the extension.
        outcome = crawler.get_extension(Outcome)
        return outcome.error if outcome else None
