"""State folders that earlier releases wrote. They are never regenerated: a new format adds a folder."""

import shutil
from pathlib import Path

import pytest
from programs import ROOT

from harvest import Crawler
from harvest.index.building import index_crawl
from harvest.index.searching import SiteIndex
from harvest.state.seen import SeenHits

PAGES = {"http://site.invalid/": '<title>Home</title><a href="/fig">ripe</a>', "http://site.invalid/fig": "figs"}


@pytest.fixture(params=sorted((ROOT / "tests/stored").iterdir()), ids=lambda folder: folder.name)
def state(request):
    return Path(shutil.copytree(request.param, "state"))


def test_a_crawl_is_refreshed(state):
    records = Crawler("http://site.invalid/", ua=PAGES, state=state).crawl()
    assert {url: record.change for url, record in records.items()} == dict.fromkeys(PAGES, "unchanged")


def test_an_index_answers_and_is_up_to_date(state):
    assert [match.url for match in SiteIndex(state).search("fig").matches] == ["http://site.invalid/fig"]
    assert index_crawl(state).written == 0


def test_hits_are_remembered(state):
    with SeenHits.open(state, "source") as seen:
        assert [(hit.title, hit.first_seen[:10]) for hit in seen.carried_over(0, 9)] == [("Figs", "2026-12-25")]
