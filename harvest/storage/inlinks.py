"""Who links to whom in a stored crawl."""

from collections import Counter

from harvest.crawl.packing import links_of
from harvest.storage.crawls import StoredCrawl


class Inlinks:
    """For each URL, the number of pages that link to it. A link to a redirect counts for its final target too."""

    def __init__(self, crawl: StoredCrawl) -> None:
        self.counts: Counter[str] = Counter()
        faults = (snapshot.record for snapshot in crawl.faults())
        self.redirects = {record["url"]: record["location"] for record in faults if record["kind"] == "redirect"}
        finals = {url: self.chain(url)[-1] for url in self.redirects}
        for url, links in map(links_of, crawl.packed()):
            if finals:
                links |= {finals[link] for link in links if link in finals}
            links.discard(url)
            self.counts.update(links)

    def chain(self, url: str) -> list[str]:
        """The URL and each one that it redirects to in turn."""
        chain = [url]
        while (target := self.redirects.get(chain[-1])) and target not in chain:
            chain.append(target)
        return chain
