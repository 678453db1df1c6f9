"""A secret exists only on the wire, and what was read with one is private."""

import html
import json
import random
import re
import shutil
import string
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, quote_plus, unquote

import feedparser
import pytest
from hypothesis import given
from hypothesis import strategies as st
from loopback import page, redirect, result_list
from members import Members
from programs import ROOT, crawl, harvest, read_jsonl
from scheduling import Inbox, listing_job, site_job, statuses, write_config

from harvest import Crawler, Search
from harvest.arguments import Given
from harvest.config.secrets import Secrets
from harvest.extract.compression import zstd

KEY = "k7Fq2Zp9Lw4x"
ROWS = "[hit]\nrow_css = li\nurl_css = a\ntitle_css = a\nraw_xpath = .\n"
SPELLINGS = [
    str,
    quote_plus,
    html.escape,
    lambda text: quote(quote(text, ""), ""),
    lambda text: html.escape(html.escape(text)).replace("#x27", "#039"),
    lambda text: json.dumps(text)[1:-1].replace("/", r"\/"),
]


def all_bytes(*printed):
    """Of every file, with the compressed records of a state unpacked."""
    pieces = [file.read_bytes() for file in Path().rglob("*") if file.is_file()]
    for data in list(pieces):
        for frame in re.finditer(rb"\x28\xb5\x2f\xfd", data):
            with suppress(zstd.ZstdError):
                pieces.append(zstd.ZstdDecompressor().decompress(data[frame.start() :]))
    return b"".join([*pieces, *(text.encode() for text in printed)])


def public_bytes(folder=Path()):
    """Of the files that another user can read."""
    paths = [path for path in folder.iterdir() if path.stat().st_mode & 0o044]
    return b"".join(public_bytes(path) if path.is_dir() else path.read_bytes() for path in paths)


@given(
    st.text(string.ascii_letters + string.digits + string.punctuation + " éś", min_size=10), st.sampled_from(SPELLINGS)
)
def test_a_secret_is_hidden_in_any_spelling(secret, spelled):
    secrets = Secrets()
    secrets.add(f"x{secret}x", "${KEY}")
    assert secrets.hide(f"[{spelled(f'x{secret}x')}]") == "[${KEY}]"


@pytest.mark.parametrize(
    ("written", "value", "shown"),
    [
        ("https://h.test/${X}/", "en", "https://h.test/en/"),
        ("https://h.test/?topic=${X}", "gardening", "https://h.test/?topic=gardening"),
        ("${X}", "https://www2.h.test:8443/docs/python3.11/", "https://www2.h.test:8443/docs/python3.11/"),
        ("https://${X}/a", "h4x9.test", "https://h4x9.test/a"),
        ("https://h.test/${X}/feed", KEY, "https://h.test/${X}/feed"),
        ("https://h.test/?token=${X}", "abc", "https://h.test/?token=${X}"),
        ("${X}", f"https://h.test/{KEY}/feed?lang=en&key=abc", "https://h.test/${X}/feed?lang=en&key=${X_2}"),
    ],
)
def test_only_a_secret_keeps_its_placeholder_and_no_word_is_mangled(monkeypatch, written, value, shown):
    monkeypatch.setenv("X", value)
    secrets = Secrets()
    assert secrets.fill_url(Given(written), "url").value == shown
    assert secrets.reveal_url(shown) == written.replace("${X}", value)
    assert secrets.hide(text := "The abc of gardening, en route to python3.11") == text


