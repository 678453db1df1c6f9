"""Answers are judged in the order of their requests, so that timing does not decide which of two copies came first."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile

# A slower answer loses its place.
PATIENCE = 1.0


class AnswerOrder:
    """Gives each request's answer its turn. The caller must not await anything between that turn and `leave`."""

    def __init__(self) -> None:
        self._turns: dict[object, asyncio.Future[None] | None] = {}  # None until the answer has come
        self._being_read: set[object] = set()

    def enter(self, key: object) -> None:
        self._turns[key] = None

    @contextmanager
    def reading(self, key: object) -> Iterator[None]:
        """Meanwhile the answer keeps its place, so that the order does not depend on who reads it."""
        self._being_read.add(key)
        try:
            yield
        finally:
            self._being_read.remove(key)

    async def wait_for_turn(self, key: object) -> None:
        if key not in self._turns or next(iter(self._turns)) is key:
            return
        loop = asyncio.get_running_loop()
        self._turns[key] = turn = loop.create_future()
        timer = loop.call_later(PATIENCE, self._pass_slow_answers, key, turn)
        try:
            await turn
        finally:
            timer.cancel()

    def leave(self, key: object) -> None:
        self._turns.pop(key, None)
        self._wake_those_in_front()

    def _pass_slow_answers(self, key: object, turn: asyncio.Future[None]) -> None:
        if turn.done():
            return
        for earlier in list(takewhile(lambda each: each is not key, self._turns)):
            if not self._turns[earlier] and earlier not in self._being_read:
                del self._turns[earlier]
        self._wake_those_in_front()
        turn.get_loop().call_later(PATIENCE, self._pass_slow_answers, key, turn)

    def _wake_those_in_front(self) -> None:
        """All at once: they then go through each later step together, which is far kinder to the CPU's caches."""
        for turn in self._turns.values():
            if not turn or turn.done():
                break
            turn.set_result(None)
