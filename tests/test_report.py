"""The audit, in a real browser."""

from pathlib import Path

import pytest
from loopback import page, redirect, web_of_pages
from programs import harvest

from harvest import Crawler

HOSTILE = "</script><img src=x onerror=alert(1)>"


@pytest.fixture
def open_report(browser):
    def open_page(site, width=1200, **options):
        Crawler(site.url, delay=0, state="state", **options).crawl()
        harvest("report", "state", "-o", "report.html")
        tab = browser.new_page(viewport={"width": width, "height": 800})
        events = []
        tab.on("request", lambda request: events.append(request.url))
        tab.on("console", lambda message: events.append(message.text))
        tab.on("pageerror", events.append)
        tab.goto(address := Path("report.html").absolute().as_uri())
        assert events == [address]
        return tab

    return open_page


def paths_in(tab, finding):
    return tab.locator(f"#{finding} tbody a").all_text_contents()


def test_findings(serve, open_report):
    described = '<meta name=description content="{}">'.format
    site = serve(
        {
            "/": page(
                "/gone",
                "/hop1",
                "/untitled",
                "/copy1",
                "/copy2",
                "/long",
                "/more/",
                title="Home",
                head=described("Home"),
            ),
            "/hop1": redirect("/hop2"),
            "/hop2": redirect("/long"),
            "/untitled": page("/gone", title="", text="<img src=/lost.png>"),
            "/long": page(title="x" * 61, head=described("y" * 161)),
        }
        | dict.fromkeys(("/copy1", "/copy2"), page(title="Copy", text="Same", head=described("Same")))
        | dict.fromkeys(("/more/", "/more/more/"), page("more/", title="More", head=described("More")))
    )
    tab = open_report(site, concurrency=1)
    assert paths_in(tab, "broken-links") == ["/gone", "/", "/untitled"]
    assert paths_in(tab, "broken-media") == ["/lost.png", "/untitled"]
    assert paths_in(tab, "redirect-chains") == ["/hop1", "/hop2", "/long", "/"]
    assert paths_in(tab, "crawler-traps") == ["/more/more/", "/more/"]
    for finding in ("missing-titles", "missing-descriptions"):
        assert paths_in(tab, finding) == ["/untitled"]
    for finding in ("overlong-titles", "overlong-descriptions"):
        assert paths_in(tab, finding) == ["/long"]
    for finding in ("duplicate-titles", "duplicate-descriptions", "duplicate-pages"):
        assert paths_in(tab, finding) == ["/copy1", "/copy2"]
    assert "capped" not in tab.inner_text("main")

    site.routes |= {"/copy2": None, "/copy1": page(title="Edited"), "/gone": page(title="Back")}
    tab = open_report(site)
    assert [paths_in(tab, name) for name in ("removed", "changed-pages", "new-pages")] == [
        ["/copy2"],
        ["/copy1"],
        ["/gone"],
    ]


def test_a_redirect_loop_is_broken(serve, open_report):
    tab = open_report(serve({"/": page("/a", "/b"), "/a": redirect("/b"), "/b": redirect("/a")}))
    assert sorted(paths_in(tab, "broken-links")) == ["/", "/", "/a", "/b"]


def test_the_table_sorts_filters_and_turns_pages(serve, open_report):
    tab = open_report(serve(web_of_pages(200)), max=70)
    assert "capped at 70 pages" in tab.inner_text("header")
    tab.click("#next")
    assert tab.inner_text("#shown") == "51–70 of 70"
    tab.click("#pages th:has-text('Title')")
    assert tab.locator("#pages td:nth-child(2)").all_text_contents()[:3] == ["A page", "Page 1", "Page 2"]
    tab.fill("#filter", "A PAGE /1")
    assert all("/1" in url for url in paths_in(tab, "pages"))
    assert 0 < len(paths_in(tab, "pages")) < 50


def test_crawled_text_stays_text_and_fits_a_phone(serve, open_report):
    title = HOSTILE.replace("<", "&lt;") + "w" * 200
    tab = open_report(serve({"/": page(f"/{HOSTILE}{'w' * 200}", title=title)}), width=360)
    assert tab.locator("img").count() == 0
    assert tab.inner_text("#pages td:nth-child(2)").startswith(HOSTILE)
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
