"""What a night asks for with `revisit`, and that it still finds and gives out everything."""

import json
import random
from collections import defaultdict
from contextlib import closing
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest
from loopback import page, redirect
from planning import SITE, night
from programs import harvest

from harvest import Crawler
from harvest.api.explaining import KnownUrl
from harvest.api.loop import EmbeddedRun
from harvest.config.durations import DAY, HOUR
from harvest.crawl.revisit import rounds, signs
from harvest.crawl.revisit.rounds import SAMPLE_SHARE
from harvest.errors import ConfigError, HarvestError
from harvest.extract.sitemaps import read_sitemap
from harvest.spiders.site import SiteSpider
from harvest.storage.runs import FinishedRun

OLD, NEW = "2020-01-01T10:00:00Z", "2020-02-02T10:00:00Z"
XML = {"Content-Type": "application/xml"}


class Orchard:
    """A tree of pages with a sitemap. Each call of `night` moves the clock on."""

    def __init__(self, count, monkeypatch=None, *, has_sitemap=True, url=SITE):
        self.count, self.url, self.now = count, url, 1_700_000_000
        self.dates = {f"/{number}": OLD for number in range(1, count)}
        self.routes = {"/sitemap.xml": self.sitemap} if has_sitemap else {}
        for number in range(count):
            self.write(number)
        if monkeypatch:
            monkeypatch.setattr(signs, "time", SimpleNamespace(time=lambda: self.now))

    def write(self, number, more="", *links, head=""):
        children = [f"/{each}" for each in range(3 * number + 1, min(3 * number + 4, self.count))]
        words = random.Random(number).choices(["pear", "plum", "fig", "root", "bark", "leaf", "sap", "bud"], k=90)
        self.routes[f"/{number or ''}"] = page(*children, *links, text=f"{' '.join(words)}. {more}", head=head)

    def edit(self, number, more="It was felled.", *links, date=NEW):
        self.write(number, more, *links)
        self.dates[f"/{number}"] = date

    def sitemap(self, _=None):
        urls = (f"<url><loc>{self.url}{path}</loc><lastmod>{date}</lastmod></url>" for path, date in self.dates.items())
        return 200, XML, f"<urlset>{''.join(urls)}</urlset>"

    def night(self, after=1, **arguments):
        self.now += after
        return night(self.routes, **{"revisit": "7d"} | arguments)


@pytest.fixture(autouse=True)
def _a_sample_of_one_page(monkeypatch):
    """So that the requests show which signs were seen."""
    monkeypatch.setattr(rounds, "SAMPLE_SHARE", 0.001)


@pytest.fixture
def orchard(monkeypatch):
    return lambda count=40, **options: Orchard(count, monkeypatch, **options)


def changed(*numbers):
    return {f"/{number}": "changed" for number in numbers}


def decision(path):
    with closing(FinishedRun(Path("state"))) as stored:
        first = KnownUrl(stored, path).facts()["decisions"][0]
    return f"{first['decision']}: {first['reason']}"


@pytest.mark.parametrize("arguments", [{}, {"sitemap": "yes"}, {"sitemap": "only"}, {"max": 100, "concurrency": 4}])
def test_a_true_sitemap_leads_to_the_edits_and_every_page_has_its_record(orchard, arguments):
    site = orchard()
    first = site.night(**arguments)
    site.edit(2)
    site.edit(30)
    second = site.night(**arguments)
    assert second.changes() == changed(2, 30)
    assert second.asked[:2] == ["/", "/sitemap.xml"]
    assert len(set(second.asked)) == 5  # with one page as a sample
    assert second.remarks == "36 pages not asked for"
    untouched = first.keys() - {"/2", "/30", *second.asked}
    assert len(second) == 40
    assert all(second[path] == first[path] | {"change": "unchanged"} for path in untouched)
    assert decision("/2") == "asked for: its entry in the sitemap has changed"
    assert f"the sitemap still gives the lastmod {OLD}" in decision(min(untouched))


