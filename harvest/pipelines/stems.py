"""The stemming pipeline."""

from contextlib import suppress
from typing import Any, Self

from itemadapter import ItemAdapter
from scrapy.crawler import Crawler

from harvest.arguments import Given, parse_options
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
        given = {name: Given(crawler.settings[f"HARVEST_{name}"], "HARVEST_") for name in ("STEMMER", "STOPWORDS")}
        options = parse_options(StemOptions, given)
        return cls(Stemmer(options.stemmer, options.stopwords))

    def process_item(self, item: Any) -> Any:
        # The site spider counts a page's stems as it reads the page.
        if isinstance(item, Resource):
            return item
        adapter = ItemAdapter(item)
        if (adapter.get("html") or adapter.get("text")) and (document := document_of(adapter)):
            with suppress(KeyError):
                adapter["stems"] = self._stemmer.count(f"{document.title} {document.body}")
        return item
