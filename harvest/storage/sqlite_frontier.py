"""The frontier of one process, in SQLite.

Visits that end together share a transaction, which is committed before the next lease is given out. So a kill never
costs more than the pages of one window, and those are asked for again.
"""

import sqlite3
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import orjson

from harvest.crawl.frontier import (
    LINKED,
    MAX_PENALTIES,
    MAX_RECOVERY,
    PENALTY,
    URGENT,
    Lease,
    Visit,
    Vote,
    check_key,
    is_poor,
)
from harvest.crawl.kinds import kinds_of
from harvest.crawl.packing import pack, pack_body, unpack
from harvest.crawl.snapshot import Snapshot
from harvest.errors import HarvestError
from harvest.storage.database import open_database, storage_errors

FORMAT = 3
SCHEMA = f"""
CREATE TABLE notes (name TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE urls (
    id INTEGER PRIMARY KEY, url TEXT NOT NULL UNIQUE, votes INTEGER NOT NULL, roles INTEGER NOT NULL,
    context TEXT NOT NULL, waiting INTEGER NOT NULL DEFAULT 1
);
CREATE INDEX ranking ON urls (votes DESC, id) WHERE waiting;
CREATE INDEX ranking_of_extras ON urls (votes DESC, id) WHERE waiting AND roles != {LINKED};
CREATE TABLE turns (
    turn INTEGER PRIMARY KEY, url TEXT NOT NULL, role INTEGER NOT NULL, context TEXT NOT NULL, visit BLOB
);
CREATE TABLE records (
    id INTEGER PRIMARY KEY, run INTEGER NOT NULL, url TEXT NOT NULL, kind TEXT NOT NULL, body TEXT, earlier_body TEXT,
    stored BLOB NOT NULL, UNIQUE (url, run)
);
CREATE TABLE bodies (digest TEXT PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE kept_out (url TEXT PRIMARY KEY, rule TEXT NOT NULL) WITHOUT ROWID;
CREATE INDEX records_by_kind ON records (run, kind);
CREATE TABLE facts (topic TEXT NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL, UNIQUE (topic, key));
CREATE INDEX facts_in_order ON facts (topic);
CREATE TABLE kinds (kind TEXT PRIMARY KEY, good INTEGER NOT NULL, poor INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE contents (digest TEXT PRIMARY KEY) WITHOUT ROWID
"""

UPGRADE = "ALTER TABLE records ADD body TEXT; ALTER TABLE records ADD earlier_body TEXT"
# In a large ranking each vote rewrites other pages of the file, so a visit would cost ever more. An uncapped crawl
# visits every URL anyway. Once it knows this many, only every so many visits raise the URLs that are already waiting.
MAX_EXACT_RANKING, VOTE_SAMPLING = 20_000, 16

_MAX_TAKEN = 50_000
_VOTE = """
INSERT INTO urls (url, votes, roles, context) VALUES (?, ?, ?, ?)
ON CONFLICT (url) DO UPDATE SET votes = votes + excluded.votes, roles = roles | excluded.roles WHERE waiting
"""
# It changes a waiting URL only to make it urgent or to give it a new role.
_VOTE_WITHOUT_RAISING = f"{_VOTE} AND (excluded.votes >= {URGENT} OR roles | excluded.roles != roles)"
_STORE_RECORD = "REPLACE INTO records (run, url, kind, body, earlier_body, stored) VALUES (?, ?, ?, ?, ?, ?)"
_COUNT_KIND = """
INSERT INTO kinds VALUES (?, ?, ?)
ON CONFLICT (kind) DO UPDATE SET good = good + excluded.good, poor = poor + excluded.poor
"""
_BEST = "SELECT id, url, roles, context, votes FROM urls WHERE waiting {} ORDER BY votes DESC, id LIMIT 1"
_BEST_OF_ALL, _BEST_EXTRA = _BEST.format(""), _BEST.format(f"AND roles != {LINKED}")


def read_note(database: sqlite3.Connection, name: str) -> Any:
    row = database.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
    return row and orjson.loads(row[0])


def write_note(database: sqlite3.Connection, name: str, value: Any) -> None:
    database.execute(
        "INSERT OR REPLACE INTO notes VALUES (?, ?)", (name, orjson.dumps(value, str, orjson.OPT_NON_STR_KEYS))
    )


