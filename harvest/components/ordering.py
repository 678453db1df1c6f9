"""Answers are judged in the order of their requests, so that timing does not decide which of two copies came first."""

import asyncio
from contextlib import suppress

# A slower answer loses its place.
PATIENCE = 1.0


class AnswerOrder:
    def __init__(self) -> None:
        self._waiting: dict[object, asyncio.Event | None] = {}

    def enter(self, key: object) -> None:
        self._waiting[key] = None

    async def wait_for_turn(self, key: object) -> None:
        if key not in self._waiting or next(iter(self._waiting)) is key:
            return
        self._waiting[key] = turn = asyncio.Event()
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE):
                await turn.wait()
                return
        for earlier in list(self._waiting):
            if earlier is key:
                break
            if not self._waiting[earlier]:
                self.leave(earlier)

    def leave(self, key: object) -> None:
        self._waiting.pop(key, None)
        if turn := next(iter(self._waiting.values()), None):
            turn.set()
