"""Running the rules over a site."""

import gc
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, filterfalse
from typing import Any

from harvest.audit.findings import Collector, Finding, Findings, SharedCause, causes_of
from harvest.audit.graph import Site
from harvest.audit.ignoring import IgnoreList
from harvest.audit.readings import Reading
from harvest.audit.registry import NOTE, SEVERITIES, Rule, Rules
from harvest.crawl.folder import OUTSIDE
from harvest.extract.urls import authority_of, is_web_url, origin_of
from harvest.storage.crawls import cap_of

# Enough to rank a site's words. Counting all would take a quarter of a large audit's time.
RECORDS_WITH_STEMS = 3000

# It concerns every page, so it goes before any number of broken links.
_WORST_RULE = "noindex-site"


class Audit:
    def __init__(self, summary: dict[str, Any], readings: Iterable[Reading], rules: Rules) -> None:
        self.rules = dict(sorted(rules.items(), key=lambda each: each[0] != _WORST_RULE))
        self.stems: dict[str, int] = {}
        self.trend: list[dict[str, Any]] = []  # the audited runs, this one last
        self.ignored = 0
        self._spared: set[str] = set()  # URLs on other sites that the ignore file kept the crawl from
        self.address_note = ""  # which URL a folder was taken to have, and why
        with _without_garbage_collection():
            self.site = Site(summary, readings)
            self.by_rule = {name: found for name, rule in self.rules.items() if (found := self._findings_of(rule))}
        site = self.site
        self._unasked = [url for url in site.targets if url not in site.entries and url not in site.verdicts]
        site.free_what_rules_need()

    def _findings_of(self, rule: Rule) -> Findings:
        site = self.site
        collector = site.page_faults.pop(rule.name, None) or Collector(rule.name)
        for fault in () if rule.is_for_pages else rule.faults(site):
            collector.add(fault, site.home)
        findings = collector.findings(rule, site.file_of)
        if rule.is_for_pages and site.originals:
            findings = findings.where(lambda finding: finding.page not in site.originals)
        return _without_repeats(findings, site)

    def ignore(self, accepted: IgnoreList) -> None:
        if accepted.is_empty:
            return
        origin, before = origin_of(self.site.home), self.counts().total()
        remaining = (
            each.where(lambda finding: not accepted.accepts(finding, origin)) for each in self.by_rule.values()
        )
        self.by_rule = {findings.rule.name: findings for findings in remaining if findings}
        self.ignored = before - self.counts().total()
        if self._asks_other_sites:
            off_site = filterfalse(self.site.is_on_site, self._unasked)
            self._spared = set(filter(accepted.accepts_target, off_site))

    @property
    def _asks_other_sites(self) -> bool:
        return self.site.summary.get("external") == "check"

    def findings(self) -> Iterator[Finding]:
        """Worst first, and those of one cause together."""
        return (finding for causes in self.causes.values() for cause in causes for finding in cause.findings)

    def new_targets(self) -> Iterator[tuple[Finding, int]]:
        """For each rule and target with new errors or warnings, the first of them and their number."""
        for name, findings in self.by_rule.items():
            if findings.rule.severity != NOTE and findings.count_new():
                counts = Counter(finding.url for finding in findings if finding.new)
                for finding in chain.from_iterable(cause.findings for cause in self.causes[name]):
                    if finding.new and finding.url in counts:
                        yield finding, counts.pop(finding.url)

    def counts(self) -> Counter[str]:
        counts = Counter(dict.fromkeys(SEVERITIES, 0))
        for name, findings in self.by_rule.items():
            counts[self.rules[name].severity] += len(findings)
        return counts

    def count_new(self) -> int:
        return sum(findings.count_new() for findings in self.by_rule.values())

    @cached_property
    def causes(self) -> dict[str, list[SharedCause]]:
        return {name: causes_of(findings) for name, findings in self.by_rule.items()}

    def worst_causes(self, count: int) -> list[SharedCause]:
        """The errors, and then the warnings, where one edit mends the most."""

        def rank(cause: SharedCause) -> tuple[bool, int, float]:
            # Visitors still reach the page, so five missing sections weigh as much as one missing page.
            size = len(cause.findings) / (5 if cause.rule.name == "broken-fragment" else 1)
            return cause.rule.name != _WORST_RULE, SEVERITIES.index(cause.rule.severity), -size

        serious = (causes[:count] for name, causes in self.causes.items() if self.rules[name].severity != NOTE)
        return sorted(chain.from_iterable(serious), key=rank)[:count]

    def rules_needing_refresh(self) -> list[str]:
        is_partial = any(page.is_partial for page in self.site.pages)
        return [name for name, rule in self.rules.items() if rule.needs_refresh and is_partial]

    def _pages_behind_nofollow(self) -> int:
        urls = {url for page in self.site.pages if page.nofollow for url in page.links}
        entries = (self.site.entries.get(url) for url in urls)
        return sum(bool(entry and entry.is_indexable and not entry.is_record) for entry in entries)

    def caveats(self) -> list[str]:
        """What the audit has not seen, so that few findings are not taken for a sound site."""
        site, caveats = self.site, [self.address_note] if self.address_note else []
        if cap := cap_of(site.summary):
            caveats.append(f"This is part of the site: the crawl {cap}.")
        on_site = sum(map(site.is_on_site, self._unasked))
        if names := self.rules_needing_refresh():
            caveats.append(
                "An earlier version of harvest stored this crawl, without link texts, anchors or assets. "
                f"Crawl again to refresh it; until then these rules see little or nothing: {', '.join(names)}."
            )
        elif on_site:
            caveats.append(f"{counted(on_site, 'URL')} on the site lay outside the crawl's limits, unchecked.")
        if outside := sum(verdict.message == OUTSIDE for verdict in site.verdicts.values()):
            caveats.append(f"{counted(outside, 'URL')} on the site lay outside the folder, unchecked.")
        if off_site := len(self._unasked) - on_site - len(self._spared):
            why = ", as the crawl left them out" if self._asks_other_sites else "; harvest check --external asks them"
            caveats.append(f"{counted(off_site, 'URL')} on other sites went unchecked{why}.")
        if unfollowed := self._pages_behind_nofollow():
            caveats.append(
                f"{counted(unfollowed, 'page')} can be reached only through pages that say nofollow, "
                "so the links there went unchecked; -a obey_nofollow=no checks them."
            )
        home = site.entries.get(site.home)
        if site.folder and home and is_web_url(named := home.canonical or "") and not site.is_on_site(named):
            caveats.append(f"The site calls itself {authority_of(named)}. Pass --base-url to check links to that host.")
        return caveats


def _without_repeats(findings: Findings, site: Site) -> Findings:
    """A link on a view of a page, such as its print version, is mended on the page itself."""
    originals = {page: found for page in findings.each_page() if "?" in page and (found := _original_of(page, site))}
    if not originals:
        return findings
    viewed = set(originals.values())
    links = {(each.page, each.url, each.href) for each in findings if each.href and each.page in viewed}
    return findings.where(lambda each: (originals.get(each.page), each.url, each.href) not in links)


def _original_of(url: str, site: Site) -> str | None:
    view = site.entries.get(url)
    original = site.destination(view.canonical) if view and view.canonical else url
    return original if original != url and _is_canonical(original, site) else None


def _is_canonical(url: str, site: Site) -> bool:
    """Two pages that name each other must not both lose their findings."""
    entry = site.entries.get(url)
    return entry is not None and site.destination(entry.canonical or url) == url


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """An audit makes millions of objects and no cycles, and the collector would walk them again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
