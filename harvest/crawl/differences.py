"""How two versions of a page differ, to a reader."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from harvest.extract.document import LINK, MEDIA, Document
from harvest.extract.markup import one_line
from harvest.recognise.noise import shows_the_time, stable_text, stable_url

MAX_PASSAGES = 20
MAX_PASSAGE_LENGTH = 300

# difflib takes quadratic time, so a longer stretch counts as one edit.
_MAX_COMPARED = 1500


class Edit(NamedTuple):
    removed: list[str]
    added: list[str]
    start: int  # the place of `added` among the newer version's lines

    def overlaps(self, other: "Edit") -> bool:
        return self.start <= other.start + max(len(other.added) - 1, 0) and other.start <= self.start + max(
            len(self.added) - 1, 0
        )


def lines_of(document: Document) -> list[tuple[str, bool | None]]:
    """Each line, and whether it is main content. A partial document does not know that."""
    parts: list[tuple[str, bool | None]] = [(each.text, each.is_main) for each in document.sections]
    return [
        (line, is_main)
        for text, is_main in parts or [(document.body, None)]
        for line in map(one_line, text.split("\n"))
        if line
    ]


def text_edits(old: Document, new: Document) -> list[Edit]:
    """Those in the main content that are more than a token, a timing or the time of day."""
    if old.body == new.body:
        return []
    before, after = lines_of(old), lines_of(new)
    edits = []
    for start, end, new_start, new_end in _changes([line for line, _ in before], [line for line, _ in after]):
        # Where the old version does not say what is main content, the same place in the new one does.
        around = after[new_start:new_end] or after[max(new_start - 1, 0) : new_start + 1]
        is_in_main = any(is_main for _, is_main in around)
        removed = [line for line, is_main in before[start:end] if is_main or (is_main is None and is_in_main)]
        added = [line for line, is_main in after[new_start:new_end] if is_main]
        pairs = [([one], [other]) for one, other in zip(removed, added, strict=False)]
        if " ".join(removed) != " ".join(added):
            pieces = pairs if len(removed) == len(added) else [(removed, added)]
            edits += [Edit(*each, new_start + place) for place, each in enumerate(pieces) if _is_visible(*each)]
    return edits


def _is_visible(removed: list[str], added: list[str]) -> bool:
    old, new = " ".join(removed), " ".join(added)
    if [*map(stable_text, removed)] == [*map(stable_text, added)] or stable_text(old) == stable_text(new):
        return False
    # Of a line that shows the time, the figures change, and the names of the weekday and the month.
    words = [word for passage in _passages(old, new, context=0)[1] for word in passage.split()]
    return not (old and shows_the_time(new) and words and sum(not any(map(str.isdigit, each)) for each in words) <= 1)


def changed_targets(old: Document, new: Document) -> set[str]:
    """The texts of the links and pictures that lead elsewhere than they did."""
    before, after = _targets(old), _targets(new)
    if any(not link.element for link in old.links):
        # A partial document has no texts, and spells some URLs otherwise. New words would show in the text anyway.
        return set()
    differing = {key for key in before.keys() | after.keys() if before.get(key) != after.get(key)}
    main = " ".join(one_line(each.text) for each in new.sections if each.is_main) if differing else ""
    # A link that comes or goes with its words is an edit of the text.
    return {
        text
        for kind, text in differing
        if _stable(before.get((kind, text))) != _stable(after.get((kind, text)))
        and (kind == MEDIA or not text or ((kind, text) in before and (kind, text) in after and text in main))
    }


def _targets(document: Document) -> dict[tuple[str, str], set[str]]:
    targets: dict[tuple[str, str], set[str]] = {}
    for link in document.links:
        if link.kind in {LINK, MEDIA}:
            targets.setdefault((link.kind, link.text), set()).add(link.url)
    return targets


def _stable(urls: set[str] | None) -> set[str]:
    return set(map(stable_url, urls or ()))


def as_diff(edits: Sequence[Edit]) -> dict[str, list[str]] | None:
    """A record's `diff`: the words removed and added."""
    removed: list[str] = []
    added: list[str] = []
    for edit in edits[:MAX_PASSAGES]:
        old, new = _passages(" ".join(edit.removed), " ".join(edit.added), context=2)
        removed += old
        added += new
    passages = {"added": added, "removed": removed}
    return {name: [*map(_shortened, each[:MAX_PASSAGES])] for name, each in passages.items()} if edits else None


def _shortened(passage: str) -> str:
    return passage if len(passage) <= MAX_PASSAGE_LENGTH else f"{passage[:MAX_PASSAGE_LENGTH]}…"


def _passages(old: str, new: str, context: int) -> tuple[list[str], list[str]]:
    """Changes with at most `context` words between them are one passage."""
    before, after = old.split(), new.split()
    spans: list[list[int]] = []
    for start, end, new_start, new_end in _changes(before, after):
        if spans and start - spans[-1][1] <= context:
            spans[-1][1], spans[-1][3] = end, new_end
        else:
            spans.append([start, end, new_start, new_end])
    removed = [" ".join(before[start:end]) for start, end, _, _ in spans if end > start]
    return removed, [" ".join(after[start:end]) for _, _, start, end in spans if end > start]


def _changes(old: list[str], new: list[str]) -> Iterator[tuple[int, int, int, int]]:
    shorter = min(len(old), len(new))
    head = next((place for place in range(shorter) if old[place] != new[place]), shorter)
    tail = next((place for place in range(shorter - head) if old[~place] != new[~place]), shorter - head)
    old_rest, new_rest = old[head : len(old) - tail], new[head : len(new) - tail]
    if min(len(old_rest), len(new_rest)) > _MAX_COMPARED and len(old) == len(new):
        yield from ((place, place + 1) * 2 for place in range(len(old)) if old[place] != new[place])
    elif min(len(old_rest), len(new_rest)) > _MAX_COMPARED:
        yield head, len(old) - tail, head, len(new) - tail
    else:
        for tag, start, end, new_start, new_end in SequenceMatcher(None, old_rest, new_rest).get_opcodes():
            if tag != "equal":
                yield head + start, head + end, head + new_start, head + new_end
