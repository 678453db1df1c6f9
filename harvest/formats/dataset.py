"""WebFetch's table."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from harvest.errors import ConfigError, suggest

logger = logging.getLogger(__name__)

# Each well-known name, and the fields that play its part unless told otherwise.
WELL_KNOWN = {
    "title": ("title", "headline", "name"),
    "url": ("url", "link"),
    "date": ("date", "change_date", "changed_at", "first_seen"),
    "summary": ("summary", "description"),
    "comments": (),
    "author": ("author",),
    "category": ("category",),
    "location": (),
    "id": ("id",),
}


def infer_wk_names(fields: Sequence[str]) -> dict[str, str]:
    found = {name: [each for each in usual if each in fields] for name, usual in WELL_KNOWN.items()}
    return {name: candidates[0] for name, candidates in found.items() if candidates}


@dataclass
class Dataset:
    """Records as rows of values, in the order of `fields`.

    `wk_names` says which field is the title, the url and so on. The summary is HTML unless `plain_summary` is set.
    """

    fields: list[str]
    wk_names: dict[str, str] = field(default_factory=dict)
    records: Sequence[Sequence[Any]] = field(default_factory=list)
    plain_summary: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        if len(set(self.fields)) < len(self.fields):
            raise ConfigError(f"fields: a name is repeated in {', '.join(self.fields)}")
        if isinstance(self.records, Iterator):
            self.records = list(self.records)
        self.wk_names = dict(self.wk_names) or infer_wk_names(self.fields)
        for name, target in list(self.wk_names.items()):
            if name not in WELL_KNOWN:
                raise ConfigError(f"wk_names: {name!r} is not a well-known name; {suggest(name, WELL_KNOWN)}")
            if target not in self.fields:
                logger.warning("wk_names: %s is ignored, as there is no field %r", name, target)
                del self.wk_names[name]

    @classmethod
    def from_records(cls, records: Iterable[Mapping[str, Any]], wk_names: Mapping[str, str] | None = None) -> Self:
        """The table of a crawl's or a search's records, whose values are plain text."""
        rows = list(records)
        fields = list(dict.fromkeys(name for row in rows for name in row))
        names = infer_wk_names(fields) | dict(wk_names or {}) if rows else {}
        table = [[row.get(name) for name in fields] for row in rows]
        return cls(fields, names, table, plain_summary=names.get("summary") not in {"raw", "content"})

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Each record as a dict."""
        for number, record in enumerate(self.records, 1):
            if isinstance(record, str | Mapping):
                raise ConfigError(f"record {number} is no list of values; for dicts, use Dataset.from_records")
            if len(record) > len(self.fields):
                raise ConfigError(f"record {number} has {len(record)} values for {len(self.fields)} fields")
            yield dict.fromkeys(self.fields) | dict(zip(self.fields, record, strict=False))
