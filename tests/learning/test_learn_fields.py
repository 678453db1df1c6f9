"""What harvest learn finds in rows, pagers and forms, and what it says about it."""

import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from loopback import redirect
from programs import harvest

from harvest import HarvestError, Search
from harvest.api.learn import learn
from harvest.errors import ConfigError
from harvest.learning.draft import Draft, Verbatim
from harvest.learning.editing import ConfigText

FRUIT = ["Pear", "Plum", "Quince", "Medlar", "Fig", "Apple", "Cherry", "Walnut", "Damson", "Mulberry", "Peach", "Sloe"]
TITLES = [f"{one} v. {other}" for one in FRUIT for other in FRUIT if one != other]
PLAIN = '<li class="story"><a href="/t{n}">{title}</a></li>'
HEAD = "<!doctype html><meta charset=utf-8><nav><a href=/a>About</a> <a href=/b>Shop</a></nav>"


def rows(row=PLAIN, page=1, **more):
    numbers = range(6 * page - 6, 6 * page)
    return "".join(row.format(n=n, title=TITLES[7 * n], day=13 + n, **more) for n in numbers)


def learned(url, **arguments):
    result = learn(url, {}, delay=0, **arguments)
    Path("c.ini").write_text(result.draft.text())
    return result


def run(query=""):
    return list(Search("c.ini", delay=0).results(query))


def titles(pages=1):
    return TITLES[: 42 * pages : 7]


@pytest.mark.parametrize(
    ("markup", "first"),
    [
        ("<small>06-{day}-2014</small>", "2014-06-13"),
        ("<small>{day}/06/2014</small>", "2014-06-13"),
        ("<small>2016/1/{day}</small>", "2016-01-13"),
        ("<p>Por Ana, el {day} de marzo de 2016 en Huerto | 2 comentarios</p>", "2016-03-13"),
        ("<span>April {day}, 2014, {day}:22:11 PM by Ann</span>", "2014-04-13"),
        ("<span>{day} февраля 2016</span>", "2016-02-13"),
        ("<div><b>{day}</b><b>Mar</b><b>2016</b></div>", "2016-03-13"),
        ("<div><b>Mar</b><b>{day}</b><b>2016</b></div>", "2016-03-13"),
        ('<time class="updated" datetime="2020-01-{day}"></time><time datetime="2016-03-{day}"></time>', "2016-03-13"),
        ("<span>Gestern, {day}:41</span>", timedelta(days=1)),
        ("<span>by Ann, 2 Days Ago ({n} replies)</span>", timedelta(days=2)),
    ],
)
def test_dates_are_found_in_any_language_that_the_page_does_not_declare(serve, markup, first):
    learned(serve({"/": HEAD + rows(PLAIN.replace("</li>", f" {markup}</li>"))}).url)
    expected = first if isinstance(first, str) else (datetime.now(UTC) - first).date().isoformat()
    hits = run()
    assert hits[0].date.startswith(expected)
    assert all(hit.date for hit in hits)


@pytest.mark.parametrize(
    "group",
    [
        '<dt>{day} March 2016</dt><dd><a href="/t{n}">{title}</a></dd>',
        '<h3>{day} March 2016</h3><ul><li><a href="/t{n}">{title}</a><li><a href="/u{n}">{title} again</a></ul>',
    ],
)
def test_a_date_above_a_group_of_rows(serve, group):
    learned(serve({"/": f"{HEAD}<main><dl>{rows(group)}</dl></main>"}).url)
    hits = run()
    assert (hits[0].date, hits[-1].date) == ("2016-03-13", "2016-03-18")


@pytest.mark.parametrize(("day", "is_lead"), [(20, True), (2, False)])
def test_the_newest_entry_may_stand_apart_above_the_list(serve, day, is_lead):
    story = '<h2><a href="/t{n}">{title}</a></h2><time datetime="2016-03-{day:02}"></time></article>'
    lead = "<aside id=featured><article>" + story.format(n=99, title="Figs at last", day=day) + "</aside>"
    learned(serve({"/": f"{HEAD}{lead}<ol>{rows(f'<li><article class=hentry>{story}')}</ol>"}).url)
    assert [hit.title for hit in run()] == ["Figs at last"] * is_lead + titles()


