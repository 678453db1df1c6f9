"""harvest beside its peers on the real manuals, in alternating rounds."""

import argparse
import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import BIN, HERE, harvest_crawl, manual, measure, medians, serving

CRAWLERS = ["harvest", "harvest+state", "harvest+refresh", "stock", "crawlee", "advertools", "floor", "wget2"]


def pages_in(output):
    with output.open() as lines:
        records = [(each["url"].partition("#")[0], each.get("status", 200)) for each in map(json.loads, lines)]
    return {url for url, status in records if status == 200 and url.endswith(".html")}


def crawl_once(name, url, expected, release=None):
    with TemporaryDirectory() as scratch:
        output = Path(scratch, "pages.jsonl")
        Path(scratch, "urls.txt").write_text("\n".join(expected or ()))
        if name == "wget2":
            # It exits 8 for a broken link, and saves files where the others write records.
            line = f"wget2 -q -r -l 0 -nH --max-threads 16 {url}; true"
            cost = measure("sh", "-c", line, cwd=scratch)
            saved = {f"{url.rpartition('/')[0]}/{each.relative_to(scratch)}" for each in Path(scratch).rglob("*.html")}
            assert expected <= saved, sorted(expected - saved)[:10]
            return cost, expected
        if name == "before+state":
            words = [release, *harvest_crawl(url, output, state="state")[1:]]
        elif name.startswith("harvest"):
            words = harvest_crawl(url, output, **({"state": "state"} if "+" in name else {}))
            if name == "harvest+refresh":
                measure(*words, cwd=scratch)
        else:
            words = [sys.executable, HERE / "peers.py", name, url, output]
        cost = measure(*words, cwd=scratch, env=os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"})
        pages = pages_in(output)
    if expected and pages != expected:
        sys.exit(f"{name} got other pages than harvest: {sorted(pages ^ expected)[:10]}")
    return cost, pages


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--manuals", nargs="+", default=["PostgreSQL", "Python"])
    parser.add_argument("--peers", nargs="*", default=CRAWLERS[1:], choices=CRAWLERS[1:])
    parser.add_argument("--before", type=Path, help="the harvest command of another release, to run beside this one")
    options = parser.parse_args()
    release = options.before and options.before.absolute()
    for title in options.manuals:
        costs = {name: [] for name in ["harvest", *options.peers, *["before+state"] * bool(release)]}
        with serving(manual(title)) as site:
            # This also warms the server's cache.
            _, pages = crawl_once("harvest", f"{site}/index.html", None)
            for _ in range(options.rounds):
                for name, each in costs.items():
                    each.append(crawl_once(name, f"{site}/index.html", pages, release)[0])
        own = medians(costs["harvest"])
        print(f"\n{title} manual, {len(pages):,} pages; medians of {options.rounds}, and as multiples of harvest's")
        for name, each in costs.items():
            cells = zip(("CPU", "wall", "memory"), medians(each), ("s", "s", "MB"), own, strict=False)
            print(
                f"{name:16}"
                + "".join(f"{what} {value:6.1f} {unit} {value / base:5.2f}x   " for what, value, unit, base in cells)
            )


if __name__ == "__main__":
    main()
