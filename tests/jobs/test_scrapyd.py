"""Deploying to a real Scrapyd, and running there."""

import json
import shutil
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

import feedparser
import pytest
from loopback import page, result_list
from pdfs import pdf
from programs import BIN, ROOT, children, command, free_port, harvest, need, read_jsonl, run, server, wait_until

OWN_CONFIG = """[options]
state = state/mine
[hit]
row_css = li
url_css = a
title_css = a
[actions]
rss = feeds/mine.rss
"""


class Scrapyd:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"

    def call(self, name, method="POST", **values):
        form = urlencode({"project": "harvest", **values})
        with urlopen(
            *((f"{self.url}/{name}.json", form.encode()) if method == "POST" else (f"{self.url}/{name}.json?{form}",))
        ) as answer:
            result = json.load(answer)
        assert result["status"] == "ok", result
        return result

    def schedule(self, spider, **arguments):
        return self.call("schedule", spider=spider, delay=0, **arguments)["jobid"]

    def last_line(self, job):
        (finished,) = wait_until(
            lambda: [each for each in self.call("listjobs", "GET")["finished"] if each["id"] == job]
        )
        with urlopen(self.url + finished["log_url"]) as log:
            return log.read().decode().splitlines()[-1]


@pytest.fixture(scope="module")
def scrapyd(tmp_path_factory):
    need((BIN / "scrapyd").exists(), "scrapyd")
    daemon, clone, port = tmp_path_factory.mktemp("daemon"), tmp_path_factory.mktemp("user") / "clone", free_port()
    shutil.copytree(ROOT, clone, symlinks=True, ignore=shutil.ignore_patterns(".*", "*.egg-info", "build", "feeds"))
    (clone / "configs/mine.ini").write_text(OWN_CONFIG)
    (clone / "scrapy.cfg").write_text((ROOT / "scrapy.cfg").read_text().replace("6800", str(port)))
    (daemon / "scrapyd.conf").write_text(
        f"[scrapyd]\nbind_address=127.0.0.1\nhttp_port={port}\npoll_interval=0.1\nitems_dir=items\n"
    )
    with server(command("scrapyd"), port, cwd=daemon):
        run(command("scrapyd-deploy"), cwd=clone)
        yield Scrapyd(port)
    assert not {"feeds", "state"} & {each.name for each in daemon.iterdir()}


def test_the_spiders_run_from_the_egg(scrapyd, serve):
    site = serve({"/": result_list([1, 2]), "/cgit": (ROOT / "tests/pages/cgit.html").read_text()})
    home = f"HARVEST_DIR={Path.cwd()}"
    assert {"feed", "merge", "search", "site", "mine"} <= {*scrapyd.call("listspiders", "GET")["spiders"]}
    jobs = [
        scrapyd.schedule("site", host=site.url, config="example-site", sitemap="no", state="state/site", setting=home),
        scrapyd.schedule("search", config="mine", search_url=site.url, setting=home),
        scrapyd.schedule("search", config="cgit", search_url=f"{site.url}/cgit", query="prune", max=2),
    ]
    assert all("outcome: done" in scrapyd.last_line(job) for job in jobs)
    assert read_jsonl("feeds/example-site.jsonl")[0]["stems"]["hit"] == 2
    assert len(feedparser.parse("feeds/mine.rss").entries) == 2
    assert sorted(each.name for each in Path("state").iterdir()) == ["mine", "site"]
    assert "done: 2 hits" in scrapyd.last_line(scrapyd.schedule("feed", url=Path("feeds/mine.rss").absolute()))


def test_a_worker_reads_from_the_egg(scrapyd, serve):
    site = serve({"/": page("/a.pdf", "/last"), "/a.pdf": (200, {"Content-Type": "application/pdf"}, pdf("Figs"))})
    workers = []

    def note_workers(asked):
        workers.extend(each for job in scrapyd.call("listjobs", "GET")["running"] for each in children(job["pid"]))
        return page()

    site.routes["/last"] = note_workers
    job = scrapyd.schedule("site", host=site.url, pdf="yes", concurrency=1, state=Path("state").absolute())
    assert "outcome: done" in scrapyd.last_line(job)
    assert workers
    assert '"text":"Figs"' in harvest("export", "state", "-O-:jsonl").stdout


def test_a_relative_path_is_refused(scrapyd, serve):
    line = scrapyd.last_line(scrapyd.schedule("site", host=serve().url, state="state"))
    assert "outcome: failed: state: state would land in Scrapyd's own folder" in line


def test_a_cancelled_job_says_so_and_can_be_resumed(scrapyd, serve):
    site = serve({"/": page("/slow")})
    site.routes["/slow"] = site.hang
    arguments = {"host": site.url, "state": Path("state").absolute()}
    job = scrapyd.schedule("site", **arguments)
    wait_until(lambda: "/slow" in site.asked)
    scrapyd.call("cancel", job=job)
    assert "outcome: failed: stopped before the end" in scrapyd.last_line(job)
    site.routes["/slow"] = page()
    assert "done: 2 pages" in scrapyd.last_line(scrapyd.schedule("site", **arguments))
    assert site.asked.count("/") == 1