@pytest.mark.parametrize("seed", range(2))
def test_no_command_writes_or_prints_a_secret(serve, monkeypatch, seed):
    chance, cores, values = random.Random(seed), {}, {}
    for name in ("QUERY", "PATH_PART", "PARAMETER", "BODY", "HEADER", "PASSWORD", "BASIC", "HTTPAUTH", "URI"):
        cores[name] = "".join(chance.choices(string.ascii_lowercase + string.digits, k=14)) + "7"
        values[name] = cores[name] + "".join(chance.sample("'&é+/ <", 3) * (name != "PATH_PART")) + "X"
        monkeypatch.setenv(name, values[name])

    def echo(name):
        return " ".join(html.escape(spelled(values[name]), quote=False) for spelled in SPELLINGS)

    def pages(name, is_let_in):
        def answer(asked):
            own = html.escape(asked.target.partition("?")[2])
            links = f"/a?{own}", f"/gone?{own}", "#top"
            return (
                (page(*links, title=echo(name), text=echo(name)) if asked.path != "/gone" else None)
                if is_let_in(asked)
                else (403, {}, "")
            )

        return serve({"*": answer}).url

    def rows(name):
        def answer(asked):
            sent = json.loads(asked.body)["appid"] if asked.body else asked.query["appid"]
            return (
                f'<li><a href="#entry1">{echo(name)}</a><a href="?p=2">on</a>'
                if sent == values[name]
                else (403, {}, "")
            )

        return serve({"/": answer}).url

    entry = (
        f"<item><title>One</title><description>{html.escape('<a href=#fn1>1</a> <img src=a.png>')}</description></item>"
    )
    feed = serve({f"/{values['PATH_PART']}/feed.rss": f"<rss version='2.0'><channel>{entry}</channel></rss>"}).url
    members = Members(serve, {"/": page("/1", text=echo("PASSWORD"))}, password=values["PASSWORD"])
    inbox = Inbox(serve)
    alerts = f"notify = {inbox.url}\nnotify_on = failure new"
    whole = f"report = feeds/{{name}}.html\nindex = yes\n{alerts} findings\n"
    site_job("query", pages("QUERY", lambda asked: asked.query.get("t") == values["QUERY"]) + "/?t=${QUERY}", whole)
    header = pages("HEADER", lambda asked: asked.headers["X-Key"].encode("latin-1").decode() == values["HEADER"])
    site_job("header", header, f"{whole}[headers]\nX-Key = ${{HEADER}}")
    site_job("form", members.url, whole + members.config(password="${PASSWORD}"))
    site_job("basic", pages("BASIC", bool), f"{whole}[login]\nuser = ann\npassword = ${{BASIC}}")
    listing_job("parameter", rows("PARAMETER"), alerts, "[options]\nappid = ${PARAMETER}")
    listing_job("body", rows("BODY"), alerts, "[options]\nappid = ${BODY}\nsearch_method = post-json")
    write_config("path", f"[options]\nurl = {feed}/${{PATH_PART}}/feed.rss\n[job]\nevery = 1h\n{alerts}")
    write_config("merged", f"[sources]\na = path\nb = parameter\n[job]\nevery = 1h\n{alerts}")
    site_job("typo", "htp://h.test/?token=${QUERY}", alerts)
    site_job("down", "http://127.0.0.1:1/?token=${QUERY}", alerts)

    results = [harvest("run", status=1), harvest("status", status=1)]
    assert {name for name, job in statuses(1).items() if job["outcome"] != "done"} == {"typo", "down"}
    results += [
        harvest("export", "state/query", *(f"-Oout.{each}" for each in ("jsonl", "csv", "atom", "ntv", "sitemap"))),
        harvest("check", "state/query", "-o", "findings.csv", status=3),
        harvest("report", "state/header"),
        harvest("query", "state/query", "link", "--json"),
        harvest("validate", "typo"),
        harvest("learn", "--repair", "parameter"),
        harvest("export", f"redis://:{cores['URI']}@127.0.0.1:1", "-O", "none.csv", status=1),
        crawl("search", "-L", "DEBUG", "-O", "ftp://ann:${URI}@127.0.0.1:1/a.atom", config="body", status=1),
        crawl("site", "-L", "DEBUG", "-s", f"HTTPAUTH_PASS={values['HTTPAUTH']}", host=pages("HTTPAUTH", bool)),
    ]
    written = all_bytes(*(each.stdout + each.stderr for each in results), json.dumps(inbox.messages))
    assert [name for name, core in cores.items() if core.encode() in written] == []
    assert all(f"${{{name}}}".encode() in written for name in cores.keys() - {"HTTPAUTH", "URI"})


def test_a_placeholder_is_filled_in_only_for_a_host_that_knows_the_secret(serve, monkeypatch):
    monkeypatch.setenv("KEY", KEY)
    stranger, files = serve({"*": page()}), serve({"*": page()})
    site = serve({"/": page(f"{stranger.url}/?t=${{KEY}}", "/file"), "/file": redirect(f"{files.url}/?t={KEY}")})
    Crawler(site.url + "/?t=${KEY}", delay=0, external="check").crawl()
    assert ([unquote(each) for each in stranger.asked], files.asked) == (["/?t=${KEY}"], [f"/?t={KEY}"])


def test_a_query_in_json_cannot_ask_for_a_secret(serve, monkeypatch):
    monkeypatch.setenv("KEY", KEY)
    site = serve({"/": result_list([1])})
    options = f"search_url = {site.url}\nsearch_method = post-json\nsearch_prefix = q=\nkey = ${{KEY}}"
    Path("c.ini").write_text(f"[options]\n{options}\n{ROWS}")
    assert len(list(Search("c.ini").results("${KEY}"))) == 1
    assert json.loads(site.log[-1].body) == {"key": KEY, "q": "${KEY}"}


