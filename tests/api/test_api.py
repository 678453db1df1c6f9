import asyncio
import logging
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from loopback import page, web_of_pages

from harvest import Crawler, HarvestError

HOME = "http://site.invalid/"
PAGES = {HOME: page("/a", "/gone", title="Home"), f"{HOME}a": page(text="pears")}


def test_ua_stands_in_for_the_network():
    records = Crawler(host=HOME, ua=PAGES).crawl()
    assert (records[HOME].title, records[f"{HOME}a"].stems["pear"], records[f"{HOME}gone"].status) == ("Home", 1, 404)


def test_a_callback_runs_in_the_callers_thread_and_nothing_is_kept():
    threads = []
    assert Crawler(HOME, ua=PAGES.get, callback=lambda url, record: threads.append(threading.get_ident())).crawl() == {}
    assert threads == [threading.get_ident()] * 3


def test_a_callbacks_exception_reaches_the_caller_and_stops_the_crawl(serve):
    site = serve(web_of_pages(500))
    with pytest.raises(ZeroDivisionError):
        Crawler(site.url, max=0, delay=0, callback=lambda url, record: 1 / 0).crawl()
    assert len(site.asked) < 50


def test_calls_work_from_threads_and_inside_a_loop():
    crawler = Crawler(HOME, ua=PAGES)

    async def in_a_loop():
        return [crawler.crawl(), *await asyncio.gather(crawler.crawl_async(), crawler.crawl_async())]

    with ThreadPoolExecutor() as pool:
        results = [*pool.map(lambda _: crawler.crawl(), range(3)), *pool.submit(asyncio.run, in_a_loop()).result()]
    assert [len(each) for each in results] == [3] * 6


def test_logging_signals_and_the_disk_are_left_alone(tmp_path):
    def surroundings():
        return logging.root.handlers[:], logging.root.level, signal.getsignal(signal.SIGINT), list(tmp_path.iterdir())

    before = surroundings()
    data = Crawler(HOME, ua=PAGES).dataset()
    assert surroundings() == before
    assert (len(data.records), data.wk_names["title"]) == (3, "title")


def test_a_bad_argument_is_raised_at_once():
    with pytest.raises(HarvestError, match="did you mean scope"):
        Crawler(HOME, scop="site")
