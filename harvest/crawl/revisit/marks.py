"""What a site's sitemaps and feeds say of each URL's version. With `revisit` they are read before the pages.

A mark is only ever compared with the one that a page had when it was last asked for, and never with a clock. So it
does no harm if the site's clock is wrong, or its dates are.
"""

import logging
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from secrets import token_hex

import orjson

from harvest.config.options import SiteOptions
from harvest.crawl.answers import Answer, Origin, Task
from harvest.crawl.causes import OUTAGES
from harvest.crawl.frontier import SITEMAP, URGENT, Frontier, Vote
from harvest.crawl.links import LinkPolicy
from harvest.crawl.snapshot import Snapshot
from harvest.crawl.topics import Topic
from harvest.extract.document import META
from harvest.extract.sitemaps import ENTRY, LASTMOD
from harvest.extract.urls import join
from harvest.formats.values import as_moment

logger = logging.getLogger(__name__)

MAX_FEEDS = 5
# It ends a lastmod that names a day which is not over, as a second edit would leave that the same.
UNSETTLED = "?"

_KEY = "marks "
_FEED_TYPES = {"application/rss+xml", "application/atom+xml", "application/rdf+xml"}
_WITHOUT_TIME = re.compile(r"\d{4}(-\d\d)?(-\d\d)?(?=$|Z$|[+-]\d\d:\d\d$|[T ]00:00(?!:(?!00)))")
_LENGTH_IN_DAYS = {len("2024"): 366, len("2024-05"): 31, len("2024-05-17"): 1}
_LAST_ZONE = timedelta(hours=12)


class Marks:
    def __init__(self, options: SiteOptions, frontier: Frontier) -> None:
        self._follows_sitemaps = bool(options.sitemap)
        self._frontier = frontier
        self._are_read = bool(options.urls or frontier.recall("has_read_marks"))
        self._key = f"{_KEY}{token_hex(4)}"

    def of(self, url: str) -> dict[str, str]:
        """By their source: LASTMOD, which is "" for an entry without a date, or the URL of a feed."""
        return dict(orjson.loads(self._frontier.fact(Topic.MARKS, url) or b"{}"))

    def first_votes(self, start: Snapshot, sitemaps: list[str], links: LinkPolicy) -> list[Vote]:
        """For the feeds that the start page declares, and for the sitemaps unless the crawl reads those anyway."""
        if self._are_read:
            return []
        declared = start.document.links if start.document else ()
        feeds = (link.url for link in declared if link.kind == META and link.text.lower() in _FEED_TYPES)
        own = [url for url in dict.fromkeys(feeds) if links.scope.is_on_site(url)][:MAX_FEEDS]
        # A site under a path has no robots.txt of its own, which could name its sitemap.
        beside_start = join(links.home, "sitemap.xml")
        followed = sitemaps if self._follows_sitemaps else []
        sources = dict.fromkeys([*own, *sitemaps, beside_start])
        others = [url for url in sources if url not in followed and links.may_ask(url)]
        self._frontier.note("sources_of_marks", others + followed)
        return self._votes(others)

    def read_again(self) -> None:
        """A run may be resumed days later."""
        if sources := self._frontier.recall("sources_of_marks"):
            self._frontier.add(self._votes(sources), Origin(depth=1).pack())

    def _votes(self, urls: Iterable[str]) -> list[Vote]:
        return [(f"{self._key} {url}", URGENT, SITEMAP) for url in urls]

    def take(self, task: Task, answer: Answer, snapshot: Snapshot, links: LinkPolicy) -> bool:
        """Note a sitemap's or a feed's marks. True if it was read for nothing else."""
        sent = as_moment(answer.headers.get("date"))
        now = min(filter(None, (sent, datetime.now(UTC))))
        for link in snapshot.document.links if snapshot.document else ():
            source, _, mark = link.hints.partition("=")
            if link.element == "sitemap" and links.may_ask(link.url):
                marks = self.of(link.url)
                if source == ENTRY:
                    marks[task.url] = mark
                else:
                    marks[LASTMOD] = max(mark + UNSETTLED * _is_unsettled(mark, now), marks.get(LASTMOD, ""))
                task.visit.facts[Topic.MARKS, link.url] = orjson.dumps(marks)
        if not task.lease.url.startswith(_KEY):
            return False
        if snapshot.document:
            votes = links.votes_of_sitemap(task.url, snapshot.document, {})
            task.visit.votes = self._votes(url for url, _, role in votes if role == SITEMAP)
            task.visit.context = task.origin.pack()
        elif snapshot.record["cause"] in OUTAGES:
            logger.warning("revisit: %s cannot tell what has changed: %s", task.url, snapshot.record["error"])
        return True

    def hold_back(self, task: Task) -> None:
        """Until the marks are read, all other votes wait. A page's mark must not be newer than its answer."""
        if self._are_read or not self._frontier.recall("home"):
            return
        visit = task.visit
        if votes := [vote for vote in visit.votes if vote[2] != SITEMAP]:
            visit.facts[Topic.HELD_VOTES, task.lease.url] = orjson.dumps([votes, visit.context])
            visit.votes = [vote for vote in visit.votes if vote[2] == SITEMAP]

    def release_votes(self) -> None:
        if not self._are_read:
            for _, packed in self._frontier.facts(Topic.HELD_VOTES):
                self._frontier.add(*orjson.loads(packed))
            self._frontier.note("has_read_marks", True)
            self._are_read = True


def _is_unsettled(lastmod: str, now: datetime) -> bool:
    """Midnight counts as a date, as that is how generators write one."""
    date = _WITHOUT_TIME.match(lastmod)
    start = as_moment(date[0]) if date else None
    return bool(date and start and now - start < timedelta(days=_LENGTH_IN_DAYS[len(date[0])]) + _LAST_ZONE)
