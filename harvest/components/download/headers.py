"""A config's [headers] and HTTP Basic credentials, which go to the site's own origin or a given domain alone."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.settings import BaseSettings
from scrapy.utils.url import url_is_from_any_domain
from w3lib.http import basic_auth_header

from harvest.components.context import context_of
from harvest.components.meta import WITHOUT_BASIC
from harvest.components.stack import has_siteless_httpauth, has_wide_httpauth
from harvest.errors import ConfigError
from harvest.extract.urls import origin_of


class SiteHeadersMiddleware:
    def __init__(self, origins: frozenset[str], headers: dict[str, str]) -> None:
        self._origins = origins
        self.headers = headers

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        run, settings = context_of(crawler).run, crawler.settings
        headers = {}
        if run.login and run.login.is_basic:
            headers["Authorization"] = basic_auth_header(run.login.user, run.login.password, "utf-8").decode()
        elif has_siteless_httpauth(settings):
            if not run.start_url:
                raise ConfigError("HTTPAUTH_USER needs HTTPAUTH_DOMAIN here, as this run has no site of its own")
            headers["Authorization"] = _authorization(settings)
        if not (headers := headers | run.headers):
            raise NotConfigured
        return cls(run.site_origins, headers)

    def is_own(self, url: str) -> bool:
        return origin_of(url).lower() in self._origins

    def process_request(self, request: Request) -> None:
        is_own = self.is_own(request.url)
        for name, value in self.headers.items():
            if is_own and not (name == "Authorization" and request.meta.get(WITHOUT_BASIC)):
                request.headers[name] = value
            else:
                request.headers.pop(name, None)


class WideAuthMiddleware:
    """Stands in for Scrapy's HttpAuthMiddleware where the credentials need UTF-8."""

    def __init__(self, authorization: str, domain: str | None) -> None:
        self._authorization = authorization
        self._domain = domain

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        settings = crawler.settings
        if has_siteless_httpauth(settings) or not has_wide_httpauth(settings):
            raise NotConfigured
        return cls(_authorization(settings), settings["HTTPAUTH_DOMAIN"])

    def process_request(self, request: Request) -> None:
        if not self._domain or url_is_from_any_domain(request.url, [self._domain]):
            request.headers.setdefault("Authorization", self._authorization)


def _authorization(settings: BaseSettings) -> str:
    user, password = (str(settings[name] or "") for name in ("HTTPAUTH_USER", "HTTPAUTH_PASS"))
    return basic_auth_header(user, password, "utf-8").decode()
