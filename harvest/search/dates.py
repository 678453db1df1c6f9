"""Dates as sites write them, into ISO form."""

import logging
import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

logger = logging.getLogger(__name__)

MAX_LENGTH = 100

_ISO = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ]+(\d\d:\d\d(?::\d\d)?)(?:\.\d+)? ?(Z|UTC|[+-]\d\d:?\d\d)?)?")
_RFC_822 = re.compile(r"[A-Z][a-z]{2}, \d\d? [A-Z][a-z]{2} \d{4} [\d:]+ (GMT|[+-]\d{4})")
_CTIME_WITH_OFFSET = re.compile(r"[A-Z][a-z]{2} [A-Z][a-z]{2} \d\d? \d\d:\d\d:\d\d [+-]\d{4} \d{4}")
_DAY_OR_MONTH_FIRST = re.compile(r"(?<![\d/.-])(\d\d?)[/.-](\d\d?)[/.-]\d{2,4}\b")
_YEAR_OR_MONTH = re.compile(r"(?:[^\W\d]+\.?,? )?\d{4}|\d{4}-\d\d")
_HAS_YEAR = re.compile(r"\d{4}|\d+[/.-]\d+[/.-]\d+|'\d\d\b")
_TIME = re.compile(r"\d\d?:\d\d( ?[ap]m)?", re.IGNORECASE)
_WEEKDAY_AND_TIME = re.compile(r"([^\W\d]+)\.?,? (?:[^\W\d]+ )?\d\d?:\d\d\D*")
_LABEL = re.compile(
    r"^(?:(?:last|zuletzt) )?(?:posted|published|updated|modified|created|added|edited|opened|date|datum|fecha|data"
    r"|veröffentlicht|aktualisiert|erstellt|publié|mis à jour|publicado|actualizado|pubblicato|geplaatst|опубликовано)"
    r"(?: (?:on|at|am|le|el|em|il|op))?:? ",
    re.IGNORECASE,
)


class Reading(NamedTuple):
    iso: str
    is_relative: bool = False


class DateReader:
    def __init__(
        self, languages: tuple[str, ...] = ("en",), day_first: bool | None = None, *, warns: bool = True
    ) -> None:
        self._languages = list(languages)
        self._day_first = day_first
        self._warns = warns
        self._warned: set[str] = set()

    def read(self, text: str, now: datetime | None = None, *, page_language: str = "") -> Reading | None:
        """None if the text is no date. A year, or a month of a year, stays as written: ISO would invent the day."""
        if len(text) > MAX_LENGTH:
            return None
        now = (now or datetime.now(UTC).replace(tzinfo=None)).replace(microsecond=0)
        unlabelled = _LABEL.sub("", text)
        reading = self._read(unlabelled, now, self._languages)
        if not reading and (others := _fallback_languages(page_language, self._languages)):
            reading = self._read(unlabelled, now, others)
        if not reading:
            self._warn_once(
                "unread", f"{text!r} is not read as a date; see search_language, or cut it out with date_re"
            )
        return reading

    def _warn_once(self, kind: str, message: str) -> None:
        if kind not in self._warned and self._warns:
            self._warned.add(kind)
            logger.warning("%s", message)

    def _read(self, text: str, now: datetime, languages: list[str]) -> Reading | None:
        if _YEAR_OR_MONTH.fullmatch(text):
            return Reading(text)
        if iso := _read_standard(text):
            return Reading(iso)
        self._warn_if_ambiguous(text)
        # The site's day may have begun before ours, so "5 Jan" on the 4th is not last year's.
        tomorrow = now + timedelta(days=1)
        if iso := self._parse(text, tomorrow, languages, "absolute-time", REQUIRE_PARTS=["day", "month"]):
            return Reading(iso, is_relative=not _HAS_YEAR.search(text))
        if _is_weekday_and_time(text, languages):
            # dateparser takes today's weekday for last week's, so the count starts from tomorrow.
            iso = self._parse(text, tomorrow, languages, "absolute-time")
            if iso and iso[:19] > now.isoformat():
                iso = self._parse(text, now, languages, "absolute-time")
        else:
            iso = self._parse(text, now, languages, "absolute-time" if _TIME.fullmatch(text) else "relative-time")
        if not iso:
            return None
        # "An hour ago" is counted from our clock, so its zone is known.
        is_by_our_clock = re.search(r"T[\d:]+$", iso) and ":" not in text
        return Reading(f"{iso}+00:00" if is_by_our_clock else iso, is_relative=True)

    def _parse(self, text: str, base: datetime, languages: list[str], parser: str, **settings: Any) -> str | None:
        from dateparser.date import DateDataParser

        base = base.replace(second=0)
        settings |= {"RELATIVE_BASE": base, "PREFER_DATES_FROM": "past", "TIMEZONE": "UTC", "PARSERS": [parser]}
        if self._day_first is not None and not re.match(r"\d{4}\D", text):
            settings["DATE_ORDER"] = "DMY" if self._day_first else "MDY"
        with suppress(ValueError, OverflowError):
            moment: datetime | None = DateDataParser(languages, settings=settings).get_date_data(text).date_obj
            if moment:
                has_time = moment.time() not in {datetime.min.time(), base.time()} or ":" in text
                return moment.isoformat(timespec="seconds") if has_time else moment.date().isoformat()
        return None

    def _warn_if_ambiguous(self, text: str) -> None:
        numbers = _DAY_OR_MONTH_FIRST.search(text)
        undecided = self._day_first is None and self._languages == ["en"]
        if undecided and numbers and int(numbers[1]) != int(numbers[2]) and max(map(int, numbers.groups())) <= 12:
            self._warn_once("order", f"the date {text} is read month first; set search_day_first to yes or no")


def _fallback_languages(page_language: str, tried: list[str]) -> list[str]:
    """The page's own language, and English, which themes and forums leave untranslated."""
    from dateparser.data.languages_info import language_order

    codes = dict.fromkeys((page_language.lower().replace("_", "-").partition("-")[0], "en"))
    return [code for code in codes if code in language_order and code not in tried]


def _is_weekday_and_time(text: str, languages: list[str]) -> bool:
    from dateparser.conf import settings
    from dateparser.languages.loader import default_loader

    parts = _WEEKDAY_AND_TIME.fullmatch(text)
    english = (default_loader.get_locale(code).translate(parts[1], settings=settings) for code in languages if parts)
    return any(re.fullmatch(r"(mon|tues|wednes|thurs|fri|satur|sun)day", word.strip()) for word in english)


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
