"""No change is lost on its way to a reader."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import feedparser
import pytest
from loopback import page, result_list
from programs import crawl, harvest, read_jsonl
from scheduling import Inbox, statuses, write_config

from harvest import Crawler
from harvest.api.loop import EmbeddedRun
from harvest.formats.changelog import ChangeLog
from harvest.items import Resource
from harvest.spiders.search import SearchSpider
from harvest.spiders.site import SiteSpider

JSON = {"Content-Type": "application/json"}


def entries(name="changes.atom"):
    return feedparser.parse(name).entries


def test_an_entry_stays_until_a_reader_has_polled(serve):
    site = serve({"/": page("/a"), "/a": page(text="<h2>Figs</h2>A crate costs 12 euros.")})
    Path("c.ini").write_text(f"[options]\nhost={site.url}\nstate=state\n[actions]\natom = changes.atom only=changes")
    crawl("site", config="c.ini")
    site.routes["/a"] = page(text="<h2>Figs</h2>A crate costs 14 euros.")
    for _ in range(3):
        crawl("site", config="c.ini")
    latest, *first_night = entries()
    assert "<b>Figs:</b> A crate costs <del>12</del> <ins>14</ins> euros." in latest.summary
    assert len(first_night) == 2
    harvest("export", "state", "--only=changes", "-O", "again.atom")
    assert [each.id for each in entries("again.atom")] == [each.id for each in entries()]
    assert "A crate costs [-12-] {+14+} euros." in harvest("show", "state", "/a", "--before").stdout


def test_a_feed_has_all_of_a_first_run_and_then_a_hundred_of_it(serve):
    site = serve({"/": page(*(f"/{n}" for n in range(120))), "*": lambda asked: page(text=f"Row {asked.path}")})
    Path("c.ini").write_text(f"[options]\nhost={site.url}\nstate=state\n[actions]\natom = changes.atom only=changes")
    sizes = [crawl("site", config="c.ini") and len(entries()) for _ in range(2)]
    assert sizes == [121, 100]


@pytest.mark.parametrize(
    ("spider", "rules"),
    [
        (SiteSpider, "[options]\nhost={}\n"),
        (SiteSpider, "[options]\nhost={}\n[fields]\nmatch=/$\nrow_css=li\nurl_css=a\ntitle_css=a\n"),
        (SearchSpider, "[options]\nsearch_url={}\n[hit]\nrow_css=li\nurl_css=a\ntitle_css=a\n"),
    ],
    ids=["pages", "rows", "hits"],
)
def test_a_large_run_waits_a_week_for_its_reader(serve, spider, rules):
    site = serve({"*": lambda asked: page(text=f"Row {asked.path}")})
    Path("c.ini").write_text(rules.format(site.url) + "[actions]\natom = changes.atom only=changes")
    ids = []
    for size in (5, 125, 126):
        site.routes["/"] = result_list(range(size))
        crawl(spider.name, config="c.ini", state="state", max=0)
        ids.append({each.id for each in entries()})
        assert len(ids[-1]) == len(entries()) >= size - 5
    assert ids[1] < ids[2]


@pytest.mark.parametrize(("days", "size", "kept"), [(6, 300, 300), (8, 300, 100), (900, 20, 20), (0, 5100, 5000)])
def test_which_entries_are_kept(days, size, kept):
    moment = (datetime.now(UTC) - timedelta(days=days)).isoformat()
    earlier = [Resource(url=f"/{number}", changed_at=moment) for number in range(size)]
    assert ChangeLog(Resource, earlier, is_first_run=False).kept() == earlier[:kept]


def test_a_list_in_a_file_watches_pages_and_json_on_any_host(serve):
    one, other = serve({"/a": page("/b", text="Figs")}), serve({"/stock": (200, JSON, '{"figs":12,"plums":3}')})
    stock = other.url.replace("127.0.0.1", "localhost") + "/stock"
    Path("list.txt").write_bytes(f"\ufeff{one.url}/a \r\n\r\n{stock}\r\n".encode())
    crawl("site", "-O", "p.jsonl", urls="list.txt", depth=0, state="state")
    other.routes["/stock"] = 200, JSON, '{"figs":14,"plums":3}'
    one.stop()
    crawl("site", "-O", "p.jsonl", "-s", "RETRY_TIMES=0", urls="list.txt", depth=0, state="state")
    records = {record["url"]: record for record in read_jsonl("p.jsonl")}
    assert {url: each["change"] for url, each in records.items()} == {f"{one.url}/a": "stale", stock: "changed"}
    assert records[stock]["diff"]["edits"] == [{"heading": "", "old": '"figs": 12,', "new": '"figs": 14,'}]


def test_a_bad_list_or_rule_stops_the_run():
    for line in ("ftp://127.0.0.1/", "http://127.0.0.1:9/a\tPears"):
        Path("list.txt").write_text(f"http://127.0.0.1:9/\n{line}")
        assert "list.txt:2:" in crawl("site", urls="list.txt", status=2).stderr
    Path("c.ini").write_text("[options]\nhost=http://127.0.0.1:9/\n[content]\nmain_css = div[")
    assert "c.ini:4: [content] main_css: 'div[' is not a CSS selector" in crawl("site", config="c.ini", status=2).stderr
    Path("c.ini").write_text("[options]\nurls=http://127.0.0.1:9/\nurls=http://localhost:9/\n[headers]\nX-Key=a")
    assert "is for one host" in crawl("site", config="c.ini", status=2).stderr


def test_a_field_of_a_subclass_counts(serve):
    class Shop(SiteSpider):
        def parse_page(self, response, page):
            page["price"] = response.css("meta[name=price]::attr(content)").get()

    site = serve()
    for price in ("12", "14"):
        site.routes["/"] = page(head=f"<meta name=price content={price}>")
        (record,) = iter(EmbeddedRun(Shop, {"host": site.url, "delay": 0, "state": "state"}, {}).next, None)
    assert record.diff["fields"] == {"price": {"old": "12", "new": "14"}}


def test_no_304_hides_an_edit_that_was_in_doubt(serve):
    site, changes = serve(), []
    for prices in ([12], [13, 14], [14], [14]):
        site.routes["/"] = lambda asked, prices=prices: page(text=f"Figs cost {prices.pop() if prices else 14}")
        changes += [record.change for record in Crawler(site.url, delay=0, state="state").crawl().values()]
    assert changes == ["new", "unchanged", "changed", "unchanged"]
    assert [each.status for each in site.log if each.path == "/"][-1] == 304


def test_show_tells_what_was_taken_for_noise(serve):
    site = serve({"/": lambda asked: page(text=f"You are visitor {len(site.log)} today")})
    for _ in range(2):
        Crawler(site.url, delay=0, state="state").crawl()
    text = harvest("show", "state", "/").stdout
    assert "taken for noise: You are visitor [-" in text
    assert "asked for twice" in text


def test_a_host_of_a_list_that_is_down_is_not_silent(serve):
    one, other, inbox = serve({"/": page(text="Figs")}), serve({"/": page(text="Plums")}), Inbox(serve)
    write_config("w", f"[options]\nurls={one.url}\nurls={other.url}\ndepth=0\n[job]\nevery=1h\nnotify={inbox.url}")
    harvest("run")
    other.stop()
    for _ in range(2):
        harvest("run", "w")
    assert len(inbox.messages) == 1
    assert statuses(status=1)["w"]["failing_sources"] == [f"{other.url}/"]


def test_a_listed_url_that_is_not_watched_is_named(serve):
    site = serve({"/figs": page(text="Figs"), "/robots.txt": "User-agent: *\nDisallow: /closed"})
    gone = serve()
    urls = [f"{site.url}/figs", f"{site.url}/fgis", f"{site.url}/closed", f"{gone.url}/a", f"{gone.url}/b"]
    write_config("w", "[options]\ndepth=0\ndelay=0\n" + "".join(f"urls={url}\n" for url in urls) + "[job]\nevery=1h")
    assert f"{site.url}/fgis" in harvest("run").stderr
    assert statuses(status=1)["w"]["failing_sources"] == [*urls[1:3], gone.url.removeprefix("http://")]


@pytest.mark.parametrize(("selector", "warns"), [("#ofer", True), ("#offer", False)])
def test_a_main_css_that_matches_nowhere_is_named(serve, selector, warns):
    site = serve({"/": page("/a"), "/a": "<p id=offer>Figs"})
    Path("c.ini").write_text(f"[options]\nhost={site.url}\n[content]\nmain_css = {selector}")
    assert ("main_css in [content] matches in no page" in crawl("site", config="c.ini").stderr) == warns
