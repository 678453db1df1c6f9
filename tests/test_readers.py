"""Reading pages in worker processes."""

import os
import signal
from pathlib import Path

import pytest
from loopback import page, web_of_pages
from pdfs import pdf
from programs import start_crawl, wait_until

from harvest import Crawler
from harvest.components import readers


def children(process_id):
    files = Path(f"/proc/{process_id}/task").glob("*/children")
    return [int(each) for file in files for each in file.read_text().split()]


def crawl(site, **arguments):
    records = Crawler(site.url, delay=0, **arguments).crawl().values()
    return [record | {"load_time": 0, "bytes_per_second": 0} for record in records]


@pytest.fixture
def in_workers(monkeypatch):
    monkeypatch.setattr(readers, "MAX_SIZE_IN_THREAD", 0)


def test_workers_give_the_same_records_in_the_same_order(serve, in_workers):
    site, seen, others = serve(web_of_pages(40)), set(), set(children(os.getpid()))
    alone = crawl(site, settings={"HARVEST_WORKERS": 0})
    site.before_answer = lambda asked: seen.update(children(os.getpid()))
    assert crawl(site) == alone
    assert seen - others
    assert set(children(os.getpid())) == others


def test_a_small_crawl_starts_none(serve):
    site, seen = serve(web_of_pages(10)), set()
    site.before_answer = lambda asked: seen.update(children(os.getpid()))
    crawl(site)
    assert seen == set(children(os.getpid()))


def test_a_worker_that_dies_costs_one_error_at_most(serve, in_workers):
    site = serve(web_of_pages(40) | {"/0": page()})
    others = set(children(os.getpid()))
    site.routes["/39"] = lambda asked: os.kill(min(set(children(os.getpid())) - others), signal.SIGKILL) or page()
    kinds = [record["kind"] for record in crawl(site)]
    assert kinds.count("error") <= 1
    assert kinds.count("page") >= 38


def test_no_worker_outlives_a_killed_crawl(serve):
    site = serve({"/": page("/a.pdf", "/slow"), "/a.pdf": (200, {"Content-Type": "application/pdf"}, pdf("Figs"))})
    site.routes["/slow"] = site.hang
    with start_crawl("site", host=site.url, pdf="yes") as process:
        (worker,) = wait_until(lambda: children(process.pid))
        process.kill()
    status = Path(f"/proc/{worker}/status")
    wait_until(lambda: not status.exists() or "zombie" in status.read_text())


def test_a_pdf_is_a_file_with_text_or_a_reason(serve):
    kind = {"Content-Type": "application/pdf"}
    site = serve({"/": page("/a", "/b"), "/a": (200, kind, pdf("Ripe figs", title="Figs")), "/b": (200, kind, b"%PDF")})
    _, good, broken = crawl(site, pdf=True)
    assert (good["kind"], good["title"], good["text"], good["stems"]["fig"]) == ("file", "Figs", "Ripe figs", 2)
    assert (broken["kind"], broken["error"]) == ("file", "the PDF is broken")
    assert crawl(site)[1]["text"] is None
