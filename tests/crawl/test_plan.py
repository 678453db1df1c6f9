"""The plan's order, duplicates, endless spaces, redirects and checks."""

import random
import re
from calendar import month_abbr
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import combinations, count
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

import pytest
from loopback import page, redirect, web_of_pages
from planning import SITE, night, run_plan

from harvest import HarvestError
from harvest.pipelines.ntv import ntv_of
from harvest.recognise.harm import HarmGuard
from harvest.storage.runs import FinishedRun

NOINDEX = "<meta name=robots content=noindex>"
ARTICLE = "Pears are picked hard in the autumn, and they ripen indoors on a shelf in the dark."
STYLES = {
    "query": ("/w.php?title=Topic_{}", "/w.php?title=Topic_{}&action={}"),
    "suffix": ("/topics/t{}", "/topics/t{}/{}"),
    "prefix": ("/view/t{}", "/{1}/t{0}"),
    "namespace": ("/wiki/Topic_{}", "/wiki/Special:{1}/Topic_{0}"),
}


def wiki(style, view):
    """60 articles in a tree, each with five views that it links to twice."""
    article, other = STYLES[style]
    routes = {}
    for number in range(60):
        views = [other.format(number, name) for name in ("edit", "history", "info", "print", "links")]
        children = [article.format(child) for child in (2 * number + 1, 2 * number + 2) if child < 60]
        routes[article.format(number)] = own = page(*views, *views, *children, text=f"Row {number}")
        routes |= {url: own if view == "copy" else page(*views, text=url, head=NOINDEX) for url in views}
    return routes | {"/": page(article.format(0))}, {article.format(number) for number in range(60)}


@pytest.mark.parametrize("view", ["noindex", "copy"])
@pytest.mark.parametrize("style", STYLES)
def test_content_comes_first(style, view):
    routes, articles = wiki(style, view)
    assert articles <= set(run_plan(routes, max=90))
    assert len(articles & set(run_plan(routes, max=90, order="links"))) < 30


@pytest.mark.parametrize("concurrency", [1, 4])
def test_redis_gives_the_same_order(redis_url, concurrency):
    routes = wiki("query", "noindex")[0]
    routes["/"] = page(*(f"/w.php?title={name}" for name in "aabbccdd"), "/w.php?title=Topic_0")
    routes |= {f"/w.php?title={name}": page(head=NOINDEX, text=name) for name in "abcd"}
    local = run_plan(routes, max=90, concurrency=concurrency)
    assert run_plan(routes, max=90, concurrency=concurrency, redis=redis_url).asked == local.asked
    assert sum("action" not in path for path in local) == 65


def test_a_site_of_content_keeps_the_order_of_its_links():
    assert run_plan(web_of_pages(200)).asked == run_plan(web_of_pages(200), order="links").asked


def canonical(url, text=ARTICLE, head=""):
    return page(text=text, head=f'<link rel=canonical href="{url}">{head}')


def originals(routes, **arguments):
    records = run_plan({"/": page(*routes, title="Home")} | routes, **arguments)
    return {path: record.duplicate_of.removeprefix(SITE) for path, record in records.items() if record.duplicate_of}


def test_a_copy_of_the_home_page_is_a_duplicate_and_no_trap():
    home = '<a href="index.html">Home</a> <a href="c/a.html">A</a>'
    records = run_plan({"/": home, "/index.html": home, "/c/a.html": "A"})
    assert (records["/index.html"].duplicate_of, records["/index.html"].text) == (f"{SITE}/", "Home A")
    assert ntv_of(records["/index.html"]) is None


@pytest.mark.parametrize(
    ("routes", "expected"),
    [
        ({"/print": canonical("/a", f"{ARTICLE} Printed"), "/a": canonical("/a")}, {"/print": "/a"}),
        ({"/a": page(text=ARTICLE), "/print": canonical("/a", f"{ARTICLE} Printed")}, {"/print": "/a"}),
        ({"/b": canonical("/old"), "/old": redirect("/a"), "/a": page(text=ARTICLE)}, {"/b": "/a"}),
        ({"/b": canonical("/a"), "/a": canonical("/b")}, {"/b": "/a"}),
        ({"/c": canonical("/b"), "/b": canonical("/a"), "/a": canonical("/a")}, {"/b": "/a", "/c": "/a"}),
        ({"/a": canonical("/unlinked"), "/b": canonical("/unlinked")}, {"/b": "/a"}),
        ({"/b": canonical("/unlinked"), "/a": page(text=ARTICLE)}, {"/a": "/b"}),
        ({"/b": canonical("/a"), "/c": page(text=ARTICLE), "/a": page(text=ARTICLE)}, {"/b": "/a", "/c": "/a"}),
        ({"/a": page(text=ARTICLE), "/2": canonical("/a", "Plums want a warm wall, and little else.")}, {}),
        ({"/a": page(text=ARTICLE, head=NOINDEX), "/b": canonical("/a")}, {}),
        ({"/a": canonical("file:///a"), "/b": canonical("https://live.test/a", f"{ARTICLE} Too")}, {}),
        ({"/1": page(text="<img src=1.png>"), "/2": page(text="<img src=2.png>")}, {}),
    ],
)
def test_duplicates(routes, expected):
    assert originals(routes) == expected


