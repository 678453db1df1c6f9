"""The merge spider."""

import signal
from contextlib import closing
from pathlib import Path

import feedparser
import pytest
from loopback import result_list
from programs import crawl, start_crawl, wait_until

from harvest import HarvestError, Search
from harvest.api.loop import EmbeddedRun
from harvest.config.files import load_config
from harvest.config.secrets import Secrets
from harvest.listings.sources import check_detail_and_sources
from harvest.spiders.merge import MergeSpider

ROWS = "[hit]\nrow_css = li.hit\nurl_css = a\ntitle_css = a\n"


def rss(*items):
    item = "<item><title>{0}</title><link>{1}</link><guid isPermaLink='false'>{0}</guid><pubDate>{2}</pubDate></item>"
    return f"<rss version='2.0'><channel>{''.join(item.format(*each) for each in items)}</channel></rss>"


def write(name, text):
    Path("configs").mkdir(exist_ok=True)
    Path(f"configs/{name}.ini").write_text(text)


def merge(**arguments):
    arguments = {"config": "all", "query": "fig", "delay": 0} | arguments
    with closing(EmbeddedRun(MergeSpider, arguments, {"RETRY_TIMES": 0})) as run:
        return list(iter(run.next, None))


@pytest.fixture
def sites(serve):
    shop, blog = serve({"/find": result_list([1, 2, 3])}), serve()
    blog.routes["/feed"] = rss(("Post", f"{blog.url}/post", "2026-01-02"), ("Two", f"{shop.url}/item/2", "2026-01-04"))
    write("shop", f"[options]\nsearch_url = {shop.url}/find\nsearch_prefix = q=\n{ROWS}")
    write("all", f"[sources]\nshop = shop\nblog = {blog.url}/feed\n")
    return shop, blog


def test_hits_are_interleaved_and_each_url_comes_once(sites):
    hits = merge()
    assert [(hit.position, hit.source, hit.title) for hit in hits] == [
        (1, "shop", "Hit 1"),
        (2, "blog", "Post"),
        (3, "shop", "Hit 2"),
        (4, "shop", "Hit 3"),
    ]
    assert hits[2].date == "2026-01-04T00:00:00+00:00"
    assert (sites[0].asked, sites[1].asked) == (["/find?q=fig"], ["/feed"])


def test_dated_sources_are_sorted_and_their_fields_get_the_usual_names(sites):
    sites[0].routes["/find"] = '<li class=hit><a href="/1">One</a><i>2026-01-03</i><p>Ripe</p>'
    with Path("configs/shop.ini").open("a") as file:
        file.write("day_css = i\ndescription_css = p\ncontent_css = p\nsource_css = p\n[wk_names]\ndate = day\n")
    hits = merge(max=2)
    assert [(hit.title, hit.summary) for hit in hits] == [("Two", None), ("One", "Ripe")]
    assert (hits[1].source, hits[1].own_source) == ("shop", "Ripe")
    assert [hit.title for hit in merge(order="rank", max=2)] == ["One", "Post"]


def test_a_source_that_fails_keeps_its_last_hits_and_all_failing_fails_the_run(sites, caplog):
    shop, blog = sites
    first = merge(state="state")
    shop.routes["/find"] = "<p>New look"
    assert merge(state="state") == [hit | {"new": False, "change": "unchanged"} for hit in first]
    assert "the source shop failed and keeps its last hits: the layout changed" in caplog.text
    feed, blog.routes["/feed"] = blog.routes["/feed"], None
    with pytest.raises(HarvestError, match=r"every source failed. shop: the layout changed.*blog: .*HTTP 404"):
        merge(state="state")
    shop.routes["/find"], blog.routes["/feed"] = result_list([4, 1]), feed
    assert [hit.title for hit in merge(state="state") if hit.new] == ["Hit 4"]


def test_a_merge_does_not_use_up_a_sources_own_new_hits(sites):
    with Path("configs/shop.ini").open("a") as file:
        file.write("[options]\nstate = own\ndelay = 0\n")
    merge()
    assert [hit.new for hit in Search("shop").results("fig")] == [True] * 3
    sites[0].routes["/find"] = None
    assert [hit.source for hit in merge()].count("shop") == 3


