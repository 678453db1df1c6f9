"""Serve a search page at /, its answers at /search.json?q=WORDS&page=N, and a box for any site at /search.js."""

import logging
import os
import socket
from argparse import ArgumentParser, Namespace
from pathlib import Path

from aiohttp import web
from aiohttp.http import HttpProcessingError

from harvest.arguments import whole_number
from harvest.cli.running import checked
from harvest.config.options import web_url
from harvest.errors import HarvestError
from harvest.extract.urls import normalise, origin_of
from harvest.index.searching import SiteIndex
from harvest.index.server import search_app

# Visitors who type share the first letters of their queries.
_ANSWERS_REMEMBERED = 1000


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", type=Path, help="the folder that was given to harvest index")
    add("--port", type=checked(whole_number(0, 65_535)), default=8000, help="default: 8000; 0 takes a free one")
    add("--bind", metavar="ADDRESS", default="127.0.0.1", help="default: %(default)s, which only this machine reaches")
    add("--base-url", metavar="URL", type=checked(web_url), help="for an index of files: where they are published")
    add("--allow-private", action="store_true", help="serve an index of pages that were read with a secret")
    add(
        "--allow-origin",
        metavar="ORIGIN",
        type=checked(_origin),
        action="append",
        default=[],
        help="a site whose pages have the search box, such as https://example.org; may be repeated; * is any site",
    )


def _origin(text: str) -> str:
    """As a browser sends it."""
    if text == "*":
        return text
    if not (url := normalise(text)) or "*" in url:
        raise ValueError(f"{text!r} is not an origin such as https://example.org")
    return origin_of(url)


def run(options: Namespace) -> None:
    index = SiteIndex(options.folder.expanduser(), _ANSWERS_REMEMBERED, refuses_private=not options.allow_private)
    app = search_app(index, options.base_url or "", options.allow_origin)
    is_ipv6 = ":" in options.bind
    try:
        listener = socket.create_server(
            (options.bind, options.port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET
        )
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise HarvestError(f"cannot listen on {options.bind} port {options.port}: {reason}") from error
    host = f"[{options.bind}]" if is_ipv6 else options.bind
    print(f"searching {options.folder} at http://{host}:{listener.getsockname()[1]}/ (Ctrl-C stops)", flush=True)
    # aiohttp answers a malformed request with 400, and would log a traceback for it too.
    logging.getLogger("aiohttp.server").addFilter(
        lambda record: not isinstance(record.exc_info and record.exc_info[1], HttpProcessingError)
    )
    web.run_app(app, sock=listener, print=None, access_log=None, shutdown_timeout=2, handler_cancellation=True)
