"""Dates as sites write them, into ISO form. One that could be read in two ways is not read at all."""

import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from email.utils import parsedate_to_datetime
from functools import lru_cache
from importlib import import_module
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo, available_timezones

logger = logging.getLogger(__name__)

MAX_LENGTH = 100

_ISO = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ]+(\d\d:\d\d(?::\d\d)?)(?:\.\d+)? ?(Z|UTC|[+-]\d\d:?\d\d)?)?")
_RFC_822 = re.compile(r"[A-Z][a-z]{2}, \d\d? [A-Z][a-z]{2} \d{4} [\d:]+ (GMT|UTC?|[ECMP][SD]T|[+-]\d{4})")
_CTIME_WITH_OFFSET = re.compile(r"[A-Z][a-z]{2} [A-Z][a-z]{2} \d\d? \d\d:\d\d:\d\d [+-]\d{4} \d{4}")
# A day and a month in figures, in either order. The groups are both numbers, with the year if there is one.
_IN_FIGURES = re.compile(
    r"(?<![\d/.:+-])(\d\d?)(?=/\d\d?(?![\d/])|\.\d\d?\.(?!\d)|([/.-]) ?\d\d?\2 ?(?:\d{4}|\d\d)(?!:?\d))"
    r"[/.-] ?(\d\d?)(?:\2 ?(\d{4}|\d\d)|\.)?"
)
_ZONE_NAME = re.compile(r"(?<=[\dMm]) \(?(?![AP]M)([A-Z]{2,5})\)?$")
# In English these mean what they do in North America, though other zones share some of the names.
_AMERICAN_ZONES = {"E": "America/New_York", "C": "America/Chicago", "M": "America/Denver", "P": "America/Los_Angeles"}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = "|".join([*_MONTHS, "january|february|march|april|june|july|august|september|october|november|december"])
_ENGLISH_DAY = re.compile(
    rf"(?:(?P<month>{_MONTH}) (?P<day>\d\d?)|(?P<day_before>\d\d?) (?P<month_after>{_MONTH})),? (?P<year>[12]\d{{3}})"
)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_YEAR_OR_MONTH = re.compile(r"(?:[^\W\d]+\.?,? )?\d{4}|\d{4}-\d\d")
_HAS_YEAR = re.compile(r"\d{4}|\d+[/.-]\d+[/.-]\d+|'\d\d\b|\d [^\W\d]+\.? \d\d \d\d?:")
_TIME = re.compile(r"\d\d?:\d\d( ?[ap]m)?", re.IGNORECASE)
_WEEKDAY_AND_TIME = re.compile(r"([^\W\d]+)\.?,? (?:[^\W\d]+ )?\d\d?:\d\d\D*")
_LABEL = re.compile(
    r"^(?:(?:last|zuletzt) )?(?:posted|published|updated|modified|created|added|edited|opened|date|datum|fecha|data"
    r"|veröffentlicht|aktualisiert|erstellt|publié|mis à jour|publicado|actualizado|pubblicato|geplaatst|опубликовано)"
    r"(?: (?:on|at|am|le|el|em|il|op))?:? ",
    re.IGNORECASE,
)


class DateReading(NamedTuple):
    iso: str
    is_relative: bool = False


class _Ambiguous(Exception):
    """Its message says which option decides."""