def test_a_date_in_a_title_is_not_the_hits_date(serve):
    result = learned(serve({"/": HEAD + rows('<li><a href="/t{n}">{title} is due on {day} March 2016</a></li>')}).url)
    assert "none could be read" in result.notes[0]
    assert "date" not in run()[0]


@pytest.mark.parametrize("example", ["", TITLES[0]])
def test_a_name_beside_a_linked_number_is_the_title(serve, example):
    table = rows('<tr><td><a href="/o{n}.pdf">23-17{day}</a></td><td class=name>{title}</td></tr>')
    learned(serve({"/": f"{HEAD}<table>{table}</table>"}).url, example=example)
    assert [(hit.title, hit.url[-7:]) for hit in run()] == [(title, f"/o{n}.pdf") for n, title in enumerate(titles())]


def test_a_second_link_in_a_row_is_no_second_hit(serve):
    row = '<ul class=topic><li><a href="/t{n}">{title}</a></li><li><a href="/t{n}#p9">{day} hours ago</a></li></ul>'
    learned(serve({"/": HEAD + rows(row)}).url)
    assert [(hit.title, bool(hit.date)) for hit in run()] == [(title, True) for title in titles()]


def test_an_author_that_a_microformat_marks(serve):
    byline = '<address class="vcard author">By <a class="url fn" href="/ann">Ann Lee</a></address>'
    learned(serve({"/": HEAD + rows(f'<article><h2><a href="/t{{n}}">{{title}}</a></h2>{byline}</article>')}).url)
    assert [(hit.title, hit.author) for hit in run()] == [(title, "Ann Lee") for title in titles()]


def test_pictures_and_recordings(serve):
    row = (
        '<article><img class=icon src="/i{n}.png"><img src="/wait.gif" data-src="/p{n}.jpg">'
        '<h2><a href="/t{n}">{title}</a></h2><a href="/e{n}.mp3">Listen</a></article>'
    )
    site = serve({"/": HEAD + rows(row)})
    learned(site.url)
    hit = run()[2]
    assert (hit.url, hit.image) == (f"{site.url}/t2", f"{site.url}/p2.jpg")
    assert [each["url"] for each in hit.enclosures] == [f"{site.url}/e2.mp3"]


@pytest.mark.parametrize("has_articles", [True, False])
def test_teasers_get_a_detail_section_if_their_pages_say_more(serve, has_articles):
    def article(asked):
        text = " ".join(f"This is sentence {n} about {asked.path if has_articles else 'us'}." for n in range(30))
        return f"{HEAD}<main><h1>An article</h1><p>{text}</p></main>"

    row = '<article><h2><a href="/t{n}">{title}</a></h2><p>It began with {title} in the orchard, when…</p></article>'
    result = learned(serve({"/": HEAD + rows(row), "*": article}).url)
    assert bool(result.draft.detail) == has_articles
    assert ("sentence 29 about /t0" in run()[0].get("content", "")) == has_articles


@pytest.mark.parametrize(
    "pager",
    [
        '<a href="/page/{next}"><span class="next">Pagina successiva »</span></a>',
        '<a class="previous" href="/page/{next}">Eerdere berichten</a>',
        '<div class="pager"><b>{page}</b> <a href="/page/{next}">{next}</a></div>',
    ],
)
def test_pagers_are_followed_to_the_end(serve, pager):
    def page(number):
        return f"{HEAD}<ul>{rows(page=number)}</ul>" + pager.format(page=number, next=number + 1) * (number < 3)

    learned(serve({"/": page(1), "/page/2": page(2), "/page/3": page(3)}).url)
    assert [hit.title for hit in run()] == titles(3)


def test_a_load_more_address_that_answers_with_bare_rows(serve):
    row, button = '<div><a href="/t{n}">{title}</a></div>', '<button data-url="/more?from={}">Load more</button>'
    first = f'{HEAD}<div><a href="/">Home</a></div><section id="news">{rows(row)}</section>{button.format(6)}'
    learned(serve({"/": first, "/more?from=6": rows(row, 2) + button.format(12), "/more?from=12": rows(row, 3)}).url)
    assert [hit.title for hit in run()] == titles(3)


