"""One checked description of a run, which the spider hands to the components."""

import re
from dataclasses import dataclass, field
from typing import Self

from harvest.config.files import Config
from harvest.config.login import Login, read_login
from harvest.config.options import CommonOptions
from harvest.config.secrets import Secrets
from harvest.errors import ConfigError
from harvest.extract.urls import authority_of, normalise, origin_of

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


@dataclass(frozen=True)
class RunConfig:
    options: CommonOptions = field(default_factory=CommonOptions)
    start_url: str = ""  # its host is the only one that gets credentials
    secrets: Secrets = field(default_factory=Secrets)
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    login: Login | None = None
    has_httpauth: bool = False  # Scrapy's HTTPAUTH_USER or HTTPAUTH_PASS is set

    @classmethod
    def read(
        cls, config: Config, options: CommonOptions, start_url: str, secrets: Secrets, *, has_httpauth: bool = False
    ) -> Self:
        """Check the sections that every spider takes."""
        headers, login = _read_headers(config, secrets), read_login(config["login"], secrets)
        return cls(options, start_url, secrets, headers, login, has_httpauth)

    @property
    def has_credentials(self) -> bool:
        return bool(self.headers or self.login or self.has_httpauth)

    @property
    def site_origins(self) -> frozenset[str]:
        """Where [headers] and HTTP Basic credentials may go."""
        return _origins_of(self.start_url)

    @property
    def login_origins(self) -> frozenset[str]:
        """Where the login form may send the password."""
        return self.site_origins | _origins_of(self.login.url if self.login else "")

    @property
    def login_authorities(self) -> frozenset[str]:
        return frozenset(map(authority_of, self.login_origins))


def _origins_of(url: str) -> frozenset[str]:
    """The URL's own, and the same over https."""
    plain = normalise(url)
    return frozenset({origin_of(url).lower(), origin_of(plain), f"https://{authority_of(plain)}"} if plain else ())


def _read_headers(config: Config, secrets: Secrets) -> dict[str, str]:
    headers = {}
    for name, given in config["headers"].items():
        value = secrets.expand(given, name).value.strip()
        if not _HEADER_NAME.fullmatch(name) or re.search(r"[\x00-\x1f]", value):
            raise ConfigError(f"{given.place}{name}: a header is written once, on one line, as Name = value")
        headers[name] = value
    return headers
