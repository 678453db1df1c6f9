"""What differs on every visit and means nothing to a reader.

The look of a text only helps to group notices. To discard a difference takes evidence, such as the time of both visits.
"""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache, lru_cache
from typing import Any, NamedTuple

_TOKEN = r"\b(?=[\w-]*\d[\w-]*\d)(?:[0-9a-f]{16,}|[0-9a-f]{8}-[0-9a-f-]{27}|(?=\w*[a-z])(?-i:(?=\w*[A-Z]))\w{20,})\b"
_UNIX_TIME = r"\b1[5-9]\d{8}(?:\d{3}|\d{6}|\d{9}|\.\d+)?\b"
_IN_TEXT = re.compile(
    rf"""{_TOKEN} | {_UNIX_TIME}
    | \b(?:(?:generat|render|serv|load|execut|process|creat|cach)(?:ed|ion|ing)|built|took|quer(?:y|ies)|time)\b
      [^.\d]{{0,30}}(?:\d+[.,]\d+\ ?(?:s|sec(?:ond)?s?)|[\d.,]+\ ?(?:[mµ]s|(?:milli|micro)sec(?:ond)?s?))\b
    | \b(?:generated|rendered)\ in\ \d+\ ?(?:s|sec(?:ond)?s?)\b
    | \b(?:\d+(?:[.,]\d+)?|an?|one)\ (?:sec|min|hour|day|week|month|year)\w*(?:,?\ \d+\ \w+)?\ ago\b | \bjust\ now\b
    | ^\d+\.\d+\ (?:second|minute|hour|day)s$ | ^(?:in\ )?(?:about\ )?\d+\.\d{{3,}}\ ?m?s\b
    | \b\d{{4}}-\d\d-\d\d[T\ ]\d\d:\d\d:\d\d\.\d+""",
    re.IGNORECASE | re.VERBOSE,
)
_IN_URL = re.compile(
    rf"""{_TOKEN} | {_UNIX_TIME} | (?<=[?&=])0\.\d{{6,}}
    | (?<=[?&;])(?:\w*(?:token|nonce|[cx]srf|sectok|nocache|cachebust\w*|timestamp)|_|ts|cb|rnd|rand|random)=[^&;]*""",
    re.IGNORECASE | re.VERBOSE,
)
_CLOCK = re.compile(r"(?<![\d:])(\d\d?):(\d\d)(?::\d\d(?:[.,]\d+)?)?")
_PIECE = re.compile(rf"{_CLOCK.pattern}|\d+|[^\W\d]{{3,}}")
_NUMBER = re.compile(r"\d+")
_ZONES = [timedelta(minutes=15 * quarters) for quarters in range(-48, 57)]
_MAX_AGE_WORDS = 4
_SOME_MOMENT = datetime(2001, 7, 15, 12)


def stable_text(text: str) -> str:
    return _IN_TEXT.sub("*", text)


@lru_cache(maxsize=1000)
def stable_url(url: str) -> str:
    return _IN_URL.sub("*", url)


def stable_query(url: str) -> str:
    """No visitor sees a token in a link's query. One in its path may name another file."""
    path = url.partition("?")[0]
    return path + stable_url(url[len(path) :])


class Sighting(NamedTuple):
    """Some words of a sentence, as they stood at one moment."""

    words: list[str]
    start: int
    end: int
    moment: datetime


def tells_the_time(old: Sighting, new: Sighting, language: str | None) -> bool:
    """Whether both sentences show the time or date of their visit, in one time zone, and the words are part of that."""
    return any(all(_is_time(each, each.moment + zone, language) for each in (old, new)) for zone in _ZONES)


def _is_time(seen: Sighting, local: datetime, language: str | None) -> bool:
    sentence, differing = " ".join(seen.words), " ".join(seen.words[seen.start : seen.end])
    if (stamp := differing.strip(".,()")[:10]).isdecimal() and abs(int(stamp) - seen.moment.timestamp()) < 120:
        return True
    has_date = {local.year, local.day} <= {int(each) for each in _NUMBER.findall(sentence) if len(each) < 5}
    if not (has_date or any(_is_clock(each, local) for each in _CLOCK.finditer(sentence))):
        return False
    parts = {str(each) for each in (local.year, local.year % 100, local.month, local.day)} if has_date else set()
    pieces = list(_PIECE.finditer(differing))
    return (bool(pieces) or differing.lower().strip(".,") in {"am", "pm"}) and all(
        _is_clock(piece, local)
        if piece[1]
        else piece[0].lstrip("0") in parts or (piece[0].isalpha() and _parsed(piece[0], language, "absolute-time"))
        for piece in pieces
    )


def _is_clock(clock: re.Match[str], local: datetime) -> bool:
    behind = 60 * (local.hour - int(clock[1])) + local.minute - int(clock[2])
    return (behind + 1) % (12 * 60) <= 3


def has_aged(old: Sighting, new: Sighting, language: str | None) -> bool:
    """Whether the words are an age that names the same moment at both visits, as "3h ago" and later "yesterday" do."""
    if not ((before := _age(old, language)) and (after := _age(new, language))):
        return False
    (age, unit), (new_age, new_unit), passed = before, after, new.moment - old.moment
    return new_age > age and abs(age + passed - new_age) < unit + new_unit


def _age(seen: Sighting, language: str | None) -> tuple[timedelta, timedelta] | None:
    """The age that the words tell with their neighbours, and its unit."""
    for size in range(max(seen.end - seen.start, 1), _MAX_AGE_WORDS + 1):
        for start in range(max(seen.end - size, 0), seen.start + 1):
            text = " ".join(seen.words[start : start + size]).strip(".,;:()[]")
            # With 1 for its number, the text gives its unit. A duration such as "2 days" lies in the future.
            moment = _parsed(_NUMBER.sub("1", text), language, "relative-time") if len(text) < 40 else None
            if moment and moment <= _SOME_MOMENT and ":" not in text:
                unit, number = _SOME_MOMENT - moment, _NUMBER.search(text)
                return unit * min(int(number[0]) if number else 1, 10_000), unit or timedelta(minutes=1)
    return None


@lru_cache(maxsize=10_000)
def _parsed(text: str, language: str | None, parser: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        moment: datetime | None = _parser(language, parser).get_date_data(text).date_obj
        return moment and moment.replace(tzinfo=None)
    return None


@cache
def _parser(language: str | None, parser: str) -> Any:
    from dateparser.data import language_order
    from dateparser.date import DateDataParser

    code = (language or "").lower().partition("-")[0]
    # A page that names no language is tried in the most common ones.
    languages = [code, "en"] if code in language_order else language_order[:8]
    settings = {"PARSERS": [parser], "RELATIVE_BASE": _SOME_MOMENT, "PREFER_DATES_FROM": "future"}
    return DateDataParser(languages=list(dict.fromkeys(languages)), settings=settings)
