"""What counts as a change, and what is news."""

import secrets
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st
from loopback import page, redirect
from planning import NO_ANSWER, SITE, night

from harvest import HarvestError
from harvest.formats.diffs import diff_as_html, diff_as_lines, spans_that_differ

PATHS = [f"/{name}" for name in "abcdefgh"]
EVENING = datetime(2026, 12, 28, 19, 30, 5, tzinfo=UTC)
GIF = 200, {"Content-Type": "image/gif"}, "x"


def site(extra="", **own):
    """`extra` stands on every page, and may be a function of its path."""

    def answer(path):
        text = own.get(path[1:], f"The trees of row {path} are old. They bear well.")
        return page(text=text) + (extra(path) if callable(extra) else extra) + "<p>Orchard Ltd"

    return {"/": page(*PATHS), "*": GIF} | dict.fromkeys(PATHS, answer)


@pytest.fixture
def on_day(monkeypatch):
    def crawl(day, routes, **arguments):
        moment = (EVENING + timedelta(days=day)).isoformat()
        monkeypatch.setattr("harvest.crawl.answers.timestamp", lambda: moment)
        return night(routes, **arguments)

    return crawl


numbers = count(7)
RESTLESS = {
    "token": lambda path: f'<p><a href="/a?csrf_token={secrets.token_urlsafe(8)}">More</a> {secrets.token_hex(16)}1a2',
    "pixel": lambda path: f'<p><img src="/pixel.gif?page={path}&{1_798_000_000 + next(numbers)}">',
    "timing": lambda path: f"<p>Generated in 0.{next(numbers)} s</p>",
    "sidebar": lambda path: f"<aside><a href=/{'abc'[next(numbers) % 3]}>Tip {next(numbers)}</a></aside>",
    "box": lambda path: f"<div>{' '.join(secrets.token_hex(3) for _ in range(4))}</div>",
}


@pytest.mark.parametrize("kind", RESTLESS)
def test_what_differs_on_every_visit_is_no_change(kind):
    night(site(RESTLESS[kind]))
    assert night(site(RESTLESS[kind])).changes() == {}
    third = night(site(RESTLESS[kind], c="The trees of row /c are young and strong. They bear well."))
    assert third.changes() == {"/c": "changed"}
    assert diff_as_lines(third["/c"].diff) == ["The trees of row /c are [-old.-] {+young and strong.+}"]
    assert (third["/c"].diff["added"], third["/c"].diff["removed"]) == (["young and strong."], ["old."])


def test_a_restless_word_does_not_hide_its_neighbour():
    night(site(lambda path: f"<p>Visitor {next(numbers)} pays 12 euros for a crate"))
    assert night(
        site(lambda path: f"<p>Visitor {next(numbers)} pays {12 + (path == '/b')} euros for a crate")
    ).news() == ["/b"]


def test_two_looks_that_agree_by_chance_are_no_change():
    for times in ([1], [2, 3], [4, 4]):
        records = night(site() | {"/a": lambda path, times=times: f"<p>It took {times.pop()} ms"})
    assert records.changes() == {}


def looks(*texts, rest=""):
    """A page that gives these answers in turn, and then stays at the last."""
    left = list(texts)
    return site() | {"/a": lambda path: (left.pop(0) if left[1:] else left[0]).format(next(numbers)) + rest}


@pytest.mark.parametrize(
    "sentence",
    [
        "<p>A crate costs {} euros",
        "<p>Visitor {{}} pays {} euros for a crate of figs",
        "<p>{}",
        "<p>Figs {0} plums {0} pears {0}",
        "<title>Crates at {} euros</title>",
    ],
)
@pytest.mark.parametrize(
    "nights",
    [[(13, 14), (14,)], [(12, 14), (14,)], [(14, 12), (14,)], [(14, 13), (14,)], [(13, 15), (14,), (14,)]],
    ids=["edited twice", "edited once", "cached", "one odd answer", "edited again"],
)
def test_an_edit_between_two_looks_is_told_once(sentence, nights):
    night(looks(sentence.format(12)))
    runs = [night(looks(*map(sentence.format, prices))) for prices in [*nights, (14,), (14,)]]
    (told,) = (records["/a"].diff for records in runs if records.changes())
    assert not any(records.changes() for records in runs[len(nights) :])
    assert "14" in "".join(diff_as_lines(told)).partition("{+")[2]
    assert "[-" in diff_as_lines(told)[0]


