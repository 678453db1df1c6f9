"""What `check` and `report` share."""

from argparse import ArgumentParser, Namespace

from harvest.audit.ignoring import IgnoreList
from harvest.audit.registry import Rules, load_rules


def add_audit_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--ignore", metavar="FILE", help="accepted findings, one a line: [RULE] [URL [PAGE]]")
    parser.add_argument(
        "--rules", metavar="MODULE", action="append", default=[], help="a module or .py file with rules of your own"
    )


def read_audit_arguments(options: Namespace) -> tuple[Rules, IgnoreList]:
    rules = load_rules(options.rules)
    return rules, IgnoreList(options.ignore, rules)
