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
    memory = f"memory {cost.memory:4.0f} MB, {cost.unmapped:4.0f} without mapped files"
    print(f"{name:32}CPU {per_page:5.2f} ms a page   wall {cost.wall:6.1f} s   {memory}", flush=True)


def crawl(site, pages, output="pages.jsonl", *flags, **arguments):
    cost = measure(*harvest_crawl(f"{site}/0.html", output, **arguments), *flags)
    with Path(output).open("rb") as lines:
        assert sum(1 for _ in lines) == pages
    return cost


def growth(sizes, formats, release, *, refreshes):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    for pages in sizes:
        with serving("--pages", pages) as site:
            for name in ("crawl", "304 refresh") if refreshes else ("crawl",):
                show(f"{name} of {pages:,}", crawl(site, pages, state=pages), pages)
        print(f"the state has {Path(f'{pages}/crawl.sqlite').stat().st_size / pages / 1000:.1f} KB a page")
        Path("pages.jsonl").unlink()
        for name in formats:
            show(f"export as {name}", measure(BIN / "harvest", "export", pages, "-O", f"out.{name}", **quiet), pages)
            Path(f"out.{name}").unlink()
        show("report", measure(BIN / "harvest", "report", pages, "-o", "report.html", **quiet), pages)
        show("index", measure(BIN / "harvest", "index", pages, **quiet), pages)
        if release:
            earlier_release(release, pages, quiet)
        open_report(Path("report.html"))


def earlier_release(program, pages, quiet):
    with serving("--pages", pages) as site:
        words = harvest_crawl(f"{site}/0.html", "pages.jsonl", state=f"{pages}-before")
        show("before: crawl", measure(program, *words[1:]), pages)
    show("before: export as jsonl", measure(program, "export", f"{pages}-before", "-O", "out.jsonl", **quiet), pages)
    show("before: report", measure(program, "report", f"{pages}-before", "-o", "before.html", **quiet), pages)


def open_report(file):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        started = time.perf_counter()
        tab.goto(file.absolute().as_uri(), timeout=0)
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
    parser.add_argument("--pages", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--formats", nargs="+", default=FORMATS)
    parser.add_argument("--before", type=Path, help="the harvest command of another release, to run beside this one")
    parser.add_argument("--growth-only", action="store_true")
    parser.add_argument("--no-refresh", action="store_true")
    options = parser.parse_args()
    before = options.before and options.before.absolute()
    with TemporaryDirectory() as scratch, chdir(scratch):
        if not options.growth_only:
            latency()
            workers(options.pages[0])
        growth(options.pages, options.formats, before, refreshes=not options.no_refresh)


if __name__ == "__main__":
    main()
