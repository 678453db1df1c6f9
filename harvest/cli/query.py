"""Search an index. The last word may be half typed; "a phrase", title:word and -word narrow the search."""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from difflib import get_close_matches
from pathlib import Path

from harvest.arguments import whole_number
from harvest.cli.running import checked
from harvest.cli.terminal import harmless
from harvest.index.results import Match, link_to
from harvest.index.searching import SiteIndex
from harvest.index.snippets import Pieces


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s DIR WORDS... [--json] [--limit N]"
    parser.add_argument("folder", metavar="DIR", type=Path, help="the folder that was given to harvest index")
    parser.add_argument(
        "--json", action="store_true", help="one object a line, with url, link, title, snippet and more"
    )
    parser.add_argument("--limit", metavar="N", type=checked(whole_number(1, 10_000)), default=10, help="default: 10")


def parse(parser: ArgumentParser, arguments: list[str]) -> Namespace:
    """One dash excludes a word, so that -hash does not ask for help. Two begin a word, unless it is like a flag."""
    own: list[str] = []
    words: list[str] = []
    rest = iter(arguments)
    for argument in rest:
        if argument == "--":
            words += rest
        elif argument == "--limit":
            own += [argument, next(rest, "")]
        elif argument == "-h" or _is_like_a_flag(argument):
            own.append(argument)
        else:
            words.append(argument)
    options = parser.parse_args([*own, "--", *words[:1]])
    if len(words) < 2:
        parser.error("the words to search for are missing")
    options.words = " ".join(words[1:])
    return options


def _is_like_a_flag(argument: str) -> bool:
    name = argument.partition("=")[0]
    return name.startswith("--") and bool(get_close_matches(name, ["--json", "--limit", "--help"], cutoff=0.8))


def run(options: Namespace) -> None:
    answer = SiteIndex(options.folder.expanduser()).search(options.words, options.limit)
    if answer.corrected:
        print(f"No page has that. Showing the pages for: {harmless(answer.corrected)}", file=sys.stderr)
    if answer.excluded:
        print(f"Leaving out the pages with: {harmless(', '.join(answer.excluded))}", file=sys.stderr)
    for number, match in enumerate(answer.matches, 1):
        print(json.dumps(match.as_json(), ensure_ascii=False) if options.json else f"{number:2}. {_as_text(match)}\n")
    if not options.json:
        print(f"{len(answer.matches):,} of {answer.total:,} matching" if answer.total else "No page matches.")


def _as_text(match: Match) -> str:
    lines = [_highlighted(match.headline), harmless(match.link), _highlighted(match.snippet)]
    if match.missing:
        lines.append(f"missing: {harmless(', '.join(match.missing))}")
    lines += (f"› {_highlighted(each.heading)}  {link_to('', each.anchor)}" for each in match.other_places)
    return "\n    ".join(lines)


def _highlighted(pieces: Pieces) -> str:
    before, after = ("\x1b[1;33m", "\x1b[0m") if sys.stdout.isatty() and not os.environ.get("NO_COLOR") else "**"
    return "".join(f"{before}{harmless(text)}{after}" if is_match else harmless(text) for text, is_match in pieces)
