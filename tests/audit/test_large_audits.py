"""What an audit keeps between runs and out of memory, none of which may change a finding."""

import gc
import json
import os
import stat
import tracemalloc
from pathlib import Path

import pytest
from checking import check, write_site
from checking import sound_page as page

from harvest import Crawler
from harvest.audit import cache, history
from harvest.audit.auditing import Audit
from harvest.audit.ignoring import IgnoreList
from harvest.audit.readings import read_snapshot
from harvest.audit.registry import load_rules
from harvest.audit.report import render_report
from harvest.crawl.snapshot import Snapshot
from harvest.extract.document import Document, Link
from harvest.items import Resource
from harvest.storage.audits import KeySet

CACHE = Path("state/audit.cache")
RULE = """
import functools, os
from harvest.audit import Fault, page_rule
from harvest.audit.rules.quality import missing_lang

@page_rule("missing-lang", "note", title="T", reason="R", remedy="R")
@functools.wraps(missing_lang)
def moody(page, document):
    yield Fault(os.environ["MOOD"])
"""


@pytest.fixture
def site(serve):
    routes = {"/": page("Home", "/a#here", "/a#lost", "/b", "/gone", "http://[bad"), "/b": "<img src=b.png>"}
    site = serve(routes | {"/a": page("A", head="<link rel=alternate hreflang=zz href=/b>", body="<p id=here>")})
    Crawler(site.url, delay=0, state="state").crawl()
    return site


@pytest.fixture
def pages_read(monkeypatch):
    paths = []

    def read(snapshot, rules):
        paths.extend(["/" + snapshot.record["url"].split("/", 3)[3]] if snapshot.record["kind"] == "page" else [])
        return read_snapshot(snapshot, rules)

    monkeypatch.setattr(cache, "read_snapshot", read)
    return paths


def outputs():
    return check("state", "-o", "report.html").out, Path("report.html").read_text()


def test_only_a_page_that_changed_is_read_again(site, pages_read):
    first = outputs()
    assert (outputs(), sorted(pages_read)) == (first, ["/", "/a", "/b"])
    assert stat.S_IMODE(CACHE.stat().st_mode) == 0o600

    site.routes["/a"] = page("A", body="<p id=lost>")
    Crawler(site.url, delay=0, state="state").crawl()
    assert check("state").of("broken-fragment") == [("broken-fragment", "/", "/a#here")]
    assert pages_read[3:] == ["/a"]


def test_other_code_reads_every_page_again(site, pages_read, monkeypatch):
    check("state")
    monkeypatch.setattr(cache, "digest_of_code", lambda: "another")
    check("state")
    assert len(pages_read) == 6


def test_a_projects_page_rule_runs_every_time(site, monkeypatch):
    check("state")
    Path("rules.py").write_text(RULE)
    for mood in ("glad", "sad"):
        monkeypatch.setenv("MOOD", mood)
        assert set(check("state", "--rules", "rules.py").messages("missing-lang").values()) == {mood}


def test_a_damaged_cache_changes_nothing(site):
    first, sound = outputs(), CACHE.read_bytes()
    flipped = (sound[:place] + bytes([sound[place] ^ 0x80]) + sound[place + 1 :] for place in (0, 15, 18, 20, 200))
    for damaged in (b"", b"\xff" * 99, sound[:-9], *flipped):
        CACHE.write_bytes(damaged)
        assert outputs() == first
    CACHE.unlink()
    CACHE.mkdir()
    assert outputs() == first


def test_workers_read_a_crawl_alike(site, monkeypatch):
    first = check("state").out
    CACHE.unlink()
    monkeypatch.setattr(history, "RECORDS_WITH_STEMS", 1)
    monkeypatch.setattr(history, "_BATCH_SIZE", 1)
    assert [check("state").out for _ in ("without the cache", "with it")] == [first, first]


def test_the_history_keeps_its_format(site):
    count = len(check("state").findings)
    [run] = json.loads(Path("state/audits.json").read_text())["runs"]
    assert ([*map(len, run["keys"].split(" "))], run["refused"]) == ([16] * count, "")


def test_keys_that_start_alike_are_told_apart():
    keys = [b"ab%06d" % number for number in range(100)]
    known = KeySet.from_text("".join(KeySet.of(keys[::2]).as_text()))
    assert [key for key in keys if key in known] == keys[::2]


def test_a_target_is_one_piece_of_news():
    write_site({"/": page("Home", "a.html", "gone", "lost"), "/a.html": page("A", "gone").replace("<h1>", "")})
    check("public", "-a", "state=state")
    audit = history.audit_stored("state", load_rules(), IgnoreList())
    assert sorted((first.href, count) for first, count in audit.new_targets()) == [("gone", 2), ("lost", 1)]


def test_memory_grows_little_with_each_page_however_long():
    rules = load_rules()
    page_rules = [rule for rule in rules.values() if rule.is_for_pages]

    def reading(number, count):
        targets = (f"http://localhost/{(2 * number + step) % count}" for step in range(1, 21))
        document = Document(f"{number} " * 9, links=[Link(url, "", url, "text", "a", "") for url in targets])
        document.anchors = [f"section-{each}" for each in range(50)]
        snapshot = Snapshot(Resource.blank(f"http://localhost/{number}", 0, kind="page", status=200))
        snapshot.document = document
        return read_snapshot(snapshot, page_rules)

    def memory_held(count):
        summary = {"home": "http://localhost/0", "finished_at": "2026-01-01T00:00:00+00:00"}
        tracemalloc.start()
        try:
            audit = Audit(summary, (reading(number, count) for number in range(count)), rules)
            assert audit.counts()["note"] >= 3 * count
            with open(os.devnull, "w") as nowhere:
                nowhere.writelines(render_report(audit))
            gc.collect()
            # The table of interned strings is one block, which grows at moments that other tests decide.
            return sum(trace.size for trace in tracemalloc.take_snapshot().traces if trace.size < 100_000)
        finally:
            tracemalloc.stop()

    memory_held(1)
    assert (memory_held(600) - memory_held(200)) / 400 < 1000
