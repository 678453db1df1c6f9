"""What earlier audits of a state folder found."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import orjson

from harvest.atomicfile import save
from harvest.errors import HarvestError
from harvest.storage.database import check_version

FILE_NAME = "audits.json"
CACHE_NAME = "audit.cache"  # see harvest.audit.cache
FORMAT = 2
RUNS_REMEMBERED = 30

# `run`, `finished_at`, `pages`, `pages_without_noindex`, `counts` by severity, the findings' `keys`,
# and since format 2 the keys that `--fail-on new` has `refused`
AuditedRun = dict[str, Any]

_KEY_FIELDS = ("keys", "refused")
_KEY_SIZE = 8


@dataclass
class KeySet:
    """Findings' keys, in a tenth of a set's memory. Those that start with the same two bytes are joined."""

    _buckets: dict[bytes, bytearray] = field(default_factory=lambda: defaultdict(bytearray))

    @classmethod
    def of(cls, keys: Iterable[bytes]) -> Self:
        made = cls()
        for key in keys:
            made.add(key)
        return made

    @classmethod
    def from_text(cls, text: str) -> Self:
        joined = bytes.fromhex(text)
        return cls.of(joined[start : start + _KEY_SIZE] for start in range(0, len(joined), _KEY_SIZE))

    def add(self, key: bytes) -> None:
        self._buckets[key[:2]] += key

    def __contains__(self, key: bytes) -> bool:
        # A match across two keys is no likelier than two findings with one key.
        return key in self._buckets.get(key[:2], b"")

    def as_text(self) -> Iterator[str]:
        for number, bucket in enumerate(self._buckets.values()):
            yield " " * bool(number) + bucket.hex(" ", _KEY_SIZE)


def without_keys(run: AuditedRun) -> AuditedRun:
    return run | {name: KeySet() for name in _KEY_FIELDS}


def read_audits(folder: Path) -> list[AuditedRun]:
    """The oldest comes first."""
    path = folder / FILE_NAME
    try:
        stored = orjson.loads(path.read_bytes())
        check_version(path, stored["format"], FORMAT)
        for run in stored["runs"]:
            run |= {name: KeySet.from_text(run.get(name, "")) for name in _KEY_FIELDS}
        return sorted(stored["runs"], key=lambda run: run["run"])
    except FileNotFoundError:
        return []
    except OSError as error:
        raise HarvestError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise HarvestError(f"{path} is damaged; restore it, or delete it to start the trend afresh") from error


def write_audits(folder: Path, runs: list[AuditedRun]) -> None:
    """Only the last two need their keys: to tell what is new in the last run, and in the next."""
    save(folder / FILE_NAME, _as_json([*map(without_keys, runs[-RUNS_REMEMBERED:-2]), *runs[-2:]]))


def _as_json(runs: list[AuditedRun]) -> Iterator[str]:
    """In pieces, as a large site has millions of keys."""
    yield f'{{"format":{FORMAT},"runs":['
    for number, run in enumerate(runs):
        totals = orjson.dumps({name: value for name, value in run.items() if name not in _KEY_FIELDS}).decode()
        yield "," * bool(number) + totals.removesuffix("}")
        for name in _KEY_FIELDS:
            yield f',"{name}":"'
            yield from run[name].as_text()
            yield '"'
        yield "}"
    yield "]}"
