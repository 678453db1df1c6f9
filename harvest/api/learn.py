"""The few requests of learning and of repairing, through the spiders' download stack."""

from collections.abc import AsyncIterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from harvest.api.loop import EmbeddedRun
from harvest.arguments import parse_options
from harvest.components.download.failures import describe
from harvest.config.files import Config
from harvest.errors import ConfigError, HarvestError, SiteUnavailableError
from harvest.learning.draft import Draft
from harvest.learning.learner import Learned, Learner
from harvest.learning.repair import Repaired, Repairer
from harvest.learning.saving import CREDENTIALS, check_lender
from harvest.listings.options import SearchOptions
from harvest.listings.page import ResultPage
from harvest.listings.requests import PageRequest
from harvest.spiders.responses import result_page
from harvest.spiders.search import SearchSpider
from harvest.storage.seen import last_hits


class _ProbingSpider(SearchSpider):
    """Its one item holds what `probe` returns. It never writes to a state folder."""

    name = "learn"

    async def probe(self) -> Learned | Repaired:
        raise NotImplementedError

    async def start(self) -> AsyncIterator[Any]:
        with self.outcome.guard():
            yield {"result": await self.probe()}

    async def _fetch(self, page: PageRequest) -> tuple[int, ResultPage]:
        try:
            response = await self.crawler.engine.download_async(self._request(page))
        except HarvestError:
            raise
        except Exception as error:
            raise SiteUnavailableError(f"{page.url}: {describe(error)}") from error
        return response.status, result_page(response, self.options.search_encoding)


class _LearningSpider(_ProbingSpider):
    def configure(self, config: Config, arguments: dict[str, Any]) -> None:
        self._example = arguments.pop("example", "")
        self.options = parse_options(SearchOptions, Config().options_with(arguments))
        self.start_url = self.options.search_url
        if config.name:
            check_lender(config, self.start_url)
        self.config = Config(config.name, {title: config[title] for title in CREDENTIALS})

    async def probe(self) -> Learned:
        options = self.options
        return await Learner(self._fetch, options.query, self._example, options.render).learn(self.start_url)


class _RepairingSpider(_ProbingSpider):
    def open_state(self, folder: Path | None) -> None:
        self._known = last_hits(folder, self.source) if folder else []
        if not self._known:
            query = f" for {self.options.query!r}" * bool(self.options.query)
            raise ConfigError(
                f"the state folder {folder} knows no hits of {self.config.name}{query}. Give the --query of its runs, "
                "from the folder that they run in. Without a state, use harvest learn URL -o CONFIG --force"
            )
        super().open_state(None)

    async def probe(self) -> Repaired:
        return await Repairer(self._fetch, self.options.query, Draft.of(self.config), self._known).repair()


def _result(spider: type[_ProbingSpider], arguments: Mapping[str, Any], settings: Mapping[str, Any]) -> Any:
    with closing(EmbeddedRun(spider, arguments, settings)) as run:
        result = run.next()["result"]
        run.next()
    return result


def learn(url: str, settings: Mapping[str, Any], **arguments: Any) -> Learned:
    """`arguments` are query, example, a config that lends its credentials, and those of every spider."""
    learned: Learned = _result(_LearningSpider, {"search_url": url, **arguments}, settings)
    return learned


def repair(config: str, settings: Mapping[str, Any], **arguments: Any) -> Repaired:
    """What the config's rules should be now. It changes no file."""
    repaired: Repaired = _result(_RepairingSpider, {"config": config, **arguments}, settings)
    return repaired
