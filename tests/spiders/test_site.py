"""What the site spider visits and records."""

import gzip
import random
import time
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
from loopback import DROP, page, redirect, web_of_pages
from programs import crawl, read_jsonl

from harvest import Crawler


def visit(site, start="/", **options):
    records = Crawler(site.url + start, **{"delay": 0} | options).crawl()
    return {url.removeprefix(site.url): record for url, record in records.items()}


def kinds(records):
    return {url: record.kind for url, record in records.items()}


def test_the_command_writes_records_and_ntv(serve):
    head = '<meta name=description content="Of trees"><meta name=keywords content="pear, plum">'
    html = page("/gone", title="Trees", text="The pruning of trees <img src=i.png>", head=head)
    site = serve({"/": html, "/i.png": (200, {"Content-Type": "image/png"}, b"12345")})
    result = crawl("site", "-O", "p.jsonl", "-O", "p.ntv", host=site.url)
    records = {record["kind"]: record for record in read_jsonl("p.jsonl")}
    assert records["page"] | {"load_time": 0, "bytes_per_second": 0} == {
        "url": f"{site.url}/",
        "kind": "page",
        "status": 200,
        "error": None,
        "content_type": "text/html",
        "depth": 0,
        "size": len(html),
        "load_time": 0,
        "bytes_per_second": 0,
        "title": "Trees",
        "description": "Of trees",
        "keywords": "pear, plum",
        "text": "The pruning of trees link",
        "stems": {"tree": 2, "prune": 1, "link": 1},
        "links": [f"{site.url}/gone", f"{site.url}/i.png"],
        "noindex": False,
        "location": None,
        "redirects": None,
        "cause": None,
        "canonical": None,
        "lang": None,
        "duplicate_of": None,
    }
    assert (records["media"]["size"], records["error"]["status"]) == (5, 404)
    assert ElementTree.parse("p.ntv").findtext("document/attributes/filename") == f"{site.url}/"
    assert result.stderr.count("\n") == 1
    assert "done: 1 page, 1 media file, 1 error" in result.stderr
    assert site.log[0].headers["User-Agent"].startswith("harvest/")


def test_without_an_output_it_writes_under_feeds(serve):
    result = crawl("site", host=serve({"/": page()}).url)
    (file,) = Path("feeds").iterdir()
    assert f"wrote {file}" in result.stderr


def test_the_most_linked_url_is_next_and_counts_keep_rising(serve):
    routes = {"/": page("/a", "/b", "/c", "/c", "/d"), "/c": page("/d", "/d", "/e"), "/d": page("/e")}
    site = serve(routes | {"*": page()})
    visit(site, concurrency=1)
    assert site.asked == ["/", "/c", "/d", "/e", "/a", "/b"]


def test_max_is_exact_and_timing_does_not_change_the_pages(serve):
    site = serve(web_of_pages(300))
    found = []
    for seed in range(3):
        site.before_answer = lambda asked, chance=random.Random(seed): time.sleep(chance.random() / 30)  # noqa: B008
        found.append({url for url, kind in kinds(visit(site, max=50, concurrency=8)).items() if kind == "page"})
    assert len(found[0]) == 50
    assert found[0] == found[1] == found[2]


def test_the_last_pages_media_come_on_top_of_max(serve):
    site = serve({"/": page("/b", text="<img src=i>"), "/b": page(), "/i": (200, {"Content-Type": "image/gif"}, "x")})
    assert kinds(visit(site, max=1)) == {"/": "page", "/i": "media"}


def test_load_time_runs_to_the_last_byte(serve):
    def drip():
        yield b"<p>first"
        time.sleep(0.3)
        yield b" last"

    assert visit(serve({"/": (200, {}, drip())}))["/"].load_time >= 0.3


def test_a_large_medium_is_sampled(serve):
    sent = []
    chunks = (sent.append(1) or bytes(100_000) for _ in range(20_000))
    film = 200, {"Content-Type": "video/mp4", "Content-Length": 2 * 10**9}, chunks
    record = visit(serve({"/": "<video src=/film></video>", "/film": film}))["/film"]
    assert (record.kind, record.size) == ("media", 2 * 10**9)
    assert len(sent) < 500


def test_a_declared_encoding_is_honoured(serve):
    site = serve({"/": "<meta charset=windows-1251><title>Слива</title>".encode("cp1251")})
    assert visit(site)["/"].title == "Слива"


