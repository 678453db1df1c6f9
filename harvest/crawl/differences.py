"""How two versions of a page differ, and which of the differences have been proved to be noise."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from harvest.extract.markup import one_line
from harvest.extract.patterns import Pattern
from harvest.extract.sentences import Sentence
from harvest.formats.diffs import spans_that_differ
from harvest.recognise.noise import Sighting, has_aged, tells_the_time

NAMED = "a pattern of noise in [content] matches it"
RESTLESS = "it differed again when the page was asked for twice"
CLOCK = "it has moved with the clock"

# A page with so many edits has changed, whatever its others are.
_ENOUGH_EDITS = 20
_WILDCARD = "*"


class Edit(NamedTuple):
    old: str
    new: str
    heading: str = ""
    block: int = 0  # neighbouring edits share it
    start: int = 0  # the place of `new` among the newer version's sentences
    end: int = 0


def edits_between(old: Sequence[Sentence], new: Sequence[Sentence]) -> Iterator[Edit]:
    before, after = [each.text for each in old], [each.text for each in new]
    for block, span in enumerate(spans_that_differ(before, after)):
        for start, end, new_start, new_end in _paired(before, after, *span):
            removed, added = " ".join(before[start:end]), " ".join(after[new_start:new_end])
            if removed != added:
                heading = (new[new_start] if added else old[start]).heading
                yield Edit(removed, added, heading, block, new_start, new_end)


def _paired(
    old: list[str], new: list[str], start: int, end: int, new_start: int, new_end: int
) -> Iterator[tuple[int, int, int, int]]:
    """Cut a span into pairs of sentences, as far as they match in number or in all but their figures."""
    if "".join(old[start:end]).replace(" ", "") == "".join(new[new_start:new_end]).replace(" ", ""):
        yield start, end, new_start, new_end
        return
    shapes = [[re.sub(r"\d+", "", text) for text in each] for each in (old[start:end], new[new_start:new_end])]
    size, new_size = map(len, shapes)
    place = new_place = 0
    for gap, gap_end, new_gap, new_gap_end in [*spans_that_differ(*shapes), (size, size, new_size, new_size)]:
        is_even = gap_end - gap == new_gap_end - new_gap
        for step in range((gap_end if is_even else gap) - place):
            one, other = start + place + step, new_start + new_place + step
            yield one, one + 1, other, other + 1
        if not is_even:
            yield start + gap, start + gap_end, new_start + new_gap, new_start + new_gap_end
        place, new_place = gap_end, new_gap_end


@dataclass
class NoiseFilter:
    """In doubt, a difference is a change."""

    patterns: Sequence[Pattern]
    moments: tuple[datetime, datetime] | None  # of the two visits
    language: str | None
    # The sentences that were restless last time, with a wildcard for each such word. Two looks may agree by chance.
    known: Sequence[str] = ()
    # The edits from a second look to the newer version
    again: Sequence[Edit] = ()
    noise: list[tuple[Edit, str]] = field(default_factory=list)
    restless: list[str] = field(default_factory=list)  # tonight's, for the next run's `known`

    def real(self, edits: Sequence[Edit]) -> list[Edit]:
        again = {place: each for each in self.again for place in range(each.start, max(each.end, each.start + 1))}
        real: list[Edit] = []
        for edit in edits:
            if reason := self._reason(edit, again.get(edit.start), may_parse=len(real) < _ENOUGH_EDITS):
                self.noise.append((edit, reason))
            else:
                real.append(edit)
        return real

    def _reason(self, edit: Edit, again: Edit | None, *, may_parse: bool) -> str | None:
        before, after = self._unnamed(edit.old).split(), self._unnamed(edit.new).split()
        if before == after:
            return NAMED
        restless = self._known_places(after)
        # A second look that shows the old words may have come from a cache.
        if again and again.old != edit.old:
            places = _differing_places(self._unnamed(again.old).split(), after) if again.new == edit.new else None
            if places is None or len(places) > max(len(after) / 2, 1):
                # A box whose whole text rotates explains nothing that reaches beyond it.
                return RESTLESS if edit.end <= max(again.end, again.start + 1) else None
            restless |= places
            self.restless.append(" ".join(_WILDCARD if place in places else word for place, word in enumerate(after)))
        reason = None
        for start, end, new_start, new_end in _word_spans(before, after):
            if set(range(new_start, max(new_end, new_start + 1))) <= restless:
                reason = RESTLESS
            elif self.moments and may_parse and before and after:
                old = Sighting(before, start, end, self.moments[0])
                new = Sighting(after, new_start, new_end, self.moments[1])
                if not (has_aged(old, new, self.language) or tells_the_time(old, new, self.language)):
                    return None
                reason = CLOCK
            else:
                return None
        return reason

    def _unnamed(self, text: str) -> str:
        for pattern in self.patterns:
            for match in reversed(pattern.matches(text)):
                text = text[: match.start()] + text[match.end() :]
        return one_line(text)

    def _known_places(self, words: list[str]) -> set[int]:
        for known in map(str.split, self.known):
            if len(known) == len(words) and all(
                one in {_WILDCARD, other} for one, other in zip(known, words, strict=True)
            ):
                # A lone wildcard would match any word.
                return {place for place, word in enumerate(known) if word == _WILDCARD and len(known) > 1}
        return set()


def _differing_places(old: list[str], new: list[str]) -> set[int]:
    return {place for _, _, start, end in spans_that_differ(old, new) for place in range(start, max(end, start + 1))}


def _word_spans(old: list[str], new: list[str]) -> Iterator[tuple[int, int, int, int]]:
    """Word by word where that is possible, as a restless word may stand next to an edited one."""
    for start, end, new_start, new_end in spans_that_differ(old, new):
        if end - start == new_end - new_start:
            yield from ((start + n, start + n + 1, new_start + n, new_start + n + 1) for n in range(end - start))
        else:
            yield start, end, new_start, new_end
