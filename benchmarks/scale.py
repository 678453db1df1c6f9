"""harvest on a generated site: growth, latency, a refresh, exports, the report, and two Redis workers."""

import argparse
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import BIN, harvest_crawl, listening, measure, serving

FORMATS = ("jsonl", "json", "csv", "ntv", "html", "xml", "rdf", "rss", "atom", "wf")
LATENCY, CONCURRENCY = 0.1, 16


def show(name, cost, pages):
    per_page = 1000 * cost.cpu / pages
    print(
        f"{name:32}CPU {per_page:5.2f} ms a page   wall {cost.wall:6.1f} s   memory {cost.memory:4.0f} MB", flush=True
    )


def crawl(site, pages, output="pages.jsonl", *flags, **arguments):
    cost = measure(*harvest_crawl(f"{site}/0.html", output, **arguments), *flags)
    with Path(output).open("rb") as lines:
        assert sum(1 for _ in lines) == pages
    return cost


def growth(most):
    for pages in (most // 10, most):
        with serving("--pages", pages) as site:
            for name in ("crawl", "304 refresh"):
                show(f"{name} of {pages:,}", crawl(site, pages, "pages.jsonl", "-O", "pages.ntv", state=pages), pages)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    for name in FORMATS:
        show(f"export as {name}", measure(BIN / "harvest", "export", most, "-O", f"out.{name}", **quiet), most)
        Path(f"out.{name}").unlink()
    show("report", measure(BIN / "harvest", "report", most, "-o", "report.html", **quiet), most)
    open_report(Path("report.html"))


def open_report(file):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        started = time.perf_counter()
        tab.goto(file.absolute().as_uri())
        tab.wait_for_selector("#rules")
        print(f"the report has {file.stat().st_size / 1e6:.1f} MB and opens in {time.perf_counter() - started:.1f} s")


def latency(pages=4000):
    with serving("--pages", pages, "--latency", LATENCY) as site:
        for cap in (0, pages):
            share = pages * LATENCY / CONCURRENCY / crawl(site, pages, max=cap).wall
            print(f"{LATENCY} s of latency, max={cap}: {share:.0%} of what {CONCURRENCY} connections allow", flush=True)


def workers(pages):
    redis = lambda port: ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]  # noqa: E731
    with serving("--pages", pages) as site, listening(redis) as port, ThreadPoolExecutor() as pool:
        for count in (1, 2):
            url = f"redis://127.0.0.1:{port}/{count}"
            running = [pool.submit(crawl, site, pages, f"{number}.jsonl", redis=url) for number in range(count)]
            print(f"{pages:,} pages, Redis workers: {count}   wall {max(each.result().wall for each in running):.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=100_000)
    pages = parser.parse_args().pages
    with TemporaryDirectory() as scratch, chdir(scratch):
        latency()
        workers(pages // 10)
        growth(pages)


if __name__ == "__main__":
    main()
