"""What the report's script shows: every finding, page and change, as JSON."""

import os
from collections import Counter
from typing import Any

import orjson

from harvest.audit.auditing import Audit
from harvest.audit.findings import Finding, SharedCause, short_hash
from harvest.audit.graph import Site
from harvest.audit.readings import Entry
from harvest.extract.urls import origin_of


def address_of(cause: SharedCause) -> str:
    """The fragment that shows it. It stays the same in later reports."""
    return f"{cause.rule.name}/{short_hash(f'{cause.kind} {cause.subject}')[:8]}"


def folder_prefix(site: Site) -> str:
    """What the names of all files start with. The report's heading shows it once."""
    return os.path.join(os.path.normpath(site.folder), "") if site.folder else ""


def changes_of(site: Site) -> list[tuple[Entry, str]]:
    """Those that the crawl's log counts; and moved pages, of which exports and the log have only the new URL."""
    records = (entry for entry in site.entries.values() if entry.is_record and site.summary.get("previous_at"))
    changed = (entry for entry in records if entry.change not in {"", "unchanged"})
    return [
        (each, "moved" if each.is_hop else each.change)
        for each in changed
        if not each.is_hop or each.change == "changed"
    ]


def report_json(audit: Audit, errors: Counter[str]) -> str:
    """Fit to stand in a script element. Texts repeat, so findings hold their numbers in `strings`."""
    site, origin = audit.site, origin_of(audit.site.home)
    strings: dict[str | None, int] = {None: 0}

    def local(url: str) -> str:
        return url.removeprefix(origin) if url.startswith(f"{origin}/") else url

    def number(text: str | None) -> int:
        return strings.setdefault(text, len(strings))

    def row(finding: Finding) -> list[int]:
        values = [number(local(finding.page)), number(finding.message), int(finding.new)]
        if finding.file or finding.is_reference:
            values += [*map(number, (finding.file, local(finding.url), finding.text, finding.href))]
            values += [finding.count, finding.line or 0]
        return values

    def rule_data(name: str) -> dict[str, Any]:
        rule = audit.rules[name]
        causes = [
            [address_of(each), each.kind, each.subject, [*map(row, each.findings)]] for each in audit.causes[name]
        ]
        return {key: getattr(rule, key) for key in ("name", "severity", "title", "reason", "remedy")} | {
            "causes": causes
        }

    def page_row(page: Entry) -> list[Any]:
        url = page.url
        return [
            local(url),
            page.title[:300],
            errors[url],
            site.inlinks[url],
            site.depths.get(url),
            page.size,
            page.load_time,
        ]

    data = {
        "origin": origin,
        "folder": folder_prefix(site),
        "hasHistory": len(audit.trend) > 1,
        "rules": [*map(rule_data, audit.causes)],
        "pages": [*map(page_row, site.pages)],
        "changes": [
            [local(each.url), each.title[:300], change, _answer(each, site)] for each, change in changes_of(site)
        ],
        "strings": [*strings],
    }
    return orjson.dumps(data).decode().replace("<", "\\u003c")


def _answer(entry: Entry, site: Site) -> str:
    return entry.error or (f"redirects to {site.short(entry.location)}" if entry.location else entry.kind)
