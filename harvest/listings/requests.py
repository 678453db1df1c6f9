"""A search's config and arguments, as the requests to send."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote

from harvest.arguments import is_given, names_of, parse_options
from harvest.config.files import Config
from harvest.config.secrets import VARIABLE, Secrets
from harvest.errors import ConfigError
from harvest.extract.urls import form_escape
from harvest.listings.options import SearchOptions

DEFAULT_MAX = 500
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
    def read(cls, config: Config, arguments: Mapping[str, Any], secrets: Secrets, default_max: int = 0) -> "SiteQuery":
        """`default_max` holds for a query. A listing is read whole."""
        own = names_of(SearchOptions)
        settings, parameters = {}, {}
        for name, given in config.options_with(arguments).items():
            lower = name.lower()
            # The query is a visitor's text, which must not read the environment.
            if lower.startswith("search_") or name in own or lower == "maximum_to_retrieve":
                given = given if lower == "query" else secrets.fill_option(given, name)
                settings["max" if lower == "maximum_to_retrieve" else name] = given
            elif lower in own:
                raise ConfigError(
                    f"{given.place}{name}: write {lower} for harvest's own option, or options={name}=... for the site's"
                )
            elif given.value is not None:
                given = secrets.fill_parameter(given, name)
                several = given.value if isinstance(given.value, list | tuple) else str(given.value).split("\n")
                parameters[name] = [str(value).strip() for value in several]
        options = parse_options(SearchOptions, settings)
        if default_max and options.query and not is_given(settings, "max"):
            options = replace(options, max=default_max)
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
            request = self.request()
            self.secrets.reveal_url(request.url)
            self.secrets.reveal_body(request.body, request.url, is_json=options.search_method == "post-json")
        except UnicodeEncodeError as error:
            text = self.secrets.hide(error.object)
            raise ConfigError(f"{text!r} cannot be written in the site's encoding, {options.search_encoding}") from None

    def likely_typos(self) -> dict[str, str]:
        """The parameters that are spelled almost like an option, each with that option."""
        own = [name for name in names_of(SearchOptions) if name != "options"]
        sent_on_purpose = dict(parse_qsl(self.options.options, keep_blank_values=True))
        names = (name for name in self.parameters if name not in sent_on_purpose)
        return {name: close[0] for name in names if (close := get_close_matches(name.lower(), own, 1, 0.8))}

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
            members = {name: json.dumps(_json_value(values)) for name, values in parameters.items()}
            if sends_query:
                # The query is a visitor's text, in which ${NAME} must not become a secret.
                members[options.search_prefix.removesuffix("=")] = json.dumps(options.query).replace("${", "\\u0024{")
            body = ", ".join(f"{json.dumps(name)}: {value}" for name, value in members.items())
            return PageRequest(url, "POST", f"{{{body}}}".encode(), "application/json")
        pairs = [f"{name}={_escaped(value, encoding)}" for name in sorted(parameters) for value in parameters[name]]
        if sends_query:
            pairs.append(options.search_prefix + form_escape(options.query, encoding))
        form = "&".join(pairs)
        if options.search_method == "post":
            return PageRequest(url, "POST", form.encode(encoding), _FORM)
        return PageRequest(f"{url.rstrip('?&')}{'&' if '?' in url.rstrip('?') else '?'}{form}" if form else url)


def _escaped(value: str, encoding: str) -> str:
    """A placeholder stays as it is."""
    parts = VARIABLE.split(value)
    return "".join(f"${{{part}}}" if place % 2 else form_escape(part, encoding) for place, part in enumerate(parts))


def _json_value(values: list[str]) -> Any:
    typed = [json.loads(value) if re.fullmatch(r"-?[1-9]\d{0,15}|0|true|false", value) else value for value in values]
    return typed[0] if len(typed) == 1 else typed
