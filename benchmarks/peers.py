"""The other crawlers, each written as its documentation suggests: python peers.py NAME URL OUTPUT.jsonl"""

import json
import re
import sys
from collections import Counter
from pathlib import Path

SETTINGS = {
    "CONCURRENT_REQUESTS": 16,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 16,
    "DOWNLOAD_DELAY": 0,
    "LOG_LEVEL": "ERROR",
    "ROBOTSTXT_OBEY": True,
    "COOKIES_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
}
NO_FILES = {"file": None}  # the Python manual has file: links
TEXT = "//body//text()[not(ancestor::script or ancestor::style)]"


def run_scrapy(spider, output):
    from scrapy.crawler import AsyncCrawlerProcess

    process = AsyncCrawlerProcess(SETTINGS | {"DOWNLOAD_HANDLERS": NO_FILES, "FEEDS": {output: {"format": "jsonl"}}})
    process.crawl(spider)
    process.start()


def stock(url, output):
    """harvest's work with Scrapy's usual parts: parsel, LinkExtractor, and nltk on every word."""
    from nltk.stem import PorterStemmer
    from scrapy import Request, Spider
    from scrapy.http import HtmlResponse
    from scrapy.linkextractors import LinkExtractor

    stopwords = set((Path(__file__).parent.parent / "harvest/extract/stopwords.txt").read_text().split())
    stem, extractor, site = PorterStemmer().stem, LinkExtractor(), url.rpartition("/")[0]

    class Stock(Spider):
        name = "stock"

        async def start(self):
            yield Request(url)

        def parse(self, response):
            if not isinstance(response, HtmlResponse):
                return
            text = " ".join(" ".join(response.xpath(TEXT).getall()).split())
            links = list(dict.fromkeys(link.url.partition("#")[0] for link in extractor.extract_links(response)))
            words = (word for word in re.findall(r"\w\w+", text.lower()) if word not in stopwords)
            yield {
                "url": response.url,
                "title": response.css("title::text").get(),
                "description": response.css("meta[name=description]::attr(content)").get(),
                "keywords": response.css("meta[name=keywords]::attr(content)").get(),
                "size": len(response.body),
                "text": text,
                "stems": Counter(map(stem, words)),
                "links": links,
            }
            yield from (Request(link) for link in links if link.startswith(site))

    run_scrapy(Stock, output)


def floor(url, output):
    """Stock Scrapy, merely downloading the URLs that are listed in urls.txt."""
    from scrapy import Request, Spider

    class Floor(Spider):
        name = "floor"

        async def start(self):
            for each in Path("urls.txt").read_text().split():
                yield Request(each)

        def parse(self, response):
            yield {"url": response.url}

    run_scrapy(Floor, output)


def crawlee(url, output):
    """Text and links, no stems."""
    import asyncio
    import logging

    from crawlee import ConcurrencySettings
    from crawlee.crawlers import ParselCrawler
    from crawlee.storage_clients import MemoryStorageClient

    async def crawl(file):
        crawler = ParselCrawler(
            concurrency_settings=ConcurrencySettings(min_concurrency=16, desired_concurrency=16, max_concurrency=16),
            storage_client=MemoryStorageClient(),
            configure_logging=False,
        )

        @crawler.router.default_handler
        async def handle(context):
            if "html" in context.http_response.headers.get("content-type", ""):
                text = " ".join(" ".join(context.selector.xpath(TEXT).getall()).split())
                links = context.selector.xpath("//a/@href").getall()
                print(json.dumps({"url": context.request.url, "text": text, "links": links}), file=file)
                await context.enqueue_links(strategy="same-origin")

        await crawler.run([url])

    logging.disable()
    with Path(output).open("w") as file:
        asyncio.run(crawl(file))


def advertools(url, output):
    """Its own columns, which have body text and links but no stems."""
    import advertools

    settings = SETTINGS | {"DOWNLOAD_HANDLERS": NO_FILES}
    advertools.crawl(url, output, follow_links=True, allowed_domains=["127.0.0.1"], custom_settings=settings)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
