"""What the plan makes of a page: whether it is a trap, a copy or a dead end, and what it votes for."""

import logging

from harvest.crawl.answers import Task
from harvest.crawl.causes import Cause, Exclusion
from harvest.crawl.changes import Changes
from harvest.crawl.duplicates import Duplicates
from harvest.crawl.endless import EndlessSpaces, Growth, space_of
from harvest.crawl.facets import Facets
from harvest.crawl.frontier import LINKED, Facts, Frontier, Vote
from harvest.crawl.homes import Homes
from harvest.crawl.links import LinkPolicy
from harvest.crawl.news import keep_unchanged
from harvest.crawl.outline import Outline, Outlines
from harvest.crawl.packing import pack, unpack
from harvest.crawl.snapshot import Snapshot
from harvest.crawl.topics import Topic
from harvest.crawl.traps import Shape, find_trap, shape_of
from harvest.extract.urls import is_web_url
from harvest.recognise.noise import stable_url
from harvest.recognise.views import rank_as_home

logger = logging.getLogger(__name__)

# Under a start page that says noindex, so many pages must be indexable before noindex marks a page as no content.
_MIN_INDEXABLE = 3


class PageJudge:
    def __init__(self, frontier: Frontier, changes: Changes | None, depth: int | None) -> None:
        self._frontier = frontier
        self._depth = depth
        self._outlines = Outlines(frontier)
        self._changes = changes
        self._duplicates = Duplicates(self._outlines)
        self._homes = Homes(frontier, changes.desk.tonight if changes else None)
        self._spaces = EndlessSpaces()
        self.facets = Facets()
        self._indexable_pages = 0

    def check_for_trap(self, task: Task, snapshot: Snapshot) -> None:
        """Turn the record into an error if it is one."""
        parent = Shape(*task.origin.parent)
        assert snapshot.summary
        shape = shape_of(snapshot.summary.fingerprint, task.url, parent)
        if trap := find_trap(snapshot.summary.references.followed, task.url, shape, parent):
            logger.warning("%s is not followed: trap: %s", task.url, trap)
            snapshot.drop_page()
            snapshot.fail(f"trap: {trap}", Cause.TRAP)
        else:
            snapshot.shape = list(shape)

    def judge(self, task: Task, snapshot: Snapshot, links: LinkPolicy) -> None:
        """Fill in the task's visit."""
        url, record, visit = task.url, snapshot.record, task.visit
        assert snapshot.summary
        canonical, content = snapshot.summary.canonical or "", snapshot.summary.content
        names_another = canonical != url and is_web_url(canonical) and links.scope.admits_page(canonical)
        is_indexable = not record["noindex"] and not content.is_login
        outline = Outline(
            "page", record["status"], None, False, is_indexable, canonical if names_another else None, content
        )
        # If the page is stale, the outline of tonight's failure is there already, and stays.
        visit.facts.setdefault((Topic.OUTLINE, url), outline.pack())

        votes = links.votes_of_page(snapshot, visit.facts)
        growth = Growth.NEW
        if (space := space_of(url)) and snapshot.document:
            leads_on = any(role == LINKED and space_of(target) == space for target, _, role in votes)
            growth = self._spaces.note(space, url, snapshot.document.body, leads_on=leads_on)
        if growth is Growth.ENDLESS:
            endless = {target for target, _, role in votes if role == LINKED and space_of(target) == space}
            visit.facts |= {(Topic.KEPT_OUT, target): Exclusion.ENDLESS.encode() for target in endless}
            votes = [vote for vote in votes if vote[0] not in endless]
        has_news, votes = self._without_spent_facets(url, snapshot, votes, visit.facts)
        if self._depth:
            # A page must be reached by its shortest way, so those that are nearer to the start go first.
            nearness = self._depth - task.origin.depth
            votes = [(target, nearness, role) for target, _, role in votes if not self._frontier.knows(target)]
        visit.votes += votes
        # Where nearly every page says noindex, as in a private application, that tells nothing.
        self._indexable_pages += is_indexable * (1 if task.origin.depth else _MIN_INDEXABLE)
        is_hidden = content.is_login or (record["noindex"] and self._indexable_pages >= _MIN_INDEXABLE)
        visit.is_page = True
        is_poor = is_hidden or names_another or growth is not Growth.NEW or not has_news
        visit.content = "" if is_poor else content.subject or content.digest
        if task.previous and task.previous.record["links"] != record["links"]:
            self._note_spellings(task, task.previous.record["links"] or [], record["links"])

        record.is_listing = False
        if content.subject:
            # Of a file's views, its home is to tell of an edit.
            rank = f" {rank_as_home(url, record['title'] or '', record['depth'])}".encode()
            visit.facts |= {key: rank for key in visit.facts if key[0] == Topic.EDIT}
        needs_all_pages = record.get("change") == "changed" or self._homes.must_wait(content)
        if needs_all_pages or not self._duplicates.can_decide(outline):
            # A variant leaves the first place to the page at its plain address, which may come later.
            if not self._homes.may_be_variant(content):
                self._duplicates.reserve(url, outline, visit.facts)
            visit.facts[Topic.HELD, url] = outline.pack() + b"\n" + pack(snapshot)
            visit.snapshot = None
        else:
            record["duplicate_of"] = self._duplicates.original_of(url, outline, visit.facts)

    def _without_spent_facets(
        self, url: str, snapshot: Snapshot, votes: list[Vote], facts: Facts
    ) -> tuple[bool, list[Vote]]:
        """Also whether the page has news."""
        links = [target for target, _, role in votes if role == LINKED and ("?" in url or "?" in target)]
        unknown = [target for target in links if not self._frontier.knows(target)]
        if not ((unknown or "?" in url) and snapshot.document):
            return True, votes
        has_news, wanted = self.facets.take(url, snapshot.document, unknown)
        spent = set(unknown).difference(wanted)
        facts |= {(Topic.KEPT_OUT, target): Exclusion.FACETS.encode() for target in spent}
        resumed = [(target, 1, LINKED) for target in wanted if target not in unknown]
        return has_news, [vote for vote in votes if vote[0] not in spent] + resumed

    def release(self, task: Task) -> None:
        """Finish a held record."""
        packed_outline, _, packed = (self._frontier.fact(Topic.HELD, task.url) or b"").partition(b"\n")
        task.visit.snapshot = snapshot = unpack(packed)
        record, outline = snapshot.record, Outline.unpack(packed_outline)
        if self._changes and task.previous and record["change"] == "changed":
            self._changes.desk.settle(snapshot, task.previous)
        home = self._homes.home_of(snapshot, outline)
        original = home or self._duplicates.original_of(task.url, outline, task.visit.facts)
        record["duplicate_of"] = original if original != task.url else None
        record.is_listing = self._homes.is_listing(snapshot, outline)
        is_view = home not in {None, task.url} or (record.is_listing and not outline.content.may_be_listing)
        if is_view and self._changes and task.previous and record["diff"] and "same_as" not in record["diff"]:
            page = self._changes.desk.tonight(home) if home and outline.content.subject else None
            if page and page.record["change"] == "changed":
                record["diff"]["same_as"] = home
            elif "pages" not in record["diff"]:
                # It has no words of its own, and tells of no other page's edit.
                keep_unchanged(snapshot, task.previous)

    def _note_spellings(self, task: Task, old: list[str], new: list[str]) -> None:
        before, after = set(old), set(new)
        gone = {stable_url(url): url for url in before - after}
        for url in after - before:
            if earlier := gone.get(stable_url(url)):
                task.visit.facts[Topic.RESPELLED, url] = earlier.encode()

    def earlier_spelling(self, url: str) -> str | None:
        earlier = self._outlines.fact(Topic.RESPELLED, url) if stable_url(url) != url else None
        return earlier.decode() if earlier else None
