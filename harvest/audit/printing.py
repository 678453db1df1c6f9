"""An audit's findings for a terminal, and for other programs."""

import heapq
from collections.abc import Callable, Iterator
from operator import attrgetter

import orjson

from harvest.audit.auditing import Audit, counted
from harvest.audit.findings import FIELDS, GROUP, HREF, PAGE, TARGET, Finding, SharedCause
from harvest.audit.graph import Site
from harvest.audit.registry import ERROR, NOTE, WARNING
from harvest.extract.markup import escape, escape_attribute
from harvest.formats import tables
from harvest.formats.dataset import Dataset
from harvest.formats.options import OutputOptions

# A terminal gets this many causes of a rule, and findings of a cause.
_CAUSES_SHOWN = {ERROR: 50, WARNING: 5}
_FINDINGS_SHOWN = 3
_is_new = attrgetter("new")


def headline(cause: SharedCause, site: Site) -> str:
    """What the findings share, and how many they are."""
    findings = cause.findings
    pages = counted(findings.count_pages(), "page")
    if cause.kind == TARGET:
        return f"{site.short(cause.subject)}: {findings[0].message}, on {pages}"
    if cause.kind == HREF:
        return f'href="{cause.subject}", on {pages}'
    if cause.kind == PAGE:
        return f"{len(findings):,} on {findings[0].file or site.short(cause.subject)}"
    return f"{cause.subject}: {pages}" if cause.subject else pages


def describe(finding: Finding, site: Site, *, with_message: bool = True) -> str:
    place = f"{finding.file}:{finding.line}" if finding.file and finding.line else finding.file or finding.page
    parts = [place]
    if finding.is_reference:
        parts += [finding.href or site.short(finding.url), f'"{finding.text}"' if finding.text else ""]
    return "  ".join(filter(None, [*parts, f"({finding.message})" if with_message else ""]))


def text_lines(audit: Audit, *, only_new: bool = False) -> Iterator[str]:
    """Notes take one line for each rule. They and the totals come last, where a CI log is read."""
    notes = []
    for name, causes in audit.causes.items():
        rule = audit.rules[name]
        if only_new:
            causes = [each._replace(findings=new) for each in causes if (new := each.findings.where(_is_new))]
        total = sum(len(cause.findings) for cause in causes)
        heading = f"{rule.severity} {name}: {rule.title} ({total:,}{' new' * only_new})"
        if total and rule.severity == NOTE:
            notes.append(heading)
        elif total:
            yield from (heading, f"  {rule.reason} {rule.remedy}")
            limit = _CAUSES_SHOWN[rule.severity]
            for cause in causes[:limit]:
                yield from _cause_lines(cause, audit)
            if rest := sum(len(cause.findings) for cause in causes[limit:]):
                yield f"  and {rest:,} more; -o FILE or --json gives them all"
            yield ""
    yield from [*notes, ""] if notes else ()
    yield from audit.caveats()
    yield totals(audit)


def _cause_lines(cause: SharedCause, audit: Audit) -> Iterator[str]:
    is_whole_rule = cause.kind == GROUP and not cause.subject
    indent, has_history = "  " if is_whole_rule else "    ", len(audit.trend) > 1
    if not is_whole_rule:
        yield f"  {headline(cause, audit.site)}"
    shown = heapq.nlargest(_FINDINGS_SHOWN * (1 + 2 * is_whole_rule), cause.findings, key=_is_new)
    for finding in shown:
        text = describe(finding, audit.site, with_message=cause.kind != TARGET)
        yield f"{indent}{text}{'  [new]' * (has_history and finding.new)}"
    if rest := len(cause.findings) - len(shown):
        yield f"{indent}and {rest:,} more"


def totals(audit: Audit) -> str:
    counts = [counted(count, severity) for severity, count in audit.counts().items()]
    if len(audit.trend) > 1:
        counts.append(f"{audit.count_new():,} of them new")
    if audit.ignored:
        counts.append(f"{audit.ignored:,} ignored")
    return f"Checked {counted(len(audit.site.pages), 'page')}: {', '.join(counts)}."


def write_json_lines(audit: Audit) -> Iterator[str]:
    return (orjson.dumps(finding.as_record()).decode() + "\n" for finding in audit.findings())


def write_csv(audit: Audit) -> Iterator[str]:
    records = [[*finding.as_record().values()] for finding in audit.findings()]
    return tables.write_csv(Dataset(fields=list(FIELDS), records=records), OutputOptions())


def write_junit(audit: Audit, fails: Callable[[Finding], bool]) -> Iterator[str]:
    """A suite for each rule and a case for each cause. One that does not fail the check counts as skipped."""
    yield '<?xml version="1.0" encoding="utf-8"?>\n<testsuites name="harvest check">\n'
    for name, rule in audit.rules.items():
        causes = audit.causes.get(name, [])
        failed = [any(map(fails, cause.findings)) for cause in causes]
        numbers = f'tests="{len(causes) or 1}" failures="{sum(failed)}" errors="0" skipped="{failed.count(False)}"'
        yield f'<testsuite name="{name}" {numbers}>\n'
        for cause, has_failed in zip(causes, failed, strict=True):
            yield _test_case(cause, audit.site, "failure" if has_failed else "skipped")
        if not causes:
            yield f'<testcase classname="{name}" name="{escape_attribute(rule.title)}"/>\n'
        yield "</testsuite>\n"
    yield "</testsuites>\n"


def _test_case(cause: SharedCause, site: Site, outcome: str) -> str:
    rule, first = cause.rule, cause.findings[0]
    # CI systems follow a case from run to run by its name, so that holds no count.
    name = escape_attribute(site.short(cause.subject) or rule.title)
    file = f' file="{escape_attribute(first.file)}"' if first.file else ""
    message = escape_attribute(f"{rule.title}: {headline(cause, site)}")
    details = escape("\n".join([rule.remedy, *(describe(finding, site) for finding in cause.findings)]))
    result = f'<{outcome} message="{message}">{details}</{outcome}>'
    return f'<testcase classname="{rule.name}" name="{name}"{file}>{result}</testcase>\n'
