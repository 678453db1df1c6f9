"""The message of a program that has crashed, where a page's text should be."""

import re

_MAX_LENGTH = 600
_CRASH = re.compile(
    r"\b(?:database|sql|mysqli?|server|connection|fatal|critical) error\b|\berror (?:establishing|connecting)"
    r"|(?:could not|cannot|can['’]t|unable to|failed to) connect to|too many connections|\bsqlstate\b"
    r"|traceback \(most recent|uncaught \w*(?:exception|error)| on line \d+",
    re.IGNORECASE,
)


def is_crash_message(text: str, title: str = "") -> bool:
    """An article about such a message names it in its title, or has more to say."""
    return len(text) < _MAX_LENGTH and bool(_CRASH.search(text)) and not _CRASH.search(title)
