"""Scrapy's item processor, for pipelines that return a copy of a record."""

from typing import Any

from scrapy.pipelines import ItemPipelineManager

from harvest.items import Record


class RecordPipelines(ItemPipelineManager):
    async def process_item_async(self, item: Any) -> Any:
        """A copy that is a plain dict gets back what a record carries beside its keys."""
        result = await super().process_item_async(item)
        if result is item or not (isinstance(item, Record) and isinstance(result, dict) and "url" in result):
            return result
        copy = type(item)(result)
        vars(copy).update(vars(item))
        return copy
