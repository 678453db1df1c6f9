"""A whole job beside wget2, lychee and Pagefind in a row, on the real manuals, in alternating rounds."""

import argparse
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from check import lychee_command
from measure import BIN, Cost, manual, measure, medians, serving

CONFIG = """
[options]
host = {url}
max = 0
delay = 0
concurrency = 16
[job]
every = 1d
report = report.html
index = yes
"""
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def two_nights(program, url):
    with TemporaryDirectory() as scratch:
        Path(scratch, "configs").mkdir()
        Path(scratch, "configs/manual.ini").write_text(CONFIG.format(url=url))
        costs = [measure(program, "run", "manual", "--force", cwd=scratch, **QUIET) for _ in range(2)]
        assert Path(scratch, "report.html").exists() and [*Path(scratch).glob("state/*/index/meta.json")]
    return costs


def three_tools(url, lychee, pagefind):
    with TemporaryDirectory() as scratch:
        # wget2 exits 8 for a broken link.
        download = ["sh", "-c", f"wget2 -q -r -l 0 -nH --max-threads 16 {url}; true"]
        steps = download, lychee_command(lychee, scratch), [pagefind, "--site", scratch]
        cpu, wall, memory, _ = zip(*(measure(*step, cwd=scratch, **QUIET) for step in steps), strict=True)
        assert Path(scratch, "pagefind/pagefind.js").exists()
    return Cost(sum(cpu), sum(wall), max(memory))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--manuals", nargs="+", default=["PostgreSQL", "Python"])
    parser.add_argument("--before", type=Path, help="the harvest command of another release, to run beside this one")
    for name in ("lychee", "pagefind"):
        parser.add_argument(f"--{name}", metavar="PROGRAM", default=shutil.which(name), required=not shutil.which(name))
    options = parser.parse_args()
    programs = {"harvest": BIN / "harvest"} | ({"before": options.before.absolute()} if options.before else {})
    names = ["three tools", *(f"{name}, {night}" for name in programs for night in ("first night", "unchanged"))]
    for title in options.manuals:
        rounds = []
        with serving(manual(title)) as site:
            url = f"{site}/index.html"
            for _ in range(options.rounds):
                peers = three_tools(url, options.lychee, options.pagefind)
                rounds.append([peers, *(cost for each in programs.values() for cost in two_nights(each, url))])
        costs = [medians(each) for each in zip(*rounds, strict=True)]
        print(f"\n{title} manual; medians of {options.rounds}")
        for place, (name, cost) in enumerate(zip(names, costs, strict=True)):
            base = place - 1 if name.endswith("unchanged") else 0
            figures = f"wall {cost.wall:5.1f} s   CPU {cost.cpu:5.1f} s   {cost.memory:4.0f} MB"
            print(f"{name:22}{figures}   {cost.wall / costs[base].wall:.2f} of {names[base]}", flush=True)


if __name__ == "__main__":
    main()
