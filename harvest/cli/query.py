"""Search an index. A page must have every word; "a phrase", title:word and -word narrow the search."""

import json
import os
import re
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from harvest.arguments import whole_number
from harvest.cli.running import checked
from harvest.cli.terminal import harmless
from harvest.index.searching import SiteIndex
from harvest.index.snippets import Pieces


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s DIR WORDS... [--json] [--limit N]"
    parser.add_argument("folder", metavar="DIR", type=Path)
    parser.add_argument("--json", action="store_true", help="one object a line, with url, title, snippet and score")
    parser.add_argument("--limit", metavar="N", type=checked(whole_number(1, 10_000)), default=10, help="default: 10")


def parse(parser: ArgumentParser, arguments: list[str]) -> Namespace:
    """One dash excludes a word, so that -hash does not ask for help."""
    own: list[str] = []
    words: list[str] = []
    rest = iter(arguments)
    for argument in rest:
        if argument == "--":
            words += rest
        elif argument == "--limit":
            own += [argument, next(rest, "")]
        elif argument == "-h" or re.match("--[a-z]", argument):
            own.append(argument)
        else:
            words.append(argument)
    options = parser.parse_args([*own, "--", *words[:1]])
    if len(words) < 2:
        parser.error("the words to search for are missing")
    options.words = " ".join(words[1:])
    return options


def run(options: Namespace) -> None:
    answer = SiteIndex(options.folder.expanduser()).search(options.words, options.limit)
    if answer.corrected:
        print(f"No page has that. Showing the pages for: {harmless(answer.corrected)}", file=sys.stderr)
    for number, match in enumerate(answer.matches, 1):
        if options.json:
            print(json.dumps(match.as_json(), ensure_ascii=False))
        else:
            title = _highlighted(match.title) or "(no title)"
            print(f"{number:2}. {title}\n    {harmless(match.url)}\n    {_highlighted(match.snippet)}\n")
    if not options.json:
        print(f"{len(answer.matches):,} of {answer.total:,} matching" if answer.total else "No page matches.")


def _highlighted(pieces: Pieces) -> str:
    before, after = ("\x1b[1;33m", "\x1b[0m") if sys.stdout.isatty() and not os.environ.get("NO_COLOR") else "**"
    return "".join(f"{before}{harmless(text)}{after}" if is_match else harmless(text) for text, is_match in pieces)
