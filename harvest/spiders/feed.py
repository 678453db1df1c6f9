"""The feed spider: RSS, Atom, RDF or wf, to be published again in any format."""

from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any

from scrapy import Request
from scrapy.http import Response

from harvest.arguments import parse_options
from harvest.config.files import Config
from harvest.config.options import web_url
from harvest.errors import ConfigError, SiteUnavailableError
from harvest.extract.urls import is_web_url, origin_of
from harvest.items import Hit
from harvest.search.feeds import read_feed
from harvest.search.options import FeedOptions
from harvest.spiders.hits import HitSpider
from harvest.spiders.visits import header
from harvest.textfiles import read_bytes

MAX_FILE_SIZE = 100_000_000


class FeedSpider(HitSpider):
    name = "feed"
    options: FeedOptions

    def configure(self, config: Config, arguments: dict[str, Any]) -> None:
        given = config.options_with(arguments)
        self.options = parse_options(FeedOptions, {name: self.secrets.expand(given[name], name) for name in given})
        url = self.options.url
        self._body: bytes | None = None
        if is_web_url(url) or "://" in url:
            try:
                self.start_url = web_url(url)
            except ValueError as error:
                raise ConfigError(self.hide_secrets(f"url: {error}")) from None
            self.source = self.hide_secrets(url)
            self.feed_defaults = {"link": f"{origin_of(url)}/"}
        else:
            self._body = read_bytes(url, MAX_FILE_SIZE)
            self.source = str(Path(url).resolve())
        self.file_name_parts["name"] = self.hide_secrets(url).rpartition("://")[2]

    async def start(self) -> AsyncIterator[Request | Hit]:
        if self._body is None:
            yield Request(self.start_url, errback=self.download_failed)
        else:
            for hit in self._read(self._body, self.options.url, None):
                yield hit

    def parse(self, response: Response, **kwargs: Any) -> Iterator[Hit]:
        if response.status // 100 == 2:
            yield from self._read(response.body, response.url, header(response, "Content-Type"))
        else:
            self.outcome.fail(SiteUnavailableError(f"{response.url} answered HTTP {response.status}"))

    def _read(self, body: bytes, name: str, content_type: str | None) -> Iterator[Hit]:
        with self.outcome.guard():
            feed = read_feed(body, name, content_type, self.feed_defaults["wk_names"])
            self.feed_defaults |= feed.channel | self.own_feed_defaults | {"wk_names": feed.wk_names}
            if "link" in feed.channel:
                self.feed_defaults["link"] = self.secrets.without_credentials(self.feed_defaults["link"])
            once: dict[str, Hit] = {}
            for hit in self.without_credentials(feed.hits):
                once.setdefault(hit.id, hit)
            yield from self.numbered(once.values())
            yield from self.carried_over()
