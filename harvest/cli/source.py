"""Run a WebFetch source with the core's export options. See them with: harvest source sitenews --help"""

import runpy
import sys
from argparse import REMAINDER, ArgumentParser, Namespace
from importlib import import_module

from harvest.errors import ConfigError
from harvest.webfetch.source import Source

_SHIPPED = {"sitenews": "harvest.webfetch.sitenews:SiteNews"}

parse = ArgumentParser.parse_args


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="sitenews, MODULE:CLASS or FILE.py:CLASS")
    parser.add_argument("arguments", metavar="...", nargs=REMAINDER, help="the source's options")


def run(options: Namespace) -> int:
    home, _, name = _SHIPPED.get(options.source.lower(), options.source).rpartition(":")
    if not home:
        raise ConfigError(f"{options.source}: name sitenews, MODULE:CLASS or FILE.py:CLASS")
    sys.path.append("")
    try:
        names = runpy.run_path(home) if home.endswith(".py") else vars(import_module(home))
    except (ImportError, OSError, SyntaxError) as error:
        raise ConfigError(f"cannot load {home}: {error}") from error
    source = names.get(name)
    if not (isinstance(source, type) and issubclass(source, Source)):
        raise ConfigError(f"{home} has no subclass of harvest.Source called {name}")
    return source.main(options.arguments)
