"""One page in Chromium, whose requests Scrapy answers.

They are intercepted through the DevTools protocol, since Playwright's routes do not see a redirect's next hop.
"""

import asyncio
import time
from base64 import b64decode, b64encode
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Any

from playwright.async_api import CDPSession, Error, Page
from scrapy import Request
from scrapy.http import Headers, HtmlResponse, Response

from harvest.components.download.failures import describe
from harvest.components.meta import GUARDED, PART_OF_PAGE
from harvest.components.render.renderer import PAGE_HTML, Rendered, is_refusal
from harvest.components.render.steps import GO_ON
from harvest.extract.urls import is_web_url

QUIET_TIME = 0.5
MAX_SETTLING_TIME = 10

# Given a request, and whether it is for a file that other pages will load too
Download = Callable[[Request, bool], Awaitable[Response]]

_SHARED_TYPES = {"Script", "Stylesheet"}
_RELAYED_TYPES = {*_SHARED_TYPES, "XHR", "Fetch", "Preflight"}


class Tab:
    def __init__(self, page: Page, devtools: CDPSession, response: HtmlResponse, download: Download) -> None:
        self._page = page
        self._devtools = devtools
        self._response = response
        self._download = download
        self._pending = 0
        self._files_loaded = 0
        self._is_served = False
        self._unanswered: dict[str, str | None] = {}

    async def load(self, check_running: Callable[[], None], step: str) -> Rendered:
        self._devtools.on("Fetch.requestPaused", self._answer)
        await self._devtools.send("Fetch.enable", {})
        await self._page.goto(self._response.url, wait_until="commit", timeout=0)
        html, undone = await self._settled(check_running), ""
        while step and (undone := await self._page.evaluate(step)) == GO_ON:
            html = await self._settled(check_running)
        return Rendered(html, [(url, why) for url, why in self._unanswered.items() if why], undone)

    async def _settled(self, check_running: Callable[[], None]) -> str:
        seen, give_up = None, time.monotonic() + MAX_SETTLING_TIME
        while True:
            await asyncio.sleep(QUIET_TIME)
            check_running()
            state, html = await self._page.evaluate(f"[document.readyState, {PAGE_HTML}]")
            # A script that has just arrived may not have run yet, so its arrival counts as movement too.
            earlier, seen = seen, (state, html, self._files_loaded)
            is_still = seen == earlier and state == "complete" and not self._pending
            if is_still or (state != "loading" and time.monotonic() > give_up):
                return str(html)

    async def _answer(self, paused: dict[str, Any]) -> None:
        self._pending += 1
        url = paused["request"]["url"]
        with suppress(Error):
            if paused["resourceType"] != "Document":
                self._unanswered[url] = f"no answer within {MAX_SETTLING_TIME} s"
                self._unanswered[url] = await self._relay(paused)
            elif self._is_served:
                # 204 leaves the page as it is: frames and script redirects would escape the scope.
                await self._fulfil(paused, 204, [], b"")
            else:
                self._is_served = True
                cookies = [(b"Set-Cookie", each) for each in self._response.headers.getlist("Set-Cookie")]
                headers = [(b"Content-Type", b"text/html; charset=utf-8"), *cookies]
                await self._fulfil(paused, 200, headers, self._response.text.encode(errors="replace"))
        self._pending -= 1
        self._files_loaded += paused["resourceType"] in _SHARED_TYPES

    async def _relay(self, paused: dict[str, Any]) -> str | None:
        """Why the script got nothing, if it did."""
        asked, kind = paused["request"], paused["resourceType"]
        is_worker = kind == "Other" and asked["url"].partition("?")[0].endswith("js")
        if not ((kind in _RELAYED_TYPES or is_worker) and is_web_url(asked["url"])):
            await self._refuse(paused)
            return None
        body = b"".join(b64decode(each.get("bytes", "")) for each in asked.get("postDataEntries", ()))
        meta = {PART_OF_PAGE: True, GUARDED: True, "dont_redirect": True}
        try:
            request = Request(asked["url"], method=asked["method"], body=body, headers=asked["headers"], meta=meta)
            response = await self._download(request, kind in _SHARED_TYPES)
        except Exception as error:
            await self._refuse(paused)
            return None if kind == "Stylesheet" else describe(error)
        await self._fulfil(paused, response.status, _pairs_of(response.headers), response.body)
        return f"HTTP {response.status}" if is_refusal(response.status) else None

    async def _fulfil(
        self, paused: dict[str, Any], status: int, headers: Iterable[tuple[bytes, bytes]], body: bytes
    ) -> None:
        answer = {
            "requestId": paused["requestId"],
            "responseCode": status,
            "responsePhrase": "-",
            "binaryResponseHeaders": b64encode(b"\0".join(map(b": ".join, headers))).decode(),
            "body": b64encode(body).decode(),
        }
        await self._devtools.send("Fetch.fulfillRequest", answer)

    async def _refuse(self, paused: dict[str, Any]) -> None:
        await self._devtools.send("Fetch.failRequest", {"requestId": paused["requestId"], "errorReason": "Failed"})


def _pairs_of(headers: Headers) -> list[tuple[bytes, bytes]]:
    framing = {b"Content-Length", b"Transfer-Encoding"}
    return [(name, value) for name, values in headers.items() if name not in framing for value in values or ()]
