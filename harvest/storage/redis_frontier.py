"""The frontier that several workers share, in Redis."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from hashlib import blake2b
from importlib.resources import files
from secrets import token_hex
from typing import Any

import orjson

from harvest.config.secrets import Secrets
from harvest.crawl.frontier import LINKED, Lease, Visit, Vote
from harvest.crawl.kinds import kinds_of
from harvest.crawl.packing import pack, unpack
from harvest.crawl.snapshot import Snapshot
from harvest.errors import ConfigError, HarvestError
from harvest.storage.database import check_version

FORMAT = 3
TIMEOUT = 10

# In the order in which frontier.lua unpacks them
_KEYS: tuple[str, ...] = (
    "notes",
    "urls",
    "ranking",
    "extras",
    "window",
    "entries",
    "visits",
    "ready",
    "leases",
    "workers",
    "records",
)
_KEYS += ("facts", "kinds", "counts", "contents", "last_records")
_CRAWLS = "harvest:crawls"
_WORKER_NAME_LENGTH = 16
_BATCH = 200
_JOIN_INTERVAL = 0.1


class RedisCrawl:
    """One start URL's crawl in a Redis database. Without a start URL, the only crawl there."""

    def __init__(self, url: str, start_url: str | None) -> None:
        try:
            import redis
        except ImportError:
            raise ConfigError("redis: the client is missing; install harvest with its redis extra") from None
        from redis.backoff import NoBackoff
        from redis.retry import Retry

        self._lost = ""
        self._failure = redis.RedisError
        self._url = url
        self.name = f"Redis at {url.partition('//')[2].rpartition('@')[2].partition('?')[0]}"
        try:
            # No silent retries: a step that ran but whose answer was lost must not run again.
            self._redis: Any = redis.Redis.from_url(url, socket_timeout=TIMEOUT, retry=Retry(NoBackoff(), 0))
        except ValueError as error:
            raise ConfigError(f"redis: {error}") from error
        with self._errors():
            if self._redis.info("cluster").get("cluster_enabled"):
                raise ConfigError(f"{self.name} is a cluster, and a crawl needs a single server")
            self.start_url = start_url or self._only_crawl()
            prefix = f"harvest:{{{blake2b(self.start_url.encode(), digest_size=8).hexdigest()}}}"
            self._keys = {name: f"{prefix}:{name}" for name in _KEYS}
            check_version(f"the crawl in {self.name}", self.recall("format") or FORMAT, FORMAT)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        # Each call would wait for the timeout again, and hold up the end of the run.
        if self._lost:
            raise HarvestError(self._lost)
        try:
            yield
        except self._failure as error:
            self._lost = f"{self.name}: {error}"
            raise HarvestError(self._lost) from error

    def _only_crawl(self) -> str:
        crawls: list[str] = sorted(url.decode() for url in self._redis.smembers(_CRAWLS))
        if len(crawls) != 1:
            raise ConfigError(
                f"{self.name} holds " + (f"{', '.join(crawls)}; choose with --host" if crawls else "no crawl")
            )
        return crawls[0]

    def note(self, name: str, value: Any) -> None:
        with self._errors():
            self._redis.hset(self._keys["notes"], name, orjson.dumps(value))

    def recall(self, name: str) -> Any:
        with self._errors():
            return orjson.loads(self._redis.hget(self._keys["notes"], name) or "null")

    @property
    def summary(self) -> dict[str, Any]:
        """Of the last finished crawl, which stays until the next one has finished too."""
        summary: dict[str, Any] | None = self.recall("finished") or self.recall("last_finished")
        if not summary:
            raise ConfigError(f"{self.name} holds no finished crawl of {self.start_url}")
        return summary

    def __iter__(self) -> Iterator[Snapshot]:
        return map(unpack, self.packed())

    def checks(self) -> Iterator[Snapshot]:
        return iter(())

    def faults(self) -> Iterator[Snapshot]:
        return (snapshot for snapshot in self if snapshot.record["kind"] in {"error", "redirect"})

    def packed(self) -> Iterator[bytes]:
        key = "records" if self.recall("finished") else "last_records"
        return self._packed_in(key, self.summary.get("records"))

    def _packed_in(self, key: str, expected: int | None, except_of: str = "") -> Iterator[bytes]:
        with self._errors():
            total = expected or self._redis.llen(self._keys[key]) or 1
            for start in range(0, total, _BATCH):
                batch = self._redis.lrange(self._keys[key], start, min(start + _BATCH, total) - 1)
                if len(batch) < min(_BATCH, total - start):
                    raise HarvestError(f"the crawl's records have vanished from {self.name}, or a new crawl has begun")
                for entry in batch:
                    if entry[:_WORKER_NAME_LENGTH].decode() != except_of:
                        yield entry[_WORKER_NAME_LENGTH:]

    def clear(self) -> bool:
        """Whether there was a crawl to delete."""
        with self._errors():
            if self._redis.zcount(self._keys["workers"], self._redis.time()[0], "+inf"):
                raise HarvestError(f"workers are still on the crawl of {self.start_url}; stop them first")
            self._redis.srem(_CRAWLS, self.start_url)
            return bool(self._redis.unlink(*self._keys.values()))

    def close(self) -> None:
        self._redis.close()


