"""html2ntvml beside a bare loop of selectolax's parse and text, on four manuals together."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import BIN, MANUALS, manual, measure, medians

ROUNDS = 3
LOOP = """
import sys
from selectolax.lexbor import LexborHTMLParser
for name in sys.stdin.read().splitlines():
    LexborHTMLParser(open(name, "rb").read()).text()
"""


def main():
    files = [str(file) for name in MANUALS for file in sorted(manual(name).glob("**/*.html"))]
    smallest = min(files, key=lambda name: Path(name).stat().st_size)
    runs = {
        "bare loop": ([sys.executable, "-c", LOOP], files),
        "html2ntvml": ([BIN / "html2ntvml"], files),
        "html2ntvml, one file": ([BIN / "html2ntvml"], files[:1]),
        "html2ntvml, 100,000 small files": ([BIN / "html2ntvml"], [smallest] * 100_000),
    }
    costs = {name: [] for name in runs}
    with TemporaryDirectory() as scratch:
        listing = Path(scratch, "names")
        for _ in range(ROUNDS):
            for name, (words, names) in runs.items():
                listing.write_text("\n".join(names))
                with listing.open() as stdin:
                    costs[name].append(measure(*words, stdin=stdin, stdout=subprocess.DEVNULL))
    print(f"{len(files):,} files; medians of {ROUNDS}")
    base = medians(costs["bare loop"]).wall
    for name, each in costs.items():
        cpu, wall, memory, _ = medians(each)
        print(f"{name:33}wall {wall:5.2f} s {wall / base:5.2f}x   CPU {cpu:5.2f} s   memory {memory:3.0f} MB")


if __name__ == "__main__":
    main()
