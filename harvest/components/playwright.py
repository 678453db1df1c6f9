"""Rendering with Chromium. The browser has no network of its own: what it asks for goes through Scrapy."""

import asyncio
import shutil
import time
from contextlib import AsyncExitStack, suppress

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response

from harvest.components.failures import Interrupted, Unfetchable, describe
from harvest.components.meta import PART_OF_PAGE
from harvest.components.outcome import outcome_of
from harvest.components.renderer import Rendered, is_refusal
from harvest.errors import ConfigError, HarvestError
from harvest.extract.urls import is_web_url

try:
    from playwright.async_api import Browser, BrowserContext, Error, Page, Route, async_playwright
except ImportError:
    raise ConfigError("render=playwright needs Playwright; install harvest with its playwright extra") from None

QUIET_TIME = 0.5
MAX_SETTLING_TIME = 10
MAX_TABS = 4

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"),
]
_CACHED_TYPES = {"script", "stylesheet"}
_MAX_CACHE_SIZE = 50_000_000


class PlaywrightRenderer:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        named = crawler.settings["HARVEST_CHROMIUM"]
        self._program = next(filter(None, map(shutil.which, [named] if named else _NAMES)), None)
        if not self._program:
            where = f"at {named}" if named else "on PATH"
            raise ConfigError(f"render=playwright finds no Chromium {where}; install it, or set HARVEST_CHROMIUM")
        self._exits = AsyncExitStack()
        self._launch: asyncio.Task[Browser] | None = None
        self._tabs = asyncio.Semaphore(MAX_TABS)
        self._cache: dict[str, Response] = {}

    async def _start(self) -> Browser:
        try:
            playwright = await self._exits.enter_async_context(async_playwright())
            browser = await playwright.chromium.launch(executable_path=self._program, args=_FLAGS, handle_sigint=False)
        except Error as error:
            raise HarvestError(f"{self._program} does not start: {error.message.splitlines()[0]}") from error
        self._exits.push_async_callback(browser.close)
        return browser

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
                async with asyncio.timeout(timeout):
                    return await self._load(await context.new_page(), response)
            except TimeoutError:
                raise Unfetchable(f"rendering took longer than {timeout:g} s (the limit is DOWNLOAD_TIMEOUT)") from None
            except Error as error:
                self._check_running()
                if not browser.is_connected():
                    raise HarvestError(f"{self._program} has died") from error
                raise Unfetchable(f"Chromium could not render it: {error.message.splitlines()[0]}") from error

    def _check_running(self) -> None:
        if not self._crawler.crawling or outcome_of(self._crawler).error:
            raise Interrupted

    async def _load(self, page: Page, response: HtmlResponse) -> Rendered:
        pending = 0
        is_served = False
        unanswered: dict[str, str | None] = {}

        async def answer(route: Route) -> None:
            nonlocal pending, is_served
            pending += 1
            with suppress(Error):
                if not route.request.is_navigation_request():
                    unanswered[route.request.url] = f"no answer within {MAX_SETTLING_TIME} s"
                    unanswered[route.request.url] = await self._relay(route)
                elif is_served:
                    # 204 leaves the page as it is: frames and script redirects would escape the scope.
                    await route.fulfill(status=204)
                else:
                    is_served = True
                    cookies = b"\n".join(response.headers.getlist("Set-Cookie")).decode("latin-1")
                    headers = {"Set-Cookie": cookies} if cookies else {}
                    await route.fulfill(body=response.text, content_type="text/html; charset=utf-8", headers=headers)
            pending -= 1

        await page.context.route("**/*", answer)
        await page.goto(response.url, wait_until="commit", timeout=0)
        html, give_up = None, time.monotonic() + MAX_SETTLING_TIME
        while True:
            await asyncio.sleep(QUIET_TIME)
            self._check_running()
            earlier, html = html, await page.content()
            is_loaded = await page.evaluate("document.readyState") != "loading"
            if is_loaded and ((html == earlier and not pending) or time.monotonic() > give_up):
                return Rendered(html, [(url, why) for url, why in unanswered.items() if why])

    async def _relay(self, route: Route) -> str | None:
        """Why the script got nothing, if it did."""
        asked = route.request
        if asked.resource_type not in {*_CACHED_TYPES, "xhr", "fetch"} or not is_web_url(asked.url):
            await route.abort()
            return None
        response = self._cache.get(asked.url)
        if response is None:
            meta = {PART_OF_PAGE: True}
            request = Request(
                asked.url, method=asked.method, body=asked.post_data_buffer, headers=asked.headers, meta=meta
            )
            try:
                response = await self._crawler.engine.download_async(request)
            except Exception as error:
                await route.abort()
                return None if asked.resource_type == "stylesheet" else describe(error)
            has_room = sum(len(each.body) for each in self._cache.values()) < _MAX_CACHE_SIZE
            if asked.resource_type in _CACHED_TYPES and response.status == 200 and has_room:
                self._cache[asked.url] = response
        headers = {str(k): v for k, v in response.headers.to_unicode_dict().items() if k.lower() != "content-length"}
        await route.fulfill(status=response.status, headers=headers, body=response.body)
        return f"HTTP {response.status}" if is_refusal(response.status) else None

    @staticmethod
    async def _close_quietly(context: BrowserContext) -> None:
        with suppress(Error):
            await context.close()

    async def close(self) -> None:
        # Ctrl-C reaches the browser too, which may be gone by now.
        with suppress(Exception):
            await self._exits.aclose()
