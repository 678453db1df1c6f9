"""Putting the secrets into a request as it leaves, and taking them out of its answer."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Headers, Response
from w3lib.encoding import read_bom

from harvest.components.context import context_of
from harvest.components.download.cookiejar import Cookie
from harvest.components.meta import LOGIN_STEP, MEASURED, PART_OF_PAGE
from harvest.config.secrets import Secrets
from harvest.errors import HarvestError
from harvest.extract.compression import GZIP_MAGIC, decompress
from harvest.extract.sitemaps import MAX_SITEMAP_SIZE
from harvest.extract.urls import with_placeholders

_SESSION_NAME = re.compile(rb"(?!.*[cx]srf).*(?:sess|sid|auth|token|login|remember)", re.IGNORECASE)
_RANDOM_VALUE = re.compile(rb"(?!/|%2F|http)(?=.*\d)(?=.*[a-z]).{12,}", re.IGNORECASE)


def is_session_cookie(cookie: Cookie) -> bool:
    """Other cookies hold a language, a path or a name, which the page has every reason to show."""
    return bool((cookie.is_http_only or _SESSION_NAME.match(cookie.name)) and _RANDOM_VALUE.match(cookie.value))


async def exchange(request: Request, send: Callable[[Request], Awaitable[Response]], secrets: Secrets) -> Response:
    """Only `send` sees the values of the placeholders. The body is left to SecretsMiddleware, once it is unpacked."""
    if not secrets.are_in_requests:
        return await send(request)
    is_json = b"json" in (request.headers.get(b"Content-Type") or b"")
    body = secrets.reveal_body(request.body, request.url, is_json=is_json)
    revealed = request.replace(url=secrets.reveal_url(request.url), body=body)
    try:
        response = await send(revealed)
    except Exception as error:
        error.args = tuple(secrets.hide(each) if isinstance(each, str) else each for each in error.args)
        raise error from None
    finally:
        request.meta.update(revealed.meta)
    headers = _hidden_headers(response.headers, secrets, only_variables=True)
    return response.replace(url=with_placeholders(request.url), headers=headers, request=None)


def _hidden_headers(headers: Headers, secrets: Secrets, *, only_variables: bool = False) -> Headers:
    """A cookie must go back as it came."""
    hidden = headers.copy()
    for name, values in headers.items():
        if name != b"Set-Cookie":
            hidden[name] = [secrets.hide_bytes(value, only_variables=only_variables) for value in values or ()]
    return hidden


class SecretsMiddleware:
    """Takes the keys, the password and the session's cookie out of the answers that repeat them."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        run = context_of(crawler).run
        if not run.is_private:
            raise NotConfigured
        return cls(run.secrets)

    def process_response(self, request: Request, response: Response) -> Response:
        # A login form and a page's scripts need their tokens, and neither makes a record.
        if request.meta.get(LOGIN_STEP) or request.meta.get(PART_OF_PAGE):
            return response
        request.meta.setdefault(MEASURED, (len(response.body),) * 2)
        headers = _hidden_headers(response.headers, self._secrets)
        return response.replace(body=self._hidden_body(response.body), headers=headers)

    def _hidden_body(self, body: bytes) -> bytes:
        # A PDF counts its own bytes, so its text is hidden once it has been read.
        if body.startswith(b"%PDF"):
            return body
        if body.startswith(GZIP_MAGIC):
            with suppress(HarvestError):
                body = decompress(body, "gzip", MAX_SITEMAP_SIZE)
        encoding, bom = read_bom(body)
        if encoding and bom and encoding != "utf-8":
            return bom + self._secrets.hide(body[len(bom) :].decode(encoding, "replace")).encode(encoding)
        return self._secrets.hide_bytes(body)
