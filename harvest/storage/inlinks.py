"""Who links to whom in a stored crawl."""

from collections import Counter

from harvest.crawl.packing import links_of
from harvest.extract.urls import redirect_chain
from harvest.storage.crawls import StoredCrawl


class Inlinks:
    """For each URL, the number of pages that link to it. A link to a redirect counts for its final target too."""

    def __init__(self, crawl: StoredCrawl) -> None:
        self.counts: Counter[str] = Counter()
        faults = (snapshot.record for snapshot in crawl.faults())
        self.redirects = {record["url"]: record["location"] for record in faults if record["kind"] == "redirect"}
        finals = {url: self.final_url(url) for url in self.redirects}
        for url, links in map(links_of, crawl.packed()):
            if finals:
                links |= {finals[link] for link in links if link in finals}
            links.discard(url)
            self.counts.update(links)

    def final_url(self, url: str) -> str:
        """Where its redirects end. A loop ends before it closes."""
        return [*dict.fromkeys(redirect_chain(url, self.redirects.get))][-1]
