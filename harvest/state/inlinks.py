"""Who links to whom in a kept crawl."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from harvest.state.stored import Stored

SOURCES_KEPT = 5


class Inlinks:
    """For each URL, the pages that link to it. A link to a redirect counts for its final target too."""

    def __init__(self, records: Iterable[Stored]) -> None:
        """`records` is gone through twice, so that only the counts are held in memory."""
        self.redirects = {each.record.url: each.record.location for each in records if each.record.kind == "redirect"}
        self.counts: Counter[str] = Counter()
        self.sources: dict[str, list[str]] = defaultdict(list)
        finals = {url: self.chain(url)[-1] for url in self.redirects}
        for stored in records:
            url, links = stored.record.url, stored.record.links or ()
            targets = {*links, *(finals[link] for link in links if link in finals)} - {url}
            self.counts.update(targets)
            for target in targets:
                if self.counts[target] <= SOURCES_KEPT:
                    self.sources[target].append(url)

    def chain(self, url: str) -> list[str]:
        """The URL and each one that it redirects to in turn."""
        chain = [url]
        while (target := self.redirects.get(chain[-1])) and target not in chain:
            chain.append(target)
        return chain
