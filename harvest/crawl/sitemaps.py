"""Which sitemaps a crawl reads, and what it makes of their answers."""

import logging
from collections.abc import Sequence

from harvest.config.options import SiteOptions
from harvest.crawl.answers import Answer, Origin, Task
from harvest.crawl.causes import OUTAGES, cause_of_status
from harvest.crawl.checks import check_votes
from harvest.crawl.frontier import CHECK, LINKED, SITEMAP, URGENT, Frontier, History, Vote, check_key
from harvest.crawl.links import LinkPolicy
from harvest.crawl.snapshot import Snapshot
from harvest.crawl.topics import Topic
from harvest.errors import HarvestError, SiteUnavailableError
from harvest.extract.urls import origin_of

logger = logging.getLogger(__name__)


class Sitemaps:
    def __init__(self, options: SiteOptions, frontier: Frontier, history: History | None) -> None:
        self._options = options
        self._frontier = frontier
        self._history = history
        self.named: Sequence[str] = ()  # by robots.txt; the caller sets them before it judges the start page

    def first_votes(self, home: str) -> list[Vote]:
        # Another worker, or a resumed run, may be the one to read them.
        self._frontier.note("sitemaps", list(self.named))
        return [(url, URGENT, SITEMAP) for url in self.urls(home)] if self._options.sitemap else []

    def urls(self, home: str) -> list[str]:
        wanted = self._options.sitemap
        if isinstance(wanted, str) and wanted not in {"auto", "only"}:
            return [wanted]
        return list(self.named) or [f"{self._options.base_url or origin_of(home) + '/'}sitemap.xml"]

    def judge(self, task: Task, answer: Answer, snapshot: Snapshot, links: LinkPolicy) -> bool:
        """Fill in the task's visit. True if the snapshot is to be a record, as the sitemap cannot be used."""
        record, visit = snapshot.record, task.visit
        if snapshot.document:
            votes = links.votes_of_sitemap(task.url, snapshot.document, visit.facts)
            visit.votes = self._as_checks(votes, links) if task.lease.role & CHECK else votes
            visit.context = Origin(task.origin.depth).pack()
            snapshot.is_check, visit.snapshot = True, snapshot if self._history else None
            return False
        snapshot.fail(answer.error or f"HTTP {answer.status}", answer.cause or cause_of_status(answer.status or 0))
        if task.lease.role & CHECK:
            snapshot.is_check, visit.snapshot = True, snapshot
            return False
        if self._options.sitemap == "auto" and task.origin.depth == 1 and not self._frontier.recall("sitemaps"):
            visit.facts[Topic.BAD_SITEMAPS, task.url] = b"guessed"
            return False
        if record["cause"] in OUTAGES:
            raise SiteUnavailableError(f"the sitemap {task.url}: {record['error']}")
        if self._options.sitemap == "only":
            raise HarvestError(f"the sitemap {task.url}: {record['error']}; sitemap = only has no other pages to visit")
        logger.warning("the sitemap %s cannot be used: %s", task.url, record["error"])
        visit.facts[Topic.BAD_SITEMAPS, task.url] = b""
        return True

    def _as_checks(self, votes: list[Vote], links: LinkPolicy) -> list[Vote]:
        assert self._history
        if self._frontier.recall("is_capped"):
            return []
        pages = check_votes((url for url, _, role in votes if role == LINKED), links, self._frontier, self._history)
        return pages + [(check_key(url), 1, SITEMAP | CHECK) for url, _, role in votes if role == SITEMAP]
