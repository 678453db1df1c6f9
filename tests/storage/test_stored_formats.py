"""State that earlier releases wrote. They are never regenerated: a new format adds a folder."""

import shutil
from pathlib import Path

import pytest
from programs import ROOT, free_port, harvest, program, read_jsonl, server

from harvest import Crawler, check
from harvest.index.building import index_crawl
from harvest.index.searching import SiteIndex
from harvest.jobs.history import JobFolder
from harvest.storage.seen import SeenHits

STORED = ROOT / "tests/stored"
PAGES = {"http://site.invalid/": '<title>Home</title><a href="/fig">ripe</a>', "http://site.invalid/fig": "figs"}


def rows(url):
    """The site of the interrupted crawls, which were killed while they asked for /6."""
    name = url.rpartition("/")[2]
    if name == "robots.txt":
        return None
    number = int(name or 0)
    links = "".join(f'<a href="/{child}">row {child}</a> ' for child in (2 * number + 1, 2 * number + 2) if child < 12)
    return f"<title>Row {number}</title><p>The trees of row {number}.</p>{links}"


@pytest.fixture(params=sorted(STORED.glob("format-?")), ids=lambda folder: folder.name)
def state(request):
    return Path(shutil.copytree(request.param, "state"))


def test_a_crawl_is_refreshed(state):
    records = Crawler("http://site.invalid/", ua=PAGES, state=state).crawl()
    assert {url: record.change for url, record in records.items()} == dict.fromkeys(PAGES, "unchanged")


def test_an_index_answers_and_is_up_to_date(state):
    assert [match.url for match in SiteIndex(state).search("fig").matches] == ["http://site.invalid/fig"]
    index_crawl(state)
    assert index_crawl(state).written == 0


def test_hits_are_remembered(state):
    with SeenHits.open(state, "source") as seen:
        assert [(hit.title, hit.first_seen[:10]) for hit in seen.carried_over(0, 9)] == [("Figs", "2026-12-25")]


@pytest.fixture(params=sorted(STORED.glob("format-?-redis")), ids=lambda folder: folder.name)
def stored_redis(request):
    """Database 0 holds a finished crawl, and database 1 an interrupted one."""
    port, folder = free_port(), shutil.copytree(request.param, "redis")
    with server([program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--dir", folder], port):
        yield f"redis://127.0.0.1:{port}"


def check_resumes(place, **where):
    asked = []
    records = Crawler("http://site.invalid/", ua=lambda url: asked.append(url) or rows(url), concurrency=2, **where)
    assert sorted(record.title for record in records.crawl().values()) == sorted(f"Row {n}" for n in range(12))
    assert "http://site.invalid/6" in asked
    assert "http://site.invalid/1" not in asked
    harvest("export", place, "-O", "p.jsonl")
    assert [bool(record["stems"]) for record in read_jsonl("p.jsonl")] == [True] * 12


@pytest.mark.parametrize("folder", sorted(STORED.glob("format-?-interrupted")), ids=lambda folder: folder.name)
def test_an_interrupted_crawl_resumes(folder):
    check_resumes(shutil.copytree(folder, "state"), state="state")


def test_an_interrupted_crawl_in_redis_resumes(stored_redis):
    check_resumes(f"{stored_redis}/1", redis=f"{stored_redis}/1")


def test_a_finished_crawl_in_redis_is_exported(stored_redis):
    harvest("export", f"{stored_redis}/0", "-O", "p.jsonl")
    assert [record["url"] for record in read_jsonl("p.jsonl")] == list(PAGES)


def test_a_table_and_its_audits_open():
    shutil.copytree(STORED / "table-1", "state")
    harvest("export", "state", "-O", "p.jsonl")
    assert [row["name"] for row in read_jsonl("p.jsonl")] == ["Home"]
    assert not any(finding["new"] for finding in check("state"))


def test_a_job_of_format_2_opens():
    shutil.copytree(STORED / "job-2", (folder := JobFolder("news")).path)
    assert (folder.load().summary, folder.load().caps) == ("1 hit", ["stopped at max=1"])
