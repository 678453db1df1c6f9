"""Reading pages in worker processes."""

import os
import signal
from pathlib import Path

import pytest
from jupyter_client.manager import run_kernel
from loopback import page, web_of_pages
from pdfs import pdf
from programs import children, start_crawl, wait_until

from harvest import Crawler, HarvestError
from harvest.components import ordering, readers
from harvest.extract import stems
from harvest.parallel import Workers


def crawl(site, **arguments):
    records = Crawler(site.url, delay=0, **arguments).crawl().values()
    return [record | {"load_time": 0, "bytes_per_second": 0} for record in records]


@pytest.fixture(autouse=True)
def _no_answer_is_slow(monkeypatch):
    monkeypatch.setattr(ordering, "PATIENCE", 60)


@pytest.fixture
def in_workers(monkeypatch):
    monkeypatch.setattr(readers, "MAX_SIZE_IN_LOOP", 0)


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


def test_what_a_dying_worker_was_reading_is_stale(serve, in_workers, monkeypatch):
    kind = {"Content-Type": "application/pdf"}
    site = serve({"/": page("/a", "/b"), "/a": page(text="Figs"), "/b": (200, kind, pdf("Figs") + b" ")})
    crawl(site, state="state", pdf=True)
    # Other bytes, so that the answers are no 304s.
    site.routes |= {"/a": page(text="Figs") + "\n", "/b": (200, kind, pdf("Figs") + b"\n")}
    with monkeypatch.context() as patch:
        read = readers.read
        patch.setattr(readers, "read", lambda *job: read(*job) if job[1].endswith("/") else os._exit(1))
        with pytest.raises(HarvestError, match="HTTP 200, but its reader died"):
            crawl(site, state="state", pdf=True)
        _, *lost = crawl(site, state="state", pdf=True, max_loss=100)
    assert [(each["change"], each["text"], each["cause"]) for each in lost] == [("stale", "Figs", "reader_died")] * 2
    assert [each["change"] for each in crawl(site, state="state", pdf=True)] == ["unchanged"] * 3


def test_the_stemmer_is_loaded_before_a_fork(serve, monkeypatch):
    events, load = [], stems._stem_function
    monkeypatch.setattr(stems, "_stem_function", lambda name: events.append("load") or load(name))
    monkeypatch.setattr(readers, "Workers", lambda *given: events.append("fork") or Workers(*given))
    monkeypatch.setattr(readers, "MAX_SIZE_IN_LOOP", 0)
    crawl(serve({"/": page(text="figs")}))
    assert events == ["load", "fork"]


def test_no_worker_outlives_a_killed_crawl(serve):
    site = serve({"/": page("/a.pdf", "/slow"), "/a.pdf": (200, {"Content-Type": "application/pdf"}, pdf("Figs"))})
    site.routes["/slow"] = site.hang
    with start_crawl("site", host=site.url, pdf="yes") as process:
        worker_id, *_ = wait_until(lambda: children(process.pid))
        process.kill()
    status = Path(f"/proc/{worker_id}/status")
    wait_until(lambda: not status.exists() or "zombie" in status.read_text())


def test_workers_start_once_reading_holds_the_crawl_up(serve):
    text = " ".join(f"<b>word{number}ing</b>" for number in range(10_000))
    site = serve({"/": page(*(f"/{number}" for number in range(40))), "*": lambda asked: page(text=asked.path + text)})
    seen, others = set(), set(children(os.getpid()))
    alone = crawl(site, settings={"HARVEST_WORKERS": 0})
    site.before_answer = lambda asked: seen.update(children(os.getpid()))
    assert crawl(site, settings={"HARVEST_WORKERS": 2}) == alone
    assert 1 <= len(seen - others) <= 2


def test_a_worker_reads_in_a_notebook(serve, monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    site = serve({"/": page("/a.pdf", "/last"), "/a.pdf": (200, {"Content-Type": "application/pdf"}, pdf("Figs"))})
    cell = f"""
from harvest import Crawler
crawler = Crawler("{site.url}", pdf=True, delay=0, concurrency=1, settings={{"HARVEST_WORKERS": 1}})
print([records["{site.url}/a.pdf"].text for records in (crawler.crawl(), await crawler.crawl_async())])
"""
    messages, workers = [], []
    with run_kernel() as kernel:
        process_id = kernel.parent.provisioner.pid
        site.routes["/last"] = lambda asked: workers.append(len(children(process_id))) or page()
        kernel.execute_interactive(cell, timeout=120, output_hook=messages.append)
        assert (workers, children(process_id)) == ([1, 1], [])
    shown = (each["content"] for each in messages if each["msg_type"] in {"stream", "error"})
    assert "".join(each.get("text") or str(each) for each in shown) == "['Figs', 'Figs']\n"


def test_a_pdf_is_a_file_with_text_or_a_reason(serve):
    kind = {"Content-Type": "application/pdf"}
    site = serve({"/": page("/a", "/b"), "/a": (200, kind, pdf("Ripe figs", title="Figs")), "/b": (200, kind, b"%PDF")})
    _, good, broken = crawl(site, pdf=True)
    assert (good["kind"], good["title"], good["text"], good["stems"]["fig"]) == ("file", "Figs", "Ripe figs", 2)
    assert (broken["kind"], broken["error"]) == ("file", "the PDF is broken")
    assert crawl(site)[1]["text"] is None
