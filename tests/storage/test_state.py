"""Resuming, refreshing and exporting a kept crawl."""

import signal
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import feedparser
import pytest
from loopback import page, redirect, web_of_pages
from programs import crawl, harvest, read_jsonl, start_crawl, wait_until

from harvest import Crawler, HarvestError


def night(site, **options):
    records = Crawler(site.url, **{"delay": 0, "state": "state", "max": 0} | options).crawl()
    return {url.removeprefix(site.url): record for url, record in records.items()}


def changes(records):
    return {url: record.change for url, record in records.items() if record.change != "unchanged"}


@pytest.mark.parametrize("max_pages", [0, 250])
def test_kills_at_many_points_lose_and_double_nothing(serve, max_pages):
    site = serve(web_of_pages(300))
    arguments = {"host": site.url, "max": max_pages, "concurrency": 4}
    expected = set(Crawler(**arguments, delay=0).crawl())
    site.log.clear()
    points = [1, 2, 5, 40, 41, 100, 170, 240]
    for point in points:
        with start_crawl("site", "-O", "p.jsonl", state="state", **arguments) as process:
            site.before_answer = lambda asked, at=point, victim=process: len(site.log) >= at and victim.kill()
        assert process.returncode == -signal.SIGKILL
        assert not Path("p.jsonl").exists()
    site.before_answer = lambda asked: None
    assert "resuming" in crawl("site", "-O", "p.jsonl", state="state", **arguments).stderr
    assert Counter(record["url"] for record in read_jsonl("p.jsonl")) == Counter(expected)
    assert len(site.asked) <= len(expected) + 8 * len(points)
    assert sorted(each.name for each in Path().iterdir()) == ["p.jsonl", "state"]


def test_no_output_replaces_the_kept_crawl(serve):
    site = serve({"/": page()})
    night(site)
    database = "state/crawl.sqlite"
    for refused in (
        crawl("site", "-O", f"{database}:jsonl", host=site.url, state="state", status=1),
        harvest("export", "state", "-O", f"{database}:jsonl", status=1),
        harvest("report", "state", "-o", database, status=1),
    ):
        assert "where a state folder keeps its data" in refused.stderr
    assert night(site)["/"].change == "unchanged"


def test_a_second_process_is_refused_and_ctrl_c_says_how_to_go_on(serve):
    site = serve({"/": page("/slow")})
    site.routes["/slow"] = site.hang
    with start_crawl("site", "-s", "DOWNLOAD_TIMEOUT=600", host=site.url, state="state") as process:
        wait_until(lambda: "/slow" in site.asked)
        assert "in use by another harvest process" in crawl("site", host=site.url, state="state", status=1).stderr
        process.send_signal(signal.SIGINT)
        assert "run the same command to go on" in process.communicate(timeout=60)[1]
    assert process.returncode == 1
    assert "has not finished" in harvest("export", "state", "-O", "p.csv", status=2).stderr


def make_newer(file):
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("spoil", "start", "status", "message"),
    [
        (lambda file: None, "/1", 2, "keeps the crawl of"),
        (make_newer, "/", 1, "has format 99, newer than"),
        (lambda file: file.write_bytes(file.read_bytes()[:9000]), "/", 1, "is damaged"),
        (lambda file: file.write_text("no database " * 99), "/", 1, "is damaged"),
    ],
)
def test_an_unfit_folder_is_refused_unharmed(serve, spoil, start, status, message):
    site = serve(web_of_pages(20))
    night(site)
    spoil(file := Path("state/crawl.sqlite"))
    before = file.read_bytes()
    assert message in crawl("site", host=site.url + start, state="state", status=status).stderr
    assert file.read_bytes() == before


def test_an_unchanged_site_costs_only_304s_and_is_exported_whole(serve):
    site = serve(web_of_pages(30) | {"/0": page()})
    first = night(site)
    site.log.clear()
    second = night(site)
    assert {asked.status for asked in site.log if asked.path != "/robots.txt"} == {304}
    assert set(changes(first).values()) == {"new"}
    assert second == {
        url: record | {"change": "unchanged", "depth": second[url].depth} for url, record in first.items()
    }


