"""A table by a config beside the same by a hand-written spider, and the memory of a large one.

python benchmarks/tables.py            # the directives of the Apache manual
python benchmarks/tables.py 1000000    # so many made-up rows, 1,000 a page, with state
"""

import sys
import tempfile
from pathlib import Path

from measure import BIN, harvest_crawl, measure, serving

MANUAL = "/usr/share/doc/apache2-doc/manual"
CELLS = ("Syntax", "Default", "Context")
DIRECTIVES = "[fields]\nrow_css = .directive-section\nname_css = h2\n" + "".join(
    f"{name}_xpath = .//tr[th = '{name}:']/td\n" for name in CELLS
)
BY_HAND = f"""
import scrapy

class Directives(scrapy.Spider):
    name = "directives"
    custom_settings = {{"CONCURRENT_REQUESTS_PER_DOMAIN": 16, "DOWNLOAD_DELAY": 0}}

    async def start(self):
        yield scrapy.Request(self.host)

    def parse(self, response):
        for row in response.css(".directive-section"):
            cells = {{name: row.xpath(f"normalize-space(.//tr[th = '{{name}}:']/td)").get() for name in {CELLS}}}
            yield {{"url": response.url, "name": row.xpath("normalize-space(h2)").get(), **cells}}
        links = {{link.partition("#")[0] for link in response.css("a::attr(href)").getall()}}
        yield from response.follow_all(link for link in links if link and "/" not in link and ":" not in link)
"""


def show(label, folder, *words):
    cost = measure(*words, cwd=folder)
    rows = sum(1 for _ in (folder / "rows.jsonl").open("rb"))
    print(f"{label}: {rows:,} rows, {cost.cpu:.1f} s of CPU, {cost.wall:.1f} s, {cost.memory:.0f} MB", flush=True)


def beside_a_spider(folder):
    (folder / "table.ini").write_text(DIRECTIVES)
    (folder / "by_hand.py").write_text(BY_HAND)
    with serving(MANUAL) as site:
        url = f"{site}/en/mod/index.html"
        show(
            "config", folder, *harvest_crawl(url, "rows.jsonl", config="table.ini", scope="path", deny=r"\.(png|gif)$")
        )
        spider = [BIN / "scrapy", "runspider", "by_hand.py", "-L", "WARNING"]
        show("by hand", folder, *spider, "-a", f"host={url}", "-O", "rows.jsonl")


def large_table(folder, count):
    (folder / "table.ini").write_text(
        "[fields]\nmatch = html$\nrow_css = li\nname_css = b\nprice_css = i\nprice_type = number\n"
    )
    (folder / "site").mkdir()
    for start in range(0, count, 1000):
        rows = "".join(f"<li><b>Fig {number}</b> <i>{number % 97}.50</i>" for number in range(start, start + 1000))
        (folder / f"site/p{start}.html").write_text(f"<title>From {start}</title><ul>{rows}</ul>")
    links = "".join(f"<a href=p{start}.html>From {start}</a>" for start in range(0, count, 1000))
    (folder / "site/index.html").write_text(f"<title>Figs</title>{links}")
    with serving(folder / "site") as site:
        url = f"{site}/index.html"
        show("config", folder, *harvest_crawl(url, "rows.jsonl", config="table.ini", state="state"))


with tempfile.TemporaryDirectory() as name:
    large_table(Path(name), int(sys.argv[1])) if sys.argv[1:] else beside_a_spider(Path(name))
