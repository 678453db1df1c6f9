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
_DAY_OR_MONTH_FIRST = re.compile(r"(?<![\d/.-])(\d\d?)[/.-](\d\d?)[/.-]\d{2,4}\b")
_LABEL = re.compile(
    r"^(last )?(posted|published|updated|modified|created|added|edited|opened|date)( on| at)?:? ", re.IGNORECASE
)
_YEAR_OR_MONTH = re.compile(r"(?:[^\W\d]+\.?,? )?\d{4}|\d{4}-\d\d")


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

    def read(self, text: str, now: datetime | None = None) -> Reading | None:
        """None if the text is no date. A year, or a month of a year, stays as written: ISO would invent the day."""
        if len(text) > MAX_LENGTH:
            return None
        reading = self._read(text, now) or self._read(_LABEL.sub("", text), now)
        if not reading:
            self._warn_once(
                "unread", f"{text!r} is not read as a date; see search_language, or cut it out with date_re"
            )
        return reading

    def _warn_once(self, kind: str, message: str) -> None:
        if kind not in self._warned and self._warns:
            self._warned.add(kind)
            logger.warning("%s", message)

    def _read(self, text: str, now: datetime | None) -> Reading | None:
        if _YEAR_OR_MONTH.fullmatch(text):
            return Reading(text)
        if iso := _read_standard(text):
            return Reading(iso)
        self._warn_if_ambiguous(text)
        now = (now or datetime.now(UTC).replace(tzinfo=None)).replace(microsecond=0)
        # The site's day may have begun before ours, so "5 Jan" on the 4th is not last year's.
        iso = self._read_freely(text, now + timedelta(days=1), relative=False)
        if iso:
            return Reading(iso, is_relative=not re.search(r"\d{4}|\d+[/.-]\d+[/.-]\d+", text))
        iso = self._read_freely(text, now, relative=True)
        # "An hour ago" is counted from our clock, so its zone is known.
        is_moment = bool(iso and re.search(r"T[\d:]+$", iso) and ":" not in text)
        return Reading(iso + "+00:00" * is_moment, is_relative=True) if iso else None

    def _read_freely(self, text: str, base: datetime, *, relative: bool) -> str | None:
        from dateparser.date import DateDataParser

        settings: Any = {"RELATIVE_BASE": base.replace(second=0), "PREFER_DATES_FROM": "past", "TIMEZONE": "UTC"}
        settings |= {"PARSERS": ["relative-time"]} if relative else {"PARSERS": ["absolute-time"]}
        if relative and re.fullmatch(r"\d\d?:\d\d( ?[ap]m)?", text, re.IGNORECASE):
            settings["PARSERS"] = ["absolute-time"]
        elif not relative:
            settings["REQUIRE_PARTS"] = ["day", "month"]
        if self._day_first is not None and not re.match(r"\d{4}\D", text):
            settings["DATE_ORDER"] = "DMY" if self._day_first else "MDY"
        with suppress(ValueError, OverflowError):
            moment: datetime | None = DateDataParser(self._languages, settings=settings).get_date_data(text).date_obj
            if moment:
                has_time = moment.time() not in {datetime.min.time(), settings["RELATIVE_BASE"].time()} or ":" in text
                return moment.isoformat(timespec="seconds") if has_time else moment.date().isoformat()
        return None

    def _warn_if_ambiguous(self, text: str) -> None:
        numbers = _DAY_OR_MONTH_FIRST.search(text)
        undecided = self._day_first is None and self._languages == ["en"]
        if undecided and numbers and int(numbers[1]) != int(numbers[2]) and max(map(int, numbers.groups())) <= 12:
            self._warn_once("order", f"the date {text} is read month first; set search_day_first to yes or no")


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
        if re.fullmatch(r"[A-Z][a-z]{2}, \d\d? [A-Z][a-z]{2} \d{4} [\d:]+ (GMT|[+-]\d{4})", text):
            return parsedate_to_datetime(text).isoformat()
    return None
