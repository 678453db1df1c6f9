"""Scrapy's feed options and storages, appending, and what a killed or failed run leaves behind."""

import csv
import gzip
import json
import os
import re
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import feedparser
import pytest
from loopback import page, result_list
from programs import command, crawl, free_port, harvest, need, read_jsonl, server, start_crawl, wait_until
from scheduling import Inbox, listing_job
from scrapy import Spider
from scrapy.crawler import Crawler as ScrapyCrawler

from harvest import Crawler, Dataset, HarvestError, Source, export
from harvest.atomicfile import FileOptions, StagedFile, save
from harvest.config.actions import read_actions
from harvest.config.files import load_config
from harvest.errors import ConfigError
from harvest.exporters.publishing import FeedPublisher
from harvest.formats.appending import CsvAppender, append_lines

FTP_SERVER = """
import sys
from twisted.cred import checkers, portal
from twisted.internet import reactor
from twisted.protocols import ftp

class Server(ftp.FTP):
    listenFactory = staticmethod(lambda *given, **_: reactor.listenTCP(*given, interface="127.0.0.1"))

users = checkers.InMemoryUsernamePasswordDatabaseDontUse()
users.addUser("ann", "s3cret@/")
factory = ftp.FTPFactory(portal.Portal(ftp.FTPRealm(".", "."), [users]))
factory.protocol = Server
reactor.listenTCP(int(sys.argv[1]), factory, interface="127.0.0.1")
reactor.run()
"""


@pytest.fixture
def site(serve):
    return serve({"/": result_list(["Figs", "Figs-and-Plums", "Pears"], title="{}")})


def search(site, *flags, more="", status=0):
    Path("c.ini").write_text(f"[options]\nsearch_url={site.url}/\n[hit]\nrow_css=li\nurl_css=a\ntitle_css=a\n{more}")
    return crawl("search", *flags, config="c.ini", status=status).stderr


def test_scrapys_feed_options_hold_over_two_runs(site):
    zipped = {"postprocessing": ["scrapy.extensions.postprocessing.GzipPlugin"]}
    titles = {"format": "csv", "fields": ["position", "title"], "overwrite": False}
    feeds = {
        "f.jl.gz": {"format": "jsonlines", **zipped},
        "f.csv": titles | {"item_export_kwargs": {"delimiter": "\t"}},
        "bare.csv": titles | {"item_export_kwargs": {"delimiter": ";", "include_headers_line": False}},
        "%(batch_id)d.json.gz": {"format": "json", "batch_item_count": 3, **zipped},
        "%(batch_id)d.rss": {"format": "rss", "batch_item_count": 2},
    }
    for _ in range(2):
        search(site, "-s", f"FEEDS={json.dumps(feeds)}")
    rows = ["1;Figs", "2;Figs-and-Plums", "3;Pears"] * 2
    assert [json.loads(line)["position"] for line in gzip.decompress(Path("f.jl.gz").read_bytes()).splitlines()] == [
        1,
        2,
        3,
    ] * 2
    assert Path("bare.csv").read_text().splitlines() == rows
    assert Path("f.csv").read_text().splitlines() == [row.replace(";", "\t") for row in ["position;title", *rows]]
    assert len(json.loads(gzip.decompress(Path("1.json.gz").read_bytes()))) == 3
    assert [len(feedparser.parse(f"{number}.rss").entries) for number in (1, 2)] == [2, 1]


def test_a_projects_own_uri_parameters_stand_beside_the_query(site, monkeypatch):
    Path("naming.py").write_text("def add(params, spider): return params | {'shop': 'north'}")
    monkeypatch.setenv("PYTHONPATH", ".", prepend=":")
    search(site, "-s", "FEED_URI_PARAMS=naming.add", "-a", "query=figs", "-O", "%(shop)s-%(query)s.jsonl")
    assert len(read_jsonl("north-figs.jsonl")) == 3


