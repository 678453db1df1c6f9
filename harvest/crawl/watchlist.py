"""The URLs of `urls` that are not being watched. The run succeeds without them, so their silence would go unnoticed."""

from collections import defaultdict
from collections.abc import Sequence

from harvest.crawl.frontier import Frontier
from harvest.crawl.topics import Topic
from harvest.extract.urls import authority_of
from harvest.items import Resource


class WatchList:
    def __init__(self, urls: Sequence[str], frontier: Frontier) -> None:
        self._urls, self._frontier = urls, frontier
        self._errors: dict[str, str] = {}

    def note(self, record: Resource) -> None:
        if record["error"] and not record["depth"]:
            self._errors[(record["redirects"] or [record["url"]])[0]] = record["error"]

    def failures(self) -> dict[str, str]:
        """The cause for each URL. A host stands for its URLs if all have failed, and it has several."""
        hosts: defaultdict[str, dict[str, str | None]] = defaultdict(dict)
        for url in self._urls:
            rule = self._frontier.fact(Topic.EXCLUDED, url)
            hosts[authority_of(url)][url] = f"kept out by {rule.decode()}" if rule else self._errors.get(url)
        found: dict[str, str] = {}
        for host, causes in hosts.items():
            failed = {url: cause for url, cause in causes.items() if cause}
            found |= {host: min(failed.values())} if len(failed) == len(causes) > 1 else failed
        return found
