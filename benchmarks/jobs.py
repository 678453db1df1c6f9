"""harvest run against one harvest crawl after another, for small feed jobs: python benchmarks/jobs.py [--jobs 50]."""

import argparse
import subprocess
import tempfile
from contextlib import ExitStack
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from measure import BIN, measure, medians

ROW = '<li><a href="/item/{0}">Story {0}</a> <time>2026-03-{0:02}</time></li>'
ITEM = "<item><title>Story {0}</title><link>http://site.test/{0}</link><pubDate>{0} Mar 2026 08:00 GMT</pubDate></item>"
BODIES = {
    "/news": f"<ul>{''.join(map(ROW.format, range(1, 21)))}</ul>",
    "/rss": f"<rss version='2.0'><channel>{''.join(map(ITEM.format, range(1, 21)))}</channel></rss>",
}
SOURCES = {
    "search": "search_url = {url}/news\n[hit]\nrow_css = li\nurl_css = a\ntitle_css = a\ndate_css = time",
    "feed": "url = {url}/rss",
}
CONFIG = "[options]\nstate = state/{name}\n{delay}\n{source}\n[actions]\natom = feeds/{name}.atom\n[job]\nevery = 1h\n"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.path in BODIES else 404)
        self.send_header("Content-Type", "text/html" if self.path == "/news" else "application/xml")
        self.end_headers()
        self.wfile.write(BODIES.get(self.path, "").encode())

    def log_message(self, *args):
        pass


def start_site(stack):
    server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
    Thread(target=partial(server.serve_forever, 1), daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def write_configs(folder, urls, delay):
    """Half read a page, and half a feed. Gives each config's spider."""
    (folder / "configs").mkdir(parents=True)
    spiders = {f"job-{number}": list(SOURCES)[number % 2] for number in range(len(urls))}
    for (name, spider), url in zip(spiders.items(), urls, strict=True):
        text = CONFIG.format(name=name, delay=delay, source=SOURCES[spider].format(url=url))
        (folder / f"configs/{name}.ini").write_text(text)
    return spiders


def compare(label, urls, delay):
    with tempfile.TemporaryDirectory() as scratch:
        together, apart = Path(scratch, "together"), Path(scratch, "apart")
        write_configs(together, urls, delay)
        run = measure(BIN / "harvest", "run", cwd=together)
        crawls = [
            measure(BIN / "harvest", "crawl", spider, f"-aconfig={name}", cwd=apart, stderr=subprocess.DEVNULL)
            for name, spider in write_configs(apart, urls, delay).items()
        ]
        for folder in (together, apart):
            assert [feed.read_text().count("<entry>") for feed in folder.glob("feeds/*.atom")] == [20] * len(urls)
        idle = medians(measure(BIN / "harvest", "run", cwd=together) for _ in range(5))
    wall, cpu = sum(each.wall for each in crawls), sum(each.cpu for each in crawls)
    print(
        f"| {label} | {wall:.1f} s ({cpu:.1f} s CPU) | {run.wall:.1f} s ({run.cpu:.1f} s CPU) "
        f"| {run.wall / wall:.2f} | {idle.wall:.2f} s ({idle.cpu:.2f} s CPU) |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=50)
    count = parser.parse_args().jobs
    print(f"| {count} jobs | `harvest crawl` in a row | `harvest run` | Ratio | Nothing due |\n|---|---|---|---|---|")
    with ExitStack() as stack:
        urls = [start_site(stack) for _ in range(count)]
        compare("A host for each", urls, "")
        compare("One host, `delay = 0`", urls[:1] * count, "delay = 0")


if __name__ == "__main__":
    main()
