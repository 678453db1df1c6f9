"""One suite for the SQLite and the Redis frontier."""

import random
import sqlite3
from contextlib import ExitStack, closing

import pytest

from harvest import HarvestError
from harvest.config.runconfig import RunConfig
from harvest.crawl.frontier import EXTRA, LINKED, URGENT, Visit
from harvest.crawl.snapshot import Snapshot
from harvest.items import Resource
from harvest.storage import sqlite_frontier
from harvest.storage.redis_frontier import RedisFrontier
from harvest.storage.runs import Run


@pytest.fixture(params=["sqlite", "redis"])
def reopen(request, tmp_path):
    """Gives a frontier, after closing the one before it as a dying process would."""
    redis_url = request.getfixturevalue("redis_url") if request.param == "redis" else None
    with ExitStack() as stack:

        def open_frontier(max_pages=0, window=1, name="a"):
            stack.close()
            arguments = {"max": max_pages, "render": None}
            if redis_url:
                shared = RedisFrontier(redis_url, name, arguments, window=window, concurrency=window, patience=60)
                return stack.enter_context(closing(shared))
            return stack.enter_context(Run.open(tmp_path / name, name, arguments, RunConfig())).frontier(
                max_pages, window
            )

        yield open_frontier


def visit(url, *votes, kind="page"):
    return Visit(list(votes), f"from {url}", Snapshot(Resource.blank(url, 0, kind=kind)), kind == "page")


def drain(frontier, visits, chance=None):
    """The URLs in the order of their leases. With `chance`, the answers arrive in any order."""
    order, under_way = [], []
    while not frontier.is_drained():
        while lease := frontier.lease():
            order.append(lease.url)
            under_way.append(lease)
        lease = under_way.pop(chance.randrange(len(under_way)) if chance else 0)
        assert frontier.finish(lease, visits.get(lease.url) or visit(lease.url))
    return order


def test_most_votes_first_and_then_first_seen(reopen):
    frontier = reopen()
    frontier.add([("a", 1, LINKED)], "")
    visits = {"a": visit("a", ("b", 1, LINKED), ("c", 1, LINKED), ("d", 2, LINKED), ("e", 1, LINKED))}
    visits["d"] = visit("d", ("e", 1, LINKED), ("a", 9, LINKED))
    assert drain(frontier, visits) == ["a", "d", "e", "b", "c"]


def test_only_pages_count_towards_max(reopen):
    frontier = reopen(max_pages=2, window=4)
    frontier.add([("a", 1, LINKED)], "")
    votes = ("gone", 3, LINKED), ("b", 2, LINKED), ("c", 1, LINKED), ("image", 1, EXTRA)
    assert sorted(drain(frontier, {"a": visit("a", *votes), "gone": visit("gone", kind="error")})) == [
        "a",
        "b",
        "gone",
        "image",
    ]
    assert frontier.waiting()


def test_the_order_of_answers_does_not_change_the_order_of_leases(reopen):
    links = random.Random(0)
    visits = {str(n): visit(str(n), *((str(links.randrange(200)), 1, LINKED) for _ in range(5))) for n in range(200)}
    orders = []
    for seed in range(4):
        frontier = reopen(max_pages=60, window=8, name=f"crawl{seed}")
        frontier.add([("0", 1, LINKED)], "")
        orders.append(drain(frontier, visits, random.Random(seed)))
    assert len(orders[0]) == 60
    assert all(order == orders[0] for order in orders)


def test_a_successor_gets_the_open_leases_and_the_finished_records(reopen):
    frontier = reopen(max_pages=9, window=2)
    frontier.add([("a", 2, LINKED), ("b", 1, LINKED)], "start")
    first, second = frontier.lease(), frontier.lease()
    frontier.finish(second, visit("b", ("c", 1, LINKED)))
    frontier.note("home", "a")

    frontier = reopen(max_pages=9, window=2)
    assert [snapshot.record.url for snapshot in frontier.records_of_others()] == ["b"]
    assert drain(frontier, {}) == [first.url, "c"]
    assert frontier.recall("home") == "a"


def stored_urls(folder):
    """What would be there after a kill."""
    with closing(sqlite3.connect(folder / "crawl.sqlite")) as database:
        return [url for (url,) in database.execute("SELECT url FROM records ORDER BY id")]


@pytest.mark.parametrize("occasion", ["lease", "keep_alive", "close"])
def test_sqlite_commits_visits_before_the_next_lease_or_a_moment_later(tmp_path, occasion):
    with Run.open(tmp_path, "a", {}, RunConfig()) as run:
        frontier = run.frontier(0, 2)
        frontier.add([("a", 2, LINKED), ("b", 1, LINKED)], "")
        for lease in frontier.lease(), frontier.lease():
            frontier.finish(lease, visit(lease.url, ("c", 1, LINKED)))
        getattr(frontier, occasion)()
        assert stored_urls(tmp_path) == ["a", "b"]


def test_a_visit_that_cannot_be_stored_leaves_a_run_that_resumes_whole(tmp_path):
    with Run.open(tmp_path, "a", {}, RunConfig()) as run:
        frontier = run.frontier(0, 3)
        frontier.add([("a", 3, LINKED), ("b", 2, LINKED), ("c", 1, LINKED)], "")
        a, b, c = frontier.lease(), frontier.lease(), frontier.lease()
        frontier.finish(a, visit("a", ("d", 1, LINKED)))
        unfit = visit("b")
        unfit.snapshot.record["odd"] = {1: 2}
        with pytest.raises(HarvestError, match="cannot be stored"):
            frontier.finish(b, unfit)
        assert not frontier.finish(c, visit("c"))
        frontier.abandon()
        frontier.close()
    with Run.open(tmp_path, "a", {}, RunConfig()) as run, closing(run.frontier(0, 3)) as frontier:
        assert run.is_resumed
        drain(frontier, {"a": visit("a", ("d", 1, LINKED))})
    assert stored_urls(tmp_path) == ["a", "b", "c", "d"]


@pytest.mark.parametrize(
    ("max_pages", "first"), [(0, ["redirected", "hub", "early"]), (99, ["redirected", "hub", "twice"])]
)
def test_only_a_large_uncapped_crawl_ranks_by_a_sample(monkeypatch, max_pages, first):
    monkeypatch.setattr(sqlite_frontier, "MAX_EXACT_RANKING", 10)
    voters = [str(number) for number in range(sqlite_frontier.VOTE_SAMPLING + 1)]
    visits = {url: visit(url, ("hub", 1, LINKED)) for url in voters}
    visits["1"].votes += [("twice", 2, LINKED), ("new", 1, LINKED), ("image", 1, LINKED)]
    visits[voters[-1]].votes.append(("redirected", URGENT, LINKED))
    with closing(sqlite_frontier.SqliteFrontier(max_pages, 1)) as frontier:
        waiting = [(url, 1, LINKED) for url in ("early", "twice", "hub", "redirected")]
        frontier.add([*((url, 99, LINKED) for url in voters), *waiting, ("image", 0, EXTRA)], "")
        roles = {}
        while lease := frontier.lease():
            roles[lease.url] = lease.role
            frontier.finish(lease, visits.get(lease.url) or visit(lease.url))
    assert list(roles)[len(voters) :][:3] == first
    assert (roles["new"], roles["image"]) == (LINKED, LINKED)
