"""Values that come from the environment, and must reach no log or record."""

import os
import re
from contextlib import suppress
from urllib.parse import quote, quote_plus

from harvest.arguments import Given
from harvest.errors import ConfigError
from harvest.extract.urls import form_escape

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_CREDENTIAL = re.compile("key|token|secret|pass|pw|auth|sig|cred", re.IGNORECASE)


class Secrets:
    """Fills in ${NAME} from the environment, and takes the values out of messages again."""

    def __init__(self, *, required: bool = True) -> None:
        self._required = required
        self._values: dict[str, str] = {}
        self.encoding = "utf-8"  # of the site's URLs

    def expand(self, given: Given, key: str) -> Given:
        def value_of(variable: re.Match[str]) -> str:
            value = os.environ.get(variable[1], "").strip()
            if not value and self._required:
                raise ConfigError(f"{given.place}{key}: the environment variable {variable[1]} is not set")
            self._values[value] = variable[0]
            return value or variable[0]

        return given._replace(value=_VARIABLE.sub(value_of, given.value)) if isinstance(given.value, str) else given

    def add(self, value: str, name: str) -> None:
        """Hide a value that came from elsewhere, as `name`."""
        if value:
            self._values.setdefault(value, name)

    def __bool__(self) -> bool:
        return bool(self._values)

    def _spellings(self, value: str) -> set[str]:
        spellings = {value}
        for encoding in ("utf-8", self.encoding):
            with suppress(UnicodeEncodeError):
                data = value.encode(encoding)
                spellings |= {form_escape(value, encoding), quote(data), quote(data, ""), quote_plus(data)}
        return spellings

    def hide(self, text: str) -> str:
        names = {each: name for value, name in self._values.items() if value for each in self._spellings(value)}
        # A short value is hidden only as a word of its own, or it would garble every line.
        patterns = [re.escape(each) if len(each) > 3 else rf"\b{re.escape(each)}\b" for each in names]
        return re.sub("|".join(sorted(patterns, key=len, reverse=True)) or "(?!)", lambda found: names[found[0]], text)

    def without_credentials(self, url: str) -> str:
        """Sites repeat a search's parameters in their links. Those that are no credentials may be needed there."""
        address, _, query = url.partition("#")[0].partition("?")
        pairs = query.split("&")
        kept = [pair for pair in pairs if (hidden := self.hide(pair)) == pair or not _CREDENTIAL.search(hidden)]
        if kept == pairs:
            return url
        return (f"{address}?{'&'.join(kept)}" if kept else address) + "".join(url.partition("#")[1:])
