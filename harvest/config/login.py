"""A config's [login] section, and the cookies.txt file that it may name."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import unquote

from harvest.arguments import Given, option, parse_options, single
from harvest.config.ini import ConfigSection
from harvest.config.options import web_url
from harvest.config.secrets import Secrets
from harvest.errors import ConfigError
from harvest.extract.patterns import Pattern
from harvest.textfiles import read_text

_HTTP_ONLY = "#HttpOnly_"
_COOKIE_LINE = re.compile(
    r"(\S+)\s+(TRUE|FALSE)\s+(/\S*)\s+(TRUE|FALSE)[ \t](?: *(-?\d{1,20})(?:\.\d*)?)?[ \t]+(\S+)(?:[ \t]+(.*))?",
    re.IGNORECASE,
)


class SavedCookie(NamedTuple):
    domain: str
    has_subdomains: bool
    path: str
    is_secure: bool
    expires: int | None  # None for one that ends with the browser's session
    name: str
    value: str
    is_http_only: bool


def read_cookie_file(path: str) -> tuple[SavedCookie, ...]:
    """The Netscape format that curl, wget and browser extensions write. Messages never quote a line."""
    cookies = []
    for number, written in enumerate(read_text(path).split("\n"), 1):
        line = written.strip().removeprefix(_HTTP_ONLY)
        if not line or line.startswith("#"):
            continue
        if not (found := _COOKIE_LINE.fullmatch(line)) or re.search(r"[\x00-\x08\x0a-\x1f]", line):
            raise ConfigError(f"{path}:{number}: not a line of a cookies.txt file (Netscape format, seven columns)")
        domain, subdomains, folder, secure, expires, name, value = found.groups("")
        cookies.append(
            SavedCookie(
                # wget writes the port too.
                re.sub(r"^([^:]*|\[.*\]):\d+$", r"\1", domain).lower().lstrip("."),
                subdomains.upper() == "TRUE",
                folder,
                secure.upper() == "TRUE",
                max(int(expires or 0), 0) or None,
                name,
                value,
                _HTTP_ONLY in written,
            )
        )
    if not cookies:
        raise ConfigError(f"{path}: holds no cookie")
    return tuple(cookies)


def _selector(value: Any) -> str:
    import turbohtml

    try:
        turbohtml.parse("").select(single(value))
    except ValueError as error:
        raise ValueError(f"{value!r} is not a CSS selector: {error}") from error
    return single(value)


def _patterns(value: Any) -> tuple[Pattern, ...]:
    return tuple(Pattern(line, f"the pattern {line}") for line in map(str.strip, value.split("\n")) if line)


def _fields(given: Given, secrets: Secrets) -> dict[str, str]:
    """Variables are filled in last, as their values may hold any character."""
    fields = {}
    for pair in filter(str.strip, re.split(r"\n|&(?=[^&=\s]+=)", given.value)):
        name, equals, value = map(str.strip, pair.partition("="))
        if not (name and equals):
            raise ConfigError(f"{given.place}fields: write each as name=value, on a line of its own or joined by &")
        fields[unquote(name)] = secrets.fill_credential(given._replace(value=unquote(value)), "fields").value
    return fields


@dataclass(frozen=True, kw_only=True, repr=False)
class _Keys:
    user: str = option(single, "")
    password: str = option(single, "")
    url: str = option(web_url, "")
    form_css: str = option(_selector, "")
    fields: dict[str, str] | None = option(dict, None)
    logged_in_css: str = option(_selector, "")
    follow: tuple[Pattern, ...] = option(_patterns, ())
    cookies: str = option(single, "")


@dataclass(frozen=True, kw_only=True, repr=False)
class Login(_Keys):
    saved_cookies: tuple[SavedCookie, ...] = field(default=())

    @property
    def is_basic(self) -> bool:
        return bool(self.user or self.password) and not self.url

    @property
    def uses_cookies(self) -> bool:
        return bool(self.url or self.cookies)


def _filled(name: str, given: Given, secrets: Secrets) -> Given:
    if name.lower() == "fields":
        return given._replace(value=_fields(given, secrets))
    is_sent = name.lower() in {"user", "password"}
    return secrets.fill_credential(given, name) if is_sent else secrets.fill_option(given, name)


def read_login(section: ConfigSection, secrets: Secrets) -> Login | None:
    if not section:
        return None
    given = {name: _filled(name, each, secrets) for name, each in section.items()}
    keys = parse_options(_Keys, given)
    if fault := _fault_of(keys):
        raise ConfigError(f"{section.place}[login] {fault}")
    return Login(**vars(keys), saved_cookies=read_cookie_file(keys.cookies) if keys.cookies else ())


def _fault_of(keys: _Keys) -> str | None:
    if keys.cookies and (keys.user or keys.password):
        return "takes either cookies, or user and password"
    if keys.cookies and keys.url:
        return "url is the page of the form for user and password, so it has no use with cookies"
    if (keys.url or keys.user) and not keys.password:
        return "password is missing; write password = ${NAME} to take it from the environment"
    if (keys.form_css or keys.fields) and not keys.url:
        return "form_css and fields need url, the page with the form"
    if keys.password and not (keys.url or keys.user):
        return "user is missing"
    if keys.logged_in_css and not (keys.password or keys.cookies):
        return "logged_in_css needs user and password, or cookies"
    return None
