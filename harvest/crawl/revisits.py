"""With `revisit`: which of the known URLs a run asks for, and which it spares.

A spared URL is treated as if it had answered 304. Some signs of a change show only once other pages have answered, so
such a URL is visited twice. The first visit follows its stored links to pages, and nothing else. When no link is
left, those with a sign are asked for, round after round. Then the others get their records.
"""

import logging
import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import StrEnum
from heapq import nsmallest
from itertools import chain
from typing import Any, NamedTuple
from zlib import crc32

import orjson

from harvest.config.browser import BrowserSteps
from harvest.config.durations import describe_duration
from harvest.config.options import SiteOptions
from harvest.crawl.answers import Task
from harvest.crawl.changes import GOOD_KINDS
from harvest.crawl.frontier import CHECK, EXTRA, HELD, LINKED, Facts, Frontier, History, Lease
from harvest.crawl.marks import UNSETTLED, Marks
from harvest.crawl.news import NewsDesk
from harvest.crawl.outline import Content, Outlines
from harvest.crawl.snapshot import Snapshot
from harvest.crawl.topics import Topic
from harvest.extract.sentences import TARGET
from harvest.extract.sitemaps import LASTMOD

logger = logging.getLogger(__name__)

# If over this percentage of the pages without a sign have changed or failed, all are asked for. So many tell that.
MAX_SURPRISES, SAMPLE_SIZE = 20, 20
# Of a small site this share is enough, as long as none of it differs.
SAMPLE_SHARE = 0.2
# Runs do not start on the second, and one that is a little late must not bring every page's turn forward.
_PUNCTUALITY = 0.95
_AGAIN = "again "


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


class _Waiting(NamedTuple):
    """A URL between its two visits."""

    role: int
    context: str
    last: dict[str, Any]  # its snapshot's `revisit`
    content: str = ""  # a page's digest
    may_be_listing: bool = False


