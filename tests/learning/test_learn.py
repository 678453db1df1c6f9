"""harvest learn, on layouts made for it. test_applications.py has the real ones."""

import json
import re
from pathlib import Path

import pytest
from programs import harvest

from harvest import HarvestError, Search
from harvest.api.learn import learn

COUNTS = {"fig": 23, "plum": 12}
MENU = "".join(f'<li><a href="/about/{each}">All about our {each} and more</a></li>' for each in "abcdefghijklmn")
ROWS = {
    "table": (
        '<table class="layout"><tr><td><a href="/">Home</a></td></tr></table>'
        '<table id="found"><tr><th><a href="?by=n">Name</a></th></tr>{}</table>',
        '<tr class="{parity}"><td><a href="/user/1">Ann</a></td>'
        '<td><a href="{url}">{title}</a></td><td>{text}</td><td>{day}.03.2026</td></tr>',
    ),
    "list": (
        "<ol>{}</ol>",
        '<li><h3><a href="{url}">{title}</a></h3><p>{text}</p>'
        '<p class="meta">Posted on March {day}, 2026 in the garden diary</p>'
        '<ul><li><a href="/tag/a{day}">a tag</a></li><li><a href="/tag/b{day}">b tag</a></li></ul></li>',
    ),
    "cards": (
        '<div class="row">{}</div>',
        '<div class="col-md-4"><div class="card css-1x9k2"><a href="{url}"><img src=i></a>'
        '<h5 class="card-title"><a href="{url}">{title}</a></h5>'
        '<p class="card-text">{text}</p><time datetime="2026-03-{day}">lately</time></div></div>',
    ),
    "linked cards": (
        "<section>{}</section>",
        '<a class="tile" href="{url}"><h3>{title}</h3><p class="summary">{text}</p><span>2026-03-{day}</span></a>',
    ),
    "read more": (
        "<main>{}</main>",
        '<article><h2>{title}</h2><small>{day} March 2026</small><p>{text}</p><a href="{url}">Read more</a></article>',
    ),
    "definitions": ("<dl>{}</dl>", '<dt><a href="{url}">{title}</a> <i>2026-03-{day}</i></dt><dd>{text}</dd>'),
}
PAGERS = {
    "next link": lambda query, page, last: f'<a href="?q={query}&lang=en&page={page + 1}">Next ›</a>' * (page < last),
    "numbers": lambda query, page, last: " ".join(
        f'<a href="?q={query}&page={n}">{n}</a>' for n in range(1, last + 1) if n != page
    ),
    "offsets": lambda query, page, last: " ".join(
        f'<a href="?q={query}&from={n * 10}">{n + 1}</a>' for n in range(last)
    ),
    "button": lambda query, page, last: (
        f"<form><input type=hidden name=q value={query}><button name=page value={page + 1}>Next</button></form>"
        * (page < last)
    ),
}


def hits_of(query, page=None):
    numbers = range(COUNTS.get(query, 0))
    return [
        {
            "url": f"/item/{query}{n}",
            "title": f"The {query} no. {n}",
            "text": f"How the {query} grew in bed {n} last year",
            "day": 10 + n % 15,
        }
        for n in (numbers[page * 10 - 10 : page * 10] if page else numbers)
    ]


