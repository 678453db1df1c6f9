"""Sparing other sites the requests whose answers an ignore file would hide anyway."""

import re
from typing import Self
from urllib.parse import unquote

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from harvest.components.download.failures import KeptOut
from harvest.components.meta import OFF_SITE
from harvest.crawl.causes import Exclusion
from harvest.extract.urls import normalise


class IgnoredLinksMiddleware:
    """The site's own URLs pass, as their pages have findings of their own and lead to others."""

    def __init__(self, patterns: list[re.Pattern[str]]) -> None:
        self._patterns = patterns

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not (patterns := crawler.settings.getlist("HARVEST_IGNORED_LINKS")):
            raise NotConfigured
        return cls([*map(re.compile, patterns)])

    def process_request(self, request: Request) -> None:
        if request.meta.get(OFF_SITE):
            url = unquote(normalise(request.url) or request.url)
            if any(pattern.match(url) for pattern in self._patterns):
                raise KeptOut("the ignore file names it", Exclusion.IGNORED)