def test_filters_and_self_links_in_actions(site):
    actions = (
        "[feed]\nself = https://h.test/{name}/\nfilter = title~P\nfilter = title!~Figs\n"
        "[actions]\njsonl = all.jsonl\natom = a.atom\n"
        "jsonl = f.jsonl filter=title~Figs filter=title!~Plums\ncsv = f.csv delimiter=tab fields=position,title\n"
        "rss = f.rss filter=title~Figs filter=title!~Plums self=https://h.test/figs.rss\n"
    )
    search(site, "-O", "f.json:jsonfeed", more=actions)
    assert len(read_jsonl("all.jsonl")) == 3
    assert [hit["title"] for hit in read_jsonl("f.jsonl")] == ["Figs"]
    assert Path("f.csv").read_text() == "position\ttitle\n3\tPears\n"
    assert json.loads(Path("f.json").read_text())["feed_url"] == "https://h.test/c/f.json"
    for file, title, url in (
        ("a.atom", "Pears", "https://h.test/c/a.atom"),
        ("f.rss", "Figs", "https://h.test/figs.rss"),
    ):
        feed = feedparser.parse(file)
        assert ([each.title for each in feed.entries], feed.feed.links[-1].href) == ([title], url)


def test_a_filter_on_a_field_that_no_record_has_fails_the_run(serve):
    Path("c.ini").write_text("[actions]\njsonl = f.jsonl filter=titel~A")
    assert "did you mean title" in crawl("site", host=serve({"/": page()}).url, config="c.ini", status=2).stderr
    assert not Path("f.jsonl").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("csv = f.csv delimiter=ab", "1-character string"),
        ("rss = f.rss delimiter=;", "rss does not take delimiter"),
        ("rss = f.rss self=f.rss", "not an http"),
        ("rss = ftp://ann:pw@h.test/f.rss backup=yes", "only a local file takes backup"),
    ],
)
def test_a_wrong_action_is_refused_with_its_line(line, message):
    Path("c.ini").write_text(f"[actions]\n{line}")
    with pytest.raises(ConfigError, match=f"c.ini:2: .*{message}"):
        read_actions(load_config("c.ini"), ["csv", "rss"])


def test_an_action_uploads_by_ftp_and_no_log_has_the_password(site, monkeypatch):
    Path("ann").mkdir()
    port = free_port()
    actions = f"[actions]\natom = ftp://ann:${{PASSWORD}}@127.0.0.1:{port}/{{name}}.atom\nrss = f.rss"
    with server([sys.executable, "-c", FTP_SERVER, str(port)], port):
        monkeypatch.setenv("PASSWORD", "s3cret-but-wrong")
        refused = search(site, "-L", "DEBUG", more=actions, status=1)
        assert ("530" in refused, Path("f.rss").exists()) == (True, False)
        monkeypatch.setenv("PASSWORD", "s3cret@/")
        done = search(site, "-L", "DEBUG", more=actions)
    assert len(feedparser.parse("ann/c.atom").entries) == 3
    assert "s3cret" not in refused + done
    assert (sorted(os.listdir()), os.listdir("ann")) == (["ann", "c.ini", "f.rss"], ["c.atom"])


def test_a_storage_gets_the_values_of_variables_as_they_are(monkeypatch):
    for name, value in {"WHO": "feeds@example.org", "WORD": "a/b%41", "WHERE": "public_html/feeds"}.items():
        monkeypatch.setenv(name, value)
    uri = "ftp://${WHO}:${WORD}@h.test/${WHERE}/a.jsonl"
    publisher = FeedPublisher(ScrapyCrawler(Spider, {"FEEDS": {uri: {"format": "jsonl"}}}))
    storage = publisher._get_storage(uri, {})
    assert (storage.username, storage.password) == ("feeds@example.org", "a/b%41")
    assert storage.path == "/public_html/feeds/a.jsonl"


def test_an_upload_neither_joins_two_documents_nor_hangs(site):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = f"ftp://127.0.0.1:{silent.getsockname()[1]}/a.atom"
        assert "cannot be appended to" in search(site, "-o", uri, status=2)
        assert "silent for 1 s" in search(site, "-O", uri, "-O", "a.rss", "-s", "DOWNLOAD_TIMEOUT=1", status=1)
    assert not Path("a.rss").exists()


