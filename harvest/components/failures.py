"""The ways in which a request ends without a response."""

from scrapy.exceptions import IgnoreRequest


class Unfetchable(IgnoreRequest):
    """Asking again would not help. The message is fit for an error record."""


class Disallowed(Unfetchable):
    """The URL may not be asked for: robots.txt forbids it, unless a subclass says otherwise."""


class Harmful(Disallowed):
    """The run has credentials, and the request looks as if it logs out or changes something."""


class RobotsUnavailable(IgnoreRequest):
    """robots.txt could not be read, which by RFC 9309 forbids the whole host."""


class Interrupted(IgnoreRequest):
    """The run is stopping, and the request was abandoned."""


def describe(error: BaseException) -> str:
    return str(error) or type(error).__name__
