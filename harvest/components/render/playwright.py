"""Rendering with Chromium. The browser has no network of its own: what it asks for goes through Scrapy."""

import asyncio
import logging
import os
import shutil
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response

from harvest.components.context import context_of
from harvest.components.download.cookies import CookiesMiddleware
from harvest.components.download.failures import Interrupted, Unfetchable
from harvest.components.outcome import outcome_of
from harvest.components.render.renderer import Rendered
from harvest.components.render.steps import step_script
from harvest.crawl.causes import Cause
from harvest.errors import ConfigError, HarvestError
from harvest.extract.urls import authority_of

try:
    from playwright.async_api import Browser, BrowserContext, BrowserType, Error, async_playwright

    from harvest.components.render.chromium_tab import Tab
except ImportError:
    raise ConfigError("render=playwright needs Playwright; install harvest with its playwright extra") from None

logger = logging.getLogger("harvest")

MAX_TABS = 4
MAX_STEP_TIME = 150

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"),
]
_MAX_CACHE_SIZE = 50_000_000


class PlaywrightRenderer:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        named = crawler.settings["HARVEST_CHROMIUM"]
        self._program = next(filter(None, map(shutil.which, [named] if named else _NAMES)), None)
        if not self._program:
            where = f"at {named}" if named else "on PATH"
            raise ConfigError(f"render=playwright finds no Chromium {where}; install it, or set HARVEST_CHROMIUM")
        self._step = step_script(crawler.settings["HARVEST_BROWSER"], MAX_STEP_TIME)
        self._exits = AsyncExitStack()
        self._launch: asyncio.Task[Browser] | None = None
        self._tabs = asyncio.Semaphore(MAX_TABS)
        self._cache: dict[str, Response] = {}
        self._cache_size = 0

    async def _start(self) -> Browser:
        try:
            playwright = await self._exits.enter_async_context(async_playwright())
            browser = await self._launch_in_sandbox(playwright.chromium)
        except Error as error:
            raise HarvestError(f"{self._program} does not start: {error.message.splitlines()[0]}") from error
        self._exits.push_async_callback(browser.close)
        return browser

    async def _launch_in_sandbox(self, chromium: BrowserType) -> Browser:
        """Playwright turns the sandbox off unless asked. Root cannot have one, nor can some containers."""
        launch = partial(chromium.launch, executable_path=self._program, args=_FLAGS, handle_sigint=False)
        if os.geteuid() != 0:
            try:
                return await launch(chromium_sandbox=True)
            except Error as error:
                if "sandbox" not in error.message.lower():
                    raise
                logger.warning("this system gives Chromium no sandbox, so it runs without one")
        return await launch()

    async def render(self, response: HtmlResponse) -> Rendered:
        self._launch = self._launch or asyncio.create_task(self._start())
        browser = await self._launch
        timeout = self._crawler.settings.getfloat("DOWNLOAD_TIMEOUT") or None
        async with self._tabs, AsyncExitStack() as exits:
            try:
                self._check_running()
                agent = self._crawler.settings["USER_AGENT"]
                context = await browser.new_context(user_agent=agent, service_workers="block")
                exits.push_async_callback(self._close_quietly, context)
                async with asyncio.timeout(timeout and timeout + MAX_STEP_TIME * bool(self._step)):
                    return await self._load(context, response)
            except TimeoutError:
                reason = f"rendering took longer than {timeout:g} s (the limit is DOWNLOAD_TIMEOUT)"
                raise Unfetchable(reason, Cause.UNREADABLE) from None
            except Error as error:
                self._check_running()
                if not browser.is_connected():
                    raise HarvestError(f"{self._program} has died") from error
                raise Unfetchable(
                    f"Chromium could not render it: {error.message.splitlines()[0]}", Cause.UNREADABLE
                ) from error

    def _check_running(self) -> None:
        if not self._crawler.crawling or outcome_of(self._crawler).error:
            raise Interrupted

    async def _load(self, context: BrowserContext, response: HtmlResponse) -> Rendered:
        middleware = self._crawler.get_downloader_middleware(CookiesMiddleware)
        # A script may read a token from a cookie that an earlier page has set.
        for cookie in middleware.cookies_for(response.url) if middleware else ():
            with suppress(Error, UnicodeError):
                if not cookie.is_http_only:
                    name, value, domain = cookie.name.decode(), cookie.value.decode(), urlsplit(response.url).hostname
                    place: Any = {"domain": domain, "path": cookie.path, "secure": cookie.is_secure}
                    await context.add_cookies([{"name": name, "value": value} | place])
        page = await context.new_page()
        tab = Tab(page, await context.new_cdp_session(page), response, partial(self._download, response.url))
        return await tab.load(self._check_running, self._step)

    async def _download(self, page_url: str, request: Request, is_shared: bool) -> Response:
        if is_shared and request.url in self._cache:
            return self._cache[request.url]
        if context_of(self._crawler).run.has_credentials and authority_of(request.url) != authority_of(page_url):
            # A browser would send the site's cookies to its other ports and subdomains.
            request.headers.pop("Cookie", None)
        response = await self._crawler.engine.download_async(request)
        if is_shared and response.status == 200 and self._cache_size < _MAX_CACHE_SIZE:
            self._cache[request.url] = response
            self._cache_size += len(response.body)
        return response

    @staticmethod
    async def _close_quietly(context: BrowserContext) -> None:
        with suppress(Error):
            await context.close()

    async def close(self) -> None:
        # Ctrl-C reaches the browser too, which may be gone by now.
        with suppress(Exception):
            await self._exits.aclose()
