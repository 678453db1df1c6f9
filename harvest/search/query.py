"""A search's config and arguments, as the requests to send."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote

from harvest.arguments import names_of, parse_options
from harvest.config.files import Config
from harvest.config.secrets import Secrets
from harvest.errors import ConfigError
from harvest.extract.urls import form_escape
from harvest.search.options import SearchOptions

_FORM = "application/x-www-form-urlencoded"


class PageRequest(NamedTuple):
    url: str
    method: str = "GET"
    body: bytes = b""
    content_type: str | None = None
    accept: str | None = None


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
        pairs = [f"{name}={form_escape(value, encoding)}" for name in sorted(parameters) for value in parameters[name]]
        if sends_query:
            pairs.append(options.search_prefix + form_escape(options.query, encoding))
        form = "&".join(pairs)
        if options.search_method == "post":
            return PageRequest(url, "POST", form.encode(encoding), _FORM)
        return PageRequest(f"{url.rstrip('?&')}{'&' if '?' in url.rstrip('?') else '?'}{form}" if form else url)


def _json_value(values: list[str]) -> Any:
    typed = [json.loads(value) if re.fullmatch(r"-?[1-9]\d{0,15}|0|true|false", value) else value for value in values]
    return typed[0] if len(typed) == 1 else typed
