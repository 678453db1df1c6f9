"""What differs on every visit and means nothing to a reader: tokens, timestamps and timings."""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache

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
_CLOCK = re.compile(r"(?<![\d:])\d\d?:(\d\d)(:\d\d)?")


def stable_text(text: str) -> str:
    return _IN_TEXT.sub("*", text)


@lru_cache(maxsize=1000)
def stable_url(url: str) -> str:
    return _IN_URL.sub("*", url)


def shows_the_time(text: str) -> bool:
    """Whether the text has a clock on it: this minute, in any time zone, with its seconds or with today's date."""
    now = datetime.now(UTC)
    numbers = {int(each) for each in re.findall(r"\b\d{1,4}(?=\b|T|[a-z]{2}\b)", text)}
    has_date = any({day.year, day.day} <= numbers for day in (now + timedelta(days=shift) for shift in (-1, 0, 1)))
    return any(
        (now.minute - int(minute) + 1) % 15 <= 3 and (has_date or seconds) for minute, seconds in _CLOCK.findall(text)
    )


def has_kept_time(old: str, new: str, then: datetime, now: datetime) -> bool:
    """Whether the texts differ only in clocks that showed the time at both moments, in one and the same time zone."""
    if _CLOCK.sub("", old) != _CLOCK.sub("", new):
        return False
    pairs = zip(_CLOCK.finditer(old), _CLOCK.finditer(new), strict=False)
    zones = [(_zone(before, then), _zone(after, now)) for before, after in pairs if before[0] != after[0]]
    return bool(zones) and all(before is not None and before == after for before, after in zones)


def _zone(clock: re.Match[str], moment: datetime) -> int | None:
    """In quarters of an hour, within the twelve hours that some clocks show. None if it is not the time anywhere."""
    shown = 60 * int(clock[0].partition(":")[0]) + int(clock[1])
    quarters, rest = divmod(shown - 60 * moment.hour - moment.minute + 1, 15)
    return quarters % 48 if rest <= 2 else None
