"""A session on a site: logging in, and finding out whether it has expired."""

import asyncio
import logging
import time
from typing import Any
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response

from harvest.components.context import context_of
from harvest.components.download.cookiejar import Cookie
from harvest.components.download.cookies import CookiesMiddleware
from harvest.components.download.failures import Interrupted, describe
from harvest.components.login.loginpages import LoginPages, Standing, VisitedPage
from harvest.components.meta import LOGIN_STEP
from harvest.config.login import Login
from harvest.errors import HarvestError, SiteUnavailableError
from harvest.extract.urls import authority_of, join, origin_of
from harvest.recognise.barriers import is_outage_status
from harvest.recognise.harm import HarmGuard

logger = logging.getLogger("harvest")

_ADVICE = "if it did work, name something that only a member sees in [login] logged_in_css"


class LoginError(HarvestError):
    def __str__(self) -> str:
        return f"the login failed: {super().__str__()}"


def page_of(response: Response) -> VisitedPage:
    if response.status // 100 == 3 and (location := response.headers.get(b"Location")):
        return VisitedPage(response.url, response.status, join(response.url, location.decode(errors="replace")))
    if isinstance(response, HtmlResponse) and response.body:
        return VisitedPage.parse(response.url, response.status, response.text, response.encoding)
    return VisitedPage(response.url, response.status)


async def fetch_for_login(crawler: Crawler, url: str, meta: dict[str, bool] | None = None, **options: Any) -> Response:
    """The user named these pages, so robots.txt, which often forbids them, is not asked."""
    meta = dict.fromkeys((LOGIN_STEP, "dont_obey_robotstxt", "dont_cache"), True) | (meta or {})
    # Each wrong password may count towards locking the account.
    meta["dont_retry"] = "body" in options
    try:
        response = await crawler.engine.download_async(Request(url, meta=meta, **options))
    except (HarvestError, Interrupted):
        raise
    except Exception as error:
        raise SiteUnavailableError(f"{url}: {describe(error)} (on logging in)") from error
    if is_outage_status(response.status):
        raise SiteUnavailableError(f"{response.url} answered HTTP {response.status} (on logging in)")
    return response


