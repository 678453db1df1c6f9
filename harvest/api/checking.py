"""The audit of a site, a folder of built files or a stored crawl."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from harvest.audit.address import Address, find_address
from harvest.audit.auditing import Audit
from harvest.audit.folders import audit_folder
from harvest.audit.history import audit_stored
from harvest.audit.ignoring import IgnoreList
from harvest.audit.registry import Rules, load_rules
from harvest.audit.rules.references import is_loopback
from harvest.config.files import load_config
from harvest.config.options import start_url
from harvest.crawl.folder import Folder
from harvest.errors import ConfigError
from harvest.storage.crawls import open_crawl
from harvest.storage.runs import FILE_NAME

_REDIS_SCHEMES = ("redis://", "rediss://", "unix://")
# Faults, however many, are findings and no failed run.
_DEFAULTS = {"max": "0", "max_loss": "100", "sitemap": "auto"}
_FULL_SPEED = {"delay": "0", "concurrency": "16"}


def check(
    target: str | PathLike[str],
    *,
    base_url: str | None = None,
    external: bool = False,
    ignore: str | PathLike[str] | None = None,
    rules: str | Iterable[str] = (),
    host: str | None = None,
    settings: Mapping[str, Any] | None = None,
    **arguments: Any,
) -> list[dict[str, Any]]:
    """The findings, worst first, as `harvest check --json` gives them. `arguments` are those of the site spider."""
    loaded = load_rules([rules] if isinstance(rules, str) else list(rules))
    accepted = IgnoreList(str(ignore) if ignore else None, loaded)
    given = {"external": "check"} if external else {}
    given |= {name: value for name, value in arguments.items() if value is not None}
    audit = Check(str(target), loaded, accepted, base_url, host, given, dict(settings or {})).audit()
    return [finding.as_record() for finding in audit.findings()]


@dataclass
class Check:
    target: str
    rules: Rules
    accepted: IgnoreList
    base_url: str | None = None
    host: str | None = None  # the start URL, where Redis holds several crawls
    arguments: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    is_gate: bool = False  # it fails on new findings, which then stay new
    on_progress: Callable[[int], object] = lambda count: None

    @property
    def is_stored(self) -> bool:
        return self.target.startswith(_REDIS_SCHEMES) or Path(self.target, FILE_NAME).expanduser().is_file()

    @property
    def has_history(self) -> bool:
        return self.is_stored or "state" in self._given()

    def _given(self) -> set[str]:
        return {*load_config(self.arguments.get("config")).options_with({}), *self.arguments}

    def audit(self) -> Audit:
        needs_crawl = self.arguments or self.settings
        if self.is_stored:
            if needs_crawl or self.base_url:
                raise ConfigError(
                    f"{self.target} is a stored crawl, so --external, --base-url, -a and -s cannot change it"
                )
            return audit_stored(
                self.target, self.rules, self.accepted, self.host and start_url(self.host), is_gate=self.is_gate
            )
        if self.host:
            raise ConfigError("--host chooses among the crawls that Redis holds")
        if not self.target or not Path(self.target).expanduser().is_dir():
            return self._audit_crawl({"host": self._start_url()})
        address = self._address()
        if needs_crawl:
            audit = self._audit_crawl({"folder": self.target, "base_url": address.url})
        else:
            audit = audit_folder(Folder(self.target, address.url), self.rules)
            audit.ignore(self.accepted)
        audit.address_note = address.note
        return audit

    def _address(self) -> Address:
        given = load_config(self.arguments.get("config")).options_with(self.arguments)
        named = {name: str(given[name].value or "") for name in given.keys() & {"base_url", "state"}}
        if url := self.base_url or named.get("base_url"):
            return Address(url, "")
        found = find_address(self.target)
        # A state holds one site, so it cannot follow the folder to another address.
        with suppress(ConfigError), open_crawl(named.get("state") or os.devnull) as crawl:
            if (kept := crawl.summary.get("base_url")) and kept != found.url:
                return Address(kept, f"Read as {kept}, as the state was made so. A new state would use {found.url}.")
        return found

    def _start_url(self) -> str:
        target = self.target
        if "://" not in target and (Path(target).is_file() or re.fullmatch(r"[^/]*\.html?", target)):
            raise ConfigError(f"{target} is no folder; give the folder that holds the site's files")
        try:
            url = start_url(target)
        except ValueError as error:
            problem = str(error) if "://" in target else f"{target!r} is neither a folder nor an http(s) URL"
            raise ConfigError(problem) from error
        if self.base_url:
            raise ConfigError("--base-url is for a folder")
        return url

    def _audit_crawl(self, place: dict[str, str]) -> Audit:
        given = self._given() | place.keys()
        with TemporaryDirectory(prefix="harvest-check-") as temporary:
            is_local = "folder" in given or is_loopback(place["host"])
            defaults = _DEFAULTS | {"state": temporary} | (_FULL_SPEED if is_local else {})
            arguments = {name: value for name, value in defaults.items() if name not in given} | place | self.arguments
            # A maintenance notice or a login form has no broken links, and must not pass for a sound site.
            settings = self.settings | {"HARVEST_NEEDS_CONTENT": not given & {"folder", "max_loss"}}
            if patterns := self.accepted.patterns_of_whole_targets():
                settings["HARVEST_IGNORED_LINKS"] = patterns
            # A preview says nofollow on every page. Elsewhere it marks endless corners, such as a wiki's special pages.
            may_choose = "host" in place and "obey_nofollow" not in given
            state = self._crawl(arguments, settings, stops_at_nofollow=may_choose)
            state = state or self._crawl(arguments | {"obey_nofollow": "no"}, settings)
            return audit_stored(state, self.rules, self.accepted, is_gate=self.is_gate)

    def _crawl(self, arguments: dict[str, Any], settings: dict[str, Any], *, stops_at_nofollow: bool = False) -> str:
        """Return the state folder, or "" if the crawl stopped at a start page that says nofollow."""
        # A folder and a stored crawl are checked in less time than it takes to import Scrapy.
        from harvest.api.loop import EmbeddedRun
        from harvest.spiders.site import SiteSpider

        with closing(EmbeddedRun(SiteSpider, arguments, settings)) as crawl:
            for count, record in enumerate(iter(crawl.next, None), 1):
                if (
                    stops_at_nofollow
                    and not record["depth"]
                    and record.document
                    and "nofollow" in record.document.robots
                ):
                    return ""
                self.on_progress(count)
        return str(crawl.spider.options.state)
