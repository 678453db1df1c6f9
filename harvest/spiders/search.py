"""The search spider: any site's results, by the rules of an INI file."""

import shlex
from collections.abc import AsyncIterator, Iterator
from hashlib import blake2b
from pathlib import Path
from typing import Any

from scrapy import Request
from scrapy.http import Response
from scrapy.settings import BaseSettings
from w3lib.encoding import html_to_unicode

from harvest.components.meta import RENDER, UNANSWERED
from harvest.config.actions import check_field_names
from harvest.config.files import Config
from harvest.errors import ConfigError, LayoutChangedError
from harvest.extract.urls import origin_of
from harvest.items import Hit
from harvest.search.extractor import Extractor
from harvest.search.options import SearchOptions
from harvest.search.page import ResultPage
from harvest.search.paging import Paging
from harvest.search.query import PageRequest, SiteQuery
from harvest.spiders.hits import HitSpider
from harvest.spiders.visits import header


class SearchSpider(HitSpider):
    name = "search"
    options: SearchOptions

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        super().update_settings(settings)
        # Many sites keep a search in the session.
        settings.set("COOKIES_ENABLED", True, "spider")

    def configure(self, config: Config, arguments: dict[str, Any]) -> None:
        if not config.name:
            raise ConfigError("config: the site's INI file is missing, as in -a config=omega")
        query = SiteQuery.read(config, arguments, self.secrets)
        self.options = options = query.options
        extractor = Extractor(config, options)
        query.check()
        # A subclass may add fields of its own.
        if type(self).process_hit is HitSpider.process_hit:
            check_field_names(config, extractor.fields)
        self.paging = Paging(query, extractor)
        first = query.request()
        self.start_url = options.search_url
        # Without the secrets, so that a new API key does not make every hit new.
        self.source = blake2b(self.hide_secrets(f"{first.url} {first.body!r}").encode(), digest_size=16).hexdigest()
        self.file_name_parts["query"] = options.query
        name = Path(config.name).stem
        is_shareable = first.method == "GET" and self.hide_secrets(first.url) == first.url
        self.feed_defaults = {
            "title": f"{name}: {options.query}" if options.query else name,
            "link": first.url if is_shareable else f"{origin_of(first.url)}/",
        }

    async def start(self) -> AsyncIterator[Request]:
        assert self.paging.request
        yield self._request(self.paging.request)

    def _request(self, page: PageRequest) -> Request:
        self._trace(f"{page.method} {page.url}")
        headers = {"Content-Type": page.content_type, "Accept": page.accept}
        return Request(
            page.url,
            method=page.method,
            body=page.body,
            headers={name: value for name, value in headers.items() if value},
            meta={RENDER: bool(self.options.render)},
            errback=self.download_failed,
        )

    def parse(self, response: Response, **kwargs: Any) -> Iterator[Hit | Request]:
        with self.outcome.guard():
            hits = []
            if response.status // 100 == 2:
                hits = self._read(response)
            else:
                self.paging.refused(response.status)
            stops_here = self.options.stop_at_known and self.are_known(hits)
            for hit in self.numbered(hits):
                self._trace(str({name: value for name, value in hit.items() if name != "raw"}))
                yield hit
            if self.paging.request and not stops_here and not self.is_full:
                yield self._request(self.paging.request)
                return
            if self.paging.request and self.is_full:
                self.outcome.remarks.append(f"stopped at max={self.options.max}")
            elif not self.paging.request and self.paging.expects_more():
                # Sites that cap their results do this too, so it is no failure.
                self.logger.warning("paging ended early: the site claims %s results", self.paging.count)
                self.outcome.remarks.append(f"the site claims {self.paging.count:,}")
            yield from self.carried_over(stopped_early=stops_here and self.paging.request is not None)

    def _read(self, response: Response) -> list[Hit]:
        try:
            return self.without_credentials(self.paging.read(result_page(response, self.options.search_encoding)))
        except LayoutChangedError as error:
            query = ["--query", self.options.query] if self.options.query else []
            repair = shlex.join(["harvest", "learn", "--repair", self.config.name, *query])
            raise LayoutChangedError(f"{error.args[0]}. To mend the rules, run: {repair}") from error

    def _trace(self, text: str) -> None:
        log = self.logger.info if self.options.search_debug or self.options.search_parse_debug else self.logger.debug
        log("%s", self.hide_secrets(text))


def result_page(response: Response, site_encoding: str | None = None) -> ResultPage:
    content_type = header(response, "Content-Type")
    default = "utf-8" if "json" in (content_type or "") else site_encoding
    encoding, text = html_to_unicode(content_type, response.body, default)
    return ResultPage(response.url, text, encoding, unanswered=response.meta.get(UNANSWERED))
