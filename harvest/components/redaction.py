"""Pages that repeat the password or the session's cookie, which must reach no record."""

import re
from typing import Self
from urllib.parse import quote_plus

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response, TextResponse

from harvest.components.context import context_of
from harvest.components.cookiejar import Cookie
from harvest.components.cookies import CookiesMiddleware
from harvest.components.meta import LOGIN_STEP, PART_OF_PAGE

# A shorter password, or one of letters alone, may be an ordinary word of the page.
_DISTINCT_PASSWORD = re.compile(r"(?=.*[\W\d_]).{8,}")
_SESSION_NAME = re.compile(rb"(?!.*[cx]srf).*(?:sess|sid|auth|token|login|remember)", re.IGNORECASE)
_RANDOM_VALUE = re.compile(rb"(?!/|%2F|http)(?=.*\d)(?=.*[a-z]).{12,}", re.IGNORECASE)


def is_session_cookie(cookie: Cookie) -> bool:
    """Others hold a language, a path or a name, which the page has every reason to show."""
    return bool((cookie.is_http_only or _SESSION_NAME.match(cookie.name)) and _RANDOM_VALUE.match(cookie.value))


class RedactionMiddleware:
    """Overwrites them with zeros of the same length, so that sizes stay right and a new session is no change."""

    def __init__(self, crawler: Crawler, password: str) -> None:
        self._crawler = crawler
        is_distinct = _DISTINCT_PASSWORD.match(password)
        self._passwords = {password.encode(), quote_plus(password).encode()} if is_distinct else set()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        login = context_of(crawler).run.login
        if not login:
            raise NotConfigured
        return cls(crawler, login.password)

    def process_response(self, request: Request, response: Response) -> Response:
        if request.meta.get(LOGIN_STEP) or request.meta.get(PART_OF_PAGE):
            return response
        cookies = self._crawler.get_downloader_middleware(CookiesMiddleware)
        secrets = {cookie.value for cookie in (cookies.jar if cookies else ()) if is_session_cookie(cookie)}
        body = response.body
        for secret in secrets | self._passwords:
            zeros = b"0" * len(secret)
            if location := response.headers.get(b"Location"):
                response.headers[b"Location"] = location.replace(secret, zeros)
            if isinstance(response, TextResponse) and secret in body:
                body = body.replace(secret, zeros)
        return response if body is response.body else response.replace(body=body)
