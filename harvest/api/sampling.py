"""One page, fetched as a config's own runs would fetch it."""

from collections.abc import AsyncIterator
from contextlib import closing
from pathlib import Path
from typing import Any

from scrapy import Request

from harvest.api.loop import EmbeddedRun
from harvest.arguments import names_of, parse_options
from harvest.components.download.failures import describe
from harvest.components.meta import RENDER, TRUSTED
from harvest.config.files import Config
from harvest.config.options import CommonOptions
from harvest.errors import HarvestError, SiteUnavailableError
from harvest.listings.page import ResultPage
from harvest.spiders.base import HarvestSpider
from harvest.spiders.responses import result_page


class _SamplingSpider(HarvestSpider):
    name = "validate"

    def configure(self, config: Config, arguments: dict[str, Any]) -> None:
        given = {name.lower(): self.secrets.fill_option(value, name) for name, value in config["options"].items()}
        self.options = parse_options(
            CommonOptions, {name: given[name] for name in given.keys() & names_of(CommonOptions)}
        )
        self._url, self._encoding = arguments["url"], arguments.get("encoding")
        # Credentials go to the config's own site, and not to whichever page is named.
        own = (given[name].value.strip() for name in ("host", "search_url") if name in given)
        self.start_url = next((url if "://" in url else f"https://{url}" for url in own if url), self._url)

    def open_state(self, folder: Path | None) -> None:
        """It remembers nothing."""

    async def start(self) -> AsyncIterator[Any]:
        with self.outcome.guard():
            try:
                request = Request(self._url, meta={RENDER: bool(self.options.render), TRUSTED: True})
                response = await self.crawler.engine.download_async(request)
            except HarvestError:
                raise
            except Exception as error:
                raise SiteUnavailableError(f"{self._url}: {describe(error)}") from error
            if response.status // 100 != 2:
                raise SiteUnavailableError(f"{response.url} answered HTTP {response.status}")
            yield {"page": result_page(response, self._encoding)}


def fetch_page(config: str, url: str, encoding: str | None = None) -> ResultPage:
    with closing(EmbeddedRun(_SamplingSpider, {"config": config, "url": url, "encoding": encoding}, {})) as run:
        page: ResultPage = run.next()["page"]
        run.next()
    return page