@pytest.mark.parametrize("notice", ["<title>Maintenance</title>", "<p>Wir pflücken gerade"])
def test_a_notice_at_the_second_look_hides_nothing(notice):
    text = "<p>Visitor {{}} is here today<p>A crate costs {}" + "".join(f"<p>Row {n} bears well" for n in range(9))
    night(looks(text.format(12)))
    assert night(looks(text.format(14), notice)).changes() == {"/a": "changed"}


def test_a_doubt_outlasts_an_outage():
    for routes in (looks("Costs 12"), looks("Costs 14", "Costs 13"), site() | {"/a": (500, {}, "")}):
        night(routes)
    assert diff_as_lines(night(looks("Costs 14"))["/a"].diff) == ["Costs [-12-] {+14+}"]


@pytest.mark.parametrize("kind", RESTLESS)
def test_noise_stays_noise(kind):
    night(site(RESTLESS[kind]))
    assert [night(site(RESTLESS[kind])).changes() for _ in range(4)] == [{}] * 4


def test_a_word_that_was_restless_in_two_runs_is_trusted_for_three_more():
    times = [(1,), (2, 3), (4, 5), (5,), (6,), (7,), (8,)]
    runs = [night(looks(*map("<p>It took {} ms".format, each))) for each in times]
    assert [bool(records.changes()) for records in runs[1:]] == [False] * 5 + [True]


@pytest.mark.parametrize("card", ["<div>{}</div>", "{}"])
@pytest.mark.parametrize("frame", ["<main>Figs</main><div>{}</div>", "<p>Figs</p><aside>{}</aside>"])
def test_teasers_beside_the_main_content_are_no_news(card, frame):
    for names in ("abc", "def"):
        teasers = (f"<h4><a href=/{name}>Row {name}</a></h4><p>All about {name}</p>" for name in names)
        records = night(site() | {"/h": frame.format("".join(map(card.format, teasers)))})
    assert records.changes() == {}


def test_a_trail_of_links_beside_the_main_content_is_no_news():
    for trail in ("<a href=/a>a</a>", "<a href=/a>a</a> • <b><a href=/b>b</a></b>", "<a href=/c>c</a>"):
        records = night(site() | {"/h": f"<header><div>Trace: {trail}</div></header><p>Figs"})
        assert "changed" not in records.changes().values()


def test_a_link_may_carry_the_time_that_it_tells(on_day):
    def link(day, path="/a"):
        return site() | {"/h": f'<p><a href="{path}?from=202612{day}">Since 19:30, {day} December 2026</a>', "*": GIF}

    on_day(0, link(28))
    assert "/h" not in on_day(1, link(29)).changes()
    assert on_day(2, link(30, "/b")).changes()["/h"] == "changed"


