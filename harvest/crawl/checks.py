"""Requests for the audit alone."""

from collections import Counter
from collections.abc import Iterable

from harvest.crawl.frontier import CHECK, Frontier, History, Vote, check_key
from harvest.crawl.kinds import split_url
from harvest.crawl.links import LinkPolicy

SAMPLE_SIZE = 20


def check_votes(urls: Iterable[str], links: LinkPolicy, frontier: Frontier, history: History) -> list[Vote]:
    """For those that the crawl has not seen itself, nor left out because of `max`."""
    is_capped = frontier.recall("is_capped")
    return [
        (check_key(url), 1, CHECK)
        for url in urls
        if links.may_ask(url)
        and not history.has_record(url)
        and not (is_capped and frontier.knows(url))
        and not links.refuses_url(url, {})
    ]


def sample_of(urls: Iterable[str]) -> tuple[list[str], int]:
    """The first few with each path and set of parameters, and the number of the others."""
    counts: Counter[tuple[str, frozenset[str]]] = Counter()
    sample = []
    for url in sorted(urls):
        shape = url.partition("?")[0], frozenset(name for name, _ in split_url(url)[2])
        counts[shape] += 1
        if counts[shape] <= SAMPLE_SIZE:
            sample.append(url)
    return sample, counts.total() - len(sample)