class Revisits:
    def __init__(self, options: SiteOptions, frontier: Frontier, history: History, steps: BrowserSteps) -> None:
        assert options.revisit
        self._period = options.revisit
        self._max_surprises = min(options.max_loss, MAX_SURPRISES)
        # The URLs of a list may be the pages themselves, and not the places where news shows first.
        self._asks_start = not (options.urls and options.depth == 0)
        self._frontier, self._history = frontier, history
        self._rendering = options.render and f"{options.render} {crc32(repr(steps).encode())}"
        self.marks = Marks(options, frontier)
        self._now = time.time()
        last = (frontier.recall("finished") or {}).get("revisits") or {}
        self._is_first = not last
        self._until_next_run = max(self._now - last.get("started_at", self._now), 0) * _PUNCTUALITY
        self._lie: dict[str, Any] | None = None  # the latest page that changed though its lastmod did not
        if (lie := (frontier.recall("revisits") or last).get("lie")) and self._now - lie["at"] <= self._period:
            self._lie = lie | {"at": min(lie["at"], self._now)}
        self._save()
        self._is_first_round = True
        self._traced: dict[str, set[str]] = defaultdict(set)
        self._gather_signs()
        self._redated: Counter[bool] = Counter()  # the pages with a new lastmod, by whether they are unchanged
        self._remarks: list[str] = []

    def _save(self) -> None:
        self._frontier.note("revisits", {"started_at": self._now, "lie": self._lie})

    def _gather_signs(self) -> None:
        outlines = Outlines(self._frontier)
        self._edited, self._linked = (
            {each for url, _ in self._frontier.facts(topic) for each in outlines.chain(url)}
            for topic in (Topic.IN_EDIT, Topic.ON_CHANGED_PAGE)
        )
        self._outdated = {digest for digest, _ in self._frontier.facts(Topic.OUTDATED)}

    def restore(self, lease: Lease) -> Lease:
        """A second visit gets the role and the origin of the first."""
        if not is_second_visit(lease):
            return lease
        waiting = _Waiting(*orjson.loads(self._frontier.fact(Topic.WAITING, lease.url.removeprefix(_AGAIN)) or b""))
        return Lease(lease.url, waiting.role, waiting.context)

    def decide(self, task: Task, leased: Lease, *, can_replay: bool) -> None:
        """`leased` is the lease as the frontier gave it."""
        role = task.lease.role
        if not task.is_on_site or role not in {LINKED, EXTRA, CHECK}:
            return
        marks, previous = self.marks.of(task.url), task.previous
        last = previous.revisit if previous else {}
        if is_second_visit(leased):
            reason = Reason[leased.context] if leased.context else None
        elif self._asks_start and not task.origin.depth:
            reason = Reason.START
        elif not (previous and last):
            reason = Reason.NEW
        elif not can_replay or previous.record["kind"] not in GOOD_KINDS or previous.record.get("change") == "stale":
            reason = Reason.NO_ANSWER
        else:
            reason = self._own_sign(task.url, last, marks) or self._sign_from_others(task.url, last)
        task.is_spared = not reason
        # Checks come last, when all signs are known.
        task.is_provisional = task.is_spared and role != CHECK and not is_second_visit(leased)
        if reason:
            # An entry that has dropped out of a feed is no sign, and neither is its return.
            marks = {source: mark for source, mark in last.get("marks", {}).items() if source != LASTMOD} | marks
            task.revisit = {"why": reason.name, "asked_at": self._now, "marks": marks, "rendering": self._rendering}
        else:
            task.revisit = last | {"why": None}

    def _own_sign(self, url: str, last: dict[str, Any], marks: dict[str, str]) -> Reason | None:
        if last["rendering"] != self._rendering:
            return Reason.RENDERING
        if reason := _sign_of_marks(last["marks"], marks):
            return reason
        return Reason.TURN if self._is_due(url, last["asked_at"]) else None

    def _is_due(self, url: str, asked_at: float) -> bool:
        """Each URL has a fixed moment in the period. That spreads them, whenever they were last asked for."""
        moment = _spread(url) * self._period
        has_passed = (self._now - moment) // self._period != (asked_at - moment) // self._period
        # A time in the future comes from a clock that was wrong.
        return has_passed or not 0 <= self._now - asked_at <= self._period - self._until_next_run

    def _sign_from_others(self, url: str, last: dict[str, Any], content: str = "") -> Reason | None:
        has_lastmod = last["marks"].get(LASTMOD)
        if has_lastmod and self._lie:
            return Reason.DISTRUST
        # Most links of a page are its menus, and say less than a lastmod does.
        if url in self._edited or (url in self._linked and not has_lastmod):
            return Reason.LINK
        return Reason.COPY if content in self._outdated else None

    def note(self, task: Task, snapshot: Snapshot) -> None:
        """For each snapshot, once it has been compared with the last one."""
        previous, facts, url = task.previous, task.visit.facts, task.url
        change = snapshot.record.get("change")
        if task.is_spared and previous:
            snapshot.fetched_at = previous.fetched_at
            if task.is_provisional:
                content = previous.summary.content if previous.summary else Content()
                waiting = _Waiting(
                    task.lease.role, task.lease.context, previous.revisit, content.digest, content.may_be_listing
                )
                facts[Topic.WAITING, url] = orjson.dumps(tuple(waiting))
            else:
                has_lastmod = previous.revisit["marks"].get(LASTMOD)
                facts[Topic.SPARED, task.lease.url] = (
                    (b"dated" if has_lastmod else b"undated") if previous.summary else b"file"
                )
            return
        if not task.revisit or self._is_first:
            return
        if change in {"new", "changed", "removed"}:
            self._note_signs(url, snapshot, previous, facts)
        if not (previous and previous.revisit):
            return
        if previous.summary and snapshot.summary:
            # A new build may have renamed its scripts and styles in every page, and deleted the old ones.
            paths = {target.partition("?")[0] for target in snapshot.summary.references.assets}
            dropped = (each for each in previous.summary.references.assets if each.partition("?")[0] not in paths)
            facts |= {(Topic.GONE, target): b"" for target in dropped}
        reason, old, new = Reason[task.revisit["why"]], previous.revisit["marks"], task.revisit["marks"]
        if change == "stale":
            snapshot.revisit = previous.revisit | {"why": reason.name}
        elif snapshot.record["location"] and _sign_of_marks(old, new):
            facts[Topic.IN_EDIT, url] = b""
        if not previous.summary or reason in {Reason.START, Reason.RENDERING}:
            return
        if reason in {Reason.TURN, Reason.SAMPLE} or snapshot.record.is_newly_stale:
            facts[Topic.SAMPLED, url] = b""
        if reason is Reason.LASTMOD and old.get(LASTMOD) and new.get(LASTMOD):
            self._redated[change == "unchanged"] += 1
        # A listing shows other pages, and few sitemaps give it their dates.
        if change in {"changed", "removed"} and not previous.record.is_listing and _vouches(old, new):
            facts[Topic.SUSPECT, url] = new[LASTMOD].encode()

    def _note_signs(self, url: str, snapshot: Snapshot, previous: Snapshot | None, facts: Facts) -> None:
        """What a change says about other URLs."""
        before, now = previous and previous.summary, snapshot.summary
        old, new = (set(chain(*page.references)) if page else set() for page in (before, now))
        facts |= {(Topic.ON_CHANGED_PAGE, target): b"" for target in old | new}
        if snapshot.record["change"] == "removed":
            facts[Topic.GONE, url] = b""
        if before and now:
            facts |= {} if now.content.may_be_listing else {(Topic.CHANGED, url): b""}
            texts = (text for edit in snapshot.edits for text in edit[:2])
            facts |= {(Topic.IN_EDIT, target): b"" for target in chain(old - new, *map(TARGET.findall, texts))}
        if before and (not now or now.content.digest != before.content.digest):
            facts[Topic.OUTDATED, before.content.digest] = b""
            # Its first visit may have made it the original of what it no longer says.
            if self._frontier.fact(Topic.FIRST, before.content.digest) == url.encode():
                facts[Topic.FIRST, before.content.digest] = b""

    def trim(self, task: Task) -> None:
        """Before a commit: leave to each of a URL's two visits its own part."""
        visit = task.visit
        self.marks.hold_back(task)
        if (Topic.WAITING, task.url) in visit.facts:
            visit.snapshot, visit.votes = None, [vote for vote in visit.votes if vote[2] == LINKED]
            visit.facts.pop((Topic.HELD, task.url), None)
        elif is_second_visit(task.lease):
            visit.is_page, visit.content = False, None
            visit.votes = [vote for vote in visit.votes if vote[2] != LINKED or not task.is_spared]

    def next_round(self) -> bool:
        """Once no link is left: add second visits. False if all have been made."""
        desk = NewsDesk(self._history, self._frontier)
        self._look_for_lie(desk)
        self._gather_signs()
        chosen = self._with_signs() or self._to_be_sure(desk) or {url: None for url, _ in self._waiting()}
        votes = defaultdict(list)
        for url, reason in chosen.items():
            votes[reason.name if reason else ""].append((_AGAIN + url, 1, HELD))
        for name, batch in votes.items():
            self._frontier.add(batch, name)
        return bool(chosen)

    def _waiting(self) -> Iterator[tuple[str, _Waiting]]:
        for url, packed in self._frontier.facts(Topic.WAITING):
            if not self._frontier.knows(_AGAIN + url):
                yield url, _Waiting(*orjson.loads(packed))

    def _with_signs(self) -> dict[str, Reason | None]:
        gone, changed = map(self._untraced, (Topic.GONE, Topic.CHANGED))
        found: dict[str, Reason | None] = {}
        for url, waiting in self._waiting():
            # Since its first visit, the run may have been interrupted for days.
            reason = self._own_sign(url, waiting.last, self.marks.of(url)) if self._is_first_round else None
            if reason := reason or self._sign_from_others(url, waiting.last, waiting.content):
                found[url] = reason
            elif self._refers_to(url, gone):
                found[url] = Reason.TARGET
            elif waiting.may_be_listing and self._refers_to(url, changed):
                found[url] = Reason.LISTED
        self._is_first_round = False
        return found

    def _untraced(self, topic: str) -> set[str]:
        """Those that no earlier round has looked for among the stored links."""
        urls = {url for url, _ in self._frontier.facts(topic)} - self._traced[topic]
        self._traced[topic] |= urls
        return urls

    def _refers_to(self, url: str, targets: set[str]) -> bool:
        page = self._history.previous(url) if targets else None
        return bool(page and page.summary and not targets.isdisjoint(chain(*page.summary.references)))

    def _to_be_sure(self, desk: NewsDesk) -> dict[str, Reason | None]:
        """The verdict takes a spared page for a sound one. That holds only if the pages which did answer are sound."""
        sample = [self._differs(url, desk) for url, _ in self._frontier.facts(Topic.SAMPLED)]
        is_doubtful = 100 * sum(sample) > self._max_surprises * len(sample)
        if is_doubtful and len(sample) >= SAMPLE_SIZE:
            if everything := [url for url, _ in self._waiting()]:
                self._remarks = [f"all were asked for, as {sum(sample):,} of {len(sample):,} had changed or failed"]
            return dict.fromkeys(everything, Reason.DOUBT)
        # In the order of their URLs, the pages would all come from one part of the site.
        pages = [(each.last["asked_at"], _spread(url), url) for url, each in self._waiting() if each.content]
        enough = SAMPLE_SIZE if any(sample) else min(math.ceil(SAMPLE_SHARE * (len(pages) + len(sample))), SAMPLE_SIZE)
        return {url: Reason.SAMPLE for *_, url in nsmallest(enough - len(sample), pages)}

    def _look_for_lie(self, desk: NewsDesk) -> None:
        if self._lie and self._lie["at"] == self._now:
            return
        for url, lastmod in self._frontier.facts(Topic.SUSPECT):
            if self.marks.of(url).get(LASTMOD) == lastmod.decode() and self._differs(url, desk):
                self._lie = {"at": self._now, "url": url}
                self._save()
                logger.warning("revisit: %s", self._distrust())
                return

    def _distrust(self) -> str:
        assert self._lie
        return (
            f"the sitemap is not trusted, as {self._lie['url']} changed though its lastmod did not; "
            f"its pages are asked for until it has been right for {describe_duration(self._period)}"
        )

    def _differs(self, url: str, desk: NewsDesk) -> bool:
        """By the final word on its change, for which a list that has only shifted is none."""
        snapshot, previous = desk.tonight(url), self._history.previous(url)
        if snapshot and snapshot.summary and previous and snapshot.record["change"] == "changed":
            desk.settle(snapshot, previous)
        return not snapshot or snapshot.record["change"] != "unchanged"

    def count_spared(self) -> tuple[int, int, int]:
        """The pages, those among them without a lastmod, and the other URLs."""
        kinds = Counter(kind for _, kind in self._frontier.facts(Topic.SPARED))
        return kinds[b"dated"] + kinds[b"undated"], kinds[b"undated"], kinds[b"file"]

    def remarks(self) -> list[str]:
        """For the run's outcome."""
        pages, undated, files = self.count_spared()
        counts = f"{pages:,} page{'s' * (pages != 1)}" + f" and {files:,} file{'s' * (files != 1)}" * bool(files)
        caveat = f" ({undated:,} of the pages without a lastmod)" * bool(undated)
        remarks = [] if self._is_first else [f"{counts} not asked for{caveat}", *self._remarks]
        if (idle := self._redated[True]) >= max(SAMPLE_SIZE, pages):
            remarks.append(f"the sitemap gave {idle:,} unchanged pages a new lastmod")
        return [*remarks, self._distrust()] if self._lie else remarks


def is_second_visit(lease: Lease) -> bool:
    return lease.url.startswith(_AGAIN)


def _spread(url: str) -> float:
    """From 0 to 1, and far apart for URLs that are alike."""
    return crc32(url.encode()) * 0x9E3779B1 % 2**32 / 2**32


def _sign_of_marks(old: dict[str, str], new: dict[str, str]) -> Reason | None:
    before, now = old.get(LASTMOD), new.get(LASTMOD)
    if before and before.endswith(UNSETTLED) and now in {before, before.removesuffix(UNSETTLED)}:
        return Reason.SAME_DAY
    if before != now:
        return Reason.LASTMOD
    return None if new.items() <= old.items() else Reason.FEED


def _vouches(old: dict[str, str], new: dict[str, str]) -> bool:
    """Whether the sitemap says that the page is as it was."""
    lastmod = new.get(LASTMOD, "")
    return bool(lastmod) and lastmod == old.get(LASTMOD) and not lastmod.endswith(UNSETTLED)
