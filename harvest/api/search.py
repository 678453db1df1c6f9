"""WWW::Search::Generic's interface."""

from collections.abc import AsyncIterator, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from harvest.api.loop import EmbeddedRun
from harvest.config.actions import check_field_names, read_wk_names
from harvest.config.files import load_config
from harvest.config.secrets import Secrets
from harvest.formats.dataset import Dataset
from harvest.items import Hit
from harvest.listings.extractor import Extractor
from harvest.listings.requests import SiteQuery
from harvest.spiders.search import SearchSpider


class SearchHits:
    """A search's hits, for `for` or `async for`. A page is fetched when the hits before it are used up.

    Each loop starts from the first hit, and what was fetched is not fetched again.
    """

    def __init__(self, run: EmbeddedRun, wk_names: dict[str, str]) -> None:
        self._run = run
        self._wk_names = wk_names
        self._hits: list[Hit] = []

    def __iter__(self) -> Iterator[Hit]:
        position = 0
        while position < len(self._hits) or self._keep(self._run.next()):
            yield from (hits := self._hits[position : position + 1])
            position += len(hits)

    async def __aiter__(self) -> AsyncIterator[Hit]:
        position = 0
        while position < len(self._hits) or self._keep(await self._run.next_async()):
            for hit in self._hits[position : position + 1]:
                yield hit
                position += 1

    def _keep(self, hit: Hit | None) -> bool:
        if hit is not None and not hit.is_only_a_change:
            self._hits.append(hit)
        return hit is not None

    @property
    def approximate_result_count(self) -> int | None:
        """What the site claims, if the config reads it. Fetches the first page if that has not been done."""
        next(iter(self), None)
        count: int | None = self._run.spider.paging.count
        return count

    async def approximate_result_count_async(self) -> int | None:
        await anext(aiter(self), None)
        count: int | None = self._run.spider.paging.count
        return count

    def dataset(self) -> Dataset:
        return Dataset.from_records(self, self._wk_names)

    async def dataset_async(self) -> Dataset:
        return Dataset.from_records([hit async for hit in self], self._wk_names)

    def close(self) -> None:
        """Give up the rest. This also happens when the results are dropped."""
        self._run.close()

    async def close_async(self) -> None:
        await self._run.close_async()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        self._run.abandon()


class Search:
    """A site's search. `options` are the search spider's arguments, and `settings` are Scrapy's."""

    def __init__(self, config: str | Path, *, settings: Mapping[str, Any] | None = None, **options: Any) -> None:
        loaded = load_config(config)
        checked = SiteQuery.read(loaded, options, Secrets()).options
        check_field_names(loaded, Extractor(loaded, checked).fields)
        self._state = checked.state
        self._wk_names = read_wk_names(loaded)
        self._arguments = {"config": config, **options}
        self._settings = settings or {}

    def results(self, query: str | None = None, max: int | None = None) -> SearchHits:
        given = {name: value for name, value in {"query": query, "max": max}.items() if value is not None}
        base = Path(self._settings.get("HARVEST_DIR") or ".").expanduser()
        folder = (base / Path(self._state).expanduser()).resolve() if self._state else None
        run = EmbeddedRun(SearchSpider, self._arguments | given, self._settings, state=folder)
        return SearchHits(run, self._wk_names)

    def results_async(self, query: str | None = None, max: int | None = None) -> SearchHits:
        """The same as `results`, which does not block: use either with `async for`."""
        return self.results(query, max)
