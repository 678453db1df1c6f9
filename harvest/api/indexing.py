"""The search index of a stored crawl."""

from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from harvest.errors import ConfigError, suggest
from harvest.extract.stems import STEMMERS
from harvest.index.building import index_crawl
from harvest.index.embedding import model_wanted
from harvest.index.searching import SiteIndex
from harvest.index.static import write_static
from harvest.index.updates import Tally


class Index:
    """`folder` is a crawl's state folder, as for `harvest index` and `harvest query`."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder).expanduser()

    def update(
        self, *, stemmer: str | None = None, replace: bool = False, semantic: bool = False, model: str | None = None
    ) -> Tally:
        """Bring the index in line with the last finished crawl."""
        _check(stemmer)
        return index_crawl(self.folder, stemmer, replaces=replace, model=model_wanted(semantic, model))

    def write_static(
        self,
        out: str | PathLike[str],
        *,
        allow_private: bool = False,
        base_url: str | None = None,
        stemmer: str | None = None,
    ) -> Tally:
        """Write a search that needs no server into the folder `out`. This index's folder may be one of built files."""
        _check(stemmer)
        return write_static(self.folder, Path(out).expanduser(), stemmer, base_url, allows_private=allow_private)

    def query(self, words: str, limit: int = 10) -> list[dict[str, Any]]:
        """The best matches, as `harvest query --json` gives them."""
        if limit < 1:
            raise ConfigError("limit: must be at least 1")
        return [match.as_json() for match in self._index.search(words, limit).matches]

    @cached_property
    def _index(self) -> SiteIndex:
        return SiteIndex(self.folder)


def _check(stemmer: str | None) -> None:
    if stemmer and stemmer not in STEMMERS:
        raise ConfigError(f"stemmer: {stemmer!r} is not known; {suggest(stemmer, STEMMERS)}")
