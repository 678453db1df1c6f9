"""What is news among a run's changes. One cause gives one entry, which is known only once every page has been read."""

import re
from collections import defaultdict
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any

from harvest.crawl.differences import Edit
from harvest.crawl.frontier import Facts, Frontier, History
from harvest.crawl.outline import Outlines
from harvest.crawl.packing import unpack
from harvest.crawl.snapshot import Snapshot
from harvest.crawl.topics import Topic
from harvest.extract.markup import one_line
from harvest.extract.sentences import TARGET
from harvest.formats.diffs import ADDED, REMOVED, SAME, marked
from harvest.recognise.likeness import digest_of

SHIFTED = "a list has only shifted, as a page came or went"
SAME_TARGET = "the link leads to the same page, or shows the same picture"

MAX_EDITS = 20
MAX_PAGES = 20
_MAX_LENGTH = 600
_CONTEXT_WORDS = 12
# A row often sets its date right against its title.
_WORD = re.compile(r"\d+|[^\W\d]+")
# A row of a list repeats the page that it links to, or the other rows, but for this share of its words.
_MAX_OWN_WORDS = 0.1


def keep_unchanged(snapshot: Snapshot, previous: Snapshot) -> None:
    record, before, snapshot.earlier_body = snapshot.record, previous.record, previous.earlier_body
    record.update(change="unchanged", changed_at=before["changed_at"], diff=None)
    # A build that writes every file anew changes the header, but not the page.
    record.last_modified = before.last_modified or record.last_modified


class NewsDesk:
    """It takes each compared record during the crawl. A changed page then waits, to be settled at the end."""

    def __init__(self, history: History, frontier: Frontier) -> None:
        self._history = history
        self._frontier = frontier

    @cached_property
    def _is_refresh(self) -> bool:
        return any(self._history.last_pages())

    def take(self, snapshot: Snapshot, previous: Snapshot | None, facts: Facts) -> None:
        record, url = snapshot.record, snapshot.record["url"]
        if self._is_refresh and record["kind"] == "media":
            facts[Topic.SIZE, url] = str(record["size"]).encode()
        elif self._is_refresh and (record["kind"] == "page") != bool(previous and previous.record["kind"] == "page"):
            facts[Topic.TURNOVER, url] = record["kind"].encode()
        if record["change"] != "changed":
            return
        edits = [Edit(*each) for each in snapshot.edits]
        if not snapshot.summary:
            _finish(snapshot, edits)
            record["diff"] |= {"same_as": record["location"]} if self.is_new_page(record["location"]) else {}
            return
        # An article has fewer links than the lists that repeat it, and so is the one to tell of its edit.
        rank = f"{len(snapshot.summary.references.followed):07} {len(url):07}".encode()
        facts |= {(Topic.EDIT, f"{key} {url}"): rank for key in [*map(_key_of, edits), *_field_keys(snapshot)]}
        for gone, come in map(_own_targets, _blocks(edits)):
            facts |= {(Topic.ROW, f"{sign}{each}"): b"" for sign, urls in (("-", gone), ("+", come)) for each in urls}

    def is_new_page(self, url: str | None) -> bool:
        return self._frontier.fact(Topic.TURNOVER, url or "") == b"page"

    def settle(self, snapshot: Snapshot, previous: Snapshot) -> None:
        record, edits = snapshot.record, [Edit(*each) for each in snapshot.edits]
        noise = dict.fromkeys(self._shifted(edits, snapshot, previous), SHIFTED)
        noise |= {edit: SAME_TARGET for edit in edits if self._has_same_targets(edit)}
        snapshot.noise += [[edit.old, edit.new, reason] for edit, reason in list(noise.items())[:MAX_EDITS]]
        edits = [edit for edit in edits if edit not in noise]
        if not (keys := [*map(_key_of, edits), *_field_keys(snapshot)]):
            snapshot.edits = []
            keep_unchanged(snapshot, previous)
            return
        url = record["url"]
        own = {key for key in keys if self._pages_by_edit[key][0] == url}
        _finish(snapshot, [edit for edit in edits if not own or _key_of(edit) in own])
        if not own:
            record["diff"]["same_as"] = self._pages_by_edit[keys[0]][0]
        elif others := list(dict.fromkeys(page for key in own for page in self._pages_by_edit[key][1:])):
            record["diff"] |= {"pages": sorted(others)[:MAX_PAGES], "page_count": len(others)}

    @cached_property
    def _pages_by_edit(self) -> dict[str, list[str]]:
        """The first of each edit's pages is the one that tells of it."""
        ranked = defaultdict(list)
        for name, rank in self._frontier.facts(Topic.EDIT):
            key, _, url = name.partition(" ")
            ranked[key].append((rank, url))
        return {key: [url for _, url in sorted(pages)] for key, pages in ranked.items()}

    @cached_property
    def _turnover(self) -> set[str]:
        return {url for url, _ in self._frontier.facts(Topic.TURNOVER)}

    def _shifted(self, edits: list[Edit], snapshot: Snapshot, previous: Snapshot) -> list[Edit]:
        if not self._turnover:
            return []
        usual = _words(snapshot.record["text"]) & _words(previous.record["text"])
        rows, has_cause = [], False
        for block in _blocks(edits):
            gone, come = _own_targets(block)
            pieces = marked(" ".join(each.old for each in block), " ".join(each.new for each in block))
            old, new = (" ".join(text for kind, text in pieces if kind == side) for side in (REMOVED, ADDED))
            if self._are_rows(old, gone, usual) and self._are_rows(new, come, usual):
                rows += block
                has_cause = has_cause or any(map(self._has_shifted, gone | come))
        return rows if has_cause else []

    def _has_shifted(self, url: str) -> bool:
        """Whether the page came or went, or its row left one list and joined another."""
        return url in self._turnover or all(self._frontier.fact(Topic.ROW, sign + url) is not None for sign in "+-")

    def _are_rows(self, text: str, targets: set[str], usual: set[str]) -> bool:
        if not text.strip() or not targets:
            return not text.strip()
        own = (words := _words(TARGET.sub("", text))) - usual
        for url in targets:
            for page in filter(None, (self.tonight(url), self._history.previous(url))):
                own -= _words(f"{page.record['title']} {page.record['text']}")
        return len(own) <= _MAX_OWN_WORDS * len(words)

    def tonight(self, url: str) -> Snapshot | None:
        held = self._frontier.fact(Topic.HELD, url)
        return unpack(held.partition(b"\n")[2]) if held else self._history.tonight(url)

    def _has_same_targets(self, edit: Edit) -> bool:
        old, new = TARGET.findall(edit.old), TARGET.findall(edit.new)
        if TARGET.sub("", edit.old) != TARGET.sub("", edit.new) or len(old) != len(new):
            return False
        return all(self._are_one(*pair) for pair in zip(old, new, strict=True))

    def _are_one(self, old: str, new: str) -> bool:
        outlines = Outlines(self._frontier)
        if outlines.chain(old)[-1] == outlines.chain(new)[-1]:
            return True
        before = self._history.previous(old) if old.partition("?")[0] == new.partition("?")[0] else None
        size = before and before.record["size"]
        return bool(size) and self._frontier.fact(Topic.SIZE, new) == str(size).encode()


