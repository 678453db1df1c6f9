"""What the three spiders share: arguments checked before the first request, politeness and outputs."""

import inspect
import logging
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import fields, is_dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar, Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from twisted.python.failure import Failure

from harvest import settings as project_settings
from harvest.components import stack
from harvest.components.context import context_of
from harvest.components.download.failures import Interrupted
from harvest.components.download.politeness import Politeness
from harvest.components.internals import wake_engine
from harvest.components.outcome import Outcome, outcome_of
from harvest.config.actions import read_feed_defaults, read_wk_names
from harvest.config.browser import read_browser_steps
from harvest.config.files import Config, load_config
from harvest.config.options import CommonOptions
from harvest.config.runconfig import RunConfig
from harvest.config.secrets import Secrets
from harvest.errors import ConfigError, HarvestError, without_password
from harvest.exporters.outputs import Places, configure_feeds
from harvest.extract.markup import without_controls
from harvest.formats.changelog import ChangeLog

GENTLE_CONCURRENCY = 2
UNTHROTTLED_CONCURRENCY = 8

_PROJECT_ONLY = {"BOT_NAME", "SPIDER_MODULES", "SPIDER_LOADER_CLASS", "COMMANDS_MODULE", "ASYNCIO_EVENT_LOOP"}

# An argument that shows whether a subclass hands on those that it does not know
_HANDED_ON = "_harvest"