class Session:
    """One login after another. `number` counts them, so that an answer can be matched with the one it came under."""

    def __init__(self, crawler: Crawler, login: Login, cookies: CookiesMiddleware) -> None:
        self._crawler = crawler
        self._run = context_of(crawler).run
        self._login = login
        self._cookies = cookies
        self._lock = asyncio.Lock()
        self._error: HarvestError | None = None
        self._is_open = False
        self._alive_at = 0.0
        # A page to tell by whether the session lives, and how it looks while it does
        self._test_url, self.usual_standing = self._run.start_url, Standing.UNKNOWN
        self.pages = LoginPages(login)
        self.number = 0
        self.is_confirmed = False

    async def wait_until_open(self) -> None:
        if not self._is_open:
            async with self._lock:
                if not self._is_open:
                    await self._open()

    async def renew(self, number: int, *, is_surely_over: bool) -> bool:
        """Whether the session of that number is over, and there is a new one."""
        asked_at = time.monotonic()
        async with self._lock:
            if number == self.number and self._is_open:
                if not is_surely_over and (self._alive_at > asked_at or await self._is_alive()):
                    return False
                logger.info("the session seems to have expired")
            if number == self.number or not self._is_open:
                await self._open()
            return True

    def note_private_page(self, url: str, standing: Standing) -> None:
        """A new login has opened this page, so it is a better test than one that may be public."""
        self.is_confirmed = True
        if self.usual_standing is not Standing.IN:
            self._test_url, self.usual_standing = url, standing

    async def _is_alive(self) -> bool:
        started = time.monotonic()
        if self.pages.standing(await self._fetch(self._test_url)) not in {Standing.IN, self.usual_standing}:
            return False
        self._alive_at = started
        return True

    async def _fetch(self, url: str, **options: Any) -> VisitedPage:
        return page_of(await fetch_for_login(self._crawler, url, **options))

    async def _open(self) -> None:
        if self._error:
            raise self._error.with_traceback(None)
        self._is_open = False
        try:
            await (self._use_saved_cookies() if self._login.cookies else self._submit_form())
        except HarvestError as error:
            self._error = error
            raise
        self._crawler.stats.inc_value("harvest/logins")
        self.number += 1
        self._is_open = True

    async def _submit_form(self) -> None:
        self._cookies.start_afresh()
        form_page = await self._fetch(self._login.url)
        if form_page.status in {404, 410}:
            raise LoginError(f"{form_page.url} answered HTTP {form_page.status}")
        try:
            url, body, content_type = self.pages.fill_in(form_page)
        except HarvestError as error:
            raise LoginError(error) from error
        before = {cookie.pair for cookie in self._cookies.jar}
        headers = {"Content-Type": content_type, "Origin": origin_of(form_page.url), "Referer": form_page.url}
        answer = await fetch_for_login(self._crawler, url, method="POST", body=body, headers=headers)
        landing, is_redirected = page_of(answer), bool(answer.request and answer.request.method == "GET")
        standing = self.pages.standing(landing)
        if standing is Standing.IN and is_redirected and not HarmGuard().refuses_url(landing.url):
            self._test_url, self.usual_standing, self.is_confirmed = landing.url, standing, True
            return
        refusal = f"{self._login.url} did not accept the user and password"
        refusal += f' (it says "{landing.complaint}")' if landing.complaint else ""
        if not is_redirected and landing.status >= 400:
            raise LoginError(f"{refusal}: HTTP {landing.status}")
        has_new_cookie = any(cookie.pair not in before for cookie in self._cookies.jar)
        await self._verify(refusal, standing, may_be_public=has_new_cookie or is_redirected)
        self.is_confirmed |= has_new_cookie

    async def _use_saved_cookies(self) -> None:
        file = self._login.cookies
        if self.number:
            raise LoginError(f"the session in {file} has expired; export the cookies again")
        start = urlsplit(self._run.start_url)
        for saved in self._login.saved_cookies:
            # A browser's file holds the cookies of every site that it has seen.
            is_for_start = f".{start.hostname}".endswith(f".{saved.domain}")
            if is_for_start or saved.domain in self._cookies.site_hosts:
                values: dict[str, Any] = saved._asdict() | {"name": saved.name.encode(), "value": saved.value.encode()}
                self._cookies.keep(Cookie(authority=authority_of(self._run.start_url), **values), self._cookies.jar)
        if not any(self._cookies.jar):
            raise LoginError(f"{file} has no cookie for {start.hostname} that has not expired; export them again")
        await self._verify(f"the cookies in {file} do not log in; export them again", Standing.UNKNOWN)

    async def _verify(self, refusal: str, landing: Standing, *, may_be_public: bool = False) -> None:
        """Judge by the start URL and, where that shows nothing either way, by how it looks to a stranger."""
        page = await self._fetch(self._run.start_url)
        standing = self.pages.standing(page)
        self._test_url, self.usual_standing = self._run.start_url, standing
        if Standing.IN in {standing, landing}:
            self.is_confirmed = True
            return
        if standing in {Standing.OUT, Standing.DOUBTFUL}:
            css = self._login.logged_in_css
            raise LoginError(f"{refusal}; nothing matches logged_in_css = {css}" if css else refusal)
        strangers = await self._fetch(self._run.start_url, meta={"dont_merge_cookies": True})
        if self.pages.standing(strangers) is not standing or strangers.status != page.status:
            self.is_confirmed = True
        elif landing is Standing.OUT:
            raise LoginError(refusal)
        elif standing is Standing.INVITED and not may_be_public and strangers.words == page.words:
            raise LoginError(f"{refusal}; {_ADVICE}")
        elif not self.number and strangers.words == page.words:
            logger.warning("%s looks the same without the login; set logged_in_css in [login] to check it", page.url)
