"""The ways in which a request ends without a response."""

from scrapy import exceptions
from scrapy.exceptions import IgnoreRequest

from harvest.crawl.causes import Cause, Exclusion

_CAUSES = {
    exceptions.CannotResolveHostError: Cause.NO_HOST,
    exceptions.DownloadConnectionRefusedError: Cause.NO_CONNECTION,
    exceptions.DownloadTimeoutError: Cause.TIMEOUT,
    exceptions.DownloadFailedError: Cause.BROKEN_ANSWER,
}


class Unfetchable(IgnoreRequest):
    """It is not retried. The message is fit for an error record."""

    def __init__(self, message: str, cause: Cause) -> None:
        super().__init__(message)
        self.cause = cause


class KeptOut(Unfetchable):
    """The URL may not be asked for."""

    def __init__(self, message: str, rule: Exclusion) -> None:
        super().__init__(message, Cause.FORBIDDEN)
        self.rule = rule


class Interrupted(IgnoreRequest):
    """The run is stopping, and the request was abandoned."""


def describe(error: BaseException) -> str:
    return str(error) or type(error).__name__


def cause_of(error: BaseException) -> Cause:
    if isinstance(error, Unfetchable):
        return error.cause
    return next((cause for kind, cause in _CAUSES.items() if isinstance(error, kind)), Cause.OTHER)
