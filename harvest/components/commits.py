"""Ending each lease once, whatever the middlewares and pipelines do with its record."""

from copy import deepcopy
from typing import Any

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem
from scrapy.pipelines import ItemPipelineManager

from harvest.components.context import context_of
from harvest.components.leases import OpenLeases
from harvest.components.outcome import outcome_of
from harvest.crawl.answers import Task
from harvest.errors import HarvestError
from harvest.items import Resource


class CommittingPipelines(ItemPipelineManager):
    """Scrapy's item processor. After the last pipeline it stores a record and ends its lease, in one step."""

    crawler: Crawler

    async def process_item_async(self, item: Any) -> Any:
        leases = context_of(self.crawler).leases
        if not (leases and (task := leases.claim(item)) and (snapshot := task.visit.snapshot)):
            return await super().process_item_async(item)
        record = snapshot.record
        original = _copy_of(record)
        try:
            result = await super().process_item_async(_as_record(item, record))
        except DropItem:
            task.visit.snapshot = None
            self._commit(leases, task)
            raise
        result = _as_record(result, record)
        # An item of another class goes to the exporters as it is. The state needs a record's keys.
        stored = result if isinstance(result, Resource) else record
        stored.put_new_keys_last()
        snapshot.take_result(stored, original)
        if not self._commit(leases, task):
            raise DropItem(f"{task.url} could not be stored, or went to another worker")
        return result

    def _commit(self, leases: OpenLeases, task: Task) -> bool:
        with outcome_of(self.crawler).guard():
            return leases.commit(task)
        return False

    async def close_spider_async(self) -> None:
        """Export what earlier processes and other workers found. It has been through the pipelines already."""
        await super().close_spider_async()
        leases, outcome = context_of(self.crawler).leases, outcome_of(self.crawler)
        if not (leases and leases.is_complete):
            return
        with outcome.guard():
            for snapshot in leases.plan.frontier.records_of_others():
                if not self.crawler.crawling:
                    raise HarvestError("stopped while exporting; run the same command to export again")
                if not snapshot.is_hop and not outcome.error:
                    await self.crawler.signals.send_catch_log_async(
                        signals.item_scraped, item=snapshot.record, response=None, spider=self.crawler.spider
                    )


def _copy_of(record: Resource) -> dict[str, Any]:
    """Deep enough that a pipeline's changes do not reach it."""
    return {
        key: value if value is None or isinstance(value, str | int | float) else _copy_value(key, value)
        for key, value in record.items()
    }


def _copy_value(key: str, value: Any) -> Any:
    return list(value) if key == "links" else deepcopy(value)


def _as_record(item: Any, record: Resource) -> Any:
    """A copy that is a plain dict gets back what a record carries beside its keys."""
    if item is record or not (isinstance(item, dict) and "url" in item and "kind" in item):
        return item
    copy = Resource(item)
    vars(copy).update(vars(record))
    return copy
