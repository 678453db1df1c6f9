"""robots.txt by RFC 9309. Scrapy's middleware allows everything when the file answers 503, and obeys a 404's body."""

import asyncio
import re
import time
from typing import Self

from protego import Protego
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.robotstxt import ProtegoRobotParser

from harvest.components.context import context_of
from harvest.components.download.failures import KeptOut, Unfetchable, cause_of, describe
from harvest.components.meta import FIRST_BYTES
from harvest.crawl.causes import Cause, Exclusion, cause_of_status
from harvest.extract.urls import authority_of, origin_of
from harvest.recognise.barriers import is_outage_status

MAX_SIZE = 512 * 1024
MAX_CRAWL_DELAY = 300
MAX_AGE = 24 * 3600

_MAX_UNPACKED_SIZE = 64_000_000
_BROWSER_TOKENS = {"Mozilla", "AppleWebKit", "Chrome", "Safari", "Gecko", "Firefox", "Version", "Mobile", "Edg"}
_AGENT_VERSION = re.compile(rb"^([ \t]*user[- ]?agent[ \t]*:[ \t]*[^\s/#]+)/.*", re.IGNORECASE | re.MULTILINE)


def product_token(user_agent: str) -> str:
    """The name by which robots.txt addresses a crawler, which often stands behind those of a browser."""
    if declared := re.search(r"compatible;\s*(?!MSIE)([\w-]+)", user_agent):
        return declared[1]
    if (first := re.split("[/(]", user_agent)[0].strip()) and first not in _BROWSER_TOKENS:
        return first
    names = re.findall(r"(?:^|\s)([A-Za-z][\w-]*)", re.sub(r"\([^)]*\)", " ", user_agent))
    return next((name for name in names if name not in _BROWSER_TOKENS), user_agent.partition("/")[0])


def robots_request(origin: str) -> Request:
    """Only the file's start is read, and the start of a compressed body might not unpack."""
    meta = {"dont_obey_robotstxt": True, "dont_merge_cookies": True}
    limits = {FIRST_BYTES: MAX_SIZE, "download_maxsize": _MAX_UNPACKED_SIZE, "download_warnsize": 0}
    return Request(f"{origin}/robots.txt", headers={"Accept-Encoding": "identity"}, meta=meta | limits)


def _readable_part(body: bytes) -> bytes:
    """Whole lines up to the limit, with each agent named without its version."""
    lines = body[:MAX_SIZE].removeprefix(b"\xef\xbb\xbf").splitlines()
    return _AGENT_VERSION.sub(rb"\1", b"\n".join(lines[:-1] if len(body) > MAX_SIZE else lines))


class RobotsMiddleware:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        headers = {name.lower(): value for name, value in context_of(crawler).run.headers.items()}
        user_agent = headers.get("user-agent") or crawler.settings["USER_AGENT"] or ""
        self._agent = product_token(crawler.settings["ROBOTSTXT_USER_AGENT"] or user_agent)
        self.texts: dict[str, str] = {}  # of the files that name Googlebot or harvest, for the audit
        self._files: dict[str, tuple[float, asyncio.Task[Protego | None]]] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not crawler.settings.getbool("ROBOTSTXT_OBEY"):
            raise NotConfigured
        return cls(crawler)

    async def process_request(self, request: Request) -> None:
        if request.meta.get("dont_obey_robotstxt"):
            return
        rules = await self.rules_for(request.url)
        if rules and not rules.can_fetch(request.url, self._agent):
            self._crawler.stats.inc_value("robotstxt/forbidden")
            reason = f"forbidden by {origin_of(request.url)}/robots.txt (its owner can say obey_robots=no)"
            if self._agent.lower() == "harvest" and rules.can_fetch(request.url, "-"):
                reason += "; it names Harvest, as many lists of old robots do, and USER_AGENT gives another name"
            raise KeptOut(reason, Exclusion.ROBOTS)

    async def rules_for(self, url: str) -> Protego | None:
        origin = origin_of(url)
        if origin not in self._files or self._files[origin][0] < time.monotonic():
            self._files[origin] = time.monotonic() + MAX_AGE, asyncio.create_task(self._fetch(origin))
        task = self._files[origin][1]
        if task.done() and (error := task.exception()):
            # Raised afresh, or its traceback would grow with every URL of the host.
            raise error.with_traceback(None)
        return task.result() if task.done() else await asyncio.shield(task)

    async def _fetch(self, origin: str) -> Protego | None:
        request = robots_request(origin)
        url, stats = request.url, self._crawler.stats
        stats.inc_value("robotstxt/request_count")
        try:
            response = await self._crawler.engine.download_async(request)
        except Exception as error:
            if isinstance(error, KeptOut) or cause_of(error) is Cause.TOO_MANY_REDIRECTS:
                return None
            raise Unfetchable(f"{describe(error)} (asking for {url})", cause_of(error)) from error
        stats.inc_value("robotstxt/response_count")
        stats.inc_value(f"robotstxt/response_status_count/{response.status}")
        if is_outage_status(response.status):
            reason = f"{url} answered HTTP {response.status}, so nothing may be fetched"
            raise Unfetchable(reason, cause_of_status(response.status))
        if response.status >= 300:
            return None
        body = _readable_part(response.body)
        if b"googlebot" in body.lower() or b"harvest" in body.lower():
            self.texts[origin] = body.decode(errors="replace")
        parser = ProtegoRobotParser.from_crawler(self._crawler, body)
        await self._crawler.signals.send_catch_log_async(signals.robots_parsed, robotparser=parser, request=request)
        rules: Protego = parser.rp
        if delay := rules.crawl_delay(self._agent):
            if not 0 <= delay <= MAX_CRAWL_DELAY:
                reason = f"{url} asks for a Crawl-delay of {delay:g} s; the limit is {MAX_CRAWL_DELAY}"
                raise Unfetchable(reason, Cause.RATE_LIMITED)
            context_of(self._crawler).politeness.obey_crawl_delay(authority_of(url), delay)
        return rules
