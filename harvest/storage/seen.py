"""The hits that earlier runs of a search or a feed saw, and what their own pages said.

Format 1 had no table `details`. Until format 3, a hit's `content` was plain text unless it was marked as HTML. Format 3
also notes each hit's id in Atom and the id that its source gives it today, which may both differ from its `id`.
Its `details` also hold the listings and feeds that can be asked for conditionally, and the change feed's entries.
"""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from harvest.atomicfile import keep_private
from harvest.config.runconfig import RunConfig
from harvest.crawl.snapshot import timestamp
from harvest.extract.markup import text_as_html
from harvest.formats.entries import ENTRY_ID, entry_urn
from harvest.formats.values import as_link, as_text
from harvest.items import Hit
from harvest.listings.identity import digest
from harvest.listings.tracking import MIN_LOSS, compared
from harvest.storage.database import locked, open_database, rewrite, storage_errors

FILE_NAME = "hits.sqlite"
FORMAT = 3
# A hit that left the feed is still known, so that it is not new when it returns, until this many have followed it.
IDS_REMEMBERED = 50_000

# place: the order in the last feed, and below that the order of leaving it. hit: NULL once it has left the feed.
_HITS = """
CREATE TABLE hits (
    source TEXT NOT NULL, id TEXT NOT NULL, first_seen TEXT NOT NULL, place INTEGER NOT NULL, listed INTEGER NOT NULL,
    hit TEXT, PRIMARY KEY (source, id)
)
"""
# key: a digest of the page's URL and the rules that read it
_DETAILS = """
CREATE TABLE details (
    source TEXT NOT NULL, key TEXT NOT NULL, detail TEXT NOT NULL, PRIMARY KEY (source, key)
)
"""
_ALIAS = "_alias"
_CHANGES = "changes"
# These differ from run to run while the hit is the same.
_NOT_COMPARED = {"position", "first_seen", "new", "change", "diff", "raw", "score", "normalized_score", "source"}


class _Row(NamedTuple):
    first_seen: str
    is_listed: bool
    packed: str | None


def last_hits(folder: Path, source: str | None) -> list[Hit]:
    """What the site listed in the last good run of a source, or of all. It takes no lock and writes nothing."""
    path = folder / FILE_NAME
    if not path.is_file():
        return []
    query = "SELECT hit FROM hits WHERE listed AND hit NOT NULL AND source = coalesce(?, source) ORDER BY source, place"
    with closing(open_database(path, None, FORMAT)) as database, storage_errors(path):
        return [_unpack(packed) for (packed,) in database.execute(query, (source,))]


