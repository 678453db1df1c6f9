"""The audit of a stored crawl, compared with that of the run before."""

import os
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from harvest.audit.auditing import RECORDS_WITH_STEMS, Audit
from harvest.audit.cache import ReadingCache
from harvest.audit.findings import Finding
from harvest.audit.folders import robots_text
from harvest.audit.ignoring import IgnoreList
from harvest.audit.readings import Reading, read_snapshot
from harvest.audit.registry import NOTE, Rule, Rules
from harvest.crawl.folder import Folder
from harvest.crawl.packing import unpack
from harvest.parallel import map_batches
from harvest.storage.audits import AuditedRun, KeySet, read_audits, without_keys, write_audits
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
        for older in runs[:-1]:
            older.update(without_keys(older))
        before = crawl.before() if isinstance(crawl, FinishedRun) else None
        # If nobody audited the run before this one, do it now, while its records are still there.
        if before and not (runs and runs[-1]["run"] == before.summary["run"]):
            audit = _audit_crawl(before, rules, runs[-1] if runs else {}, folder)
            runs.append(_compare(audit, runs, accepted, is_gate=is_gate and bool(runs)))
            del audit  # before the next one needs its memory
        audit = _audit_crawl(crawl, rules, runs[-1] if runs else {}, folder)
    if not folder:
        audit.ignore(accepted)
        return audit
    run = _compare(audit, runs, accepted, is_gate=is_gate)
    if not is_gate and stored and all(stored[-1][name] == run[name] for name in ("run", "finished_at")):
        run["refused"] = stored[-1]["refused"]
    runs.append(run)
    if runs != stored and os.access(folder, os.W_OK):
        write_audits(folder, runs)
    audit.trend = [*map(without_keys, runs)]
    return audit


def _compare(audit: Audit, runs: list[AuditedRun], accepted: IgnoreList, *, is_gate: bool) -> AuditedRun:
    """Mark what is new, take out what is accepted, and return what is to be remembered."""
    previous, keys = runs[-1] if runs else without_keys({}), KeySet()

    def is_new(finding: Finding) -> bool:
        keys.add(key := finding.key)
        return key not in previous["keys"] or (is_gate and key in previous["refused"])

    # Accepted findings are remembered too, so that shortening the ignore file does not make them new.
    for findings in audit.by_rule.values():
        findings.mark_new(is_new)
    audit.ignore(accepted)
    failing = (each for each in audit.by_rule.values() if is_gate and each.rule.severity != NOTE)
    refused = KeySet.of(finding.key for finding in chain.from_iterable(failing) if finding.new)
    return _describe(audit) | {"keys": keys, "refused": refused}


def _is_before(run: AuditedRun, summary: dict[str, Any]) -> bool:
    return bool(run["run"] < summary["run"] and run["finished_at"] <= summary["finished_at"])


def _audit_crawl(crawl: StoredCrawl, rules: Rules, previous: AuditedRun, folder: Path | None) -> Audit:
    before = {"pages_without_noindex_before": previous.get("pages_without_noindex", 0)}
    path = crawl.summary.get("folder")
    if path and os.path.isdir(path):
        before["robots"] = robots_text(Folder(path, crawl.summary["base_url"]))
    stems: dict[str, int] = defaultdict(int)  # a Counter takes twice as long
    page_rules = [rule for rule in rules.values() if rule.is_for_pages]
    audit = Audit(crawl.summary | before, _readings(crawl, page_rules, folder, stems), rules)
    audit.stems = stems
    return audit


def _readings(
    crawl: StoredCrawl, page_rules: list[Rule], folder: Path | None, stems: dict[str, int]
) -> Iterator[Reading]:
    """It adds to `stems` on the way."""
    records = crawl.packed()
    with ReadingCache(folder, page_rules) as cache:

        def read_with_stems(packed: bytes) -> tuple[Reading, bytes]:
            snapshot = unpack(packed)
            for stem, count in (snapshot.record["stems"] or {}).items():
                stems[stem] += count
            return cache.read(snapshot)

        # For so few, workers would cost more than they save.
        first = map(read_with_stems, islice(records, RECORDS_WITH_STEMS))
        batches = map_batches(lambda batch: [cache.read(unpack(each)) for each in batch], records, _BATCH_SIZE)
        for reading, kept in chain(first, chain.from_iterable(batches)):
            cache.keep(kept)
            yield reading
    for snapshot in crawl.checks():
        yield read_snapshot(snapshot, page_rules, is_record=False)


def _describe(audit: Audit) -> AuditedRun:
    site = audit.site
    visible = sum(not page.noindex for page in site.pages)
    if "noindex-site" in audit.by_rule:
        # The fault is to be found again tomorrow, and not to become the new normal.
        visible = max(visible, site.summary["pages_without_noindex_before"])
    run = {name: site.summary[name] for name in ("run", "finished_at")}
    return run | {"pages": len(site.pages), "pages_without_noindex": visible, "counts": dict(audit.counts())}
