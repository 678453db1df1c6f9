"""With state, hits follow their site."""

import re
from pathlib import Path

import pytest
from loopback import redirect, result_list
from programs import crawl, read_jsonl

ARTICLE = "Figs ripen in the late summer, and they must be picked by hand on a dry day. " * 8
FOOTER = '<footer><li class="hit"><a href="/about">About</a><li class="hit"><a href="/privacy">Privacy</a></footer>'


def item(price, text=ARTICLE):
    return f"<title>Hit 1</title><main><h1>Hit 1</h1><p>{text}</p></main><footer><b>{price}</b></footer>"


@pytest.fixture
def site(serve):
    return serve({"/": result_list(range(1, 7)), "*": item("$20")})


def night(site, detail="", path="/", **arguments):
    outputs = "[actions]\njsonl = all.jsonl\njsonl = changes.jsonl only=changes"
    Path("c.ini").write_text(f"[hit]\nrow_css = li.hit\nurl_css = a\ntitle_css = a\n[detail]\n{detail}\n{outputs}")
    log = crawl("search", config="c.ini", search_url=site.url + path, state="state", **arguments).stderr
    return log, {hit["title"]: hit["change"] for hit in read_jsonl("changes.jsonl")}


@pytest.mark.parametrize("kept", [0, 100])
def test_a_withdrawn_hit_is_removed_once_and_an_unchanged_list_is_not_sent_again(site, kept):
    night(site)
    assert night(site, max=3)[1] == {}
    site.routes["/"] = result_list(range(2, 8))
    assert night(site, keep_hits=kept)[1] == {"Hit 7": "new", "Hit 1": "removed"}
    assert night(site, keep_hits=kept)[1] == {}
    assert [hit["change"] for hit in read_jsonl("all.jsonl")] == ["unchanged"] * 6 + ["removed"] * bool(kept)
    assert [each.status for each in site.log if each.path == "/"] == [200, 304, 200, 304]


def test_a_detail_is_read_again_as_refresh_says(site):
    rules = "price_css = b\nprice_type = money\n"
    night(site, rules)
    site.routes["/item/1"] = item("$15")
    assert night(site, rules)[1] == {}
    assert night(site, rules + "refresh = always")[1] == {"Hit 1": "changed"}
    assert read_jsonl("all.jsonl")[0]["diff"] == {"fields": {"price": {"old": 20, "new": 15}}}
    site.routes["/item/1"] = 404, {}, ""
    assert night(site, rules + "refresh = always")[1] == {}


@pytest.mark.parametrize("rule", ["content = auto", "content_css = main"])
def test_an_error_under_the_title_is_never_the_content(site, rule):
    site.routes["/item/1"] = item("", "Error establishing a database connection")
    assert "it shows a notice" in night(site, rule)[0]
    assert read_jsonl("all.jsonl")[0]["content"] is None
    site.routes["/item/1"] = item("")
    night(site, rule)
    site.routes["/item/1"] = item("", "Die Datenbank antwortet nicht.")
    assert "notice, 'Die Datenbank" in night(site, f"{rule}\nrefresh = always")[0]
    assert "Figs ripen" in read_jsonl("all.jsonl")[0]["content"]


@pytest.mark.parametrize("rest", ["", result_list(range(1, 7)).replace('"hit"', '"card"')])
def test_footer_links_are_not_the_new_hits(site, rest):
    night(site)
    site.routes["/"] = rest + FOOTER
    assert "2 links of another kind than the last run's 6" in night(site, status=1)[0]
    assert len(read_jsonl("all.jsonl")) == 6
    site.routes["/"] = result_list([8])
    assert night(site)[1]["Hit 8"] == "new"


def test_a_pager_that_the_rule_no_longer_finds_removes_no_hit(site):
    site.routes["/"] = result_list(range(1, 4), '<a class=next href="/older">Older</a>')
    site.routes["/older"] = result_list(range(4, 7))
    rules = "[search]\nnext_css = a.next"
    night(site, rules)
    site.routes["/"] = result_list(range(1, 4), '<a class=more href="/older">Older</a>')
    assert f"paging ends before {site.url}/older" in night(site, rules, status=1)[0]
    site.routes["/older"] = result_list([])
    assert night(site, rules)[1] == {f"Hit {number}": "removed" for number in range(4, 7)}


def test_a_later_page_that_leads_back_to_the_first_removes_no_hit(site):
    site.routes["/"] = result_list(range(1, 4), '<a class=next href="/older">Older</a>')
    site.routes["/older"] = result_list(range(4, 7))
    night(site, rules := "[search]\nnext_css = a.next")
    site.routes["/older"] = redirect("/", 302)
    assert f"{site.url}/older only repeats" in night(site, rules, status=1)[0]


@pytest.mark.parametrize("limit", [0, 5])
def test_other_links_in_the_rows_of_several_pages_are_no_hits(site, limit):
    site.routes["/"] = result_list(range(1, 4), '<a class=next href="/older">Older</a>')
    site.routes["/older"] = result_list(range(4, 7))
    night(site, rules := "[search]\nnext_css = a.next", max=limit)
    for path in ("/", "/older"):
        site.routes[path] = re.sub(r'<a href="/item/(\d)', r"<a href=/user/ann\1>Ann</a>\g<0>", site.routes[path])
    assert "still links to those" in night(site, rules, max=limit, status=1)[0]


def test_an_article_that_leads_back_to_the_list_keeps_its_content(site):
    site.routes["/news"] = site.routes["/"]
    night(site, rules := "content = auto\nrefresh = always", path="/news")
    site.routes["/item/1"] = redirect("/news", 302)
    log, changes = night(site, rules, path="/news")
    assert ("leads back to the list" in log, changes) == (True, {})


def feed_night(site, numbers, folder="posts"):
    item = "<item><title>Post {0}</title><link>{1}/{2}/{0}</link><pubDate>0{0} Nov 2026 10:00 GMT</pubDate></item>"
    items = "".join(item.format(number, site.url, folder) for number in numbers)
    site.routes["/feed"] = f'<rss version="2.0"><channel><title>Posts</title>{items}</channel></rss>'
    crawl("feed", "-O", "all.jsonl", url=f"{site.url}/feed", state="state")
    return {hit["title"]: hit["change"] for hit in read_jsonl("all.jsonl") if hit["change"] != "unchanged"}


def test_an_empty_feed_is_believed_on_the_second_night(site):
    nights = [feed_night(site, numbers) for numbers in ([1, 2], [], [1, 2], [], [])]
    assert nights[1:] == [{}, {}, {}, {"Post 1": "removed", "Post 2": "removed"}]


def test_hits_that_all_move_to_other_urls_are_the_same_hits(site):
    feed_night(site, [3, 2, 1])
    moved = dict.fromkeys(["Post 3", "Post 2", "Post 1"], "changed")
    assert feed_night(site, [4, 3, 2, 1], "blog") == {"Post 4": "new"} | moved
    assert feed_night(site, [4, 3, 2, 1], "blog") == {}
