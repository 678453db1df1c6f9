"""[detail]: what a hit gains from its own page."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import feedparser
import pytest
from loopback import DROP, redirect, result_list
from programs import ROOT, crawl

from harvest import HarvestError, Search
from harvest.api.loop import EmbeddedRun
from harvest.items import Hit
from harvest.spiders.feed import FeedSpider
from harvest.spiders.search import SearchSpider
from harvest.storage.seen import SeenHits

ROWS = "[hit]\nrow_css = li.hit\nurl_css = a\ntitle_css = a\n"
AUTO = "[detail]\ncontent = auto\n"
CONSENT = "<main><p>" + "We and our partners ask for your consent. " * 30


def article(number, head=""):
    text = f"<p>Paragraph {number} tells of figs, which ripen late and need a warm wall.</p>" * 3
    return (
        f"<title>Hit {number}</title>{head}<nav><a href=/>Menu</a></nav><main><h1>Hit {number}</h1>{text}"
        f'<p><img src="fig.png" alt=Fig> <a href="../more">More</a><script>x()</script></main>'
    )


@pytest.fixture
def site(serve):
    return serve({"/find": result_list([1, 2]), **{f"/item/{number}": article(number) for number in range(1, 4)}})


def search(site, text, **options):
    Path("c.ini").write_text(f"[options]\nsearch_url = {site.url}/find\ndelay = 0\n{ROWS}{text}")
    return list(Search("c.ini", settings={"RETRY_TIMES": 0}, **options).results())


def test_auto_takes_the_main_content_and_what_the_page_declares(site):
    graph = [
        {"@type": "WebSite", "description": "All about fruit"},
        {"@type": "NewsArticle", "headline": "Other", "datePublished": "2026-01-02T03:04:05Z", "image": {"@id": "#i"}}
        | {"author": [{"@id": "#ann"}, "Bo"]},
        {"@id": "#ann", "name": "Ann"},
        {"@id": "#i", "url": "/big.png"},
    ]
    site.routes["/item/1"] = article(1, f'<script type="application/ld+json">{json.dumps({"@graph": graph})}</script>')
    tags = {"article:published_time": "2026-02-03", "og:audio": "/2.mp3", "article:author": "http://h.test/ann"}
    site.routes["/item/2"] = article(2, "".join(f'<meta property="{name}" content="{tags[name]}">' for name in tags))
    one, two = search(site, AUTO, state="state")
    assert (one.title, one.date, one.summary) == ("Hit 1", "2026-01-02T03:04:05+00:00", None)
    assert (one.author, one.authors, one.image) == ("Ann", ["Ann", "Bo"], f"{site.url}/big.png")
    assert (two.date, two.author, two.enclosures[0]["type"]) == ("2026-02-03", None, "audio/mpeg")
    assert all(each in one.content for each in ("Paragraph 1", f'"{site.url}/item/fig.png"', f'"{site.url}/more"'))
    assert not any(each in one.content for each in ("Menu", "script"))


@pytest.mark.parametrize(
    ("markup", "date"),
    [
        ('<abbr class="published" title="2026-02-03">Tuesday</abbr>', "2026-02-03"),
        ('<article><time datetime="2026-02-03">Tuesday</time></article>', "2026-02-03"),
        ('<article><time datetime="2026-02-03"></time><time datetime="2026-02-04"></time></article>', None),
    ],
)
def test_auto_takes_a_date_that_the_body_marks(site, markup, date):
    site.routes["/item/1"] = article(1) + markup
    assert search(site, AUTO)[0].date == date


def test_rules(site):
    site.routes["/find"] = result_list([1])
    site.routes["/item/1"] = (
        "<html lang=de><h1>Long title</h1><div><p>a<p>b<p>a</div><time>8. März 2016</time><b>Ann</b><b>Bo</b>"
        '<a class=file href="e.ogg">Listen</a><meta name=sku content=77> Price: 3 EUR'
    )
    rules = (
        "[detail]\ntitle_css = h1\ncontent_css = div p\ndate_css = time\nauthor_xpath = //b\nenclosure_css = .file\n"
        "sku_css = meta\nlabel_template = no. {sku}\nprice_pat = Price: (\\d+)\nmore_pat = \\d (?<currency>[A-Z]+)\n"
    )
    (hit,) = search(site, rules)
    assert (hit.title, hit.date, hit.authors) == ("Long title", "2016-03-08", ["Ann", "Bo"])
    assert hit.content.split() == ["<p>a</p>", "<p>b</p>", "<p>a</p>"]
    assert (hit.enclosure, hit.label, hit.price, hit.currency) == (f"{site.url}/item/e.ogg", "no. 77", "3", "EUR")


def test_with_state_a_page_is_fetched_once_for_the_same_rules(site):
    first = search(site, AUTO, state="state")
    site.routes["/find"] = result_list([3, 1])
    site.log.clear()
    _, known, dropped = search(site, AUTO, state="state")
    assert site.asked == ["/find", "/item/3"]
    assert [hit.content for hit in (known, dropped)] == [hit.content for hit in first]
    assert [hit.content for hit in search(site, "[detail]\ncontent_css = h1", state="state")] == [
        f"<h1>Hit {number}</h1>" for number in (3, 1, 2)
    ]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((500, {}, ""), "HTTP 500"),
        (DROP, "no details for"),
        ("", "content = auto found nothing"),
        ("<title>Maintenance</title><p>Back soon", "it shows a notice"),
        (redirect("/login", 302), "not logged in"),
        (redirect("/"), "the home page"),
    ],
)
@pytest.mark.parametrize("listed_next_time", [[1, 2], [2]])
def test_a_page_that_fails_leaves_the_teaser_and_is_tried_again(site, caplog, answer, cause, listed_next_time):
    site.routes |= {"/item/1": answer, "/login": "<p>Who are you?", "/": article(0)}
    assert [(hit.title, bool(hit.content)) for hit in search(site, AUTO, state="state")] == [
        ("Hit 1", False),
        ("Hit 2", True),
    ]
    assert f"no details for {site.url}/item/1" in caplog.text
    assert cause in caplog.text
    site.routes |= {"/item/1": article(1), "/find": result_list(listed_next_time)}
    site.log.clear()
    for _ in range(2):
        assert all(hit.content and not hit.new for hit in search(site, AUTO, state="state"))
    assert site.asked == ["/find", "/item/1", "/find"]


@pytest.mark.parametrize("answer", ["<p>Wir sind gleich wieder da.", redirect("/consent", 302), CONSENT])
def test_a_notice_on_every_page_is_no_content(site, answer):
    site.routes |= dict.fromkeys(("/item/1", "/item/2"), answer)
    site.routes["/consent"] = CONSENT
    assert [hit.content for hit in search(site, AUTO)] == [None, None]


@pytest.mark.parametrize(
    ("title", "page", "is_article"),
    [
        ("Die Feigen sind reif", "<p>Wir sind gleich wieder da.", False),
        ("无花果成熟了", "<p>网站维护中", False),
        ("Quinces ripen before the frost", CONSENT, False),
        ("Why a warm wall helps ripening", article(1), True),
        ("Read more", article(1), True),
        ("Die Feigen sind reif", "<title>Feigen: endlich reif</title><p>Ein Foto.", True),
        ("无花果成熟了", "<p>今年的无花果已经成熟", True),
    ],
    ids=range(7),
)
def test_a_notice_on_one_page_is_told_by_the_title(site, title, page, is_article):
    page = page.replace("<script>", "<p>Figs again.</p>" * 60 + "<script>")
    site.routes |= {"/find": f"<meta charset=utf-8><li class=hit><a href=/item/1>{title}</a>", "/item/1": page}
    assert [bool(hit.content) for hit in search(site, AUTO)] == [is_article]


TRACE = "".join(f"<p>#{n} /srv/www/lib/db.php(4{n}): PDO->query('SELECT * FROM posts')" for n in range(30))
ERRORS = [
    "<p>Error establishing a database connection",
    "<p>Fehler beim Aufbau einer Datenbankverbindung",
    "<p>Ошибка подключения к базе данных",
    "<p>The website encountered an unexpected error. Please try again later.",
    "<p>This service is temporarily unavailable.",
    f"<p>SQLSTATE[HY000] [2002] Connection refused{TRACE}",
]


def under_title(site, text, teaser=""):
    title = "Quinces ripen before the frost"
    site.routes["/find"] = f"<meta charset=utf-8><li class=hit><a href=/item/1>{title}</a><i>{teaser}</i>"
    site.routes["/item/1"] = f"<meta charset=utf-8><title>{title}</title><main><h1>{title}</h1>{text}</main>"


@pytest.mark.parametrize("rule", [AUTO, "[detail]\ncontent_css = main"])
@pytest.mark.parametrize("error", ERRORS, ids=range(len(ERRORS)))
def test_an_error_under_the_title_is_no_content(site, rule, error):
    under_title(site, error)
    assert search(site, rule, state="state")[0].content is None
    under_title(site, "<p>They are picked in October.")
    assert "October" in search(site, rule, state="state")[0].content
    under_title(site, error)
    assert "October" in search(site, f"{rule}\nrefresh = always", state="state")[0].content


@pytest.mark.parametrize(
    ("text", "teaser"),
    [
        ("<p>It was an error to pick the quinces before the frost.", ""),
        ("<p>A database error has lost our picking dates.", "A database error has lost our picking dates"),
        ("<p>Bug fixes and small improvements.", ""),
    ],
)
def test_a_short_article_may_speak_of_an_error(site, text, teaser):
    under_title(site, text, teaser)
    assert text in search(site, f"summary_css = i\n{AUTO}")[0].content


@pytest.mark.parametrize("rules", ["about_css = main p", "name_css = h1\nabout_css = p.about"])
def test_an_error_replaces_no_other_field(site, rules):
    for text in ("<p class=about>They are picked in October.", ERRORS[0]):
        under_title(site, text)
        (hit,) = search(site, f"[detail]\n{rules}\nrefresh = always", state="state")
    assert (hit.about, hit.change) == ("They are picked in October.", "unchanged")


def test_an_error_is_no_later_part_of_an_article(site):
    site.routes["/item/1"] = article(1).replace("</main>", "<p><a href=/item/1/2/>Page 2</a></main>")
    site.routes["/item/1/2/"] = f"<title>Hit 1</title><main><h1>Hit 1</h1>{ERRORS[0]}</main>"
    assert search(site, AUTO)[0].content is None


def test_requests_are_polite_and_carry_headers_to_the_own_site_alone(site, serve):
    other = serve({"/9": article(9), "/3": article(3)})
    rows = f'<li class=hit><a href="{other.url}/9">Hit 9</a><li class=hit><a href="/big.mp3">Song</a>'
    site.routes |= {"/find": result_list([1, 2, 3], rows), "/robots.txt": "User-agent: *\nDisallow: /item/2"}
    site.routes |= {"/item/3": redirect(f"{other.url}/3"), "/big.mp3": (200, {"Content-Type": "audio/mpeg"}, "x")}
    hits = search(site, AUTO + "[headers]\nX-Key = k\n", concurrency=1)
    assert [bool(hit.content) for hit in hits] == [True, False, True, True, False]
    assert "/item/2" not in site.asked
    assert site.most_at_once == 1
    assert {each.headers["X-Key"] for each in site.log if each.path == "/item/1"} == {"k"}
    assert {each.headers["X-Key"] for each in other.log} == {None}


def test_no_page_is_fetched_beyond_max_or_from_a_host_that_is_down(site):
    search(site, AUTO, max=1)
    assert site.asked == ["/find", "/item/1"]
    site.routes = {"/find": result_list(range(100)), "*": (500, {}, "")}
    assert len(search(site, AUTO)) == 100
    assert len(site.asked) < 40


def teasers(site):
    item = "<item><title>Hit {0}</title><link>{1}/item/{0}</link><description>Teaser {0}</description></item>"
    site.routes["/feed"] = f"<rss version='2.0'><channel>{item.format(1, site.url)}</channel></rss>"
    Path("c.ini").write_text(f"[options]\nurl = {site.url}/feed\n{AUTO}")


def test_a_feed_of_teasers_becomes_a_full_one(site):
    teasers(site)
    written = []
    for _ in range(2):
        crawl("feed", "-O", "full.atom", config="c.ini", state="state")
        written.append(Path("full.atom").read_bytes())
    (entry,) = feedparser.parse(written[0]).entries
    assert (entry.summary, written[0]) == ("Teaser 1", written[1])
    assert "<p>Paragraph 1" in entry.content[0].value


def test_a_feed_from_a_file(site):
    teasers(site)
    Path("f.rss").write_text(site.routes["/feed"])
    run = EmbeddedRun(FeedSpider, {"config": "c.ini", "url": "f.rss"}, {"HARVEST_PRIVATE_ADDRESSES": "allow"})
    with closing(run):
        assert "Paragraph 1" in run.next().content


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("content = article", "write content = auto, or give a selector as content_css"),
        ("url_css = a", "cannot change a hit's url"),
        ("row_css = li", "has no rows"),
        ("date_css = a[", "date_css"),
    ],
)
def test_a_bad_section_stops_the_run_before_its_first_request(site, line, message):
    with pytest.raises(HarvestError, match=rf"c.ini:9: \[detail\] .*{message}"):
        search(site, f"[detail]\n{line}")
    assert not site.log


def test_a_login_reaches_the_pages_but_follows_no_harmful_link(site):
    site.routes["/find"] = result_list([1], '<li class=hit><a href="/logout">Bye</a>')
    assert [bool(hit.content) for hit in search(site, AUTO + "[login]\nuser = ann\npassword = fig\n")] == [True, False]
    assert (site.log[-1].path, site.log[-1].headers["Authorization"]) == ("/item/1", "Basic YW5uOmZpZw==")


def test_process_hit_sees_the_content_and_changes_it_once(site):
    class Signed(SearchSpider):
        def process_hit(self, hit):
            hit["content"] += "<p>Ann</p>"
            return Hit(hit)

    search(site, AUTO)
    for _ in range(2):
        with closing(EmbeddedRun(Signed, {"config": "c.ini", "state": "state"}, {})) as run:
            assert [hit.content.count("Ann") for hit in iter(run.next, None)] == [1, 1]


def test_stored_hits_of_format_2_open():
    with SeenHits.open(Path(shutil.copytree(ROOT / "tests/stored/hits-format-2", "state")), "source") as seen:
        assert [hit.content for hit in seen.last_feed()] == ["<p>Ripe</p>", "<p>&lt;p&gt;Ripe&lt;/p&gt;</p>"]
        assert seen.detail("key") == {"found": {}, "declared": {"content": "<p>Ripe</p>"}}


def test_auto_takes_all_parts_of_an_article_and_its_own_author(site):
    head = '<meta property="og:type" content="article"><meta name=author content=Owner>'
    byline = "</h1><p><a class=author href=/bo>Bo</a> <time datetime=2026-01-02>then</time></p>"
    site.routes["/item/1"] = article(1, head).replace("</h1>", byline) + "<nav><a href=/item/1/2/>Page 2</a></nav>"
    site.routes["/item/1/2/"] = article(9, head)
    hit = search(site, AUTO)[0]
    assert (hit.author, "Paragraph 1" in hit.content, "Paragraph 9" in hit.content) == ("Bo", True, True)


def test_content_rules_narrow_a_hits_page(site):
    site.routes["/item/1"] = article(1).replace("</h1>", "</h1><p>Paragraph of an <b>advert</b>.</p>")
    assert "advert" in search(site, AUTO)[0].content
    assert "advert" not in search(site, f"{AUTO}\n[content]\nstrip_css = b")[0].content
