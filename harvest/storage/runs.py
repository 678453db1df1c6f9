"""The runs of one site's crawl in a state folder.

A run's records stand beside those of the last finished run until it finishes too, so readers never see half a run.
The superseded records go when the next run starts. Until then the audit can compare the last two runs.
"""

import logging
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any

from harvest.atomicfile import keep_private
from harvest.config.runconfig import RunConfig
from harvest.crawl.causes import Exclusion
from harvest.crawl.frontier import check_key
from harvest.crawl.packing import rewritten, unpack, unpack_body
from harvest.crawl.snapshot import Snapshot, timestamp
from harvest.errors import ConfigError
from harvest.items import Resource
from harvest.storage.audits import CACHE_NAME
from harvest.storage.database import locked, open_database, rewrite, storage_errors
from harvest.storage.sqlite_frontier import FORMAT, SCHEMA, UPGRADE, SqliteFrontier, read_note, write_note

logger = logging.getLogger(__name__)

FILE_NAME = "crawl.sqlite"
# A page that no run reaches, as it fell outside `max`, is forgotten after this many runs.
RUNS_REMEMBERED = 30

_UNREACHED = f"""kind = 'page' AND run > :run - {RUNS_REMEMBERED}
AND NOT EXISTS (SELECT 1 FROM records AS later
    WHERE later.url = records.url AND later.run BETWEEN records.run + 1 AND :run)
"""
# Each URL keeps the bodies that its latest record names.
_DROP_UNUSED_BODIES = f"""
WITH latest AS (SELECT body, earlier_body FROM records WHERE run = :run OR ({_UNREACHED}))
DELETE FROM bodies WHERE digest NOT IN
    (SELECT ifnull(body, '') FROM latest UNION SELECT ifnull(earlier_body, '') FROM latest)
"""


def _body_of(database: sqlite3.Connection, path: Path, digest: str) -> bytes:
    with storage_errors(path):
        if not (row := database.execute("SELECT body FROM bodies WHERE digest = ?", (digest,)).fetchone()):
            raise sqlite3.DatabaseError("a page's body is missing")
    return unpack_body(row[0])


def _changes_of(database: sqlite3.Connection) -> list[Resource]:
    """The latest entries of the change feed, the newest first."""
    records = []
    for values, stale_since in read_note(database, "changes") or ():
        records.append(record := Resource(values))
        record.stale_since, record.is_newly_stale = stale_since, bool(stale_since)
    return records


