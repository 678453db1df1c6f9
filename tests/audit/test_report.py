"""The report, in a real browser."""

import csv
import subprocess
from pathlib import Path

import pytest
from checking import check, write_site
from checking import sound_page as page
from loopback import redirect
from programs import harvest, program

HOSTILE = "</script><img src=x onerror=alert(1)>"


@pytest.fixture
def open_report(browser):
    events = []

    def open_page(fragment="", width=1200):
        tab = browser.new_page(viewport={"width": width, "height": 800})
        tab.on("request", lambda request: request.url.startswith("file:") or events.append(request.url))
        tab.on("console", lambda message: events.append(message.text))
        tab.on("pageerror", lambda error: events.append(error))
        tab.goto(Path("report.html").absolute().as_uri() + fragment)
        return tab

    yield open_page
    assert events == []


def write_report():
    """1,100 broken links on one page, one in the menu of 60 pages, and 30 that stand alone."""
    pages = {f"/docs/{n}.html": page(n, "/menu", *[f"/lone{n}"] * (n < 30)) for n in range(60)}
    pages["/list.html"] = page("List", *(f"/old/{n}" for n in range(1100)))
    check(write_site(pages | {"/": page("Home", *pages)}), "-o", "report.html")


def wait_for(tab, shown):
    tab.wait_for_selector(f"#shown:text-is('{shown}')")


def tab_stops(tab):
    tab.evaluate("document.querySelector('nav a').focus()")
    for count in range(1, 200):
        tab.keyboard.press("Tab")
        if tab.evaluate(
            "!document.activeElement.closest('header, main') || document.activeElement.matches('nav a:first-child')"
        ):
            return count
    return 200


def test_working_through_the_findings(open_report):
    write_report()
    tab = open_report()
    first, second = tab.locator("#fix-first li").all_inner_texts()[:2]
    assert all(words in first for words in ("1,100 on /list.html", "list.html:3", "“to /old/0”"))
    assert all(words in second for words in ("/menu, on 60 pages", "59 other pages"))
    assert tab.locator("svg path.error").count() == 61
    assert "60 of 60" in tab.inner_text("#structure table")
    assert tab_stops(tab) < 15

    tab.press("#rules a", "Enter")
    wait_for(tab, "1–20 of 32 causes, with 1,190 findings")
    assert tab_stops(tab) < 35
    with tab.expect_download() as download:
        tab.click("#download")
    check("public", "-o", "all.csv")
    with open(download.value.path(), encoding="utf-8-sig") as ours, open("all.csv") as commands:
        assert list(csv.reader(ours)) == list(csv.reader(commands))

    tab.fill("#filter", "http://localhost/docs/45.html")
    wait_for(tab, "1 finding")
    tab.fill("#filter", "menu")
    tab.click(".cause h3 a")
    tab.click("[data-turn='1']")
    wait_for(tab, "51–60 of 60 findings")
    assert open_report("#" + tab.url.partition("#")[2]).inner_text("#list") == tab.inner_text("#list")
    tab.go_back()
    tab.go_back()
    wait_for(tab, "1–50 of 60 findings")
    assert tab.input_value("#filter") == "menu"

    tab.click("#copy")
    tab.evaluate("addEventListener('paste', (event) => { window.pasted = event.clipboardData.getData('text') })")
    tab.press("#filter", "Control+V")
    assert tab.evaluate("window.pasted").count("http://localhost/docs/") == 60


def test_printing_keeps_the_linking_pages(open_report):
    write_report()
    for fragment in ("", "#broken-link"):
        open_report(fragment).pdf(path="report.pdf")
        text = subprocess.check_output([program("pdftotext"), "report.pdf", "-"], text=True)
        assert all(f"docs/{number}.html:3" in text for number in range(60))
        assert "/lone29" in text


def test_the_table_sorts_filters_and_turns_pages(open_report):
    write_report()
    tab = open_report("#pages")
    tab.click("[data-turn='1']")
    wait_for(tab, "51–62 of 62")
    tab.click("#list th button:text('Title')")
    assert tab.locator("#list td:nth-child(2)").all_text_contents()[:3] == ["0", "1", "2"]
    tab.fill("#filter", "https://LOCALHOST/docs/5")
    wait_for(tab, "11")


def test_changes_and_the_trend(serve, open_report):
    paths = ["/removed", "/edited", "/moved", "/locked", "/same"]
    site = serve({path: page(path) for path in paths} | {"/": page("Home", *paths)})
    check(site.url, "-a", "state=state")
    site.routes |= {"/removed": None, "/edited": page("Edited", "/a.pdf"), "/moved": redirect("/same")}
    site.routes |= {"/locked": (403, {}, ""), "/a.pdf": (200, {"Content-Type": "application/pdf"}, "x")}
    log = harvest(
        "crawl", "site", *(f"-a{each}" for each in (f"host={site.url}", "state=state", "delay=0", "max_loss=100"))
    ).stderr
    assert "errors: 2" in harvest("report", "state", "-o", "report.html").stdout
    tab = open_report()
    assert "3 changed, 1 new, 1 removed" in log
    assert "3 changed, 1 new, 1 removed" in tab.inner_text("#what-changed")
    assert "Errors 0 → 2" in tab.inner_text("#what-changed")
    rows = open_report("#changes").locator("#list tbody tr").all_inner_texts()
    assert sorted((cells[0], *cells[2:]) for cells in (row.split("\t") for row in rows)) == [
        ("/a.pdf", "new", "file"),
        ("/edited", "changed", "page"),
        ("/locked", "changed", "HTTP 403"),
        ("/moved", "changed", "redirects to /same"),
        ("/removed", "removed", "HTTP 404"),
    ]


def test_crawled_text_stays_text_and_fits_a_phone(serve, open_report):
    text = HOSTILE.replace("<", "&lt;") + "w" * 200
    site = serve({"/": page(text, f"/{text}", "/a", "/b"), "/a": page("A")})
    check(site.url, "-a", "max=2", "-o", "report.html")
    assert "stopped at max=2 with 1 URL left" in open_report().inner_text("main")
    check(site.url, "-o", "report.html")
    for view in ("#overview", "#findings", "#pages", "#figures"):
        tab = open_report(view, width=360)
        assert tab.locator("img").count() == 0
        assert view == "#figures" or HOSTILE in tab.inner_text("main")
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360