class SeenHits:
    """One source's hits. Nothing is written until `commit`, which comes after the feeds are published."""

    def __init__(self, folder: Path, source: str, run: RunConfig) -> None:
        if run.is_private:
            keep_private(folder, FILE_NAME)
        self._path = folder / FILE_NAME
        self._source = source
        self._now = timestamp()
        self._database = database = open_database(self._path, f"{_HITS}; {_DETAILS}", FORMAT)
        with storage_errors(self._path):
            _upgrade(database, run)
            query = "SELECT id, first_seen, listed, hit FROM hits WHERE source = ? ORDER BY place"
            self._earlier = {row[0]: _Row(*row[1:]) for row in database.execute(query, (source,))}
            self._earlier_details = dict(database.execute("SELECT key, detail FROM details WHERE source = ?", [source]))
        self._feed: dict[str, _Row] = {}
        self._given_ids: dict[str, str] = {}
        self._details: dict[str, str] = {}
        self._aliases: dict[str, str] = {}
        self._by_gist: dict[str, str] = {}
        self._by_headline: dict[tuple[str, str] | None, str] = {}  # empty for one that several hits share
        self._has_moved = False
        self._inherited: set[str] = set()  # as an earlier release stored them
        for key, row in self._earlier.items():
            stored = json.loads(row.packed or "{}")
            self._aliases[stored.get(_ALIAS) or key] = key
            if headline := _headline(stored):
                self._by_headline[headline] = "" if headline in self._by_headline else key
            if stored and _ALIAS not in stored:
                self._inherited.add(key)
            # An id that came from the link alone changes when a second hit gets that link.
            if key in self._inherited or key == digest(str(stored.get("url"))):
                link = stored.get("url") and run.secrets.without_credentials(str(stored["url"]))
                self._by_gist[_gist(stored | {"url": link})] = key

    @classmethod
    @contextmanager
    def open(
        cls, folder: Path, source: str, run: RunConfig | None = None, *, locks_folder: bool = True
    ) -> Iterator["SeenHits"]:
        """Without `locks_folder` only this source is locked, and others may use the folder at the same time."""
        lock = locked(folder, "lock" if locks_folder else f"{digest(source)}.lock")
        with lock, closing(cls(folder, source, run or RunConfig())) as seen:
            yield seen

    @property
    def is_first_run(self) -> bool:
        return not self._earlier

    def knows(self, hit: Hit) -> bool:
        return self._key_of(hit) in self._earlier

    def follow_move(self, hits: list[Hit]) -> None:
        """A site that changes all its URLs or ids keeps its titles and dates. For one hit that would be too little."""
        if self.is_first_run or (not self._has_moved and any(map(self.knows, hits))):
            return
        found = {hit.id: self._by_headline.get(_headline(hit)) for hit in hits if not self.knows(hit)}
        moved = {given: key for given, key in found.items() if key}
        self._has_moved |= len(moved) >= MIN_LOSS
        self._aliases |= moved if self._has_moved else {}

    def _key_of(self, hit: Hit) -> str:
        """The id under which the hit is stored, and by which readers know it."""
        known = self._aliases.get(hit.id) or (hit.id not in self._earlier and self._by_gist.get(_gist(hit))) or hit.id
        return digest(f"{hit.id} again") if known in self._feed and hit.id != self._given_ids.get(known) else str(known)

    def earlier(self, hit: Hit) -> Hit:
        """The hit as the last feed had it; empty if it was not there."""
        row = self._earlier.get(self._key_of(hit))
        return _unpack(row.packed) if row and row.packed else Hit()

    def last_feed(self) -> list[Hit]:
        hits = [_unpack(row.packed) for row in self._earlier.values() if row.packed]
        for hit in hits:
            hit.update(new=False, change="removed" if hit.get("change") == "removed" else "unchanged", diff=None)
        return hits

    def last_listed(self) -> list[Hit]:
        return [_unpack(row.packed) for row in self._earlier.values() if row.packed and row.is_listed]

    def usual_fields(self) -> set[str]:
        """The fields in which most hits of the last feed, and at least two, had a value."""
        hits = self.last_feed()
        counts = Counter(name for hit in hits for name, value in hit.items() if value)
        return {name for name, count in counts.items() if count > max(len(hits) / 2, 1)}

    def recognise(self, hit: Hit, date_field: str) -> None:
        """Say whether the hit is new. A known one keeps its ids, and a date that cannot be read anew."""
        key, earlier = self._key_of(hit), self.earlier(hit)
        # A time in the future comes from a clock that was wrong.
        first_seen = min(self._earlier[key].first_seen, self._now) if key in self._earlier else self._now
        # Earlier releases guessed at dates, so theirs are kept only where the site has none.
        is_doubtful = f"{date_field}_text" in hit and key in self._inherited
        if date_field in hit and (hit.date_is_relative or not hit[date_field]) and not is_doubtful:
            kept = earlier.get(date_field)
            hit[date_field] = (
                kept if kept and (hit.date_is_relative or kept != earlier["first_seen"]) else hit[date_field]
            )
        self._given_ids[key], hit.entry_id = hit.id, earlier.entry_id or hit.entry_id
        hit.update({name: earlier[name] for name in hit.relative_dates - {date_field} if earlier.get(name)})
        hit.update(id=key, first_seen=first_seen, new=key not in self._earlier)
        self._compare(hit, earlier)
        self._feed[key] = _Row(first_seen, True, _pack(hit, self._given_ids[key]))

    def _compare(self, hit: Hit, earlier: Hit) -> None:
        is_listed = bool(earlier) and earlier.get("change") != "removed"
        hit.times = {"changed_at": self._now}
        if hit.get("change") == "removed":
            # The source of a merge has said so.
            hit["diff"], hit.is_long_gone = None, not is_listed
        elif not is_listed:
            hit.update(change="new", diff=None)
        else:
            # An earlier release read the same page in other ways.
            hit.update(compared({} if hit.id in self._inherited else earlier, hit, _NOT_COMPARED))

    def carried_over(self, unread: int | None, dropped: int, *, is_whole: bool = False) -> Iterator[Hit]:
        """The last feed's hits that this run did not meet.

        Up to `unread` of them (None: any number) are taken to be still listed, on pages that were not fetched.
        Up to `dropped` more stay for a while though the site no longer lists them. Only a whole run can tell that
        they were removed, and it says so also of those that do not stay.
        """
        for key, row in self._earlier.items():
            if key in self._feed or not row.packed:
                continue
            is_listed = bool(row.is_listed) and unread != 0
            if is_listed:
                unread = unread and unread - 1
            stays = is_listed or (dropped := dropped - 1) >= 0
            hit = _unpack(row.packed)
            hit.is_long_gone = hit.get("change") == "removed" or not (row.is_listed or hit.is_tracked)
            change = "removed" if is_whole or hit.is_long_gone else "unchanged"
            hit.update(position=len(self._feed) + 1, new=False, change=change, diff=None)
            hit.times, hit.is_only_a_change = {"changed_at": self._now}, not stays
            if stays:
                self._feed[key] = row._replace(
                    is_listed=is_listed, packed=_pack(hit, json.loads(row.packed).get(_ALIAS))
                )
            if stays or (is_whole and not hit.is_long_gone):
                yield hit

    def update(self, hit: Hit) -> None:
        """Store what a hit that was carried over has gained."""
        row = self._feed[hit.id]
        if hit["change"] != "removed":
            self._compare(hit, _unpack(self._earlier[hit.id].packed or "{}"))
        self._feed[hit.id] = row._replace(packed=_pack(hit, json.loads(row.packed or "{}").get(_ALIAS)))

    def detail(self, key: str) -> dict[str, Any] | None:
        """What a hit's own page said. One that a run does not ask for is forgotten."""
        if packed := self._details.get(key) or self._earlier_details.get(key):
            self._details[key] = packed
        return json.loads(packed) if packed else None

    def add_detail(self, key: str, detail: dict[str, Any]) -> None:
        self._details[key] = json.dumps(detail)

    def earlier_changes(self) -> list[Hit]:
        hits = []
        for values, entry_id, times in json.loads(self._earlier_details.get(_CHANGES, "[]")):
            hits.append(hit := Hit(values))
            hit.entry_id, hit.times = entry_id, times
        return hits

    def keep_changes(self, hits: list[Hit]) -> None:
        self._details[_CHANGES] = json.dumps([[hit, hit.entry_id, hit.times] for hit in hits], default=as_text)

    def commit(self) -> None:
        source = self._source
        gone = [(key, _Row(row.first_seen, False, None)) for key, row in self._earlier.items() if key not in self._feed]
        rows = enumerate([*self._feed.items(), *gone[:IDS_REMEMBERED]])
        unused = self._earlier_details.keys() - self._details.keys()
        added = self._details.items() - self._earlier_details.items()
        with storage_errors(self._path), self._database as db:
            db.execute("DELETE FROM hits WHERE source = ?", (source,))
            db.executemany(
                "INSERT INTO hits (source, id, place, first_seen, listed, hit) VALUES (?, ?, ?, ?, ?, ?)",
                ((source, key, place, *row) for place, (key, row) in rows),
            )
            db.executemany("DELETE FROM details WHERE source = ? AND key = ?", ((source, key) for key in unused))
            db.executemany("REPLACE INTO details VALUES (?, ?, ?)", ((source, *each) for each in added))

    def close(self) -> None:
        self._database.close()


