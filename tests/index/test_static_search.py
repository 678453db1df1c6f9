"""harvest index --static, searched in Chromium."""

import mimetypes
import random
from pathlib import Path
from urllib.parse import unquote

import pytest
from loopback import Site
from planning import SITE
from programs import harvest
from test_queries import BANNER, PAGES

from harvest import Crawler
from harvest.api.indexing import Index
from harvest.errors import HarvestError
from harvest.extract.document import Document
from harvest.extract.html import parse_html
from harvest.extract.stems import STEMMERS
from harvest.index.building import index_documents
from harvest.index.searching import SiteIndex
from harvest.index.terms import analyzer, spellings, symbols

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
    build(published.folder, {"a.html": "An apple", "b.html": "A pear"}, base_url="/manual")
    assert (published.found("pear"), published.found("quince")) == (["b.html"], [])
    (published.folder / "a.html").unlink()
    build(published.folder, {"b.html": "A quince", "c.html": "A pear"})
    assert [published.found(each) for each in ("pear", "quince", "apple")] == [["c.html"], ["b.html"], []]
    assert len([*published.folder.glob("search/index-*")]) == 1


def test_a_search_is_built_again_only_if_its_pages_its_options_or_its_files_have_changed(tmp_path):
    pages = {"a.html": "An apple", "b.html": "A pear"}
    assert build(tmp_path, pages).written == 2
    assert str(build(tmp_path, pages)) == "indexed 0, withdrew 0; documents in the index: 2"
    for name in ("search.js", "index-*/terms-0.json"):
        next(tmp_path.glob(f"search/{name}")).unlink()
        assert build(tmp_path, pages).written == 2
        assert any(tmp_path.glob(f"search/{name}"))
    assert build(tmp_path, pages, stemmer="german").written == 2
    assert build(tmp_path, {"b.html": "A plum"}, stemmer="german").written == 2


def test_a_crawl_is_written_with_its_own_urls(published, serve):
    site = serve({"/": "<title>Home</title><a href=/pear>On</a>", "/pear": "<title>Pear</title>Ripe"})
    harvest("crawl", "site", "-a", f"host={site.url}", "-a", "state=state", "-a", "delay=0")
    assert "in the index: 2" in harvest("index", "state", "--static", published.folder / "search").stdout
    assert published.found("ripe") == [f"{site.url}/pear"]
    assert not Path("state/index").exists()