class Run:
    """The run under way: the interrupted one if there is one, or else a new one."""

    def __init__(
        self, folder: Path, start_url: str, arguments: dict[str, Any], config: RunConfig, *, resumes: bool = True
    ) -> None:
        self.path = folder / FILE_NAME
        if config.is_private:
            keep_private(folder, FILE_NAME)
        self._database = db = open_database(self.path, SCHEMA, FORMAT, UPGRADE)
        with storage_errors(self.path):
            self._take_secrets_out(start_url, config)
        with storage_errors(self.path), db:
            if (site := read_note(db, "start_url")) not in {None, start_url}:
                # It may hold a key that this run does not know.
                site = site.partition("?")[0] + "?..." * ("?" in site)
                raise ConfigError(f"state: {folder} keeps the crawl of {site}; give {start_url} a folder of its own")
            finished = read_note(db, "finished") or {}
            self.number: int = finished.get("run", 0) + 1
            interrupted = read_note(db, "under_way") if resumes else None
            self.is_resumed = interrupted == arguments
            if not self.is_resumed:
                if interrupted:
                    logger.warning("the interrupted run in %s had other arguments, so this one starts afresh", folder)
                self._clear_frontier()
                db.execute("DELETE FROM records WHERE run = ?", (self.number,))
                db.execute(f"DELETE FROM records WHERE run < :run AND NOT ({_UNREACHED})", {"run": self.number - 1})
                write_note(db, "start_url", start_url)
                write_note(db, "under_way", arguments)

    @classmethod
    @contextmanager
    def open(
        cls, folder: Path, start_url: str, arguments: dict[str, Any], config: RunConfig, *, resumes: bool = True
    ) -> Iterator["Run"]:
        with locked(folder), closing(cls(folder, start_url, arguments, config, resumes=resumes)) as run:
            yield run

    def _take_secrets_out(self, start_url: str, config: RunConfig) -> None:
        """An earlier release has stored them, or a config that had its key written out."""
        db, site = self._database, read_note(self._database, "start_url")
        if not config.is_private or (site in {None, start_url} and read_note(db, "is_private")):
            return
        if site and not config.secrets.recognise(site, start_url):
            return
        if site:
            # The frontier is not worth cleaning, so an interrupted run starts afresh if it holds a secret.
            if any(config.secrets.hide(url) != url for (url,) in db.execute("SELECT url FROM urls")):
                with db:
                    self._clear_frontier()
            columns: dict[tuple[str, str], Callable[[Any], Any]] = {
                ("records", "stored"): partial(rewritten, change=config.hide),
                ("bodies", "body"): partial(rewritten, change=config.hide),
                ("kept_out", "url"): config.secrets.hide,
                ("records", "url"): config.secrets.hide,
                ("notes", "value"): config.hide,
            }
            if rewrite(db, columns):
                self.path.with_name(CACHE_NAME).unlink(missing_ok=True)
                if (index := self.path.with_name("index")).exists():
                    shutil.rmtree(index)
                    logger.warning("removed %s, as it held a secret; harvest index makes it anew", index)
        with db:
            write_note(db, "start_url", start_url)
            write_note(db, "is_private", True)
            if finished := read_note(db, "finished"):
                write_note(db, "finished", finished | {"has_credentials": True})

    def frontier(self, max_pages: int, window: int, *, by_content: bool = True) -> SqliteFrontier:
        return SqliteFrontier(max_pages, window, self._database, self.number, str(self.path), by_content=by_content)

    def previous(self, url: str, *, is_check: bool = False) -> Snapshot | None:
        if self.number == 1:
            return None
        with storage_errors(self.path):
            query = "SELECT stored FROM records WHERE url = ? AND run < ?"
            row = self._database.execute(query, (check_key(url) if is_check else url, self.number)).fetchone()
        return unpack(row[0]) if row else None

    def tonight(self, url: str) -> Snapshot | None:
        with storage_errors(self.path):
            query = "SELECT stored FROM records WHERE url = ? AND run = ?"
            row = self._database.execute(query, (url, self.number)).fetchone()
        return unpack(row[0]) if row else None

    def earlier_changes(self) -> list[Resource]:
        with storage_errors(self.path):
            return _changes_of(self._database)

    def body(self, digest: str) -> bytes:
        return _body_of(self._database, self.path, digest)

    def unseen_pages(self) -> list[str]:
        """Earlier runs' pages to which this run found no link."""
        with storage_errors(self.path):
            query = "SELECT url FROM records WHERE run < ? AND kind = 'page' AND url NOT IN (SELECT url FROM urls)"
            return [url for (url,) in self._database.execute(query, (self.number,))]

    def last_pages(self) -> Iterator[str]:
        with storage_errors(self.path):
            query = "SELECT url FROM records WHERE run = ? AND kind = 'page'"
            for (url,) in self._database.execute(query, (self.number - 1,)):
                yield url

    def has_record(self, url: str) -> bool:
        with storage_errors(self.path):
            query = "SELECT 1 FROM records WHERE url IN (?, ?) AND run = ?"
            return bool(self._database.execute(query, (url, check_key(url), self.number)).fetchone())

    def finish(
        self,
        summary: dict[str, Any],
        forgotten: Iterable[str],
        kept_out: Iterable[tuple[str, str]],
        changes: Sequence[Resource],
    ) -> None:
        with storage_errors(self.path), self._database as db:
            db.executemany("DELETE FROM records WHERE url = ? AND run < ?", [(url, self.number) for url in forgotten])
            db.execute(_DROP_UNUSED_BODIES, {"run": self.number})
            db.execute("DELETE FROM kept_out")
            db.executemany("REPLACE INTO kept_out VALUES (?, ?)", kept_out)
            db.execute("REPLACE INTO kept_out SELECT url, ? FROM urls WHERE waiting", (Exclusion.MAX,))
            write_note(db, "changes", [[record, record.stale_since] for record in changes])
            before = read_note(db, "finished") or {}
            times = {"finished_at": timestamp(), "previous_at": before.get("finished_at")}
            write_note(db, "finished", summary | times | {"run": self.number})
            self._clear_frontier()
            write_note(db, "before", before)

    def _clear_frontier(self) -> None:
        for table in ("urls", "turns", "facts", "kinds", "contents"):
            self._database.execute(f"DELETE FROM {table}")
        self._database.execute("DELETE FROM notes WHERE name NOT IN ('start_url', 'finished', 'is_private', 'changes')")

    def close(self) -> None:
        self._database.close()


