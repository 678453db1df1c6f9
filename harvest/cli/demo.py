"""Crawl, audit, index, make feeds of and schedule a small bundled site, which is served on loopback meanwhile."""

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

from harvest.atomicfile import save, writing
from harvest.errors import HarvestError

_STEPS = """
crawl site -a host={site}/index.html -a delay=0 -a state={state} -O {out}/pages.jsonl -O {out}/pages.ntv
check {state} --fail-on never
report {state} -o {out}/report.html
index {state}
query {state} pruning --limit 2
learn {site}/news.html -o {out}/news.ini --force
crawl search -a config={out}/news.ini -a delay=0 -O {out}/news.rss -O {out}/news.atom -O {out}/news.html
"""
_NEWS_JOB = """
[job]
every = 1h
"""
_SITE_JOB = """[options]
host = {site}/index.html
delay = 0

[job]
every = 1d
report = feeds/orchard.html
index = yes
"""
_RESULTS = {
    "report.html": "the audit: open it in a browser",
    "pages.jsonl": "a record for each URL",
    "pages.ntv": "the pages as NexTrieve XML",
    "news.ini": "the config that was learned from the news page",
    "news.rss": "that page as a feed, with news.atom and news.html",
    "demo-jobs/feeds/index.html": "two jobs with their health, and feeds.opml for a feed reader",
}


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--dir", type=Path, default=Path("feeds/demo"), help="where to write (default: %(default)s)")


def run(options: Namespace) -> None:
    state, jobs = options.dir / "demo-state", options.dir / "demo-jobs"
    with writing(options.dir):
        # An earlier demo's site had another port, which makes it another site.
        for folder in filter(Path.exists, (state, jobs)):
            shutil.rmtree(folder)
        (jobs / "configs").mkdir(parents=True)
    handler = partial(_QuietHandler, directory=str(Path(__file__).with_name("demo_site")))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        places = {"site": f"http://127.0.0.1:{server.server_port}", "state": state, "out": options.dir}
        for step in _STEPS.strip().splitlines():
            _show_and_run([word.format_map(places) for word in step.split()])
        save(jobs / "configs/news.ini", [(options.dir / "news.ini").read_bytes(), _NEWS_JOB])
        save(jobs / "configs/orchard.ini", [_SITE_JOB.format_map(places)])
        print(f"\n$ cd {shlex.quote(str(jobs))}  # its configs/ holds news.ini and orchard.ini, each with a [job]")
        for command in ("run", "status"):
            _show_and_run([command], jobs)
        server.shutdown()
    print(f"\nThe demo wrote, in {options.dir}:")
    print("\n".join(f"  {name:28}{meaning}" for name, meaning in _RESULTS.items()))
    print(f"For a search page, run: {sys.argv[0]} serve {shlex.quote(str(state))}")


def _show_and_run(words: list[str], folder: Path | None = None) -> None:
    print(f"\n$ harvest {shlex.join(words)}", flush=True)
    environment = os.environ | {"no_proxy": "127.0.0.1"}
    if subprocess.call([sys.executable, "-m", "harvest", *words], cwd=folder, env=environment):
        raise HarvestError(f"the demo stopped at: harvest {words[0]}")