def test_credentials_and_cookies_stay_with_their_source(sites):
    shop, blog = sites
    shop.routes["/find"] = 200, {"Set-Cookie": "s=1"}, result_list([1])
    with Path("configs/shop.ini").open("a") as file:
        file.write("[headers]\nX-Key = k\n")
    merge()
    assert shop.log[-1].headers["X-Key"] == "k"
    assert not any(each.headers[name] for each in blog.log for name in ("X-Key", "Cookie"))


def test_episodes_that_share_a_link_and_guids_that_sources_share(serve):
    episode = '<item><title>{0}</title><link>http://h.test/</link><enclosure url="http://h.test/{0}.mp3"/></item>'
    site = serve({"/cast": f"<rss version='2.0'><channel>{episode.format(1)}{episode.format(2)}</channel></rss>"})
    site.routes["*"] = lambda asked: rss(("same", f"http://h.test{asked.target}", ""))
    write("all", f"[sources]\ncast = {site.url}/cast\na = {site.url}/a?q={{query}}\nb = {site.url}/b\n")
    hits = merge(query="a&b")
    assert len({hit.id for hit in hits}) == len(hits) == 4
    assert "/a?q=a%26b" in site.asked


def test_a_keyword_alert_whose_log_has_one_outcome_and_no_secret(sites, serve, monkeypatch):
    monkeypatch.setenv("TOKEN", "s3cr3t")
    with Path("configs/all.ini").open("a") as file:
        file.write(
            f"gone = {serve().url}/feed?t=${{TOKEN}}\n[actions]\natom = {{query}}.atom only=new filter=title~Hit\n"
        )
    log = crawl("merge", config="all", query="fig", state="state").stderr
    assert [entry.title for entry in feedparser.parse("fig.atom").entries] == ["Hit 1", "Hit 2", "Hit 3"]
    assert (log.count("outcome:"), "s3cr3t" in log) == (1, False)
    assert "the source gone failed" in log


def test_a_merge_can_be_stopped(sites):
    sites[1].routes["/feed"] = sites[1].hang
    with start_crawl("merge", "-O", "hits.jsonl", config="all", query="fig") as process:
        wait_until(lambda: sites[1].asked)
        process.send_signal(signal.SIGTERM)
        log = process.communicate(timeout=25)[1]
    assert (process.returncode, "Traceback" in log, Path("hits.jsonl").exists()) == (1, False, False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = shopp", r"all.ini:3: \[sources\] x: .*did you mean shop"),
        ("x = all", "all.ini is neither a search"),
        ("x = example-site", "is neither a search"),
        ("x = ftp://h.test/feed", "not an http or https URL"),
        ("x = broken", r"\[sources\] x: .*broken.ini:4: \[detail\] content"),
        ("shop = shop", "a name of its own"),
        ("[headers]\nX-Key = k", "belongs in that source's config"),
        ("[options]\norder = size", "order"),
    ],
)
def test_a_bad_source_stops_the_run_before_its_first_request_and_fails_validation(sites, text, message):
    write("broken", "[options]\nurl = http://h.test/\n[detail]\ncontent = yes\n")
    write("all", f"[sources]\nshop = shop\n{text}\n")
    with pytest.raises(HarvestError, match=message) as caught:
        merge()
    assert (caught.value.exit_status, sites[0].log) == (2, [])
    with pytest.raises(HarvestError, match=message):
        check_detail_and_sources(load_config("all"), Secrets(required=False))


def test_validation_needs_no_query_and_no_environment(sites):
    write("keyed", f"[options]\nsearch_url = ${{UNSET_URL}}\nsearch_prefix = q=\nmax = ${{UNSET_MAX}}\n{ROWS}")
    write("all", "[sources]\nshop = shop\nkeyed = keyed\nfeed = ${UNSET_FEED}\n")
    assert check_detail_and_sources(load_config("all"), Secrets(required=False)) is None
    with pytest.raises(HarvestError, match="UNSET_FEED is not set"):
        merge()
