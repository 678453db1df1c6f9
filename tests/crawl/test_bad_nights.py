"""A run is judged as a whole before it replaces the last good one."""

from pathlib import Path
from zlib import crc32

import pytest
from loopback import DROP, page, redirect, web_of_pages
from planning import NO_ANSWER, SITE, night, run_plan
from programs import crawl, harvest

from harvest import Crawler, HarvestError

HEALTHY = web_of_pages(30) | {"/0": page(text="Nought")}
NOTICE = "<title>Maintenance</title>Back soon"
LOGIN = "<title>Sign in</title><form><input name=user><input type=password></form>"


def after_three(answer, **more):
    return {path: HEALTHY[path] for path in ("/", "/0", "/1")} | {"*": answer} | more


@pytest.mark.parametrize(
    ("routes", "cause"),
    [
        ({"*": NOTICE}, "the notice 'Maintenance Back soon'"),
        ({"*": "<title>Orchard</title>Wir pflücken gerade"}, "the notice 'Orchard Wir"),
        ({"*": (200, {}, "")}, "are empty"),
        (after_three((403, {}, "")), "HTTP 403"),
        (after_three(None), "HTTP 404"),
        (after_three(NO_ANSWER), "no answer"),
        (after_three(redirect("/notice", 302), **{"/notice": "<p>Gone fishing"}), "the notice 'Gone fishing'"),
        (after_three(redirect("http://sso.test/?from=x", 302)), "redirect for now to http://sso.test/"),
        (after_three(lambda path: f"<p>{path} is temporarily unavailable"), "temporarily unavailable"),
        ({"*": lambda path: redirect(f"/login?to={path}", 302) if "login" not in path else LOGIN}, "login has expired"),
    ],
)
@pytest.mark.parametrize("max_pages", [0, 200])
def test_a_bad_night_fails_and_the_next_is_compared_with_the_last_good_one(routes, cause, max_pages):
    night(HEALTHY, max=max_pages)
    with pytest.raises(HarvestError, match=rf"{cause}.*max_loss=\d+ accepts"):
        night(routes, max=max_pages)
    assert night(HEALTHY, max=max_pages).changes() == {}


@pytest.mark.parametrize("notice", ["<title>Moment</title>We cannot show {path} now", "Bis gleich. Anfrage {id:x}1"])
def test_a_notice_that_differs_on_every_page_is_still_one(notice):
    names = ["apples", "pears", "plums", "figs", "medlars", "quinces"]
    routes = {"/": page(*(f"/{number}" for number in range(6)))}
    night(routes | {f"/{number}": page(text=f"All about {name}") for number, name in enumerate(names)})
    with pytest.raises(HarvestError, match="6 are the notice"):
        night(routes | {"*": lambda path: notice.format(path=path, id=crc32(path.encode()))})


def test_short_pages_that_were_always_alike_may_all_be_reworded():
    home = {"/": page(*(f"/{number}" for number in range(9)))}
    night(home | {"*": lambda path: page(text=f"Row {path[1:]}")})
    assert len(night(home | {"*": lambda path: page(text=f"Bed {path[1:]}")}).changes()) == 9


def test_the_argument_that_is_named_accepts_the_run():
    night(HEALTHY)
    halved = HEALTHY | {f"/{number}": None for number in range(15, 30)}
    with pytest.raises(HarvestError, match=r"15 of the last good run's 31 pages are lost.*max_loss=49"):
        night(halved)
    assert list(night(halved, max_loss=49).changes().values()) == ["removed"] * 15
    assert night({"*": NOTICE}, max_loss=100)["/"].change == "changed"


def test_pages_behind_a_sitemap_that_has_become_a_notice_are_lost():
    listed = "".join(f"<url><loc>{SITE}/p{number}</loc></url>" for number in range(20))
    routes = HEALTHY | {f"/p{number}": page(text=f"Listed {number}") for number in range(20)}
    night(routes | {"/sitemap.xml": f"<urlset>{listed}</urlset>"}, sitemap="yes")
    with pytest.raises(HarvestError, match="20 out of reach, as the sitemap"):
        night(routes | {"/sitemap.xml": NOTICE}, sitemap="yes")


def test_pages_behind_a_failed_page_are_lost_but_not_those_that_were_unlinked():
    routes = {f"/{number}": page(text=f"Row {number}") for number in range(9)}
    routes |= {"/hub": page(*routes), "/": page("/hub")}
    night(routes)
    with pytest.raises(HarvestError, match="9 out of reach behind those"):
        night(routes | {"/hub": (403, {}, "")})
    assert night(routes | {"/hub": page("/")}).pages() == ["/", "/hub"]


@pytest.mark.parametrize(
    ("routes", "arguments"),
    [
        (HEALTHY, {"max": 5}),
        (HEALTHY, {"deny": r"/\d\d"}),
        ({path: f"<nav>A new look</nav>{html}<p>Reworded {path}" for path, html in HEALTHY.items()}, {}),
        ({f"/new{path}": html for path, html in HEALTHY.items()} | {"*": lambda path: redirect(f"/new{path}")}, {}),
        (HEALTHY | {f"/{number}": (500, {}, "") for number in (3, 4, 5)}, {}),
        ({path: f"{html}<div><h3>Members</h3><input type=password></div>" for path, html in HEALTHY.items()}, {}),
    ],
)
def test_what_is_no_loss(routes, arguments):
    night(HEALTHY)
    assert len(night(routes, **arguments).pages()) >= 5


