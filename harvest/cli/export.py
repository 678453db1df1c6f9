"""Write a stored crawl again, with no network. Each record gains inlinks, its number of linking pages."""

import sys
from argparse import ArgumentParser, Namespace

from harvest.api.exporting import FORMATS, SELECTIONS, export
from harvest.cli.shared import add_crawl_arguments


def add_arguments(parser: ArgumentParser) -> None:
    add_crawl_arguments(parser)
    parser.add_argument(
        "-O", dest="outputs", metavar="FILE[:FORMAT]", action="append", required=True,
        help=f"a file to replace, or - for stdout; repeatable. Formats: {', '.join(FORMATS)}",
    )  # fmt: skip
    parser.add_argument("--only", choices=SELECTIONS, help="which records to write")


def run(options: Namespace) -> None:
    if files := export(options.place, *options.outputs, only=options.only, host=options.host):
        print(f"wrote {', '.join(files)}", file=sys.stderr)
