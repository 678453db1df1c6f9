"""harvest check beside lychee, on the manuals' folders: python benchmarks/check.py speed|accuracy [LYCHEE]."""

import json
import subprocess
import sys
from collections import Counter
from functools import cache
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

from measure import BIN, manual, measure, medians

ROUNDS = 5
APACHE = Path("/usr/share/doc/apache2-doc/manual")


def lychee_command(lychee, folder, *flags):
    words = [lychee, "--offline", "--include-fragments", "--no-progress", "--root-dir", folder, *flags]
    # It exits 2 on findings.
    return ["sh", "-c", '"$@" || [ $? = 2 ]', "sh", *words, f"{folder}/**/*.html"]


def harvest_command(folder, *flags):
    return [BIN / "harvest", "check", folder, "--fail-on", "never", *flags]


def speed(lychee):
    for name in ("Python", "PostgreSQL", "SQLite", "Django"):
        commands = harvest_command(manual(name)), lychee_command(lychee, manual(name))
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        rounds = [[measure(*command, **quiet) for command in commands] for _ in range(ROUNDS)]
        ours, theirs = map(medians, zip(*rounds, strict=True))
        costs = (f"{cost.wall:.2f} s ({cost.cpu:.2f} s CPU, {cost.memory:.0f} MB)" for cost in (ours, theirs))
        print("{}: harvest {}, lychee {}, ratio {:.2f}".format(name, *costs, ours.wall / theirs.wall), flush=True)


class Anchors(HTMLParser):
    """A second opinion, from a parser that neither program uses."""

    def __init__(self):
        super().__init__()
        self.found = set()

    def handle_starttag(self, tag, attributes):
        self.found.update(value for name, value in attributes if name == "id" or (tag, name) == ("a", "name"))


@cache
def anchors_of(file):
    parser = Anchors()
    parser.feed(file.read_text(errors="replace"))
    return parser.found


def is_broken(folder, target):
    path, _, fragment = target.partition("#")
    file = folder / path.lstrip("/")
    file = file / "index.html" if file.is_dir() else file
    return not file.exists() or bool(fragment and fragment not in anchors_of(file))


def accuracy(lychee):
    """A fault is a file and its target."""
    for folder in (manual("SQLite"), APACHE, manual("Python"), manual("Django")):
        answer = json.loads(subprocess.run(lychee_command(lychee, folder, "-f", "json"), capture_output=True).stdout)
        theirs = set()
        for file, errors in answer["error_map"].items():
            for error in errors:
                target = unquote(error["url"]).removeprefix(f"file://{folder}")
                theirs.add(
                    (file, target if "fragment" in error["status"]["text"].lower() else target.partition("#")[0])
                )
        lines = subprocess.run(harvest_command(folder, "--json"), capture_output=True, check=True).stdout.splitlines()
        errors = [each for each in map(json.loads, lines) if each["severity"] == "error"]
        ours = {(each["file"], unquote(each["url"]).removeprefix("http://localhost")) for each in errors}
        false_alarms = [fault for fault in ours if not is_broken(folder, fault[1])]
        print(f"{folder}: both {len(ours & theirs)}, harvest alone {len(ours - theirs)}, false alarms {false_alarms}")
        print(f"  lychee alone {len(theirs - ours)}: {Counter(target for _, target in theirs - ours).most_common(10)}")


if __name__ == "__main__":
    {"speed": speed, "accuracy": accuracy}[sys.argv[1]](sys.argv[2] if sys.argv[2:] else "lychee")
