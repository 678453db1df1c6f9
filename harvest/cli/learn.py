"""Write a search config from the URL of a result page, and show what it finds there."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from harvest.api.learn import learn
from harvest.atomicfile import save
from harvest.cli.running import checked
from harvest.cli.terminal import print_hits
from harvest.config.options import web_url
from harvest.errors import ConfigError
from harvest.extract.markup import one_line
from harvest.extract.urls import authority_of
from harvest.learning.draft import Draft, comment

_HITS_SHOWN = 5


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("url", metavar="URL", type=checked(lambda url: web_url(url.strip())), help="as copied from the browser")
    add(
        "--query",
        metavar="WORD",
        type=one_line,
        default="",
        help="what you searched for; leave out for a plain listing",
    )
    add("--example", metavar="TITLE", default="", help="the title of one result, to settle which list is meant")
    add("-o", dest="output", metavar="FILE.ini", type=Path, required=True)
    add("--force", action="store_true", help="replace the file if it exists")
    add("--render", choices=("splash", "playwright"), help="run the page's JavaScript")
    add("--ignore-robots", action="store_true", help="for the site's owner: disregard its robots.txt")
    add(
        "-s",
        dest="settings",
        metavar="NAME=VALUE",
        type=checked(_setting),
        action="append",
        default=[],
        help="a Scrapy setting",
    )


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"{text!r} is not NAME=VALUE")
    return name, value


def run(options: Namespace) -> None:
    output = options.output.expanduser()
    if output.exists() and not options.force:
        raise ConfigError(f"{output} exists; --force replaces it")
    robots = {"obey_robots": "no"} if options.ignore_robots else {}
    arguments = {"query": options.query, "example": options.example, "render": options.render, **robots}
    learned = learn(options.url, dict(options.settings), **arguments)

    words = [
        "harvest",
        "crawl",
        "search",
        "-a",
        f"config={output}",
        *(["-a", f"query={options.query}"] if options.query else []),
    ]
    command = one_line(shlex.join(words))
    heading = [
        f"{'Search results' if options.query else 'A listing'} of {authority_of(options.url)}.",
        f"  {command}",
        *learned.gaps,
    ]
    draft = Draft(hit=comment("One row for each hit, and its fields within the row")) | learned.draft | Draft(robots)
    save(output, [*(f"# {line}\n" for line in heading), "\n", draft.text()])
    print_hits(learned.hits[:_HITS_SHOWN])
    print(
        "\n".join(
            [f"hits on the first page: {len(learned.hits)}", *learned.gaps, f"wrote {output}; run it with: {command}"]
        )
    )