def test_pages_that_were_already_stale_are_not_lost_again():
    night(HEALTHY)
    failing = HEALTHY | {f"/{number}": (500, {}, "") for number in range(18, 30)}
    night(failing, max_loss=50)
    assert set(night(failing, max_loss=10).changes().values()) == {"stale"}


def test_a_small_site_may_lose_most_of_its_pages():
    night({"/": page("/a", "/b", "/c"), "*": lambda path: page(text=path)})
    assert night({"/": page("/a"), "/a": page(text="/a")}).pages() == ["/a", "/"]


@pytest.mark.parametrize("others", [(500, {}, ""), (522, {}, ""), (403, {}, ""), NO_ANSWER, NOTICE, LOGIN, "<p>App"])
def test_a_run_is_judged_by_itself_too(others):
    routes = {"/": page(*(f"/{number}" for number in range(6))), "*": others}
    with pytest.raises(HarvestError, match="max_loss=100"):
        run_plan(routes)
    assert len(run_plan(routes, max_loss=100)) == 7


def test_a_link_to_the_login_form_on_every_page_is_no_bad_night():
    paths = [f"/{name}" for name in "abcdefg"]
    routes = {path: page(*paths, f"/login?to=.{path}", f"/signup?to=.{path}", text=path) for path in ["/", *paths]}
    assert len(run_plan(routes | {"*": LOGIN}).pages()) == 24
    with pytest.raises(HarvestError, match="login form"):
        run_plan(routes | {"*": LOGIN} | {path: redirect(f"/login?next={path}", 302) for path in paths})


@pytest.mark.parametrize(
    ("routes", "cause"),
    [
        ({"*": NOTICE}, "Back soon"),
        ({"/in": LOGIN, "*": redirect("/in", 302)}, "a login form"),
        ({"/": page(*"abcdef"), "*": NOTICE}, "Back soon"),
    ],
)
def test_a_check_does_not_pass_a_site_that_shows_no_content(serve, routes, cause):
    site = serve({"/robots.txt": ""} | routes)
    failed = harvest("check", site.url, status=1)
    assert cause in failed.stderr


def test_a_lone_notice_fails_but_missing_pages_and_copies_are_findings():
    with pytest.raises(HarvestError, match="Back soon"):
        run_plan({"/": NOTICE})
    assert len(run_plan({"/": page(*(f"/{number}" for number in range(9)))})) == 10
    assert len(run_plan({"/": page(*(f"/a?from={number}" for number in range(9))), "*": page(text="A")})) == 10


@pytest.mark.parametrize(
    "shown",
    [
        "Closed for lunch, back soon",
        "<title>Bakery</title><h1>Closed for lunch, back soon</h1>",
        "<title>Bakery</title><h1>Bakery</h1><p>We are closed for the holidays, and will be right back in May.",
    ],
)
def test_a_shop_that_is_closed_is_no_outage(shown):
    assert run_plan({"/": shown}).pages() == ["/"]
    night({"/": "<title>Bakery</title>Fresh bread from seven"})
    assert night({"/": shown}).changes() == {"/": "changed"}


@pytest.mark.parametrize(
    "shown",
    [
        "Back soon",
        "<title>Bakery</title>Back soon",
        "<title>Bakery</title><h1>We’ll be back soon!</h1><p>Sorry for the trouble.",
        "<title>Bakery</title>Our website is closed for an update.",
        "<title>Bakery</title>We are closed for maintenance.",
    ],
)
def test_a_site_that_is_closed_is_an_outage(shown):
    with pytest.raises(HarvestError, match="the notice"):
        run_plan({"/": shown})


def test_a_failed_crawl_in_redis_starts_afresh(redis_url):
    with pytest.raises(HarvestError, match="HTTP 500"):
        run_plan({"/": HEALTHY["/"], "*": (500, {}, "")}, redis=redis_url)
    assert len(run_plan(HEALTHY, redis=redis_url).pages()) == 31


def test_files_and_export_stay_whole(serve):
    site = serve(HEALTHY)
    crawl("site", "-O", "p.jsonl", host=site.url, state="state")
    good, exported = Path("p.jsonl").read_text(), harvest("export", "state", "-O-:jsonl").stdout
    site.routes = {"*": NOTICE}
    assert "max_loss=100" in crawl("site", "-O", "p.jsonl", host=site.url, state="state", status=1).stderr
    assert (Path("p.jsonl").read_text(), harvest("export", "state", "-O-:jsonl").stdout) == (good, exported)


@pytest.mark.parametrize("answer", [(503, {}, ""), DROP])
def test_a_first_crawl_that_met_an_outage_is_whole_the_next_time(serve, answer):
    site = serve(routes := web_of_pages(100))
    site.before_answer = lambda asked: len(site.log) > 30 and site.routes.update(dict.fromkeys(routes, answer))
    crawler = Crawler(site.url, max=60, delay=0, state="state", settings={"RETRY_TIMES": 0})
    with pytest.raises(HarvestError, match="stopped answering"):
        crawler.crawl()
    site.before_answer, site.routes = lambda asked: None, routes
    assert sum(record.kind == "page" for record in crawler.crawl().values()) == 60
