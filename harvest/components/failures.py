"""The ways in which a request ends without a response."""

from scrapy.exceptions import IgnoreRequest


class Unfetchable(IgnoreRequest):
    """Asking again would not help. The message is fit for an error record."""


class Disallowed(Unfetchable):
    """robots.txt forbids the URL."""


class RobotsUnavailable(IgnoreRequest):
    """robots.txt could not be read, which by RFC 9309 forbids the whole host."""


class Interrupted(IgnoreRequest):
    """The run is stopping, and the request was abandoned."""


def describe(error: BaseException) -> str:
    if "DOWNLOAD_MAXSIZE" in str(error) and "decompress" in str(error):
        return "too large when decompressed (the limit is DOWNLOAD_MAXSIZE)"
    return str(error) or type(error).__name__
