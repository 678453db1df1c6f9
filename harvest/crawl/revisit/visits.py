"""One visit of a known URL: whether it is asked for, and what is left for its second visit."""

from zlib import crc32

import orjson

from harvest.config.browser import BrowserSteps
from harvest.config.options import SiteOptions
from harvest.crawl.answers import Task
from harvest.crawl.changes import GOOD_KINDS
from harvest.crawl.frontier import CHECK, EXTRA, LINKED, Frontier, History, Lease
from harvest.crawl.outline import Content
from harvest.crawl.revisit.marks import Marks
from harvest.crawl.revisit.rounds import AGAIN, Rounds, Waiting
from harvest.crawl.revisit.signs import Reason, Signs, sign_of_marks, vouches
from harvest.crawl.snapshot import Snapshot
from harvest.crawl.topics import Topic
from harvest.extract.sitemaps import LASTMOD


class Revisits:
    def __init__(self, options: SiteOptions, frontier: Frontier, history: History, steps: BrowserSteps) -> None:
        assert options.revisit
        # The URLs of a list may be the pages themselves, and not the places where news shows first.
        self._asks_start = not (options.urls and options.depth == 0)
        self._frontier = frontier
        rendering = options.render and f"{options.render} {crc32(repr(steps).encode())}"
        self._signs = Signs(options.revisit, rendering, frontier)
        self.marks = Marks(options, frontier)
        self.rounds = Rounds(self._signs, self.marks, frontier, history, options.max_loss)

    def restore(self, lease: Lease) -> Lease:
        """A second visit gets the role and the origin of the first."""
        if not is_second_visit(lease):
            return lease
        waiting = Waiting(*orjson.loads(self._frontier.fact(Topic.WAITING, lease.url.removeprefix(AGAIN)) or b""))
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
            reason = self._signs.of_its_own(task.url, last, marks) or self._signs.from_others(task.url, last)
        task.is_spared = not reason
        # Checks come last, when all signs are known.
        task.is_provisional = task.is_spared and role != CHECK and not is_second_visit(leased)
        if reason:
            # An entry that has dropped out of a feed is no sign, and neither is its return.
            marks = {source: mark for source, mark in last.get("marks", {}).items() if source != LASTMOD} | marks
            now, rendering = self._signs.now, self._signs.rendering
            task.revisit = {"why": reason.name, "asked_at": now, "marks": marks, "rendering": rendering}
        else:
            task.revisit = last | {"why": None}

    def note(self, task: Task, snapshot: Snapshot) -> None:
        """For each snapshot, once it has been compared with the last one."""
        previous, facts, url = task.previous, task.visit.facts, task.url
        change = snapshot.record.get("change")
        if task.is_spared and previous:
            snapshot.fetched_at = previous.fetched_at
            if task.is_provisional:
                content = previous.summary.content if previous.summary else Content()
                waiting = Waiting(
                    task.lease.role, task.lease.context, previous.revisit, content.digest, content.may_be_listing
                )
                facts[Topic.WAITING, url] = orjson.dumps(tuple(waiting))
            else:
                has_lastmod = previous.revisit["marks"].get(LASTMOD)
                facts[Topic.SPARED, task.lease.url] = (
                    (b"dated" if has_lastmod else b"undated") if previous.summary else b"file"
                )
            return
        if not task.revisit or self._signs.is_first_run:
            return
        if change in {"new", "changed", "removed"}:
            self._signs.note_change(url, snapshot, previous, facts)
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
        elif snapshot.record["location"] and sign_of_marks(old, new):
            facts[Topic.IN_EDIT, url] = b""
        if not previous.summary or reason in {Reason.START, Reason.RENDERING}:
            return
        if reason in {Reason.TURN, Reason.SAMPLE} or snapshot.record.is_newly_stale:
            facts[Topic.SAMPLED, url] = b""
        if reason is Reason.LASTMOD and old.get(LASTMOD) and new.get(LASTMOD):
            self.rounds.redated[change == "unchanged"] += 1
        # Few sitemaps give a page a new date for what it lists, or for what stands beside its main content.
        is_own = not snapshot.summary or snapshot.summary.content.digest != previous.summary.content.digest
        if change in {"changed", "removed"} and is_own and not previous.record.is_listing and vouches(old, new):
            facts[Topic.SUSPECT, url] = new[LASTMOD].encode()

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


def is_second_visit(lease: Lease) -> bool:
    return lease.url.startswith(AGAIN)