def test_a_cache_that_still_has_the_old_page_hides_nothing():
    for prices in ([12], [12, 14]):
        records = night(site() | {"/a": lambda path, prices=prices: f"<p>A crate costs {prices.pop()}"})
    assert records.changes() == {"/a": "changed"}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("IBAN DE89370400440532013000", "IBAN DE02120300000000202051"),
        ("ISBN 1593279280", "ISBN 1718502702"),
        ("Call +49 1701234567", "Call +49 1707654321"),
        ("SHA-256 " + "9f86d081" * 8, "SHA-256 " + "2c26b46b" * 8),
        ("10.5 hours", "6.5 hours"),
        ("Warranty: 1 year", "Warranty: 2 years"),
        ("Founded 10 years ago", "Founded 14 years ago"),
        ("Edited 3 days ago", "Edited 1 hour ago"),
        ("Response time: 5 ms", "Response time: 1 ms"),
        ("Open at 09:00", "Open at 10:00"),
        ("A crate costs 28", "A crate costs 29"),
        ("Concert on 28 December at 19:30 is confirmed", "Concert on 28 December at 19:30 is cancelled"),
        ("Figs <span hidden>Sold out</span>", "Figs <span>Sold out</span>"),
        ("On 3 May", "On <del>3 May</del>"),
        ('<input type=submit value="Sold out">', '<input type=submit value="Add to cart">'),
        ("<main>Figs</main><aside>Price 20</aside>", "<main>Figs</main><aside>Price 15</aside>"),
        ("<p>Figs<footer>Open 9 to 5</footer>", "<p>Figs<footer>Open 9 to 3</footer>"),
        tuple(f"<main>Figs</main><aside>Price {price} <a href=/a>Buy</a></aside>" for price in (20, 15)),
        ("<main>Figs</main>", "<div>Closed on Monday</div><main>Figs</main>"),
        ("<button disabled>Book</button>", "<button>Book</button>"),
        ("<input type=submit value=Book disabled>", "<input type=submit value=Book>"),
        ("<select><option>S<option disabled>M</select>", "<select><option>S<option>M</select>"),
        ("<input type=checkbox> Approved", "<input type=checkbox checked> Approved"),
        ("Price <input readonly value=20>", "Price <input readonly value=15>"),
        ("<progress value=1 max=9></progress>", "<progress value=8 max=9></progress>"),
        ("<svg role=img aria-label=Working></svg>", "<svg role=img aria-label=Down></svg>"),
        ('Read our <a href="/b">price list</a> today.', "Read our price list today."),
        ("<a href=/a>Prices</a>", "<a href=/b>Prices</a>"),
        ("<a href=mailto:a@site.test>Write</a>", "<a href=mailto:b@site.test>Write</a>"),
        ("<img src=/old.gif>", "<img src=/new.gif>"),
        ('<img src=/wait.gif data-srcset="/old.gif 2x">', '<img src=/wait.gif data-srcset="/new.gif 2x">'),
        ("<title>Figs</title>", "<title>Plums</title>"),
        ("<meta name=description content=Figs>", "<meta name=description content=Plums>"),
        ("<p>One", "<p>One<p>Two"),
        ("", "<meta name=robots content=noindex>"),
        ((200, {"Content-Type": "text/plain"}, "12 crates"), (200, {"Content-Type": "text/plain"}, "14 crates")),
        (
            (200, {"Content-Type": "application/json"}, '{"a":1}'),
            (200, {"Content-Type": "application/json"}, '{"a":2}'),
        ),
    ],
)
def test_what_a_visitor_would_see(before, after, on_day):
    on_day(0, site() | {"/h": before})
    records = on_day(1, site() | {"/h": after})
    assert records.news() == ["/h"]
    assert any(mark in line for line in diff_as_lines(records["/h"].diff) for mark in ("[-", "{+"))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Posted 3h ago by Ann", "Posted 1 day ago by Ann"),
        ("Posted yesterday", "Posted 2 days ago"),
        ("<html lang=de>Geändert vor 2 Tagen", "<html lang=de>Geändert vor 3 Tagen"),
        ("It is 21:30, 28 December 2026.", "It is 21:30, 29 December 2026."),
        ("Today is Monday, 28 December 2026", "Today is Tuesday, 29 December 2026"),
        ("Served 2026-12-28T19:30:04Z", "Served 2026-12-29T19:30:03Z"),
        ('<img src="/logo.gif?v=8f3a1c">', '<img src="/logo.gif?v=77b0e2">'),
        ('Figs<div style="display: none">One</div>', 'Figs<div style="display: none">Two</div>'),
        (
            "<nav><a href=/a>0</a></nav><main>Stars: <a href=/b>0</a>",
            "<nav><a href=/a>1</a></nav><main>Stars: <a href=/b>0</a>",
        ),
        ("One two\nthree", "One\ntwo three"),
    ],
)
def test_what_is_no_change(before, after, on_day):
    on_day(0, site() | {"/h": before})
    assert on_day(1, site() | {"/h": after}).news() == []


