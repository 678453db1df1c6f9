"""The audit of a stored crawl, compared with that of the run before."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from harvest.audit.auditing import RECORDS_WITH_STEMS, Audit
from harvest.audit.folders import robots_text
from harvest.audit.ignoring import IgnoreList
from harvest.audit.readings import Reading, read_snapshot
from harvest.audit.registry import NOTE, Rule, Rules
from harvest.crawl.folder import Folder
from harvest.crawl.packing import unpack
from harvest.parallel import map_batches
from harvest.storage.audits import AuditedRun, read_audits, write_audits
from harvest.storage.crawls import StoredCrawl, open_crawl
from harvest.storage.runs import FinishedRun

_BATCH_SIZE = 250


def audit_stored(
    place: str, rules: Rules, accepted: IgnoreList, start_url: str | None = None, *, is_gate: bool = False
) -> Audit:
    """`place` is a state folder or a Redis URL. Only a folder has earlier runs.

    A gate fails on what is new. That stays new for the next gate, or trying again would be enough to pass.
    """
    folder = None if "://" in place else Path(place).expanduser()
    with open_crawl(place, start_url) as crawl:
        stored = read_audits(folder) if folder else []
        runs = [run for run in stored if _is_before(run, crawl.summary)]
        before = crawl.before() if isinstance(crawl, FinishedRun) else None
        # If nobody audited the run before this one, do it now, while its records are still there.
        if before and not (runs and runs[-1]["run"] == before.summary["run"]):
            audit = _audit_crawl(before, rules, runs[-1] if runs else {})
            runs.append(_compare(audit, runs, accepted, is_gate=is_gate and bool(runs)))
        audit = _audit_crawl(crawl, rules, runs[-1] if runs else {})
    if not folder:
        audit.ignore(accepted)
        return audit
    run = _compare(audit, runs, accepted, is_gate=is_gate)
    if not is_gate and stored and all(stored[-1][name] == run[name] for name in ("run", "finished_at")):
        run["refused"] = stored[-1].get("refused", "")
    audit.trend = [*runs, run]
    if audit.trend != stored and os.access(folder, os.W_OK):
        write_audits(folder, audit.trend)
    return audit


def _compare(audit: Audit, runs: list[AuditedRun], accepted: IgnoreList, *, is_gate: bool) -> AuditedRun:
    """Mark what is new, take out what is accepted, and return what is to be remembered."""
    previous = runs[-1] if runs else {}
    known = set(previous.get("keys", "").split()) - set(previous.get("refused", "").split() if is_gate else ())
    # Accepted findings are remembered too, so that shortening the ignore file does not make them new.
    keys = []
    for finding in chain.from_iterable(audit.by_rule.values()):
        keys.append(key := finding.key)
        finding.new = key not in known
    audit.ignore(accepted)
    refused = (each.key for each in chain.from_iterable(audit.by_rule.values()) if each.new and each.severity != NOTE)
    return _describe(audit) | {"keys": " ".join(keys), "refused": " ".join(refused) if is_gate else ""}


def _is_before(run: AuditedRun, summary: dict[str, Any]) -> bool:
    return bool(run["run"] < summary["run"] and run["finished_at"] <= summary["finished_at"])


def _audit_crawl(crawl: StoredCrawl, rules: Rules, previous: AuditedRun) -> Audit:
    page_rules = [rule for rule in rules.values() if rule.is_for_pages]
    stems: Counter[str] = Counter()

    def readings() -> Iterator[Reading]:
        records = enumerate(crawl.packed())
        for batch, batch_stems in map_batches(partial(_read_records, page_rules), records, _BATCH_SIZE):
            stems.update(batch_stems)
            yield from batch
        for snapshot in crawl.checks():
            yield read_snapshot(snapshot, page_rules, is_record=False)

    before = {"pages_without_noindex_before": previous.get("pages_without_noindex", 0)}
    path = crawl.summary.get("folder")
    if path and os.path.isdir(path):
        before["robots"] = robots_text(Folder(path, crawl.summary["base_url"]))
    audit = Audit(crawl.summary | before, readings(), rules)
    audit.stems = stems
    return audit


def _read_records(page_rules: list[Rule], records: list[tuple[int, bytes]]) -> tuple[list[Reading], dict[str, int]]:
    readings, stems = [], defaultdict[str, int](int)
    for number, packed in records:
        snapshot = unpack(packed)
        readings.append(read_snapshot(snapshot, page_rules))
        if number < RECORDS_WITH_STEMS:
            for stem, count in (snapshot.record["stems"] or {}).items():
                stems[stem] += count
    return readings, stems


def _describe(audit: Audit) -> AuditedRun:
    site = audit.site
    visible = sum(not page.noindex for page in site.pages)
    if "noindex-site" in audit.by_rule:
        # The fault is to be found again tomorrow, and not to become the new normal.
        visible = max(visible, site.summary["pages_without_noindex_before"])
    run = {name: site.summary[name] for name in ("run", "finished_at")}
    return run | {"pages": len(site.pages), "pages_without_noindex": visible, "counts": dict(audit.counts())}
