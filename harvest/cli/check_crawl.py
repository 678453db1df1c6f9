"""The crawl that `check` makes of a site or a folder."""

import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from ipaddress import ip_address
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from harvest.api.runner import EmbeddedRun
from harvest.config.files import load_config
from harvest.spiders.site import SiteSpider

# Faults, however many, are findings and no failed run.
_DEFAULTS = {"max": "0", "max_loss": "100", "sitemap": "auto"}
_FULL_SPEED = {"delay": "0", "concurrency": "16"}


class _LiveSiteSpider(SiteSpider):
    """A maintenance notice or a login form has no broken links, and must not pass for a sound site."""

    _needs_content = True


@contextmanager
def crawled(given: dict[str, str], settings: dict[str, str]) -> Iterator[str]:
    """The state folder of the finished crawl. It is a temporary one unless the arguments or their config name one."""
    configured = load_config(given.get("config")).options_with({})
    with TemporaryDirectory(prefix="harvest-check-") as temporary:
        is_local = "folder" in given or _is_loopback(given["host"])
        defaults = _DEFAULTS | {"state": temporary} | (_FULL_SPEED if is_local else {})
        arguments = {name: value for name, value in defaults.items() if name not in configured} | given
        # A preview says nofollow on every page. Elsewhere it marks endless corners, such as a wiki's special pages.
        may_choose = "host" in given and "obey_nofollow" not in {*configured, *given}
        spider = SiteSpider if {"folder", "max_loss"} & {*configured, *given} else _LiveSiteSpider
        state = _run_spider(spider, arguments, settings, stops_at_nofollow=may_choose)
        yield state or _run_spider(spider, arguments | {"obey_nofollow": "no"}, settings)


def _run_spider(
    spider: type[SiteSpider], arguments: dict[str, str], settings: dict[str, str], *, stops_at_nofollow: bool = False
) -> str:
    """The state folder; or "" if it stopped, as the start page says nofollow."""
    with closing(EmbeddedRun(spider, arguments, settings)) as crawl, _progress() as show:
        for count, record in enumerate(iter(crawl.next, None), 1):
            if stops_at_nofollow and not record["depth"] and record.document and "nofollow" in record.document.robots:
                return ""
            show(count)
    return str(crawl.spider.options.state)


@contextmanager
def _progress() -> Iterator[Callable[[int], object]]:
    """Only on a terminal, where a polite crawl would otherwise seem to hang."""

    def overwrite(text: str) -> None:
        if sys.stderr.isatty():
            print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)

    try:
        yield lambda count: overwrite(f"{count:,} URLs so far")
    finally:
        overwrite("")


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return f".{host}".endswith(".localhost")