def _gist(hit: Mapping[str, Any]) -> str:
    return repr([hit.get(name) for name in ("url", "title", "summary")])


def _headline(hit: Mapping[str, Any]) -> tuple[str, str] | None:
    return (str(hit["title"]), str(hit["date"])) if hit.get("title") and hit.get("date") else None


def _pack(hit: Hit, alias: str | None) -> str:
    return json.dumps(hit | {ENTRY_ID: hit.entry_id} | ({_ALIAS: alias} if alias else {}))


def _unpack(packed: str) -> Hit:
    hit = Hit(json.loads(packed))
    if ENTRY_ID not in hit:
        hit[ENTRY_ID] = entry_urn(as_link(hit.get("url")), as_text(hit.get("id")))
        if not hit.pop("_content_is_html", False) and hit.get("content"):
            hit["content"] = text_as_html(as_text(hit["content"]))
    hit.entry_id = hit.pop(ENTRY_ID)
    hit.pop(_ALIAS, None)
    return hit


def _upgrade(database: sqlite3.Connection, run: RunConfig) -> None:
    """Note the ids that readers know, and only then take the secrets out of the links that those came from."""
    with database:
        query = f"SELECT rowid, hit FROM hits WHERE NOT instr(hit, '\"{ENTRY_ID}\"')"
        for row, packed in database.execute(query).fetchall():
            database.execute("UPDATE hits SET hit = ? WHERE rowid = ?", (_pack(_unpack(packed), None), row))
    if run.is_private:

        def hidden(text: str) -> str:
            return run.hide(text.encode()).decode()

        rewrite(database, {("hits", "id"): hidden, ("hits", "hit"): hidden, ("details", "detail"): hidden})
