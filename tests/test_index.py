"""harvest index, query and serve."""

import json
import subprocess
import tempfile
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
from hypothesis import given
from hypothesis import strategies as st
from loopback import page
from programs import command, free_port, harvest, server

from harvest import Crawler, HarvestError, html_to_ntv
from harvest.extract.document import Document
from harvest.index import layout
from harvest.index.building import index_crawl, index_documents
from harvest.index.searching import SiteIndex

BANNER = "Finest fruit since forever"
DOCUMENTS = {
    "title": Document("Quince", body="A hard fruit"),
    "meta": Document("Jelly", keywords="quince", body="Sets without help"),
    "body": Document("Garden", body=f"{'Filler words. ' * 50}One quince grows in the green garden of cities."),
    "accents": Document("Café", body="Crème brûlée, and pg_dump too"),
    "korean": Document("안내", body="아파치 웹서버는 빠르다"),
    "scrambled": Document("Other", body="A garden so green. 버서"),
}


@pytest.fixture(scope="module")
def index():
    with tempfile.TemporaryDirectory() as folder:
        documents = (
            (name, Document(each.title, "", each.keywords, f"{BANNER}\n{each.body}"))
            for name, each in DOCUMENTS.items()
        )
        index_documents(Path(folder), documents)
        yield SiteIndex(Path(folder))


def urls(query, index=None):
    return [match.url for match in (index or SiteIndex(Path("state"))).search(query).matches]


def stream(**pages):
    return "".join(html_to_ntv(html, filename=name) for name, html in pages.items())


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("QUINCES", ["title", "meta", "body"]),
        ('"green garden"', ["body"]),
        ("title:quince", ["title"]),
        ("quince -jelly -title:garden", ["title"]),
        ("cafe creme", ["accents"]),
        ("brule\u0301e", ["accents"]),
        ("pg_dump", ["accents"]),
        ("서버", ["korean"]),
        ("qiunce gardn", ["body"]),
        ('"jelly (', ["meta"]),
        ("finest", []),
        ("-quince", []),
    ],
)
def test_queries(index, query, found):
    assert urls(query, index) == found


@given(
    st.lists(
        st.sampled_from(['"', "-", "title:", " ", "*", "\\", "AND", "quince", "\ud800"]) | st.text(max_size=3),
        max_size=20,
    )
)
def test_no_query_is_an_error(index, parts):
    answer = index.search("".join(parts))
    assert answer.total == len(answer.matches)


@pytest.mark.parametrize(("query", "marked"), [("city", ["cities"]), ("creme", ["Crème"]), ("서버", ["서버"])])
def test_snippets_mark_the_match_and_leave_out_the_banner(index, query, marked):
    (match,) = index.search(query).matches
    assert [text for text, is_match in match.snippet if is_match] == marked
    assert BANNER not in match.as_json()["snippet"]


def test_a_refresh_touches_only_what_changed(serve):
    site = serve({f"/{name}": page(title=name, text=f"{name} tree") for name in ("fig", "plum", "pear", "lime")})
    site.routes["/hidden"] = page(text="tree", head="<meta name=robots content=noindex>")
    site.routes["/"] = page(*site.routes)

    def night():
        Crawler(site.url, delay=0, state="state").crawl()
        tally = index_crawl(Path("state"))
        return tally.written, tally.total

    assert (night(), night()) == ((5, 5), (0, 5))
    site.routes |= {"/fig": None, "/plum": (503, {}, ""), "/pear": page(title="pear", text="bush")}
    assert night() == (1, 4)
    assert sorted(urls("tree")) == [f"{site.url}/lime", f"{site.url}/plum"]


def test_inbound_links_help(serve):
    site = serve(
        {
            "/": page("/a", "/b", "/c"),
            "/a": page(text="fig"),
            "/b": page(text="fig"),
            "/c": page("/b"),
            "/d": page("/b"),
        }
    )
    site.routes["/c"] = page("/b", "/d")
    Crawler(site.url, delay=0, state="state", concurrency=1).crawl()
    index_crawl(Path("state"))
    assert urls("fig") == [f"{site.url}/b", f"{site.url}/a"]


def test_a_stream_replaces_by_filename_and_a_bad_one_changes_nothing():
    harvest("index", "state", "-", input=stream(a="fig", b="fig") + stream(a="plum"))
    assert (urls("fig"), urls("plum")) == (["b"], ["a"])
    for bad in (stream(b="pear") + "<document><text>", ""):
        harvest("index", "state", "-", "--replace", input=bad, status=1)
    with subprocess.Popen(command("harvest", "index", "state", "-"), stdin=subprocess.PIPE) as process:
        process.stdin.write(stream(b="pear " * 10_000).encode() * 20)
        process.kill()
    assert urls("fig") == ["b"]
    harvest("index", "state", "-", "--replace", input=stream(c="fig"))
    assert (urls("fig"), urls("plum")) == (["c"], [])


def test_a_newer_format_is_refused(monkeypatch):
    index_documents(Path("state"), DOCUMENTS.items())
    monkeypatch.setattr(layout, "FORMAT", 0)
    with pytest.raises(HarvestError, match="newer than"):
        urls("fig")


def test_the_query_command():
    assert "has no index" in harvest("query", "state", "fig", status=2).stderr
    harvest("index", "state", "-", input=stream(a="<title>A</title>ripe figs \x9b2J", b="hard fig"))
    assert "ripe *figs*  2J" in harvest("query", "state", "fig").stdout
    hit = json.loads(harvest("query", "state", "fig", "-hard", "--json").stdout)
    assert (list(hit), hit["url"]) == (["url", "title", "snippet", "score"], "a")


@pytest.fixture
def served():
    pages = {f"p{number}": f"<title>&lt;b>Fig {number}</title>fig &lt;img src=x> {number}" for number in range(12)}
    harvest("index", "state", "-", input=stream(**pages, **{"javascript:go()": "plum"}))
    port = free_port()
    with server(command("harvest", "serve", "state", "--port", port), port):
        yield f"http://127.0.0.1:{port}"


def test_the_search_page_works_without_javascript(served, browser):
    tab = browser.new_page(java_script_enabled=False)
    tab.goto(served)
    tab.fill("[name=q]", 'fig "><img>')
    tab.click("button")
    assert (tab.locator("li").count(), tab.locator("img, b").count()) == (10, 0)
    tab.click("[rel=next]")
    assert (tab.locator("li").count(), tab.input_value("[name=q]")) == (2, 'fig "><img>')
    tab.goto(f"{served}/?q=plum")
    assert tab.get_attribute("li a", "href") is None


def test_the_json_route_has_limits_and_sees_a_new_index(served):
    assert json.load(urlopen(f"{served}/search.json?q=medlar"))["total"] == 0
    harvest("index", "state", "-", input=stream(new="medlar"))
    assert [hit["url"] for hit in json.load(urlopen(f"{served}/search.json?q=medlar"))["hits"]] == ["new"]
    for query in ("q=" + "x" * 501, "q=fig&page=101", "q=fig&page=x"):
        with pytest.raises(HTTPError, match="400"):
            urlopen(f"{served}/search.json?{query}")
    assert "already in use" in harvest("serve", "state", "--port", served.rpartition(":")[2], status=1).stderr
