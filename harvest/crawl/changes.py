"""A record's `change` and `diff`: how it differs from the last run's."""

import re
from codecs import BOM_UTF8
from dataclasses import replace
from datetime import datetime, timedelta

from harvest.config.content import ContentRules
from harvest.crawl.answers import CONDITIONS, Answer, Task
from harvest.crawl.differences import UNSETTLED, Edit, NoiseFilter, edits_between, still_standing
from harvest.crawl.frontier import Frontier, History
from harvest.crawl.news import NewsDesk, keep_unchanged
from harvest.crawl.snapshot import Snapshot, timestamp
from harvest.errors import HarvestError
from harvest.extract.markup import one_line
from harvest.extract.reading import is_text
from harvest.extract.sentences import TARGET, Sentence, sentences_of_body, sentences_of_document
from harvest.extract.sitemaps import read_sitemap
from harvest.extract.urls import origin_of
from harvest.formats.values import as_moment, as_text
from harvest.items import RESOURCE_KEYS, Resource
from harvest.recognise.noise import stable_query, stable_url

GOOD_KINDS = frozenset({"page", "media", "file"})
TEMPORARY_REDIRECTS = frozenset({302, 303, 307})

_WORDED_KEYS = ("title", "description", "keywords")
_NO_FIELDS = {*RESOURCE_KEYS, "markdown", "change", "changed_at", "diff", "ntv", "inlinks"}
_MAX_REMEMBERED = 20
_FEW_SENTENCES = 5


