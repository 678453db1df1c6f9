"""The arguments that several commands take."""

from argparse import ArgumentParser, Namespace

from harvest.audit.ignoring import IgnoreList
from harvest.audit.registry import Rules, load_rules
from harvest.cli.running import checked
from harvest.config.options import start_url


def add_crawl_arguments(
    parser: ArgumentParser, name: str = "DIR", meaning: str = "a state folder, or a Redis URL"
) -> None:
    parser.add_argument("place", metavar=name, help=meaning)
    parser.add_argument("--host", type=checked(start_url), help="the start URL, where Redis holds several crawls")


def add_audit_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--ignore", metavar="FILE", help="accepted findings, one a line: [RULE] [URL [PAGE]]")
    parser.add_argument(
        "--rules", metavar="MODULE", action="append", default=[], help="a module or .py file with rules of your own"
    )


def read_audit_arguments(options: Namespace) -> tuple[Rules, IgnoreList]:
    rules = load_rules(options.rules)
    return rules, IgnoreList(options.ignore, rules)