def test_spellings_of_one_url_are_one_page(serve):
    site = serve({"/": page("/p", "/p;jsessionid=7.a", "/p?utm_source=x", "/p#top"), "/p": page()})
    assert list(visit(site)) == ["/", "/p"]


def test_a_start_url_that_redirects_moves_the_scope(serve):
    home = serve({"/": page("/a", "/b"), "*": page()})
    assert set(Crawler(serve({"/": redirect(home.url)}).url, delay=0).crawl()) == {
        home.url + each for each in ("/", "/a", "/b")
    }


def test_redirects(serve):
    other = serve({"*": page()})
    site = serve(
        {"/": page("/old", "/loop", "/away", "/local"), "/old": redirect("/new"), "/new": page()}
        | {
            "/loop": redirect("/loop2"),
            "/loop2": redirect("/loop"),
            "/away": redirect(other.url),
            "/local": redirect("file:///x"),
        }
    )
    records = visit(site)
    assert kinds(records) == {"/": "page", "/new": "page", "/loop2": "error", "/away": "redirect", "/local": "redirect"}
    assert records["/new"].redirects == [f"{site.url}/old"]
    assert not other.log


def test_an_endless_site_is_a_trap_but_repeated_folders_are_not(serve):
    site = serve({"/": page("more/", "/img/"), "*": page("more/", text="Not found")})
    site.routes |= {
        "/img/" + "img/" * depth: page("img/" if depth < 2 else "/", text=f"Level {depth}") for depth in range(3)
    }
    records = visit(site)
    assert records["/img/img/img/"].kind == "page"
    assert [url for url, record in records.items() if str(record.error).startswith("trap")] == ["/more/more/"]


@pytest.mark.parametrize(
    "answer",
    [
        lambda asked: page("a/", "b/", f"/?next={asked.path}"),
        lambda asked: page("a/", "b/", head=f'<base href="{asked.path}">'),
        lambda asked: page(f"{asked.path}a/", f"{asked.path}b/"),
        lambda asked: page("a/", "b/", text=f"Made at {asked.time}"),
    ],
)
def test_other_endless_sites(serve, answer):
    assert len(visit(serve({"*": answer, "/": page("a/")}))) < 30


def test_a_trailing_slash_is_no_trap(serve):
    site = serve(
        {"/": page("/docs"), "/docs/intro/": page()} | dict.fromkeys(("/docs", "/docs/"), page("/docs/", "intro/"))
    )
    assert visit(site)["/docs/intro/"].kind == "page"


def test_xhtml(serve):
    xhtml = (
        200,
        {"Content-Type": "application/xhtml+xml"},
        '<html><head><script src="a"/></head><body>Text</body></html>',
    )
    assert visit(serve({"/": xhtml}))["/"].text == "Text"


def test_a_bad_setting_is_one_line(serve):
    (line,) = crawl("site", "-s", "DOWNLOAD_MAXSIZE=10MB", host=serve().url, status=2).stderr.splitlines()
    assert "DOWNLOAD_MAXSIZE: '10MB' is not a whole number" in line


def test_broken_pages_are_recorded_and_the_run_goes_on(serve):
    site = serve({"/": page("/big", "/bomb", "/endless", "/hang", "/drop", "/links", "/500", "/good"), "/good": page()})
    site.routes |= {
        "/big": "x" * 2_000_001,
        "/bomb": (200, {"Content-Encoding": "gzip"}, gzip.compress(bytes(20_000_000))),
        "/endless": (200, {}, iter(lambda: bytes(50_000), None)),
        "/hang": site.hang,
        "/drop": DROP,
        "/links": "".join(f"<a href={number}>" for number in range(100_001)),
        "/500": (500, {}, ""),
    }
    records = visit(site, settings={"DOWNLOAD_MAXSIZE": 2_000_000, "DOWNLOAD_TIMEOUT": 3})
    assert Counter(kinds(records).values()) == {"page": 2, "error": 7}
    assert all("DOWNLOAD_MAXSIZE" in records[url].error for url in ("/big", "/bomb", "/endless"))
    assert "DOWNLOAD_TIMEOUT" in records["/hang"].error


