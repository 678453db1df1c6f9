"""Making and updating an index, and the commands that do it."""

import json
import random
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.request import urlopen

import pytest
from loopback import page, redirect
from pdfs import pdf
from planning import SITE, night
from programs import ROOT, command, crawl, free_port, harvest, run, server

from harvest import Crawler, HarvestError, html_to_ntv
from harvest.extract.document import Document
from harvest.index import schema
from harvest.index.building import index_crawl, index_documents
from harvest.index.directory import read_commit
from harvest.index.searching import SiteIndex

FORMAT_1 = ROOT / "tests/stored/format-1"


def urls(query):
    return [match.url for match in SiteIndex(Path("state")).search(query).matches]


def stream(**pages):
    return "".join(html_to_ntv(html, filename=name) for name, html in pages.items())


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


def versions():
    commit = read_commit(Path("state/index"))
    return sorted(commit.numbers("version", commit.having("page")))


def test_nightly_updates_give_the_index_that_a_new_build_would():
    chance, paths = random.Random(5), [f"/{number}" for number in range(60)]

    def random_page():
        links = "".join(f'<a href="{each}">{chance.choice(paths)} tree</a> ' for each in chance.sample(paths, 3))
        hidden = "<meta name=robots content=noindex>" * (chance.random() < 0.2)
        return page(text=f"Fig number {chance.randrange(99)} {links}", head=hidden)

    routes = {path: random_page() for path in paths} | {"/": page(*paths)}
    for edits in (0, 0, 1, 1, 0, 5):
        for path in chance.sample(paths, edits):
            routes[path] = chance.choice([random_page(), random_page(), redirect("/0", 301), routes["/1"], None])
        night(routes, max_loss=100)
        index_crawl(Path("state"))
        updated = versions()
        index_crawl(Path("state"), replaces=True)
        assert updated == versions()


def test_a_crawl_takes_back_its_page_from_a_stream():
    night({"/": page(text="fig")})
    index_crawl(Path("state"))
    index_documents(Path("state"), [(f"{SITE}/", Document(body="plum"))])
    assert (index_crawl(Path("state")).written, urls("fig"), urls("plum")) == (1, [f"{SITE}/"], [])


def test_a_page_that_is_no_longer_linked_is_indexed_as_it_is_now():
    names = ("same", "edited", "hidden", "locked", "moved", "respelled/index.html")
    routes = {f"/{name}": page(title=name, text="fig tree") for name in names}

    def indexed(query, **arguments):
        records = night(routes, **arguments)
        index_crawl(Path("state"))
        return records, sorted(url.removeprefix(SITE) for url in urls(query))

    routes["/"] = page(*routes)
    indexed("fig")
    routes |= {
        "/": page("/new", "/respelled/"),
        "/new": routes["/moved"],
        "/respelled/": routes["/respelled/index.html"],
        "/edited": page(title="edited", text="plum tree"),
        "/hidden": page(title="hidden", text="fig tree", head="<meta name=robots content=noindex>"),
        "/locked": (403, {}, ""),
        "/moved": '<meta http-equiv=refresh content="0;url=/new">',
    }
    records, found = indexed("fig")
    assert (sorted(records.pages()), found) == (["/", "/new", "/respelled/"], ["/new", "/respelled/", "/same"])
    assert indexed("plum")[1] == ["/edited"]
    assert not {"/hidden", "/locked"} & {*indexed("tree", max=1)[1]}
    routes["/"] = page("/edited")
    assert night(routes)["/edited"].diff.items() >= {"added": ["plum"], "removed": ["fig"]}.items()


