"""Keeps a run with credentials from asking for what looks harmful, where no link was there to be judged."""

import logging
from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from harvest.components.context import context_of
from harvest.components.download.failures import KeptOut
from harvest.components.meta import GUARDED, LOGIN_STEP
from harvest.crawl.causes import Exclusion
from harvest.recognise.harm import HarmGuard, logs_out

logger = logging.getLogger("harvest")


class GuardMiddleware:
    """Judges redirects and requests with meta[GUARDED]. What the config itself asks for is the user's will."""

    def __init__(self, crawler: Crawler, guard: HarmGuard) -> None:
        self._crawler = crawler
        self._guard = guard
        self._refused: set[str] = set()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        run = context_of(crawler).run
        if not run.has_credentials:
            raise NotConfigured
        middleware = cls(crawler, HarmGuard(run.login.follow if run.login else ()))
        crawler.signals.connect(middleware._report, signals.spider_closed)
        return middleware

    def process_request(self, request: Request) -> None:
        meta = request.meta
        if meta.get(GUARDED):
            self.check(request.url, request.method)
        elif "redirect_times" in meta and (not meta.get(LOGIN_STEP) or logs_out(request.url.partition("?")[0])):
            # A login's redirects carry tokens. And a search's repeat the user's own words and keys.
            self.check(_without_parameters_of(meta["redirect_urls"][0], request.url))

    def check(self, url: str, method: str = "GET") -> None:
        if self._guard.refuses_request(url, method):
            if url not in self._refused:
                self._refused.add(url)
                self._crawler.stats.inc_value("harvest/left_alone")
            reason = "left alone, as it may log out or change something (follow in [login] allows it)"
            raise KeptOut(reason, Exclusion.HARMFUL)

    def _report(self) -> None:
        if self._refused:
            logger.info("left alone %d redirects or requests that may log out or change something", len(self._refused))


def _without_parameters_of(first: str, url: str) -> str:
    address, _, query = url.partition("?")
    known = set(first.partition("?")[2].split("&"))
    return "?".join(filter(None, [address, "&".join(pair for pair in query.split("&") if pair not in known)]))