def test_a_new_key_needs_no_new_state(serve, monkeypatch):
    site = serve({"*": lambda asked: page(f"/a?t={asked.query['t']}", text=asked.path)})
    for key, change in ((KEY, "new"), (KEY[::-1], "unchanged")):
        monkeypatch.setenv("KEY", key)
        records = Crawler(site.url + "/?t=${KEY}", delay=0, state="state").crawl()
        assert {url: each.change for url, each in records.items()} == {
            f"{site.url}/{path}?t=${{KEY}}": change for path in ("", "a")
        }


def test_what_was_read_with_a_secret_is_private(serve, monkeypatch):
    monkeypatch.setenv("KEY", KEY)
    app = Members(serve, {"/": page("/1", title="Confidential")})
    feed = "<rss version='2.0'><channel><title>Confidential</title><item><title>Figs</title></item></channel></rss>"
    site_job("wiki", app.url, f"index = yes\n{app.config()}")
    write_config("news", f"[options]\nurl = {serve({'/': feed}).url}/?key=${{KEY}}\n[job]\nevery = 1h")
    site_job("open", serve({"/": page(title="Public")}).url, "[headers]\nAccept-Language = de")
    Path("feeds").mkdir()
    Path("feeds/wiki.jsonl").write_text("Confidential")
    assert "wiki: moved feeds/wiki.jsonl to private" in harvest("run").stderr
    harvest("report", "state/wiki")
    assert sorted(file.name for file in Path("feeds").iterdir()) == ["feeds.opml", "index.html", "open.jsonl"]
    assert sorted(file.name for file in Path("private").iterdir()) == [
        "news.atom",
        "news.jsonl",
        "report.html",
        "wiki.jsonl",
    ]
    assert (b"Confidential" in public_bytes(), b"private/" in public_bytes(Path("feeds"))) == (False, False)
    assert b"Public" in public_bytes(Path("feeds"))
    crawl("site", "-O", "named.jsonl", config="wiki")
    assert b"Confidential" in public_bytes()


@pytest.mark.parametrize("key", [KEY, "a-newer-key-7"])
def test_a_crawl_that_holds_a_key_is_cleaned(monkeypatch, key):
    shutil.copytree(ROOT / "tests/stored/keyed-format-2", "state", ignore=shutil.ignore_patterns("hits*", "*.atom"))
    harvest("index", "state")
    harvest("check", "state", "--fail-on", "never")
    monkeypatch.setenv("KEY", key)
    query = f"?access_token={key}"
    pages = {f"http://site.invalid/{query}": f'<title>Home</title><a href="/fig{query}">ripe</a>'}
    pages[f"http://site.invalid/fig{query}"] = "figs"
    records = Crawler("http://site.invalid/?access_token=${KEY}", ua=pages, state="state").crawl()
    assert [record.change for record in records.values()] == ["unchanged"] * 2
    assert KEY.encode() not in all_bytes() and not Path("state/audit.cache").exists()


def test_stored_hits_lose_the_key_and_keep_their_ids(serve, monkeypatch):
    stored = ROOT / "tests/stored/keyed-format-2"
    shutil.copytree(stored, "state", ignore=shutil.ignore_patterns("crawl*", "*.atom"))
    items = [
        f"<title>Figs</title><link>http://h.test/{KEY}/figs</link>",
        "<title>Pears</title><guid isPermaLink='false'>42</guid><link>http://h.test/moved</link>",
        "<title>R&D</title><guid>http://h.test/?a=1&b=2</guid>",
    ]
    site = serve({"*": f"<rss version='2.0'><channel><item>{'</item><item>'.join(items)}</item></channel></rss>"})
    monkeypatch.setenv("FEED", f"{site.url}/{KEY}/feed.rss")
    for _ in range(2):
        crawl("feed", "-O", "news.atom", "-O", "news.jsonl", url="${FEED}", state="state")
        old, new = ([each.id for each in feedparser.parse(folder / "news.atom").entries] for folder in (stored, Path()))
        assert (new, [hit["new"] for hit in read_jsonl("news.jsonl")]) == (old, [False] * 3)
    assert "keeps the hits of a list" in harvest("show", "state", "/", status=2).stderr
    assert KEY.encode() not in all_bytes()


def test_control_characters_reach_no_log_and_no_output(serve):
    text = "a\x1b[31m\x9b b&#27;"
    site = serve({"/": page("/file", title=text, text=text), "/file": (200, {"Content-Type": "a/\x1b[31m"}, "")})
    crawl("site", *(f"-Oout.{each}" for each in ("jsonl", "csv", "ntv", "atom")), host=site.url)
    app = Members(serve)
    app.site.routes["/enter"] = lambda asked: app._form(error=f"<p class=error>{text}</p>")
    Path("c.ini").write_text(app.config())
    log = crawl("site", host=app.url, config="c.ini", status=1).stderr
    assert "[31m" in log
    assert not re.search(rb"\x1b|\\u001b|\xc2\x9b", all_bytes(log))
