"""Several workers on one crawl."""

import time
from collections import Counter

import pytest
from loopback import page, redirect, web_of_pages
from programs import crawl, free_port, harvest, program, read_jsonl, server, start_crawl, wait_until

from harvest import Crawler


def urls(file):
    return Counter(record["url"] for record in read_jsonl(file))


@pytest.fixture
def workers(serve, redis_url):
    """Starts two workers, and has the site wait until both are there."""
    import redis

    site = serve(web_of_pages(300))
    client = redis.Redis.from_url(redis_url)

    def both_have_joined():
        return any(client.zcard(key) == 2 for key in client.keys("*:workers"))

    def start(**arguments):
        site.log.clear()
        site.most_at_once = 0
        site.before_answer = lambda asked: wait_until(both_have_joined) if asked.path == "/" else time.sleep(0.01)
        flags = "-s", "HARVEST_LEASE_TIMEOUT=4"
        return [
            start_crawl("site", *flags, "-O", f"{name}.jsonl", host=site.url, redis=redis_url, **arguments)
            for name in "ab"
        ]

    return site, start


def finish(process):
    assert "outcome: done" in process.communicate(timeout=100)[1]


def test_workers_share_max_and_the_limit_for_the_host(workers, redis_url):
    site, start = workers
    alone = Counter(list(Crawler(site.url, max=120, concurrency=4, delay=0).crawl()))
    for process in start(max=120, concurrency=4):
        finish(process)
    harvest("export", redis_url, "-O", "c.jsonl")
    assert urls("a.jsonl") == urls("b.jsonl") == urls("c.jsonl") == alone
    assert len(site.asked) == len(alone)
    # Each worker reads robots.txt for itself.
    assert (len(site.log) - len(site.asked), site.most_at_once <= 4) == (2, True)


def test_workers_share_the_delay(workers):
    site, start = workers
    for process in start(max=12, delay=0.2):
        finish(process)
    assert site.log[-1].time - site.log[0].time > 0.2 * (len(site.log) - 2)


def test_a_killed_worker_loses_and_doubles_nothing(workers):
    site, start = workers
    victim, survivor = start(max=0, concurrency=4)
    wait_until(lambda: len(site.log) > 100)
    victim.kill()
    victim.communicate()
    finish(survivor)
    assert urls("b.jsonl") == Counter(site.url + path for path in site.routes)


def test_the_next_night_is_a_new_crawl_and_the_last_good_one_outlasts_a_bad_one(serve, redis_url):
    site = serve(web_of_pages(5))
    for night, limit in enumerate((0, 50), 1):
        crawl("site", "-O", "p.jsonl", host=site.url, redis=redis_url, max=limit)
        assert (len(site.asked), len(urls("p.jsonl"))) == (6 * night, 6)
    site.routes["/"] = 404, {}, ""
    crawl("site", host=site.url, redis=redis_url, status=1)
    harvest("export", redis_url, "-O", "last.jsonl")
    assert urls("last.jsonl") == urls("p.jsonl")
    harvest("clear", redis_url)
    assert "holds no crawl" in harvest("export", redis_url, "-O", "last.jsonl", status=2).stderr


def test_a_worker_with_other_arguments_cannot_join(serve, redis_url):
    site = serve()
    site.routes["/"] = site.hang
    with start_crawl("site", host=site.url, redis=redis_url) as first:
        wait_until(lambda: site.asked)
        assert "another max" in crawl("site", host=site.url, redis=redis_url, max=3, status=2).stderr
        first.kill()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--maxmemory", "9mb", "--maxmemory-policy", "allkeys-random"), "noeviction"),
        (("--cluster-enabled", "yes"), "cluster"),
    ],
)
def test_a_redis_that_could_lose_a_part_is_refused(serve, flags, cause):
    port, site = free_port(), serve({"/": page()})
    words = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--cluster-port", str(free_port())]
    with server([*words, "--save", "", *flags], port):
        assert cause in crawl("site", host=site.url, redis=f"redis://127.0.0.1:{port}", status=2).stderr
    assert not site.log


def test_a_followed_redirect_is_no_record_of_a_later_crawl_either(serve, redis_url):
    site = serve({"/": page("/old"), "/old": redirect("/new"), "/new": page(text="New")})
    for _ in range(2):
        assert list(Crawler(site.url, delay=0, redis=redis_url).crawl()) == [f"{site.url}/", f"{site.url}/new"]


def test_a_missing_redis_is_named_without_its_password(serve):
    error = crawl("site", host=serve().url, redis=f"redis://:hunter2@127.0.0.1:{free_port()}", status=1).stderr
    assert "Redis at 127.0.0.1" in error
    assert "hunter2" not in error
