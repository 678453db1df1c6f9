"""With state, hits follow their site."""

from pathlib import Path

import pytest
from loopback import result_list
from programs import crawl, read_jsonl

ARTICLE = "Figs ripen in the late summer, and they must be picked by hand on a dry day. " * 8
FOOTER = '<footer><li class="hit"><a href="/about">About</a><li class="hit"><a href="/privacy">Privacy</a></footer>'


def item(price, text=ARTICLE):
    return f"<title>Hit 1</title><main><h1>Hit 1</h1><p>{text}</p></main><footer><b>{price}</b></footer>"


@pytest.fixture
def site(serve):
    return serve({"/": result_list(range(1, 7)), "*": item("$20")})


def night(site, detail="", **arguments):
    outputs = "[actions]\njsonl = all.jsonl\njsonl = changes.jsonl only=changes"
    Path("c.ini").write_text(f"[hit]\nrow_css = li.hit\nurl_css = a\ntitle_css = a\n[detail]\n{detail}\n{outputs}")
    log = crawl("search", config="c.ini", search_url=f"{site.url}/", state="state", **arguments).stderr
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
    site.routes["/"] = result_list(range(1, 4))
    assert night(site, rules)[1] == {f"Hit {number}": "removed" for number in range(4, 7)}
