"""The arguments of the spiders that yield hits."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from harvest.arguments import one_of, option, parse_options, single, whole_number, word_list, yes_or_no
from harvest.config.files import Config
from harvest.config.options import CommonOptions, web_url
from harvest.config.secrets import Secrets
from harvest.errors import ConfigError
from harvest.extract.ntv import codec_for
from harvest.listings.dates import DateReader


def _encoding(value: Any) -> str:
    try:
        return codec_for(single(value))
    except ConfigError as error:
        raise ValueError(error) from error


def _languages(value: Any) -> tuple[str, ...]:
    from dateparser.data.languages_info import language_order

    return tuple(map(one_of(language_order), word_list(value)))


def _zone(value: Any) -> ZoneInfo:
    known = {name.lower(): name for name in available_timezones()}
    if name := known.get(single(value).lower()):
        return ZoneInfo(name)
    raise ValueError(f"{value!r} is not a time zone such as Europe/Berlin or UTC")


def _url_or_path(value: Any) -> str:
    return web_url(value) if "://" in str(value) else single(value)


def _page_step(value: Any) -> int | None:
    return None if str(value).lower() == "rows" else whole_number(1)(value)


def _debug_level(value: Any) -> bool:
    return int(value) > 0 if str(value).isdigit() else yes_or_no(value)


@dataclass(frozen=True, kw_only=True)
class HitOptions(CommonOptions):
    max: int = option(whole_number(0), 0)
    keep_hits: int = option(whole_number(0), 100)
    stop_at_known: bool = option(yes_or_no, False)

    def __post_init__(self) -> None:
        if self.stop_at_known and not self.state:
            raise ConfigError("stop_at_known needs state, the folder that knows the hits")


@dataclass(frozen=True, kw_only=True)
class DateOptions:
    search_dates: tuple[str, ...] = option(word_list, ("date", "change_date", "index_date"))
    search_day_first: bool | None = option(yes_or_no, None)
    search_language: tuple[str, ...] = option(_languages, ("en",))
    search_timezone: ZoneInfo | None = option(_zone, None)

    def date_reader(self) -> DateReader:
        return DateReader(self.search_language, self.search_day_first, self.search_timezone)


@dataclass(frozen=True, kw_only=True)
class MergeOptions(HitOptions):
    query: str = option(single, "")
    order: str = option(one_of(("auto", "date", "rank")), "auto")


@dataclass(frozen=True, kw_only=True)
class FeedOptions(HitOptions, DateOptions):
    url: str = option(_url_or_path, "")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.url:
            raise ConfigError("url: the feed's URL or path is missing, as in -a url=https://example.org/feed.xml")


@dataclass(frozen=True, kw_only=True)
class SearchOptions(HitOptions, DateOptions):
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
    search_debug: bool = option(_debug_level, False)
    search_parse_debug: bool = option(_debug_level, False)
    search_ref: str = option(single, "")  # unused, as in WWW::Search::Generic


def read_feed_options(config: Config, arguments: Mapping[str, Any], secrets: Secrets) -> FeedOptions:
    given = {name: secrets.fill_option(value, name) for name, value in config.options_with(arguments).items()}
    return parse_options(FeedOptions, given)
