"""What counts as a change."""

import secrets
import time
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
from loopback import page
from planning import night

PATHS = [f"/{name}" for name in "abcdefgh"]


def site(extra="", **own):
    """`extra` stands on every page, and may be a function of its path."""

    def answer(path):
        text = own.get(path[1:], f"The trees of row {path} are old. They bear well.")
        return page(text=text) + (extra(path) if callable(extra) else extra) + "<p>Orchard Ltd"

    return {"/": page(*PATHS), "*": (200, {"Content-Type": "image/gif"}, "x")} | dict.fromkeys(PATHS, answer)


def clock(days):
    return f"<p>It is {datetime.now(UTC) + timedelta(days=days, hours=2):%H:%M, %d %B %Y}.</p>"


numbers = count(7)
RESTLESS = {
    "token": lambda path: f'<a href="/a?csrf_token={secrets.token_urlsafe(8)}">More</a> {secrets.token_hex(16)}1a2',
    "pixel": lambda path: f'<img src="/pixel.gif?page={path}&{int(time.time()) + next(numbers)}">',
    "timing": lambda path: f"<p>Generated in 0.{next(numbers)} s</p>",
    "age": lambda path: f"<p>Edited {next(numbers)} minutes ago</p>",
    "sidebar": lambda path: f"<aside><a href=/{'abc'[next(numbers) % 3]}>Tip {next(numbers)}</a></aside>",
    "box": lambda path: f"<div>You are visitor {next(numbers)}</div>",
}


@pytest.mark.parametrize("kind", RESTLESS)
def test_what_differs_on_every_visit_is_no_change(kind):
    night(site(RESTLESS[kind]))
    assert night(site(RESTLESS[kind])).changes() == {}
    third = night(site(RESTLESS[kind], c="The trees of row /c are young and strong. They bear well."))
    assert third.changes() == {"/c": "changed"}
    assert third["/c"].diff == {"added": ["young and strong."], "removed": ["old."]}


def test_a_clock_is_no_change_but_opening_hours_are():
    night(site(clock(-1), a="Open at 09:00"))
    assert night(site(clock(0), a="Open at 10:00")).changes() == {"/a": "changed"}


@pytest.mark.parametrize("line", ["The timeout is {} seconds", "Answers are cached for {} s", "Timeout: {} ms"])
def test_a_duration_in_the_content_is_no_timing(line):
    night(site(a=line.format(30)))
    assert night(site(a=line.format(60))).changes() == {"/a": "changed"}


def test_a_clock_without_a_date_is_known_by_how_far_it_has_gone(monkeypatch):
    for moment, clock, opening in (("01T03:00", "23:45", "09:00"), ("02T03:20", "00:05", "09:30")):
        monkeypatch.setattr("harvest.crawl.answers.timestamp", lambda moment=moment: f"2026-01-{moment}:00+00:00")
        records = night(site(a=f"Server time: {clock}", b=f"Open at {opening}"))
    assert records.changes() == {"/b": "changed"}


def test_a_box_that_rotates_by_the_day_is_no_change():
    night(site("<div>Tip: prune in the winter</div>"))
    second = night(site("<div>Tip: pick before the frost</div>", b="Felled."))
    assert second.changes() == {"/b": "changed"}
    assert second["/b"].diff["added"] == ["Felled."]
    assert set(second) == {"/", *PATHS}


def test_a_common_line_that_changes_on_one_page_is_a_change():
    night(site("<div>This tree is for sale</div>"))
    second = night(site(lambda path: f"<div>This tree is {'sold' if path == '/d' else 'for sale'}</div>"))
    assert second.changes() == {"/d": "changed"}


def test_a_price_that_changes_on_every_page_is_a_change():
    night(site("<div>5 EUR</div>"))
    assert night(site("<div>6 EUR</div>")).changes() == dict.fromkeys(PATHS, "changed")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("<a href=/a>Prices</a>", "<a href=/b>Prices</a>"),
        ("<img src=/old.gif>", "<img src=/new.gif>"),
        ("<title>Figs</title>", "<title>Plums</title>"),
        ("<p>One", "<p>One<p>Two"),
        ("", "<meta name=robots content=noindex>"),
    ],
)
def test_what_a_reader_would_see(before, after):
    night(site() | {"/h": before})
    assert night(site() | {"/h": after})["/h"].change == "changed"


def test_rewrapped_source_is_no_change():
    night(site(a="One two\nthree"))
    assert night(site(a="One\ntwo three")).changes() == {}


def test_a_page_is_newly_stale_once():
    night(site())
    nights = [night(site() | {"/a": (500, {}, "")})["/a"] for _ in range(2)]
    assert [(each.change, each.is_newly_stale) for each in nights] == [("stale", True), ("stale", False)]
    assert night(site())["/a"].change == "unchanged"


def test_changes_within_one_second_have_times_of_their_own():
    times = [night({"/": page(text=f"The {fruit} are ripe")})["/"].changed_at for fruit in ("figs", "plums", "pears")]
    assert times == sorted(set(times))
