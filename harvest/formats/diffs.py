"""A record's `diff` for people: each edited sentence under its heading, with the change marked."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any

from harvest.extract.markup import escape
from harvest.formats.values import as_text

SAME, REMOVED, ADDED = "same", "removed", "added"
# A piece of text with what happened to it
Piece = tuple[str, str]

_TAGS = {SAME: "{}", REMOVED: "<del>{}</del>", ADDED: "<ins>{}</ins>"}
_BRACKETS = {SAME: "{}", REMOVED: "[-{}-]", ADDED: "{{+{}+}}"}
# difflib takes quadratic time, so longer sequences are first cut at the items that they share.
_MAX_COMPARED = 200


def spans_that_differ(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int, int, int]]:
    """Yield the start and end in `old`, and then those in `new`."""
    if len(old) * len(new) <= _MAX_COMPARED**2:
        yield from _compared(old, new)
        return
    start = new_start = 0
    for end, new_end in [*_anchors(old, new), (len(old), len(new))]:
        for span in _compared(old[start:end], new[new_start:new_end]):
            yield start + span[0], start + span[1], new_start + span[2], new_start + span[3]
        start, new_start = end + 1, new_end + 1


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The places of the longest run of items that stand once in each, and in the same order."""
    old_counts, new_counts, places = Counter(old), Counter(new), {item: place for place, item in enumerate(new)}
    ends: list[int] = []
    runs: list[Any] = []  # for each length, the best run so far, as a linked list
    for place, item in enumerate(old):
        if old_counts[item] == new_counts[item] == 1:
            length = bisect_left(ends, places[item])
            ends[length : length + 1] = [places[item]]
            runs[length : length + 1] = [(place, places[item], runs[length - 1] if length else None)]
    anchors, run = [], runs[-1] if runs else None
    while run:
        anchors.append(run[:2])
        run = run[2]
    return anchors[::-1]


def _compared(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int, int, int]]:
    shorter = min(len(old), len(new))
    head = next((place for place in range(shorter) if old[place] != new[place]), shorter)
    tail = next((place for place in range(shorter - head) if old[~place] != new[~place]), shorter - head)
    old_rest, new_rest = old[head : len(old) - tail], new[head : len(new) - tail]
    if len(old_rest) * len(new_rest) > _MAX_COMPARED**2:
        yield head, len(old) - tail, head, len(new) - tail
        return
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old_rest, new_rest, False).get_opcodes():
        if tag != "equal":
            yield head + start, head + end, head + new_start, head + new_end


def marked(old: str, new: str) -> list[Piece]:
    before, after, place = old.split(), new.split(), 0
    pieces = []
    for start, end, new_start, new_end in spans_that_differ(before, after):
        pieces += [(SAME, before[place:start]), (REMOVED, before[start:end]), (ADDED, after[new_start:new_end])]
        place = end
    return [(kind, " ".join(words)) for kind, words in [*pieces, (SAME, before[place:])] if words]


def paragraphs_of(diff: Mapping[str, Any]) -> Iterator[tuple[str, list[Piece]]]:
    """Yield a label, which may be empty, and its pieces for each changed field and each edit."""
    for name, values in (diff.get("fields") or {}).items():
        yield name, marked(as_text(values["old"]), as_text(values["new"]))
    for edit in diff.get("edits") or ():
        yield edit["heading"], marked(edit["old"], edit["new"])
    # Version 0.1.0 stored only the words that came and went.
    for kind in (REMOVED, ADDED) if "edits" not in diff else ():
        yield from (("", [(kind, as_text(passage))]) for passage in diff.get(kind) or ())
    if count := diff.get("more_edits"):
        yield "", [(SAME, f"There are {count:,} more edits.")]
    if pages := diff.get("pages"):
        rest = diff["page_count"] - len(pages)
        yield "The same on", [(SAME, " ".join(pages) + (f" and {rest:,} more pages" if rest else ""))]


def diff_as_html(diff: Mapping[str, Any]) -> str:
    paragraphs = []
    for label, pieces in paragraphs_of(diff):
        words = " ".join(_TAGS[kind].format(escape(text)) for kind, text in pieces)
        paragraphs.append(f"<p><b>{escape(label)}:</b> {words}</p>" if label else f"<p>{words}</p>")
    return "".join(paragraphs)


def diff_as_lines(diff: Mapping[str, Any]) -> list[str]:
    """The marks are those of `git diff --word-diff`."""
    return [
        f"{label}: " * bool(label) + " ".join(_BRACKETS[kind].format(text) for kind, text in pieces)
        for label, pieces in paragraphs_of(diff)
    ]