def test_each_record_says_how_it_changed(serve):
    site = serve({"/": page("/same", "/edit", "/down", "/gone", "/unlinked")})
    site.routes |= {url: page(title=url) for url in ("/same", "/edit", "/down", "/gone", "/unlinked")}
    night(site)
    site.routes |= {
        "/": page("/same", "/edit", "/down", "/gone", "/added", text="Welcome."),
        "/edit": page(text="new"),
        "/added": page(),
    }
    site.routes |= {"/down": (503, {}, ""), "/gone": None, "/unlinked": None}
    records = night(site)
    assert changes(records) == {
        "/": "changed",
        "/edit": "changed",
        "/added": "new",
        "/down": "stale",
        "/gone": "removed",
        "/unlinked": "removed",
    }
    assert (records["/down"].kind, records["/down"].title) == ("page", "/down")
    harvest("export", "state", "-O", "changes.rss", "--only", "changes")
    assert Counter(entry.category for entry in feedparser.parse("changes.rss").entries) == {
        "changed": 2,
        "removed": 2,
        "new": 7,
        "stale": 1,
    }
    assert changes(night(site)) == {"/down": "stale"}


@pytest.mark.parametrize("others", [(503, {}, ""), redirect("/", 302)])
def test_a_maintenance_night_that_is_accepted_loses_no_page(serve, others):
    site = serve(web_of_pages(9) | {"/0": page()})
    pages = set(night(site))
    site.routes = {"/": page(text="Back soon"), "*": others}
    assert changes(night(site, max_loss=100)) == dict.fromkeys(pages, "stale") | {"/": "changed"}


def test_a_site_that_is_mostly_unavailable_fails_and_is_not_resumed(serve):
    site = serve({"/": page(*(f"/{number}" for number in range(4))), "*": (502, {}, "")})
    with pytest.raises(HarvestError, match="4 URLs answered"):
        night(site)
    site.routes["*"] = page()
    assert [record.kind for record in night(site).values()] == ["page"] * 5


def test_a_failed_start_is_not_resumed_where_it_was_redirected(serve):
    site = serve({"/": redirect("/closed", 302), "/closed": (503, {}, "")})
    with pytest.raises(HarvestError, match="HTTP 503"):
        night(site)
    site.routes = {"/": page()}
    assert list(night(site)) == ["/"]


def test_a_page_outside_max_is_not_removed(serve):
    site = serve(web_of_pages(30))
    night(site)
    assert not changes(night(site, max=5))
    assert not changes(night(site))


def test_the_folder_does_not_grow_with_the_nights(serve):
    site, sizes = serve(), []
    for number in range(12):
        site.routes = {f"/{number}-{each}": page(text=str(list(range(each, 900)))) for each in range(15)}
        site.routes["/"] = page(*site.routes)
        night(site, max_loss=100)
        sizes.append(sum(file.stat().st_size for file in Path("state").iterdir()))
    assert sizes[-1] <= 1.2 * sizes[3]


def test_export_needs_no_network_and_counts_linking_pages(serve):
    site = serve({"/": page("/a", "/a", "/b"), "/a": page("/b", "/a"), "/b": page()})
    night(site)
    site.stop()
    formats = ["jsonl", "json", "csv", "ntv", "html", "xml", "rdf", "rss", "atom", "wf"]
    harvest("export", "state", *(word for name in formats for word in ("-O", f"out.{name}")))
    assert {record["url"][-1]: record["inlinks"] for record in read_jsonl("out.jsonl")} == {"/": 0, "a": 1, "b": 2}
    assert all(f"{site.url}/b" in Path(f"out.{name}").read_text() for name in formats)
    assert harvest("export", "state", "-O-:jsonl").stdout == Path("out.jsonl").read_text()
    assert "did you mean jsonl" in harvest("export", "state", "-O", "out.jsonll", status=2).stderr