def test_files_are_taken_back_if_the_state_cannot_be_written(serve):
    site = serve({"/": result_list([1])})
    inbox = Inbox(serve)
    actions = "[actions]\natom = f.atom backup=yes\njsonl = new.jsonl only=new"
    listing_job("news", site.url, f"notify = {inbox.url}\nnotify_on = new", actions)
    harvest("run", "news")
    site.routes["/"] = result_list([2, 1])
    before = {name: Path(name).read_bytes() for name in ("f.atom", "new.jsonl")}
    with closing(sqlite3.connect("state/news/hits.sqlite")) as database:
        database.executescript("CREATE TRIGGER full BEFORE INSERT ON hits BEGIN SELECT RAISE(FAIL, 'full'); END")
        harvest("run", "news", status=1)
        crawl("search", "-o", "all.jsonl", config="news", state="state/news", status=1)
        assert {file.name: file.read_bytes() for file in Path().iterdir() if file.is_file()} == before
        database.executescript("DROP TRIGGER full")
    harvest("run", "news")
    assert [hit["title"] for hit in read_jsonl("new.jsonl")] == ["Hit 2"]
    assert inbox.titles == ["news has 1 new hit"] * 2


def test_an_export_goes_to_a_stdout_that_is_a_socket(serve):
    Crawler(serve({"/": page(title="Figs")}).url, state="state").crawl()
    ours, theirs = socket.socketpair()
    with ours, theirs:
        subprocess.run(command("harvest", "export", "state", "-O-:jsonl"), stdout=theirs, check=True)
        assert json.loads(ours.recv(9999))["title"] == "Figs"


def test_atom_ids_outlast_a_new_link_and_a_new_title():
    def ids(title, link):
        item = f"<item><title>Figs</title><guid isPermaLink='false'>42</guid><link>{link}</link></item>"
        Path("in.rss").write_text(f"<rss version='2.0'><channel><title>{title}</title>{item}</channel></rss>")
        crawl("feed", "-O", "a.atom", "-O", "b.atom", url="in.rss")
        first, second = map(feedparser.parse, ("a.atom", "b.atom"))
        return first.entries[0].id, first.feed.id, second.feed.id

    before = ids("News", "http://h.test/1")
    assert (ids("Old news", "https://new.test/figs"), len(set(before))) == (before, 3)


@pytest.mark.parametrize(
    ("append", "contents", "expected"),
    [
        (append_lines, [b"1\n", b"2\n"], b"2\n1\n"),
        (CsvAppender("f", "utf-8", {}), [b"a,b\r\n1,2\r\n", b"c,a\r\n3,4\r\n"], b"c,a,b\r\n3,4,\r\n,1,2\r\n"),
    ],
)
def test_overlapping_runs_both_append(append, contents, expected):
    files = [StagedFile("f", None, append) for _ in contents]
    for staged, content in zip(files, contents, strict=True):
        staged.file.write(content)
        staged.prepare()
    for staged in reversed(files):
        with staged:
            staged.publish()
    assert (Path("f").read_bytes(), os.listdir()) == (expected, ["f"])


def test_a_run_appends_to_what_others_wrote_while_it_ran(serve):
    def meanwhile(asked):
        Path("all.jsonl").write_text('{"title": "Other"}\n')
        Path("all.csv").write_text("\ufefftitle\nOther\n")
        return page()

    crawl("site", "-o", "all.jsonl", "-o", "all.csv", host=serve({"/": meanwhile}).url)
    for records in (read_jsonl("all.jsonl"), csv.DictReader(Path("all.csv").read_text().splitlines())):
        assert [record["title"] for record in records] == ["Other", "A page"]


def test_a_killed_run_leaves_no_file(serve):
    site = serve({"/": page("/slow")})
    site.routes["/slow"] = site.hang
    with start_crawl("site", "-O", "p.jsonl", "-O", "p.rss", host=site.url) as process:
        wait_until(lambda: "/slow" in site.asked)
        process.kill()
    assert os.listdir() == []