def test_a_page_that_waits_for_its_canonical_counts_towards_max(redis_url):
    routes = {"/": page("/b", "/a", "/c"), "/b": canonical("/a"), "*": page(text=ARTICLE)}
    for place in ({}, {"redis": redis_url}):
        assert sorted(run_plan(routes, max=3, **place).pages()) == ["/", "/a", "/b"]


def calendar(path):
    year, month = map(int, re.findall(r"\d+", path))
    links = (divmod(12 * year + month - 1 + step, 12) for step in (-1, 1, -12, 12))
    name = month_abbr[month]
    event = ["/event"] if (year, month) == (2026, 3) else []
    return page(*(f"/cal?year={y}&month={m + 1}" for y, m in links), *event, text=f"{name} {year}: no events")


def shop(path):
    chosen = dict(parse_qsl(path.partition("?")[2]))
    more = [chosen | {name: value} for name in "abcdefgh" for value in "xyz" if name not in chosen]
    goods = random.Random(path).sample(["figs", "pears", "plums", "medlars", "quinces"], 3)
    return page(*(f"/shop?{urlencode(sorted(each.items()))}" for each in more), text=" ".join(goods))


def test_a_shops_filters_end_with_the_parameters_to_ignore(caplog):
    assert len(run_plan({"/": page("/shop"), "*": shop}, max=0)) < 200
    assert re.search("ignore_params = .*g, h", caplog.text)


def tokens(path):
    return page(f"/find?in=all&token={int(path.rpartition('=')[2]) + 1}", text="No results")


@pytest.mark.parametrize(("start", "answer"), [("/cal?year=2026&month=1", calendar), ("/find?in=all&token=1", tokens)])
def test_an_endless_space_ends_with_a_pattern_to_deny_it(start, answer, caplog):
    routes = {"/": page(start), "/event": page(), "*": answer}
    assert 50 < len(run_plan(routes, max=0)) < 1500
    (pattern,) = re.findall("'deny=(.*)'", caplog.text)
    assert len(run_plan(routes, max=0, deny=pattern)) < 30


def test_the_pattern_to_deny_spares_the_articles_beside_the_endless_space(caplog):
    def special(path):
        return page(f"{path}x", text="No results")

    run_plan({"/": page("/w?title=Special:Find", "/w?title=Pear"), "/w?title=Pear": page(), "*": special}, max=0)
    assert re.findall("'deny=(.*)'", caplog.text) == [r"/w\?title=Special:"]


def test_dead_ends_are_no_endless_space(caplog):
    run_plan({"/": page(*(f"/w?edit={n}&a=b" for n in range(80))), "*": page("/", text="Denied")}, max=0)
    assert not caplog.text


def test_one_public_page_does_not_make_noindex_count_in_a_private_application():
    rows = [f"/row/{name}" for name in "abcdefghij"]
    routes = {path: page(text=path, head=NOINDEX) for path in rows}
    routes["/"] = page("/public", "/public", *rows, *(f"/view{n}/{n}x" for n in "abcdefghij"), head=NOINDEX)
    routes |= {"/public": page(), "*": page(text="The same", head=NOINDEX)}
    assert set(rows) <= set(run_plan(routes, max=12))


def test_a_redirect_to_a_random_page_is_not_followed():
    numbers = count()
    routes = {
        "/": page("/random", "/latest", "/signed"),
        "/random": lambda path: (302, {"Location": f"/orphan{next(numbers)}"}, ""),
        "/signed": lambda path: (302, {"Location": f"/file?token={next(numbers)}"}, ""),
        "/latest": (302, {"Location": "/v2"}, ""),
        "*": lambda path: page(text=path[:5]),
    }
    assert [path.partition("?")[0] for path in night(routes).pages()] == ["/", "/v2", "/file"]
    second = night(routes)
    assert second["/random"].change == "unchanged"
    assert second.asked.count("/latest") == 1


def test_the_generated_links_of_edit_views_are_only_sampled(caplog):
    plain = [f"/gone?id={n}" for n in range(30)]
    view = page(
        *plain, *(f"/login?to={n}&a=b" for n in range(50)), head='<meta name=robots content="noindex,nofollow">'
    )
    asked = night({"/": page("/w?action=edit"), "/w?action=edit": view}).asked
    assert set(plain) <= set(asked)
    assert sum(path.startswith("/login") for path in asked) == 20
    assert "20 are checked as a sample, and 30 are not" in caplog.text
    assert "ended early" not in caplog.text


def test_a_long_list_is_no_endless_space(caplog):
    words = ["".join(each) for each in combinations("abcdefghijkl", 4)]
    routes = {f"/?id={n}&lang=en": page(f"/?id={n + 1}&lang=en", text=f"Item {n}") for n in range(200)}
    routes |= {f"/log/{1900 + n}/1": page(f"/log/{1901 + n}/1", text=words[n]) for n in range(200)}
    assert len(run_plan(routes | {"/": page("/?id=0&lang=en", "/log/1900/1")}, max=0).pages()) == 401
    assert not caplog.text


