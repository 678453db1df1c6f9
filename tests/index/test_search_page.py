"""harvest serve: the page, the JSON route and the box."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from loopback import Site
from programs import command, free_port, harvest, server

from harvest.extract.document import Document, Section
from harvest.index.building import index_documents


@pytest.fixture(scope="module")
def site():
    site = Site({"*": "<title>A page</title>"})
    yield site
    site.stop()


@pytest.fixture(scope="module")
def folder(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("state")
    pages = {f"{site.url}/{n}": Document(f"<b>Fig {n} | Orchard", body=f"fig <img src=x> {n}") for n in range(12)}
    sections = [Section(name, name.lower(), 2, f"{name}\nOf a pear.") for name in ("Pruning", "Picking")]
    pages |= {"javascript:go()": Document(body="plum"), f"{site.url}/pear": Document("Trees", sections=sections)}
    index_documents(folder, pages.items())
    return folder


@pytest.fixture(scope="module")
def served(site, folder):
    port = free_port()
    with server(command("harvest", "serve", folder, "--port", port, "--allow-origin", f"{site.url}/"), port):
        yield f"http://127.0.0.1:{port}"


def test_the_page_works_without_javascript(served, browser):
    tab = browser.new_page(java_script_enabled=False, viewport={"width": 360, "height": 700})
    tab.goto(served)
    assert tab.inner_text("h1") == tab.title() == "Search Orchard"
    tab.fill("[name=q]", 'fig "><img>')
    tab.click("button")
    assert (tab.locator("li").count(), tab.locator("img, b").count()) == (10, 0)
    assert tab.locator("[rel=next]").bounding_box()["height"] >= 44
    tab.click("[rel=next]")
    assert (tab.locator("li").count(), tab.input_value("[name=q]")) == (2, 'fig "><img>')
    tab.fill("[name=q]", "plum")
    tab.click("button")
    assert tab.get_attribute("li a", "href") is None
    tab.go_back()
    assert (tab.locator("li").count(), tab.input_value("[name=q]")) == (2, 'fig "><img>')
    tab.goto(f"{served}/?q=fig&page=50")
    assert (tab.locator("li").count(), tab.inner_text("nav span")) == (2, "Page 2 of 2")


def test_the_page_searches_as_one_types(served, site, browser):
    tab = browser.new_page()
    tab.goto(f"{served}/?q=fig")
    tab.fill("[name=q]", "prun")
    tab.wait_for_selector("h2:has-text('Trees › Pruning')")
    tab.go_back()
    tab.wait_for_selector("[role=status]:has-text('12 pages')")
    assert (tab.input_value("[name=q]"), tab.locator("img, b").count()) == ("fig", 0)
    tab.go_forward()
    tab.wait_for_selector("h2:has-text('Trees')")
    tab.press("[name=q]", "ArrowDown")
    tab.keyboard.press("Enter")
    tab.wait_for_url(f"{site.url}/pear#pruning")
    tab.go_back()
    tab.wait_for_selector("h2:has-text('Trees')")
    assert tab.input_value("[name=q]") == "prun"


def test_the_box(served, site, browser):
    policy = {"Content-Security-Policy": f"default-src 'none'; script-src {served}; connect-src {served}"}
    site.routes["/"] = (200, policy, f'<h1>Orchard</h1><script src="{served}/search.js" async></script>')
    tab = browser.new_page()
    tab.goto(site.url)
    box, options = tab.get_by_role("combobox", name="Search this site"), tab.get_by_role("option")

    def search(query, status):
        box.fill(query)
        tab.wait_for_selector(f"[role=status]:has-text('{status}')")

    search("fig", "12 pages")
    assert (options.count(), tab.locator("img, b").count(), box.bounding_box()["height"]) == (11, 0, 44)
    assert "<b>Fig" in options.first.inner_text()
    search("plun", "1 page for “plum”")
    assert options.first.get_attribute("href") is None
    box.press("Escape")
    assert (box.get_attribute("aria-expanded"), options.count(), box.input_value()) == ("false", 0, "plun")
    search("pear", "1 page.")
    box.press("ArrowDown")
    box.press("ArrowDown")
    assert box.get_attribute("aria-activedescendant") == tab.get_by_role("option", selected=True).get_attribute("id")
    box.press("Enter")
    tab.wait_for_url(f"{site.url}/pear#picking")


def test_the_box_of_another_site_says_that_it_cannot_search(served, serve, browser):
    tab = browser.new_page()
    tab.goto(serve({"/": f'<script src="{served}/search.js" data-target=#here></script><p id=here>'}).url)
    tab.fill("#here input", "fig")
    assert "not available" in tab.wait_for_selector("[role=status]:not(:empty)").text_content()


def test_the_box_shows_no_old_results_while_its_server_is_slow_or_down(served, site, browser):
    site.routes["/"] = f'<script src="{served}/search.js" data-in="/pear" async></script>'
    tab, held = browser.new_page(), []
    tab.goto(site.url)
    box, options = tab.get_by_role("combobox"), tab.get_by_role("option")
    box.fill("pear fig")
    tab.wait_for_selector("[role=status]:has-text('1 page.')")
    tab.route("**/search.json*", lambda route: held.append(route))
    box.fill("picking")
    assert options.count() == 0
    box.press("ArrowDown")
    tab.wait_for_selector("[role=status]:has-text('Still searching')")
    held.pop().continue_()
    assert "Picking" in tab.wait_for_selector("[aria-selected=true]").inner_text()
    tab.route("**/search.json*", lambda route: route.abort())
    box.fill("plum")
    box.press("Enter")
    tab.wait_for_selector("[role=status]:has-text('not available')")
    assert tab.url == f"{site.url}/"


def test_only_the_named_origin_may_read_answers(served, site):
    for origin, allowed in ((site.url, site.url), ("http://other.test", None)):
        with urlopen(Request(f"{served}/search.json?q=fig", headers={"Origin": origin})) as answer:
            assert (answer.headers["Access-Control-Allow-Origin"], answer.headers["Vary"]) == (allowed, "Origin")
    assert "not an origin" in harvest("serve", "state", "--allow-origin", "example.org", status=2).stderr


def test_the_json_route_has_limits_and_sees_a_new_index(served, folder):
    assert json.load(urlopen(f"{served}/search.json?q=medlar"))["total"] == 0
    index_documents(folder, [("new", Document(body="medlar"))])
    assert [hit["url"] for hit in json.load(urlopen(f"{served}/search.json?q=medlar"))["hits"]] == ["new"]
    for query in ("q=" + "x" * 501, "q=fig&page=101", "q=fig&page=x"):
        with pytest.raises(HTTPError, match="400"):
            urlopen(f"{served}/search.json?{query}")
    assert "already in use" in harvest("serve", folder, "--port", served.rpartition(":")[2], status=1).stderr


def test_a_base_url_turns_file_names_into_links():
    index_documents(Path("state"), [("./a b.html", Document(sections=[Section("Figs", "f", 2, "Figs")]))])
    port = free_port()
    with server(command("harvest", "serve", "state", "--port", port, "--base-url", "http://h.test/d/"), port):
        for _ in range(2):
            (hit,) = json.load(urlopen(f"http://127.0.0.1:{port}/search.json?q=fig"))["hits"]
            assert hit["link"] == "http://h.test/d/a%20b.html#f"


def test_fifty_visitors_at_once_get_their_own_answers(served):
    def first_hit(number):
        return json.load(urlopen(f"{served}/search.json?q=fig+{number % 12}+"))["hits"][0]["url"].rpartition("/")[2]

    with ThreadPoolExecutor(50) as visitors:
        assert list(visitors.map(first_hit, range(100))) == [str(number % 12) for number in range(100)]
