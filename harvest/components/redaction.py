"""Pages that repeat the password or the session's cookie, which must reach no record."""

import re
from base64 import b64encode
from html import escape
from typing import Self
from urllib.parse import quote_plus

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response, TextResponse

from harvest.components.context import context_of
from harvest.components.cookiejar import Cookie, parse_cookie
from harvest.components.cookies import CookiesMiddleware
from harvest.components.meta import LOGIN_STEP, PART_OF_PAGE

MAX_EARLIER_COOKIES = 20

# A shorter password, or one of letters alone, may be an ordinary word of the page.
_DISTINCT_PASSWORD = re.compile(r"(?=.*[\W\d_]).{8,}")
_SESSION_NAME = re.compile(rb"(?!.*[cx]srf).*(?:sess|sid|auth|token|login|remember)", re.IGNORECASE)
_RANDOM_VALUE = re.compile(rb"(?!/|%2F|http)(?=.*\d)(?=.*[a-z]).{12,}", re.IGNORECASE)


def is_session_cookie(cookie: Cookie) -> bool:
    """Others hold a language, a path or a name, which the page has every reason to show."""
    return bool((cookie.is_http_only or _SESSION_NAME.match(cookie.name)) and _RANDOM_VALUE.match(cookie.value))


class RedactionMiddleware:
    """Overwrites them with zeros of the same length, so that sizes stay right and a new session is no change."""

    def __init__(self, crawler: Crawler, secrets: set[bytes]) -> None:
        self._crawler = crawler
        self._secrets = secrets
        # An answer may come from a session that has since been replaced.
        self._cookie_values: dict[bytes, None] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        run = context_of(crawler).run
        headers = {name.lower(): value for name, value in run.headers.items()}
        values = [headers.get("authorization", "").rpartition(" ")[2].encode()]
        cookies = (parse_cookie(pair.encode(), run.start_url) for pair in headers.get("cookie", "").split(";"))
        secrets = {*filter(_RANDOM_VALUE.match, values), *(x.value for x in cookies if x and is_session_cookie(x))}
        if run.login and _DISTINCT_PASSWORD.match(password := run.login.password):
            secrets |= {each.encode() for each in (password, quote_plus(password), escape(password))}
        if run.login and run.login.is_basic:
            secrets.add(b64encode(f"{run.login.user}:{run.login.password}".encode()))
        if not (secrets or run.login):
            raise NotConfigured
        return cls(crawler, secrets)

    def _session_values(self) -> list[bytes]:
        cookies = self._crawler.get_downloader_middleware(CookiesMiddleware)
        current = [cookie.value for cookie in (cookies.jar if cookies else ()) if is_session_cookie(cookie)]
        earlier = [value for value in self._cookie_values if value not in current][-MAX_EARLIER_COOKIES:]
        self._cookie_values = dict.fromkeys(earlier + current)
        return earlier + current

    def process_response(self, request: Request, response: Response) -> Response:
        if request.meta.get(LOGIN_STEP) or request.meta.get(PART_OF_PAGE):
            return response
        body = response.body
        for secret in sorted({*self._session_values(), *self._secrets}, key=len, reverse=True):
            zeros = b"0" * len(secret)
            if location := response.headers.get(b"Location"):
                response.headers[b"Location"] = location.replace(secret, zeros)
            if isinstance(response, TextResponse) and secret in body:
                body = body.replace(secret, zeros)
        return response if body is response.body else response.replace(body=body)
