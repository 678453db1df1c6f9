"""What the report's script shows: every finding, page and change, as JSON."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any, NamedTuple
from urllib.parse import urlencode

import orjson

from harvest.audit.auditing import Audit
from harvest.audit.findings import GROUP, HREF, Finding, SharedCause, short_hash
from harvest.audit.graph import Site
from harvest.audit.readings import Entry
from harvest.audit.registry import Rule
from harvest.extract.urls import origin_of
from harvest.formats.diffs import paragraphs_of

# With more links than this, the lists of linking pages would outweigh the rest of the report.
MAX_LINKS = 300_000

_ROWS_AT_ONCE = 2000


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
        links = set(page.links)
        for url in links.union(site.moved[url] for url in site.moved.keys() & links) - {page.url}:
            sources.get(url, []).append(number)
    return [*sources.values()]


def report_json(
    audit: Audit, errors: Counter[str], changes: list[Change], groups: Iterable[list[str]]
) -> Iterator[str]:
    """In pieces that are fit for a script element. Texts repeat, so findings hold their numbers in `strings`."""
    site, local, origin = audit.site, audit.site.local, origin_of(audit.site.home)
    strings: dict[str | None, int] = {None: 0}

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

    def cause_json(cause: SharedCause) -> Iterator[str]:
        head = _json([address_of(cause, site), cause.kind, cause.subject])
        yield f"{head[:-1]},"
        yield from _rows_json(map(row, cause.findings))
        yield "]"

    def rule_json(rule: Rule) -> Iterator[str]:
        texts = {key: [_json(getattr(rule, key))] for key in ("name", "severity", "title", "reason", "remedy")}
        return _object_json(texts | {"causes": _list_json(map(cause_json, audit.causes.get(rule.name, ())))})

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

    facts = {
        "origin": origin,
        "base": local(site.summary.get("base_url") or "/"),
        "isWhole": not (audit.ignored or site.summary.get("is_capped") or audit.rules_needing_refresh()),
        "folder": folder_prefix(site),
        "hasHistory": len(audit.trend) > 1,
    }
    lists = {
        "rules": _list_json(map(rule_json, audit.rules.values())),
        "pages": _rows_json(map(page_row, site.pages)),
        "linking": [_json(linking_pages(site))],
        "moved": _rows_json([local(url), local(target)] for url, target in site.moved.items()),
        "groups": [_json(_numbered(groups, site))],
        "changes": _rows_json(map(change_row, changes)),
        "strings": _rows_json(strings),  # last, as the rules fill it
    }
    return _object_json({name: [_json(value)] for name, value in facts.items()} | lists)


def _numbered(groups: Iterable[list[str]], site: Site) -> dict[str, list[int]]:
    numbers = {page.url: number for number, page in enumerate(site.pages)}
    return {group_name(urls): [numbers[url] for url in urls] for urls in groups if len(urls) > 1}


def _json(value: object) -> str:
    return orjson.dumps(value).decode().replace("<", "\\u003c")


def _rows_json(rows: Iterable[object]) -> Iterator[str]:
    remaining = iter(rows)
    batches = iter(lambda: [*islice(remaining, _ROWS_AT_ONCE)], [])
    yield from _list_json([_json(batch)[1:-1]] for batch in batches)


def _list_json(members: Iterable[Iterable[str]], brackets: str = "[]") -> Iterator[str]:
    """Each member is JSON already, in pieces."""
    yield brackets[0]
    for number, pieces in enumerate(members):
        if number:
            yield ","
        yield from pieces
    yield brackets[1]


def _object_json(members: Mapping[str, Iterable[str]]) -> Iterator[str]:
    return _list_json((chain([f"{_json(name)}:"], pieces) for name, pieces in members.items()), "{}")
