"""An audit as SARIF 2.1.0, which code hosts show beside the lines at fault."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import orjson

from harvest import __version__
from harvest.audit.auditing import Audit
from harvest.audit.findings import Finding, short_hash
from harvest.audit.registry import Rule

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def write_sarif(audit: Audit) -> Iterator[str]:
    site, numbers = audit.site, {name: number for number, name in enumerate(audit.rules)}
    seen: Counter[str] = Counter()

    def result(finding: Finding) -> dict[str, Any]:
        # It holds no line, text or host, so that it outlasts edits and is the same on a preview.
        identity = f"{finding.rule} {site.short(finding.page)} {site.short(finding.url)}"
        seen[identity] += 1
        subject = f"{finding.href or site.short(finding.url)}: " * finding.is_reference
        place = {"artifactLocation": {"uri": _uri_of(finding)}, "region": {"startLine": finding.line or 1}}
        return {
            "ruleId": finding.rule,
            "ruleIndex": numbers[finding.rule],
            "level": finding.severity,
            "message": _message(subject + finding.message),
            "locations": [{"physicalLocation": place}],
            "partialFingerprints": {"harvestFinding/v1": f"{short_hash(identity)}:{seen[identity]}"},
            "occurrenceCount": finding.count,
        } | ({"baselineState": "new" if finding.new else "unchanged"} if len(audit.trend) > 1 else {})

    notices = [{"level": "note", "message": _message(text)} for text in audit.caveats()]
    run = {
        "tool": {"driver": {"name": "harvest", "version": __version__, "rules": [*map(_rule, audit.rules.values())]}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notices}],
        "results": [*map(result, audit.findings())],
    }
    yield orjson.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}).decode() + "\n"


def _rule(rule: Rule) -> dict[str, Any]:
    return {
        "id": rule.name,
        "shortDescription": _message(rule.title),
        "fullDescription": _message(rule.reason),
        "help": _message(rule.remedy),
        "defaultConfiguration": {"level": rule.severity},
    }


def _message(text: str) -> dict[str, str]:
    """In SARIF, brackets make a link and braces a placeholder."""
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\[\]]", r"\\\g<0>", text))}


def _uri_of(finding: Finding) -> str:
    """Code hosts look a relative path up in the repository, at whose top CI runs."""
    if not finding.file:
        return quote(finding.page, safe="%/:?=&@!$'()*+,;")
    path = Path(finding.file).absolute()
    return quote(bytes(path.relative_to(Path.cwd()))) if path.is_relative_to(Path.cwd()) else path.as_uri()
