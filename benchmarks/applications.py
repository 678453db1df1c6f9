"""Uncapped crawls of running applications, as one table: python benchmarks/applications.py APPLICATIONS.ini.

The file has a section for each application. Crawl only your own: each is crawled three times, without a delay.

    [A forge]
    url = http://127.0.0.1:3000/ann/press
    # A pattern for the URL of each item's home, and the number of items that the application has
    items = /(issues/[0-9]+|src/branch/main/.+[.]md)$
    count = 52
    query = cleaning manual
"""

import configparser
import re
import sys
from tempfile import TemporaryDirectory

from harvest import Crawler, Index
from harvest.storage.crawls import open_crawl

TOP = 5
COLUMNS = (
    *("Application", "Items", "Reached", "Kept as homes", "Requests", "For each item", "Requests with `state`"),
    *("Pages", "Listings", "Copies", "Items with `max` at twice their number", f"Homes in the top {TOP}", "First"),
)
ASSET = re.compile(rb"image/|font/|audio/|video/|text/css|\w+/javascript")


def crawl(url, **options):
    """The pages' records, and the number of requests that were not for assets."""
    answers = []

    class Counting:
        def process_response(self, request, response):
            answers.append(response.headers.get("Content-Type") or b"")
            return response

    settings = {"DOWNLOADER_MIDDLEWARES": {Counting: 950}}
    records = Crawler(url, delay=0, concurrency=2, settings=settings, **options).crawl()
    return [each for each in records.values() if each.kind == "page"], sum(not ASSET.match(each) for each in answers)


def row_of(application):
    url, count, is_item = application["url"], application.getint("count"), re.compile(application["items"]).search
    _, requests = crawl(url, max=0)
    capped, _ = crawl(url, max=2 * count)
    with TemporaryDirectory() as state:
        _, requests_with_state = crawl(url, max=0, state=state)
        # Only the stored records say whether they are listings.
        with open_crawl(state) as stored:
            pages = [each.record for each in stored if each.record["kind"] == "page"]
        Index(state).update()
        found = [bool(is_item(each["url"])) for each in Index(state).query(application["query"], limit=TOP)]
    items = [each for each in pages if is_item(each.url)]
    return (
        *(application.name, count, len(items), sum(not (each.duplicate_of or each.is_listing) for each in items)),
        *(requests, f"{requests / count:.1f}", requests_with_state, len(pages)),
        sum(each.is_listing and not each.duplicate_of for each in pages),
        sum(bool(each.duplicate_of) for each in pages),
        sum(bool(is_item(each.url)) for each in capped),
        f"{sum(found)} of {len(found)}",
        "a home" if any(found[:1]) else "no home",
    )


def main(path):
    applications = configparser.ConfigParser(interpolation=None)
    with open(path) as file:
        applications.read_file(file)
    print("|", " | ".join(COLUMNS), "|\n|" + "---|" * len(COLUMNS))
    for name in applications.sections():
        print("|", " | ".join(map(str, row_of(applications[name]))), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 2 else sys.exit(__doc__)