def test_two_linked_urls_that_redirect_to_each_other_are_an_error():
    records = run_plan({"/": page("/a", "/b"), "/a": redirect("/b"), "/b": redirect("/a")})
    assert records["/b"].error == "redirect loop"


def test_redirects_that_never_end_are_an_error():
    records = run_plan({"/": page("/1"), "*": lambda path: redirect(f"/{int(path[1:]) + 1}") if len(path) < 4 else ""})
    assert {path: record.error for path, record in records.items()} == {"/": None, "/11": "too many redirects"}


def test_a_start_page_that_refreshes_to_another_host_moves_the_site():
    routes = {"/": '<meta http-equiv=refresh content="0; url=http://new.test/">Moved'}
    routes |= {"http://new.test/": page("/a"), "http://new.test/a": page()}
    assert list(run_plan(routes)) == ["http://new.test/", "http://new.test/a"]


@pytest.mark.parametrize(
    "sitemap",
    [
        f"\ufeff{SITE}/x?a=1&b=2\r\n\r\n",
        f"<rss version='2.0'><channel><item><link>{SITE}/x?a=1&amp;b=2</link></item></channel></rss>",
        f"<urlset><!-- <loc>/no</loc> --><url><loc>http://o.test/?R&D</loc><image:loc>/no</image:loc></url>"
        f"<url><loc> {SITE}/x?a=1&amp;b=2 </loc></url></urlset>",
        f"<s:urlset><s:url><s:loc><![CDATA[{SITE}/x?a=1&b=2]]></s:loc></s:url></s:urlset>",
    ],
)
def test_every_form_of_sitemap(sitemap):
    assert list(run_plan({"/sitemap.xml": sitemap, "*": page()}, sitemap="yes")) == ["/", "/x?a=1&b=2"]


def test_a_missing_sitemap_is_an_error_unless_it_was_a_guess():
    assert run_plan({"/": page()}, sitemap="yes")["/sitemap.xml"].status == 404
    assert list(run_plan({"/": page()}, sitemap="auto")) == ["/"]
    with pytest.raises(HarvestError, match="HTTP 503"):
        run_plan({"/": page(), "*": (503, {}, "")}, sitemap="yes")


def test_a_crawl_that_nofollow_ends_says_so(caplog):
    routes = {"/": page("/a", head="<meta name=robots content=nofollow>"), "/a": page()}
    assert list(run_plan(routes, obey_nofollow="no")) == ["/", "/a"]
    assert not caplog.text
    assert list(run_plan(routes)) == ["/"]
    assert "obey_nofollow=no" in caplog.text


def test_with_credentials_harmful_links_are_neither_followed_nor_checked():
    home = """<a href=/logout>Bye</a><a href=/x rel=nofollow data-method=delete>x</a><img src="/items/3/delete">
        <a href=/go>Go</a><a href=/a>Delete this</a><a href=/a>A</a><a href=/b>Delete this</a>"""
    records = night({"/": home, "/go": redirect("/?action=delete"), "*": page()}, guard=HarmGuard(), allow=".")
    assert records.asked == ["/", "/go", "/a"]
    assert sorted(records.harmful) == ["/?action=delete", "/b", "/items/3/delete", "/logout", "/x"]


def checks():
    with closing(FinishedRun(Path("state"))) as crawl:
        return {each.record.url.removeprefix(SITE): each.record.status for each in crawl.checks()}


def test_the_audits_requests_change_no_record():
    head = "<link rel=stylesheet href=s.css><script src=gone.js></script><link rel=canonical href=/>"
    routes = {"/": page("/a", "http://o.test/out", head=head, text="<a rel=nofollow href=/n>n</a>"), "/a": page()}
    routes |= {"/s.css": (200, {"Content-Type": "text/css"}, "p { background: url(lost.png) }"), "/n": page("/deeper")}
    routes["http://o.test/out"] = redirect("/moved")
    records = night(routes, external="check")
    assert checks() == {"/s.css": 200, "/gone.js": 404, "/n": 200, "/lost.png": 404, "http://o.test/moved": 404}
    plain = run_plan(routes, external="check")
    assert records.asked[:3] == plain.asked
    assert {path: record.links for path, record in records.items()} == {
        path: each.links for path, each in plain.items()
    }


def test_an_off_site_link_is_asked_for_again_after_some_days(monkeypatch):
    routes = {"/": page("http://o.test/good"), "http://o.test/good": page()}
    with monkeypatch.context() as patch:
        patch.setattr("harvest.crawl.answers.timestamp", (datetime.now(UTC) - timedelta(days=4)).isoformat)
        night(routes, external="check")
    assert "http://o.test/good" in night(routes, external="check").asked


def test_an_off_site_link_that_worked_is_remembered():
    routes = {"/": page("http://o.test/good", "http://o.test/gone"), "http://o.test/good": page()}
    night(routes, external="check")
    second = night(routes, external="check")
    assert second.asked == ["/", "http://o.test/gone"]
    assert second["http://o.test/good"].status == 200
