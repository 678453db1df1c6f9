"""The static search in Chromium: beside Pagefind, and how often a click puts an option of Git on the screen.

python benchmarks/static_search.py --pagefind PROGRAM [--questions MANUAL=FILE ...] [--every N] [MANUAL ...]
python benchmarks/static_search.py --landing
"""

import argparse
import gzip
import random
import re
import resource
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import unquote, urlsplit

import turbohtml
from measure import BIN, manual, serving
from playwright.sync_api import sync_playwright
from relevance import ANSWER_KEYS, api_names, read_questions, sampled

GIT = Path("/usr/share/doc/git-doc")
WEIGHED = 5  # queries of each kind
# Each gives the paths of the first results, with their snippets loaded.
SEARCHES = {
    "harvest": """async ([query]) => {
        const {hits} = await (await import("/search/query.js")).search(query);
        return hits.map(hit => hit.link);
    }""",
    "Pagefind": """async ([query, count]) => {
        const {results} = await (await import("/pagefind/pagefind.js")).search(query);
        return Promise.all(results.slice(0, count).map(async each => (await each.data()).url));
    }""",
}
# Whether a term with these words is in the window, once the browser has scrolled
IS_ON_SCREEN = """async term => {
    for (let tries = 0; tries < 10; tries++) {
        const boxes = [...document.querySelectorAll("dt")].filter(each => each.textContent.trim() === term)
            .map(each => each.getBoundingClientRect());
        if (boxes.some(box => box.top >= -1 && box.bottom <= innerHeight + 1)) return true;
        await new Promise(done => setTimeout(done, 100));
    }
    return false;
}"""


def copy_pages(source, target, every=1):
    for file in sorted(source.rglob("*.html"))[::every]:
        if not re.search(ANSWER_KEYS, str(name := file.relative_to(source))):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, target / name)


def cpu_of(*words):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(list(map(str, words)), check=True, stdout=subprocess.DEVNULL)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


@contextmanager
def visiting(folder):
    flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-background-networking"]
    (folder / "blank.html").write_text("<!doctype html><link rel=icon href=data:,>")
    with serving(folder) as site, sync_playwright() as playwright:
        yield site, playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


def first_query_size(browser, site, folder, program, query):
    """In KB. harvest's box counts too; Pagefind's does not."""
    context, loaded = browser.new_context(), {"/search/search.js"} if program == "harvest" else set()
    context.on("request", lambda request: loaded.add(unquote(urlsplit(request.url).path)))
    tab = context.new_page()
    tab.goto(f"{site}/blank.html")
    tab.evaluate(SEARCHES[program], [query, 10])
    context.close()
    return sum(len(gzip.compress((folder / path[1:]).read_bytes())) for path in loaded) / 1000


def compare(title, folder, options):
    copy_pages(manual(title), folder, options.every)
    costs = {"harvest": cpu_of(BIN / "harvest", "index", folder, "--static", folder / "search")}
    if options.pagefind:
        flags = ("--keep-index-url", "--force-language", "en", "--silent")
        costs["Pagefind"] = cpu_of(*options.pagefind.split(), "--site", folder, *flags)
    names = sampled(api_names(title))[: options.names]
    kinds = {"names": (3, names), "half typed": (3, [(name[:-3], pages) for name, pages in names])}
    if file := dict(each.split("=", 1) for each in options.questions).get(title):
        kinds["questions"] = (5, [*read_questions(file).items()])
    with visiting(folder) as (site, browser):
        for program, cpu in costs.items():
            tab = browser.new_page()
            tab.goto(f"{site}/blank.html")
            print(f"{title}, {program}: {cpu:.1f} CPU s to build", flush=True)
            for kind, (depth, cases) in kinds.items() if options.every == 1 else ():
                found = ((pages, tab.evaluate(SEARCHES[program], [query, depth])[:depth]) for query, pages in cases)
                right = sum(
                    any(re.sub(r"(^|/)$", r"\1index.html", urlsplit(link).path[1:]) in pages for link in links)
                    for pages, links in found
                )
                print(f"  {kind} ({len(cases)}, top {depth}): {right / len(cases):.1%}", flush=True)
            queries = [query for _, cases in kinds.values() for query, _ in cases[:WEIGHED]]
            sizes = [first_query_size(browser, site, folder, program, query) for query in queries]
            print(f"  first query ({len(sizes)}): median {median(sizes):.0f} KB, most {max(sizes):.0f} KB", flush=True)


def landing(folder, seed):
    copy_pages(GIT, folder)
    cpu_of(BIN / "harvest", "index", folder, "--static", folder / "search")
    terms = {
        each.text.strip() for file in folder.glob("*.html") for each in turbohtml.parse(file.read_text()).select("dt")
    }
    kinds = (sorted(filter(re.compile(pattern).fullmatch, terms)) for pattern in (r"--[\w-]+", r"[a-z]+\.\w+"))
    asked = [term for kind in kinds for term in random.Random(seed).sample(kind, 20)]
    with visiting(folder) as (site, browser):
        searching, tab = browser.new_page(), browser.new_page()
        searching.goto(f"{site}/blank.html")

        def lands(link, term):
            tab.goto("about:blank")
            tab.goto(link)
            return tab.evaluate(IS_ON_SCREEN, term)

        links = {term: searching.evaluate(SEARCHES["harvest"], [term])[:3] for term in asked}
        missed = [term for term in asked if not any(lands(link, term) for link in links[term])]
    print(f"on the screen: {len(asked) - len(missed)} of {len(asked)}; missed: {' '.join(missed)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("manuals", metavar="MANUAL", nargs="*", help="Django or Python")
    parser.add_argument("--pagefind", metavar="PROGRAM")
    parser.add_argument("--questions", metavar="MANUAL=FILE", action="append", default=[])
    parser.add_argument("--names", type=int, default=150, help="how many to ask for")
    parser.add_argument("--every", metavar="N", type=int, default=1, help="weigh a site of every Nth page")
    parser.add_argument("--landing", metavar="SEED", type=int, nargs="?", const=0)
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for title in options.manuals:
            compare(title, Path(scratch, title), options)
        if options.landing is not None:
            landing(Path(scratch, "git"), options.landing)


if __name__ == "__main__":
    main()