@pytest.mark.parametrize(("key", "parameter"), [("next_cursor", "cursor"), ("nextPageToken", "pageToken")])
def test_json_is_paged_by_its_cursor(serve, key, parameter):
    def answer(asked):
        start = {None: 0, "a+b=": 6, "c/d": 12}[asked.query.get(parameter)]
        items = [{"url": f"/t{n}", "title": f"{asked.query['q']} {n}"} for n in range(start, start + 6)]
        body = {"items": items if len(asked.query["q"]) < 9 else [], key: {0: "a+b=", 6: "c/d"}.get(start)}
        return 200, {"Content-Type": "application/json"}, json.dumps(body)

    learned(serve({"/api": answer}).url + "/api?q=fig", query="fig")
    assert [hit.title for hit in run("a plum")] == [f"a plum {n}" for n in range(18)]


def results(query):
    found = rows('<li><a href="/{query}{n}">{title} and the {query}</a></li>', query=query)
    return f"{HEAD}<ol>{found}</ol>" if query in {"fig", "plum"} else f"{HEAD}<p>Nothing found"


def test_semicolons_between_parameters_stay(serve):
    site = serve({"/git": lambda asked: results(asked.target.partition(";s=")[2].partition(";")[0])})
    learned(f"{site.url}/git?p=a.git;s=fig;st=commit", query="fig")
    assert len(run("plum")) == 6
    assert site.asked[-1] == "/git?p=a.git;s=plum;st=commit"


@pytest.mark.parametrize("method", ["get", "post"])
def test_the_search_form_is_found_among_others(serve, method):
    forms = (
        "<form action=/join><input name=email><button>Subscribe</button></form>"
        f"<form action=/find method={method}><input type=hidden name=in value=news><input name=words>"
        "<input type=hidden name=csrf value=once><input type=submit value=Search></form>"
    )
    site = serve({"/": HEAD + forms, "/find": lambda asked: results(asked.query["words"])})
    learned(site.url, query="fig")
    assert [hit.title for hit in run("plum")] == [f"{title} and the plum" for title in titles()]
    assert (site.log[-1].query, bool(site.log[-1].body)) == ({"in": "news", "words": "plum"}, method == "post")


def test_a_form_that_needs_its_token_is_refused(serve):
    form = "<form action=/find method=post><input type=search name=q><input type=hidden name=csrf value=x></form>"
    with pytest.raises(HarvestError, match="needs csrf"):
        learned(serve({"/": form, "/find": (403, {}, "")}).url, query="fig")


def test_a_page_cannot_put_a_variable_into_the_config(serve, monkeypatch):
    monkeypatch.setenv("PRIVATE", "hush")
    form = '<form action="/find?a=${PRIVATE}" method=post><input type=search name=q><input name=b value="${PRIVATE}">'
    site = serve({"/": form, "/find": lambda asked: results(asked.query["q"])})
    learned(site.url, query="fig")
    assert len(run("plum")) == 6
    assert not any("hush" in f"{asked.target} {asked.body}" for asked in site.log)


TWO_LISTS = f"{HEAD}<ul>{rows()}</ul><div><ol>{rows(PLAIN.replace('story', 'post'), page=2)}</ol></div>"


def test_between_two_lists_it_is_unsure_and_its_advice_works(serve):
    site = serve({"/": TWO_LISTS})
    first = learned(site.url)
    assert "Unsure" in first.doubts[0]
    others = [each for each in (titles(), titles(2)[6:]) if each != [hit.title for hit in first.hits]]
    named = [title for each in others for title in each if any(f"--example '{title}'" in line for line in first.doubts)]
    second = learned(site.url, example=named[0])
    assert named[0] in [hit.title for hit in second.hits]


@pytest.mark.parametrize("declares", ["json-ld", "feed"])
def test_what_a_page_declares_settles_the_list(serve, declares):
    members = [{"item": {"url": f"/t{n}"}} for n in range(6)]
    head = {
        "json-ld": f'<script type="application/ld+json">{json.dumps({"itemListElement": members})}</script>',
        "feed": '<link rel="alternate" type="application/rss+xml" href="/feed">',
    }
    items = "".join(f"<item><link>/t{n}</link></item>" for n in range(6))
    result = learned(serve({"/": head[declares] + TWO_LISTS, "/feed": f"<rss><channel>{items}</channel></rss>"}).url)
    assert [hit.title for hit in result.hits] == titles()
    assert any("feed of its own" in note for note in result.notes) == (declares == "feed")


