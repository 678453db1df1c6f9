"""The report, in a real browser."""

import csv
import re
import subprocess
from pathlib import Path

import pytest
from checking import check, write_site
from checking import sound_page as page
from loopback import redirect
from programs import harvest, program

from harvest.api.checking import Check
from harvest.audit.ignoring import IgnoreList
from harvest.audit.registry import load_rules
from harvest.audit.report import render_report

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
    assert tab_stops(tab) < 18

    tab.press("#rules span a", "Enter")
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
    tab.fill("#filter", "/docs/5")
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
    cards = open_report("#changes").locator(".change").all_inner_texts()
    edited, locked, moved, new, removed = (card.split() for card in cards)
    assert (edited[:2], new, removed[:2]) == (
        ["CHANGED", "/edited"],
        ["NEW", "/a.pdf", "a", "file"],
        ["REMOVED", "/removed"],
    )
    assert (locked[-1], removed[-1], "redirects to /same" in " ".join(moved)) == ("403", "404", True)
    assert "Edited" in " ".join(open_report("#changes").locator("ins").all_inner_texts())


def test_an_edit_that_pages_share_is_one_change(open_report):
    pages = {f"/{n}.html": page(n) for n in range(4)}
    audit = Check(write_site(pages | {"/": page("Home", *pages)}), load_rules(), IgnoreList()).audit()
    first, *others = audit.site.pages[1:]
    edit = {"heading": "Prices", "old": "A crate costs 12 euros.", "new": f"A crate costs {HOSTILE} euros."}
    first.change, first.diff = "changed", {"edits": [edit], "pages": [others[0].url], "page_count": 3}
    for other in others:
        other.change, other.diff = "changed", {"edits": [], "same_as": first.url}
    audit.site.summary["previous_at"] = audit.site.summary["finished_at"]
    Path("report.html").write_text("".join(render_report(audit)))
    tab = open_report()
    assert tab.locator("#what-changed ins").all_inner_texts() == [HOSTILE]
    tab.click("text=4 changed")
    wait_for(tab, "1 change, on 4 pages")
    tab.fill("#filter", others[-1].url)
    assert [tab.locator(f".change {tag}").all_inner_texts() for tag in ("del", "ins")] == [["12"], [HOSTILE]]


def test_any_spelling_of_a_url_finds_its_page(open_report):
    pages = {path: page(path, "/docs/gone") for path in ("/a b/", "/a b/c.html", "/a b/c.html5.html")}
    files = pages | {"/": page("Home", *(f".{path}" for path in pages), "old"), "/_redirects": "/docs/old /docs/a%20b/"}
    check(write_site(files), "--base-url", "https://example.org/docs/", "-o", "report.html")
    tab = open_report("#pages")
    spellings = {
        "/docs/": ["https://example.org/docs/", "example.org/docs", "file:///home/anna/public/index.html"],
        "/docs/a b/": [
            " http://WWW.example.org/docs/a%20b/index.html?utm_source=x#top ",
            "http://localhost:1313/docs/a%20b/?from=menu",
            "file:///C:/My site/public/a b/index.html",
            "https://example.org/docs/old",
        ],
        "/docs/a b/c.html": ["https://example.org/docs/a%20b/c", "http://localhost:8000/a%20b/c.html#x"],
        None: ["https://example.org/docs/none/", "file:///home/anna/public/none/index.html"],
    }
    for path, urls in spellings.items():
        for url in urls:
            tab.fill("#filter", url)
            assert tab.locator("#list td:first-child").all_inner_texts() == ([path] if path else []), url
    tab = open_report("#broken-link?q=https://example.org/docs/index.html")
    wait_for(tab, "None on /docs/.")
    tab.fill("#filter", "https://example.org/docs/a%20b/#x")
    wait_for(tab, "1 finding")


def test_a_link_to_a_finding_stays_true(open_report):
    def shown_after(*links):
        check(write_site({"/": page("Home", *links), "/orphan.html": page("Orphan")}), "-o", "report.html")
        return [open_report(each).inner_text("#shown") for each in addresses]

    addresses = []
    shown_after("/gone")
    addresses = [open_report().get_attribute("#fix-first h3 a", "href"), "#broken-link", "#findings?q=orphans"]
    assert shown_after("/gone", "/second") == ["1 finding", "2 findings", "1 finding"]
    assert shown_after() == ["Mended: this report has no such finding for /gone.", "None.", "1 finding"]


def test_every_count_opens_what_it_counts(open_report):
    pages = {f"/docs/{n}.html": page(n, "/", *["/gone"] * (n < 7)) for n in range(300)}
    pages["/top.html"] = page("Top", *(f"/lost#{n}" for n in range(42)))
    check(write_site(pages | {"/": page("Home", *pages), "/orphan.html": page("Orphan")}), "-o", "report.html")
    tab = open_report("#pages")
    counts = "#overview-view :is(dd, td, figcaption) > a, figcaption p a, .count, #figures-view td a, #list td.number a"
    links = tab.locator(counts).evaluate_all("links => links.map(link => [link.hash, link.textContent])")
    wedges = tab.locator("svg a[href*=group]").evaluate_all("all => all.map(a => [a.href.baseVal, a.textContent])")
    links += [(address, str(int(label.split()[2]) + 1)) for address, label in wedges]
    assert (len(wedges), len(links) > 40) == (2, True)
    for address, label in links:
        shown = tab.evaluate(
            "address => { location.hash = address; show(); return byId('shown').textContent }", address
        )
        assert re.findall(r"\d+", shown)[-1:] == [each for each in label.split()[:1] if each != "0"], address

    for sort in ("4", "-4"):
        assert (
            open_report(f"#pages?sort={sort}&p=7").locator("#list td:first-child").last.inner_text() == "/orphan.html"
        )
    tab = open_report("#broken-link?q=lost")
    tab.press("summary:text('×42')", "Enter")
    tab.wait_for_selector("details li")
    assert tab.locator("details li").all_inner_texts() == [f"Line {n + 3}: “to /lost#{n}” /lost#{n}" for n in range(42)]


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