class RedisFrontier(RedisCrawl):
    """Leases are limited to `concurrency` over all workers, and those of a silent worker go to the others."""

    def __init__(
        self, url: str, start_url: str, arguments: dict[str, Any], *, window: int, concurrency: int, patience: int
    ) -> None:
        super().__init__(url, start_url)
        self._worker = token_hex(_WORKER_NAME_LENGTH // 2)
        self._fixed = [self._worker, arguments["max"], window, ""]
        self._concurrency = concurrency
        self._patience = patience
        self._next_beat = 0.0
        self._by_content = arguments.get("order") != "links"
        self._refuse_eviction()
        with self._errors():
            self._script = self._redis.register_script(files(__package__).joinpath("frontier.lua").read_text("utf-8"))
            self._redis.sadd(_CRAWLS, start_url)
        # The workers of a crawl that has ended may still be reading its records.
        while not (crawl_id := self._step("join", patience, orjson.dumps(arguments), FORMAT)):
            time.sleep(_JOIN_INTERVAL)
        self._fixed[-1] = crawl_id
        theirs = self.recall("arguments")
        if different := [name for name in arguments | theirs if arguments.get(name) != theirs.get(name)]:
            self.close()
            raise ConfigError(
                f"the crawl in {self.name} was started with another {' and '.join(different)}; "
                "give the same arguments, or delete it with harvest clear"
            )

    def _refuse_eviction(self) -> None:
        with self._errors():
            memory = self._redis.info("memory")
        if memory.get("maxmemory") and (policy := memory.get("maxmemory_policy", "")).startswith("allkeys"):
            raise ConfigError(
                f"{self.name} has the maxmemory-policy {policy}, and so may drop parts of a crawl; set it to noeviction"
            )

    def forget_crawls_with_secrets(self, secrets: Secrets) -> None:
        """An earlier release has stored the crawl under a start URL with the key in it."""
        with self._errors():
            others = {url.decode() for url in self._redis.smembers(_CRAWLS)} - {self.start_url}
        for url in others:
            if secrets.recognise(url, self.start_url):
                with suppress(HarvestError), closing(RedisCrawl(self._url, url)) as crawl:
                    crawl.clear()

    def finish_crawl(self, summary: dict[str, Any]) -> None:
        with self._errors():
            summary = summary | {"records": self._redis.llen(self._keys["records"])}
        self._step("end", orjson.dumps(summary))

    def _step(self, name: str, *arguments: Any) -> Any:
        with self._errors():
            return self._script(list(self._keys.values()), [name, *self._fixed, *arguments])

    def keep_alive(self) -> None:
        if time.monotonic() >= self._next_beat:
            self._next_beat = time.monotonic() + min(1, self._patience / 4)
            self._step("beat", self._patience)

    def add(self, votes: list[Vote], context: str) -> None:
        self._step("add", orjson.dumps(self._with_kinds(votes)), context)

    def lease(self) -> Lease | None:
        self.keep_alive()
        leased = self._step("lease", self._concurrency)
        return Lease(leased[0].decode(), int(leased[1][:2]), leased[1][2:].decode()) if leased else None

    def finish(self, lease: Lease, visit: Visit) -> bool:
        counted = kinds_of(lease.url) if self._by_content and visit.content is not None else ()
        effect = orjson.dumps([self._with_kinds(visit.votes), *visit.effect()[1:], counted])
        facts = [part for (topic, key), value in visit.facts.items() for part in (f"{topic}:{key}", value)]
        return bool(self._step("finish", lease.url, effect, pack(visit.snapshot) if visit.snapshot else b"", *facts))

    def _with_kinds(self, votes: list[Vote]) -> list[Any]:
        return [
            (*vote, "\n".join(kinds_of(vote[0]))) if self._by_content and vote[2] == LINKED else vote for vote in votes
        ]

    def fact(self, topic: str, key: str) -> bytes | None:
        with self._errors():
            value: bytes | None = self._redis.hget(self._keys["facts"], f"{topic}:{key}")
        return value

    def facts(self, topic: str) -> Iterator[tuple[str, bytes]]:
        with self._errors():
            for name, value in self._redis.hscan_iter(self._keys["facts"], f"{topic}:*", _BATCH):
                self.keep_alive()
                yield name.decode().removeprefix(f"{topic}:"), value

    def abandon(self) -> None:
        self.note("is_abandoned", True)

    def knows(self, url: str) -> bool:
        with self._errors():
            return bool(self._redis.hexists(self._keys["urls"], url))

    def is_drained(self) -> bool:
        with self._errors():
            if not self._redis.exists(self._keys["urls"]):
                raise HarvestError(f"the crawl has vanished from {self.name}")
            if self.recall("is_abandoned"):
                raise HarvestError("another worker has found the site unfit to be crawled; its log has the cause")
            is_drained = not self._redis.exists(self._keys["window"])
        if is_drained:
            self._refuse_eviction()
        return is_drained

    def waiting(self) -> int:
        with self._errors():
            return int(self._redis.zcard(self._keys["ranking"]))

    def records_of_others(self) -> Iterator[Snapshot]:
        for snapshot in map(unpack, self._packed_in("records", None, except_of=self._worker)):
            self.keep_alive()
            yield snapshot

    def claim_turn(self, host: str, interval: float) -> float:
        """As harvest.components.download.politeness.Turns, over all workers."""
        key = f"harvest:turn:{host}"
        with self._errors():
            if interval and self._redis.set(key, 1, nx=True, px=int(interval * 1000) + 1):
                return 0
            return float(max(self._redis.pttl(key), 1 if interval else 0) / 1000)

    def pause(self, host: str, seconds: float) -> None:
        key = f"harvest:turn:{host}"
        with self._errors():
            self._redis.set(key, 1, px=max(int(seconds * 1000) + 1, self._redis.pttl(key)))

    def close(self) -> None:
        with suppress(HarvestError):
            self._step("leave")
        super().close()
