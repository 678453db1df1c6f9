"""The requests of a night with `revisit`, beside those of a night without it, and the edits that it misses.

The site is generated: pages in sections with a menu, each with five links to random pages, and a true sitemap. Before
each run, ten random pages are edited. The server counts the requests, robots.txt and the sitemap among them. Only the
clock that decides the pages' turns is moved on.
"""

import random
import time
from argparse import ArgumentParser
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from statistics import mean
from tempfile import TemporaryDirectory
from threading import Thread
from types import SimpleNamespace
from unittest.mock import patch

from harvest import Crawler
from harvest.config.durations import duration

SECTIONS = 20
WORDS = [first + second for first in ("ka", "lo", "mi", "nu", "pe", "ro", "su") for second in ("b", "dd", "f", "nt")]


class Site(ThreadingHTTPServer):
    def __init__(self, count):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.edits = dict.fromkeys(range(count), 0)
        self.requests = []

    def address(self, number):
        return f"{self.url}/{number or ''}"

    def links(self, numbers):
        return "".join(f'<li><a href="{self.address(each)}">Page {each}</a></li>' for each in numbers)

    def page(self, number):
        chance, count = random.Random(number), len(self.edits)
        listed = range(SECTIONS + number, count, SECTIONS) if number < SECTIONS else chance.sample(range(count), 5)
        text = " ".join(chance.choices(WORDS, k=150))
        return (
            f"<!doctype html><title>Page {number}</title><nav><ul>{self.links(range(SECTIONS))}</ul></nav>"
            f"<main><p>{text}.</p><p>It costs {10 + self.edits[number]} euros.</p><ul>{self.links(listed)}</ul></main>"
        )

    def sitemap(self):
        dates = {number: datetime(2020, 1, 1, 12, edits, tzinfo=UTC) for number, edits in self.edits.items()}
        entries = (f"<url><loc>{self.address(n)}</loc><lastmod>{dates[n].isoformat()}</lastmod></url>" for n in dates)
        return f"<urlset>{''.join(entries)}</urlset>"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site, name = self.server, self.path[1:] or "0"
        site.requests.append(name)
        body = site.page(int(name)) if name.isdigit() else site.sitemap() if name == "sitemap.xml" else ""
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", "text/html" if name.isdigit() else "application/xml")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *args):
        pass


def measure(revisit, options):
    site, chance, now = Site(options.pages), random.Random(1), time.time()
    Thread(target=site.serve_forever, daemon=True).start()
    counts, missed, exported = [], 0, []
    with TemporaryDirectory() as state, patch("harvest.crawl.revisit.signs.time", SimpleNamespace(time=lambda: now)):
        for run in range(1 + (options.runs if revisit else 1)):
            edited = chance.sample(range(options.pages), options.edits if run else 0)
            for number in edited:
                site.edits[number] += 1
            site.requests.clear()
            records = Crawler(site.url, max=0, delay=0, state=state, revisit=revisit).crawl()
            counts.append(len(site.requests))
            exported.append(len(records))
            missed += sum(records[site.address(number)].change != "changed" for number in edited)
            now += options.every
    site.shutdown()
    later = counts[1:]
    print(
        f"revisit={revisit or 'none'}: {counts[0]:,} requests at first, then {mean(later):,.0f} a run "
        f"({min(later):,} to {max(later):,}); missed {missed} of {options.edits * len(later)} edits; "
        f"at least {min(exported):,} pages exported"
    )


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("periods", nargs="*", default=["7d", "14d", "30d"])
    parser.add_argument("--pages", type=int, default=1000)
    parser.add_argument("--edits", type=int, default=10)
    parser.add_argument("--runs", type=int, default=7, help="after the first")
    parser.add_argument("--every", type=duration, default="1d")
    options = parser.parse_args()
    for revisit in (None, *options.periods):
        measure(revisit, options)


if __name__ == "__main__":
    main()
