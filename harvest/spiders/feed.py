"""The feed spider: RSS, Atom, RDF, JSON Feed or wf, to be published again in any format."""

from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any

from scrapy import Request
from scrapy.http import Response

from harvest.components.download.revalidation import REVALIDATED
from harvest.config.actions import read_wk_names
from harvest.config.files import Config
from harvest.errors import LayoutChangedError, SiteUnavailableError
from harvest.extract.urls import is_web_url, origin_of
from harvest.items import Hit
from harvest.listings import signs
from harvest.listings.detail import DetailReader
from harvest.listings.feeds import read_feed
from harvest.listings.options import FeedOptions, read_feed_options
from harvest.listings.parsed_feed import Feed
from harvest.recognise.barriers import BarrierKind
from harvest.spiders.hits import HitSpider, Steps
from harvest.spiders.responses import content_type_header, result_page
from harvest.textfiles import read_bytes

MAX_FILE_SIZE = 100_000_000

_ACCEPT = "application/atom+xml, application/rss+xml, application/feed+json, application/xml;q=0.9, */*;q=0.8"


class FeedSpider(HitSpider):
    name = "feed"
    options: FeedOptions

    def configure(self, config: Config, arguments: dict[str, Any]) -> None:
        if self.is_inspected and "url" not in config.options_with(arguments):
            # The URLs are typed by the user, who may well mean a private address.
            arguments = arguments | {"url": "http://localhost/"}
        self.options = read_feed_options(config, arguments, self.secrets)
        self.detail_reader = DetailReader.of(config, self.options, read_wk_names(config))
        url = self.options.url
        self._body: bytes | None = None
        if is_web_url(url):
            self.start_url = url
            self.source = self.secrets.as_written(url)
            self.feed_defaults = {"link": f"{origin_of(url)}/"}
        else:
            self._body = read_bytes(url, MAX_FILE_SIZE)
            self.source = str(Path(url).resolve())
        self.file_name_parts["name"] = self.secrets.as_written(url).rpartition("://")[2]

    async def start(self) -> AsyncIterator[Request | Hit]:
        if self._body is None:
            meta = {REVALIDATED: True}
            yield Request(self.start_url, headers={"Accept": _ACCEPT}, meta=meta, errback=self.download_failed)
        else:
            async for hit in self.start_output_of(self._entries(None)):
                yield hit

    def parse(self, response: Response, **kwargs: Any) -> Iterator[Hit] | AsyncIterator[Hit]:
        return self.output_of(self._entries(response))

    def _entries(self, response: Response | None) -> Steps:
        with self.outcome.guard():
            feed = self._read(response)
            self.feed_defaults |= feed.channel | self.own_feed_defaults | {"wk_names": feed.wk_names}
            for name in {"link", "image_url"} & feed.channel.keys():
                self.feed_defaults[name] = self.secrets.without_credentials(self.feed_defaults[name])
            if image := (itunes := feed.channel.get("itunes", {})).get("image"):
                itunes["image"] = self.secrets.without_credentials(str(image))
            once: dict[str, Hit] = {}
            for hit in self.without_credentials(feed.hits):
                once.setdefault(hit.id, hit)
            yield from self.numbered(list(once.values()))
            # A site may fail to fill its feed, so an empty one is believed only on the second night.
            yield from self.finish(is_short=bool(not once and self.seen and self.seen.last_listed()))

    def _read(self, response: Response | None) -> Feed:
        wk_names, dates = self.feed_defaults["wk_names"], self.options.date_reader()
        if response is None:
            return read_feed(self._body or b"", self.options.url, None, wk_names, dates)
        if response.status // 100 != 2:
            raise SiteUnavailableError(f"{response.url} answered HTTP {response.status}")
        try:
            return read_feed(response.body, response.url, content_type_header(response), wk_names, dates)
        except LayoutChangedError as error:
            if result_page(response).barrier(self.start_url) is BarrierKind.LOGIN:
                raise signs.NotLoggedInError(f"the feed leads to the login at {response.url}") from error
            raise
