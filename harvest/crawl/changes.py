"""A record's `change`: how it differs from the last run's."""

from collections import Counter
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property

from harvest.crawl.differences import Edit, as_diff, changed_targets, lines_of, text_edits
from harvest.crawl.frontier import Facts, Frontier, History
from harvest.crawl.snapshot import Snapshot, timestamp
from harvest.crawl.topics import Topic
from harvest.extract.document import Document
from harvest.formats.values import as_moment
from harvest.items import Resource
from harvest.recognise.noise import has_kept_time, stable_text
from harvest.recognise.repeats import line_key, sample_of

GOOD_KINDS = frozenset({"page", "media", "file"})
TEMPORARY_REDIRECTS = frozenset({302, 303, 307})

# A shorter line, such as "In stock", is a page's own however many pages have it.
_MIN_BOX_WORDS = 3


def replayed(previous: Snapshot, answer: Resource, *, is_stale: bool) -> Snapshot:
    """The last run's snapshot in place of a 304 or an outage."""
    snapshot = replace(previous, record=previous.record.copy())
    record = snapshot.record
    was_stale = record.get("change") == "stale"
    record.update(depth=answer["depth"], redirects=answer["redirects"], diff=None)
    record["change"] = "stale" if is_stale else "unchanged"
    if is_stale or was_stale:
        record.update({key: answer[key] if is_stale else None for key in ("error", "cause")})
    record.is_newly_stale = is_stale and not was_stale
    record.stale_since = (record.stale_since or timestamp()) if is_stale else None
    return snapshot


class Changes:
    """A box that rotates is told in two ways: the page differs again when it is asked for twice, or the same lines
    leave many pages in one run. The second is known only at the end, so such records wait for `settle`.
    """

    def __init__(self, history: History, frontier: Frontier) -> None:
        self._history = history
        self._frontier = frontier

    def needs_second_look(self, snapshot: Snapshot, previous: Snapshot | None) -> bool:
        if not previous or _is_identical(previous, snapshot):
            return False
        old, new = _documents(previous, snapshot)
        if not (old and new):
            return False
        return any(edit.removed and edit.added for edit in text_edits(old, new)) or bool(changed_targets(old, new))

    def compare(
        self, snapshot: Snapshot, previous: Snapshot | None, second_look: Document | None, facts: Facts
    ) -> None:
        record = snapshot.record
        record.update(change="new", changed_at=timestamp(), diff=None)
        if not previous:
            return
        before, snapshot.earlier_body = previous.record, previous.body or previous.earlier_body
        record["changed_at"] = _later_than(before.get("changed_at"), record["changed_at"])
        old, new = (None, None) if _is_identical(previous, snapshot) else _documents(previous, snapshot)
        if before["kind"] in GOOD_KINDS and record["status"] in {404, 410}:
            record.update(change="removed", title=before["title"])
        elif before["kind"] not in GOOD_KINDS and record["kind"] in GOOD_KINDS:
            return
        elif snapshot.body and snapshot.body == previous.body and before["noindex"] == record["noindex"]:
            # Whatever else differs comes from new code or new options, and not from the site.
            _set_unchanged(snapshot, previous)
        elif _says_otherwise(before, record, is_partial=previous.is_partial):
            _set_changed(record, text_edits(old, new) if old and new else [])
        elif old and new:
            self._compare_pages(snapshot, previous, old, new, second_look, facts)
        else:
            _set_unchanged(snapshot, previous)

    def _compare_pages(
        self, snapshot: Snapshot, previous: Snapshot, old: Document, new: Document, again: Document | None, facts: Facts
    ) -> None:
        record, before = snapshot.record, previous.record
        # A subclass may have cut the text down to what matters.
        edits = [] if before["text"] == record["text"] else text_edits(old, new)
        if snapshot.fetched_at and previous.fetched_at:
            moments = datetime.fromisoformat(previous.fetched_at), datetime.fromisoformat(snapshot.fetched_at)
            edits = [
                each for each in edits if not has_kept_time(" ".join(each.removed), " ".join(each.added), *moments)
            ]
        targets = changed_targets(old, new)
        if again:
            restless = text_edits(again, new)
            edits = [edit for edit in edits if not any(map(edit.overlaps, restless))]
            targets -= changed_targets(again, new)
        shared = [edit for edit in edits if self._is_shared(edit)]
        keys = [line_key(line) for edit in shared for line in edit.removed]
        facts.update({(Topic.LEFT, f"{key} {record['url']}"): b"" for key in keys})
        own = [edit for edit in edits if edit not in shared]
        if not (edits or targets):
            _set_unchanged(snapshot, previous)
            return
        _set_changed(record, own or edits)
        has_more_text = sum(bool(is_main) for _, is_main in lines_of(new)) > sum(len(each.added) for each in edits)
        if not own and not targets and has_more_text:
            snapshot.boxed_lines = keys

    def _is_shared(self, edit: Edit) -> bool:
        is_long = sum(len(line.split()) for line in edit.removed) >= _MIN_BOX_WORDS
        return is_long and bool(edit.added) and all(self._shares[line_key(line)] for line in edit.removed)

    @cached_property
    def _shares(self) -> Counter[int]:
        """For each line that several pages of the last run had, about how many."""
        sample = [self._history.previous(url) for url in sample_of(self._history.last_pages())]
        step = round(sum(1 for _ in self._history.last_pages()) / max(len(sample), 1))
        documents = (each.document for each in sample if each and each.document)
        counts = Counter(key for each in documents for key in {line_key(line) for line, _ in lines_of(each)})
        return Counter({key: count * step for key, count in counts.items() if count > 1})

    @cached_property
    def _departures(self) -> Counter[int]:
        return Counter(int(key.partition(" ")[0]) for key, _ in self._frontier.facts(Topic.LEFT))

    def settle(self, snapshot: Snapshot, previous: Snapshot | None) -> None:
        """Once every page has been visited."""
        keys, snapshot.boxed_lines = snapshot.boxed_lines, []
        if previous and keys and all(self._departures[key] >= max(2, 0.4 * self._shares[key]) for key in keys):
            _set_unchanged(snapshot, previous)


