"""The arguments that name a stored crawl."""

from argparse import ArgumentParser

from harvest.cli.running import checked
from harvest.config.options import start_url


def add_crawl_arguments(
    parser: ArgumentParser, name: str = "DIR", meaning: str = "a state folder, or a Redis URL"
) -> None:
    parser.add_argument("place", metavar=name, help=meaning)
    parser.add_argument("--host", type=checked(start_url), help="the start URL, where Redis holds several crawls")
