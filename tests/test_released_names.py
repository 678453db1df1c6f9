"""The names that the manual shows, on which programs and settings files rely."""

import csv
import inspect
from pathlib import Path

import pytest
from loopback import page, result_list
from programs import ROOT, command, crawl, read_jsonl, run
from scrapy.utils.misc import load_object

import harvest

PAGE_KEYS = [
    *("url", "kind", "status", "error", "content_type", "depth", "size", "load_time", "bytes_per_second"),
    *("title", "description", "keywords", "text", "stems", "links", "noindex", "location", "redirects"),
]
ENTRY_KEYS = ["url", "title", "date", "summary", "author", "category", "raw", "enclosure", "id", "position"]
PATHS = [
    *("harvest.addon.Addon", "harvest.addon.FEED_EXPORTERS", "harvest.commands.crawl.Command"),
    *("harvest.pipelines.StemPipeline", "harvest.pipelines.NtvPipeline"),
    *("harvest.audit.Fault", "harvest.audit.page_rule", "harvest.audit.site_rule"),
    *("harvest.spiders.site.SiteSpider", "harvest.spiders.search.SearchSpider", "harvest.spiders.feed.FeedSpider"),
]
SIGNATURES = {
    "Crawler": ["host", "max", "debug", "ua", "callback", "settings"],
    "Search": ["config", "settings"],
    "Dataset": ["fields", "wk_names", "records", "plain_summary"],
    "html_to_ntv": ["html", "filename", "encoding", "title_length", "strip_asp", "strip_php"],
}
SETTINGS = ["DIR", "PRIVATE_ADDRESSES", "CHROMIUM", "LEASE_TIMEOUT", "STEMMER", "STOPWORDS"]


def columns(file):
    return next(csv.reader(Path(file).read_text().splitlines()))


def test_the_exported_names():
    assert {"Crawler", "Dataset", "HarvestError", "Search", "Source", "html_to_ntv"} <= set(harvest.__all__)
    for name, parameters in SIGNATURES.items():
        assert list(inspect.signature(getattr(harvest, name)).parameters)[: len(parameters)] == parameters


@pytest.mark.parametrize("path", PATHS)
def test_a_dotted_path(path):
    assert load_object(path)


@pytest.mark.parametrize("name", SETTINGS)
def test_a_setting_is_documented(name):
    assert f"`HARVEST_{name}`" in "".join(file.read_text() for file in (ROOT / "docs").rglob("*.md"))


@pytest.mark.parametrize(("state", "added"), [("", []), ("state", ["change", "changed_at"])])
def test_the_keys_of_a_page(serve, state, added):
    crawl("site", "-O", "p.jsonl", "-O", "p.csv", host=serve({"/": page()}).url, state=state)
    assert set(read_jsonl("p.jsonl")[0]) & set(columns("p.csv")) >= {*PAGE_KEYS, *added}


def test_the_columns_of_an_export(serve):
    crawl("site", host=serve({"/": page()}).url, state="state")
    run(command("harvest", "export", "state", "-O", "p.csv"))
    assert set(columns("p.csv")) >= {*PAGE_KEYS, "change", "changed_at", "inlinks"}


@pytest.mark.parametrize(("state", "added"), [("", []), ("state", ["first_seen", "new"])])
def test_the_keys_of_hits(serve, state, added):
    feed = "<rss version='2.0'><channel><item><title>Figs</title><link>http://h.test/1</link></item></channel></rss>"
    site = serve({"/find": result_list([1]), "/feed": feed})
    Path("c.ini").write_text(f"[options]\nsearch_url={site.url}/find\n[hit]\nrow_css=li\nurl_css=a\ntitle_css=a")
    crawl("search", "-O", "hits.csv", config="c.ini", state=state)
    crawl("feed", "-O", "entries.csv", url=f"{site.url}/feed", state=state)
    for file, keys in (("hits.csv", ["url", "title", "position", "id"]), ("entries.csv", ENTRY_KEYS)):
        assert set(columns(file)) >= {*keys, *added}