def _later_than(last_change: object, now: str) -> str:
    """A feed's entry is known by this time, so two changes must not share it, even within one second."""
    last = as_moment(last_change)
    is_too_soon = last and timedelta() <= last - datetime.fromisoformat(now) < timedelta(minutes=1)
    return (last + timedelta(seconds=1)).isoformat() if last and is_too_soon else now


def _is_identical(one: Snapshot, other: Snapshot) -> bool:
    """A short cut that spares unpacking their documents."""
    if one.body and one.body == other.body:
        return True
    if not (one.summary and other.summary) or one.is_partial or other.is_partial:
        return False
    return (
        one.summary.fingerprint == other.summary.fingerprint
        and one.summary.references[:3] == other.summary.references[:3]
    )


def _documents(*snapshots: Snapshot | None) -> list[Document | None]:
    return [each.document if each and each.record["kind"] == "page" else None for each in snapshots]


def _says_otherwise(before: Resource, record: Resource, *, is_partial: bool) -> bool:
    """Whether anything but a page's text and links differs."""
    names = ["kind", "status", "noindex"]
    if record["kind"] in {"media", "file"}:
        names.append("size")
    # The title of a partial snapshot is as the pipelines left it, so they may have added to it.
    elif record["kind"] == "page" and not is_partial:
        names += ["title", "description", "keywords"]
    elif record["kind"] == "page" and before["title"] not in record["title"] and record["title"] not in before["title"]:
        return True
    if record["status"] not in TEMPORARY_REDIRECTS:
        names.append("location")
    return any(
        before[name] != record[name] and stable_text(str(before[name])) != stable_text(str(record[name]))
        for name in names
    )


def _set_changed(record: Resource, edits: list[Edit]) -> None:
    record.update(change="changed", diff=as_diff(edits))
    record.last_modified = record.last_modified or record["changed_at"]


def _set_unchanged(snapshot: Snapshot, previous: Snapshot) -> None:
    record, before, snapshot.earlier_body = snapshot.record, previous.record, previous.earlier_body
    record.update(change="unchanged", changed_at=before["changed_at"], diff=None)
    # A build that writes every file anew changes the header, but not the page.
    record.last_modified = before.last_modified if before.last_modified else record.last_modified