class FinishedRun:
    """The last finished run of a folder, as it stood when this was opened."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        if not self._path.is_file():
            if (folder / "hits.sqlite").exists():
                raise ConfigError(f"{folder} keeps the hits of a list, and no pages; harvest validate tries its rules")
            raise ConfigError(
                f"{folder} keeps no crawl; make one with: harvest crawl site -a host=URL -a state={folder}"
            )
        self._database = open_database(self._path, None, FORMAT)
        with storage_errors(self._path):
            self._database.execute("BEGIN")
            self.summary: dict[str, Any] = read_note(self._database, "finished")
        if not self.summary:
            self.close()
            raise ConfigError(f"the crawl in {folder} has not finished; run its command again to resume it")

    def before(self) -> "FinishedRun | None":
        """The run before, while its records are still there. Closing this one closes it."""
        earlier = copy(self)
        with storage_errors(self._path):
            earlier.summary = read_note(self._database, "before")
        return earlier if earlier.summary else None

    def __iter__(self) -> Iterator[Snapshot]:
        return map(unpack, self.packed())

    def packed(self) -> Iterator[bytes]:
        return self._read_packed("run = :run AND kind != 'check'")

    def checks(self) -> Iterator[Snapshot]:
        return self._read("run = :run AND kind = 'check'")

    def faults(self) -> Iterator[Snapshot]:
        faults = "SELECT id FROM records WHERE run = :run AND kind IN ('error', 'redirect')"
        return self._read(f"id IN ({faults})")

    def known_pages(self) -> Iterator[Snapshot]:
        """The earlier pages that the run did not reach, and its own. A PDF that was read counts as one."""
        yield from self.unreached_pages()
        snapshots = self._read("run = :run AND kind IN ('page', 'file')")
        yield from (each for each in snapshots if each.record["kind"] == "page" or each.record["text"])

    def unreached_pages(self) -> Iterator[Snapshot]:
        """One that this run has read all the same, in a check, has the document of that."""
        ids = f"SELECT id FROM records WHERE run < :run AND {_UNREACHED}"
        for snapshot in self._read(f"id IN ({ids})"):
            # A check runs no scripts.
            check = None if self.summary.get("render") else self.snapshot_of(check_key(snapshot.record["url"]))
            if check and check.document and check.record["content_type"] != "text/css":
                snapshot.document, snapshot.record["noindex"] = check.document, "noindex" in check.document.robots
            yield snapshot

    def snapshot_of(self, key: str) -> Snapshot | None:
        """This run's snapshot of a URL or a check, or else that of a page which the run did not reach."""
        with storage_errors(self._path):
            query = f"SELECT stored FROM records WHERE url = :url AND (run = :run OR (run < :run AND {_UNREACHED}))"
            row = self._database.execute(query, {"url": key, "run": self.summary["run"]}).fetchone()
        return unpack(row[0]) if row else None

    def body(self, digest: str) -> bytes:
        return _body_of(self._database, self._path, digest)

    def earlier_changes(self) -> list[Resource]:
        """Those of this run are among them."""
        with storage_errors(self._path):
            return _changes_of(self._database)

    def rule_against(self, url: str) -> Exclusion | None:
        """The rule that kept the URL out of this run."""
        with storage_errors(self._path):
            query = "SELECT rule FROM kept_out WHERE url = ?"
            row = self.summary.get("has_bodies") and self._database.execute(query, (url,)).fetchone()
        return Exclusion(row[0]) if row else None

    def _read(self, condition: str) -> Iterator[Snapshot]:
        return map(unpack, self._read_packed(condition))

    def _read_packed(self, condition: str) -> Iterator[bytes]:
        with storage_errors(self._path):
            query = f"SELECT stored FROM records NOT INDEXED WHERE {condition} ORDER BY id"
            for (packed,) in self._database.execute(query, {"run": self.summary["run"]}):
                yield packed

    def close(self) -> None:
        self._database.close()