class DateReader:
    def __init__(
        self,
        languages: tuple[str, ...] = ("en",),
        day_first: bool | None = None,
        zone: ZoneInfo | None = None,
        *,
        warns: bool = True,
    ) -> None:
        self._languages = list(languages)
        self._day_first = day_first
        self._zone = zone
        self._warns = warns
        self._warned: set[str] = set()
        self._orders_seen: set[bool] = set()

    def note_order(self, texts: Iterable[str]) -> None:
        """A date such as 24/09/2026 shows which of the numbers is the day in the site's other dates."""
        for numbers in filter(None, map(_figures_of, texts)):
            if (int(numbers[1]) > 12) != (int(numbers[3]) > 12):
                self._orders_seen.add(int(numbers[1]) > 12)

    def is_day_first(self, page_language: str) -> bool | None:
        """By the option, the dates seen so far, or the language. None if nothing decides."""
        if self._day_first is not None:
            return self._day_first
        if self._orders_seen:
            return None if len(self._orders_seen) > 1 else True in self._orders_seen
        return {"DMY": True, "MDY": False}.get(self._order_of_language(page_language))

    def _order_of_language(self, page_language: str) -> str:
        code, *regions = re.split("[-_]", page_language.lower())
        if self._languages != ["en"] and code != self._languages[0]:
            code, regions = self._languages[0], []
        language = _language_data(code)
        regional = language.get("locale_specific", {}).get(f"{code}-{''.join(regions[-1:]).upper()}", {})
        # English is written both ways, so only its region tells.
        return str(regional.get("date_order") or ("" if code == "en" else language.get("date_order", "")))

    def read(self, text: str, now: datetime | None = None, *, page_language: str = "") -> DateReading | None:
        """None if the text is no date. A year, or a month of a year, stays as written: ISO would invent the day."""
        if len(text) > MAX_LENGTH:
            return None
        now = (now or datetime.now(self._zone or UTC).replace(tzinfo=None)).replace(microsecond=0)
        try:
            reading = self._read_with_zone(_LABEL.sub("", text), now, page_language)
        except _Ambiguous as doubt:
            self._warn_once(str(doubt), f"{text!r} gives no date, as {doubt}")
            return None
        if not reading:
            self._warn_once("", f"{text!r} is not read as a date; see search_language, or cut it out with date_re")
        return reading

    def _warn_once(self, kind: str, message: str) -> None:
        if kind not in self._warned and self._warns:
            self._warned.add(kind)
            logger.warning("%s", message)

    def _read_with_zone(self, text: str, now: datetime, page_language: str) -> DateReading | None:
        if _YEAR_OR_MONTH.fullmatch(text):
            return DateReading(text)
        if iso := _read_standard(text):
            return DateReading(_in_zone(iso, self._zone))
        named = _ZONE_NAME.search(text) if ":" in text else None
        local = named and self._read(text[: named.start()], now, page_language)
        if named and local and (zone := self._zone_called(named[1], datetime.fromisoformat(local.iso), page_language)):
            return local._replace(iso=datetime.fromisoformat(_in_zone(local.iso, zone)).astimezone(UTC).isoformat())
        reading = self._read(text, now, page_language)
        return reading and reading._replace(iso=_in_zone(reading.iso, self._zone))

    def _zone_called(self, name: str, moment: datetime, page_language: str) -> tzinfo | None:
        """None for a name that is left to dateparser, as the time zone database lacks it."""
        if self._zone and moment.replace(tzinfo=self._zone).tzname() == name:
            return self._zone
        is_american = re.fullmatch("[ECMP][SD]?T", name) and page_language.lower()[:2] in {"", "en"}
        if is_american and len(name) == 2:
            return ZoneInfo(_AMERICAN_ZONES[name[0]])
        offsets = _offsets_called(name, moment.year, _AMERICAN_ZONES[name[0]] if is_american else None)
        if len(offsets) > 1:
            raise _Ambiguous(f"several time zones are called {name}; name the site's in search_timezone")
        return timezone(min(offsets)) if offsets else None

    def _read(self, text: str, now: datetime, page_language: str) -> DateReading | None:
        # Themes and forums leave English untranslated.
        own = [code for code in re.split("[-_]", page_language.lower())[:1] if _language_data(code)]
        languages = [*dict.fromkeys([*(each for each in self._languages if each != "en"), *own, "en"])]
        if languages == ["en"] and (day := _read_english_day(text)):
            return DateReading(day)
        # The site's day may have begun before ours, so "5 Jan" on the 4th is not last year's.
        tomorrow = now + timedelta(days=1)
        if numbers := _figures_of(text):
            return self._read_figures(numbers, tomorrow, languages, page_language)
        # In Spanish, "mar" is both Tuesday and March.
        first, _, rest = text.partition(" ")
        is_weekday = first.lower().rstrip(".,") in _weekdays_of(tuple(languages))
        for dated in [rest, text] if is_weekday else [text]:
            if iso := self._parse(dated, tomorrow, languages, "absolute-time", REQUIRE_PARTS=["day", "month"]):
                return DateReading(iso, is_relative=not _HAS_YEAR.search(text))
        if is_weekday and _WEEKDAY_AND_TIME.fullmatch(text):
            # dateparser takes today's weekday for last week's, so the count starts from tomorrow.
            iso = self._parse(text, tomorrow, languages, "absolute-time")
            if iso and iso[:19] > now.isoformat():
                iso = self._parse(text, now, languages, "absolute-time")
        else:
            iso = self._parse(text, now, languages, "absolute-time" if _TIME.fullmatch(text) else "relative-time")
        if not iso:
            return None
        # "An hour ago" is counted from our clock, so its zone is known.
        return DateReading(iso if _TIME.search(text) else _in_zone(iso, self._zone or UTC), is_relative=True)

    def _read_figures(
        self, numbers: re.Match[str], latest: datetime, languages: list[str], page_language: str
    ) -> DateReading | None:
        first, second, year = int(numbers[1]), int(numbers[3]), numbers[4]
        if year and len(year) == 2 and self._day_first is None and self._order_of_language(page_language) == "YMD":
            year, first, second, is_day_first = numbers[1].zfill(2), second, int(year), False
        elif first == second or max(first, second) > 12:
            is_day_first = first > 12
        elif (order := self.is_day_first(page_language)) is None:
            raise _Ambiguous("either number could be the day; set search_day_first to yes or no")
        else:
            is_day_first = order
        month, day = (second, first) if is_day_first else (first, second)
        if not (found := _day_of(year, month, day, latest.date())):
            return None
        before, after = numbers.string[: numbers.start()], numbers.string[numbers.end() :]
        # Words without figures are a weekday or a label.
        clock = " ".join(each.strip(" ,-") for each in (before, after) if re.search(r"\d", each))
        iso = self._parse(f"{found} {clock}", latest, languages, "absolute-time", DATE_ORDER="YMD") if clock else found
        return DateReading(iso, is_relative=not year) if iso else None

    def _parse(self, text: str, base: datetime, languages: list[str], parser: str, **settings: Any) -> str | None:
        from dateparser.date import DateDataParser

        base = base.replace(second=0)
        settings |= {"RELATIVE_BASE": base, "PREFER_DATES_FROM": "past", "TIMEZONE": "UTC", "PARSERS": [parser]}
        with suppress(ValueError, OverflowError):
            moment: datetime | None = DateDataParser(languages, settings=settings).get_date_data(text).date_obj
            if moment:
                has_time = moment.time() not in {datetime.min.time(), base.time()} or _TIME.search(text)
                return moment.isoformat(timespec="seconds") if has_time else moment.date().isoformat()
        return None


