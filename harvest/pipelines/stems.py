"""The stemming pipeline."""

from contextlib import suppress
from typing import Any, Self

from itemadapter import ItemAdapter
from scrapy.crawler import Crawler

from harvest.arguments import Given, parse_options
from harvest.components.context import context_of
from harvest.config.options import StemOptions
from harvest.extract.stems import Stemmer
from harvest.items import Resource
from harvest.pipelines.documents import document_of


class StemPipeline:
    """Sets `stems` from the title and the text. An item class that has no such field is left as it is."""

    def __init__(self, stemmer: Stemmer) -> None:
        self._stemmer = stemmer

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        options: object = context_of(crawler).run.options
        if not isinstance(options, StemOptions):
            given = {name: Given(crawler.settings[f"HARVEST_{name}"], "HARVEST_") for name in ("STEMMER", "STOPWORDS")}
            options = parse_options(StemOptions, given)
        return cls(Stemmer(options.stemmer, options.stopwords))

    def process_item(self, item: Any) -> Any:
        if isinstance(item, Resource):
            if item["kind"] in {"page", "file"} and item.get("text") is not None:
                # They have been counted where the page was read, unless something has changed its words since.
                title, text = item.get("title", ""), item["text"]
                if not item.counted or item.counted[:2] != (title, text):
                    item.counted = title, text, self._stemmer.count(f"{title} {text}")
                item["stems"] = item.counted[2].copy()
            return item
        adapter = ItemAdapter(item)
        if (adapter.get("html") or adapter.get("text")) and (document := document_of(adapter)):
            with suppress(KeyError):
                adapter["stems"] = self._stemmer.count(f"{document.title} {document.body}")
        return item
