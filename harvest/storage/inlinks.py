"""Who links to whom in a kept crawl."""

from collections import Counter

from harvest.storage.crawls import StoredCrawl

SOURCES_KEPT = 100


class Inlinks:
    """For each URL, the number of pages that link to it. A link to a redirect counts for its final target too."""

    def __init__(self, crawl: StoredCrawl) -> None:
        self.counts: Counter[str] = Counter()
        self.redirects: dict[str, str] = {}
        # The linking pages themselves, for the URLs that someone may want to mend
        self.sources: dict[str, list[str]] = {}
        for record in (snapshot.record for snapshot in crawl.faults()):
            if record["kind"] == "redirect":
                self.redirects[record["url"]] = record["location"]
            self.sources[record["url"]] = []
        finals = {url: self.chain(url)[-1] for url in self.redirects}
        for record in (snapshot.record for snapshot in crawl):
            url, links = record["url"], record["links"] or ()
            targets = {*links, *(finals[link] for link in links if link in finals)} - {url}
            self.counts.update(targets)
            for target in targets:
                if target in self.sources and self.counts[target] <= SOURCES_KEPT:
                    self.sources[target].append(url)

    def chain(self, url: str) -> list[str]:
        """The URL and each one that it redirects to in turn."""
        chain = [url]
        while (target := self.redirects.get(chain[-1])) and target not in chain:
            chain.append(target)
        return chain