def _figures_of(text: str) -> re.Match[str] | None:
    """Beside a year of its own, such figures are a time."""
    numbers = _IN_FIGURES.search(text[:MAX_LENGTH])
    return numbers if numbers and not re.search(r"(?<![+-])\b\d{4}\b", text.replace(numbers[0], " ")) else None


def _day_of(year: str | None, month: int, day: int, latest: date) -> str | None:
    """Without a year, the last such day."""
    years = [datetime.strptime(year, "%y").year if len(year) == 2 else int(year)] if year else None
    for each in years or range(latest.year, latest.year - 8, -1):
        with suppress(ValueError):
            if (found := date(each, month, day)) <= latest or year:
                return found.isoformat()
    return None


def _in_zone(iso: str, zone: tzinfo | None) -> str:
    """A day stays a day, and a time that names its zone stays in that one."""
    is_local = zone and re.search(r"T[\d:]+$", iso)
    return datetime.fromisoformat(iso).replace(tzinfo=zone).isoformat() if is_local else iso


@lru_cache(maxsize=64)
def _offsets_called(name: str, year: int, only_in: str | None) -> set[timedelta]:
    zones = map(ZoneInfo, [only_in] if only_in else available_timezones())
    seasons = (datetime(year, month, 15, tzinfo=zone) for zone in zones for month in (1, 7))
    return {each.utcoffset() or timedelta() for each in seasons if each.tzname() == name}


@lru_cache(maxsize=256)
def _language_data(code: str) -> dict[str, Any]:
    from dateparser.data.languages_info import language_order

    return import_module(f"dateparser.data.date_translation_data.{code}").info if code in language_order else {}


@lru_cache(maxsize=64)
def _weekdays_of(languages: tuple[str, ...]) -> set[str]:
    return {word.lower() for code in languages for day in _WEEKDAYS for word in _language_data(code).get(day, ())}


def _read_english_day(text: str) -> str | None:
    """The commonest way to write a date, for which dateparser takes a millisecond."""
    if parts := _ENGLISH_DAY.fullmatch(text.lower()):
        with suppress(ValueError):
            month = _MONTHS.index((parts["month"] or parts["month_after"])[:3]) + 1
            return date(int(parts["year"]), month, int(parts["day"] or parts["day_before"])).isoformat()
    return None


def _read_standard(text: str) -> str | None:
    """Unix time, ISO 8601 and RFC 822, which spare the half second that dateparser takes to load."""
    with suppress(ValueError):
        if re.fullmatch(r"\d{10}(\d{3})?", text):
            return datetime.fromtimestamp(int(text[:10]), UTC).isoformat()
        if re.fullmatch(r"(19|20)\d{6}", text):
            return date.fromisoformat(text).isoformat()
        if parts := _ISO.fullmatch(re.sub(r"[年月년월] ?", "-", text).rstrip("日일")):
            day = date(int(parts[1]), int(parts[2]), int(parts[3])).isoformat()
            zone = (parts[5] or "").replace("UTC", "Z")
            return datetime.fromisoformat(f"{day}T{parts[4]}{zone}").isoformat() if parts[4] else day
        if _RFC_822.fullmatch(text):
            return parsedate_to_datetime(text).isoformat()
        if _CTIME_WITH_OFFSET.fullmatch(text):
            _, month, day, clock, offset, year = text.split()
            return parsedate_to_datetime(f"{day} {month} {year} {clock} {offset}").isoformat()
    return None
