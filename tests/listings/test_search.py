"""The search spider: its requests, its paging and its verdict."""

import asyncio
import json
from pathlib import Path

import pytest
from loopback import redirect, result_list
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


def rows_of(*titles, more=""):
    return "".join(f'<li class=hit><a href="/item/{title.split()[-1]}">{title}</a>' for title in titles) + more


@pytest.mark.parametrize(
    ("rules", "first", "other"),
    [
        ("count_css = b\n", "<b>2 results</b>" + rows_of("One 1", "Two 2"), "<b>900 results</b>"),
        ("", "<b>2 results</b>" + rows_of("One 1", "Two 2"), "<b>900 results</b>"),
        ("", rows_of("Green tea 1", "Teas 2"), ""),
        ("", "<input name=q value=tea>" + rows_of("One 1", "Two 2"), "<input name=q>"),
    ],
)
def test_a_next_link_that_loses_the_query_adds_nothing(serve, rules, first, other):
    site = serve({"/find?q=tea": first + '<a class=next href="?p=2">.</a>', "/find": other + rows_of("Coffee 8")})
    assert numbers(site, NEXT + rules + ROWS, "tea") == [1, 2]


def test_the_query_is_put_back_where_results_are_missing(serve):
    def answer(asked):
        number = int(asked.query.get("p", 1))
        if "q" not in asked.query:
            return "<b>900 results</b>" + rows_of("Coffee 8")
        return "<b>3 results</b>" + rows_of(
            f"Tea {number}", more=f'<a class=next href="?p={number + 1}">.</a>' * (number < 3)
        )

    site = serve({"/find": answer})
    assert numbers(site, NEXT + "count_css = b\n" + ROWS, "tea") == [1, 2, 3]
    assert site.asked == ["/find?q=tea", "/find?p=2", "/find?p=2&q=tea", "/find?p=3&q=tea"]


def test_a_search_that_the_session_holds_is_paged(serve):
    first = "<b>2 results</b>" + rows_of("Tea 1", more='<a class=next href="?p=2">.</a>')
    site = serve({"/find?q=tea": first, "/find": "<b>2 results</b>" + rows_of("Tea 2")})
    assert numbers(site, NEXT + "count_css = b\n" + ROWS, "tea") == [1, 2]


def test_known_hits_outlast_renamed_dates_and_teasers(serve, caplog):
    def listing(numbers, prefix=""):
        row = '<li class=hit><a href="/{0}">Hit</a><i class={1}day>2026-01-0{0}</i><p class={1}teaser>On {0}</p>'
        return "".join(row.format(number, prefix) for number in numbers)

    site = serve({"/find": listing([2, 1])})
    search = Search(config(site, ROWS + "date_css = .day\nsummary_css = .teaser\nbadge_css = b\n"), state="state")
    assert len(list(search.results("fig"))) == 2
    assert "c.ini:11: [hit] badge_css found nothing in any row. " in caplog.text
    site.routes["/find"] = listing([3, 2, 1], "new-")
    for _ in range(2):
        caplog.clear()
        new, *known = search.results("fig")
        assert [(hit.date, hit.summary) for hit in known] == [("2026-01-02", "On 2"), ("2026-01-01", "On 1")]
        assert (new.date, new.summary) == (None, None)
        assert "c.ini:9: [hit] date_css and c.ini:10: [hit] summary_css and " in caplog.text


def test_a_field_that_one_hit_loses_stays_lost(serve):
    site = serve({"/find": rows_of("One 1", more="<b>Sale</b>") + rows_of("Two 2")})
    search = Search(config(site, ROWS + "badge_css = b\n"), state="state")
    assert [hit.badge for hit in search.results("fig")] == ["Sale", None]
    site.routes["/find"] = rows_of("One 1", "Two 2")
    assert [hit.badge for hit in search.results("fig")] == [None, None]


def test_a_redirect_to_the_only_hit(serve):
    site = serve({"/find": redirect("/wiki/7", 302), "/wiki/7": "<title>Figs - Wiki</title><h1>Figs</h1><p>A fruit"})
    (hit,) = Search(config(site, NEXT + ROWS)).results("fig")
    assert (hit.url, hit.title) == (f"{site.url}/wiki/7", "Figs")


