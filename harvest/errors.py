"""Every failure that harvest reports to its caller."""

import re
from collections.abc import Iterable

_PASSWORD = re.compile(r"(://[^\s:/]*:)(?!\d+/)\S*@")


class HarvestError(Exception):
    """The job could not be done. The message names the place and the cause."""

    exit_status = 1
    # What a public page may say of it, as the message may quote a config
    public_cause = ""

    def __str__(self) -> str:
        return f"{self.public_cause}: " * bool(self.public_cause) + without_password(super().__str__())


class ConfigError(HarvestError):
    """A bad argument or config, found before the first request."""

    exit_status = 2


class LayoutChangedError(HarvestError):
    """The site answered, but the config's rules no longer fit its pages."""

    public_cause = "the layout changed"


class SiteUnavailableError(HarvestError):
    """The site gave no usable answer."""

    public_cause = "the site is down or forbids it"


def without_password(text: str) -> str:
    """With *** for the password of each URI in the text."""
    return _PASSWORD.sub(r"\1***@", text)


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the likely one, or else all of them."""
    from difflib import get_close_matches

    choices = sorted(known)
    if close := get_close_matches(name.lower(), choices, n=1, cutoff=0.7):
        return f"did you mean {close[0]}?"
    return f"use one of: {', '.join(choices)}"
