"""The files of an index.

tantivy writes a lock file even to read, and makes its meta.json readable by the owner alone. So it is never given the
index's own folder, but a temporary one with links to the segments, which never change once they are written.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

from tantivy import Index

from harvest.atomicfile import FileOptions, save
from harvest.errors import HarvestError
from harvest.index.schema import Commit

META = "meta.json"
VECTORS = "vectors.npz"

_SEGMENT_ENDINGS = ("idx", "pos", "term", "store", "fast", "fieldnorm")
_MAX_GROWTH = 1.3
_SLACK = 10_000  # bytes
_IF_DAMAGED = "; if it is damaged, harvest index --replace makes it anew"


class UnusableIndexError(HarvestError):
    """The index is damaged, or the system refuses access to it."""


@contextmanager
def index_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnusableIndexError(f"cannot use the index {path}: {error.filename or path}: {error.strerror}") from error
    except BaseException as error:
        # A panic in Rust arrives as a class that cannot be imported.
        if not isinstance(error, ValueError) and type(error).__name__ != "PanicException":
            raise
        advice = "" if "Os {" in str(error) or "os error" in str(error) else _IF_DAMAGED
        raise UnusableIndexError(f"cannot use the index {path}: {error}{advice}") from error


def _segment_files(meta: bytes) -> set[str]:
    names = set()
    try:
        for segment in json.loads(meta)["segments"]:
            deletions = [f"{segment['deletes']['opstamp']}.del"] if segment["deletes"] else []
            names |= {f"{segment['segment_id'].replace('-', '')}.{each}" for each in (*_SEGMENT_ENDINGS, *deletions)}
    except (KeyError, TypeError) as error:
        raise ValueError(f"{META} lists no segments") from error
    return names


def is_bloated(path: Path) -> bool:
    """Whether deleted pages and small segments make it much larger than it would be if it were written anew."""
    with index_errors(path):
        segments = json.loads((path / META).read_bytes())["segments"]
        sizes = [
            sum(file.stat().st_size for file in path.glob(f"{each['segment_id'].replace('-', '')}.*"))
            for each in segments
        ]
    live = sum(each["max_doc"] - (each["deletes"] or {}).get("num_deleted_docs", 0) for each in segments)
    largest, entries = max(zip(sizes, (each["max_doc"] for each in segments), strict=True))
    return bool(sum(sizes) > _MAX_GROWTH * live * largest / entries + _SLACK)


def link_index(path: Path, target: Path) -> Index:
    """The index in `path`, opened in the empty folder `target`."""
    meta = (path / META).read_bytes()
    (target / META).write_bytes(meta)
    for name in _segment_files(meta):
        (target / name).symlink_to((path / name).absolute())
    return Index.open(str(target))


@contextmanager
def _folder_for_links() -> Iterator[Path]:
    folder = Path(mkdtemp(prefix="harvest-index-"))
    try:
        yield folder
    finally:
        # A thread of tantivy's reloads a newly opened index once, and may write its lock file during the first removal.
        for _ in range(2):
            shutil.rmtree(folder, ignore_errors=True)


def read_commit(path: Path) -> Commit | None:
    """The latest, or None if there is no index. It stays readable when a later update deletes its files."""
    with index_errors(path):
        while (path / META).exists():
            meta = (path / META).read_bytes()
            try:
                with _folder_for_links() as links:
                    return Commit.of(link_index(path, links), path)
            except ValueError:
                # An update may have come between reading the list of segments and opening them.
                if (path / META).read_bytes() == meta:
                    raise
    return None


@contextmanager
def staging(path: Path) -> Iterator[Path]:
    """An empty folder for the next commit. The caller holds the index's lock."""
    folder = path / ".staging"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def publish(staged: Path, path: Path) -> None:
    """Make the commit in `staged` that of `path`. Readers see it from the moment that meta.json is replaced."""
    meta = (staged / META).read_bytes()
    names = _segment_files(meta)
    for name in names:
        if not (staged / name).is_symlink():
            (staged / name).replace(path / name)
    replace_file(path / META, meta, like=path / min(names))
    for file in path.iterdir():
        if file.suffix[1:] in {*_SEGMENT_ENDINGS, "del"} and file.name not in names:
            file.unlink()


def replace_file(path: Path, content: bytes, like: Path) -> None:
    """Whoever may read the file `like` may read this one."""
    save(path, [content], FileOptions(mode=like.stat().st_mode & 0o666))