def test_the_user_has_the_last_word():
    rules = {"noise": r"\d+ views", "strip_css": ".advert", "skip": "/d$", "main_css": "#offer"}

    def version(number):
        parts = {
            "a": f"Figs, {number} views",
            "b": f"Figs<p class=advert>{number}",
            "c": f"Figs<p data-harvest-ignore>{number}",
        }
        return site(**parts, d=f"Figs {number}", e=f"{number}<p id=offer>Figs", f=f"Figs<p id=offer>{number}")

    night(version(1), content=rules)
    records = night(version(2), content=rules)
    assert records.changes() == {"/f": "changed"}
    assert records["/e"].text == "Figs"


def test_new_rules_change_no_page():
    night(site("<p class=advert>Buy now"))
    assert night(site("<p class=advert>Buy today"), content={"strip_css": ".advert"}).changes() == {}


def test_a_diff_has_the_row_under_its_heading():
    table = "<h2>Prices &lt;new&gt;</h2><table><tr><td>Figs<td><p>{}<tr><td>Plums<td>3</table>"
    night(site(a=table.format(12)))
    diff = night(site(a=table.format(14)))["/a"].diff
    assert diff_as_html(diff) == "<p><b>Prices &lt;new&gt;:</b> Figs | <del>12</del> <ins>14</ins></p>"


def test_the_same_edit_on_many_pages_is_one_entry():
    night(site())
    records = night(site("<div>We are moving house</div>", c="Felled. They bear well."))
    assert records.changes() == dict.fromkeys(PATHS, "changed")
    assert records.news() == ["/a", "/c"]
    assert records["/a"].diff["pages"] == [SITE + path for path in PATHS[1:]]
    assert records["/b"].diff["same_as"] == f"{SITE}/a"


def test_a_page_with_two_urls_is_one_entry():
    for fruit in ("figs", "plums"):
        home = page("/index.html", "/", text=f"The {fruit} are ripe.")
        records = night({"/": home, "/index.html": home})
    assert len(records.news()) == 1


def blog(numbers, first="It is about {}."):
    fruit = ["apples", "pears", "plums", "figs", "quinces", "medlars", "cherries"]
    text = {
        number: f"Day {number} of May. {first if number == 3 else 'It is about {}.'}".format(fruit[number])
        for number in numbers
    }
    row = "<h2><a href=/post/{0}>On {1}</a></h2><p>{2}</p><a href=/post/{0}>Read more</a>"
    rows = [row.format(number, fruit[number], text[number]) for number in sorted(numbers, reverse=True)]
    newest = "".join(f"<li><a href=/post/{number}>On {fruit[number]}</a>" for number in sorted(numbers)[-2:])
    posts = {
        f"/post/{n}": f"<title>On {fruit[n]}</title><p>{text[n]}<div class=sidebar>{newest}</div>" for n in numbers
    }
    return posts | {
        "/": "".join(rows[:3]) + "<p><a href=/older>Older</a>",
        "/older": "<h1>Older</h1>" + "".join(rows[3:]),
    }


def test_a_list_that_only_shifted_is_no_news():
    night(blog(range(6)))
    assert night(blog(range(7))).changes() == {"/post/6": "new"}
    assert night(blog([0, 1, 2, 3, 5, 6])).changes() == {"/post/4": "removed"}


def test_a_row_whose_time_touches_its_title_has_only_shifted():
    for posts in (3, 4):
        titles = dict(enumerate(["Kelp notes", "Ovens of the north", "Herons at dawn", "A seal in the lock"][:posts]))
        routes = {f"/{n}": f"<title>{title}</title><p><time>1{n}:{n}0</time><p>In full" for n, title in titles.items()}
        routes["/"] = "".join(f"<li><time>1{n}:{n}0</time><a href=/{n}>{title}</a>" for n, title in titles.items())
        records = night(routes)
    assert records.news() == ["/3"]


