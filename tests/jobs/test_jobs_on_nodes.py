"""harvest run --scrapyd, with real nodes."""

import os
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import feedparser
import pytest
from loopback import page, result_list
from programs import BIN, command, free_port, harvest, need, server, wait_until
from scheduling import Inbox, listing_job, site_job, start_run, statuses


@contextmanager
def scrapyd(folder, port, more=""):
    need((BIN / "scrapyd").exists(), "scrapyd")
    folder.mkdir(exist_ok=True)
    settings = f"bind_address=127.0.0.1\nhttp_port={port}\npoll_interval=0.1\njobs_to_keep=1\n{more}"
    (folder / "scrapyd.conf").write_text(f"[scrapyd]\n{settings}")
    with server(command("scrapyd"), port, cwd=folder):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with scrapyd(tmp_path_factory.mktemp("node"), free_port()) as url:
        yield url


def test_a_job_stays_with_its_node_when_one_is_down(node, serve, tmp_path):
    news, site, inbox = serve({"*": result_list([1])}), serve({"/": page(text="quince")}), Inbox(serve)
    listing_job("news", news.url, f"notify = {inbox.url}\nnotify_on = new")
    site_job("site", site.url, f"report = feeds/site.html\nindex = yes\nnotify = {inbox.url}")
    second = f"http://127.0.0.1:{(port := free_port())}"
    call = (
        "run",
        "--scrapyd",
        node,
        "--scrapyd",
        second.replace("//", "//me:p%40ss@"),
        "--scrapyd-dir",
        tmp_path / "far",
    )

    with scrapyd(tmp_path / "second", port, "username=me\npassword=p@ss"):
        assert harvest(*call).stderr == ""
    assert {name: job["node"] for name, job in statuses().items()} == {"news": node, "site": second}
    assert len(feedparser.parse("far/feeds/news.atom").entries) == 1 and Path("far/feeds/site.html").exists()
    assert site.url in harvest("query", "far/state/site", "quince").stdout
    assert "outcome: done: 1 hit" in Path(statuses()["news"]["log"]).read_text()
    assert "news.atom" in Path("feeds/feeds.opml").read_text() and not Path("state").exists()

    listing_job("later", serve({"/": (404, {}, "")}).url)
    news.routes["*"] = result_list([2, 1])
    complaints = harvest(*call, "--force", status=1).stderr
    jobs = statuses(1)
    assert f"the node {second} does not answer" in jobs["site"]["error"] and "p%40ss" not in complaints
    assert jobs["later"]["node"] == node and "404" in jobs["later"]["error"]
    assert jobs["news"]["outcome"] == "done" and site.asked == ["/"]
    assert sorted(inbox.titles) == ["news has 1 new hit", "news has 1 new hit", "site failed"]

    assert f"its state is on the node {second}" in harvest("run", "site", status=1).stderr
    harvest("run", "site", "--move")
    assert statuses(1)["site"]["node"] is None and inbox.titles[-1] == "site has recovered"


def test_the_next_call_picks_up_the_job_of_a_killed_one(node, serve):
    go_on, inbox = threading.Event(), Inbox(serve)
    site = serve({"/": lambda asked: go_on.wait(60) and result_list([1])})
    listing_job("news", site.url, f"notify = {inbox.url}\nnotify_on = new")
    with start_run("--scrapyd", node) as call:
        wait_until(lambda: site.asked)
        call.kill()
    go_on.set()
    harvest("run", "--scrapyd", node)
    assert site.asked == ["/"] and inbox.titles == ["news has 1 new hit"]
    assert statuses()["news"]["outcome"] == "done"


def test_a_node_that_was_started_with_a_settings_module(serve, tmp_path, monkeypatch):
    listing_job("news", serve({"*": result_list([1])}).url)
    (tmp_path / "shop_settings.py").write_text("")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    for module, status in (("harvest.settings", 0), ("shop_settings", 1)):
        with ExitStack() as stack:
            with monkeypatch.context() as patch:
                patch.setenv("SCRAPY_SETTINGS_MODULE", module)
                url = stack.enter_context(scrapyd(tmp_path / module.replace("_", "-"), free_port()))
            said = harvest("run", "news", "--move", "--scrapyd", url, status=status).stderr
        assert ("SCRAPY_SETTINGS_MODULE" in said) == bool(status)
    assert len(feedparser.parse("feeds/news.atom").entries) == 1


def test_a_job_that_hangs_is_cancelled(node, serve):
    site = serve()
    site.routes["/"] = site.hang
    listing_job("hangs", site.url, "timeout = 3s")
    assert "stopped after its timeout of 3s" in harvest("run", "--scrapyd", node, status=1).stderr
