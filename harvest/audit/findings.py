"""What the rules found, and which findings one edit would mend."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from itertools import groupby
from typing import Any, NamedTuple, Self

from harvest.audit.registry import Fault, Rule
from harvest.audit.shelf import sharer

FIELDS = ("rule", "severity", "url", "page", "text", "href", "count", "message", "new", "file", "line")

# What the findings of a cause share
TARGET, PAGE, HREF, GROUP = "target", "page", "href", "group"


Spellings = tuple[tuple[str | None, str | None, int | None, int], ...]  # the href, text, line and count of each


class Particulars(NamedTuple):
    """A finding apart from its page."""

    message: str
    group: str
    url: str = ""  # empty for a fault of the page itself
    text: str | None = None
    href: str | None = None
    times: int = 1
    line: int | None = None
    spellings: Spellings = ()


@dataclass(slots=True)
class Finding:
    rule: str
    severity: str
    page: str
    file: str | None
    new: bool
    message: str
    group: str
    url: str
    text: str | None
    href: str | None
    count: int
    line: int | None
    spellings: Spellings

    def __post_init__(self) -> None:
        self.url = self.url or self.page

    @property
    def is_reference(self) -> bool:
        return self.href is not None or self.url != self.page

    @property
    def key(self) -> bytes:
        """The same in every run, though the link's line, its text or the server's answer may change."""
        return _digest(f"{self.rule} {self.url} {self.page}")

    def as_record(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in FIELDS}


@dataclass(slots=True)
class Findings:
    """Those of one rule. A large site has millions with few details, so a Finding is made only to be looked at."""

    rule: Rule
    file_of: Callable[[str], str | None]
    pages: list[str]
    details: list[Particulars]
    new: bytearray
    rows: Sequence[int]  # those that count, of the three columns above

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Finding]:
        return map(self._finding_in, self.rows)

    def __getitem__(self, number: int) -> Finding:
        return self._finding_in(self.rows[number])

    def _finding_in(self, row: int) -> Finding:
        rule, page = self.rule, self.pages[row]
        return Finding(rule.name, rule.severity, page, self.file_of(page), bool(self.new[row]), *self.details[row])

    def where(self, holds: Callable[[Finding], object]) -> Self:
        return replace(self, rows=array("I", (row for row in self.rows if holds(self._finding_in(row)))))

    def mark_new(self, is_new: Callable[[Finding], bool]) -> None:
        for row in self.rows:
            self.new[row] = is_new(self._finding_in(row))

    def count_new(self) -> int:
        return sum(map(self.new.__getitem__, self.rows))

    def each_page(self) -> Iterator[str]:
        """Once for each finding."""
        return map(self.pages.__getitem__, self.rows)

    def count_pages(self) -> int:
        return len(set(self.each_page()))


class Collector:
    """Takes one rule's faults in any order."""

    def __init__(self, rule_name: str) -> None:
        self._names_fragments = rule_name == "broken-fragment"
        self._pages: list[str] = []
        self._details: list[Particulars] = []
        self._shared = sharer()

    def add(self, fault: Fault, default_page: str) -> None:
        message, page, link, group = fault
        if link:
            url = f"{link.url}#{link.fragment}" if link.fragment and self._names_fragments else link.url
            detail = Particulars(
                message, group, url, link.text or None, link.href or None, link.times, link.line or None
            )
        else:
            detail = Particulars(message, group)
        self._pages.append(page or default_page)
        self._details.append(self._shared(detail))

    def findings(self, rule: Rule, file_of: Callable[[str], str | None]) -> Findings:
        """In the order of their pages."""
        pages: list[str] = []
        details: list[Particulars] = []
        page_in = self._pages.__getitem__
        for page, rows in groupby(sorted(range(len(self._pages)), key=page_in), page_in):
            found = [self._details[row] for row in rows]
            if len(found) > 1:
                found = [*map(self._shared, _merged(found, page))]
            pages += [page] * len(found)
            details += found
        return Findings(rule, file_of, pages, details, bytearray([True]) * len(pages), range(len(pages)))


def _merged(details: list[Particulars], page: str) -> Iterator[Particulars]:
    """Those that differ only in the link's text, line or fragment become one."""
    groups: dict[tuple[str | None, ...], list[Particulars]] = defaultdict(list)
    for each in details:
        groups[each.url or page, each.href and each.href.partition("#")[0], each.message].append(each)
    for group in groups.values():
        if len(group) == 1:
            yield group[0]
            continue
        yield group[0]._replace(
            text=next((each.text for each in group if each.text), None),
            times=sum(each.times for each in group),
            spellings=tuple((each.href, each.text, each.line, each.times) for each in group),
        )


class SharedCause(NamedTuple):
    rule: Rule
    kind: str
    subject: str  # the target, page, href or group that the findings share
    findings: Findings


def short_hash(text: str) -> str:
    return _digest(text).hex()


def _digest(text: str) -> bytes:
    return blake2b(text.encode(errors="replace"), digest_size=8).digest()


def causes_of(findings: Findings) -> list[SharedCause]:
    """Each finding joins the largest group that it could belong to. The largest groups come first."""
    groups: dict[tuple[str, str], array[int]] = defaultdict(lambda: array("I"))
    sizes: dict[str, Counter[str]] = defaultdict(Counter)
    references = array("I")
    for row, finding in zip(findings.rows, findings, strict=True):
        (references if finding.is_reference else groups[GROUP, finding.group]).append(row)
        for kind, subject in _shared_by(finding) if finding.is_reference else ():
            sizes[kind][subject] += 1
    for row, finding in zip(references, replace(findings, rows=references), strict=True):
        groups[max(_shared_by(finding), key=lambda key: sizes[key[0]][key[1]])].append(row)
    # What the larger groups left of a page or an href may be one link, which is best known by its target.
    for key in [key for key, rows in groups.items() if key[0] in {PAGE, HREF} and len(rows) == 1]:
        rows = groups.pop(key)
        groups[TARGET, replace(findings, rows=rows)[0].url] += rows
    causes = [SharedCause(findings.rule, *key, replace(findings, rows=rows)) for key, rows in groups.items()]
    return sorted(causes, key=lambda cause: (-len(cause.findings), cause.subject))


def _shared_by(finding: Finding) -> Iterable[tuple[str, str]]:
    # A relative link in a shared menu has one href, but another target in each folder.
    return (TARGET, finding.url), (HREF, finding.href or finding.url), (PAGE, finding.page)
