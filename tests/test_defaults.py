"""With no option set, a run gives the whole result, or says what is missing."""

import gzip
import time
import zlib
from datetime import UTC, datetime
from email.utils import formatdate
from pathlib import Path

import brotli
import pytest
from loopback import page, result_list, web_of_pages
from programs import command, crawl, harvest, read_jsonl, run
from scheduling import let_time_pass, listing_job, site_job, statuses, write_config

from harvest import Crawler, HarvestError, Search
from harvest.components.download.cookiejar import parse_cookie
from harvest.components.download.politeness import retry_after
from harvest.components.download.robots import product_token
from harvest.crawl.scope import Scope
from harvest.extract.compression import zstd
from harvest.extract.sitemaps import read_sitemap

ROWS = "[hit]\nrow_css = li\nurl_css = a\ntitle_css = a\n"
LONG_PAGE = page(title="Whole", text=" ".join(map(str, range(30_000)))).encode()
PACKERS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress, "zstd": zstd.compress}


def test_only_a_plain_crawl_has_a_cap_and_it_says_so(serve):
    site = serve(web_of_pages(231))
    log = crawl("site", host=site.url, state="plain").stderr
    assert "stopped at max=200 with 30 URLs left (max=0 lifts the limit)" in log.splitlines()[-1]
    harvest("report", "plain", "-o", "report.html")
    assert "with 30 URLs left" in Path("report.html").read_text()
    assert "with 30 URLs left" in harvest("export", "plain", "-O", "part.xml:sitemap").stderr
    crawl("site", "-O", "sitemap.xml:sitemap", host=site.url)
    assert Path("sitemap.xml").read_text().count("<loc>") == 231
    site_job("whole", site.url)
    site_job("part", site.url, "[options]\nmax = 3")
    harvest("run")
    assert statuses()["whole"]["summary"].startswith("231 pages")
    assert "stopped at max=3 with" in harvest("status").stdout


def test_a_listing_is_read_whole_and_a_search_up_to_500(serve):
    Path("c.ini").write_text(f"[options]\nsearch_url = {serve({'/': result_list(range(734))}).url}\n{ROWS}")
    assert "done: 734 hits" in crawl("search", config="c.ini").stderr
    assert "stopped at max=500 with 234 hits left" in crawl("search", config="c.ini", query="fig").stderr
    assert len(list(Search("c.ini").results("fig", max=0))) == 734


def test_a_merge_tells_of_a_sources_cap_and_keeps_entries_that_share_a_link(serve):
    items = "".join(f"<item><title>{n}</title><guid>urn:x:{n}</guid><link>http://h.test/</link></item>" for n in "abc")
    Path("log.rss").write_text(f"<rss version='2.0'><channel>{items}</channel></rss>")
    listing_job("list", serve({"/": result_list(range(5))}).url, more="[options]\nmax = 2")
    write_config("all", "[sources]\nlog = log.rss\nlist = list")
    assert "list stopped at max=2 with 3 hits left" in crawl("merge", "-O", "all.jsonl", config="all").stderr
    assert [hit["title"] for hit in read_jsonl("all.jsonl") if hit["source"] == "log"] == ["a", "b", "c"]


def test_a_misspelt_option_and_a_rule_without_a_match_are_named(serve, caplog):
    options = f"search_url = {serve({'/': result_list([1])}).url}\ndealy = 0\nin = news"
    Path("c.ini").write_text(f"[options]\n{options}\n{ROWS}price_css = .price")
    assert len(list(Search("c.ini").results())) == 1
    typo, blank = (record.getMessage() for record in caplog.records if record.levelname == "WARNING")
    assert typo.startswith("c.ini:3: [options] dealy is sent to the site; did you mean delay?")
    assert blank.startswith("c.ini:9: [hit] price_css found nothing")


@pytest.mark.parametrize("encoding", PACKERS)
def test_a_compressed_page_is_whole_or_an_error(serve, encoding):
    packed, headers = PACKERS[encoding](LONG_PAGE), {"Content-Encoding": f"{encoding}, identity"}
    site = serve({"/": page("/a", "/b"), "/a": (200, headers, packed), "/b": (200, headers, packed[:-5000])})
    _, whole, part = Crawler(site.url, delay=0).crawl().values()
    assert (whole.title, whole.text[-5:], part.error) == (
        "Whole",
        "29999",
        f"broken answer: its {encoding} data is cut short",
    )


