"""The download stack of harvest's spiders, in whichever project they run."""

from collections.abc import Callable
from typing import Any

from scrapy.settings import BaseSettings

from harvest import __version__
from harvest.aliases import current_path
from harvest.arguments import one_of, seconds, whole_number, yes_or_no
from harvest.errors import ConfigError

# Above Scrapy's defaults and below a project's settings
BELOW_PROJECT = 5

DEFAULTS: dict[str, Any] = {
    "USER_AGENT": f"harvest/{__version__} (site crawler; obeys robots.txt)",
    "DEFAULT_REQUEST_HEADERS": {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8", "Accept-Language": None},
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
    "LOG_FORMATTER": "harvest.components.progress.QuietLogFormatter",
    "WARN_ON_GENERATOR_RETURN_VALUE": False,
    "HARVEST_PRIVATE_ADDRESSES": "auto",
    "HARVEST_LEASE_TIMEOUT": 15,
    "DOWNLOADER_MIDDLEWARES": {
        "harvest.components.robots.RobotsMiddleware": 100,
        "harvest.components.headers.SiteHeadersMiddleware": 510,
        "harvest.components.rendering.RenderMiddleware": 540,
        "harvest.components.redirects.RedirectMiddleware": 600,
    },
}

# The spiders do not work without these.
REQUIRED: dict[str, Any] = {
    "SCHEDULER": "harvest.components.scheduler.FrontierScheduler",
    "DOWNLOADER": "harvest.components.downloader.PoliteDownloader",
    "CONCURRENT_ITEMS": 1,
    "CONCURRENT_REQUESTS": 0,  # the frontier's window is the limit
    "DOWNLOAD_HANDLERS": {
        **dict.fromkeys(("http", "https"), "harvest.components.handler.HttpHandler"),
        **dict.fromkeys(("file", "data", "ftp", "s3")),
    },
}

# The stock components that stay. The others are replaced or of no use, and some are slow to import, which Scrapy
# does even for a component that is set to None.
_STOCK = {
    "SPIDER_MIDDLEWARES_BASE": set(),
    "EXTENSIONS_BASE": {"CoreStats", "CloseSpider"},
    "DOWNLOADER_MIDDLEWARES_BASE": {
        *("HttpAuthMiddleware", "DefaultHeadersMiddleware", "UserAgentMiddleware", "RetryMiddleware"),
        *("HttpCompressionMiddleware", "HttpProxyMiddleware", "HttpCacheMiddleware"),
    },
}


_CHECKED: dict[str, Callable[[Any], object]] = {
    **dict.fromkeys(("DOWNLOAD_MAXSIZE", "REDIRECT_MAX_TIMES", "RETRY_TIMES"), whole_number(0)),
    **dict.fromkeys(("HARVEST_LEASE_TIMEOUT", "CONCURRENT_REQUESTS_PER_DOMAIN"), whole_number(1)),
    **dict.fromkeys(("DOWNLOAD_TIMEOUT", "DOWNLOAD_DELAY"), seconds),
    "HARVEST_PRIVATE_ADDRESSES": one_of(("auto", "refuse", "allow")),
    **dict.fromkeys(("DOWNLOAD_VERIFY_CERTIFICATES", "COOKIES_ENABLED", "ROBOTSTXT_OBEY"), yes_or_no),
}


def check(settings: BaseSettings) -> None:
    """Scrapy would stumble over a bad value in the middle of its start, with a traceback."""
    for name, parse in _CHECKED.items():
        try:
            value = parse(settings[name])
        except ValueError as error:
            raise ConfigError(f"{name}: {error}") from error
        settings.set(name, value, settings.getpriority(name) or 0)


def merge(settings: BaseSettings, values: dict[str, Any], priority: int | str) -> None:
    """Like setdict, but a table of components gains entries, where setdict would replace it or be ignored."""
    for name, value in values.items():
        if isinstance(settings[name], BaseSettings):
            settings[name].update(value, priority)
        else:
            settings.set(name, value, priority)


def install(settings: BaseSettings) -> None:
    # Under both its old path and its new one, a component would run twice.
    for path in [path for path in settings["EXTENSIONS"] if isinstance(path, str) and current_path(path) != path]:
        settings["EXTENSIONS"].set(current_path(path), settings["EXTENSIONS"].pop(path), "project")
    merge(settings, DEFAULTS, BELOW_PROJECT)
    merge(settings, REQUIRED, "spider")
    for table, kept in _STOCK.items():
        for path in [path for path in settings[table] if path.rpartition(".")[2] not in kept]:
            del settings[table][path]
