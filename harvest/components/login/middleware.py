"""A config's [login]: requests wait for it, and are made again when it has expired."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from harvest.components.context import context_of
from harvest.components.download.cookies import CookiesMiddleware
from harvest.components.download.failures import KeptOut
from harvest.components.download.handler import media_type
from harvest.components.login.loginpages import Standing
from harvest.components.login.session import LoginError, Session, fetch_for_login, page_of
from harvest.components.meta import LOGIN_STEP, MEASURED, SAMPLE, TRUSTED, WITHOUT_BASIC
from harvest.components.stack import is_set
from harvest.config.login import Login
from harvest.errors import ConfigError
from harvest.extract.reading import HTML_TYPES
from harvest.extract.urls import authority_of, origin_of

MAX_REFETCHES = 10
# Some applications send a member to the login form for every page that is not theirs to see.
MAX_NEEDLESS_LOGINS = 3

_SESSION = "harvest_session"  # its number
_FIRST_REQUEST = "harvest_first_request"  # of the redirects that the middleware follows
_REFETCHES = "harvest_refetches"


class FormLoginMiddleware:
    """For a form and for cookies.txt."""

    def __init__(self, crawler: Crawler, login: Login) -> None:
        self._crawler = crawler
        self._run = context_of(crawler).run
        self._login = login
        self._session: Session | None = None
        self._needless_logins = 0

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        login = context_of(crawler).run.login
        if not (login and login.uses_cookies):
            raise NotConfigured
        if is_set(crawler.settings, "COOKIES_ENABLED") and not crawler.settings.getbool("COOKIES_ENABLED"):
            raise ConfigError("[login] needs cookies, but the setting COOKIES_ENABLED turns them off")
        return cls(crawler, login)

    async def process_request(self, request: Request) -> None:
        meta = request.meta
        meta.pop(_SESSION, None)
        if meta.get(LOGIN_STEP):
            meta[TRUSTED] = authority_of(request.url) in self._run.login_authorities
            if request.body and origin_of(request.url) not in self._run.login_origins:
                raise LoginError(f"the form would send the password to {origin_of(request.url)}, which is not the site")
            return
        cookies = self._crawler.get_downloader_middleware(CookiesMiddleware)
        assert cookies, "[login] needs harvest's CookiesMiddleware"
        is_redirect = "redirect_times" in meta
        is_own = authority_of(request.url) in cookies.site_hosts or (is_redirect and _FIRST_REQUEST in meta)
        if is_own and not meta.get("dont_merge_cookies"):
            self._session = self._session or Session(self._crawler, self._login, cookies)
            await self._session.wait_until_open()
            if not is_redirect or _FIRST_REQUEST not in meta:
                meta[_FIRST_REQUEST] = request, self._session.number
            meta[_SESSION] = meta[_FIRST_REQUEST][1]

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        if not self._session or _SESSION not in request.meta:
            return response
        standing = self._session.pages.standing(page_of(response))
        is_unread_page = request.meta.get(SAMPLE) == "all" and media_type(response.headers) in HTML_TYPES
        if is_unread_page and response.status == 200:
            # The login form may have come in an image's place.
            standing = Standing.DOUBTFUL
        return await self._refetch_if_expired(self._session, request, standing) or response

    async def process_exception(self, request: Request, exception: Exception) -> Request | None:
        """A redirect to the login form may be one that robots.txt or the guard against harm refuses."""
        is_refused_redirect = isinstance(exception, KeptOut) and "redirect_times" in request.meta
        if self._session and is_refused_redirect and _FIRST_REQUEST in request.meta:
            return await self._refetch_if_expired(self._session, request, Standing.DOUBTFUL)
        return None

    async def _refetch_if_expired(self, session: Session, request: Request, standing: Standing) -> Request | None:
        began: tuple[Request, int] = request.meta[_FIRST_REQUEST]
        first, number = began
        refetches = first.meta.get(_REFETCHES, 0)
        is_usual = standing is Standing.INVITED and session.usual_standing is Standing.INVITED
        if is_usual or standing in {Standing.IN, Standing.UNKNOWN}:
            if refetches and first.method == "GET" and first.meta.get(SAMPLE) != "all":
                self._needless_logins = 0
                session.note_private_page(first.url, standing)
            return None
        is_shut_out = standing is Standing.OUT and not session.pages.is_login_url(first.url)
        may_try = bool(self._login.url) and not refetches and self._needless_logins < MAX_NEEDLESS_LOGINS
        if not await session.renew(number, is_surely_over=is_shut_out and may_try):
            if is_shut_out and not session.is_confirmed:
                raise LoginError(f"{first.url} still asks for it, so the site did not accept the credentials")
            self._needless_logins += bool(refetches)
            return None
        if refetches >= MAX_REFETCHES:
            raise LoginError(f"the session ended {MAX_REFETCHES} times before {first.url} could be fetched")
        meta = {name: value for name, value in first.meta.items() if name not in {MEASURED, _FIRST_REQUEST}}
        return first.replace(meta=meta | {_REFETCHES: refetches + 1, "dont_cache": True}, dont_filter=True)


class BasicLoginMiddleware:
    """Tells wrong credentials from a page that is not this user's to see. SiteHeadersMiddleware sends them."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._run = context_of(crawler).run
        self._last_good_url = self._run.start_url
        self._private_url: str | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        login = context_of(crawler).run.login
        if not (login and login.is_basic):
            raise NotConfigured
        return cls(crawler)

    async def process_response(self, request: Request, response: Response) -> Response:
        if request.meta.get(LOGIN_STEP) or origin_of(request.url) not in self._run.site_origins:
            return response
        if response.status == 401 and not await self._are_accepted():
            raise LoginError(f"{request.url} did not accept the user and password (HTTP 401)")
        is_page = media_type(response.headers) in HTML_TYPES and request.method == "GET"
        if response.status == 200 and is_page:
            self._last_good_url = request.url
        return response

    async def _are_accepted(self) -> bool:
        """Whether they open a page that is closed without them."""
        for url in dict.fromkeys([self._private_url or self._run.start_url, self._last_good_url]):
            if url == self._private_url or await self._status(url, is_anonymous=True) in {401, 403}:
                self._private_url = url
                return await self._status(url) != 401
        return False

    async def _status(self, url: str, *, is_anonymous: bool = False) -> int:
        return (
            await fetch_for_login(self._crawler, url, {WITHOUT_BASIC: is_anonymous, "dont_merge_cookies": True})
        ).status