@pytest.mark.parametrize(("period", "step"), [(7 * DAY, DAY), (DAY, 2 * HOUR), (60 * HOUR, DAY)])
def test_turns_are_spread_from_the_first_night_on_and_none_comes_late(orchard, period, step):
    site, chance, times, counts = orchard(100), random.Random(1), defaultdict(list), []
    start = site.now
    for number in range(2 * period // step + 2):
        site.now = start + number * step + chance.uniform(0, step / 100)
        counts.append(len(asked := site.night(0, revisit=f"{period}s").asked))
        for path in asked:
            times[path].append(number * step)
    assert (
        max(later - earlier for each in times.values() for earlier, later in pairwise([*each, number * step])) <= period
    )
    share = 100 * step / period
    assert max(counts[1:]) < 2 * share + 4
    assert sum(counts[1:]) / number < 1.5 * share + 2


@pytest.mark.parametrize("jump", [-30 * DAY, 8 * DAY])
def test_a_clock_that_jumps_has_every_page_asked_for(orchard, jump):
    site = orchard()
    site.night()
    assert len(site.night(jump).asked) == 41


def test_a_lying_sitemap_loses_its_trust_tonight_and_regains_it_after_a_true_period(orchard):
    site = orchard(100)
    site.night()
    site.edit(2, "See also", "/50")
    site.night()
    for number in (50, 60, 70):
        site.edit(number, date=OLD)
    site.edit(2, "See no more", date="2020-03-03")
    caught = site.night()
    assert caught.changes() == changed(2, 50, 60, 70)
    assert f"not trusted, as {SITE}/50 changed though its lastmod did not" in caught.remarks
    site.edit(80, date=OLD)
    assert site.night(DAY).changes() == changed(80)
    assert all(len(site.night(3 * DAY).asked) == 101 for _ in range(2))
    site.night(DAY - 10)
    assert site.night(20).remarks == "98 pages not asked for"


def test_a_start_page_that_changes_is_no_lie(orchard):
    site = orchard()
    site.dates["/"] = OLD
    site.night()
    site.write(0, "News!", "/new")
    site.routes["/new"] = page(text="A medlar was planted.")
    second = site.night()
    assert second.changes() == {"/": "changed", "/new": "new"}
    assert "not trusted" not in second.remarks


def test_a_lastmod_that_is_always_now_hides_nothing_and_the_run_says_what_it_costs(orchard):
    site = orchard()
    site.night()
    site.write(7, "It was felled.")
    site.dates = dict.fromkeys(site.dates, NEW)
    second = site.night()
    assert second.changes() == changed(7)
    assert second.remarks == "0 pages not asked for; the sitemap gave 38 unchanged pages a new lastmod"


@pytest.mark.parametrize("layout", ["%Y-%m-%d", "%Y-%m-%dT00:00:00+00:00", "%Y-%m", "2999-01-01"])
def test_a_second_edit_on_the_day_of_a_lastmod_is_found_and_is_no_lie(orchard, layout):
    site, today = orchard(), datetime.now(UTC).strftime(layout)
    site.dates = dict.fromkeys(site.dates, "2020-01-01") | {"/25": today}
    site.night()
    site.edit(25, date=today)
    second = site.night()
    assert (second.changes(), second.remarks) == (changed(25), "37 pages not asked for")


def test_a_lastmod_counts_if_it_goes_back_or_the_sitemap_fails(orchard):
    site = orchard()
    site.night()
    site.edit(25, date="1999-01-01")
    assert site.night().changes() == changed(25)
    site.edit(26)
    site.routes["/sitemap.xml"] = 503, {}, ""
    assert site.night().changes() == changed(26)


def test_without_a_sitemap_a_change_leads_on_to_pages_that_were_already_passed(orchard):
    site = orchard(has_sitemap=False)
    site.write(39, "", "/5")
    site.night()
    site.write(0, "Read about the last tree.", "/39")
    site.write(39, "It was felled.", "/5", "/new")
    site.write(5, "So was this.")
    site.routes["/new"] = page("/6", text="A medlar was planted.")
    site.write(6, "And this.")
    second = site.night()
    assert second.changes() == {"/": "changed", "/new": "new"} | changed(39, 5, 6)
    assert len(second) == 41
    assert len(set(second.asked)) < 20


def test_the_feed_shows_an_edit_by_its_text_and_a_comment_by_its_entry(orchard):
    def feed(*entries):
        items = "".join(
            f"<item><link>{SITE}{path}</link><description>{text}</description></item>" for path, text in entries
        )
        return 200, XML, f"<rss><channel>{items}</channel></rss>"

    site = orchard(has_sitemap=False)
    site.write(0, head='<link rel=alternate type="application/rss+xml" href=/feed>')
    site.routes["/feed"] = feed(("/30", "Old"), ("/31#a", "Nice"), ("/32", "Same"), ("/33", "Drops out"))
    site.night()
    site.write(30, "It was felled.")
    site.write(31, "A pity.")
    site.routes["/feed"] = feed(("/30", "New"), ("/31#b", "A pity"), ("/31#a", "Nice"), ("/32", "Same"))
    second = site.night()
    assert second.changes() == changed(30, 31)
    assert not {"/32", "/33"} & set(second.asked)


def test_a_site_under_a_path_has_its_sitemap_there_or_the_run_tells_of_the_lack(orchard):
    site = orchard(has_sitemap=False)
    site.routes["/book/"] = site.routes["/"]
    site.night(host=f"{SITE}/book/")
    assert site.night(host=f"{SITE}/book/").remarks == "38 pages not asked for (38 of the pages without a lastmod)"
    site.routes["/book/sitemap.xml"] = site.sitemap
    site.night(host=f"{SITE}/book/")
    site.edit(30)
    assert site.night(host=f"{SITE}/book/").changes() == changed(30)


def test_a_sitemap_index_and_an_entry_that_redirects(orchard):
    site = orchard()
    site.routes["/part.xml"] = site.sitemap
    site.routes["/sitemap.xml"] = (
        200,
        XML,
        f"<sitemapindex><sitemap><loc>{SITE}/part.xml</loc></sitemap></sitemapindex>",
    )
    site.routes |= {"/30/": site.routes["/30"], "/30": redirect("/30/")}
    site.night()
    site.edit(30)
    site.routes |= {"/30/": site.routes["/30"], "/30": redirect("/30/")}
    second = site.night()
    assert second.changes() == {"/30/": "changed"}
    assert len(set(second.asked)) == 6


def test_a_removed_page_is_found_and_so_is_the_mended_link_to_it(orchard):
    site = orchard()
    site.night()
    del site.routes["/30"], site.dates["/30"]
    second = site.night()
    assert second.changes() == {"/30": "removed"}
    assert decision("/9") == "asked for: something that it refers to has gone"
    assert len(second.asked) == 5


def test_what_failed_last_night_is_asked_for_and_keeps_its_sign(orchard):
    site = orchard()
    site.routes["/31"] = None
    site.night()
    site.edit(30)
    edited, site.routes["/30"] = site.routes["/30"], (503, {}, "")
    assert site.night().changes() == {"/30": "stale"}
    site.write(31)
    site.routes["/30"] = edited
    third = site.night()
    assert third.changes() == {"/30": "changed", "/31": "new"}
    assert "not trusted" not in third.remarks


def test_a_listing_is_asked_for_with_the_page_that_it_repeats(orchard):
    def listing(_):
        texts = {number: site.routes[f"/{number}"].split("<p>")[1].split("</p>")[0] for number in range(30, 36)}
        return "".join(f"<h2><a href=/{number}>Tree {number}</a></h2><p>{text}</p>" for number, text in texts.items())

    site = orchard()
    site.write(39, "", "/archive")
    site.routes["/archive"] = listing
    site.night()
    site.edit(33)
    assert site.night().changes() == changed(33, "archive")
    assert decision("/archive") == "asked for: it lists a page that has changed"


def test_a_renamed_page_is_no_copy_of_its_old_address(orchard):
    site = orchard()
    site.night()
    site.routes["/moved"] = site.routes.pop("/2")
    site.routes["/2"] = 404, {}, ""
    site.edit(39, "See", "/moved")
    second = site.night()
    assert (second["/2"].change, second["/moved"].change, second["/moved"].duplicate_of) == ("removed", "new", None)


def test_an_edit_beside_the_main_content_is_no_lie(orchard):
    site = orchard()
    site.night()
    for number in range(40):
        site.routes[f"/{number or ''}"] += "<footer>Open until five</footer>"
    second = site.night()
    assert (len(second.news()), "not trusted" in second.remarks) == (1, False)


def test_copies_change_together(orchard):
    site = orchard()
    site.write(0, "", "/print-30")
    site.routes["/print-30"] = lambda _: site.routes["/30"]
    first = site.night()
    assert site.night()["/30"].duplicate_of == first["/30"].duplicate_of == f"{SITE}/print-30"
    site.edit(30)
    third = site.night()
    assert third.changes() == {"/30": "changed", "/print-30": "changed"}
    assert sum(bool(record.duplicate_of) for record in third.values()) == 1


def test_pictures_and_scripts_are_spared_until_a_build_renames_them(orchard):
    def build(script):
        for number in range(40):
            site.write(number, "<img src=/i.png>", head=f"<script src={script}></script>")
        site.routes |= {script: (200, {"Content-Type": "text/javascript"}, "1")}

    site = orchard()
    site.routes["/i.png"] = 200, {"Content-Type": "image/png"}, "png"
    build("/a.js")
    site.night()
    second = site.night()
    assert second.remarks == "38 pages and 2 files not asked for"
    assert second["/i.png"].kind == "media"
    build("/b.js")
    site.night()
    with closing(FinishedRun(Path("state"))) as stored:
        assert [check.record.url for check in stored.checks()] == [f"{SITE}/b.js"]


@pytest.mark.parametrize("has_sitemap", [True, False])
@pytest.mark.parametrize("answer", [(503, {}, ""), None, page(text="Down for maintenance"), redirect("/", 302)])
def test_spared_pages_do_not_hide_a_site_that_is_down(orchard, has_sitemap, answer):
    site = orchard(100, has_sitemap=has_sitemap)
    site.night()
    site.routes |= dict.fromkeys(site.dates, answer)
    with pytest.raises(HarvestError, match="pages are lost"):
        site.night()


def test_the_sample_comes_from_all_parts_of_a_site(orchard, monkeypatch):
    monkeypatch.setattr(rounds, "SAMPLE_SHARE", SAMPLE_SHARE)
    site = orchard(36)
    site.night()
    assert site.night().remarks == "28 pages not asked for"
    site.routes |= dict.fromkeys(sorted(site.dates)[12:], (503, {}, ""))
    with pytest.raises(HarvestError, match="pages are lost"):
        site.night()


def test_a_resumed_run_reads_the_sitemap_again(orchard):
    def interrupt(_):
        raise KeyboardInterrupt

    site = orchard()
    site.night()
    site.edit(39)
    edited, site.routes["/39"] = site.routes["/39"], interrupt
    with pytest.raises(KeyboardInterrupt):
        site.night()
    site.routes["/39"] = edited
    site.edit(2)
    resumed = site.night()
    assert resumed.changes() == changed(2, 39)
    assert resumed.remarks == "36 pages not asked for"


def test_a_list_of_pages_is_spread_and_a_list_of_starts_is_always_asked_for(orchard):
    site = orchard()
    urls = [f"{SITE}/{number}" for number in (1, 2, 3)]
    for depth, asked in ((0, 1), (1, 4)):
        site.night(urls=urls, depth=depth, state=f"state{depth}")
        assert len(site.night(urls=urls, depth=depth, state=f"state{depth}").asked) == asked


def test_a_run_without_revisit_asks_for_all_and_so_does_another_renderer(orchard):
    site = orchard()
    site.night(render="splash")
    assert len(site.night(render="splash").asked) == 3
    assert len(site.night().asked) == 41
    assert len(site.night(revisit="").asked) == 40
    assert len(site.night().asked) == 41


def test_a_lastmod_belongs_to_its_own_entry():
    entries = "<lastmod>1</lastmod><loc>/a</loc>", "<loc>/b</loc>", "<loc>/c</loc><lastmod><![CDATA[ 3 ]]></lastmod>"
    xml = f"<urlset>{''.join(f'<url>{entry}</url>' for entry in entries)}</urlset>"
    assert [link.hints for link in read_sitemap(xml.encode(), SITE).links] == ["lastmod=1", "", "lastmod=3"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({}, "revisit needs state"), ({"redis": "redis://127.0.0.1"}, "with redis"), ({"revisit": "7"}, "not a time")],
)
def test_a_wrong_use_is_a_config_error(arguments, message):
    with pytest.raises(ConfigError, match=message):
        Crawler(SITE, **{"revisit": "7d"} | arguments)


