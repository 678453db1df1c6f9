"""A search's config and arguments, as the requests to send."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote, quote_plus

from harvest.arguments import Given, names_of, parse_options
from harvest.errors import ConfigError
from harvest.sites.config import Config
from harvest.sites.options import SearchOptions

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CREDENTIAL = re.compile("key|token|secret|pass|pw|auth|sig|cred", re.IGNORECASE)
_FORM = "application/x-www-form-urlencoded"


class PageRequest(NamedTuple):
    url: str
    method: str = "GET"
    body: bytes = b""
    content_type: str | None = None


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

    def __bool__(self) -> bool:
        return bool(self._values)

    def _spellings(self, value: str) -> set[str]:
        spellings = {value}
        for encoding in ("utf-8", self.encoding):
            with suppress(UnicodeEncodeError):
                data = value.encode(encoding)
                spellings |= {_escape(value, encoding), quote(data), quote(data, ""), quote_plus(data)}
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
        return address + "?" * bool(kept) + "&".join(kept) + "".join(url.partition("#")[1:])


@dataclass(frozen=True)
class SiteQuery:
    options: SearchOptions
    parameters: dict[str, list[str]]
    secrets: Secrets

    @classmethod
    def read(cls, config: Config, arguments: Mapping[str, Any], secrets: Secrets) -> "SiteQuery":
        own = names_of(SearchOptions)
        settings, parameters = {}, {}
        for name, given in config.options_with(arguments).items():
            lower = name.lower()
            # The query is a visitor's text, which must not read the environment.
            given = given if lower == "query" else secrets.expand(given, name)
            if lower.startswith("search_") or name in own or lower == "maximum_to_retrieve":
                settings["max" if lower == "maximum_to_retrieve" else name] = given
            elif lower in own:
                raise ConfigError(
                    f"{given.place}{name}: write {lower} for harvest's own option, or options={name}=... for the site's"
                )
            elif given.value is not None:
                several = given.value if isinstance(given.value, list | tuple) else str(given.value).split("\n")
                parameters[name] = [str(value).strip() for value in several]
        try:
            options = parse_options(SearchOptions, settings)
        except ConfigError as error:
            raise ConfigError(secrets.hide(str(error))) from None
        secrets.encoding = options.search_encoding or "utf-8"
        extra: dict[str, list[str]] = {}
        for name, value in parse_qsl(options.options, keep_blank_values=True):
            extra.setdefault(name, []).append(value)
        return cls(options, parameters | extra, secrets)

    def check(self) -> None:
        options = self.options
        if not options.search_url:
            raise ConfigError("search_url is missing: set it in [options], or give -a search_url=URL")
        if not options.query and (options.search_prefix or "{query}" in options.search_url):
            raise ConfigError("query: the words to search for are missing, as in -a query=pears")
        try:
            self.request()
        except UnicodeEncodeError as error:
            text = self.secrets.hide(error.object)
            raise ConfigError(f"{text!r} cannot be written in the site's encoding, {options.search_encoding}") from None

    def request(self, page: int | None = None) -> PageRequest:
        """The first request, or the one with the page parameter set to `page`."""
        options = self.options
        encoding = options.search_encoding or "utf-8"
        url = options.search_url.partition("#")[0]
        parameters = dict(self.parameters)
        if "{page}" in url:
            url = url.replace("{page}", str(options.search_page_start if page is None else page))
        elif page is not None:
            parameters[options.search_page_param] = [str(page)]
            url = re.sub(rf"(?<=[?&]){re.escape(options.search_page_param)}=[^&]*&?", "", url)
        in_url = "{query}" in url
        url = url.replace("{query}", quote(options.query, "", encoding))
        sends_query = bool(options.query) and (bool(options.search_prefix) or not in_url)

        if options.search_method == "post-json":
            body = {name: _json_value(values) for name, values in parameters.items()}
            body |= {options.search_prefix.removesuffix("="): options.query} if sends_query else {}
            return PageRequest(url, "POST", json.dumps(body).encode(), "application/json")
        pairs = [f"{name}={_escape(value, encoding)}" for name in sorted(parameters) for value in parameters[name]]
        if sends_query:
            pairs.append(options.search_prefix + _escape(options.query, encoding))
        form = "&".join(pairs)
        if options.search_method == "post":
            return PageRequest(url, "POST", form.encode(encoding), _FORM)
        return PageRequest(f"{url.rstrip('?&')}{'&' if '?' in url.rstrip('?') else '?'}{form}" if form else url)


def _escape(value: str, encoding: str) -> str:
    """As WWW::Search does it: every byte but letters and digits."""
    return re.sub(r"[-_.~]", lambda mark: f"%{ord(mark[0]):02X}", quote_plus(value, encoding=encoding))


def _json_value(values: list[str]) -> Any:
    typed = [json.loads(value) if re.fullmatch(r"-?[1-9]\d{0,15}|0|true|false", value) else value for value in values]
    return typed[0] if len(typed) == 1 else typed


def read_headers(config: Config, secrets: Secrets) -> dict[str, str]:
    headers = {}
    for name, given in config["headers"].items():
        value = secrets.expand(given, name).value.strip()
        if not _HEADER_NAME.fullmatch(name) or re.search(r"[\x00-\x1f]", value):
            raise ConfigError(f"{given.place}{name}: a header is written once, on one line, as Name = value")
        headers[name] = value
    return headers
