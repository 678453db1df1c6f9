"""Each config as a spider, for `scrapy list`, `scrapy crawl NAME` and Scrapyd."""

import builtins
from contextlib import suppress
from pathlib import Path
from typing import Any

from scrapy import Spider
from scrapy.settings import BaseSettings
from scrapy.spiderloader import SpiderLoader

from harvest import spiders
from harvest.config.files import deployed_eggs, known_configs, load_config
from harvest.errors import ConfigError


class ConfigSpiderLoader(SpiderLoader):
    """A config is read only when it is run, so a broken one stops no other."""

    def __init__(self, settings: BaseSettings) -> None:
        # Scrapyd puts the deployed egg after site-packages, where an installed harvest hides the user's own spiders.
        spiders.__path__ += {f"{egg}/harvest/spiders" for egg in deployed_eggs()} - {*spiders.__path__}
        super().__init__(settings)
        self._configs = {file.name[: -len(".ini")]: file for file in known_configs().values()}

    def list(self) -> builtins.list[str]:
        return [*dict.fromkeys([*super().list(), *self._configs])]

    def load(self, spider_name: str) -> type[Spider]:
        if spider_name not in self._configs:
            return super().load(spider_name)
        file = self._configs[spider_name]
        reference = str(file) if isinstance(file, Path) and Path(spider_name).is_file() else spider_name
        if spider_name in super().list():
            return _clashing(super().load(spider_name), file.name)
        kind = "site"
        # The spider reads it again, and reports the error as its outcome.
        with suppress(ConfigError):
            kind = load_config(reference).spider
        base = _own_spider(kind)
        return type(base.__name__, (base,), {"name": spider_name, "arguments": {"config": reference}})


def _own_spider(kind: str) -> type[Spider]:
    from harvest.spiders import feed, merge, search, site

    return {each.name: each for each in (site.SiteSpider, search.SearchSpider, feed.FeedSpider, merge.MergeSpider)}[
        kind
    ]


def _clashing(spider: type[Spider], file_name: str) -> type[Spider]:
    def from_crawler(cls: type[Spider], /, *args: Any, **arguments: Any) -> Spider:
        # With a config named, it is clear which of the two is meant.
        if "config" not in {*arguments, *getattr(spider, "arguments", ())}:
            raise ConfigError(
                f"{spider.name} is the name of both {file_name} and a spider of {spider.__module__}; rename the config"
            )
        return spider.from_crawler(*args, **arguments)

    return type(spider.__name__, (spider,), {"from_crawler": classmethod(from_crawler)})