def test_three_bare_links_on_a_short_page_are_a_list(serve):
    page = "<h1>Jobs</h1><ul><li><a href=/1>Picker</a><li><a href=/2>Driver</a><li><a href=/3>Cook</a></ul>"
    assert [hit.title for hit in learned(serve({"/": page}).url).hits] == ["Picker", "Driver", "Cook"]


def test_a_filter_with_numbers_is_no_page_number(serve):
    days = "".join(f'<a href="?days={n}">{n}</a> ' for n in (1, 3, 7, 14))
    url = serve({"/": f"{HEAD}{days}<ul>{rows()}</ul>"}).url + "/?days=30"
    assert learned(url).draft.options["search_url"] == url


def test_the_items_of_a_cart_are_not_the_count(serve):
    page = f"{HEAD}<p><a href=/cart>Cart: 40 items</a></p><ul>{rows()}</ul><aside><p>90 posts</p></aside>"
    assert "count" not in learned(serve({"/": page}).url).draft.text()


def members_only(serve):
    form = "<title>Log in</title><form method=post><input name=u><input type=password name=p></form>"

    def login(asked):
        is_right = asked.query.get("p") == "s3cret-word"
        return (302, {"Location": "/news", "Set-Cookie": "in=1"}, "") if is_right else form

    def news(asked):
        is_member = "in=1" in asked.headers.get("Cookie", "") and asked.headers["X-Team"] == "orchard"
        return f"{HEAD}<ul>{rows()}</ul>" if is_member else redirect("/login", 302)

    return serve({"/login": login, "/news": news})


def test_credentials_are_lent_to_their_host_alone_and_copied_by_name(serve, monkeypatch):
    monkeypatch.setenv("WORD", "s3cret-word")
    site, other = members_only(serve), serve()
    Path("lender.ini").write_text(
        f"[options]\nhost = {site.url}\nmax = 2\n[headers]\nX-Team = orchard\n"
        f"[login]\nurl = {site.url}/login\nuser = ann\npassword = ${{WORD}}\n"
    )
    with pytest.raises(HarvestError, match="login page"):
        learned(f"{site.url}/news")
    with pytest.raises(ConfigError, match="alone"):
        learned(other.url, config="lender.ini")
    assert not other.log
    harvest("learn", f"{site.url}/news", "--config", "lender.ini", "-o", "c.ini", "-s", "DOWNLOAD_DELAY=0")
    assert "password = ${WORD}" in Path("c.ini").read_text()
    assert "s3cret" not in Path("c.ini").read_text()
    assert [hit.title for hit in run()] == titles()


def test_force_replaces_the_rules_and_keeps_the_rest_but_for_another_sites_credentials(serve):
    site = serve({"/": f"{HEAD}<ul>{rows()}</ul>"})
    mine = "# Where it remembers\nstate = s\n", "[feed]\ntitle = Mine\n", "[actions]\n# For Ann\nrss = out.rss\n"
    old = "# My notes\n[options]\nsearch_url = {}\nlang = de\n{}[hit]\nrow_css = tr\n{}{}".format(serve().url, *mine)
    Path("c.ini").write_text(old := f"{old}[headers]\nX-Key = for-the-old-site\n")
    harvest("learn", site.url, "-o", "c.ini", "--force", "-s", "DOWNLOAD_DELAY=0")
    text = Path("c.ini").read_text()
    assert all(part in text for part in (*mine, "# My notes"))
    assert "lang = de" not in text
    assert "X-Key" not in text
    assert not any(asked.headers["X-Key"] for asked in site.log)
    assert Path("c.ini.bak").read_text() == old
    assert [hit.title for hit in run()] == titles()


@pytest.mark.parametrize("seed", range(20))
def test_an_edited_config_has_the_new_values_and_the_old_comments(seed):
    chance = random.Random(seed)

    def draft():
        values = ["a", "b = c", "[d]", "e\n[hit]\n# f\ng = h"]
        keys = ["row_css", "row_xpath", "url_css", "date_re"]
        return Draft(*({key: Verbatim(chance.choice(values)) for key in chance.sample(keys, n)} for n in (1, 0, 3)))

    old, new = draft(), draft() | Draft(search={"next_css": "a"})
    text = ConfigText(f"# top\n{old.text()}; last\n")
    text.change(old, new)
    assert Draft.of(new.config().parse(str(text), "")) == new
    assert str(text).startswith("# top\n")
    assert "; last\n" in str(text)
