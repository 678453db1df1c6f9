"""The stock components of Scrapy that harvest's spiders do without, and the settings that therefore have no effect."""

from typing import NamedTuple

from scrapy.settings import BaseSettings, default_settings


class Unused(NamedTuple):
    name: str  # of the class, or of the part of Scrapy
    reason: str
    settings: tuple[str, ...] = ()  # the starts of their names


UNUSED = (
    Unused(
        "Scheduler",
        "the frontier orders the URLs and counts their links; state and redis resume a crawl",
        ("SCHEDULER_", "DUPEFILTER_", "JOBDIR"),
    ),
    Unused("SpiderState", "state and redis resume a crawl"),
    Unused("StartSpiderMiddleware", "it marks requests for Scrapy's scheduler"),
    Unused(
        "AutoThrottle",
        "without a fixed delay, harvest follows each host's speed by itself",
        ("AUTOTHROTTLE_", "DOWNLOAD_DELAY_JITTER", "RANDOMIZE_DOWNLOAD_DELAY", "CONCURRENT_REQUESTS_PER_IP"),
    ),
    Unused("OffsiteMiddleware", "scope, allow and deny say what is crawled"),
    Unused("DepthMiddleware", "max, scope and deny bound a crawl", ("DEPTH_",)),
    Unused("UrlLengthMiddleware", "URLs of up to 4,096 characters are followed", ("URLLENGTH_LIMIT",)),
    Unused("HttpErrorMiddleware", "the spiders see every status", ("HTTPERROR_",)),
    Unused("RefererMiddleware", "a URL has many referrers, and none is sent", ("REFERER_", "REFERRER_")),
    Unused("MetaCopyDetectionMiddleware", "the spiders pass meta on by design"),
    Unused("MetaRefreshMiddleware", "a refresh counts as a link of its page", ("METAREFRESH_",)),
    Unused("RobotsTxtMiddleware", "harvest's own follows RFC 9309 and Crawl-delay", ("ROBOTSTXT_PARSER",)),
    Unused("HttpCompressionMiddleware", "harvest's own refuses a body that is cut short"),
    Unused("RedirectMiddleware", "a subclass resolves targets as a browser does"),
    Unused("CookiesMiddleware", "harvest's own keeps cookies out of the log and off other hosts", ("COOKIES_DEBUG",)),
    Unused(
        "HTTP11DownloadHandler",
        "harvest's own handler uses aiohttp, so that it can refuse private addresses",
        (
            *("DNS_", "DNSCACHE_", "TWISTED_DNS_RESOLVER", "DOWNLOADER_CLIENTCONTEXTFACTORY"),
            *("DOWNLOADER_CLIENT_TLS_METHOD", "DOWNLOADER_CLIENT_TLS_VERBOSE_LOGGING"),
        ),
    ),
)

_TABLES = ("EXTENSIONS_BASE", "DOWNLOADER_MIDDLEWARES_BASE", "SPIDER_MIDDLEWARES_BASE")


def select(settings: BaseSettings, wanted: dict[str, bool]) -> None:
    """Take the unused components out of the base tables, and put those named in `wanted` in or out.

    Setting one to None would not do: Scrapy imports it all the same, and some take 80 ms.
    """
    wanted = dict.fromkeys((each.name for each in UNUSED), False) | wanted
    for table in _TABLES:
        for path, order in getattr(default_settings, table).items():
            is_wanted = wanted.get(path.rpartition(".")[2])
            if is_wanted:
                settings[table].setdefault(path, order, "default")
            elif is_wanted is False and path in settings[table]:
                del settings[table][path]


def idle_settings(settings: BaseSettings, *, has_own_handler: bool) -> dict[str, str]:
    """Those that the user has changed in vain, each with the reason."""
    listed = {str(path).rpartition(".")[2] for table in _TABLES for path in _enabled(settings, table)}
    unused = [each for each in UNUSED if each.name not in listed and (has_own_handler or "Handler" not in each.name)]
    changed = [
        name
        for name in map(str, settings)
        if (settings.getpriority(name) or 0) >= 20 and settings[name] != getattr(default_settings, name, None)
    ]
    return {name: each.reason for name in changed for each in unused if name.startswith(each.settings)}


def _enabled(settings: BaseSettings, base_table: str) -> list[object]:
    """The stock components that the project has put back by name."""
    entries = settings[base_table.removesuffix("_BASE")].items()
    return [path for path, order in entries if order is not None and str(path).startswith("scrapy.")]
