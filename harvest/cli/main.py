"""The harvest command. Each subcommand is a module with `add_arguments` and `run`, imported only when it is used."""

import logging
import os
import sys
from importlib import import_module

from harvest import __version__
from harvest.cli.running import Parser, run_command
from harvest.errors import suggest

COMMANDS = {
    "crawl": "run a spider: scrapy crawl, from any folder",
    "demo": "do the whole job on a small bundled site, offline",
    "check": "find a site's broken links and other faults",
    "run": "run the jobs in configs/ that are due",
    "status": "show how each job last went",
    "learn": "write a config for a listing or a search, or repair one",
    "validate": "check a config, and try it on a saved page",
    "show": "tell what a stored crawl knows of a URL, and why",
    "export": "write a stored crawl in any format",
    "report": "write a stored crawl's audit as one HTML file",
    "index": "index a stored crawl or NexTrieve XML",
    "query": "search an index",
    "serve": "serve a search page for an index",
    "source": "run a WebFetch source",
    "clear": "delete a crawl from Redis",
}
_USAGE = "\n".join(
    ["usage: harvest COMMAND [--help] ...", "", *(f"  {name:10}{purpose}" for name, purpose in COMMANDS.items())]
)


def main() -> int:
    name, *arguments = sys.argv[1:] or [""]
    if name in {"-h", "--help", "help", "--version"}:
        print(f"harvest {__version__}" if name == "--version" else _USAGE)
        return 0
    if name not in COMMANDS:
        print(f"harvest: unknown command {name!r}; {suggest(name, COMMANDS)}" if name else _USAGE, file=sys.stderr)
        return 2

    def run() -> int:
        if name == "crawl":
            os.environ.setdefault("SCRAPY_SETTINGS_MODULE", "harvest.settings")
            import_module("scrapy.cmdline").execute(["harvest", name, *arguments])
        command = import_module(f"harvest.cli.{name}")
        parser = Parser(f"harvest {name}", command.__doc__ or "")
        command.add_arguments(parser)
        options = getattr(command, "parse", Parser.parse_intermixed_args)(parser, arguments)
        # cron's locale is often ASCII, which crawled text is not.
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
        logging.basicConfig(level=logging.WARNING, format="harvest: %(message)s")
        return command.run(options) or 0

    return run_command("harvest", run)
