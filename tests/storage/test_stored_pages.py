"""The state holds what the site said, and all else can be derived from it again."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from checking import sound_page
from loopback import page
from programs import crawl, harvest, read_jsonl
from scheduling import statuses, write_config
from scrapy.exceptions import DropItem

from harvest import Crawler, HarvestError, Index, check, export
from harvest.api.loop import EmbeddedRun
from harvest.spiders.site import SiteSpider


def refresh(site, **arguments):
    return Crawler(site.url, delay=0, state="state", **arguments).crawl()


def pipeline(process):
    return {"ITEM_PIPELINES": {type("Own", (), {"process_item": lambda self, item: process(item)}): 500}}


def shown(url, *flags):
    return json.loads(harvest("show", "state", url, "--json", *flags).stdout)


def test_a_pipeline_cannot_hide_a_broken_link_from_the_audit(serve):
    def only_pages(item):
        if item["kind"] != "page":
            raise DropItem("no page")
        return item

    refresh(serve({"/": sound_page("Home", "/gone")}), settings=pipeline(only_pages))
    assert [each["rule"] for each in check("state") if each["severity"] == "error"] == ["broken-link"]
    harvest("check", "state", status=3)


def test_a_pipeline_may_remove_keys(serve):
    def slim(item):
        del item["stems"], item["links"]
        return item

    site = serve({"/": page("/a"), "/a": page(text="Figs are ripe")})
    refresh(site, settings=pipeline(slim))
    harvest("report", "state")
    site.routes["/a"] = page(text="Plums are ripe")
    assert refresh(site, settings=pipeline(slim))[f"{site.url}/a"].change == "changed"


@pytest.mark.parametrize("offline", [False, True])
def test_a_new_field_reaches_pages_that_are_not_sent_again(serve, offline):
    class Shop(SiteSpider):
        def parse_page(self, response, page):
            page["price"] = response.css("b::text").get()

    site = serve({"/": page("/a", text="<b>1</b>"), "/a": page(text="<b>2</b>")})
    refresh(site)
    site.log.clear()
    run = EmbeddedRun(Shop, {"host": site.url, "delay": 0, "state": "state", "offline": offline}, {})
    assert [record.price for record in iter(run.next, None)] == ["1", "2"]
    assert [each.status for each in site.log if each.path in {"/", "/a"}] == ([] if offline else [304, 304])
    assert not (offline and site.log)


def test_offline_leaves_the_state_as_it_is(serve):
    site = serve({"/": page("/a", "/gone", text="Running"), "/a": page(text="Figs")})
    online = refresh(site)
    before = Path("state/crawl.sqlite").read_bytes()
    site.stop()
    offline = refresh(site, offline=True, markdown=True)
    assert {url: each.status for url, each in offline.items()} == {url: each.status for url, each in online.items()}
    assert offline[f"{site.url}/a"].markdown.startswith("Figs")
    assert Path("state/crawl.sqlite").read_bytes() == before


def test_the_last_good_body_and_the_one_before_are_kept(serve):
    site = serve({"/": page("/a")})
    for answer in (*(page(text=f"A crate costs {price}") for price in (12, 13, 14, 14)), (503, {}, "")):
        site.routes["/a"] = answer
        refresh(site, max_loss=100, settings={"RETRY_TIMES": 0})
    assert [shown("/a", "--as=text", *flag)["text"][-2:] for flag in ((), ("--before",))] == ["14", "13"]
    assert harvest("show", "state", "/a", "--as=html").stdout == page(text="A crate costs 14")
    assert shown("/a")["decisions"][0]["decision"] == "the last good record stays"
    with closing(sqlite3.connect("state/crawl.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM bodies").fetchone() == (3,)


def test_each_rule_counts_what_it_kept_out_and_show_names_it(serve):
    links = "/a", "/b", "/secret", "/cart", "http://elsewhere.invalid/"
    site = serve({"/": page(*links), "/robots.txt": "User-agent: *\nDisallow: /secret"})
    log = crawl("site", "-O", "p.jsonl", host=site.url, state="state", allow="secret|cart", deny="cart").stderr
    assert all(f"{count} by {rule}" in log for rule, count in {"allow": 2, "deny": 1, "robots.txt": 1}.items())
    facts = shown(f"{site.url}/secret")
    assert facts["linked_from"] == f"{site.url}/"
    assert [(each["decision"], each["overruled_by"]) for each in facts["decisions"]] == [
        ("kept out by robots.txt", "obey_robots=no")
    ]
    assert "no pattern of allow matches it" in harvest("show", "state", "/a").stdout
    assert "has not met" in harvest("show", "state", "/unheard-of", status=1).stderr


def test_show_explains_a_copy_and_keeps_escapes_off_the_terminal(serve):
    same = "<title>Figs\x1b[2J</title><nav>{}</nav><main><h1>Figs</h1>They are ripe.</main>"
    site = serve({"/": page("/a", "/b"), "/a": same.format("One"), "/b": same.format("Two")})
    refresh(site, concurrency=1)
    text = harvest("show", "state", "/b").stdout
    assert f"a copy of {site.url}/a" in text
    assert "\x1b" not in text
    assert "duplicate-title" not in {each["rule"] for each in check("state")}


@pytest.mark.parametrize(("status", "cause"), [(404, "gone"), (403, "forbidden"), (418, "http_error"), (200, None)])
def test_an_error_has_a_cause(serve, status, cause):
    site = serve({"/": page("/a"), "/a": (status, {"Content-Type": "text/html"}, "Figs")})
    assert refresh(site)[f"{site.url}/a"].cause == cause


def test_the_functions_give_what_the_commands_give(serve):
    site = serve({"/": page("/a", "/gone"), "/a": page(title="Figs", text="Ripe figs")})
    findings = check(site.url, state="state")
    assert findings == [*map(json.loads, harvest("check", "state", "--json", status=3).stdout.splitlines())]
    assert Index("state").update().total == 2
    assert Index(Path("state")).query("fig") == [json.loads(harvest("query", "state", "fig", "--json").stdout)]
    assert export("state", Path("p.jsonl"), "p.csv", only="pages") == ["p.jsonl", "p.csv"]
    assert [record["inlinks"] for record in read_jsonl("p.jsonl")] == [0, 1]
    with pytest.raises(HarvestError, match="did you mean pages"):
        export("state", "p.csv", only="page")


def test_check_chooses_among_the_crawls_in_redis(serve, redis_url):
    sound, broken = serve({"/": sound_page("Home")}), serve({"/": sound_page("Home", "/gone")})
    for site in (sound, broken):
        Crawler(site.url, delay=0, redis=redis_url).crawl()
    assert "--host" in harvest("check", redis_url, status=2).stderr
    harvest("check", redis_url, "--host", sound.url)
    harvest("check", redis_url, "--host", broken.url, status=3)


def test_a_feed_with_search_options_runs_as_a_job(serve):
    feed = "<rss version='2.0'><channel><item><title>Figs</title><link>http://h.test/1</link></item></channel></rss>"
    write_config("news", f"[options]\nurl = {serve({'/': feed}).url}\nsearch_language = de\n[job]\nevery = 1h")
    harvest("run")
    assert "1 hit" in statuses()["news"]["summary"]