@pytest.mark.parametrize(
    ("arguments", "host", "news"),
    [
        ({}, SITE, ["/post/6"]),
        ({}, "http://other.test", ["/post/6", "/rss"]),
        ({"urls": f"{SITE}/rss", "depth": 0}, SITE, ["/rss"]),
    ],
)
def test_a_feed_of_the_sites_own_pages_is_news_only_if_it_is_watched_itself(arguments, host, news):
    for numbers in (range(6), range(7)):
        routes, items = blog(numbers), (f"<item><link>{host}/post/{each}</link></item>\n" for each in numbers)
        routes["/rss"] = 200, {"Content-Type": "text/xml"}, f"<rss><channel>\n{''.join(items)}</channel></rss>"
        routes["/post/0"] += "<a href=/rss>Feed</a>"
        records = night(routes, **arguments)
    assert records.news() == news


def test_an_edit_that_a_list_repeats_is_told_by_the_post():
    night(blog(range(6)))
    assert night(blog(range(7), "We recall all {}.")).news() == ["/post/3", "/post/6"]


def test_a_new_link_to_an_old_page_is_news_though_another_page_came():
    night(site())
    routes = site(b="The trees of row /b are old. They bear well.<p><a href=/c>A page</a>")
    assert night(routes | {"/": page(*PATHS, "/i"), "/i": page(text="Figs")}).news() == ["/b", "/i"]


@pytest.mark.parametrize("status", [301, 302])
def test_a_page_that_moved_is_one_page(status):
    night(site())
    moved = site() | {"/": page("/z", *PATHS[1:]), "/a": redirect("/z", status), "/z": site()["/a"]("/a")}
    assert night(moved).news() == ["/z"]
    assert "/a" not in night(moved)


@pytest.mark.parametrize("status", [202, 204, 206])
def test_an_answer_that_is_not_the_page_is_stale(status):
    night(site())
    record = night(site() | {"/a": (status, {}, "")})["/a"]
    assert (record.change, record.text[:9]) == ("stale", "The trees")


def test_a_mistyped_link_is_no_new_page():
    night(site())
    assert night(site(a="<a href=/typo>Figs</a>") | {"/typo": None}).changes() == {"/a": "changed"}


def test_a_page_is_newly_stale_once():
    night(site())
    nights = [night(site() | {"/a": (500, {}, "")})["/a"] for _ in range(2)]
    assert [(each.change, each.is_newly_stale) for each in nights] == [("stale", True), ("stale", False)]
    assert night(site())["/a"].change == "unchanged"


def test_changes_within_one_second_have_times_of_their_own():
    times = [night({"/": page(text=f"The {fruit} are ripe")})["/"].changed_at for fruit in ("figs", "plums", "pears")]
    assert times == sorted(set(times))


@given(st.lists(st.integers(0, 300), max_size=30), st.lists(st.integers(0, 300), max_size=30), st.integers(0, 300))
def test_the_spans_that_differ_turn_one_sequence_into_the_other(start, end, size):
    old, new = [*map(str, [*start, *range(size), *end])], [*map(str, [*end, *range(size), *start[::2]])]
    patched = list(old)
    for first, last, new_first, new_last in reversed([*spans_that_differ(old, new)]):
        patched[first:last] = new[new_first:new_last]
    assert patched == new


ONE, OTHER = "http://one.test/", "http://other.test/"
LIST = {"urls": f"{ONE}a\n {ONE}b \n\n# A remark\n{OTHER}", "depth": 0}
LISTED = {f"{ONE}a": page("/x", text="Figs"), f"{ONE}b": page(text="Plums"), OTHER: page(text="Pears")}


@pytest.mark.parametrize(
    "failure", [(403, {}, ""), "<b>Warning</b>: mysqli_connect(): Too many connections in db.php on line 3"]
)
def test_a_listed_page_is_compared_with_its_last_good_version(failure):
    night(LISTED, **LIST)
    for _ in range(2):
        assert night(LISTED | {OTHER: failure}, **LIST).changes() == {OTHER: "stale"}
    assert diff_as_lines(night(LISTED | {OTHER: page(text="Quinces")}, **LIST)[OTHER].diff) == ["[-Pears-] {+Quinces+}"]


