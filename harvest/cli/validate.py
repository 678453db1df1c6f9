"""Check a config without any request. With --page, show what its rules find in one page."""

from argparse import ArgumentParser, Namespace

from harvest.arguments import Given, parse_options
from harvest.cli.terminal import harmless, print_hits
from harvest.config.actions import check_field_names, read_actions, read_feed_defaults, read_wk_names
from harvest.config.browser import read_browser_steps
from harvest.config.files import load_config
from harvest.config.options import CommonOptions, SiteOptions
from harvest.config.runconfig import RunConfig
from harvest.config.secrets import Secrets
from harvest.errors import ConfigError, LayoutChangedError
from harvest.extract.text import decode
from harvest.extract.urls import is_web_url
from harvest.formats.values import as_text
from harvest.jobs.config import check_job
from harvest.listings.extractor import Extractor
from harvest.listings.options import FeedOptions
from harvest.listings.page import ResultPage
from harvest.listings.paging import Paging
from harvest.listings.requests import SiteQuery
from harvest.listings.sources import check_detail_and_sources
from harvest.listings.tabulating import RowReader
from harvest.settings import FEED_EXPORTERS
from harvest.textfiles import read_bytes

# For what a config may leave to the command line
_SOME_URL = "http://example.invalid/"
_ADDRESSES = {"site": "host", "search": "search_url", "feed": "url"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", help="an INI file, by path or by name in configs/")
    parser.add_argument("--page", metavar="FILE|URL", help="a saved page, or one to fetch as the config would")
    parser.add_argument("--url", help="a saved page's URL, against which its links resolve (default: the config's)")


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
    read_browser_steps(config)
    check_detail_and_sources(config, secrets)
    spider = "search" if options.page and "fields" not in config.sections else config.spider
    if spider != "site" and "fields" in config.sections:
        raise ConfigError(f"{config['fields'].place}[fields] is for the site spider; use [hit] or [detail]")
    # The environment of the real run is not this one, so what comes from there cannot be checked.
    for name in [name for name, (value, _) in config["options"].items() if "${" in value]:
        config["options"][name] = Given("")
    given = {name.lower() for name, (value, _) in config["options"].items() if value.strip()}
    # Something valid takes the place of what the command line or `harvest run` may supply.
    supplied = {"state": "state"} if given & {"stop_at_known", "revisit"} and not given & {"state", "redis"} else {}
    if spider in _ADDRESSES and not given & {_ADDRESSES[spider], "folder"}:
        supplied[_ADDRESSES[spider]] = _SOME_URL
    if spider == "search":
        query = SiteQuery.read(config, supplied, secrets)
        extractor = Extractor(config, query.options)
        check_field_names(config, extractor.fields)
        if options.page:
            page = _page(options, query.options.search_url, query.options.search_encoding)
            _try_on_page(query, extractor, page)
    elif spider == "site":
        reader = RowReader.of(config)
        host = parse_options(SiteOptions, config.options_with(supplied)).host
        if reader:
            check_field_names(config, [*reader.columns, "change", "diff"])
        if reader and options.page:
            _show_table(
                reader, _page(options, host or _SOME_URL), is_placed=bool(options.url or is_web_url(options.page))
            )
    elif spider == "feed":
        parse_options(FeedOptions, config.options_with(supplied))
    print(f"{config.name} is a valid config for the {spider} spider")


def _page(options: Namespace, default_url: str, site_encoding: str | None = None) -> ResultPage:
    if is_web_url(options.page):
        from harvest.api.sampling import fetch_page

        return fetch_page(options.config, options.page, site_encoding)
    encoding, text = decode(read_bytes(options.page), default=site_encoding)
    return ResultPage(options.url or default_url, text, encoding)


def _show_table(reader: RowReader, page: ResultPage, *, is_placed: bool) -> None:
    if rows := [row.values for row in reader.read(page)]:
        print_hits([{name: as_text(value) for name, value in row.items()} for row in rows])
    print(f"rows: {len(rows)}")
    for key in reader.unmatched:
        print(f"{key} matched nothing")
    for name, count in reader.types.unread.items():
        print(f"{name}: {count} unreadable")
    if is_placed and not reader.has_rows(page.url):
        print(f"match does not fit {harmless(page.url)}, so a crawl takes no rows from it")
    if not rows:
        raise LayoutChangedError(f"[fields] finds no row at {page.url}")


def _try_on_page(query: SiteQuery, extractor: Extractor, page: ResultPage) -> None:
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
