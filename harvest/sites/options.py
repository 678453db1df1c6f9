"""The arguments of the three spiders."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from harvest.arguments import one_of, option, seconds, single, whole_number, word_list, yes_or_no
from harvest.errors import ConfigError
from harvest.pages.ntv import codec_for
from harvest.pages.patterns import Pattern
from harvest.pages.scope import SCOPES
from harvest.pages.stems import STEMMERS, parse_stopwords
from harvest.pages.urls import is_web_url, normalise
from harvest.textfiles import read_text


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


def _patterns(value: Any) -> tuple[Pattern, ...]:
    given = value if isinstance(value, list | tuple | set) else [value]
    sources = [line for each in given for line in str(getattr(each, "pattern", each)).split("\n")]
    return tuple(Pattern(source.strip(), f"the pattern {source.strip()}") for source in sources if source.strip())


def _sitemap(value: Any) -> str | bool:
    return start_url(value) if "/" in str(value) else yes_or_no(value)


def _stopwords(value: Any) -> frozenset[str]:
    try:
        return parse_stopwords(read_text(single(value)))
    except ConfigError as error:
        raise ValueError(error) from error


def _encoding(value: Any) -> str:
    try:
        return codec_for(single(value))
    except ConfigError as error:
        raise ValueError(error) from error


def _redis_url(value: Any) -> str:
    if not single(value).startswith(("redis://", "rediss://", "unix://")):
        raise ValueError("must look like redis://127.0.0.1:6379/0")
    return single(value)


def _languages(value: Any) -> tuple[str, ...]:
    from dateparser.data.languages_info import language_order

    return tuple(map(one_of(language_order), word_list(value)))


def _page_step(value: Any) -> int | None:
    return None if str(value).lower() == "rows" else whole_number(1)(value)


def _debug_level(value: Any) -> bool:
    return int(value) > 0 if str(value).isdigit() else yes_or_no(value)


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
    max: int = option(whole_number(0), 200)
    scope: str = option(one_of(SCOPES), "site")
    allow: tuple[Pattern, ...] = option(_patterns, ())
    deny: tuple[Pattern, ...] = option(_patterns, ())
    external: str = option(one_of(("skip", "check")), "skip")
    sitemap: str | bool = option(_sitemap, False)
    redis: str | None = option(_redis_url, None)

    def __post_init__(self) -> None:
        if not self.host:
            raise ConfigError("host: the URL to start from is missing, as in -a host=https://example.org")
        if self.redis and self.state:
            raise ConfigError("redis and state both say where the crawl is kept; give one")


@dataclass(frozen=True, kw_only=True)
class HitOptions(CommonOptions):
    max: int = option(whole_number(0), 500)
    keep_hits: int = option(whole_number(0), 100)
    stop_at_known: bool = option(yes_or_no, False)

    def __post_init__(self) -> None:
        if self.stop_at_known and not self.state:
            raise ConfigError("stop_at_known needs state, the folder that knows the hits")


@dataclass(frozen=True, kw_only=True)
class FeedOptions(HitOptions):
    url: str = option(single, "")
    max: int = option(whole_number(0), 0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.url:
            raise ConfigError("url: the feed's URL or path is missing, as in -a url=https://example.org/feed.xml")


@dataclass(frozen=True, kw_only=True)
class SearchOptions(HitOptions):
    query: str = option(single, "")
    options: str = option(single, "")
    search_url: str = option(web_url, "")
    search_prefix: str = option(single, "")
    search_base_url: str = option(single, "")
    search_next_base_url: str = option(single, "")
    search_method: str = option(one_of(("get", "post", "post-json")), "get")
    search_encoding: str | None = option(_encoding, None)
    search_page_param: str = option(single, "")
    search_page_start: int = option(whole_number(0), 1)
    search_page_step: int | None = option(_page_step, 1)
    search_required: tuple[str, ...] | None = option(word_list, None)
    search_dates: tuple[str, ...] = option(word_list, ("date", "change_date", "index_date"))
    search_day_first: bool | None = option(yes_or_no, None)
    search_language: tuple[str, ...] = option(_languages, ("en",))
    search_debug: bool = option(_debug_level, False)
    search_parse_debug: bool = option(_debug_level, False)
    search_ref: str = option(single, "")  # unused, as in WWW::Search::Generic
