"""What the rules found, and which findings one edit would mend."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, NamedTuple, Self

from harvest.audit.registry import Fault, Rule

FIELDS = ("rule", "severity", "url", "page", "text", "href", "count", "message", "new", "file", "line")

# What the findings of a cause share
TARGET, PAGE, HREF, GROUP = "target", "page", "href", "group"


@dataclass(slots=True)
class Finding:
    rule: str
    severity: str
    url: str
    page: str
    message: str
    group: str = ""
    text: str | None = None
    href: str | None = None
    count: int = 1
    line: int | None = None
    file: str | None = None
    new: bool = True
    spellings: list[tuple[str | None, str | None, int | None, int]] | None = None  # href, text, line and count of each

    @classmethod
    def of(cls, rule: Rule, fault: Fault) -> Self:
        message, page, link, group = fault
        if not link:
            return cls(rule.name, rule.severity, page, page, message, group)
        url = f"{link.url}#{link.fragment}" if link.fragment and rule.name == "broken-fragment" else link.url
        written = link.text or None, link.href or None, link.times, link.line or None
        return cls(rule.name, rule.severity, url or page, page, message, group, *written)

    @property
    def is_reference(self) -> bool:
        return self.href is not None or self.url != self.page

    @property
    def key(self) -> str:
        """The same in every run, though the link's line, its text or the server's answer may change."""
        return short_hash(f"{self.rule} {self.url} {self.page}")

    def as_record(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in FIELDS}


class SharedCause(NamedTuple):
    rule: Rule
    kind: str
    subject: str  # the target, page, href or group that the findings share
    findings: list[Finding]


def short_hash(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """One rule's findings, with those of a page that differ only in the link's text, line or fragment made one."""
    distinct: dict[tuple[str | None, ...], Finding] = {}
    for finding in findings:
        address = finding.href and finding.href.partition("#")[0]
        first = distinct.setdefault((finding.page, finding.url, address, finding.message), finding)
        if first is not finding:
            first.spellings = first.spellings or [(first.href, first.text, first.line, first.count)]
            first.spellings.append((finding.href, finding.text, finding.line, finding.count))
            first.count += finding.count
            first.text = first.text or finding.text
    return list(distinct.values())


def causes_of(rule: Rule, findings: list[Finding]) -> list[SharedCause]:
    """Each finding joins the largest group that it could belong to. The largest groups come first."""
    groups: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    references: list[Finding] = []
    for finding in findings:
        (references if finding.is_reference else groups[GROUP, finding.group]).append(finding)
    sizes = Counter(key for finding in references for key in _shared_by(finding))
    for finding in references:
        groups[max(_shared_by(finding), key=sizes.__getitem__)].append(finding)
    # What the larger groups left of a page or an href may be one link, which is best known by its target.
    for key in [key for key, members in groups.items() if key[0] in {PAGE, HREF} and len(members) == 1]:
        groups[TARGET, groups[key][0].url] += groups.pop(key)
    causes = [SharedCause(rule, *key, members) for key, members in groups.items()]
    return sorted(causes, key=lambda cause: (-len(cause.findings), cause.subject))


def _shared_by(finding: Finding) -> list[tuple[str, str]]:
    # A relative link in a shared menu has one href, but another target in each folder.
    return [(TARGET, finding.url), (HREF, finding.href or finding.url), (PAGE, finding.page)]
