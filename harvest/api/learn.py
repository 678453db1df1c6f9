"""The learner's few requests, through the spiders' download stack."""

from collections.abc import AsyncIterator, Mapping
from contextlib import closing
from typing import Any

from harvest.api.runner import EmbeddedRun
from harvest.arguments import parse_options
from harvest.components.failures import describe
from harvest.config.files import Config
from harvest.errors import HarvestError, SiteUnavailableError
from harvest.learning.learner import Learned, Learner
from harvest.search.options import SearchOptions
from harvest.search.page import ResultPage
from harvest.search.query import PageRequest
from harvest.spiders.search import SearchSpider, result_page


class _LearningSpider(SearchSpider):
    name = "learn"

    def configure(self, config: Config, arguments: dict[str, Any]) -> None:
        self._example = arguments.pop("example", "")
        self.options = parse_options(SearchOptions, config.options_with(arguments))
        self.start_url = self.options.search_url

    async def start(self) -> AsyncIterator[Any]:
        with self.outcome.guard():
            learner = Learner(self._fetch, self.options.query, self._example, self.options.render)
            yield {"learned": await learner.learn(self.start_url)}

    async def _fetch(self, page: PageRequest) -> tuple[int, ResultPage]:
        try:
            response = await self.crawler.engine.download_async(self._request(page))
        except HarvestError:
            raise
        except Exception as error:
            raise SiteUnavailableError(f"{page.url}: {describe(error)}") from error
        return response.status, result_page(response)


def learn(url: str, settings: Mapping[str, Any], **arguments: Any) -> Learned:
    """`arguments` are query, example, and those of every spider."""
    with closing(EmbeddedRun(_LearningSpider, {"search_url": url, **arguments}, settings)) as run:
        learned: Learned = run.next()["learned"]
        run.next()
    return learned