def test_a_listed_page_that_is_back_has_changed():
    night(LISTED, **LIST)
    assert night(LISTED | {OTHER: (404, {}, "")}, **LIST).changes() == {OTHER: "removed"}
    assert night(LISTED, **LIST)[OTHER].diff["fields"]["status"] == {"old": 404, "new": 200}


@pytest.mark.parametrize("failure", [NO_ANSWER, (503, {}, ""), page(text="We are down for maintenance")])
def test_a_host_of_a_list_has_its_own_bad_night(failure):
    assert night(LISTED, **LIST).asked == list(LISTED)
    records = night(dict.fromkeys(LISTED, failure) | {OTHER: page(text="Quinces")}, **LIST)
    assert records.changes() == {f"{ONE}a": "stale", f"{ONE}b": "stale", OTHER: "changed"}
    with pytest.raises(HarvestError, match="none of the URLs could be read"):
        night(dict.fromkeys(LISTED, failure), **LIST)


def test_a_list_may_be_edited():
    night(LISTED, **LIST)
    records = night(LISTED, urls=f"{OTHER}\n{ONE}b", depth=0)
    assert (records.asked, records.changes()) == ([OTHER, f"{ONE}b"], {})


def test_depth_counts_the_shortest_way():
    routes = {
        "/": page("/a", "/a", "/a", "/b"),
        "/a": page("/c", "/c"),
        "/c": page("/d"),
        "/b": page("/d"),
        "/d": page("/e"),
    }
    records = night(routes | {"/e": page("/f")}, depth=3)
    assert (sorted(records), records.kept_out) == (["/", "/a", "/b", "/c", "/d", "/e"], {"/f": "depth"})


def test_a_sitemap_alone():
    records = night({"/": page("/a"), "/sitemap.xml": f"{SITE}/b", "/b": page("/c")}, sitemap="only")
    assert (list(records), records.kept_out) == (["/", "/b"], {"/a": "sitemap=only", "/c": "sitemap=only"})
    with pytest.raises(HarvestError, match=r"^the sitemap \S+: HTTP 404; sitemap = only has no other pages"):
        night({"/": page("/a")}, sitemap="only")


def titled(text):
    return {"/": page(*PATHS)} | {path: page(title=f"Row {path}", text=text.format(path[1] * 3)) for path in PATHS}


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (site() | {"/": page(*PATHS, head="<meta name=robots content='noindex, nofollow'>")}, "say noindex"),
        (site("<meta name=robots content=noindex>"), "say noindex"),
        (site() | {"/": ""}, "link to nothing"),
        (site() | {"/": "<h1>Error establishing a database connection</h1>"}, "out of reach"),
        ({"*": page(text="This domain is for sale. " * 60)}, "9 of the last"),
        ({"*": page(*PATHS, text="This domain is for sale. " * 60)}, "one and the same text"),
        (titled("Fatal error: Uncaught Error in functions.php on line 12"), "Fatal error"),
    ],
)
def test_a_collapse_is_a_bad_night(broken, cause):
    night(titled("The trees of row {} are old. They bear well."))
    with pytest.raises(HarvestError, match=cause):
        night(broken)
    assert night(broken, max_loss=100)


def test_a_small_site_can_collapse_too():
    night({"/": page("/a", "/b"), "/a": page(text="Figs"), "/b": page(text="Plums")})
    with pytest.raises(HarvestError, match="3 of the last good run's 3 pages"):
        night({"*": page(text="We are down for maintenance")})


def test_one_odd_page_does_not_fail_a_site():
    night({"/": page("/a", "/b"), "/a": page("/"), "/b": page("/", text="Plums")})
    assert night(
        {"/": page("/a", "/b"), "/a": "Closed for lunch, back soon", "/b": page("/", text="Plums")}
    ).news() == ["/a"]
