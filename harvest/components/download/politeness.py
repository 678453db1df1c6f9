"""How often a host may be asked."""

import asyncio
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Protocol

from harvest.formats.values import as_moment

MIN_ADAPTIVE_DELAY = 0.2
MAX_ADAPTIVE_DELAY = 10.0
MAX_RETRY_AFTER = 120.0
MAX_LONG_REFUSALS = 3
MAX_HOLD = 7 * 86400


class Turns(Protocol):
    def claim_turn(self, host: str, interval: float) -> float:
        """0 if a request may start now, which bars others for `interval`. Or else the seconds to wait."""

    def pause(self, host: str, seconds: float) -> None: ...


class LocalTurns:
    def __init__(self) -> None:
        self._free_at: dict[str, float] = {}

    def claim_turn(self, host: str, interval: float) -> float:
        wait = self._free_at.get(host, 0) - time.monotonic()
        if wait <= 0:
            self.pause(host, interval)
        return max(wait, 0)

    def pause(self, host: str, seconds: float) -> None:
        self._free_at[host] = max(self._free_at.get(host, 0), time.monotonic() + seconds)


@dataclass
class Host:
    name: str
    slots: asyncio.Semaphore
    delay: float | None
    queue: asyncio.Lock = field(default_factory=asyncio.Lock)
    latency: float = 0
    crawl_delay: float = 0
    long_refusals: int = 0


class Politeness:
    """Without a fixed delay, requests start as far apart as the host has lately taken to answer."""

    def __init__(self, delay: float | None, concurrency: int) -> None:
        self.concurrency = concurrency
        self.turns: Turns = LocalTurns()
        # Until when each host has asked to be left alone, in seconds since the epoch. A job passes these on.
        self.holds: dict[str, float] = {}
        self._delay = delay
        self._hosts: dict[str, Host] = {}

    def host(self, name: str, concurrency: int | None = None, delay: float | None = None) -> Host:
        """The limits that are given when a host is first met replace the run's."""
        if name not in self._hosts:
            slots = asyncio.Semaphore(concurrency or self.concurrency)
            self._hosts[name] = Host(name, slots, self._delay if delay is None else delay)
            if self.holds.get(name, 0) > time.time():
                self._hosts[name].long_refusals = MAX_LONG_REFUSALS
        return self._hosts[name]

    async def wait_for_turn(self, host: Host, *, is_part_of_page: bool = False) -> None:
        """A rendered page's scripts come without a delay of ours, as they would for any browser."""
        adaptive = min(max(host.latency, MIN_ADAPTIVE_DELAY), MAX_ADAPTIVE_DELAY)
        delay = 0 if is_part_of_page else adaptive if host.delay is None else host.delay
        async with host.queue:
            while wait := self.turns.claim_turn(host.name, max(delay, host.crawl_delay)):
                await asyncio.sleep(wait)

    def obey_crawl_delay(self, name: str, seconds: float) -> None:
        self.host(name).crawl_delay = seconds
        self.turns.pause(name, seconds)


def retry_after(header: bytes | None, date: bytes | None) -> float | None:
    """The seconds that a Retry-After header asks for, as a number or as a date by the server's own clock."""
    text = (header or b"").decode("latin-1").strip()
    if text.isascii() and text.isdigit():
        return float(text)
    moment = as_moment(text)
    now = as_moment((date or b"").decode("latin-1")) or datetime.now(UTC)
    return max((moment - now).total_seconds(), 0) if moment else None
