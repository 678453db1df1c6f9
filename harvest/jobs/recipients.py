"""The Apprise URLs of a job's `notify`."""

import logging
import re
from typing import Any

from harvest.arguments import Given
from harvest.errors import ConfigError


def split_targets(text: str) -> list[str]:
    return [url for url in re.split(r"\s*,\s*(?=\w+://|\$\{)|\s+", text.strip()) if url]


def service_for(url: str) -> Any:
    """None if Apprise cannot use the URL."""
    import apprise

    # Its messages quote URLs and tokens.
    logging.getLogger("apprise").disabled = True
    service = apprise.Apprise()
    if not service.add(url):
        return None
    # A service would refuse an overlong alert every time, and so hold up the later ones.
    for each in service if "overflow=" not in url.lower() else ():
        each.overflow_mode = apprise.OverflowMode.SPLIT
    return service


def check_targets(given: Given) -> None:
    for number, url in enumerate(split_targets(given.value), 1):
        if "${" not in url and not service_for(url):
            raise ConfigError(f"{given.place}notify: target {number} is not a URL that Apprise knows")