class HarvestSpider(Spider):
    # A subclass's own arguments, which the command line overrides
    arguments: ClassVar[Mapping[str, Any]] = {}

    options: CommonOptions
    start_url = ""
    is_job = False  # it runs unwatched, so it has no cap that nobody set
    is_inspected = False  # scrapy shell, parse or fetch drives it, so it writes and remembers nothing
    always_counted: tuple[str, ...] = ("item",)

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        """Bring along what the spider needs, so that it runs in any project, and in none."""
        shared = {name: value for name, value in vars(project_settings).items() if name.isupper()}
        stack.merge(settings, {name: shared[name] for name in shared.keys() - _PROJECT_ONLY}, stack.BELOW_PROJECT)
        stack.install(settings)
        # Merged, so that a subclass's ITEM_PIPELINES add to harvest's own.
        stack.merge(settings, dict(cls.custom_settings or {}), "spider")

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        """Errors belong here: raised from start(), they would end in exit status 0."""
        spider, arguments = cls._construct({**cls.arguments, **kwargs}, crawler)
        # scrapy shell has frozen the settings by now, and parse and fetch have put their own `start` in the class.
        spider.is_inspected = crawler.settings.frozen or cls.start.__module__.startswith("scrapy.commands.")
        if crawler.settings.frozen:
            spider.settings = crawler.settings.copy()
            spider.settings.frozen = False
        # Once more, as `scrapy crawl` has put the project's tables of components back in place of the merged ones.
        cls.update_settings(spider.settings)
        try:
            spider._set_up(arguments)
        except BaseException as error:
            spider.resources.close()
            if isinstance(error, HarvestError):
                error.args = tuple(spider.secrets.hide(str(each)) for each in error.args)
            raise
        crawler.signals.connect(spider._opened, signals.spider_opened)
        crawler.signals.connect(spider._release, signals.engine_stopped)
        return spider

    @classmethod
    def _construct(cls, given: dict[str, Any], crawler: Crawler) -> tuple[Self, dict[str, Any]]:
        """The spider, and the arguments that a subclass's __init__ has left to harvest."""
        signature = inspect.signature(cls.__init__)
        # A search may send a parameter called `self`.
        passable = {name: given[name] for name in given if name != next(iter(signature.parameters))}
        named = {name: passable[name] for name in signature.parameters.keys() & passable.keys()}
        takes_any = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
        passed = passable | {_HANDED_ON: True} if takes_any else named
        try:
            signature.bind(None, **passed)
        except TypeError as error:
            raise ConfigError(f"{cls.name}: {error}") from error
        spider = super().from_crawler(crawler, **passed)
        handed_on = spider._handed_on
        taken = (passable if _HANDED_ON in handed_on else named).keys() - cls._option_names()
        return spider, {name: given[name] for name in given if name not in taken} | handed_on

    @classmethod
    def _option_names(cls) -> set[str]:
        """These reach harvest even if a subclass's __init__ names them."""
        declared = (inspect.get_annotations(each).get("options") for each in cls.__mro__)
        return {"config", *(field.name for each in declared if is_dataclass(each) for field in fields(each))}

    def __init__(self, /, *args: Any, **arguments: Any) -> None:
        super().__init__()
        self._handed_on = arguments
        self.resources = ExitStack()
        self.secrets = Secrets()
        self.feed_defaults: dict[str, Any] = {}
        self.file_name_parts = {"name": self.name, "query": ""}

    def _set_up(self, given: dict[str, Any]) -> None:
        settings = self.settings
        # Names with a leading underscore are Scrapyd's.
        arguments = {name: value for name, value in given.items() if not name.startswith("_") and value is not None}
        legacy_name = arguments.pop("search_configfile", None)
        self.config = load_config(arguments.pop("config", legacy_name))
        self.is_job = settings.getbool("HARVEST_JOB") or "job" in self.config.sections
        self.configure(self.config, arguments)
        context = context_of(self.crawler)
        context.run = self.run_config = self._read_run_config()
        if context.run.is_private and settings.getbool("HTTPCACHE_ENABLED"):
            self.logger.warning("HTTPCACHE_ENABLED has no effect: the cache would keep the run's secrets")
            settings.set("HTTPCACHE_ENABLED", False, "cmdline")
        self.own_feed_defaults = read_feed_defaults(self.config)
        self.feed_defaults |= self.own_feed_defaults
        self.feed_defaults["wk_names"] = self.feed_defaults.get("wk_names", {}) | read_wk_names(self.config)
        stack.check(settings)

        options = self.options
        context.politeness = self.politeness = _politeness(options, settings)
        context.feed_defaults, context.counted_kinds = self.feed_defaults, self.always_counted
        if options.obey_robots is not None:
            settings.set("ROBOTSTXT_OBEY", options.obey_robots, "cmdline")
        settings.set("HARVEST_RENDER", options.render, "cmdline")
        self.browser = read_browser_steps(
            self.config, is_rendered=bool(options.render or getattr(options, "offline", 0))
        )
        settings.set("HARVEST_BROWSER", self.browser, "cmdline")
        if options.render == "splash":
            settings["DOWNLOADER_MIDDLEWARES"].set("harvest.components.render.splash.SplashMiddleware", 725, "spider")
        places = Places(settings["HARVEST_DIR"], is_daemon="_job" in given)
        if getattr(self, "allowed_domains", None):
            self.logger.warning("allowed_domains has no effect on harvest's spiders; use scope, allow and deny")
        if not settings.getbool("HARVEST_EMBEDDED") and not self.is_inspected:
            configure_feeds(settings, self.config, places, self.file_name_parts, context.run)
        self.open_state(places.resolve(options.state, "state") if options.state and not self.is_inspected else None)
        context.expected_items = getattr(self.options, "max", 0)

    def _read_run_config(self) -> RunConfig:
        user, password = (str(self.settings[f"HTTPAUTH_{name}"] or "") for name in ("USER", "PASS"))
        return RunConfig.read(self.config, self.options, self.start_url, self.secrets, (user, password))

    def configure(self, config: Config, arguments: dict[str, Any]) -> None:
        """Set `options` and `start_url`."""
        raise NotImplementedError

    def open_state(self, folder: Path | None) -> None:
        raise NotImplementedError

    def keep_changes_in(self, log: ChangeLog[Any]) -> None:
        context_of(self.crawler).earlier_changes[:] = log.earlier
        self.crawler.signals.connect(log.note, signals.item_scraped)

    def remember(self) -> None:
        """Called after a good run, once its files are in place."""

    def _opened(self) -> None:
        self.outcome.after_publishing(self.remember)
        if not self.settings.getbool("HARVEST_EMBEDDED"):
            for handler in logging.root.handlers:
                handler.addFilter(partial(_hide_in_log, self.secrets))

    def _release(self) -> None:
        self.resources.close()

    @cached_property
    def logs_details(self) -> bool:
        """Scrapy's root logger lets every line through, to be dropped only by its handler."""
        return any(each.level <= logging.DEBUG for each in logging.root.handlers)

    @property
    def outcome(self) -> Outcome:
        return outcome_of(self.crawler)

    def is_fatal(self, failure: Failure) -> bool:
        """Whether the request ended because the run is ending."""
        error = failure.value
        cause = error if isinstance(error, HarvestError | Interrupted) else error and error.__cause__
        if isinstance(cause, HarvestError):
            self.outcome.fail(cause)
        return isinstance(cause, HarvestError | Interrupted)

    def wake(self) -> None:
        wake_engine(self.crawler)

    # What the scheduler asks of a spider that has a frontier

    def next_request(self) -> Request | None:
        return None

    def has_work(self) -> bool:
        return False

    def keep_alive(self) -> None:
        pass


def _hide_in_log(secrets: Secrets, record: logging.LogRecord) -> bool:
    """Lines of Scrapy and of other libraries may quote a request as it was sent, or an answer as it came."""
    record.msg, record.args = without_controls(without_password(secrets.hide(record.getMessage()))), ()
    return True


def _politeness(options: CommonOptions, settings: BaseSettings) -> Politeness:
    delay, concurrency = options.delay, options.concurrency
    if delay is None and stack.is_set(settings, "DOWNLOAD_DELAY"):
        delay = settings.getfloat("DOWNLOAD_DELAY")
    if concurrency is None and stack.is_set(settings, "CONCURRENT_REQUESTS_PER_DOMAIN"):
        concurrency = settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN")
    politeness = Politeness(delay, concurrency or (UNTHROTTLED_CONCURRENCY if delay == 0 else GENTLE_CONCURRENCY))
    politeness.holds |= settings.getdict("HARVEST_HOLDS")
    return politeness