class Counting(SiteSpider):
    def parse_page(self, response, page):
        page["figs"] = response.text.count("fig")
        yield {"seen": response.url, "is_felled": "felled" in response.text}


def served(serve, count=20):
    server = serve()
    site = Orchard(count, url=server.url)
    server.routes = site.routes
    return server, site


def test_a_subclass_reads_each_stored_page_once_and_robots_txt_still_holds(serve):
    server, site = served(serve)
    arguments = {"host": server.url, "state": "state", "revisit": "366d", "delay": 0}
    Crawler(**arguments).crawl()
    site.edit(15)
    site.routes["/robots.txt"] = 200, {"Content-Type": "text/plain"}, "User-agent: *\nDisallow: /19"
    server.log.clear()
    with closing(EmbeddedRun(Counting, arguments, {})) as run:
        items = list(iter(run.next, None))
    assert len(set(server.asked)) <= 5
    assert sorted(item["is_felled"] for item in items if "seen" in item) == [False] * 18 + [True]
    assert [item.get("figs", 0) > 0 for item in items if "url" in item] == [True] * 19
    assert "pages not asked for" in run.spider.outcome.summary
    facts = json.loads(harvest("show", "state", "/15", "--json").stdout)
    assert facts["decisions"][0]["reason"] == "its entry in the sitemap has changed"


def test_a_table_keeps_the_rows_of_spared_pages_also_offline(serve):
    def rows(**more):
        Path("trees.ini").write_text(f"[options]\nstate = state\nrevisit = 366d\ndelay = 0\n[fields]\n{rules}")
        server.log.clear()
        return Crawler(server.url, config="trees.ini", **more).crawl()

    server, site = served(serve)
    rules = "words_css = p"
    rows()
    site.edit(15)
    rules += "\nname_css = title"
    second = list(rows().values())
    assert len(set(server.asked)) <= 5
    assert [row.name for row in second] == ["A page"] * 20
    assert [row.url for row in second if "felled" in row.words] == [f"{server.url}/15"]
    assert (len(rows(offline=True)), server.log) == (20, [])
