"""Crawl, audit, index and make feeds of a small bundled site, which is served on loopback meanwhile."""

import os
import shlex
import shutil
import subprocess
import sys
import threading
from argparse import ArgumentParser, Namespace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from harvest.atomicfile import writing
from harvest.errors import HarvestError

_STEPS = """
crawl site -a host={site}/index.html -a delay=0 -a state={state} -O {out}/pages.jsonl -O {out}/pages.ntv
report {state} -o {out}/report.html
index {state}
query {state} pruning --limit 2
learn {site}/news.html -o {out}/news.ini --force
crawl search -a config={out}/news.ini -a delay=0 -O {out}/news.rss -O {out}/news.atom -O {out}/news.html
"""
_RESULTS = {
    "report.html": "the audit: open it in a browser",
    "pages.jsonl": "a record for each URL",
    "pages.ntv": "the pages as NexTrieve XML",
    "news.ini": "the config that was learned from the news page",
    "news.rss": "that page as a feed, with news.atom and news.html",
}


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--dir", type=Path, default=Path("feeds/demo"), help="where to write (default: %(default)s)")


def run(options: Namespace) -> None:
    state = options.dir / "demo-state"
    with writing(options.dir):
        options.dir.mkdir(parents=True, exist_ok=True)
        # An earlier demo's site had another port, which makes it another site.
        if state.exists():
            shutil.rmtree(state)
    handler = partial(_QuietHandler, directory=str(Path(__file__).with_name("demo_site")))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        places = {"site": f"http://127.0.0.1:{server.server_port}", "state": state, "out": options.dir}
        for step in _STEPS.strip().splitlines():
            words = [word.format_map(places) for word in step.split()]
            print(f"\n$ harvest {shlex.join(words)}", flush=True)
            if subprocess.call([sys.executable, "-m", "harvest", *words], env=os.environ | {"no_proxy": "127.0.0.1"}):
                raise HarvestError(f"the demo stopped at: harvest {words[0]}")
        server.shutdown()
    print(f"\nThe demo wrote, in {options.dir}:")
    print("\n".join(f"  {name:13}{meaning}" for name, meaning in _RESULTS.items()))
    print(f"For a search page, run: {sys.argv[0]} serve {shlex.quote(str(state))}")
