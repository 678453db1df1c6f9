"""What the report's script shows: every finding, page and change, as JSON."""

import os
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple
from urllib.parse import urlencode

import orjson

from harvest.audit.auditing import Audit
from harvest.audit.findings import GROUP, HREF, Finding, SharedCause, short_hash
from harvest.audit.graph import Site
from harvest.audit.readings import Entry
from harvest.extract.urls import origin_of
from harvest.formats.diffs import paragraphs_of

# With more links than this, the lists of linking pages would outweigh the rest of the report.
MAX_LINKS = 300_000


class Change(NamedTuple):
    entry: Entry
    kind: str
    others: list[str]  # the pages whose edits its diff tells too


def address_of(cause: SharedCause, site: Site) -> str:
    """The fragment that shows it. A later report may group otherwise, and then finds the findings by the query."""
    subject = cause.subject if cause.kind in {HREF, GROUP} else site.local(cause.subject)
    name = short_hash(f"{cause.kind} {cause.subject}")[:8]
    return f"{cause.rule.name}/{name}?{urlencode({f'of-{cause.kind}': subject})}"


def group_name(urls: list[str]) -> str:
    return short_hash(" ".join(urls))[:8]


def folder_prefix(site: Site) -> str:
    """What the names of all files start with. The report's heading shows it once."""
    return os.path.join(os.path.normpath(site.folder), "") if site.folder else ""


def changes_of(site: Site) -> list[Change]:
    """Those that the crawl's log counts; and moved pages, of which exports and the log have only the new URL."""
    records = (entry for entry in site.entries.values() if entry.is_record and site.summary.get("previous_at"))
    changes = {
        each.url: Change(each, "moved" if each.is_hop else each.change, [])
        for each in records
        if each.change not in {"", "unchanged"} and (not each.is_hop or each.change == "changed")
    }
    for url, change in list(changes.items()):
        if (teller := changes.get((change.entry.diff or {}).get("same_as", ""))) and teller is not change:
            teller.others.extend([url, *changes.pop(url).others])
    return sorted(changes.values(), key=lambda change: (change.kind, -len(change.others), change.entry.url))


def linking_pages(site: Site) -> list[list[int]] | None:
    """For each page, the numbers of those that `Site.inlinks` counts."""
    if site.inlinks.total() > MAX_LINKS:
        return None
    sources: dict[str, list[int]] = {page.url: [] for page in site.pages}
    for number, page in enumerate(site.pages):
        for url in {*page.links, *(site.moved.get(url, url) for url in page.links)} - {page.url}:
            sources.get(url, []).append(number)
    return [*sources.values()]


def report_json(audit: Audit, errors: Counter[str], changes: list[Change], groups: Iterable[list[str]]) -> str:
    """Fit to stand in a script element. Texts repeat, so findings hold their numbers in `strings`."""
    site, local, origin = audit.site, audit.site.local, origin_of(audit.site.home)
    strings: dict[str | None, int] = {None: 0}
    numbers = {page.url: number for number, page in enumerate(site.pages)}

    def number(text: str | None) -> int:
        return strings.setdefault(text, len(strings))

    def row(finding: Finding) -> list[Any]:
        values: list[Any] = [number(local(finding.page)), number(finding.message), int(finding.new)]
        if finding.file or finding.is_reference:
            values += [*map(number, (finding.file, local(finding.url), finding.text, finding.href))]
            values += [finding.count, finding.line or 0]
        if finding.spellings and finding.href:
            values.append([[number(href), number(text), *rest] for href, text, *rest in finding.spellings])
        return values

    def rule_data(name: str) -> dict[str, Any]:
        rule = audit.rules[name]
        causes = [
            [address_of(each, site), each.kind, each.subject, [*map(row, each.findings)]]
            for each in audit.causes.get(name, ())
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

    def change_row(change: Change) -> list[Any]:
        entry = change.entry
        diff = (change.kind == "changed" and entry.diff) or {}
        # The row has its own list of the pages that share all of the diff.
        diff = diff | {"pages": ()} if diff.get("page_count") == len(change.others) else diff
        paragraphs = [
            (label, [(kind, text.replace(f"{origin}/", "/")) for kind, text in pieces])
            for label, pieces in paragraphs_of(diff)
        ]
        is_told = paragraphs and not (entry.error or entry.location)
        answer = "" if is_told else entry.error or (entry.location and f"redirects to {site.short(entry.location)}")
        answer = "a file" if answer is None and entry.kind != "page" else answer or ""
        return [local(entry.url), entry.title[:300], change.kind, answer, paragraphs, [*map(local, change.others)]]

    data = {
        "origin": origin,
        "base": local(site.summary.get("base_url") or "/"),
        "isWhole": not (audit.ignored or site.summary.get("is_capped") or audit.rules_needing_refresh()),
        "folder": folder_prefix(site),
        "hasHistory": len(audit.trend) > 1,
        "rules": [*map(rule_data, audit.rules)],
        "pages": [*map(page_row, site.pages)],
        "linking": linking_pages(site),
        "moved": [[local(url), local(target)] for url, target in site.moved.items()],
        "groups": {group_name(urls): [numbers[url] for url in urls] for urls in groups if len(urls) > 1},
        "changes": [*map(change_row, changes)],
        "strings": [*strings],
    }
    return orjson.dumps(data).decode().replace("<", "\\u003c")
