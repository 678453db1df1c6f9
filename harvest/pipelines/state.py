"""The site spider's last pipeline, where a record is kept and its URL acknowledged."""

from typing import Any, Protocol, Self, cast

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem

from harvest.components.outcome import outcome_of
from harvest.crawl.frontier import Frontier
from harvest.errors import HarvestError
from harvest.items import Resource


class Keeper(Protocol):
    frontier: Frontier
    is_complete: bool

    def commit(self, record: Resource, *, keep: bool = True) -> bool: ...


class StatePipeline:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._keeper = cast(Keeper, crawler.spider)
        self._outcome = outcome_of(crawler)
        crawler.signals.connect(self._dropped, signals.item_dropped)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_item(self, item: Any) -> Any:
        with self._outcome.guard():
            if not isinstance(item, Resource) or self._keeper.commit(item):
                return item
        raise DropItem(f"{item.url} could not be kept, or went to another worker")

    def _dropped(self, item: Any) -> None:
        if isinstance(item, Resource):
            with self._outcome.guard():
                self._keeper.commit(item, keep=False)

    async def close_spider(self) -> None:
        """Export what earlier processes and other workers found. It has been through the pipelines already."""
        if not self._keeper.is_complete:
            return
        with self._outcome.guard():
            for snapshot in self._keeper.frontier.records_of_others():
                if not self._crawler.crawling:
                    raise HarvestError("stopped while exporting; run the same command to export again")
                if not snapshot.is_hop and not self._outcome.error:
                    await self._crawler.signals.send_catch_log_async(
                        signals.item_scraped, item=snapshot.record, response=None, spider=self._crawler.spider
                    )