@pytest.mark.parametrize(
    ("target", "html", "message"),
    [
        ("/login?next=/find?q=fig", "<title>Welcome</title><p>To see fig, say who you are", "not logged in"),
        ("/account", "<title>Hello</title><form><input type=password></form>", "not logged in"),
        ("/x", "<title>Login required - Wiki</title><h1>Login required</h1>To see fig", "not logged in"),
        ("/notice", "<title>Maintenance</title>Back soon", "the layout changed"),
        ("/", "<title>Home</title>Figs and more", "the layout changed"),
        ("/v2?q=fig", "<title>fig</title><div>Figs</div>", "the layout changed"),
        ("/v2/fig", "<title>Search: fig</title><div>Figs</div>", "harvest validate c.ini --page URL$"),
    ],
)
def test_other_redirects_are_no_hit(serve, target, html, message):
    with pytest.raises(HarvestError, match=message):
        numbers(serve({"/find": redirect(target, 302), "*": html}), NEXT + ROWS)


@pytest.mark.parametrize("rule", ["row_css = table > tbody > tr", "row_xpath = /html/body/table/tbody/tr"])
@pytest.mark.parametrize("tbody", ["", "<tbody>"])
def test_a_selector_copied_from_a_browser(serve, rule, tbody):
    site = serve({"/find": f'<table>{tbody}<tr><td><a href="/1">One</a><tr><td><a href="/2">Nothing found</a></table>'})
    assert numbers(site, f"{NEXT}[hit]\n{rule}\nurl_css = a\ntitle_css = a\n") == [1, 2]


def test_json_is_asked_for_and_paged_by_a_cursor(serve):
    def answer(asked):
        number = int(asked.query.get("cursor", "c=1")[2:])
        data = {"rows": [{"url": f"/{number}"}], "next": "c=2" if number == 1 else None}
        return json.dumps(data) if asked.headers["Accept"].startswith("application/json") else "<p>For people"

    site = serve({"*": answer})
    text = "[search]\nnext_json = next\nnext_template = /api?q={query}&cursor={next}\n"
    text += "[hit]\nrow_json = rows\nurl_json = url"
    assert numbers(site, text, "fig & é") == [1, 2]
    assert site.asked[-1] == "/api?q=fig%20%26%20%C3%A9&cursor=c%3D2"


def test_links_in_values_are_absolute_and_hold_no_key(serve, monkeypatch):
    monkeypatch.setenv("API_KEY", "s3cr3t")
    row = '<li class=hit><a href="/more?a=1&amp;b=2">x href=y</a><img src=fig.png srcset="a.png 1x, /b.png 2x">'
    site = serve({"/find": row + '<a href="#top"></a><a class=file href="/e.mp3">Listen</a></li>'})
    text = "k = ${API_KEY}\n" + ROWS + "raw_xpath = .\nimage_css = img\nenclosures_css = a.file\n"
    (hit,) = Search(config(site, text)).results("fig")
    assert hit.raw.replace(site.url, "@") == (
        '<li class="hit"><a href="@/more?a=1&amp;b=2">x href=y</a><img src="@/fig.png" srcset="@/a.png 1x, @/b.png 2x">'
        '<a href="@/find?q=fig#top"></a><a class="file" href="@/e.mp3">Listen</a></li>'
    )
    assert hit.image == f"{site.url}/fig.png"
    assert hit.enclosures == [{"url": f"{site.url}/e.mp3", "type": "audio/mpeg", "length": None}]


def test_a_search_with_state_can_be_left_and_started_again(serve):
    search = Search(config(serve({"/find": linked_pages}), NEXT + ROWS), state="state")

    async def leave_async():
        for _ in range(3):
            async for _ in search.results("fig"):
                break

    for _ in range(3):
        for _ in search.results("fig"):
            break
    asyncio.run(leave_async())
    left = search.results("fig")
    next(iter(left))
    assert [hit.new for hit in search.results("fig")] == [True] * 9
    with pytest.raises(HarvestError, match="a later search took over"):
        list(left)


def test_the_options_for_bases_dates_and_required_fields(serve):
    row = "<li><a href={0}>Fig</a><i>3 May 2026</i>"
    site = serve({"/find": row.format(1) + "<a rel=next href=two>On</a>", "/pages/two": row.format(2)})
    text = f"search_base_url = {site.url}/items/\nsearch_next_base_url = {site.url}/pages/\nsearch_dates = sown\n"
    rules = "[search]\nnext_css = [rel=next]\n[hit]\nrow_css = li\nadd_url_css = a\nsown_css = i\nprice_css = b\n"
    hits = Search(config(site, text + rules)).results("fig")
    assert [(hit.url, hit["sown"]) for hit in hits] == [(f"{site.url}/items/{n}", "2026-05-03") for n in (1, 2)]
    with pytest.raises(HarvestError, match="price_css found no price"):
        list(Search(config(site, f"{text}search_required = price\n{rules}")).results("fig"))