def test_a_sitemap_that_is_cut_short_is_an_error():
    xml = f"<urlset>{''.join(f'<url><loc>http://h.test/{n}</loc></url>' for n in range(5000))}</urlset>".encode()
    assert len(read_sitemap(gzip.compress(xml), "http://h.test/").links) == 5000
    for part in (xml[:9000], gzip.compress(xml)[:9000]):
        with pytest.raises(HarvestError, match="cut short"):
            read_sitemap(part, "http://h.test/")


def test_html_that_is_offered_for_download_is_a_file(serve):
    site = serve({"/": page("/a"), "/a": (200, {"Content-Disposition": "attachment; filename=a.zip"}, b"PK\3\4")})
    assert Crawler(site.url, delay=0).crawl()[f"{site.url}/a"].kind == "file"


def test_html2ntvml_detects_an_encoding_that_is_not_declared():
    Path("a.html").write_text("<p>crème brûlée")
    assert "crème" in run(command("html2ntvml", "-f", "a.html")).stdout


@pytest.mark.parametrize(
    ("domain", "host", "is_kept"),
    [("github.io", "ann.github.io", False), ("co.uk", "shop.co.uk", False), ("ne.ch", "www.ne.ch", True)],
)
def test_a_cookie_is_not_for_a_public_suffix(domain, host, is_kept):
    assert bool(parse_cookie(f"a=1; Domain={domain}".encode(), f"https://{host}/")) == is_kept


@pytest.mark.parametrize("name", ["Orchard Bot", "orchard.bot"])
def test_robots_txt_holds_for_a_name_of_several_words(serve, name):
    site = serve({"/robots.txt": f"User-agent: {name}\nDisallow: /", "/": page()})
    with pytest.raises(HarvestError, match="forbidden"):
        Crawler(site.url, ua=f"{name}/1.0").crawl()


@pytest.mark.parametrize("written", ["Wed, 02 Sep 26 10:00:00 GMT", "2 Sep 26 12:00 +0200"])
def test_a_feed_may_write_its_year_in_two_digits(written):
    item = f"<item><title>Figs</title><pubDate>{written}</pubDate></item>"
    Path("f.rss").write_text(f'<rss version="2.0"><channel>{item}</channel></rss>')
    crawl("feed", "-O", "out.jsonl", url="f.rss")
    assert datetime.fromisoformat(read_jsonl("out.jsonl")[0]["date"]) == datetime(2026, 9, 2, 10, tzinfo=UTC)


def test_a_domain_ends_at_a_dot():
    scope = Scope("domain", ["http://wwwf.org/"])
    assert [scope.is_on_site(f"http://{host}/") for host in ("golf.org", "f.org", "a.wwwf.org")] == [False, False, True]


@pytest.mark.parametrize(
    "agent",
    ["MyBot", "MyBot/1.0 (site crawler)", "Mozilla/5.0 (compatible; MyBot/1.0)", "Mozilla/5.0 (X11) Chrome/1 MyBot/2"],
)
def test_robots_txt_holds_for_the_product_token(serve, agent):
    assert product_token(agent) == "MyBot"
    site = serve({"/robots.txt": "User-agent: MyBot\nDisallow: /", "/": page()})
    with pytest.raises(HarvestError, match="forbidden"):
        Crawler(site.url, ua=agent).crawl()


def test_retry_after_goes_by_the_servers_clock():
    then = time.time() - 60
    assert retry_after(formatdate(then + 30, usegmt=True).encode(), formatdate(then, usegmt=True).encode()) == 30


def test_retry_after_outlasts_the_run_and_holds_for_other_jobs(serve):
    site, other = serve({"/": (429, {"Retry-After": "86400"}, "")}), serve({"/": result_list([1])})
    listing_job("news", site.url)
    listing_job("other", other.url)
    harvest("run", status=1)
    site.log.clear()
    let_time_pass("news", 3600)
    site_job("later", site.url)
    write_config("all", "[sources]\na = news\nb = other\n[job]\nevery = 1h")
    harvest("run")
    jobs = statuses(1)
    assert (site.log, jobs["all"]["outcome"], jobs["all"]["failing_sources"]) == ([], "done", ["a"])
    assert jobs["news"]["due_at"] > time.strftime("%Y-%m-%dT%H:%M", time.gmtime(time.time() + 86000))


def test_a_success_in_the_future_does_not_count(serve):
    listing_job("news", serve({"/": result_list([1])}).url)
    harvest("run")
    let_time_pass("news", -365 * 86400)
    assert (statuses(1)["news"]["overdue"], statuses(1)["news"]["due_at"]) == (True, None)
