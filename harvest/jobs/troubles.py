"""The kinds of a job's trouble, and what to do about each. A public page shows them, so they quote nothing."""

import shlex
import sqlite3
from enum import StrEnum

from harvest.errors import ConfigError, LayoutChangedError, SiteUnavailableError


class Trouble(StrEnum):
    CONFIG = "the config has a mistake"
    TIMEOUT = "it ran out of time"
    STOPPED = "it was stopped before the end"
    STORAGE = "a file cannot be written or read"
    NODE = "its Scrapyd node cannot be used"
    LAYOUT = LayoutChangedError.public_cause
    BAD_NIGHT = "the site has lost much of its content"
    UNAVAILABLE = SiteUnavailableError.public_cause
    GONE = "the page is gone"
    REFUSED = "the site refuses access"
    BUSY = "the site asks for fewer requests"
    SERVER = "the site answers with a server error"
    NO_ANSWER = "the site does not answer"
    OTHER = "it failed"
    OVERDUE = "it has not run in time"
    SOURCES = "a source failed"
    CAPPED = "a limit cut the last run short"
    UNDELIVERED = "an alert is not delivered"


# Each is a sentence, and the command that it leads to.
_ADVICE = {
    Trouble.CONFIG: ("To see where, run:", "status"),
    Trouble.TIMEOUT: ("Raise timeout in [job], or narrow the crawl.", ""),
    Trouble.STOPPED: ("The next call carries on. If it happens again, check the machine's memory.", ""),
    Trouble.STORAGE: ("Check the disk's free space and the permissions. To see which file, run:", "status"),
    Trouble.NODE: ("Start the node, or move the job:", "run {name} --move"),
    Trouble.LAYOUT: ("Look at the page, and mend the config's rules. To see which, run:", "status"),
    Trouble.BAD_NIGHT: ("Look at the site. If it has really changed, publish it with:", "run {name} --accept"),
    Trouble.UNAVAILABLE: ("Open the site, and check its robots.txt. For the cause, run:", "status"),
    Trouble.GONE: ("Find the page's new address, and put it in the config.", ""),
    Trouble.REFUSED: ("Check the login or the key, and whether the site allows crawlers.", ""),
    Trouble.BUSY: ("Raise delay in [options], or every in [job].", ""),
    Trouble.SERVER: ("The fault is the site's, and often passes by itself. If it lasts, tell its owner.", ""),
    Trouble.NO_ANSWER: ("If it lasts, check the config's address, the site's certificate and the network.", ""),
    Trouble.OTHER: ("For the cause and the log, run:", "status"),
    Trouble.OVERDUE: ("Check that cron still calls:", "run"),
    Trouble.SOURCES: ("Its news is missing. To see which source, run:", "status"),
    Trouble.CAPPED: ("Raise max in [options], or take it out, unless you want no more.", ""),
    Trouble.UNDELIVERED: ("Each call tries again. Check notify in [job].", ""),
}
_OF_STATUS = {0: Trouble.NO_ANSWER, 404: Trouble.GONE, 410: Trouble.GONE, 429: Trouble.BUSY}
_OF_STATUS |= dict.fromkeys((401, 403, 407, 451), Trouble.REFUSED)


def advice_for(trouble: str, name: str) -> tuple[str, str]:
    """A sentence, and a command or nothing."""
    sentence, command = _ADVICE.get(trouble, _ADVICE[Trouble.OTHER])  # type: ignore[call-overload]
    return sentence, command and f"harvest {command.format(name=shlex.quote(name))}"


def trouble_of(error: BaseException, status: int | None = None) -> Trouble:
    """`status` is that of the site's last answer, and 0 if none came."""
    # A call that finds nothing due needs none of the crawl.
    from harvest.crawl.verdict import BadRunError

    if isinstance(error, SiteUnavailableError) and status is not None:
        return Trouble.SERVER if status >= 500 else _OF_STATUS.get(status, Trouble.UNAVAILABLE)
    if isinstance(error, BadRunError):
        return Trouble.BAD_NIGHT
    if isinstance(error, ConfigError):
        return Trouble.CONFIG
    if (named := getattr(error, "public_cause", "")) in _ADVICE:
        return Trouble(named)
    is_storage = any(isinstance(each, OSError | sqlite3.Error) for each in (error, error.__cause__))
    return Trouble.STORAGE if is_storage else Trouble.OTHER