def replayed(previous: Snapshot, answer: Resource, *, is_stale: bool) -> Snapshot:
    """The last run's snapshot in place of a 304 or an outage."""
    snapshot = replace(previous, record=previous.record.copy(), noise=_unsettled(previous))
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
    """Both versions of a page are read from their bodies by today's code and config, so only the site can differ."""

    def __init__(self, history: History, frontier: Frontier, rules: ContentRules) -> None:
        self._history = history
        self._rules = rules
        self.desk = NewsDesk(history, frontier)
        self._versions: dict[Task, tuple[list[Sentence], list[Sentence]]] = {}

    def needs_second_look(self, task: Task, snapshot: Snapshot) -> bool:
        """Only asking again tells a text that was replaced from one that differs on every request."""
        if not (task.previous and self._are_comparable(task, snapshot)):
            return False
        self._versions[task] = versions = self._read_versions(task, snapshot)
        edits = self._filter(task.previous, snapshot, known=False).real(_edits(task.previous, *versions))
        return any(edit.old and edit.new for edit in edits)

    def compare(self, task: Task, snapshot: Snapshot, second_look: tuple[Snapshot, Answer] | None) -> None:
        record, previous = snapshot.record, task.previous
        versions = self._versions.pop(task, None)
        # A mistyped link is no news of the site.
        record.update(change="new" if record["kind"] in GOOD_KINDS else None, changed_at=timestamp(), diff=None)
        if previous:
            before, snapshot.earlier_body = previous.record, previous.body or previous.earlier_body
            record["changed_at"] = _later_than(before.get("changed_at"), record["changed_at"])
            if before["kind"] in GOOD_KINDS and record["status"] in {404, 410}:
                record.update(change="removed", title=before["title"])
            elif record.is_skipped:
                keep_unchanged(snapshot, previous)
            # Whoever has named a page wants to hear that it is back.
            elif before["kind"] in GOOD_KINDS or record["kind"] not in GOOD_KINDS or not task.origin.depth:
                if self._are_comparable(task, snapshot):
                    versions = versions or self._read_versions(task, snapshot)
                self._describe(previous, snapshot, versions, second_look)
        self.desk.take(snapshot, previous, task.visit.facts)

    def _describe(
        self,
        previous: Snapshot,
        snapshot: Snapshot,
        versions: tuple[list[Sentence], list[Sentence]] | None,
        second_look: tuple[Snapshot, Answer] | None,
    ) -> None:
        record, before, noise = snapshot.record, previous.record.copy(), self._filter(previous, snapshot)
        names, edits = _other_fields(previous, snapshot), []
        if versions:
            noise.again = self._edits_since(second_look, previous, snapshot, versions[1]) if second_look else []
            # Readers were not told of an unsettled edit, so they know the words from before it.
            told = {new: old for old, new, _ in _unsettled(previous) if new}
            found = noise.real(_edits(previous, *versions))
            found = [each._replace(old=told.get(each.old, each.old)) for each in found]
            worded = 0 if previous.is_partial else 2 * len(_WORDED_KEYS)
            for edit in (each for each in found if each.start < worded):
                names.append(name := _WORDED_KEYS[edit.start // 2])
                if edit.old in told.values():
                    before[name] = edit.old.removeprefix(f"{name}: ")
            edits = [edit for edit in found if edit.start >= worded]
            # A subclass may have cut the text down to what matters.
            if snapshot.document and one_line(snapshot.document.body) != record["text"] == before["text"]:
                edits = []
            noise.again = ()
            own = {name: Edit(as_text(before[name]), as_text(record[name])) for name in _own_fields(before, record)}
            names += [name for name, edit in own.items() if edit.old == edit.new or noise.real([edit])]
        snapshot.restless = noise.restless()[:_MAX_REMEMBERED] if versions else previous.restless
        by_doubt = sorted(noise.noise, key=lambda each: each[1] != UNSETTLED)
        snapshot.noise = [[edit.old, edit.new, reason] for edit, reason in by_doubt[:_MAX_REMEMBERED]]
        if _unsettled(snapshot):
            # A 304 would not settle it.
            snapshot.headers = {name: value for name, value in snapshot.headers.items() if name not in CONDITIONS}
        fields = {name: {"old": before[name], "new": record[name]} for name in names}
        if fields or edits or _has_other_etag(previous, snapshot):
            record.update(change="changed", diff={"fields": fields})
            snapshot.edits = [list(edit[:4]) for edit in edits]
        else:
            keep_unchanged(snapshot, previous)

    def _edits_since(
        self, second_look: tuple[Snapshot, Answer], previous: Snapshot, snapshot: Snapshot, first: list[Sentence]
    ) -> list[Edit]:
        """There are none if the second look has met something else than the page, as that would explain any edit."""
        second, answer = second_look
        kinds = {(each.record["kind"], each.summary and each.summary.content.barrier) for each in (snapshot, second)}
        if len(kinds) > 1:
            return []
        if previous.is_partial:
            return [*edits_between([Sentence(second.record["text"] or "")], first)]
        again = [*edits_between(self._sentences(second, answer.body, by_body=bool(previous.body)), first)]
        is_another_page = sum(each.end - each.start for each in again) > max(len(first) / 2, _FEW_SENTENCES)
        return [] if is_another_page else again

    def _are_comparable(self, task: Task, snapshot: Snapshot) -> bool:
        """Whether there are two versions of a text that may differ."""
        previous, record = task.previous, snapshot.record
        assert previous
        is_settled = snapshot.body == previous.body and not _unsettled(previous)
        is_same = is_settled or previous.record["kind"] != record["kind"]
        has_text = previous.body or previous.record["text"] is not None
        if is_same or not (snapshot.body and has_text) or self._rules.skips(record["url"]):
            return False
        # The pages tell of their own changes, unless the feed itself is what the user watches.
        return not (task.origin.depth and record["kind"] == "file" and _is_own_feed(task.visit.body, record["url"]))

    def _read_versions(self, task: Task, snapshot: Snapshot) -> tuple[list[Sentence], list[Sentence]]:
        previous = task.previous
        assert previous
        old_body = self._history.body(previous.body) if previous.body else b""
        if previous.is_partial:
            # Its title is as the pipelines left it, and it does not say which of its text is the main content.
            return [Sentence(previous.record["text"])], [Sentence(snapshot.record["text"] or "")]
        by_body = bool(previous.body)
        return self._sentences(previous, old_body, by_body=by_body), self._sentences(
            snapshot, task.visit.body, by_body=by_body
        )

    def _sentences(self, snapshot: Snapshot, body: bytes, *, by_body: bool) -> list[Sentence]:
        """The title and the like come first, each set apart, so that they are cleared of noise as the text is."""
        record = snapshot.record
        if by_body and record["content_type"] != "application/pdf":
            sentences = sentences_of_body(body, record["url"], snapshot.headers, self._rules.narrowing)
        else:
            sentences = sentences_of_document(snapshot.document) if snapshot.document else []
        fields = [Sentence(text) for name in _WORDED_KEYS for text in (f"{name}: {record[name] or ''}", f"</{name}>")]
        return fields + [each._replace(text=TARGET.sub(_without_tokens, each.text)) for each in sentences]

    def _filter(self, previous: Snapshot, snapshot: Snapshot, *, known: bool = True) -> NoiseFilter:
        then, now = as_moment(previous.fetched_at), as_moment(snapshot.fetched_at)
        moments = (then, now) if then and now else None
        restless = previous.restless if known else ()
        return NoiseFilter(self._rules.noise, moments, snapshot.record["lang"], restless, previous.noise)


def _is_own_feed(body: bytes, url: str) -> bool:
    """Whether it is a feed or a sitemap, and all its entries are pages of its own site."""
    try:
        links = read_sitemap(body, url).links if body.lstrip(BOM_UTF8 + b" \t\r\n").startswith(b"<") else []
    except HarvestError:
        return False
    return bool(links) and all(origin_of(link.url) == origin_of(url) for link in links)


def _unsettled(snapshot: Snapshot) -> list[list[str]]:
    return [each for each in snapshot.noise if each[-1] == UNSETTLED]


def _edits(previous: Snapshot, old: list[Sentence], new: list[Sentence]) -> list[Edit]:
    return [*still_standing(previous.noise, new), *edits_between(old, new)]


def _without_tokens(target: re.Match[str]) -> str:
    return target[0].replace(target[1], stable_query(target[1]))


def _later_than(last_change: object, now: str) -> str:
    """A feed's entry is known by this time, so two changes must not share it, even within one second."""
    last = as_moment(last_change)
    is_too_soon = last and timedelta() <= last - datetime.fromisoformat(now) < timedelta(minutes=1)
    return (last + timedelta(seconds=1)).isoformat() if last and is_too_soon else now


def _own_fields(before: Resource, record: Resource) -> list[str]:
    """These are a subclass's keys. One that is new comes from new code, and not from the site."""
    return [name for name in record if name not in _NO_FIELDS and name in before and before[name] != record[name]]


def _other_fields(previous: Snapshot, snapshot: Snapshot) -> list[str]:
    before, record = previous.record, snapshot.record
    names = ["kind", "status"] + (["noindex"] if before["kind"] == record["kind"] else [])
    if record["kind"] == before["kind"] != "page" and record["kind"] in GOOD_KINDS:
        names += [] if previous.body and snapshot.body else ["size"]
    if record["status"] not in TEMPORARY_REDIRECTS:
        names += ["location"] if stable_url(before["location"] or "") != stable_url(record["location"] or "") else []
    return [name for name in names if before[name] != record[name]]


def _has_other_etag(previous: Snapshot, snapshot: Snapshot) -> bool:
    """For a text file that is too large to be stored, this is the only sign of an edit at the same size."""
    old, new = previous.headers.get("etag"), snapshot.headers.get("etag")
    return is_text(snapshot.record["content_type"]) and not snapshot.body and bool(old and new) and old != new
