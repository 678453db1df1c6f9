"""Delete a crawl from Redis, so that the next worker starts it anew."""

from argparse import ArgumentParser, Namespace
from contextlib import closing

from harvest.cli.shared import add_crawl_arguments
from harvest.errors import ConfigError
from harvest.storage.redis_frontier import RedisCrawl


def add_arguments(parser: ArgumentParser) -> None:
    add_crawl_arguments(parser, "REDIS_URL", "as given to the workers")


def run(options: Namespace) -> None:
    if "://" not in options.place:
        raise ConfigError(f"{options.place} is no Redis URL. To clear a state folder, delete it")
    with closing(RedisCrawl(options.place, options.host)) as crawl:
        print(f"{'deleted the' if crawl.clear() else 'there is no'} crawl of {crawl.start_url}")
