"""Answers are judged in the order of their requests."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harvest.components import ordering


async def judged(arrivals, pauses, missing=()):
    """The order in which the answers get their turns. After each arrival the loop runs for so many rounds."""
    order, turns, tasks = ordering.AnswerOrder(), [], []

    async def answer(key):
        await order.wait_for_turn(key)
        turns.append(key)
        order.leave(key)

    for key in sorted([*arrivals, *missing]):
        order.enter(key)
    for key, pause in zip(arrivals, pauses, strict=True):
        tasks.append(asyncio.create_task(answer(key)))
        for _ in range(pause):
            await asyncio.sleep(0)
    await asyncio.gather(*tasks)
    for key in missing:
        await answer(key)
    return turns


@given(st.permutations(range(8)), st.lists(st.integers(0, 3), min_size=8, max_size=8))
def test_however_they_arrive(arrivals, pauses):
    assert asyncio.run(judged(arrivals, pauses)) == list(range(8))


def test_a_slow_answer_loses_its_place_and_the_others_keep_theirs(monkeypatch):
    monkeypatch.setattr(ordering, "PATIENCE", 0.01)
    assert asyncio.run(judged([4, 1, 3], [0, 0, 0], missing=[0, 2])) == [1, 3, 4, 0, 2]


@pytest.mark.parametrize(("is_judged", "expected"), [(True, ["read slowly", "quick"]), (False, ["quick"])])
def test_an_answer_keeps_its_place_only_while_it_is_being_read(monkeypatch, is_judged, expected):
    monkeypatch.setattr(ordering, "PATIENCE", 0.01)
    order, turns = ordering.AnswerOrder(), []

    async def answer(key, seconds, is_judged=True):
        order.enter(key)
        with order.reading(key):
            await asyncio.sleep(seconds)
        if is_judged:
            await order.wait_for_turn(key)
            turns.append(key)
            order.leave(key)

    async def both():
        await asyncio.gather(answer("read slowly", 0.1, is_judged), answer("quick", 0))

    asyncio.run(both())
    assert turns == expected