def _words(text: str | None) -> set[str]:
    return set(_WORD.findall((text or "").lower()))


def _blocks(edits: list[Edit]) -> list[list[Edit]]:
    return [list(block) for _, block in groupby(edits, attrgetter("block"))]


def _own_targets(edits: list[Edit]) -> tuple[set[str], set[str]]:
    """The URLs that only the old text has, and those that only the new text has."""
    old, new = (set(TARGET.findall(" ".join(texts))) for texts in zip(*(edit[:2] for edit in edits), strict=True))
    return old - new, new - old


def _key_of(edit: Edit) -> str:
    return digest_of(*_shown(edit))


def _field_keys(snapshot: Snapshot) -> list[str]:
    return [digest_of(name, repr(values)) for name, values in snapshot.record["diff"]["fields"].items()]


def _shown(edit: Edit) -> tuple[str, str]:
    """A URL is shown only if it is what has changed."""
    old, new = (one_line(TARGET.sub("", text)) for text in edit[:2])
    if edit.old and edit.new:
        same = set(TARGET.findall(edit.old)) & set(TARGET.findall(edit.new))
        old, new = (TARGET.sub(lambda found: "" if found[1] in same else found[0], text) for text in edit[:2])
    return (old, new) if old != new and "[img]" not in {old, new} else (edit.old, edit.new)


def _finish(snapshot: Snapshot, edits: list[Edit]) -> None:
    """Write the record's `diff`."""
    record, shown = snapshot.record, []
    diff: dict[str, Any] = {ADDED: [], REMOVED: []}
    for edit in edits[:MAX_EDITS]:
        pieces = marked(*_shown(edit))
        for kind, text in pieces:
            diff.get(kind, []).append(text[:_MAX_LENGTH])
        old, new = (_shortened([each for each in pieces if each[0] != other]) for other in (ADDED, REMOVED))
        shown.append({"heading": edit.heading, "old": old, "new": new})
    diff = {kind: texts[:MAX_EDITS] for kind, texts in diff.items()} | {"edits": shown}
    record["diff"] = diff | record["diff"] | ({"more_edits": len(edits) - MAX_EDITS} if edits[MAX_EDITS:] else {})
    record.last_modified, snapshot.edits = record.last_modified or record["changed_at"], []


def _shortened(pieces: list[tuple[str, str]]) -> str:
    """A long sentence loses the middle of its unchanged stretches first."""
    texts = []
    for kind, text in pieces:
        is_cut = kind == SAME and len(text) > _MAX_LENGTH / 2 and len(words := text.split()) > 2 * _CONTEXT_WORDS
        text = " ".join([*words[:_CONTEXT_WORDS], "…", *words[-_CONTEXT_WORDS:]]) if is_cut else text
        texts.append(text if len(text) <= _MAX_LENGTH else f"{text[:_MAX_LENGTH]}…")
    return " ".join(texts[: 2 * MAX_EDITS])
