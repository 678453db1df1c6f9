"""How often a search finds a right page in real manuals, beside Pagefind.

python benchmarks/relevance.py [--questions MANUAL=FILE ...] [--semantic MANUAL ...] [--pagefind PROGRAM]

A file of questions has one a line, then a tab, then the paths of the right pages with spaces between them.
"""

import argparse
import html
import random
import re
import shutil
import subprocess
import zlib
from collections import defaultdict
from contextlib import chdir, closing, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import BIN, harvest_crawl, manual, measure, serving

from harvest.index.searching import SiteIndex
from harvest.storage.runs import FinishedRun

SAMPLE = 300
# The pages that the answers are taken from, or that list them
ANSWER_KEYS = r"genindex|py-modindex|bookindex|keyword_index|_modules/|_sources/|_downloads/"


def api_names(title):
    """The last part of each name of Python code in Sphinx's inventory. Any page that defines one is right."""
    inventory = zlib.decompress((manual(title) / "objects.inv").read_bytes().split(b"\n", 4)[4]).decode()
    pages = defaultdict(set)
    for name, page in re.findall(r"^(\S+) py:\w+ \S+ ([^#\s]+)", inventory, re.MULTILINE):
        pages[name.rpartition(".")[2]].add(page)
    return {name: each for name, each in pages.items() if len(name) >= 7}


def book_index():
    """The main entries of the PostgreSQL manual's index that have pages of their own."""
    entries = re.findall(
        r'<dt id="ientry[^>]*>([^<]+), (<a .*?)</dt>', (manual("PostgreSQL") / "bookindex.html").read_text()
    )
    return {html.unescape(entry): set(re.findall(r'href="([^"#]+)', links)) for entry, links in entries}


def keyword_index():
    entries = re.findall(
        r'<li> <a href="([^"#]+)[^>]*>([^<]+)</a> </li>', (manual("SQLite") / "keyword_index.html").read_text()
    )
    return {html.unescape(entry): {page} for page, entry in entries}


def read_questions(file):
    lines = (line.split("\t") for line in Path(file).read_text().splitlines() if line.strip() and line[0] != "#")
    return {question: set(pages.split()) for question, pages in lines}


def sampled(answers):
    return random.Random(0).sample(sorted(answers.items()), min(SAMPLE, len(answers)))


def tasks(questions):
    """For each manual: what is asked, how many results count, and the queries with their right pages."""
    found = defaultdict(list)
    for title in ("Django", "Python"):
        names = sampled(api_names(title))
        found[title].append(("API names", 3, names))
        found[title].append(("the same, less three letters", 3, [(name[:-3], pages) for name, pages in names]))
    found["PostgreSQL"].append(("book index", 3, sampled(book_index())))
    found["SQLite"].append(("keyword index", 3, sampled(keyword_index())))
    for title, file in questions:
        found[title].append((Path(file).name, 5, list(read_questions(file).items())))
    return found


def crawled(title):
    """The URL at which the manual was crawled, and the paths of its pages."""
    if not Path(title).exists():
        with serving(manual(title)) as site:
            measure(*harvest_crawl(f"{site}/index.html", "pages.jsonl", state=title, deny=ANSWER_KEYS))
    with closing(FinishedRun(Path(title))) as run:
        site = run.summary["start_url"].removesuffix("index.html")
        return site, [each.record["url"].removeprefix(site) for each in run.known_pages()]


def harvest_search(title, site, *flags):
    folder = Path(f"{title}{''.join(flags)}")
    if flags and not folder.exists():
        shutil.copytree(title, folder)
    measure(BIN / "harvest", "index", folder, *flags, stdout=subprocess.DEVNULL)
    index = SiteIndex(folder)
    return lambda queries: [
        [each.url.removeprefix(site) for each in index.search(query, 5).matches] for query in queries
    ]


def pagefind_search(title, paths, program):
    """With its default settings, in Chromium, on the pages that harvest has."""
    from playwright.sync_api import sync_playwright

    folder = Path(f"{title}-pagefind")
    if not folder.exists():
        for path in (each for each in paths if (manual(title) / each).is_file()):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(manual(title) / path, folder / path)
        measure(*program.split(), "--site", folder, "--keep-index-url", "--force-language", "en", "--silent")
    script = """async queries => {
        const pagefind = await import("/pagefind/pagefind.js"), found = [];
        for (const query of queries) {
            const results = (await pagefind.search(query)).results.slice(0, 5);
            found.push(await Promise.all(results.map(async each => (await each.data()).url.slice(1))));
        }
        return found;
    }"""

    def search(queries):
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-background-networking"]
        with serving(folder.absolute()) as site, sync_playwright() as playwright:
            tab = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
            tab.goto(f"{site}/index.html")
            return tab.evaluate(script, queries)

    return search


def share_right(search, depth, cases):
    found = search([query for query, _ in cases])
    return sum(not pages.isdisjoint(each[:depth]) for (_, pages), each in zip(cases, found, strict=True)) / len(cases)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--questions", metavar="MANUAL=FILE", action="append", default=[])
    parser.add_argument("--semantic", metavar="MANUAL", action="append", default=[])
    parser.add_argument("--pagefind", metavar="PROGRAM")
    parser.add_argument("--keep", metavar="FOLDER", help="keep the crawls and indexes there for the next run")
    options = parser.parse_args()
    all_tasks = tasks(each.split("=", 1) for each in options.questions)
    with nullcontext(options.keep) if options.keep else TemporaryDirectory() as scratch, chdir(scratch):
        for title, its_tasks in all_tasks.items():
            site, paths = crawled(title)
            searches = {"harvest": harvest_search(title, site)}
            if title in options.semantic:
                searches["--semantic"] = harvest_search(title, site, "--semantic")
            if options.pagefind:
                searches["Pagefind"] = pagefind_search(title, paths, options.pagefind)
            for kind, depth, cases in its_tasks:
                shares = (f"{name} {share_right(search, depth, cases):.1%}" for name, search in searches.items())
                print(f"{title}, {kind} ({len(cases)}, top {depth}): {', '.join(shares)}", flush=True)


if __name__ == "__main__":
    main()
