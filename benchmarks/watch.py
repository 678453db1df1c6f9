"""Missed edits and false alarms, beside urlwatch with its html2text filter.

`watch.py edits` makes one seeded edit on each of many pages of two manuals.
`watch.py quiet URL FOLDER` refreshes a site that nobody has touched. Call it once for each day, as under faketime.
"""

import json
import random
import re
import shutil
import subprocess
import time
from argparse import ArgumentParser
from collections import Counter
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from lxml import html
from measure import BIN, manual

from harvest import Crawler

CONTENT = '//div[@role="main"] | //body/div[not(contains(@class, "nav"))][not(//div[@role="main"])]'


def replace_in_text(pattern, replacement, element):
    element.text = re.sub(pattern, replacement, element.text, count=1)


# For each kind of edit: where it can be made, and how
EDITS = {
    "word": (".//p[contains(text()[1], ' the ')]", partial(replace_in_text, " the ", " no ")),
    "digit": (".//*[self::p or self::td or self::code][contains(text()[1], '1')]", partial(replace_in_text, "1", "7")),
    "code": (".//pre[string-length(text()[1]) > 9]", partial(replace_in_text, r"\w", "Q9")),
    "sentence added": (".//p[string-length(text()[1]) > 9]", partial(replace_in_text, "^", "It is withdrawn. ")),
    "paragraph removed": (".//p[string-length() > 40]", lambda element: element.drop_tree()),
    "link target": (".//p//a[contains(@href, '.html')]", lambda element: element.set("href", "elsewhere.html")),
    "link removed": (".//p//a[contains(@href, '.html')]", lambda element: element.drop_tag()),
    "struck out": (".//p//code", lambda element: setattr(element, "tag", "del")),
    "hidden": (".//p[string-length() > 40]", lambda element: element.set("hidden", "")),
    "picture": (".//p", lambda element: element.append(html.Element("img", src="new.png"))),
    "button": (".//p", lambda element: element.append(html.Element("input", type="submit", value="Buy"))),
    "title": ("//title", partial(replace_in_text, "^", "New: ")),
}


def edit(file, kind, chance):
    """Return whether the page had a place for such an edit."""
    tree = html.parse(file)
    before, (path, make) = html.tostring(tree), EDITS[kind]
    places = [each for part in tree.xpath(CONTENT) for each in part.xpath(path) if each.text]
    places = [
        each for each in places if not each.xpath("ancestor::*[contains(@class, 'toc') or self::nav or self::aside]")
    ]
    if places:
        make(chance.choice(places))
    if is_edited := html.tostring(tree) != before:
        file.write_bytes(html.tostring(tree))
    return is_edited


def urlwatch(urls, folder):
    """The URLs that it calls changed."""
    jobs = folder / "urls.yaml"
    jobs.write_text("\n---\n".join(json.dumps({"url": url, "filter": ["html2text"]}) for url in urls))
    files = ["--urls", jobs, "--cache", folder / "urlwatch.db", "--config", folder / "urlwatch.yaml"]
    report = subprocess.run(
        [shutil.which("urlwatch") or BIN / "urlwatch", *files], capture_output=True, text=True, check=True
    )
    assert not re.search("^ERROR: ", report.stdout, re.MULTILINE), "a failed request would count as a missed edit"
    return set(re.findall(r"^CHANGED: (\S+)", report.stdout, re.MULTILINE))


def night(url, folder, **arguments):
    """The site's pages, and those that harvest and urlwatch call changed."""
    records = Crawler(url, delay=0, state=folder / "state", **arguments).crawl()
    pages = [url for url, record in records.items() if record.kind == "page"]
    return pages, {url for url in pages if records[url].change == "changed"}, urlwatch(pages, folder)


def measure_edits(name, count):
    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *args):
            pass

    chance = random.Random(1)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        site = shutil.copytree(manual(name), folder / "site", ignore_dangling_symlinks=True)
        # So that an edited page differs in nothing but its edit
        for file in site.rglob("*.html"):
            file.write_bytes(html.tostring(html.parse(file)))
        ThreadingHTTPServer.request_queue_size = 128
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=site))
        Thread(target=server.serve_forever, daemon=True).start()
        base = f"http://127.0.0.1:{server.server_port}/"
        pages, _, _ = night(base, folder, max=0)
        # urlwatch asks for what is newer than its last run, in whole seconds.
        time.sleep(2)
        edited = {}
        shuffled = chance.sample(sorted(set(pages) - {base, f"{base}index.html"}), len(pages) - 2)
        for url, kind in zip(shuffled, cycle(EDITS), strict=False):
            if len(edited) < count and edit(site / url.removeprefix(base), kind, chance):
                edited[url] = kind
        _, *found = night(base, folder, max=0)
        server.shutdown()
    for program, changed in zip(("harvest", "urlwatch"), found, strict=True):
        missed = Counter(kind for url, kind in edited.items() if url not in changed)
        false = len(changed - edited.keys())
        print(f"{name}, {program}: missed {missed.total()} of {len(edited)} {dict(missed)}; false: {false}")


def main():
    parser = ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("edits").add_argument("--count", type=int, default=250, help="for each manual")
    quiet = commands.add_parser("quiet")
    quiet.add_argument("url")
    quiet.add_argument("folder", type=Path)
    quiet.add_argument("--max", type=int, default=100)
    options = parser.parse_args()
    if options.command == "edits":
        for name in ("PostgreSQL", "Python"):
            measure_edits(name, options.count)
    else:
        options.folder.mkdir(exist_ok=True)
        pages, ours, theirs = night(options.url, options.folder, max=options.max)
        print(f"{options.url}: of {len(pages)} pages, harvest calls {len(ours)} changed and urlwatch {len(theirs)}")


if __name__ == "__main__":
    main()
