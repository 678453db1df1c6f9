"""One checked description of a run, which the spider hands to the components."""

import re
from base64 import b64encode
from dataclasses import dataclass, field
from typing import Self

from harvest.arguments import parse_options
from harvest.config.content import ContentRules
from harvest.config.files import Config
from harvest.config.login import Login, read_login
from harvest.config.options import CommonOptions
from harvest.config.secrets import Secrets
from harvest.errors import ConfigError
from harvest.extract.urls import authority_of, origins_like

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
# These tell how to answer, and not who is asking.
_PUBLIC_HEADER = re.compile(
    r"accept(-.*)?|user-agent|referer|origin|from|host|dnt|pragma|cache-control|content-type|connection|sec-.*"
    r"|upgrade-insecure-requests|x-requested-with",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class RunConfig:
    options: CommonOptions = field(default_factory=CommonOptions)
    start_url: str = ""  # its host is the only one that gets credentials
    secrets: Secrets = field(default_factory=Secrets)
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    login: Login | None = None
    has_httpauth: bool = False  # Scrapy's HTTPAUTH_USER or HTTPAUTH_PASS is set
    content: ContentRules = field(default_factory=ContentRules)
    sources: tuple["RunConfig", ...] = ()  # of a merge

    @classmethod
    def read(
        cls,
        config: Config,
        options: CommonOptions,
        start_url: str,
        secrets: Secrets,
        httpauth: tuple[str, str] = ("", ""),
    ) -> Self:
        """Check the sections that every spider takes. `httpauth` are Scrapy's user and password."""
        headers, login = _read_headers(config, secrets), read_login(config["login"], secrets)
        secrets.allow(start_url)
        run = cls(
            options, start_url, secrets, headers, login, any(httpauth), parse_options(ContentRules, config["content"])
        )
        for name, value in run.secret_headers.items():
            # The last word is the token of a scheme such as Bearer.
            pairs = [each.strip().partition("=")[::2] for each in value.split(";")]
            for label, secret in pairs if name == "cookie" else [(name, value.rpartition(" ")[2])]:
                secrets.add_if_secret(label, secret)
        for user, password in filter(any, [httpauth, (login.user, login.password) if login else ("", "")]):
            # Many APIs take their key as the user, with no password.
            secrets.add(password or user)
            for encoding in ("utf-8", "latin-1"):
                secrets.add(b64encode(f"{user}:{password}".encode(encoding, "replace")).decode())
        return run

    @property
    def has_credentials(self) -> bool:
        return bool(self.secret_headers or self.login or self.has_httpauth)

    @property
    def secret_headers(self) -> dict[str, str]:
        return {name.lower(): value for name, value in self.headers.items() if not _PUBLIC_HEADER.fullmatch(name)}

    @property
    def is_private(self) -> bool:
        """Whether the site is read with a secret, so that what it answers is not for everyone."""
        is_logged_in = bool(self.login and (self.login.password or self.login.cookies))
        has_secret = is_logged_in or bool(self.secret_headers) or self.has_httpauth or self.secrets.are_in_requests
        return has_secret or any(source.is_private for source in self.sources)

    def hide(self, data: bytes) -> bytes:
        """For what an earlier release has stored or written."""
        for run in (self, *self.sources):
            data = run.secrets.hide_bytes(data)
        return data

    @property
    def site_origins(self) -> frozenset[str]:
        """Where [headers] and HTTP Basic credentials may go."""
        return origins_like(self.start_url)

    @property
    def login_origins(self) -> frozenset[str]:
        """Where the login form may send the password."""
        return self.site_origins | origins_like(self.login.url if self.login else "")

    @property
    def login_authorities(self) -> frozenset[str]:
        return frozenset(map(authority_of, self.login_origins))


def _read_headers(config: Config, secrets: Secrets) -> dict[str, str]:
    headers = {}
    for name, given in config["headers"].items():
        is_public = _PUBLIC_HEADER.fullmatch(name)
        filled = secrets.fill(given, name) if is_public else secrets.fill_credential(given, name, may_be_in_urls=True)
        value = filled.value.strip()
        if not _HEADER_NAME.fullmatch(name) or re.search(r"[\x00-\x1f]", value):
            raise ConfigError(f"{given.place}{name}: a header is written once, on one line, as Name = value")
        headers[name] = value
    return headers
