"""Cookies by RFC 6265, as bytes.

The jars of aiohttp and http.cookiejar quote or recode some values, and do not tell a host's ports apart.
"""

import re
import time
from collections.abc import Iterator
from email.utils import mktime_tz, parsedate_tz
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple, Self
from urllib.parse import urlsplit

from harvest.extract.urls import authority_of

if TYPE_CHECKING:
    from tldextract import TLDExtract

# A browser's limits
MAX_COOKIE_SIZE = 4096
MAX_COOKIES_OF_DOMAIN = 180

_IP_ADDRESS = re.compile(r"[\d.]+|.*:.*")
_CONTROL = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]")


class Cookie(NamedTuple):
    name: bytes
    value: bytes
    domain: str
    authority: str  # the host and port that set it
    path: str = "/"
    has_subdomains: bool = False
    is_secure: bool = False
    is_http_only: bool = False
    expires: float | None = None

    @property
    def pair(self) -> bytes:
        return self.name + b"=" + self.value if self.name else self.value

    @property
    def is_expired(self) -> bool:
        return self.expires is not None and self.expires <= time.time()


def parse_cookie(header: bytes, url: str) -> Cookie | None:
    """The cookie of a Set-Cookie header, unless a browser would refuse it."""
    pair, *rest = header.split(b";")
    name, equals, value = (part.strip(b" \t") for part in pair.partition(b"="))
    name, value = (name, value) if equals else (b"", name)
    if not 0 < len(name + value) <= MAX_COOKIE_SIZE or _CONTROL.search(pair):
        return None
    pairs = (each.decode("latin-1").partition("=") for each in rest)
    attributes = {key.strip().lower(): text.strip() for key, _, text in pairs}
    parts = urlsplit(url)
    host, domain = parts.hostname or "", attributes.get("domain", "").lower().lstrip(".")
    if domain and (domain not in _domains_of(host) or (domain != host and _is_public_suffix(domain))):
        return None
    path = attributes.get("path", "")
    return Cookie(
        name,
        value,
        domain or host,
        authority_of(url),
        path if path.startswith("/") else parts.path.rpartition("/")[0] or "/",
        has_subdomains=bool(domain) and not _is_public_suffix(domain),
        is_secure="secure" in attributes,
        is_http_only="httponly" in attributes,
        expires=_expiry(attributes),
    )


@lru_cache(maxsize=1000)
def _is_public_suffix(domain: str) -> bool:
    return "." not in domain or _suffix_list()(domain).suffix == domain


@cache
def _suffix_list() -> "TLDExtract":
    """The copy that comes with tldextract, which would otherwise download one."""
    from tldextract import TLDExtract

    return TLDExtract(cache_dir=None, suffix_list_urls=(), include_psl_private_domains=True)


def _expiry(attributes: dict[str, str]) -> float | None:
    if re.fullmatch(r"-?[0-9]{1,18}", age := attributes.get("max-age", "")):
        return time.time() + int(age)
    try:
        date = parsedate_tz(attributes.get("expires", ""))
        return mktime_tz(date) if date else None
    except (ValueError, OverflowError):
        return None


def _domains_of(host: str) -> Iterator[str]:
    while host:
        yield host
        host = "" if _IP_ADDRESS.fullmatch(host) else host.partition(".")[2]


class CookieJar:
    def __init__(self) -> None:
        self._domains: dict[str, dict[tuple[bytes, str], Cookie]] = {}

    def __iter__(self) -> Iterator[Cookie]:
        return (cookie for cookies in self._domains.values() for cookie in cookies.values())

    def copy(self) -> Self:
        jar = type(self)()
        jar._domains = {domain: dict(cookies) for domain, cookies in self._domains.items()}
        return jar

    def add(self, cookie: Cookie) -> None:
        cookies = self._domains.setdefault(cookie.domain, {})
        cookies[cookie.name, cookie.path] = cookie
        if cookie.is_expired:
            del cookies[cookie.name, cookie.path]
        elif len(cookies) > MAX_COOKIES_OF_DOMAIN:
            del cookies[next(iter(cookies))]

    def for_url(self, url: str) -> list[Cookie]:
        """What a browser would send, in its order."""
        if not self._domains:
            return []
        parts = urlsplit(url)
        host, path = parts.hostname or "", parts.path or "/"
        # Browsers count the local machine as secure.
        is_secure = parts.scheme == "https" or host in {"localhost", "127.0.0.1", "::1"}
        cookies = [
            cookie
            for domain in _domains_of(host)
            for cookie in self._domains.get(domain, {}).values()
            if (cookie.has_subdomains or domain == host)
            and (path == cookie.path or path.startswith(cookie.path.removesuffix("/") + "/"))
            and (is_secure or not cookie.is_secure)
            and not cookie.is_expired
        ]
        return sorted(cookies, key=lambda cookie: -len(cookie.path))
