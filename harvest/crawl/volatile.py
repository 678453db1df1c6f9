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