FILLER = "<p>Some words to fill the screen.</p>" * 80
MANUAL = {
    "tool-push.html": f"""<title>tool-push(1)</title><h1>tool-push(1)</h1><p>Sends. See --force-with-lease below.</p>
        {FILLER}<h2 id=options>Options</h2>{FILLER}<dl><dt>-f<dt>--[no-]force-with-lease[=&lt;ref>]<dd>Checks first.
        <dt>-vv<dd>Says more.</dl><p>Afterword</p>{FILLER}<table><tr><td>%&gt;s<td>The final status</table>{FILLER}
        <h3>REMOTE_ADDR</h3><p>Who asks</p>{FILLER}""",
    "docs/v2/config.html": """<html lang=de-CH><title>Config</title><h1>Config</h1><dl><dt>pull.rebase<dd>Replays.
        <dt>&lt;a>...&lt;b><dd>Either side.<dt>[&lt;b>]@{upstream}, e.g. @{u}<dd>As in main^{tree}</dl>""",
    "docs/v20/notes.html": """<html lang=en><title>Pull and rebase</title>Set pull.rebase, pull.rebase...
        and push, push.<p>Replays a tree with --force-with-lease.""",
    "request.html": "<title>The request</title><h1>The request</h1>A virtual host may rewrite the request: AH00534",
    "reader.html": "<title>Reader</title><h1>Json::Reader</h1>Parses.",
    "value.html": "<title>Values</title><h2>Value::resize</h2>Grows.",
    "variables.html": "<title>Variables</title>Try %{THE_REQUEST} there.",
    "folded.html": "<title>Folded</title>İncir, كَتَبَ, שָׁלוֹם, Ελλάδα, Straße, ﬁsh, 10,000, kiwi&#8203;fruit and 🍐",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("both")
    pages = {name: f"{html}<p>{BANNER}" for name, html in PAGES.items()} | MANUAL
    index_documents(folder / "state", [(name, parse_html(html, SITE)) for name, html in pages.items()])
    pages = {name if name in MANUAL else f"{name}.html": html for name, html in pages.items()}
    build(folder / "public", pages)
    return folder


@pytest.fixture
def both(folder, browser):
    """The same pages, searched in the browser and by the server's code."""
    published = Published(folder / "public", browser)
    yield published, SiteIndex(folder / "state")
    published.close()


def first_hits(both, query):
    published, index = both
    return [*published.search(query)["hits"][:1], *(each.as_json() for each in index.search(query).matches[:1])]


def test_a_sign_between_words_is_no_name(both):
    assert [Path(hit["url"]).name for hit in first_hits(both, "Value::resize")] == ["value.html"] * 2
    assert first_hits(both, "Qqq::zzzz") == []


NAMES = [
    ("--force-with-lease", "tool-push", "Checks first."),
    ("-f", "tool-push", "Checks first."),
    ("tool push -vv", "tool-push", ""),
    ("tool push -10", "tool-push", ""),
    ("push", "tool-push", "Sends."),
    ("%>s", "tool-push", "The final status"),
    ("pull.rebase", "config", "Replays."),
    ("...", "config", "Either side."),
    ("@{u}", "config", "As in"),
    ("^{tree}", "config", "As in"),
    ("THE_REQUEST", "variables", ""),
    ("virt host", "request", ""),
    ("rewirt", "request", ""),
    ("replays in:/docs/v20/", "notes", ""),
    ("replays -in:docs/v2", "notes", ""),
    ("pull.rebase lang:EN", "notes", ""),
    ("replays lang:fr lang:de", "config", ""),
    *((each, "folded", "") for each in ("incir", "كتب", "שלום", "ΕΛΛΑΔΑ", "strasse", "fish", "10000", "🍐")),
    ("kiwifruit", "folded", ""),
]


def test_names_are_found_as_they_are_typed(both):
    found = [
        (query, Path(hit["url"]).stem, hit["snippet"][: len(start)])
        for query, _, start in NAMES
        for hit in first_hits(both, query)
    ]
    assert found == [each for each in NAMES for _ in range(2)]
    assert not any(first_hits(both, query) for query in ("AH00558", "replays in:/doc", "replays lang:d"))


def test_a_result_puts_a_term_without_an_id_on_the_screen(both, browser):
    for query, selector in (("--force-with-lease", "dt"), ("%>s", "td"), ("REMOTE_ADDR", "h3")):
        static, served = first_hits(both, query)
        assert static["link"] == both[0].root + served["link"]
        tab = browser.new_page()
        tab.goto(static["link"])
        top = f"document.querySelector('{selector}').getBoundingClientRect().top"
        tab.wait_for_function(f"{top} >= 0 && {top} < innerHeight")
        assert tab.evaluate("scrollY") > 2000


QUERIES = """QUINCES|"green garden"|title:quince|quince -jelly -title:garden|green -"green garden"|cafe creme
|서버|果樹|finest|what is the jelly?|the|-quince|the jelly's help|dump|planner|orchard_planner|email|select_related
|select_rel|migra|fig |c#|farm.Basket.wei|Basket.weigh()|ModelEr|C++|->>|--for|-wal|python -m orchard
|green garden quince|qiunce gardn|modle|city|mgirationz|select_realted|jelly bard|follows graft|growing
|"so green" quince|how do I grow a green quince||"|in:/docs"""


def test_the_browser_answers_as_the_server_does(both):
    def essence(query, total, corrected, excluded, hits, page=1):
        first = [
            hit | {"url": Path(unquote(hit["url"])).stem, "link": 0, "score": 0, "sections": 0} for hit in hits[:1]
        ]
        return query.strip(), total, corrected, excluded, first

    published, index = both
    pairs = []
    for query in QUERIES.replace("\n", "").split("|"):
        served = index.search(query)
        hits = [each.as_json() for each in served.matches]
        pairs.append(
            (essence(**published.search(query)), essence(query, served.total, served.corrected, served.excluded, hits))
        )
    assert [pair for pair in pairs if pair[0] != pair[1]] == []


VOCABULARY = """async ([method, texts]) => {
    const build = `/manual/search/${await (await fetch("/manual/search/build.json", {cache: "no-cache"})).json()}/`;
    const load = async name => (await fetch(build + name)).json();
    const {Vocabulary} = await import(`${build}search-words.js`);
    const index = new Vocabulary(await load("about.json"), load);
    return Promise.all(texts.map(text => index[method](text)));
}"""
LETTERS = "abeinsßøæłİıéÅöñçăőΣςάйЁяكَـבָ서果ーก🍐ﬁ²０"


def test_words_are_cut_in_the_browser_as_in_python(both):
    chance, pieces = random.Random(0), [*LETTERS, *"1,.'_-+#@%> \u0301\ufe0f", "000", ",000"]
    texts = ["".join(chance.choices(pieces, k=chance.randrange(12))) for _ in range(3000)]
    for name, cut in (("spellings", spellings), ("symbols", symbols)):
        found = both[0].tab.evaluate(VOCABULARY, [name, texts])
        assert [(text, words) for text, words in zip(texts, found, strict=True) if words != cut(text)] == []


def test_words_are_stemmed_in_the_browser_as_in_python(published):
    chance = random.Random(0)
    roots = ("kalam", "häus", "ação", "Øst", "книг", "كتاب", "şcoal")
    endings = ("", "s", "en", "ing", "ões", "ément", "issa", "ами", "ها", "ului", "ának", "ene")
    for stemmer in STEMMERS:
        words = [chance.choice(roots) + chance.choice(endings) for _ in range(40)]
        build(published.folder, {"a.html": " ".join(words)}, stemmer=stemmer)
        found = published.tab.evaluate(VOCABULARY, ["stems", [spellings(word)[0] for word in words]])
        assert all(analyzer(stemmer).stems(word)[0] in stems for word, stems in zip(words, found, strict=True)), stemmer


def test_pagefinds_attributes_hold_and_stubs_are_left_out(published):
    pages = {
        "a.html": """<p>fig</p><div data-pagefind-body><h2 id=p>Pears</h2>pear <div data-pagefind-ignore>
            <h2>Plums</h2>plum</div> quince</div><p>lime""",
        "b.html": "<p>pear",
        "c.html": "<meta http-equiv=refresh content='0; url=a.html'><body data-pagefind-body>pear",
    }
    assert build(published.folder, pages).total == 1
    found = {word: published.found(f"{word} ") for word in ("fig", "pear", "plum", "quince", "lime")}
    assert found == {"fig": [], "pear": ["a.html"], "plum": [], "quince": ["a.html"], "lime": []}


def test_skipped_pages_stay_out(serve):
    site = serve({"/": "<a href=/tag/fig>Tags</a> <a href=/fig>On</a>", "/tag/fig": "All on fig", "/fig": "A fig"})
    Path("site.ini").write_text("[content]\nskip = /tag/\n")
    Crawler(site.url, delay=0, state="state", config="site.ini").crawl()
    assert Index("state").write_static("out").total == Index("state").update().total == 2


def test_a_private_crawl_is_published_only_on_request(serve, monkeypatch):
    monkeypatch.setenv("KEY", "a-long-secret-1")
    Path("site.ini").write_text("[headers]\nAuthorization = Bearer ${KEY}\n")
    harvest("crawl", "site", "-a", f"host={serve({'/': 'A fig'}).url}", "-a", "state=state", "-a", "config=site.ini")
    assert "--allow-private" in harvest("index", "state", "--static", "out", status=2).stderr
    assert not Path("out").exists()
    harvest("index", "state", "--static", "out", "--allow-private")
    assert all(each.stat().st_mode & 0o044 for each in Path("out").rglob("*.js*"))


def test_added_files_are_written_too(published):
    index_documents(Path("state"), [("a b.html", Document("Figs", body="Ripe"))])
    Index("state").write_static(published.folder / "search")
    assert published.found("ripe") == ["a%20b.html"]


def test_a_build_without_pages_or_over_anothers_files_is_refused():
    folder = Path("public")
    build(folder, {"a.html": "A fig"})
    before = sorted(folder.rglob("*"))
    with pytest.raises(HarvestError, match="no page that may be indexed"):
        build(folder, {"a.html": "<meta name=robots content=noindex>A fig"})
    assert sorted(folder.rglob("*")) == before
    (folder / "search.js").write_text("mine")
    with pytest.raises(HarvestError, match="harvest did not write"):
        Index(folder).write_static(folder)
