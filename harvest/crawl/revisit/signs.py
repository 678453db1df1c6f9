"""The signs that a known URL may have changed."""

import logging
import time
from enum import StrEnum
from itertools import chain
from typing import Any
from zlib import crc32

from harvest.config.durations import describe_duration
from harvest.crawl.frontier import Facts, Frontier
from harvest.crawl.outline import Outlines
from harvest.crawl.revisit.marks import UNSETTLED
from harvest.crawl.snapshot import Snapshot
from harvest.crawl.topics import Topic
from harvest.extract.sentences import TARGET
from harvest.extract.sitemaps import LASTMOD

logger = logging.getLogger(__name__)

# Runs do not start on the second, and one that is a little late must not bring every page's turn forward.
_PUNCTUALITY = 0.95


class Reason(StrEnum):
    """Why a URL is asked for. The names are stored."""

    START = "the crawl starts there"
    NEW = "no run with revisit had asked for it"
    NO_ANSWER = "the last run left no good answer that could stand in"
    RENDERING = "render or [browser] has changed"
    LASTMOD = "its entry in the sitemap has changed"
    SAME_DAY = "its lastmod is a date, which would not show a second edit on that day"
    FEED = "its entry in a feed is new or has changed"
    LINK = "a page that links to it has changed"
    COPY = "a page with the same content has changed"
    TARGET = "something that it refers to has gone"
    LISTED = "it lists a page that has changed"
    DISTRUST = "the sitemap is not trusted, as a page has changed though its lastmod did not"
    TURN = "its turn had come"
    SAMPLE = "some pages must answer, to show that the site is sound"
    DOUBT = "many pages had changed or failed without a sign"


class Signs:
    """`last` is always the `revisit` of a URL's last snapshot."""

    def __init__(self, period: float, rendering: str | None, frontier: Frontier) -> None:
        self._period, self._frontier = period, frontier
        self.rendering = rendering
        self.now = time.time()
        last_run = (frontier.recall("finished") or {}).get("revisits") or {}
        self.is_first_run = not last_run
        self._until_next_run = max(self.now - last_run.get("started_at", self.now), 0) * _PUNCTUALITY
        self._lie: dict[str, Any] | None = None  # the latest page that changed though its lastmod did not
        if (lie := (frontier.recall("revisits") or last_run).get("lie")) and self.now - lie["at"] <= period:
            self._lie = lie | {"at": min(lie["at"], self.now)}
        self._save()
        self.gather()

    def _save(self) -> None:
        self._frontier.note("revisits", {"started_at": self.now, "lie": self._lie})

    def gather(self) -> None:
        """Take in what the changes so far say about other URLs."""
        outlines = Outlines(self._frontier)
        self._edited, self._linked = (
            {each for url, _ in self._frontier.facts(topic) for each in outlines.chain(url)}
            for topic in (Topic.IN_EDIT, Topic.ON_CHANGED_PAGE)
        )
        self._outdated = {digest for digest, _ in self._frontier.facts(Topic.OUTDATED)}

    def of_its_own(self, url: str, last: dict[str, Any], marks: dict[str, str]) -> Reason | None:
        if last["rendering"] != self.rendering:
            return Reason.RENDERING
        if reason := sign_of_marks(last["marks"], marks):
            return reason
        return Reason.TURN if self._is_due(url, last["asked_at"]) else None

    def _is_due(self, url: str, asked_at: float) -> bool:
        """Each URL has a fixed moment in the period. That spreads them, whenever they were last asked for."""
        moment = spread(url) * self._period
        has_passed = (self.now - moment) // self._period != (asked_at - moment) // self._period
        # A time in the future comes from a clock that was wrong.
        return has_passed or not 0 <= self.now - asked_at <= self._period - self._until_next_run

    def from_others(self, url: str, last: dict[str, Any], content: str = "") -> Reason | None:
        has_lastmod = last["marks"].get(LASTMOD)
        if has_lastmod and self._lie:
            return Reason.DISTRUST
        # Most links of a page are its menus, and say less than a lastmod does.
        if url in self._edited or (url in self._linked and not has_lastmod):
            return Reason.LINK
        return Reason.COPY if content in self._outdated else None

    def note_change(self, url: str, snapshot: Snapshot, previous: Snapshot | None, facts: Facts) -> None:
        """What a change says about other URLs."""
        before, now = previous and previous.summary, snapshot.summary
        old, new = (set(chain(*page.references)) if page else set() for page in (before, now))
        facts |= {(Topic.ON_CHANGED_PAGE, target): b"" for target in old | new}
        if snapshot.record["change"] == "removed":
            facts[Topic.GONE, url] = b""
        if now and not before:
            # It may be another page's new address.
            facts[Topic.OUTDATED, now.content.digest] = b""
        if before and now:
            facts |= {} if now.content.may_be_listing else {(Topic.CHANGED, url): b""}
            texts = (text for edit in snapshot.edits for text in edit[:2])
            facts |= {(Topic.IN_EDIT, target): b"" for target in chain(old - new, *map(TARGET.findall, texts))}
        if before and (not now or now.content.digest != before.content.digest):
            facts[Topic.OUTDATED, before.content.digest] = b""
            # Its first visit may have made it the original of what it no longer says.
            if self._frontier.fact(Topic.FIRST, before.content.digest) == url.encode():
                facts[Topic.FIRST, before.content.digest] = b""

    @property
    def has_new_lie(self) -> bool:
        return bool(self._lie and self._lie["at"] == self.now)

    def note_lie(self, url: str) -> None:
        self._lie = {"at": self.now, "url": url}
        self._save()
        logger.warning("revisit: %s", self.distrust())

    def distrust(self) -> str:
        """Why the sitemap is not trusted, if it is not."""
        if not self._lie:
            return ""
        return (
            f"the sitemap is not trusted, as {self._lie['url']} changed though its lastmod did not; "
            f"its pages are asked for until it has been right for {describe_duration(self._period)}"
        )


def spread(url: str) -> float:
    """From 0 to 1, and far apart for URLs that are alike."""
    return crc32(url.encode()) * 0x9E3779B1 % 2**32 / 2**32


def sign_of_marks(old: dict[str, str], new: dict[str, str]) -> Reason | None:
    before, now = old.get(LASTMOD), new.get(LASTMOD)
    if before and before.endswith(UNSETTLED) and now in {before, before.removesuffix(UNSETTLED)}:
        return Reason.SAME_DAY
    if before != now:
        return Reason.LASTMOD
    return None if new.items() <= old.items() else Reason.FEED


def vouches(old: dict[str, str], new: dict[str, str]) -> bool:
    """Whether the sitemap says that the page is as it was."""
    lastmod = new.get(LASTMOD, "")
    return bool(lastmod) and lastmod == old.get(LASTMOD) and not lastmod.endswith(UNSETTLED)
