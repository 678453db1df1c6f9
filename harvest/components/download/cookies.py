"""Which cookies a run keeps, and where it sends them.

Scrapy's middleware keeps either all or none, and downloads the public suffix list behind the downloader's back.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Self
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from scrapy.utils.python import to_bytes

from harvest.components.context import context_of
from harvest.components.download.cookiejar import Cookie, CookieJar, parse_cookie
from harvest.components.download.secrets import is_session_cookie
from harvest.components.meta import LOGIN_STEP, PART_OF_PAGE, SET_COOKIES, START, START_COOKIES
from harvest.components.stack import is_set
from harvest.config.runconfig import RunConfig
from harvest.extract.urls import authority_of

# A chain that leaves the crawl's scope never ends.
MAX_OPEN_CHAINS = 1000

_SENT = "harvest_cookies_sent"  # the jar that was used, and the Cookie header that the request had before


class SiteHosts:
    """The hosts that share a login's cookies, as far as a browser would let them."""

    def __init__(self, run: RunConfig) -> None:
        start = authority_of(run.start_url).lower()
        bare = start.removeprefix("www.")
        self._authorities = {start, bare, f"www.{bare}", *run.login_authorities}
        self._suffix = f".{bare}" if getattr(run.options, "scope", None) == "domain" else None

    def __contains__(self, authority: str) -> bool:
        return authority in self._authorities or bool(self._suffix and authority.endswith(self._suffix))

    def add(self, url: str) -> None:
        """Another port is another application, which the user has to name."""
        if urlsplit(url).port is None:
            self._authorities.add(authority_of(url))


class CookiesMiddleware:
    """With `keeps_all` it works like a browser. Without, it keeps the start URL's cookies and each redirect chain's."""

    def __init__(self, crawler: Crawler, run: RunConfig, *, keeps_all: bool) -> None:
        self._crawler = crawler
        self._run = run
        self._keeps_all = keeps_all
        self._jars: defaultdict[Any, CookieJar] = defaultdict(CookieJar)
        self._chains: dict[str, CookieJar] = {}
        self._has_start_cookies = False
        self._starting = asyncio.Lock()
        self.site_hosts = SiteHosts(run)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        run, is_decided = context_of(crawler).run, is_set(crawler.settings, "COOKIES_ENABLED")
        if is_decided and not crawler.settings.getbool("COOKIES_ENABLED"):
            raise NotConfigured
        return cls(crawler, run, keeps_all=is_decided or bool(run.login and run.login.uses_cookies))

    @property
    def jar(self) -> CookieJar:
        return self._jars[None]

    def start_afresh(self) -> None:
        """Answers that are still on their way put their cookies in the old jar, where they cannot end a new session."""
        self._jars[None] = CookieJar()
        self._has_start_cookies = False

    def cookies_for(self, url: str, jar: CookieJar | None = None) -> list[Cookie]:
        cookies = (jar or self.jar).for_url(self._run.secrets.reveal_url(url))
        if cookies and self._run.has_credentials and (authority := authority_of(url)) not in self.site_hosts:
            return [cookie for cookie in cookies if cookie.authority == authority]
        return cookies

    async def process_request(self, request: Request) -> None:
        meta = request.meta
        if meta.get("dont_merge_cookies"):
            return
        if meta.get(START) or meta.get(LOGIN_STEP):
            self.site_hosts.add(request.url)
        elif meta.get(START_COOKIES) and not self._has_start_cookies:
            await self._fetch_start_cookies()
        jar = self._chains.get(_chain_of(request)) or self._jars[meta.get("cookiejar")]
        for cookie in _own_cookies(request):
            jar.add(cookie)
        given = request.headers.get(b"Cookie")
        meta[_SENT] = jar, given
        if cookies := self.cookies_for(request.url, jar):
            request.headers[b"Cookie"] = cookie_header(cookies, given)

    async def _fetch_start_cookies(self) -> None:
        """For a resumed run or a second worker. Cookies are never stored, so it has to ask for them."""
        async with self._starting:
            if not self._has_start_cookies:
                await self._crawler.engine.download_async(Request(self._run.start_url, meta={START: True}))
                self._has_start_cookies = True

    def process_response(self, request: Request, response: Response) -> Response:
        if (jar := _take_back(request)) is None:
            return response
        meta, chain = request.meta, _chain_of(request)
        headers = response.headers.getlist(b"Set-Cookie")
        url = self._run.secrets.reveal_url(request.url) if headers else ""
        cookies = [cookie for header in headers if (cookie := parse_cookie(header, url))]
        is_redirect = response.status // 100 == 3 and b"Location" in response.headers
        if not (self._keeps_all or meta.get(START) or "cookiejar" in meta):
            if not is_redirect or meta.get(PART_OF_PAGE):
                # A request that is to be retried needs them again.
                if response.status < 400:
                    self._chains.pop(chain, None)
                return response
            jar = self._chain_jar(chain, jar) if cookies else jar
        for cookie in cookies:
            # A host that is not the site's must not replace the site's cookie of the same name.
            if not self._run.has_credentials or cookie.authority in self.site_hosts or not self._is_sites(cookie):
                self.keep(cookie, jar)
        if cookies or chain in self._chains:
            meta[SET_COOKIES] = True
            self._has_start_cookies |= bool(meta.get(START))
        return response

    def keep(self, cookie: Cookie, jar: CookieJar) -> None:
        jar.add(cookie)
        if self._run.is_private and is_session_cookie(cookie):
            self._run.secrets.add_sessions(
                each.value.decode(errors="replace") for each in jar if is_session_cookie(each)
            )

    def process_exception(self, request: Request, exception: Exception) -> None:
        _take_back(request)

    def _is_sites(self, cookie: Cookie) -> bool:
        return f".{urlsplit(self._run.start_url).hostname}".endswith(f".{cookie.domain}")

    def _chain_jar(self, chain: str, jar: CookieJar) -> CookieJar:
        if chain not in self._chains:
            self._chains[chain] = jar.copy()
            if len(self._chains) > MAX_OPEN_CHAINS:
                del self._chains[next(iter(self._chains))]
        return self._chains[chain]


def cookie_header(cookies: list[Cookie], given: bytes | None) -> bytes:
    """The jar's cookies, after those of a header that was given under other names."""
    names = {cookie.name for cookie in cookies}
    others = [pair.strip() for pair in (given or b"").split(b";") if pair.partition(b"=")[0].strip() not in names]
    return b"; ".join([*filter(None, others), *(cookie.pair for cookie in cookies)])


def _chain_of(request: Request) -> str:
    return str((request.meta.get("redirect_urls") or [request.url])[0])


def _take_back(request: Request) -> CookieJar | None:
    """Retries and redirects are copies of the request, and must not inherit the cookies that it was sent with."""
    sent: tuple[CookieJar | None, bytes | None] = request.meta.pop(_SENT, (None, None))
    jar, given = sent
    if given:
        request.headers[b"Cookie"] = given
    elif jar is not None:
        request.headers.pop(b"Cookie", None)
    return jar


def _own_cookies(request: Request) -> Iterator[Cookie]:
    """Those of `Request(cookies=...)`."""
    given: Any = request.cookies
    for each in [{"name": name, "value": value} for name, value in given.items()] if isinstance(given, dict) else given:
        parts = [(each["name"], each["value"]), *((key, each[key]) for key in ("path", "domain") if each.get(key))]
        header = b"; ".join(b"=".join(to_bytes(x if isinstance(x, bytes) else str(x)) for x in part) for part in parts)
        if cookie := parse_cookie(header, request.url):
            yield cookie
