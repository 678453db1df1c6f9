"""The search spider: its requests, its paging and its verdict."""

import asyncio
import json
from pathlib import Path

import pytest
from loopback import result_list
from programs import crawl

from harvest import HarvestError, Search

ROWS = "[hit]\nrow_css = li.hit\nurl_css = a\ntitle_css = a\n"
NEXT = "[search]\nnext_css = a.next\nno_results_pat = Nothing found\n"


def config(site, text):
    Path("c.ini").write_text(f"[options]\nsearch_url = {site.url}/find\nsearch_prefix = q=\ndelay = 0\n{text}")
    return "c.ini"


def numbers(site, text, query="fig", **options):
    return [int(hit.url.rpartition("/")[2]) for hit in Search(config(site, text), **options).results(query)]


def linked_pages(asked):
    number = int(asked.query.get("p", 0))
    more = f'<a class=next href="?q=fig&amp;p={number + 1}">on</a>' if number < 2 else ""
    return result_list(range(3 * number, 3 * number + 3), f"<meta name=robots content=nofollow>of 9 hits {more}")


def test_the_original_format(serve):
    first = '2,000 found <a href="/more?x=1&amp;y=2">More</a>\n'
    first += "<b>AD /3 Sale</b> <i>/1 One</i>\n<i>/2 Two <b>AD /4 In</b></i>"
    site = serve({"/find": first, "/more": "<i>/5 Five</i>"})
    text = r"""zone = a b/c
Area = x_y
[search]
count = approximate_result_count
count_pat = ([\d,]+) found
more = _next_url
more_pat = href="(.*?)">More
[hit]
ads = add_url title
ads_pat = <b>AD (\S+) (\w+)</b>
plain = add_url title
plain_pat = (/\d) (\w+)
"""
    results = Search(config(site, text), zone="north").results("red figs")
    assert [(hit.position, hit.title) for hit in results] == [
        (1, "Sale"),
        (2, "In"),
        (3, "One"),
        (4, "Two"),
        (5, "Five"),
    ]
    assert results.approximate_result_count == 2000
    assert site.asked == ["/find?Area=x%5Fy&zone=north&q=red+figs", "/more?x=1&y=2"]


def test_results_are_lazy(serve):
    site = serve({"/find": linked_pages})
    with Search(config(site, NEXT + ROWS)).results("fig") as results:
        assert not site.log
        hits = iter(results)
        assert [next(hits).position for _ in range(3)] == [1, 2, 3]
        assert len(site.asked) == 1
        assert (next(hits).position, len(site.asked)) == (4, 2)


def test_max_ends_paging_and_async_gives_the_same(serve):
    site = serve({"/find": linked_pages})
    data = asyncio.run(Search(config(site, NEXT + ROWS)).results_async("fig", max=6).dataset_async())
    assert ([record["position"] for record in data], len(site.asked)) == ([1, 2, 3, 4, 5, 6], 2)


def test_a_pager_that_leads_back_and_to_itself(serve):
    def answer(asked):
        number = int(asked.query.get("p", 0))
        links = (f'<a class=next href="?q=fig&p={each}">.</a>' for each in (max(number - 1, 0), min(number + 1, 3)))
        return result_list([2 * number, 2 * number + 1], "".join(links))

    assert numbers(serve({"/find": answer}), NEXT + ROWS) == list(range(8))


def test_a_next_link_to_another_search_is_not_followed(serve):
    site = serve({"/find": lambda asked: result_list([len(asked.query["q"])], '<a class=next href="?q=plums">.</a>')})
    assert numbers(site, NEXT + ROWS) == [3]


@pytest.mark.parametrize("past_the_end", [result_list([6]), result_list([]), None])
def test_offsets(serve, past_the_end):
    def answer(asked):
        start = int(asked.query.get("from", 0))
        return result_list(range(start, min(start + 3, 7))) if start < 7 else past_the_end

    paging = "search_page_param = from\nsearch_page_start = 0\nsearch_page_step = rows\n"
    assert numbers(serve({"/find": answer}), paging + ROWS) == list(range(7))


def test_a_submit_button_by_post_in_the_sites_encoding(serve):
    def answer(asked):
        form = '<form method=post><input name=q value="чай"><input type=submit name=go value=on></form>'
        html = result_list([2]) if b"go=on" in asked.body else result_list([1], form)
        return html.replace("utf-8", "windows-1251").encode("cp1251")

    site = serve({"/find": answer})
    text = "search_method = POST\nsearch_encoding = windows-1251\n[search]\nnext_button_css = [name=go]\n"
    assert numbers(site, text + ROWS, "чай") == [1, 2]
    assert [asked.body for asked in site.log[1:]] == [b"q=%F7%E0%E9", b"q=%F7%E0%E9&go=on"]


