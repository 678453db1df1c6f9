"""Applications show each piece of content many times."""

from itertools import product
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

import pytest
from loopback import page, redirect
from planning import night, run_plan

from harvest import Crawler, Index
from harvest.formats.selection import is_wanted

FACETS = {"sort": "abcd", "label": ["", *"vwxyz"], "author": ["", *"mnop"], "state": ["open", "closed"], "page": "123"}


def tracker(path):
    """Fifty issues, in lists of ten."""
    if not path.startswith("/issues?"):
        return page("/issues?sort=a", text=f"Issue {path}")
    given = {name: values[0] for name, values in FACETS.items()} | dict(parse_qsl(path.partition("?")[2]))
    found = [n for n in range(50) if (n % 2 == 0) == (given["state"] == "open")]
    found = [n for n in found if given["label"] in {"", "vwxyz"[n % 5]} and given["author"] in {"", "mnop"[n % 4]}]
    found = sorted(found, reverse=given["sort"] in "bd")[10 * int(given["page"]) - 10 :][:10]
    views = (f"/issues?{urlencode(given | {name: value})}" for name in FACETS for value in FACETS[name])
    return page(*(f"/issue/{n}" for n in found), *views, text=" ".join(f"Issue{n}" for n in found))


def test_a_crawl_of_facets_ends_with_every_item():
    records = run_plan({"*": tracker}, max=0)
    assert sum(path.startswith("/issue/") for path in records) == 50
    assert len(records.asked) < 200 < len([*product(*FACETS.values())]) / 3
    assert "facets" in records.kept_out.values()


def test_ignored_parameters_make_no_other_page(serve):
    site = serve(
        {
            "/": page("/a?sort=1&id=2", "/a?id=2&session_x=3", "/old"),
            "/a": page(text="Figs"),
            "/old": redirect("/a?id=2&sort=3"),
        }
    )
    records = Crawler(site.url, delay=0, ignore_params="sort, session_*").crawl()
    assert [url.removeprefix(site.url) for url in records if records[url].kind == "page"] == ["/", "/a?id=2"]


def test_a_listing_repeats_its_pages_and_a_hub_does_not():
    texts = {
        f"/{fruit}": f"The {fruit} by the wall need a thick mulch of straw in {fruit} time."
        for fruit in ("figs", "plums")
    }
    row = "<h2><a href={0}>On {0}</a></h2><p>{1}"
    routes = {path: f"<h1>On {path}</h1><p>{text} More follows." for path, text in texts.items()}
    routes["/tag"] = "".join(row.format(path, text) for path, text in texts.items())
    routes["/hub"] = "".join(
        row.format(path, "Start here if you have never planted a tree of any kind.") for path in texts
    )
    for _ in range(2):
        records = night(routes | {"/": page("/tag", "/hub")})
        assert [path for path, record in records.items() if not is_wanted(record, None, "md")] == ["/tag"]
        assert is_wanted(records["/tag"], None, "sitemap")
    assert Index("state").update().total == 5
    assert sorted(each["url"].rpartition("/")[2] for each in Index("state").query("mulch")) == ["figs", "plums"]


def test_the_rows_of_one_page_all_reach_a_program(serve):
    Path("c.ini").write_text("[fields]\nrow_css = li\nname_css = b")
    rows = Crawler(serve({"/": "<li><b>Figs</b><li><b>Plums</b>"}).url, delay=0, config="c.ini", debug=True).crawl()
    assert [row.name for row in rows.values()] == ["Figs", "Plums"]


@pytest.mark.parametrize("row", ["<a href=/?id={0}>Item</a>", "<p>{0}"])
def test_lists_that_share_their_page_numbers_are_all_read(row):
    def site(path):
        given = dict(parse_qsl(path.partition("?")[2]))
        if "id" in given:
            return page(text="An item")
        if "list" not in given:
            return page(*(f"/?id={n}" for n in range(9)), *(f"/?list={n}&page=1" for n in range(1, 6)))
        name, number = int(given["list"]), int(given["page"])
        rows = "".join(row.format(f"{name}{number}{n}") for n in range(5))
        return page(*[f"/?list={name}&page={number + 1}"] * (number < 6), text=rows)

    assert sum("list=" in path for path in run_plan({"*": site}, max=0)) == 30