def test_inbound_links_help(serve):
    site = serve(
        {
            "/": page("/a", "/b", "/c"),
            "/a": page(text="fig one"),
            "/b": page(text="fig two"),
            "/c": page("/b"),
            "/d": page("/b", text="last"),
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


def test_an_index_that_is_updated_nightly_stays_small():
    def text(seed):
        return " ".join(f"w{each}" for each in random.Random(seed).choices(range(3000), k=300))

    def size():
        return sum(file.stat().st_size for file in Path("state/index").iterdir())

    routes, sizes = {f"/{n}": page(text=text(n)) for n in range(20)}, []
    routes["/"] = page(*routes)
    for number in range(8):
        routes |= {f"/{n}": page(text=text(f"{number}.{n}")) for n in range(3)}
        night(routes)
        assert index_crawl(Path("state")).written == (3 if number else 21)
        sizes.append(size())
    assert max(sizes) < 1.5 * sizes[0]


def test_an_index_of_format_2_answers_and_is_upgraded_without_its_crawl():
    shutil.copytree(ROOT / "tests/stored/format-2", "state", ignore=shutil.ignore_patterns("crawl.*"))
    before = [each.as_json() | {"score": 0} for each in SiteIndex(Path("state")).search("fig").matches]
    assert before
    with pytest.raises(HarvestError, match="need a newer index"):
        urls("fig in:/")
    index_crawl(Path("state"))
    assert [each.as_json() | {"score": 0} for each in SiteIndex(Path("state")).search("fig in:/").matches] == before


def test_a_newer_format_is_refused(monkeypatch):
    index_documents(Path("state"), [("a", Document(body="fig"))])
    monkeypatch.setattr(schema, "FORMAT", 0)
    with pytest.raises(HarvestError, match="newer than"):
        urls("fig")
    with pytest.raises(HarvestError, match="newer than"):
        index_documents(Path("state"), [("a", Document())], replaces=True)


def test_the_query_command():
    assert "has no index" in harvest("query", "state", "fig", status=2).stderr
    harvest("index", "state", "-", input=stream(a="<title>A</title>ripe figs \x9b2J", b="hard fig"))
    assert "ripe *figs* 2J" in harvest("query", "state", "fig").stdout
    hit = json.loads(harvest("query", "state", "fig", "-hard", "--json").stdout)
    assert (list(hit)[:4], hit["url"]) == (["url", "title", "snippet", "score"], "a")
    assert "Leaving out the pages with: hard" in harvest("query", "state", "fig", "-hard").stderr
    assert "missing: --force" in harvest("query", "state", "fig", "--force").stdout
    assert "--jsno" in harvest("query", "state", "fig", "--jsno", status=2).stderr


def test_a_section_is_found_by_the_links_to_it(serve):
    guide = "<title>Guide</title><h2 id=a>First</h2>Dig.<h2 id=b>Second</h2><p id=inner>Pour."
    home = "<title>Home</title><p>Read about <a href=/old#inner>irrigation</a> soon."
    site = serve({"/": home, "/old": redirect("/guide"), "/guide": guide})
    Crawler(site.url, delay=0, state="state").crawl()
    index_crawl(Path("state"))
    assert f"{site.url}/guide#b" in [each.link for each in SiteIndex(Path("state")).search("irrigation").matches]


def test_menus_and_tables_of_contents_neither_match_nor_fill_snippets(serve):
    names = ("Figs", "Plums", "Pears")
    menu = "".join(f"<li><a href=/{name}>{name}</a>" for name in names)
    site = serve({f"/{name}": f"<title>{name}</title><ul>{menu}</ul><p>{name} need sun." for name in names})
    site.routes["/"] = f"""<ul>{menu}</ul>
        <p>You are here<h1>Home</h1><h3>Contents</h3><p><a href=#s>Soil types</a><h2 id=s>Soil types</h2>Loam.
        <p>Trace: • <a href=/Figs>Figs</a> • <a href=/Plums>Plums</a>
        <p>Languages: <a href=http://a.test/es>es</a> |
        <a href=http://a.test/fr>fr</a>
        <ul><li><a href=http://a.test>Acme</a><li><a href=http://b.test>Bolt</a><li><a href=http://c.test>Cog</a></ul>
        <footer>Call the warden</footer>"""
    Crawler(site.url, delay=0, state="state").crawl()
    index_crawl(Path("state"))

    def found(query):
        hits = (each.as_json() for each in SiteIndex(Path("state")).search(query).matches)
        return [(hit["link"].removeprefix(site.url), hit["snippet"]) for hit in hits]

    assert found("contents") == []
    assert found("home") == [("/", "Loam. Acme Bolt Cog")]
    assert found("plums") == [("/Plums", "Plums need sun.")]
    assert found("soil") == found("bolt") == found("warden") == [("/#s", "Loam. Acme Bolt Cog")]


def test_an_operator_on_a_line_of_its_own_is_no_menu():
    index_documents(Path("state"), [("ops", Document(body="Shift right\n>>\nJoin\n||"))])
    assert urls(">>") == urls("||") == ["ops"]


def test_copies_of_a_page_are_one_result(serve):
    home = page("/index.html", "/a", "/a?print=1", "/b.pdf?v=2", "/b.pdf", title="Home", text="Our medlar")
    canonical = "<link rel=canonical href=/a>"
    site = serve({"/": home, "/index.html": home, "/a": page(text="A quince", head=canonical)})
    site.routes["/a?print=1"] = page(text="A quince", head=canonical)
    manual = pdf("Figs\nPlums . . . . . . 2\nSloes . . . . . . 3", "Plums")
    site.routes["/b.pdf"] = site.routes["/b.pdf?v=2"] = (
        200,
        {"Content-Type": "application/pdf"},
        manual,
    )
    Crawler(site.url, delay=0, state="state", pdf=True).crawl()
    index_crawl(Path("state"))
    assert (urls("medlar"), urls("quince")) == ([f"{site.url}/"], [f"{site.url}/a"])
    assert [each.link for each in SiteIndex(Path("state")).search("plums").matches] == [f"{site.url}/b.pdf#page=2"]
    assert SiteIndex(Path("state")).search("plums").matches[0].as_json()["sections"] == []
    assert urls("sloes") == [f"{site.url}/b.pdf"]


def test_a_crawl_without_sections_gains_them_with_its_next_refresh():
    shutil.copytree(FORMAT_1, "state")
    pages = {"http://site.invalid/": '<a href="/fig">ripe</a>', "http://site.invalid/fig": "<h2 id=f>figs</h2>"}
    for link in ("http://site.invalid/fig", "http://site.invalid/fig#f"):
        index_crawl(Path("state"))
        assert [each.link for each in SiteIndex(Path("state")).search("fig").matches] == [link]
        Crawler("http://site.invalid/", ua=pages, state="state").crawl()


def test_serving_a_crawl_that_was_logged_in_needs_a_flag(serve):
    Path("c.ini").write_text(f"[options]\nhost={serve({'/': page()}).url}\n[login]\nuser=ann\npassword=secret")
    crawl("site", config="c.ini", state="state")
    index_crawl(Path("state"))
    port = free_port()
    assert "--allow-private" in harvest("serve", "state", "--port", port, status=2).stderr
    with server(command("harvest", "serve", "state", "--port", port, "--allow-private"), port):
        assert json.load(urlopen(f"http://127.0.0.1:{port}/search.json?q=page"))["total"] == 1


def test_a_server_does_not_pick_up_a_private_index(serve):
    site = serve({"/": page()})
    Crawler(site.url, state="state").crawl()
    index_crawl(Path("state"))
    index = SiteIndex(Path("state"), refuses_private=True)
    Crawler(site.url, state="state", settings={"HTTPAUTH_USER": "ann", "HTTPAUTH_PASS": "secret"}).crawl()
    index_crawl(Path("state"))
    with pytest.raises(HarvestError, match="--allow-private"):
        index.search("page")


def test_equal_scores_keep_their_order():
    documents = [(str(number), Document(body=f"fig {number}x")) for number in range(200)]
    orders = []
    for each in (documents, documents[::-1]):
        index_documents(Path("state"), each, replaces=True)
        index = SiteIndex(Path("state"))
        orders.append([match.url for start in range(0, 200, 40) for match in index.search("fig", 40, start).matches])
    assert orders[0] == orders[1]
    assert len(set(orders[0])) == 200


def test_an_index_of_format_1_answers_and_is_upgraded():
    shutil.copytree(FORMAT_1, "state")
    index = SiteIndex(Path("state"))
    for expected_format in (1, 3):
        answer = index.search("figs zzz")
        assert [(each.link, each.missing) for each in answer.matches] == [("http://site.invalid/fig", ["zzz"])]
        assert (index.about.format, index.search("rpie").corrected) == (expected_format, "ripe")
        assert index_crawl(Path("state")).written == (2 if expected_format == 1 else 0)


@pytest.mark.parametrize("added", [[], [("new", Document(body="medlar"))]], ids=["alone", "with-a-new-file"])
def test_an_index_of_files_that_are_gone_is_upgraded(added):
    shutil.copytree(ROOT / "tests/stored/format-1-streamed", "state")
    queries = ("jellies", "preserves", "title:quince", '"sets without help"', "brulee")
    before = [urls(query) for query in queries]
    assert before == [["jelly.html"]] * 4 + [["cream.html"]]
    tally = index_documents(Path("state"), added) if added else index_crawl(Path("state"))
    assert (tally.total, SiteIndex(Path("state")).about.format) == (2 + len(added), 3)
    assert [urls(query) for query in queries] == before
    assert index_crawl(Path("state")).written == 0


@pytest.mark.parametrize("ending", ["json", "idx", "store"])
def test_a_damaged_index_is_named_and_can_be_replaced(ending):
    index_documents(Path("state"), [("a", Document(body="fig"))])
    for file in Path("state/index").glob(f"*.{ending}"):
        file.write_bytes(file.read_bytes()[:20])
    with pytest.raises(HarvestError, match=r"cannot use the index state/index.*--replace"):
        urls("fig")
    index_documents(Path("state"), [("b", Document(body="fig"))], replaces=True)
    assert urls("fig") == ["b"]


def test_searching_goes_on_during_updates():
    def update():
        for number in range(12):
            index_documents(Path("state"), [("a", Document(body=f"fig {number}"))], replaces=number % 2 == 0)

    index_documents(Path("state"), [("a", Document(body="fig"))])
    with ThreadPoolExecutor() as pool:
        writer = pool.submit(update)
        while not writer.done():
            assert urls("fig") == ["a"]
        writer.result()


def test_a_user_who_cannot_write_can_search():
    # The modules are loaded first, as the other user may not be able to read them.
    script = """import os, sys, pathlib
from harvest.index.searching import SiteIndex
SiteIndex(pathlib.Path("state")).search("fig")
if os.getuid() == 0:
    os.setuid(65534)
print(SiteIndex(pathlib.Path(sys.argv[1])).search("fig").total)"""
    index_documents(Path("state"), [("a", Document(body="fig"))])
    with tempfile.TemporaryDirectory() as folder:
        index_documents(Path(folder), [("a", Document(body="fig")), ("b", Document(body="figs"))])
        for path in (Path(folder), *Path(folder).rglob("*")):
            path.chmod(0o555 if path.is_dir() else path.stat().st_mode & 0o444)
        assert run([sys.executable, "-c", script, folder]).stdout == "2\n"