def test_the_backup_keeps_its_group_and_is_replaced_only_on_publishing():
    others = [1] if os.geteuid() == 0 else [each for each in os.getgroups() if each != os.getegid()]
    group = need(others, "a second group")[0]
    save("f", ["one"], FileOptions(group=group, mode=0o640))
    save("f", ["two"], FileOptions(backup=True))
    with StagedFile("f", FileOptions(backup=True)) as abandoned:
        abandoned.prepare()
    found = {
        each.name: (each.read_text(), each.stat().st_gid, each.stat().st_mode & 0o777) for each in Path().iterdir()
    }
    assert found == {"Of": ("one", group, 0o640), "f": ("two", group, 0o640)}


def test_an_exception_in_a_sources_own_code_does_not_stop_its_other_files():
    class Faulty(Source):
        def fetch(self):
            self.data = Dataset(["title"], records=[["Figs"]])
            self.actions = {"own": [["a"]], "html": [["b", {"format_func": lambda row: row[5]}]], "wf": [["c"]]}

        def fmt_handler_own(self, file):
            raise KeyError(file)

    with pytest.raises(HarvestError, match=r"action own: KeyError.*failed to save b: IndexError"):
        Faulty().save()
    assert os.listdir() == ["c"]


def test_export_names_its_files_by_the_time_and_says_how_to_get_markdown(serve):
    site = serve({"/": page()})
    Crawler(site.url, state="state", delay=0).crawl()
    outputs = ["%(name)s-%(time)s.jsonl", "map.xml:sitemap", "p.json", "p.ntv", "f.json:jsonfeed"]
    export("state", *outputs)
    (file,) = Path().glob("*.jsonl")
    assert re.fullmatch(r"site-\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d\+00-00\.jsonl", file.name)
    assert read_jsonl(file) == json.loads(Path("p.json").read_text())
    assert all(f"{site.url}/" in Path(name).read_text() for name in ("map.xml", "p.ntv", "f.json"))
    assert "-a markdown=yes" in harvest("export", "state", "-O", "p.md", status=2).stderr


def test_a_crawl_and_its_export_tell_the_same_changes(serve):
    site = serve({"/": page("/a", "/b", text="Home"), "/a": page(text="Red figs are ripe"), "/b": page(text="Pears")})
    Path("c.ini").write_text("[actions]\natom = told.atom only=changes\nmd = site.md")

    seen = set()

    def night():
        crawl("site", "-s", "RETRY_ENABLED=0", host=site.url, state="state", config="c.ini")
        for only, file in (("changes", "again/told.atom"), (None, "again.md")):
            export("state", file, only=only)
        assert Path("again/told.atom").read_text() == Path("told.atom").read_text()
        assert Path("again.md").read_text() == Path("site.md").read_text()
        entries = [each for each in feedparser.parse("told.atom").entries if each.id not in seen]
        seen.update(each.id for each in entries)
        return {each.link.removeprefix(site.url): each for each in entries}

    night()
    site.routes |= {"/a": page(text="Green figs are ripe"), "/b": (500, {}, "")}
    second = night()
    assert second.keys() == {"/a", "/b"}
    assert re.search("<del>Red</del> <ins>Green</ins> figs", second["/a"].summary)
    assert "stopped answering" in second["/b"].summary
    assert not night()
    assert f"<{site.url}/a>\n\nGreen figs are ripe" in Path("site.md").read_text()


@pytest.mark.parametrize("can_link", [True, False])
def test_a_new_file_has_the_usual_mode_on_any_system(monkeypatch, can_link):
    if not can_link:
        monkeypatch.setattr("harvest.atomicfile._linkable_file", lambda folder: None)
    Path("usual").touch()
    with StagedFile("f") as staged:
        staged.file.write(b"figs")
        staged.prepare()
        # Another run on the same file must not take it for abandoned.
        StagedFile("f").discard()
        staged.publish()
    assert (Path("f").read_bytes(), sorted(os.listdir())) == (b"figs", ["f", "usual"])
    assert (os.stat("f").st_mode, os.stat("f").st_nlink) == (os.stat("usual").st_mode, 1)
