"""The speed of the index at 100,000 pages, and of harvest serve with 50 visitors who type at once.

python benchmarks/search.py [--keep FOLDER] [--index DIR]
"""

import argparse
import asyncio
import random
import time
from contextlib import chdir, closing, nullcontext
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory

import aiohttp
from measure import BIN, HERE, listening
from relevance import api_names, crawled, read_questions, sampled

from harvest.extract.document import Document
from harvest.index.building import index_documents
from harvest.index.searching import SiteIndex
from harvest.storage.runs import FinishedRun

PAGES = 100_000
WORDS_A_PAGE = 400
VISITORS = 50
# Slower than the box's pause, so that every key is a request
SECONDS_A_KEY = 0.3


def manuals_text():
    titles, sections = [], []
    for title in ("Django", "Python", "PostgreSQL", "SQLite"):
        crawled(title)
        with closing(FinishedRun(Path(title))) as run:
            for snapshot in run.known_pages():
                titles.append(snapshot.document.title)
                sections += (each for each in snapshot.document.sections if each.is_main)
    return titles, [each for each in sections if len(each.text.split()) <= WORDS_A_PAGE]


def pages(titles, sections):
    """Each is a row of the manuals' sections, so that words and headings are as frequent as in life."""
    chance = random.Random(0)
    for number in range(PAGES):
        place, own, words = chance.randrange(len(sections)), [], 0
        while words < WORDS_A_PAGE - 50:
            own.append(sections[(place + len(own)) % len(sections)])
            words += len(own[-1].text.split())
        yield f"{number}.html", Document(chance.choice(titles), body="\n".join(each.text for each in own), sections=own)


def queries(sections):
    chance = random.Random(0)
    words = [word for each in sections for word in each.text.split()]
    plain = [word for word in words if word.isalpha() and len(word) > 3]
    names = [name for name, _ in sampled(api_names("Django") | api_names("Python"))]
    several = [" ".join(chance.sample(plain, chance.randint(1, 3))) for _ in range(300)]
    return {
        "names": names,
        "one to three words": several,
        "half typed": [each[: chance.randint(1, len(each))] for each in several[:150] + names[:150]],
        "phrases": ['"{} {}"'.format(*words[at : at + 2]) for at in chance.sample(range(len(words) - 2), 200)],
        "typos": [word[:3] + word[4:] + "q" for word in chance.sample(plain, 200)],
        "questions": [each for file in sorted(HERE.glob("questions/*.tsv")) for each in read_questions(file)],
    }


def summary(seconds):
    cuts = quantiles(seconds, n=20)
    return f"half within {1000 * cuts[9]:.1f} ms, 95% within {1000 * cuts[18]:.1f} ms"


def time_queries(folder, kinds):
    """In CPU time, which other programs on the machine hardly change. A query runs on one thread."""
    index, every = SiteIndex(folder), []
    for kind, its_queries in kinds.items():
        times = []
        for query in its_queries:
            started = time.process_time()
            index.search(query)
            times.append(time.process_time() - started)
        print(f"{kind} ({len(times)}): {summary(times)}", flush=True)
        every += times
    print(f"all ({len(every)}): {summary(every)}", flush=True)


async def time_visitors(port, texts):
    times = []

    async def visit(session, number):
        await asyncio.sleep(SECONDS_A_KEY * number / VISITORS)
        for text in texts[number::VISITORS][:3]:
            for length in range(1, len(text) + 1):
                started = time.perf_counter()
                async with session.get("/search.json", params={"q": text[:length]}) as answer:
                    await answer.read()
                times.append(time.perf_counter() - started)
                await asyncio.sleep(SECONDS_A_KEY - times[-1])

    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}", raise_for_status=True) as session:
        await asyncio.gather(*(visit(session, number) for number in range(VISITORS)))
    print(f"{VISITORS} visitors, {len(times):,} requests: {summary(times)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--keep", metavar="FOLDER", help="keep the crawls and indexes there for the next run")
    parser.add_argument("--index", metavar="DIR", type=lambda name: Path(name).absolute(), help="time that one instead")
    options = parser.parse_args()
    with nullcontext(options.keep) if options.keep else TemporaryDirectory() as scratch, chdir(scratch):
        (titles, sections), folder = manuals_text(), options.index or Path("many")
        if not folder.exists():
            started = time.process_time()
            index_documents(folder, pages(titles, sections))
            size = sum(file.stat().st_size for file in folder.glob("index/*"))
            print(f"{PAGES:,} pages: {PAGES / (time.process_time() - started):,.0f} a CPU second, {size / 1e6:,.0f} MB")
        time_queries(folder, kinds := queries(sections))
        with listening(lambda port: [BIN / "harvest", "serve", folder, "--port", port]) as port:
            asyncio.run(time_visitors(port, kinds["one to three words"]))


if __name__ == "__main__":
    main()