def test_json_with_a_template_and_an_unreadable_date(serve):
    rows = [{"n": 1, "t": "<em>Fig</em> &amp; co", "on": "2026-01-02"}, {"n": 2, "t": "a <b", "on": "someday"}]
    site = serve({"/find": (200, {"Content-Type": "application/json"}, json.dumps({"data": rows}))})
    text = "[hit]\nrow_json = data\nn_json = n\ntitle_json = t\ndate_json = on\nurl_template = /item/{n}\n"
    assert [(hit.url, hit.title, hit.date) for hit in Search(config(site, text)).results("fig")] == [
        (f"{site.url}/item/1", "Fig & co", "2026-01-02"),
        (f"{site.url}/item/2", "a <b", None),
    ]


@pytest.mark.parametrize("second", ["<p>Please prove that you are human", (302, {"Location": "/login"}, "")])
def test_a_block_is_not_the_end_of_the_results(serve, second):
    site = serve({"/find": lambda asked: second if "p" in asked.query else result_list([1]), "/login": "Sign in here"})
    with pytest.raises(HarvestError, match=r"page 2 says '(Please|Sign)"):
        numbers(site, "search_page_param = p\n" + ROWS)


@pytest.mark.parametrize(
    ("html", "found"),
    [
        ("<p>Nothing found. Try these:</p>" + result_list([1]), []),
        ("<script>say('Nothing found')</script><p hidden>Nothing found</p>" + result_list([1]), [1]),
        (result_list([1], "<p>Nothing found beyond this", title="Nothing found {}"), [1]),
    ],
)
def test_rows_below_a_visible_marker_are_only_suggestions(serve, html, found):
    assert numbers(serve({"/find": html}), NEXT + ROWS) == found


@pytest.mark.parametrize("text", ["1-10 of 1,250", "Page 1 of 125: 1.250 hits", "10 of about 1250", "1250 in 0.2 s"])
def test_the_count_is_the_total_and_outweighs_a_marker(serve, text):
    site = serve({"/find": f"<b>{text}</b><script>say('Nothing found')</script>"})
    with pytest.raises(HarvestError, match="claims 1250 results"):
        numbers(site, NEXT + "count_css = b\n" + ROWS)


def test_a_next_link_is_sent_in_the_pages_encoding(serve):
    html = result_list([1], '<a class=next href="?q=чай&p=2">.</a>').replace("utf-8", "windows-1251")
    site = serve({"/find": html.encode("cp1251")})
    numbers(site, "search_encoding = windows-1251\n" + NEXT + ROWS, "чай")
    assert site.asked[-1] == "/find?q=%F7%E0%E9&p=2"


def test_a_key_that_links_repeat_is_not_published(serve, monkeypatch):
    monkeypatch.setenv("API_KEY", "s3cr3t")
    site = serve({"/find": '<li class=hit><a href="#one">One</a>'})
    assert [hit.url for hit in Search(config(site, "k = ${API_KEY}\n" + ROWS)).results("fig")] == [
        f"{site.url}/find?q=fig#one"
    ]


def test_no_matches_is_a_success(serve):
    assert numbers(serve({"/find": result_list([])}), NEXT + ROWS) == []


@pytest.mark.parametrize(
    ("routes", "message"),
    [
        ({"/find": "<div>new look</div>"}, r"the layout changed: c.ini:9: \[hit\] row_css matched no row"),
        ({"/find": result_list([1, 2], title="")}, r"the layout changed: c.ini:11: \[hit\] title_css found no title"),
        (
            {"/find": linked_pages, "/find?q=fig&p=2": (500, {}, "")},
            "the site is down or forbids it: page 3, .* HTTP 500",
        ),
        ({"/find": linked_pages, "/find?q=fig&p=2": "<p>Slow down"}, "the layout changed"),
        ({"/robots.txt": "User-agent: *\nDisallow: /find"}, "the site is down or forbids it: .*obey_robots=no"),
    ],
)
def test_failures_say_which_kind_they_are(serve, routes, message):
    with pytest.raises(HarvestError, match=message):
        numbers(serve(routes), NEXT + ROWS)


def test_a_result_far_below_the_sites_count_is_pointed_out(serve):
    text = "[search]\ncount_pat = of (\\d+) hits\nnext_css = a.renamed\n" + ROWS
    assert (
        "the site claims 9" in crawl("search", config=config(serve({"/find": linked_pages}), text), query="fig").stderr
    )


def test_secrets_reach_the_site_and_nothing_else(serve, monkeypatch):
    monkeypatch.setenv("KEY", "s3/cr3t")
    other = serve({"*": (403, {}, "")})
    site = serve({"/find": lambda asked: (302, {"Location": other.url + asked.target}, "")})
    file = config(site, "key = ${KEY}\n[headers]\nX-Key = ${KEY}\n" + ROWS)
    log = crawl("search", "-L", "DEBUG", config=file, query="${KEY}", status=1).stderr
    assert (site.log[-1].query, site.log[-1].headers["X-Key"]) == ({"key": "s3/cr3t", "q": "${KEY}"}, "s3/cr3t")
    assert "X-Key" not in other.log[-1].headers
    assert "cr3t" not in log
