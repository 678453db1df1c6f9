"""A config's [sources]: the searches and feeds that a merge runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from harvest.arguments import Given, parse_options
from harvest.config.actions import read_wk_names
from harvest.config.files import Config, load_config
from harvest.config.runconfig import RunConfig
from harvest.config.secrets import Secrets
from harvest.errors import ConfigError
from harvest.listings.detail import DetailReader
from harvest.listings.extractor import Extractor
from harvest.listings.options import DateOptions, HitOptions, MergeOptions, read_feed_options
from harvest.listings.requests import SiteQuery

# What a source takes from the merge unless its own config sets it
_INHERITED = ("delay", "concurrency", "obey_robots", "keep_hits", "stop_at_known", "state")
_FEED_ENDINGS = {".rss", ".atom", ".rdf", ".xml", ".json", ".wf"}
_SOME_URL = "http://example.invalid/"


@dataclass(frozen=True)
class MergeSource:
    name: str
    reference: str  # as written, so without any secret
    config: Config
    arguments: dict[str, Any]  # for its spider

    @property
    def is_search(self) -> bool:
        return bool(self.config["hit"])


def read_sources(config: Config, options: MergeOptions, secrets: Secrets) -> list[tuple[MergeSource, RunConfig]]:
    """Each source with the description of its run, checked as its spider will check them."""
    checked = []
    for source in _sources(config, options, secrets):
        try:
            checked.append((source, _check(source, Secrets())))
        except ConfigError as error:
            raise _in_source(config, source.name, error) from None
    return checked


def check_detail_and_sources(config: Config, secrets: Secrets) -> None:
    """For `harvest validate`. What the command line or the environment may supply is taken to be valid."""
    DetailReader.of(config, DateOptions(), read_wk_names(config))
    if "sources" not in config.sections:
        return
    given = {name: value for name, value in config["options"].items() if "${" not in value.value}
    options = parse_options(MergeOptions, {"query": Given("query"), "state": Given("state")} | given)
    for source in _sources(config, options, secrets):
        values = {name: value for name, (value, _) in source.config["options"].items()} | source.arguments
        unknown = [name for name, value in values.items() if "${" in str(value)]
        source.arguments.update({name: _SOME_URL if name.lower().endswith("url") else "" for name in unknown})
        try:
            _check(source, secrets)
        except ConfigError as error:
            raise _in_source(config, source.name, error) from None


def _sources(config: Config, options: MergeOptions, secrets: Secrets) -> list[MergeSource]:
    if not config["sources"]:
        raise ConfigError(f"{config.name or 'config'}: merge needs [sources], with lines such as news = CONFIG or URL")
    for title in ("hit", "search", "detail", "headers", "login"):
        if config[title]:
            raise ConfigError(f"{config[title].place}[{title}] is for one site, so it belongs in that source's config")
    if options.render:
        raise ConfigError("render is for one site, so it belongs in that source's config")
    sources = []
    for name, given in config["sources"].items():
        try:
            sources.append(_source(name, given, Path(config.name).parent, options, secrets))
        except ConfigError as error:
            raise _in_source(config, name, error) from None
    return sources


def _source(name: str, given: Given, folder: Path, options: MergeOptions, secrets: Secrets) -> MergeSource:
    written = given.value.strip()
    if not written or "\n" in written:
        raise ConfigError("give each source a name of its own, and one config or URL")
    reference = secrets.fill(Given(written), "its value").value
    config, arguments = Config(), dict[str, Any]()
    if "://" in reference or reference.startswith("${") or Path(reference).suffix.lower() in _FEED_ENDINGS:
        arguments["url"] = written
    else:
        beside = (str(path) for path in (folder / reference, folder / f"{reference}.ini") if path.is_file())
        arguments["config"] = next(beside, reference)
        config = load_config(arguments["config"])
    own = {key.lower(): value.strip() for key, (value, _) in config["options"].items()}
    arguments |= {
        key: getattr(options, key) for key in _INHERITED if key not in own and getattr(options, key) is not None
    }
    if options.order == "rank" and options.max and "max" not in own:
        arguments["max"] = options.max
    if not config["hit"]:
        if config["sources"] or not (url := arguments.get("url") or own.get("url")):
            raise ConfigError(f"{config.name} is neither a search, with [hit], nor a feed, with a url")
        if "{query}" in url:
            if not options.query:
                raise ConfigError("query: the words to search for are missing, as in -a query=pears")
            arguments["url"] = url.replace("{query}", quote(options.query, ""))
    elif options.query and (own.get("search_prefix") or "{query}" in own.get("search_url", "") or "query" in own):
        arguments["query"] = options.query
    return MergeSource(name, written, config, arguments)


def _check(source: MergeSource, secrets: Secrets) -> RunConfig:
    config, options = source.config, HitOptions()
    arguments = {name: value for name, value in source.arguments.items() if name != "config"}
    if source.is_search:
        query = SiteQuery.read(config, arguments, secrets)
        Extractor(config, options := query.options)
        query.check()
    else:
        options = read_feed_options(config, arguments, secrets)
        DetailReader.of(config, options, read_wk_names(config))
    return RunConfig.read(config, options, _SOME_URL, secrets)


def _in_source(config: Config, name: str, error: ConfigError) -> ConfigError:
    return ConfigError(f"{config['sources'][name].place}{name}: {error}")
