"""harvest index --static, searched in Chromium."""

import mimetypes
from pathlib import Path
from urllib.parse import unquote

import pytest
from loopback import Site
from programs import harvest

from harvest.api.indexing import Index

POLICY = "default-src 'none'; script-src 'self'; connect-src 'self'"
BOX = '<script src="/manual/search/search.js" async></script>'
SEARCH = "async ([words, options]) => (await import('/manual/search/query.js')).search(words, options)"


def build(folder, pages, **options):
    for name, html in pages.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"<!doctype html><meta charset=utf-8>{html}")
    return Index(folder).write_static(folder / "search", **options)


class Published:
    """A folder on a static host, under a sub-path and a strict policy, and a visitor's tab."""

    def __init__(self, folder, browser):
        self.folder, self.site, self.tab = folder, Site({"/": BOX, "*": self.answer}), browser.new_page()
        self.site.routes["/"] = (200, {"Content-Security-Policy": POLICY}, BOX)
        self.root = f"{self.site.url}/manual/"
        self.tab.goto(self.site.url)

    def answer(self, asked):
        path = self.folder / unquote(asked.path).removeprefix("/manual/").lstrip("/")
        if not path.is_file():
            return 404, {}, "gone"
        return 200, {"Content-Type": mimetypes.guess_type(path)[0], "Cache-Control": "max-age=3600"}, path.read_bytes()

    def search(self, words, **options):
        return self.tab.evaluate(SEARCH, [words, options])

    def found(self, words):
        return [hit["url"].removeprefix(self.root) for hit in self.search(words)["hits"]]

    def close(self):
        self.tab.close()
        self.site.stop()


@pytest.fixture
def published(browser, tmp_path):
    published = Published(tmp_path / "public", browser)
    yield published
    published.close()


def test_the_box_searches_built_files(published):
    pages = {f"figs/{n}.html": f"<title>&lt;b>Fig {n}</title>A fig" for n in range(12)}
    build(published.folder, pages | {"pear.html": "<title>Trees</title>Intro<h2 id=cut>Pruning</h2>Of a pear."})
    tab = published.tab
    tab.reload()
    box, options = tab.get_by_role("combobox"), tab.get_by_role("option")
    box.fill("figs")
    tab.wait_for_selector("[role=status]:has-text('12 pages')")
    assert (options.count(), tab.locator("b").count()) == (11, 0)
    options.last.click()
    tab.wait_for_selector("#option-11")
    assert len({each.get_attribute("href") for each in options.all()}) == 12
    box.fill("pruned")
    box.press("ArrowDown")
    box.press("Enter")
    tab.wait_for_url(f"{published.root}pear.html#cut")


def test_a_visitor_from_before_a_rebuild_gets_the_new_answers(published):
    build(published.folder, {"a.html": "An apple", "b.html": "A pear"})
    assert (published.found("pear"), published.found("quince")) == (["b.html"], [])
    (published.folder / "a.html").unlink()
    build(published.folder, {"b.html": "A quince", "c.html": "A pear"})
    assert [published.found(each) for each in ("pear", "quince", "apple")] == [["c.html"], ["b.html"], []]
    assert len([*published.folder.glob("search/index-*")]) == 1


def test_a_crawl_is_written_with_its_own_urls(published, serve):
    site = serve({"/": "<title>Home</title><a href=/pear>On</a>", "/pear": "<title>Pear</title>Ripe"})
    harvest("crawl", "site", "-a", f"host={site.url}", "-a", "state=state", "-a", "delay=0")
    assert "in the index: 2" in harvest("index", "state", "--static", published.folder / "search").stdout
    assert published.found("ripe") == [f"{site.url}/pear"]
    assert not Path("state/index").exists()