class SqliteFrontier:
    """Without a database it is temporary, and keeps no records."""

    def __init__(
        self,
        max_pages: int,
        window: int,
        database: sqlite3.Connection | None = None,
        run: int = 0,
        name: str = "",
        *,
        by_content: bool = True,
    ) -> None:
        self._max_pages = max_pages
        self._window_size = window
        self._keeps_records = database is not None
        self._database = database or open_database(None, SCHEMA, FORMAT)
        self._run = run
        self._by_content = by_content
        self._takes_visits = True
        self._settled = 0
        # The first URLs that left the ranking. They are the most linked, so most votes are for them and can be skipped.
        self._taken: set[str] = set()
        self._name = name or "the temporary frontier"
        # The turns table, mirrored: each URL's turn and role, and the visits that wait for their turn.
        self._window: dict[str, tuple[int, int]] = {}
        self._visits: dict[str, list[Any]] = {}
        self._ready: deque[Lease] = deque()
        with storage_errors(self._name), self._database as db:
            self._pages: int = read_note(db, "pages") or 0
            self._poor_kinds = {
                kind for kind, *counts in db.execute("SELECT * FROM kinds WHERE poor") if is_poor(*counts)
            }
            self._inherited: int = db.execute("SELECT coalesce(max(id), 0) FROM records").fetchone()[0]
            for turn, url, role, context, visit in db.execute("SELECT * FROM turns ORDER BY turn"):
                self._window[url] = turn, role
                if visit:
                    self._visits[url] = orjson.loads(visit)
                else:
                    self._ready.append(Lease(url, role, context))

    def add(self, votes: list[Vote], context: str) -> None:
        with self._writing():
            self._count(votes, context)
            self._refill()
        self._commit()

    def lease(self) -> Lease | None:
        if not self._ready:
            return None
        self._commit()
        return self._ready.popleft()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with storage_errors(self._name):
            try:
                yield self._database
            except BaseException:
                # That takes back earlier visits too, so the window in memory no longer mirrors the file.
                self._takes_visits = False
                self._database.rollback()
                raise

    def _commit(self) -> None:
        if self._database.in_transaction:
            with self._writing() as db:
                db.commit()

    def finish(self, lease: Lease, visit: Visit) -> bool:
        url, snapshot = lease.url, visit.snapshot
        if not self._takes_visits:
            return False
        with self._writing() as db:
            if snapshot and self._keeps_records:
                key, kind = snapshot.record["url"], snapshot.record["kind"]
                row = (self._run, check_key(key), "check") if snapshot.is_check else (self._run, key, kind)
                db.execute(_STORE_RECORD, (*row, snapshot.body, snapshot.earlier_body, pack(snapshot)))
            if visit.digest and not db.execute("SELECT 1 FROM bodies WHERE digest = ?", (visit.digest,)).fetchone():
                db.execute("INSERT INTO bodies VALUES (?, ?)", (visit.digest, pack_body(visit.body)))
            db.executemany(
                "INSERT OR REPLACE INTO facts VALUES (?, ?, ?)", [(*key, value) for key, value in visit.facts.items()]
            )
            self._visits[url] = visit.effect()
            if self._max_pages:
                while self._window and (oldest := next(iter(self._window))) in self._visits:
                    self._settle(oldest)
            else:
                self._settle(url)
            if url in self._visits and self._keeps_records:
                waiting = orjson.dumps(self._visits[url]), self._window[url][0]
                db.execute("UPDATE turns SET visit = ? WHERE turn = ?", waiting)
        return True

    def _settle(self, url: str) -> None:
        votes, context, is_page, *more = self._visits.pop(url)
        content = more[0] if more else None
        self._database.execute("DELETE FROM turns WHERE turn = ?", self._window.pop(url)[:1])
        if is_page and self._max_pages:
            self._pages += 1
            write_note(self._database, "pages", self._pages)
        if content is not None and self._by_content:
            self._count_kinds(url, content)
        self._settled += 1
        is_sampling = not self._max_pages and self._known_urls() > MAX_EXACT_RANKING
        self._count(votes, context, _VOTE_WITHOUT_RAISING if is_sampling and self._settled % VOTE_SAMPLING else _VOTE)
        self._refill()

    def _known_urls(self) -> int:
        return self._database.execute("SELECT max(id) FROM urls").fetchone()[0] or 0

    def _count_kinds(self, url: str, content: str) -> None:
        db = self._database
        is_good = bool(content) and db.execute("INSERT OR IGNORE INTO contents VALUES (?)", (content,)).rowcount == 1
        kinds, has_recovered = kinds_of(url), False
        db.executemany(_COUNT_KIND, [(kind, is_good, not is_good) for kind in kinds])
        for kind in self._poor_kinds.intersection(kinds) if is_good else kinds:
            good, poor = db.execute("SELECT good, poor FROM kinds WHERE kind = ?", (kind,)).fetchone()
            if is_poor(good, poor):
                self._poor_kinds.add(kind)
            elif kind in self._poor_kinds:
                self._poor_kinds.remove(kind)
                has_recovered |= good <= MAX_RECOVERY
        if has_recovered:
            db.execute(f"UPDATE urls SET votes = votes % {PENALTY} + {PENALTY} WHERE waiting AND votes < 0")

    def _penalty_due(self, url: str, roles: int, votes: int) -> int:
        if not self._poor_kinds or roles != LINKED or votes >= URGENT:
            return 0
        deserved = min(len(self._poor_kinds.intersection(kinds_of(url))), MAX_PENALTIES)
        return max(deserved + min(votes // PENALTY, 0), 0) * PENALTY

    def _count(self, votes: list[Vote], context: str, statement: str = _VOTE) -> None:
        self._database.executemany(statement, [(*vote, context) for vote in votes if vote[0] not in self._taken])

    def _refill(self) -> None:
        db = self._database
        while len(self._window) < self._window_size:
            has_room = not self._max_pages or self._pages + self._possible_pages() < self._max_pages
            best = db.execute(_BEST_OF_ALL if has_room else _BEST_EXTRA).fetchone()
            if not best:
                return
            row, url, roles, context, votes = best
            if penalty := self._penalty_due(url, roles, votes):
                db.execute("UPDATE urls SET votes = votes - ? WHERE id = ?", (penalty, row))
                continue
            lease = Lease(url, LINKED if has_room and roles & LINKED else roles & ~LINKED, context)
            db.execute("UPDATE urls SET waiting = 0, context = '' WHERE id = ?", (row,))
            turn = db.execute("INSERT INTO turns (url, role, context) VALUES (?, ?, ?)", lease).lastrowid
            self._window[url] = turn or 0, lease.role
            self._ready.append(lease)
            if len(self._taken) < _MAX_TAKEN:
                self._taken.add(url)

    def _possible_pages(self) -> int:
        return sum(role == LINKED for _, role in self._window.values())

    def knows(self, url: str) -> bool:
        with storage_errors(self._name):
            return bool(self._database.execute("SELECT 1 FROM urls WHERE url = ?", (url,)).fetchone())

    def is_drained(self) -> bool:
        return not self._window

    def waiting(self) -> int:
        with storage_errors(self._name):
            return int(self._database.execute("SELECT count(*) FROM urls WHERE waiting").fetchone()[0])

    def note(self, name: str, value: Any) -> None:
        with self._writing() as db:
            write_note(db, name, value)
        self._commit()

    def recall(self, name: str) -> Any:
        with storage_errors(self._name):
            return read_note(self._database, name)

    def fact(self, topic: str, key: str) -> bytes | None:
        with storage_errors(self._name):
            row = self._database.execute("SELECT value FROM facts WHERE topic = ? AND key = ?", (topic, key)).fetchone()
        return row[0] if row else None

    def facts(self, topic: str) -> Iterator[tuple[str, bytes]]:
        with storage_errors(self._name):
            # In batches, so that no cursor stays open and nothing is sorted.
            query, last = (
                "SELECT rowid, key, value FROM facts WHERE topic = ? AND rowid > ? ORDER BY rowid LIMIT 500",
                0,
            )
            while rows := self._database.execute(query, (topic, last)).fetchall():
                last = rows[-1][0]
                yield from (row[1:] for row in rows)

    def keep_alive(self) -> None:
        """No other process shares this frontier, so there is only the open transaction to see to."""
        self._commit()

    def abandon(self) -> None:
        # After a failed write the fault lies with the disk, and the run is worth resuming.
        if self._takes_visits:
            self._takes_visits = False
            self.note("under_way", None)

    def records_of_others(self) -> Iterator[Snapshot]:
        with storage_errors(self._name):
            query = "SELECT stored FROM records WHERE run = ? AND id <= ? AND kind != 'check' ORDER BY id"
            for (packed,) in self._database.execute(query, (self._run, self._inherited)):
                yield unpack(packed)

    def close(self) -> None:
        # What cannot be committed now is asked for again by the next run.
        with closing(self._database), suppress(HarvestError):
            self._commit()