def test_a_hanging_page_holds_up_no_other_in_an_uncapped_crawl(serve):
    site = serve(web_of_pages(100))
    site.routes |= {"/": page("/slow", "/1", "/2"), "/slow": lambda asked: all_others_asked() and page()}

    def all_others_asked():
        return any(len(site.asked) > 100 or time.sleep(0.02) for _ in range(1000))

    assert visit(site, max=0)["/slow"].kind == "page"


def test_allow_deny_and_scope_from_a_config(serve):
    site = serve({"/docs/": page("a", "b.print", "c", "/other"), "*": page()})
    Path("configs").mkdir()
    Path("configs/Mine.ini").write_text(
        f"[options]\nhost={site.url}/docs/\nscope=PATH\ndeny=print$\nallow=/[ab]\nmax=1\n"
    )
    crawl("site", config="mine", max=9)
    assert site.asked == ["/docs/", "/docs/a"]


def test_external_links_are_checked_once_and_not_followed(serve):
    other = serve({"/ok": page("/deeper")})
    site = serve({"/": page(f"{other.url}/ok", f"{other.url}/gone", "/b")})
    site.routes |= {"/b": page(f"{other.url}/ok", "/out"), "/out": redirect(f"{other.url}/moved")}
    visit(site)
    assert not other.log
    records = visit(site, external="check")
    assert (records[f"{other.url}/ok"].status, records[f"{other.url}/gone"].kind) == (200, "error")
    assert sorted(other.asked) == ["/gone", "/moved", "/ok"]


def test_private_addresses_are_refused_off_a_public_site(serve):
    mock = serve({"*": page()})
    private = mock.url.replace("127.0.0.1", "localhost")
    records = visit(serve({"/": page(private)}), scope="web", settings={"HARVEST_PRIVATE_ADDRESSES": "refuse"})
    assert "private address" in records[f"{private}/"].error
    assert not mock.log


def test_sitemaps(serve):
    site = serve({"*": page()})
    site.routes |= {
        "/robots.txt": f"Sitemap: {site.url}/maps.xml",
        "/maps.xml": f"<sitemapindex><sitemap><loc>{site.url}/map.gz</loc></sitemap></sitemapindex>",
        "/map.gz": (
            200,
            {"Content-Type": "application/gzip"},
            gzip.compress(f"<urlset><url><loc>{site.url}/orphan</loc></url></urlset>".encode()),
        ),
    }
    assert list(visit(site, sitemap=True)) == ["/", "/orphan"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"maxx": 5}, "maxx: unknown option; did you mean max?"),
        ({"crawler": 1}, "crawler: Scrapy keeps this name"),
        ({"max": "-1"}, "max: '-1' is not a whole number"),
        ({"host": "ftp://127.0.0.1/"}, "not an http or https URL"),
        ({"deny": "("}, "deny: bad pattern"),
        ({"stopwords": "none.txt"}, "none.txt: No such file"),
    ],
)
def test_a_bad_argument_is_one_line_before_any_request(serve, arguments, message):
    site = serve()
    (line,) = crawl("site", status=2, **{"host": site.url} | arguments).stderr.splitlines()
    assert message in line
    assert not site.log


def test_a_dead_start_url_fails(serve):
    site = serve()
    assert "HTTP 404" in crawl("site", host=site.url, status=1).stderr
    site.stop()
    assert "Connection refused" in crawl("site", host=site.url, status=1).stderr


def test_a_site_that_dies_halfway_fails_and_leaves_the_last_file(serve):
    site = serve(web_of_pages(100))
    site.before_answer = lambda asked: (
        len(site.log) > 30 and site.routes.update(dict.fromkeys(site.routes, (500, {}, "")))
    )
    Path("p.jsonl").write_text("good")
    assert "stopped answering" in crawl("site", "-O", "p.jsonl", host=site.url, status=1).stderr
    assert Path("p.jsonl").read_text() == "good"


def test_200_pages_of_the_postgresql_manual_hold_most_of_its_top_50(manual):
    start = f"{manual('postgresql-doc-15/html')}/index.html"
    everything = Crawler(start, max=0, delay=0).crawl()
    counts = Counter(
        link for url, each in everything.items() for link in each.links or () if link in everything and link != url
    )
    capped = Crawler(start, delay=0).crawl()
    assert sum(each.kind == "page" for each in capped.values()) == 200
    assert sum(url in capped for url, _ in counts.most_common(50)) >= 28
