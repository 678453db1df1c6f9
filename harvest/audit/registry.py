"""The rules of the audit, harvest's own and a project's."""

import os
import re
import runpy
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from harvest.errors import ConfigError, HarvestError, suggest
from harvest.extract.document import Document, Link
from harvest.items import Resource

if TYPE_CHECKING:
    from harvest.audit.graph import Site

ERROR, WARNING, NOTE = SEVERITIES = ("error", "warning", "note")
RULES_VARIABLE = "HARVEST_RULES"

_OWN_MODULES = ("harvest.audit.rules.references", "harvest.audit.rules.visibility", "harvest.audit.rules.quality")


class Fault(NamedTuple):
    """What a rule yields."""

    message: str
    page: str = ""  # where to fix it; a page rule may leave it out
    link: Link | None = None  # the reference that is at fault
    group: str = ""  # faults without a link that share it are shown as one cause


PageCheck = TypeVar("PageCheck", bound=Callable[[Resource, Document], Iterable[Fault]])
SiteCheck = TypeVar("SiteCheck", bound=Callable[["Site"], Iterable[Fault]])


@dataclass(frozen=True)
class Rule:
    name: str
    severity: str
    title: str
    reason: str
    remedy: str
    check: Callable[..., Iterable[Fault]]
    is_for_pages: bool = False
    indexable_only: bool = False
    needs_refresh: bool = True  # it asks for more than a crawl of format 1 stored

    def __post_init__(self) -> None:
        if not re.fullmatch("[a-z0-9]+(-[a-z0-9]+)*", self.name):
            raise ConfigError(f"the rule {self.name!r} needs a name like missing-footer")
        if self.severity not in SEVERITIES:
            raise ConfigError(
                f"the rule {self.name}: no severity {self.severity!r}; {suggest(self.severity, SEVERITIES)}"
            )

    @property
    def is_own(self) -> bool:
        """Such a page rule looks at nothing but the page's URL and its Document."""
        # A project's wrapper around one of them may have copied its __module__.
        return getattr(self.check, "__globals__", {}).get("__name__") in _OWN_MODULES

    def faults(self, *subject: Any) -> Iterator[Fault]:
        try:
            for fault in self.check(*subject) or ():
                if not isinstance(fault, Fault):
                    raise HarvestError(f"the rule {self.name} must yield harvest.audit.Fault objects")
                yield fault
        except HarvestError:
            raise
        except Exception as error:
            where = f" on {subject[0]['url']}" if self.is_for_pages else ""
            raise HarvestError(f"the rule {self.name} failed{where}: {type(error).__name__}: {error}") from error


Rules = dict[str, Rule]

_registered: Rules = {}


def page_rule(
    name: str,
    severity: str,
    *,
    title: str,
    reason: str,
    remedy: str,
    indexable_only: bool = False,
    needs_refresh: bool = True,
) -> Callable[[PageCheck], PageCheck]:
    """Register a function of a page's record and its Document. It may run in another process."""

    def register(check: PageCheck) -> PageCheck:
        _registered[name] = Rule(name, severity, title, reason, remedy, check, True, indexable_only, needs_refresh)
        return check

    return register


def site_rule(
    name: str, severity: str, *, title: str, reason: str, remedy: str, needs_refresh: bool = True
) -> Callable[[SiteCheck], SiteCheck]:
    """Register a function of the whole Site."""

    def register(check: SiteCheck) -> SiteCheck:
        _registered[name] = Rule(name, severity, title, reason, remedy, check, needs_refresh=needs_refresh)
        return check

    return register


def load_rules(sources: Iterable[str] = ()) -> Rules:
    """harvest's rules, and those of the files and modules in `sources` and in HARVEST_RULES. The worst come first."""
    for module in _OWN_MODULES:
        import_module(module)
    own = dict(_registered)
    try:
        for source in filter(None, map(str.strip, [*os.environ.get(RULES_VARIABLE, "").split(","), *sources])):
            _run(source)
        return dict(sorted(_registered.items(), key=lambda each: SEVERITIES.index(each[1].severity)))
    finally:
        _registered.clear()
        _registered.update(own)


def _run(source: str) -> None:
    before = dict(_registered)
    try:
        with _importing_from(os.getcwd()):
            runpy.run_path(source) if source.endswith(".py") else runpy.run_module(source)
    except Exception as error:
        raise ConfigError(f"{source}: cannot load its rules: {type(error).__name__}: {error}") from error
    if _registered == before:
        raise ConfigError(f"{source} has no rule; see harvest.audit.page_rule")


@contextmanager
def _importing_from(folder: str) -> Iterator[None]:
    sys.path.append(folder)
    try:
        yield
    finally:
        sys.path.remove(folder)
