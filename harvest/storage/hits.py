"""The hits that earlier runs of a search or a feed saw."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from harvest.items import Hit
from harvest.storage.database import locked, open_database, storage_errors
from harvest.storage.runs import timestamp

FILE_NAME = "hits.sqlite"
FORMAT = 1
# A hit that left the feed is still known, so that it is not new when it returns, until this many have followed it.
IDS_REMEMBERED = 50_000

# place: the order in the last feed, and below that the order of leaving it. hit: NULL once it has left the feed.
_SCHEMA = """
CREATE TABLE hits (
    source TEXT NOT NULL, id TEXT NOT NULL, first_seen TEXT NOT NULL, place INTEGER NOT NULL, listed INTEGER NOT NULL,
    hit TEXT, PRIMARY KEY (source, id)
)
"""


def last_hits(folder: Path, source: str | None) -> list[Hit]:
    """What the site listed in the last good run of a source, or of all. It takes no lock and writes nothing."""
    path = folder / FILE_NAME
    if not path.is_file():
        return []
    query = (
        "SELECT hit FROM hits WHERE listed AND hit IS NOT NULL AND source = coalesce(?, source) ORDER BY source, place"
    )
    with closing(open_database(path, None, FORMAT)) as database, storage_errors(path):
        return [Hit(json.loads(packed)) for (packed,) in database.execute(query, (source,))]


class SeenHits:
    """One source's hits. Nothing is written until `commit`, which comes after the feeds are published."""

    def __init__(self, folder: Path, source: str) -> None:
        self._path = folder / FILE_NAME
        self._source = source
        self._now = timestamp()
        self._database = open_database(self._path, _SCHEMA, FORMAT)
        with storage_errors(self._path):
            query = "SELECT id, first_seen, listed, hit FROM hits WHERE source = ? ORDER BY place"
            self._earlier = {row[0]: row[1:] for row in self._database.execute(query, (source,))}
        self._feed: dict[str, tuple[str, bool, str]] = {}

    @classmethod
    @contextmanager
    def open(cls, folder: Path, source: str) -> Iterator["SeenHits"]:
        with locked(folder), closing(cls(folder, source)) as seen:
            yield seen

    def knows(self, hit: Hit) -> bool:
        return hit.id in self._earlier

    def recognise(self, hit: Hit, date_field: str) -> None:
        """Say whether the hit is new, and give it a date that stays the same from run to run."""
        first_seen, _, earlier = self._earlier.get(hit.id, (self._now, False, None))
        if earlier and hit.date_is_relative:
            hit[date_field] = json.loads(earlier).get(date_field) or hit.get(date_field)
        if date_field in hit and not hit[date_field]:
            hit[date_field] = first_seen
        hit.update(first_seen=first_seen, new=not self.knows(hit))
        self._feed[hit.id] = first_seen, True, json.dumps(hit)

    def carried_over(self, unread: int | None, dropped: int) -> Iterator[Hit]:
        """The last feed's hits that this run did not meet.

        Up to `unread` of them (None: any number) are taken to be still listed, on pages that were not fetched.
        Up to `dropped` more stay for a while though the site no longer lists them.
        """
        for key, (first_seen, was_listed, packed) in self._earlier.items():
            if key in self._feed or not packed:
                continue
            is_listed = bool(was_listed) and unread != 0
            if is_listed:
                unread = unread and unread - 1
            elif (dropped := dropped - 1) < 0:
                continue
            self._feed[key] = first_seen, is_listed, packed
            yield Hit(json.loads(packed), position=len(self._feed), new=False)

    def commit(self) -> None:
        gone = [(key, (row[0], False, None)) for key, row in self._earlier.items() if key not in self._feed]
        rows = enumerate([*self._feed.items(), *gone[:IDS_REMEMBERED]])
        with storage_errors(self._path), self._database as db:
            db.execute("DELETE FROM hits WHERE source = ?", (self._source,))
            db.executemany(
                "INSERT INTO hits (source, id, place, first_seen, listed, hit) VALUES (?, ?, ?, ?, ?, ?)",
                ((self._source, key, place, *row) for place, (key, row) in rows),
            )

    def close(self) -> None:
        self._database.close()