def search_page(layout, pager="next link"):
    frame, row = ROWS[layout]

    def answer(asked):
        query = asked.query.get("q", "fig")
        page = int(asked.query.get("page") or int(asked.query.get("from", 0)) // 10 + 1)
        rows = "".join(row.format(parity=("odd", "even")[n % 2], **hit) for n, hit in enumerate(hits_of(query, page)))
        count = COUNTS.get(query, 0)
        links = PAGERS[pager](query, page, count // 10 + 1)
        body = f'<p class="count">{count} results</p>{frame.format(rows)}<div>{links}</div>'
        body = body if rows else f"<p>Sorry, nothing for <b>{query}</b>.</p>"
        return (
            f"<meta charset=utf-8><ul>{MENU}</ul>{body}" + "<footer><a href=/a>Terms</a><a href=/b>Privacy</a></footer>"
        )

    return answer


def learned(url, **arguments):
    Path("c.ini").write_text(learn(url, {}, delay=0, **arguments).draft.text())
    return Search("c.ini", delay=0)


def expected(site, query):
    return [(site.url + hit["url"], hit["title"], hit["text"], f"2026-03-{hit['day']}") for hit in hits_of(query)]


def found(results):
    return [(hit.url, hit.title, hit.description, hit.date) for hit in results]


@pytest.mark.parametrize(
    ("layout", "pager"), [(each, "next link") for each in ROWS] + [("list", each) for each in list(PAGERS)[1:]]
)
def test_a_learned_config_works_for_other_queries_and_every_page(serve, layout, pager):
    site = serve({"/s": search_page(layout, pager)})
    search = learned(f"{site.url}/s?lang=en&q=fig&page=2", query="fig")
    assert len(site.log) <= 7
    results = search.results("plum")
    assert found(results) == expected(site, "plum")
    assert results.approximate_result_count == 12
    assert found(search.results("fig")) == expected(site, "fig")
    assert list(search.results("banana")) == []
    assert site.log[-1].query == {"lang": "en", "q": "banana"}
    assert not re.search("css-1x9k2|odd|row.*nth", Path("c.ini").read_text())


def test_a_plain_listing_and_an_example(serve):
    site = serve({"/s": search_page("list")})
    assert found(learned(f"{site.url}/s").results()) == expected(site, "fig")
    assert len(list(learned(f"{site.url}/s", example="All about our c and more").results())) == 14


def test_a_page_number_of_any_name_is_not_kept_and_suggestions_are_no_hits(serve):
    def answer(asked):
        query, page = asked.query["q"], int(asked.query.get("n", 1))
        rows = "".join(ROWS["read more"][1].format(**hit) for hit in hits_of(query, page) or hits_of("plum")[:3])
        pager = "".join(f'<a href="?q={query}&n={n}">{n}</a>' for n in range(1, COUNTS.get(query, 0) // 10 + 2))
        if query in COUNTS and not hits_of(query, page):
            return None
        return f"<main>{rows}</main><p>{pager}" if query in COUNTS else f"<p>No results. Popular:<main>{rows}</main>"

    site = serve({"/s": answer})
    search = learned(f"{site.url}/s?q=fig&n=2", query="fig")
    assert found(search.results("fig")) == expected(site, "fig")
    assert list(search.results("banana")) == []


def test_a_long_plain_table_whose_url_has_semicolons(serve):
    def answer(asked):
        query = re.search(r";s=(\w+)", asked.target)[1]
        rows = "".join(
            f'<tr><td><a href="?a=show;h={n}">The {query} no. {n}</a><td>'
            + " | ".join(f'<a href="?a={view};h={n}">{view}</a>' for view in ("diff", "tree", "log", "raw"))
            for n in range(100 * (query in COUNTS))
        )
        return f"<body><table>{rows}</table>" if rows else "<body><p>No match."

    search = learned(serve({"/g": answer}).url + "/g?a=search;s=fig", query="fig")
    assert [hit.title for hit in search.results("plum")] == [f"The plum no. {n}" for n in range(100)]


def posts(query, page):
    return "<main>" + "".join(ROWS["read more"][1].format(**hit) for hit in hits_of(query, page)) + "</main>"


@pytest.mark.parametrize("onward", ["<link rel=next href=/blog/archive/>", "<body><a href=/blog/archive/>Next</a>"])
def test_the_lists_own_pager_goes_before_the_next_page_of_the_menu(serve, onward):
    pager = "<nav class=pages><a href=/blog/>1</a> <a href=/blog/page/2/>2</a> <a href=/blog/page/3/>3</a></nav>"
    site = serve({f"/blog/page/{n}/": posts("fig", n) + pager for n in (2, 3)} | {"/blog/archive/": posts("plum", 1)})
    site.routes["/blog/"] = f"{onward}<body>{posts('fig', 1)}{pager}"
    assert found(learned(f"{site.url}/blog/").results()) == expected(site, "fig")
    assert not learn(f"{site.url}/blog/", {}, delay=0).doubts
    site.routes["/blog/"] = f"{onward}<body>{posts('fig', 1)}"
    assert "/blog/archive/ continues this list" in learn(f"{site.url}/blog/", {}, delay=0).doubts[-1]


@pytest.mark.parametrize(
    "top",
    [
        "<p>36 products</p>",
        "<div class=filters><p>36 products</p></div>",
        "<p><b>36</b><span>products</span></p>",
        "<header><span>3 products</span></header><p>36 products</p>",
        f"<p>36 products</p><aside><ul>{MENU * 3}</ul></aside>",
    ],
)
def test_a_total_that_the_page_does_not_reach_is_a_rule_and_a_doubt(serve, top, caplog):
    site = serve({"/": f"<body>{top}{posts('plum', None)}"})
    assert "speaks of 36 results and shows 12" in learn(site.url, {}, delay=0).doubts[-1]
    assert len(list(learned(site.url).results())) == 12
    assert "the site claims 36 results" in caplog.text


def test_a_menu_is_not_taken_for_a_listing_that_a_script_builds(serve):
    with pytest.raises(HarvestError, match="--render playwright"):
        learned(serve({"/": f"<nav><ul>{MENU}</ul></nav><script src=app.js></script>"}).url)


def test_an_empty_list_is_not_blamed_on_scripts(serve):
    text = "<p>No page of this wiki was changed in the last days." * 10
    with pytest.raises(HarvestError, match="If a browser shows one"):
        learned(serve({"/": f"<nav><ul>{MENU}</ul></nav><main>{text}</main><script src=a.js></script>"}).url)


def test_json_with_the_query_in_the_path(serve):
    def answer(asked):
        query = asked.path.rpartition("/")[2]
        rows = [
            {
                "links": {"href": hit["url"]},
                "name": hit["title"],
                "summary": hit["text"],
                "added": f"2026-03-{hit['day']}",
            }
            for hit in hits_of(query, int(asked.query.get("page", 1)))
        ]
        body = {"facets": [{"name": "all"}], "data": {"total": COUNTS.get(query, 0), "items": rows}}
        return 200, {"Content-Type": "application/json"}, json.dumps(body)

    site = serve({"*": answer})
    search = learned(f"{site.url}/api/fig", query="fig")
    assert found(search.results("plum")) == expected(site, "plum")
    assert list(search.results("banana")) == []


@pytest.mark.parametrize(
    ("routes", "query", "message"),
    [
        ({"/s": f"<ul>{MENU}</ul><div id=app></div><script src=app.js></script>"}, "fig", "--render playwright"),
        ({"/s": search_page("list")}, "plum", "'plum' is not in the URL"),
        (
            {"/s": lambda asked: None if "page" in asked.query else search_page("list")(asked)},
            "fig",
            "claims 23 results and shows 10",
        ),
        ({"/robots.txt": "User-agent: *\nDisallow: /s"}, "fig", "robots.txt"),
    ],
)
def test_when_it_cannot_it_says_why(serve, routes, query, message):
    with pytest.raises(HarvestError, match=message):
        learned(f"{serve(routes).url}/s?q=fig", query=query)


def test_the_command_shows_hits_and_overwrites_nothing_unasked(serve):
    site = serve({"/s": search_page("cards")})
    words = "learn", f"{site.url}/s?q=fig", "--query", "fig", "-o", "configs/c.ini"
    printed = harvest(*words).stdout
    assert "The fig no. 0" in printed and "run it with: harvest crawl c -a query=fig" in printed
    Path("configs/c.ini").write_text("mine")
    assert "--force" in harvest(*words, status=2).stderr
    site.stop()
    harvest(*words, "--force", status=1)
    assert Path("configs/c.ini").read_text() == "mine"


def test_the_command_warns_of_an_ambiguous_date_once(serve):
    answer = search_page("table")
    site = serve({"/s": lambda asked: re.sub(r"\d\d\.03\.2026", "03/04/2026", answer(asked))})
    result = harvest("learn", f"{site.url}/s", "-o", "c.ini", "-s", "DOWNLOAD_DELAY=0")
    assert result.stderr.count("set search_day_first") == 1
