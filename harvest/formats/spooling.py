"""Items that come one at a time, for the formats that need them all before they can write."""

import codecs
import pickle
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import IO, Any

from harvest.extract.urls import authority_of
from harvest.formats.changelog import MAX_KEPT, change_id, room_with
from harvest.formats.dataset import Dataset, infer_wk_names
from harvest.formats.diffs import diff_as_lines
from harvest.formats.entries import ENTRY_ID, STALE_SINCE, STRUCTURED_KEYS
from harvest.formats.options import output_options
from harvest.formats.registry import BINARY_WRITERS, WRITERS
from harvest.formats.selection import FEED_FORMATS
from harvest.formats.values import as_text
from harvest.items import Hit, Record, Resource

_WITH_ENTRIES = {"rss", "atom", "jsonfeed", "md"}


def site_feed_defaults(start_url: str) -> dict[str, Any]:
    return {"title": authority_of(start_url), "link": start_url, "wk_names": {"category": "change"}}


class _Spool:
    """Records on disk. A table's heading names every column, so no row can be written before the last item."""

    def __init__(self) -> None:
        self.fields: dict[str, None] = {}
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._count = 0

    def append(self, values: dict[str, Any]) -> None:
        self.fields.update(dict.fromkeys(values))
        self._file.write(pickle.dumps(values))
        self._count += 1

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Sequence[Any]]:
        self._file.seek(0)
        for _ in range(self._count):
            yield list(map(pickle.load(self._file).get, self.fields))

    def close(self) -> None:
        self._file.close()


class Table:
    def __init__(self, format_name: str, options: Mapping[str, Any]) -> None:
        self._format = format_name
        self._given = options
        self._options = output_options(options)
        self._spool = _Spool()
        self._class_wk_names: dict[str, str] = {}
        self._is_plain = False
        self._changes: set[tuple[Any, ...]] = set()

    def add(self, item: Any, chosen_fields: Iterable[tuple[str, Any]] | None = None) -> None:
        self._class_wk_names = getattr(type(item), "wk_names", self._class_wk_names)
        self._is_plain = isinstance(item, Record)
        pairs = item.items() if chosen_fields is None else chosen_fields
        values = {str(name): self._value(name, value) for name, value in pairs}
        if isinstance(item, Hit):
            self._adapt_hit(item, values, is_whole=chosen_fields is None)
        elif isinstance(item, Resource) and item.is_newly_stale and self._options.only == "changes":
            values |= {STALE_SINCE: item.stale_since} if self._format in _WITH_ENTRIES else {}
        self._spool.append(values)
        if isinstance(item, Hit | Resource) and self._options.only == "changes" and len(self._spool) <= MAX_KEPT:
            self._changes.add(change_id(item))

    def add_earlier(self, records: Sequence[Hit | Resource]) -> None:
        """Fill up a change feed with the entries of earlier runs."""
        room = room_with(records)
        for record in records if self._options.only == "changes" and self._format in FEED_FORMATS else ():
            if len(self._spool) < room and change_id(record) not in self._changes:
                self.add(record)

    def _adapt_hit(self, hit: Hit, values: dict[str, Any], *, is_whole: bool) -> None:
        is_of_changes = self._options.only == "changes"
        if self._format not in {"csv", "sqlite"} and is_whole:
            # These turn on the next run, which would change a feed whose hits are the same.
            values.pop("new", None)
            for name in ("change", "diff") if hit.is_tracked and not (is_of_changes or self._options.filter) else ():
                del values[name]
        if self._format == "atom":
            values[ENTRY_ID] = hit.entry_id
        if self._format not in _WITH_ENTRIES:
            return
        if "first_seen" in hit.times:
            values.setdefault("first_seen", hit.times["first_seen"])
        if is_of_changes and hit.is_tracked and hit["change"] != "new" and "changed_at" in hit.times:
            # A reader shows an entry once, so each change is an entry of its own.
            moment = hit.times["changed_at"]
            values |= {"id": f"{hit.id}#{hit.change}-{moment}", "updated": moment, ENTRY_ID: ""}
            if hit["change"] == "removed":
                values["diff"] = {"fields": {"status": {"old": "listed", "new": "removed"}}}

    def _value(self, name: str, value: Any) -> Any:
        if value is None or type(value) is str or self._format == "sqlite":
            return value
        if name in STRUCTURED_KEYS and self._format in _WITH_ENTRIES | FEED_FORMATS and isinstance(value, list | dict):
            return value
        if name == "diff" and isinstance(value, dict) and value.keys() == {"fields"}:
            return "; ".join(diff_as_lines(value))
        if self._format == "csv" and isinstance(value, list | tuple):
            return self._options.csv.join_multivalued.join(map(as_text, value))
        return str(as_text(value))

    def write(
        self,
        file: IO[bytes],
        defaults: Mapping[str, Any],
        fields: Sequence[str] | None = None,
        encoding: str | None = None,
    ) -> None:
        """`defaults` are the options of all of a run's outputs, which this one's own override."""
        self._options = output_options({**defaults, **self._given})
        if self._format != "html" and "num_links" not in self._given:
            self._options = replace(self._options, num_links=None)
        if fields is not None:
            self._spool.fields = dict.fromkeys(fields)
        try:
            if self._format in BINARY_WRITERS:
                pieces = BINARY_WRITERS[self._format](self._dataset(), self._options)
            else:
                texts = WRITERS[self._format](self._dataset(), self._options)
                pieces = codecs.iterencode(
                    texts, (self._format == "csv" and encoding) or "utf-8", self._options.csv.errors
                )
            for piece in pieces:
                file.write(piece)
        finally:
            self._spool.close()

    def _dataset(self) -> Dataset:
        fields = list(self._spool.fields)
        named = self._class_wk_names | (self._options.wk_names or {})
        wk_names = infer_wk_names(fields) | {name: field for name, field in named.items() if field in fields}
        summary = wk_names.get("summary")
        is_plain = (
            summary not in {"raw", "content"} if self._is_plain else summary == "description" and "summary" not in named
        )
        return Dataset(fields, wk_names, self._spool, plain_summary=is_plain)  # type: ignore[arg-type]
