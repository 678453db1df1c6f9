"""The shipped configs, and learned ones, against the real Omega and cgit."""

from pathlib import Path

import feedparser
import pytest
from programs import crawl, harvest, read_jsonl

FORMATS = ("html", "xml", "rdf", "wf", "rss", "atom")


def titles(config, query, **arguments):
    crawl("search", "-O", "hits.jsonl", config=config, query=query, **arguments)
    return sorted(hit["title"] for hit in read_jsonl("hits.jsonl"))


@pytest.mark.parametrize("is_learned", [False, True])
def test_omega(apps, is_learned):
    config = "learned.ini" if is_learned else "omega"
    if is_learned:
        harvest("learn", f"{apps.omega}?P=quince", "--query", "quince", "-o", config)
    assert titles(config, "wall", search_url=apps.omega) == sorted(f"Tree {number}" for number in range(25))
    assert len(titles(config, "medlar", search_url=apps.omega)) == 3
    assert titles(config, "banana", search_url=apps.omega) == []


@pytest.mark.parametrize("is_learned", [False, True])
def test_cgit(apps, is_learned):
    config = "learned.ini" if is_learned else "cgit"
    if is_learned:
        harvest("learn", f"{apps.cgit}?qt=grep&q=prune", "--query", "prune", "-o", config)
    assert titles(config, "café", search_url=apps.cgit) == sorted(f"prune <{number}> & café" for number in range(60))
    assert titles(config, "banana", search_url=apps.cgit) == []


def test_a_nightly_search_publishes_the_new_commit_and_outlasts_an_outage(apps):
    def night(status=0):
        outputs = [word for name in FORMATS for word in ("-O", f"feed.{name}")]
        crawl(
            "search",
            *outputs,
            "-O",
            "feed.jsonl",
            config="cgit",
            search_url=apps.cgit,
            query="prune",
            state="s",
            status=status,
        )
        return [Path(f"feed.{name}").read_bytes() for name in FORMATS]

    assert night() == night()
    apps.commit("prune the medlar")
    published = night()
    assert all(b"prune the medlar" in content for content in published)
    assert [hit["title"] for hit in read_jsonl("feed.jsonl") if hit["new"]] == ["prune the medlar"]
    assert len(feedparser.parse("feed.atom").entries) == 61
    apps.process.terminate()
    apps.process.wait()
    assert night(status=1) == published
