"""Publishing, feeds that remember, and the feed spider."""

import csv
import resource
from pathlib import Path

import feedparser
import pytest
from loopback import result_list, web_of_pages
from programs import command, crawl, read_jsonl, run

from harvest import Search

CONFIG = """[options]
search_url = {url}/
delay = 0
[search]
next_css = a.next
[hit]
row_css = li.hit
url_css = a
title_css = a
"""


@pytest.fixture
def site(serve):
    site = serve({"/": result_list([2, 1])})
    Path("c.ini").write_text(CONFIG.format(url=site.url))
    return site


def add_to_config(text):
    with Path("c.ini").open("a") as file:
        file.write(text)


def night(**options):
    return [(hit.title, hit.new) for hit in Search("c.ini", state="state", **options).results()]


def test_actions_make_a_whole_cron_line(site):
    add_to_config(
        "[options]\nstate = state\n[feed]\ntitle = Figs\n[actions]\nrss = out/{query}.rss mode=604 backup=yes\n"
        'rss = out/new.rss only=new\nhtml = "out/a b.html" style=ul num_links=1\n'
    )
    crawl("search", config="c.ini", query="../../x")
    site.routes["/"] = result_list([3, 2, 1])
    crawl("search", config="c.ini", query="../../x")
    (full,) = Path("out").glob("x-*.rss")
    feeds = [feedparser.parse(each) for each in (full, full.with_name(f"O{full.name}"), "out/new.rss")]
    assert [(each.feed.title, len(each.entries)) for each in feeds] == [("Figs", 3), ("Figs", 2), ("Figs", 1)]
    assert full.stat().st_mode & 0o777 == 0o604
    assert Path("out/a b.html").read_text().count("<li>") == 1


@pytest.mark.parametrize("answer", ["<p>New look", None])
def test_a_failed_run_leaves_every_file_and_remembers_nothing(site, answer):
    outputs = ["f.json", "f.jsonl", "f.csv", "f.rss"]
    for name in outputs:
        Path(name).write_text("good")
    site.routes = {"/": result_list([1], "<a class=next href=/2>on</a>"), "/2": answer}
    add_to_config("[search]\nno_results_pat = Nothing found\n")
    crawl("search", *(word for name in outputs for word in ("-O", name)), config="c.ini", state="state", status=1)
    assert {each.name: each.read_text() for each in Path().glob("*f.*")} == dict.fromkeys(outputs, "good")
    site.routes["/2"] = result_list([])
    assert night() == [("Hit 1", True)]


@pytest.mark.parametrize("name", ["p.jsonl", "p.csv"])
def test_a_full_disk_fails_the_run(serve, name):
    Path(name).write_text("good")
    words = command("harvest", "crawl", "site", "-O", name, host=serve(web_of_pages(150)).url, delay=0)
    result = run(words, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)))
    assert "cannot write" in result.stderr
    assert {each.name: each.read_text() for each in Path().iterdir()} == {name: "good"}


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["-O", "c.ini/f.rss"], 1, "cannot write"),
        (["-o", "f.rss"], 2, "rss cannot be appended to"),
        (["-o", "f.json"], 2, "json cannot be appended to"),
        (["-O", "f.rsss"], 2, "rsss"),
        (["-s", 'FEEDS={"f": {"format": "atomm"}}'], 2, "did you mean atom"),
    ],
)
def test_an_impossible_output_stops_the_run_before_its_first_request(site, flags, status, message):
    assert message in crawl("search", *flags, config="c.ini", status=status).stderr
    assert not site.log


def test_the_feed_spider_keeps_entries_that_share_a_link_or_garble_an_emoji():
    items = "".join(
        f"<item><title>{title}</title><link>http://h.test/</link></item>" for title in ("&#55357;&#56832;", "Two")
    )
    Path("f.rss").write_text(f'<rss version="2.0"><channel>{items}</channel></rss>')
    Path("f.jsonl").write_text('{"title": "no line end"}')
    crawl("feed", "-o", "f.jsonl", url="f.rss")
    assert [hit["title"] for hit in read_jsonl("f.jsonl")] == ["no line end", "\U0001f600", "Two"]


def test_jsonl_and_csv_can_be_appended_to(site):
    for _ in range(2):
        crawl("search", "-o", "f.jsonl", "-o", "f.csv", config="c.ini")
    rows = csv.DictReader(Path("f.csv").read_text().splitlines())
    assert [hit["title"] for hit in read_jsonl("f.jsonl")] == [row["title"] for row in rows] == ["Hit 2", "Hit 1"] * 2


def test_tracking_parameters_do_not_make_a_hit_new(site):
    site.routes["/"] = result_list(["7?utm_source=a"], title="Seven")
    (first,) = Search("c.ini", state="state").results()
    site.routes["/"] = result_list(["7?utm_source=b", 8])
    again, added = Search("c.ini", state="state").results()
    assert (again.id, again.first_seen, again.new, added.new) == (first.id, first.first_seen, False, True)


def test_a_hit_that_drops_off_stays_for_a_while_and_is_not_new_on_its_return(site):
    night()
    site.routes["/"] = result_list([3])
    assert night(keep_hits=1) == [("Hit 3", True), ("Hit 2", False)]
    site.routes["/"] = result_list([1])
    assert night(keep_hits=0) == [("Hit 1", False)]


def test_paging_can_stop_at_the_first_known_page(site):
    site.routes = {"/": result_list([4, 3], "<a class=next href=/2>on</a>"), "/2": result_list([2, 1])}
    night()
    site.log.clear()
    assert night(stop_at_known=True, keep_hits=0) == [(f"Hit {number}", False) for number in (4, 3, 2, 1)]
    assert site.asked == ["/"]


def test_wk_names_from_the_config(site):
    Path("c.ini").write_text(
        Path("c.ini").read_text().replace("title_css", "name_of_it_css") + "[wk_names]\ntitle = name_of_it\n"
    )
    crawl("search", "-O", "f.atom", config="c.ini")
    assert feedparser.parse("f.atom").entries[0].title == "Hit 2"


@pytest.mark.parametrize("name", ["rss", "atom", "rdf", "wf"])
def test_the_feed_spider_reads_each_format_by_path_and_by_url(site, name):
    site.routes["/"] = result_list([2, 1], title="Figs &amp; é {}")
    crawl("search", "-O", f"f.{name}", config="c.ini")
    site.routes["/feed"] = 200, {"Content-Type": "application/octet-stream"}, Path(f"f.{name}").read_bytes()
    for url in (f"f.{name}", f"{site.url}/feed"):
        crawl("feed", "-O", "again.jsonl", url=url)
        assert [(hit["url"], hit["title"]) for hit in read_jsonl("again.jsonl")] == [
            (f"{site.url}/item/{number}", f"Figs & é {number}") for number in (2, 1)
        ]


@pytest.mark.parametrize(
    ("body", "message"), [("<html>", "is not RSS"), ('<rss version="2.0"><channel><item>', "cut short")]
)
def test_the_feed_spider_fails_on_what_is_no_whole_feed(serve, body, message):
    assert message in crawl("feed", url=serve({"/": body}).url, status=1).stderr
