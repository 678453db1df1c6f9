"""Check a config without any request. With --page, show what its rules find in a saved result page."""

from argparse import ArgumentParser, Namespace

from w3lib.encoding import html_to_unicode

from harvest.arguments import Given, parse_options
from harvest.cli.terminal import harmless, print_hits
from harvest.config.actions import check_field_names, read_actions, read_feed_defaults, read_wk_names
from harvest.config.files import Config, load_config
from harvest.config.options import CommonOptions, SiteOptions
from harvest.config.run import RunConfig
from harvest.config.secrets import Secrets
from harvest.errors import ConfigError
from harvest.search.extractor import Extractor
from harvest.search.options import FeedOptions
from harvest.search.page import ResultPage
from harvest.search.paging import Paging
from harvest.search.query import SiteQuery
from harvest.settings import FEED_EXPORTERS
from harvest.textfiles import read_bytes

# For what a config may leave to the command line
_SOME_URL = "http://example.invalid/"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", help="an INI file, by path or by name in configs/")
    parser.add_argument("--page", metavar="FILE", help="a saved result page")
    parser.add_argument("--url", help="the URL of that page, against which its links resolve (default: search_url)")


def run(options: Namespace) -> None:
    config = load_config(options.config)
    secrets = Secrets(required=False)
    RunConfig.read(config, CommonOptions(), _SOME_URL, secrets)
    read_actions(config, {*FEED_EXPORTERS, "json", "marshal", "pickle"})
    read_feed_defaults(config)
    read_wk_names(config)
    # The environment of the real run is not this one, so what comes from there cannot be checked.
    for name in [name for name, (value, _) in config["options"].items() if "${" in value]:
        config["options"][name] = Given("")
    given = {name.lower(): value.strip() for name, (value, _) in config["options"].items()}
    # What the command line may supply stands in as something valid.
    stand_ins = {"state": "state"} if "stop_at_known" in given and not given.get("state") else {}
    if config["hit"] or config["search"] or options.page or any(name.startswith("search_") for name in given):
        spider = "search"
        stand_ins |= {"search_url": _SOME_URL} if not given.get("search_url") else {}
        query = SiteQuery.read(config, stand_ins, secrets)
        extractor = Extractor(config, query.options)
        check_field_names(config, extractor.fields)
        if options.page:
            _try_on_page(query, extractor, options.page, options.url)
    else:
        spider = _check_plain(config, given, stand_ins)
    print(f"{config.name} is a valid config for the {spider} spider")


def _check_plain(config: Config, given: dict[str, str], stand_ins: dict[str, str]) -> str:
    if not any(config.sections.values()):
        raise ConfigError(f"{config.name} is empty")
    if given.keys() & {"url", "keep_hits", "stop_at_known"}:
        parse_options(FeedOptions, config.options_with(stand_ins | ({} if given.get("url") else {"url": _SOME_URL})))
        return "feed"
    parse_options(SiteOptions, config.options_with(stand_ins | ({} if given.get("host") else {"host": _SOME_URL})))
    return "site"


def _try_on_page(query: SiteQuery, extractor: Extractor, file: str, url: str | None) -> None:
    encoding, text = html_to_unicode(None, read_bytes(file), query.options.search_encoding)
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
