"""The arguments that all spiders take, and those of the site spider."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self
from urllib.parse import urlsplit

from harvest.arguments import one_of, option, seconds, single, whole_number, word_list, yes_or_no
from harvest.config.durations import duration
from harvest.errors import ConfigError
from harvest.extract.patterns import Pattern
from harvest.extract.stems import STEMMERS, parse_stopwords
from harvest.extract.urls import is_web_url, normalise
from harvest.textfiles import read_text


def describe_cap(limit: int, left: str) -> str:
    return f"stopped at max={limit} with {left} left (max=0 lifts the limit)"


def web_url(value: Any) -> str:
    url = single(value)
    if not is_web_url(url) or not normalise(url):
        hint = "" if "://" in url else f"; try https://{url}"
        raise ValueError(f"{url!r} is not an http or https URL{hint}")
    if re.search(r"\s[#;]", url):
        raise ValueError("a comment must stand on a line of its own")
    if urlsplit(url).username is not None:
        raise ValueError("a password in the URL would reach logs and records; use Scrapy's HTTPAUTH_* settings")
    return url


def start_url(value: Any) -> str:
    url = single(value)
    # A bare host name, as people type it in a browser
    if re.fullmatch(r"[\w-]+(\.[\w-]+)*\.[a-zA-Z]{2,}(/\S*)?", url):
        url = f"https://{url}"
    return normalise(web_url(url)) or url


def patterns(value: Any) -> tuple[Pattern, ...]:
    given = value if isinstance(value, list | tuple | set) else [value]
    sources = [line for each in given for line in str(getattr(each, "pattern", each)).split("\n")]
    return tuple(Pattern(source.strip(), f"the pattern {source.strip()}") for source in sources if source.strip())


def _sitemap(value: Any) -> str | bool:
    if str(value).lower() in {"auto", "only"}:
        return str(value).lower()
    return start_url(value) if "/" in str(value) else yes_or_no(value)


def _url_list(value: Any) -> tuple[str, ...]:
    lines, place = [*map(str, value)] if isinstance(value, list | tuple | set) else str(value).split("\n"), "line "
    if len(lines) == 1 and "://" not in lines[0]:
        try:
            lines, place = read_text(lines[0]).split("\n"), f"{lines[0]}:"
        except ConfigError as error:
            raise ValueError(error) from error
    urls = []
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        try:
            urls.append(start_url(line))
            if len(line.split()) > 1:
                raise ValueError("a line holds one URL and nothing else; write a space in it as %20")
        except ValueError as error:
            raise ValueError(f"{place}{number}: {error}") from error
    if not urls:
        raise ValueError("lists no URL")
    return tuple(dict.fromkeys(urls))


def _stopwords(value: Any) -> frozenset[str]:
    try:
        return parse_stopwords(read_text(single(value)))
    except ConfigError as error:
        raise ValueError(error) from error


def _redis_url(value: Any) -> str:
    if not single(value).startswith(("redis://", "rediss://", "unix://")):
        raise ValueError("must look like redis://127.0.0.1:6379/0")
    return single(value)


@dataclass(frozen=True, kw_only=True)
class CommonOptions:
    state: str | None = option(single, None)
    delay: float | None = option(seconds, None)
    concurrency: int | None = option(whole_number(1, 256), None)
    render: str | None = option(one_of(("splash", "playwright")), None)
    obey_robots: bool | None = option(yes_or_no, None)


@dataclass(frozen=True, kw_only=True)
class StemOptions:
    stemmer: str = option(one_of(STEMMERS), "porter")
    stopwords: frozenset[str] | None = option(_stopwords, None)


@dataclass(frozen=True, kw_only=True)
class SiteOptions(CommonOptions, StemOptions):
    host: str = option(start_url, "")
    urls: tuple[str, ...] = option(_url_list, ())
    ignore_params: tuple[str, ...] = option(word_list, ())
    depth: int | None = option(whole_number(0), None)
    folder: str | None = option(single, None)
    base_url: str | None = option(web_url, None)
    max: int = option(whole_number(0), 200)
    scope: str = option(one_of(("site", "path", "domain", "web")), "site")
    allow: tuple[Pattern, ...] = option(patterns, ())
    deny: tuple[Pattern, ...] = option(patterns, ())
    external: str = option(one_of(("skip", "check")), "skip")
    sitemap: str | bool = option(_sitemap, False)
    redis: str | None = option(_redis_url, None)
    order: str = option(one_of(("content", "links")), "content")
    max_loss: int = option(whole_number(0, 100), 30)
    obey_nofollow: bool = option(yes_or_no, True)
    markdown: bool = option(yes_or_no, False)
    pdf: bool = option(yes_or_no, False)
    offline: bool = option(yes_or_no, False)
    revisit: float | None = option(duration, None)

    def __post_init__(self) -> None:
        if self.base_url and not self.folder:
            raise ConfigError("base_url says which URL a folder stands for, so it needs folder")
        if self.urls:
            if self.folder or self.host not in {"", self.urls[0]}:
                raise ConfigError(f"urls and {'folder' if self.folder else 'host'} both say what to crawl; give one")
            if self.sitemap:
                raise ConfigError("sitemap is for a whole site, so it needs host in place of urls")
            object.__setattr__(self, "host", self.urls[0])
        if not self.host and not self.folder:
            raise ConfigError("host: the URL to start from is missing, as in -a host=https://example.org")
        if self.offline and not self.state:
            raise ConfigError("offline needs state, the folder that keeps the pages")
        if self.revisit and not self.state:
            advice = ", so it cannot be used with redis" if self.redis else ", as in -a state=DIR"
            raise ConfigError(f"revisit needs state, the folder that keeps the pages between runs{advice}")
        if self.redis and self.state:
            raise ConfigError("redis and state both say where the crawl is stored; give one")

    def for_folder(self, start_url: str, base_url: str) -> Self:
        if self.host:
            raise ConfigError("host and folder both say what to crawl; give one")
        # A file costs no request, so sparing it could only hide a change.
        return replace(self, host=start_url, base_url=base_url, scope="path", revisit=None)
