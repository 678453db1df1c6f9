"""The index: known-item search on real manuals, and speed at 100,000 documents."""

import random
import re
import subprocess
import time
from contextlib import chdir, closing
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory

from measure import BIN, harvest_crawl, manual, measure, serving

from harvest.extract.document import Document
from harvest.extract.ntv import document_to_ntv
from harvest.index.searching import SiteIndex
from harvest.storage.runs import FinishedRun

DOCUMENTS = 100_000
# For each manual: a page that lists things by name, and the pattern of each one's URL and name
KNOWN_ITEMS = {
    "PostgreSQL": ("sql-commands.html", r'class="refentrytitle"><a href="(?P<url>[^"]+)">(?P<name>[^<]+)'),
    "Python": ("py-modindex.html", r'<a href="(?P<url>[^"#]+)#module-[^"]+"><code class="xref">(?P<name>[^<]+)'),
    "SQLite": ("lang.html", r"""<li><a href=['"](?P<url>lang_\w+\.html)['"]>(?P<name>[^<]+)"""),
}


def known_items(title):
    listing, pattern = KNOWN_ITEMS[title]
    items = [found.groupdict() for found in re.finditer(pattern, (manual(title) / listing).read_text())]
    with serving(manual(title)) as site:
        measure(*harvest_crawl(f"{site}/index.html", "pages.jsonl", state=title))
    measure(BIN / "harvest", "index", title, stdout=subprocess.DEVNULL)
    index = SiteIndex(Path(title))
    found = [
        [match.url == f"{site}/{item['url']}" for match in index.search(item["name"], 3).matches] for item in items
    ]
    first, top = (sum(any(each[:depth]) for each in found) / len(items) for depth in (1, 3))
    print(f"{title}: of {len(items)} names, {top:.1%} in the top 3 and {first:.1%} first", flush=True)
    return [item["name"] for item in items]


def speed(names):
    """The documents are stretches of the manuals' text, so that words are as frequent as in life."""
    words, titles, chance = [], [], random.Random(0)
    for title in KNOWN_ITEMS:
        with closing(FinishedRun(Path(title))) as run:
            for record in (stored.record for stored in run.known_pages()):
                words += record.text.split()
                titles.append(record.title)
    with Path("many.ntv").open("w") as file:
        for number in range(DOCUMENTS):
            start = chance.randrange(len(words) - 400)
            document = Document(chance.choice(titles), body=" ".join(words[start : start + 400]))
            file.write(document_to_ntv(document, f"{number}.html"))
    cost = measure(BIN / "harvest", "index", "many", "many.ntv", stdout=subprocess.DEVNULL)
    print(f"{DOCUMENTS:,} documents of 400 words: {DOCUMENTS / cost.wall:,.0f} a second")
    index = SiteIndex(Path("many"))
    plain = [word for word in words if word.isalpha() and len(word) > 3]
    kinds = {
        "names": names,
        "one to three words": [" ".join(chance.sample(plain, chance.randint(1, 3))) for _ in range(500)],
        "phrases": ['"{} {}"'.format(*words[at : at + 2]) for at in chance.sample(range(len(words) - 2), 200)],
        "typos": [word[:3] + word[4:] + "q" for word in chance.sample(plain, 200)],
    }
    for kind, queries in kinds.items():
        times = []
        for query in queries:
            started = time.perf_counter()
            index.search(query)
            times.append(1000 * (time.perf_counter() - started))
        cuts = quantiles(times, n=20)
        print(f"{kind}: half within {cuts[9]:.1f} ms, 95% within {cuts[18]:.1f} ms, with ten snippets")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, chdir(scratch):
        speed([name for title in KNOWN_ITEMS for name in known_items(title)])
