"""The download stack of harvest's spiders, in whichever project they run."""

import logging
import re
from collections.abc import Callable
from typing import Any

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings
from scrapy.utils.misc import load_object

from harvest import __version__
from harvest.arguments import one_of, seconds, whole_number, yes_or_no
from harvest.components import stock
from harvest.errors import ConfigError

logger = logging.getLogger("harvest")

# Above Scrapy's defaults and below a project's settings
BELOW_PROJECT = 5

_HANDLER = "harvest.components.download.handler.HttpHandler"
_HANDLERS = {"http": _HANDLER, "https": _HANDLER, **dict.fromkeys(("file", "data", "ftp", "s3"))}
_OVERRULED = "HARVEST_OVERRULED"  # the required settings that the project or the command line had set otherwise

DEFAULTS: dict[str, Any] = {
    "USER_AGENT": f"harvest/{__version__} (site crawler; obeys robots.txt)",
    "DEFAULT_REQUEST_HEADERS": {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8", "Accept-Language": None},
    "CONCURRENT_REQUESTS": 0,  # the frontier's window is the limit
    "HTTPCACHE_IGNORE_HTTP_CODES": [304],  # it answers only the request that it came for
    "DOWNLOAD_MAXSIZE": 10_000_000,
    "DOWNLOAD_TIMEOUT": 30,
    "REDIRECT_MAX_TIMES": 10,
    # A timeout is not retried: a page that hangs would cost three times the limit.
    "RETRY_EXCEPTIONS": [
        "scrapy.exceptions.CannotResolveHostError",
        "scrapy.exceptions.DownloadConnectionRefusedError",
        "scrapy.exceptions.DownloadFailedError",
    ],
    "RETRY_GIVE_UP_LOG_LEVEL": "DEBUG",
    "ITEM_PROCESSOR": "harvest.pipelines.copies.RecordPipelines",
    "LOG_FORMATTER": "harvest.components.progress.QuietLogFormatter",
    "WARN_ON_GENERATOR_RETURN_VALUE": False,
    "HARVEST_PRIVATE_ADDRESSES": "auto",
    "HARVEST_LEASE_TIMEOUT": 15,
    "DOWNLOADER_MIDDLEWARES": {
        "harvest.components.download.stand_ins.FolderMiddleware": 10,
        "harvest.components.download.stand_ins.OfflineMiddleware": 11,
        "harvest.components.download.ignored.IgnoredLinksMiddleware": 80,
        "harvest.components.login.guard.GuardMiddleware": 90,
        "harvest.components.download.robots.RobotsMiddleware": 100,
        "harvest.components.download.stand_ins.SparingMiddleware": 101,
        "harvest.components.download.headers.WideAuthMiddleware": 300,
        "harvest.components.download.headers.SiteHeadersMiddleware": 510,
        "harvest.components.download.secrets.SecretsMiddleware": 530,
        "harvest.components.render.middleware.RenderMiddleware": 540,
        "harvest.components.login.middleware.FormLoginMiddleware": 545,
        "harvest.components.login.middleware.BasicLoginMiddleware": 546,
        "harvest.components.download.compression.CompressionMiddleware": 590,
        "harvest.components.download.redirects.RedirectMiddleware": 600,
        "harvest.components.download.cookies.CookiesMiddleware": 700,
    },
}

# The spiders do not work without these.
REQUIRED: dict[str, Any] = {
    "SCHEDULER": "harvest.components.scheduler.FrontierScheduler",
    "DOWNLOADER": "harvest.components.download.downloader.PoliteDownloader",
    "CONCURRENT_ITEMS": 1,
}


def _slots(value: Any) -> dict[str, dict[str, Any]]:
    slots = BaseSettings({"slots": value}).getdict("slots")
    if not all(isinstance(slot, dict) for slot in slots.values()):
        raise ValueError('each slot is a table, as in {"example.org": {"concurrency": 1, "delay": 2}}')
    parsers = {"concurrency": whole_number(1), "delay": seconds}
    return {
        name: slot | {key: parsers[key](slot[key]) for key in parsers.keys() & slot} for name, slot in slots.items()
    }


_CHECKED: dict[str, Callable[[Any], object]] = {
    **dict.fromkeys(("DOWNLOAD_MAXSIZE", "REDIRECT_MAX_TIMES", "RETRY_TIMES"), whole_number(0)),
    **dict.fromkeys(("HARVEST_LEASE_TIMEOUT", "CONCURRENT_REQUESTS_PER_DOMAIN"), whole_number(1)),
    **dict.fromkeys(("DOWNLOAD_TIMEOUT", "DOWNLOAD_DELAY"), seconds),
    **dict.fromkeys(("CONCURRENT_REQUESTS", "MEMUSAGE_LIMIT_MB", "DOWNLOAD_WARNSIZE"), whole_number(0)),
    "DOWNLOAD_SLOTS": _slots,
    "HARVEST_PRIVATE_ADDRESSES": one_of(("auto", "refuse", "allow")),
    **dict.fromkeys(("DOWNLOAD_VERIFY_CERTIFICATES", "COOKIES_ENABLED", "ROBOTSTXT_OBEY"), yes_or_no),
}


def is_set(settings: BaseSettings, name: str) -> bool:
    """By the user or a spider, and not merely by a default."""
    return (settings.getpriority(name) or 0) > BELOW_PROJECT


def has_siteless_httpauth(settings: BaseSettings) -> bool:
    return bool(settings["HTTPAUTH_USER"] or settings["HTTPAUTH_PASS"]) and not is_set(settings, "HTTPAUTH_DOMAIN")


def has_wide_httpauth(settings: BaseSettings) -> bool:
    """Whether the credentials have a character outside Latin-1, which Scrapy cannot send."""
    return any(each > "\xff" for each in f"{settings['HTTPAUTH_USER']}{settings['HTTPAUTH_PASS']}")


def check(settings: BaseSettings) -> None:
    """Scrapy would stumble over a bad value in the middle of its start, with a traceback."""
    for name, parse in _CHECKED.items():
        try:
            value = parse(settings[name])
        except ValueError as error:
            raise ConfigError(f"{name}: {error}") from error
        if not settings.frozen:
            settings.set(name, value, settings.getpriority(name) or 0)
    if not settings.frozen:
        # Once more, now that a spider's custom_settings are in.
        _select_stock(settings)
    has_own_handler = all(settings["DOWNLOAD_HANDLERS"][scheme] == _HANDLER for scheme in ("http", "https"))
    reasons = stock.idle_settings(settings, has_own_handler=has_own_handler)
    reasons |= dict.fromkeys(settings.getlist(_OVERRULED), "harvest's spiders need their own")
    if not has_own_handler and settings["HARVEST_PRIVATE_ADDRESSES"] == "refuse":
        reasons["HARVEST_PRIVATE_ADDRESSES"] = "the project's DOWNLOAD_HANDLERS reach any address"
    for name, reason in reasons.items():
        logger.warning("%s has no effect: %s", name, reason)


def merge(settings: BaseSettings, values: dict[str, Any], priority: int | str) -> None:
    """Like setdict, but a table of components gains entries, where setdict would replace it or be ignored."""
    for name, value in values.items():
        if isinstance(settings[name], BaseSettings):
            settings[name].update(value, priority)
        else:
            settings.set(name, value, priority)


def install(settings: BaseSettings) -> None:
    merge(settings, DEFAULTS, BELOW_PROJECT)
    # Without a reactor, Scrapy enters its own handler at a project's priority.
    priority = BELOW_PROJECT if settings.getbool("TWISTED_REACTOR_ENABLED") else "project"
    for scheme, handler in _HANDLERS.items():
        settings["DOWNLOAD_HANDLERS"].setdefault(scheme, handler, priority)
    _require(settings, REQUIRED)
    _select_stock(settings)
    logging.getLogger("scrapy.crawler").addFilter(_hide_password)


def _require(settings: BaseSettings, values: dict[str, Any]) -> None:
    """Set what a spider does not work without. `check` warns of each value of the user's that this overrules."""
    users = {SETTINGS_PRIORITIES["project"], SETTINGS_PRIORITIES["cmdline"]}
    for name, required in values.items():
        if is_set(settings, name) and _can_replace(settings[name], required):
            continue
        if settings.getpriority(name) in users:
            settings.set(_OVERRULED, [*settings.getlist(_OVERRULED), name], "spider")
            del settings[name]
        settings.set(name, required, "spider")


def _can_replace(value: Any, required: Any) -> bool:
    """Whether it is the required value, or a subclass of the required class."""
    try:
        # To issubclass, any scheduler is a subclass of any other.
        return str(value) == str(required) or load_object(required) in load_object(value).__mro__
    except (AttributeError, ImportError, NameError, TypeError, ValueError):
        return False


def _select_stock(settings: BaseSettings) -> None:
    wanted = {
        # These two are slow to import.
        "TelnetConsole": settings.getbool("TELNETCONSOLE_ENABLED"),
        "RemoteControl": settings.getbool("REMOTE_CONTROL_ENABLED"),
        # It would add a handler to the calling program's log.
        "LogCount": not settings.getbool("HARVEST_EMBEDDED"),
        # Without a domain it refuses to start, and SiteHeadersMiddleware takes the site's own origin.
        "HttpAuthMiddleware": not (has_siteless_httpauth(settings) or has_wide_httpauth(settings)),
    }
    stock.select(settings, wanted)


def _hide_password(record: logging.LogRecord) -> bool:
    """Scrapy logs every setting that has been changed."""
    if isinstance(record.args, dict) and isinstance(listing := record.args.get("settings"), str):
        record.args = {"settings": re.sub(r"('HTTPAUTH_(?:USER|PASS)': ).*(?:\n {2,}.*)*", r"\1'***',", listing)}
    return True
