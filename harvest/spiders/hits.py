"""What the search and feed spiders share: numbering, `max`, and feeds that remember."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from twisted.python.failure import Failure

from harvest.components.failures import describe
from harvest.errors import SiteUnavailableError
from harvest.formats.dataset import infer_wk_names
from harvest.items import Hit
from harvest.search.hits import change_urls
from harvest.search.options import HitOptions
from harvest.spiders.base import HarvestSpider
from harvest.storage.hits import SeenHits


class HitSpider(HarvestSpider):
    always_counted = ("hit",)
    options: HitOptions
    source = ""  # what tells this search or feed from the others in one state folder

    def process_hit(self, hit: Hit) -> Hit | None:
        """Override this to change a hit, or to leave it out by returning None."""
        return hit

    def open_state(self, folder: Path | None) -> None:
        self._seen = self.resources.enter_context(SeenHits.open(folder, self.source)) if folder else None
        self._position = 0
        self._new = 0

    @property
    def is_full(self) -> bool:
        return 0 < self.options.max <= self._position

    def without_credentials(self, hits: list[Hit]) -> list[Hit]:
        for hit in hits if self.secrets else ():
            change_urls(hit, self.secrets.without_credentials)
        return hits

    def are_known(self, hits: list[Hit]) -> bool:
        return bool(self._seen and hits and all(map(self._seen.knows, hits)))

    def numbered(self, hits: Iterable[Hit]) -> Iterator[Hit]:
        for hit in filter(None, map(self.process_hit, hits)):
            if self.is_full:
                return
            hit["position"] = self._position = self._position + 1
            if self._seen:
                wk_names = infer_wk_names(list(hit)) | self.feed_defaults["wk_names"]
                self._seen.recognise(hit, wk_names.get("date", "date"))
                self._new += hit["new"]
            yield hit

    def carried_over(self, *, stopped_early: bool = False) -> Iterator[Hit]:
        if self._seen:
            room = self.options.max - self._position if self.options.max else None
            yield from self._seen.carried_over(room if stopped_early else 0, self.options.keep_hits)

    def download_failed(self, failure: Failure) -> None:
        if failure.value and not self.is_fatal(failure):
            url = failure.request.url  # type: ignore[attr-defined]
            self.outcome.fail(SiteUnavailableError(f"{url}: {describe(failure.value)}"))

    def remember(self) -> None:
        if self._seen:
            self._seen.commit()
            self.outcome.remarks.insert(0, f"{self._new} new")
