"""Check a config without any request. With --page, show what its rules find in a saved result page."""

from argparse import ArgumentParser, Namespace

from harvest.arguments import Given, parse_options
from harvest.cli.terminal import harmless, print_hits
from harvest.config.actions import check_field_names, read_actions, read_feed_defaults, read_wk_names
from harvest.config.files import load_config
from harvest.config.options import CommonOptions, SiteOptions
from harvest.config.runconfig import RunConfig
from harvest.config.secrets import Secrets
from harvest.errors import ConfigError
from harvest.extract.text import decode
from harvest.jobs.config import check_job, spider_of
from harvest.listings.extractor import Extractor
from harvest.listings.options import FeedOptions
from harvest.listings.page import ResultPage
from harvest.listings.paging import Paging
from harvest.listings.requests import SiteQuery
from harvest.listings.sources import check_detail_and_sources
from harvest.settings import FEED_EXPORTERS
from harvest.textfiles import read_bytes

# For what a config may leave to the command line
_SOME_URL = "http://example.invalid/"
_ADDRESSES = {"site": "host", "search": "search_url", "feed": "url"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", help="an INI file, by path or by name in configs/")
    parser.add_argument("--page", metavar="FILE", help="a saved result page")
    parser.add_argument("--url", help="the URL of that page, against which its links resolve (default: search_url)")


def run(options: Namespace) -> None:
    config = load_config(options.config)
    if not any(config.sections.values()):
        raise ConfigError(f"{config.name} is empty")
    secrets = Secrets(required=False)
    RunConfig.read(config, CommonOptions(), _SOME_URL, secrets)
    read_actions(config, {*FEED_EXPORTERS, "json", "marshal", "pickle"})
    read_feed_defaults(config)
    read_wk_names(config)
    check_job(config)
    check_detail_and_sources(config, secrets)
    spider = "search" if options.page else spider_of(config)
    # The environment of the real run is not this one, so what comes from there cannot be checked.
    for name in [name for name, (value, _) in config["options"].items() if "${" in value]:
        config["options"][name] = Given("")
    given = {name.lower() for name, (value, _) in config["options"].items() if value.strip()}
    # Something valid takes the place of what the command line or `harvest run` may supply.
    supplied = {"state": "state"} if "stop_at_known" in given and "state" not in given else {}
    if spider in _ADDRESSES and not given & {_ADDRESSES[spider], "folder"}:
        supplied[_ADDRESSES[spider]] = _SOME_URL
    if spider == "search":
        query = SiteQuery.read(config, supplied, secrets)
        extractor = Extractor(config, query.options)
        check_field_names(config, extractor.fields)
        if options.page:
            _try_on_page(query, extractor, options.page, options.url)
    elif spider in _ADDRESSES:
        parse_options(FeedOptions if spider == "feed" else SiteOptions, config.options_with(supplied))
    print(f"{config.name} is a valid config for the {spider} spider")


def _try_on_page(query: SiteQuery, extractor: Extractor, file: str, url: str | None) -> None:
    encoding, text = decode(read_bytes(file), default=query.options.search_encoding)
    page = ResultPage(url or query.options.search_url, text, encoding)
    found = extractor.extract(page)
    if found.hits:
        print_hits(found.hits)
    print(f"hits: {len(found.hits)}")
    if found.count is not None:
        print(f"count: {found.count}")
    if found.next_urls or found.next_button is not None:
        print(f"next: {harmless(found.next_urls[0]) if found.next_urls else 'a button'}")
    if found.says_no_results:
        print("the page says that nothing matches")
    # On a page with hits, the marker is right to match nothing.
    expected = {name: key for name, key in extractor.page_keys.items() if name != "no_results" or not found.hits}
    for key in dict.fromkeys([*extractor.row_keys, *extractor.rule_keys, *expected.values()]):
        if not found.matches[key]:
            print(f"{key} matched nothing")
    Paging(query, extractor).read(page)
