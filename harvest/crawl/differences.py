"""How two versions of a page differ, and which of the differences have been proved to be noise."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from harvest.extract.markup import one_line
from harvest.extract.patterns import Pattern
from harvest.extract.sentences import TARGET, Sentence
from harvest.formats.diffs import spans_that_differ
from harvest.recognise.noise import Sighting, has_aged, tells_the_time

NAMED = "a pattern of noise in [content] matches it"
RESTLESS = "it differed again when the page was asked for twice"
UNSETTLED = f"{RESTLESS}; if it stays as it is, the next run reports it"
CLOCK = "it has moved with the clock"

# A page with so many edits has changed, whatever its others are.
_ENOUGH_EDITS = 20
# No page's text has this character. It stands once before a word in which two looks have differed.
_MARK = "\x01"
# A word that has done so in two runs gets these marks, and loses one in each later run. With two it is still proved.
_PROVED = 4 * _MARK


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


def still_standing(noise: Sequence[Sequence[str]], sentences: Sequence[Sentence]) -> list[Edit]:
    """The last run's unsettled edits, if the page still has them all. Noise would have moved on."""
    edits = [_placed(old, new, sentences) for old, new, reason in noise if reason == UNSETTLED]
    return list(filter(None, edits)) if all(edits) else []


def _placed(old: str, new: str, sentences: Sequence[Sentence]) -> Edit | None:
    texts = [each.text for each in sentences]
    if not new:
        return None if old in " ".join(texts) else Edit(old, new, "", -1, len(texts), len(texts))
    for start in range(len(texts)):
        rest, end = f"{new} ", start
        while end < len(texts) and rest.startswith(f"{texts[end]} "):
            rest, end = rest[len(texts[end]) + 1 :], end + 1
        if not rest:
            return Edit(old, new, sentences[start].heading, -1, start, end)
    return None


@dataclass
class NoiseFilter:
    """In doubt, a difference is a change."""

    patterns: Sequence[Pattern]
    moments: tuple[datetime, datetime] | None  # of the two visits
    language: str | None
    # The last run's second looks, with each restless word marked. Two looks may agree by chance.
    known: Sequence[str] = ()
    earlier_noise: Sequence[Sequence[str]] = ()
    # The edits from a second look to the newer version
    again: Sequence[Edit] = ()
    noise: list[tuple[Edit, str]] = field(default_factory=list)
    _restless: list[str] = field(default_factory=list)

    def restless(self) -> list[str]:
        """The next run's `known`."""
        return self._restless + [each.replace(3 * _MARK, 2 * _MARK) for each in self.known if 3 * _MARK in each]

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
        restless: set[int] = set()
        proved, marked, known = self._known_places(after)
        # A second look that shows the old words may have come from a cache.
        if again and again.old != edit.old:
            second = self._unnamed(again.old).split()
            places = _differing_places(second, after) if again.new == edit.new else None
            if places is None or len(places) > max(len(after) / 2, 1):
                # A box whose whole text rotates explains nothing that reaches beyond it.
                return self._as_restless(edit) if edit.end <= max(again.end, again.start + 1) else None
            is_aligned = len(before) == len(second) == len(after)
            restless = {place for place in places if not is_aligned or second[place] != before[place]}
            marks = {place: _PROVED if place in marked else _MARK for place in _differing_places(after, second)}
            self._restless.append(" ".join(marks.get(place, "") + word for place, word in enumerate(second)))
        restless |= proved
        if self._places_that_stayed(edit, after) - restless:
            return None
        reason = None
        for start, end, new_start, new_end in _word_spans(before, after):
            if (span := set(range(new_start, max(new_end, new_start + 1)))) <= restless | known:
                reason = self._as_restless(edit) if span <= restless and reason != UNSETTLED else UNSETTLED
            elif reason == CLOCK and _differ_in_query(before[start:end], after[new_start:new_end]):
                # A link whose words tell the time may carry it in its query too.
                continue
            elif self.moments and may_parse and before and after:
                old = Sighting(before, start, end, self.moments[0])
                new = Sighting(after, new_start, new_end, self.moments[1])
                if not (has_aged(old, new, self.language) or tells_the_time(old, new, self.language)):
                    return None
                reason = reason or CLOCK
            else:
                return None
        return reason

    def _places_that_stayed(self, edit: Edit, words: list[str]) -> set[int]:
        """The words that the last run left unsettled, and that are still the same."""
        for old, new, reason in self.earlier_noise:
            if reason == UNSETTLED and new in {edit.old, edit.new}:
                earlier, last = self._unnamed(old).split(), self._unnamed(new).split()
                if len(last) == len(words):
                    return _differing_places(earlier, last) - _differing_places(last, words)
        return set()

    def _as_restless(self, edit: Edit) -> str:
        """Two looks also differ if an edit lands between them, so it takes two runs to be sure."""
        earlier = [new for _, new, reason in self.earlier_noise if reason in {RESTLESS, UNSETTLED}]
        return RESTLESS if edit.new in earlier or (edit.old or edit.new) in " ".join(earlier) else UNSETTLED

    def _unnamed(self, text: str) -> str:
        for pattern in self.patterns:
            for match in reversed(pattern.matches(text)):
                text = text[: match.start()] + text[match.end() :]
        return one_line(text)

    def _known_places(self, words: list[str]) -> tuple[set[int], set[int], set[int]]:
        """Those that are proved, all that are marked, and those of them that have not stayed as they were last seen."""
        marked: list[tuple[int, str]] = []
        # A lone mark would match any word.
        for known in (each.split() for each in self.known if " " in each):
            if len(known) == len(words) and all(
                one[0] == _MARK or one == other for one, other in zip(known, words, strict=True)
            ):
                marked += [(place, word) for place, word in enumerate(known) if word[0] == _MARK]
        places = {place for place, _ in marked}
        stayed = {place for place, word in marked if word == _MARK + words[place]}
        return {place for place, word in marked if word.startswith(2 * _MARK)}, places, places - stayed


def _differing_places(old: list[str], new: list[str]) -> set[int]:
    return {place for _, _, start, end in spans_that_differ(old, new) for place in range(start, max(end, start + 1))}


def _differ_in_query(old: list[str], new: list[str]) -> bool:
    targets = [TARGET.fullmatch(" ".join(words)) for words in (old, new)]
    return all(targets) and old[0].partition("?")[0] == new[0].partition("?")[0]


def _word_spans(old: list[str], new: list[str]) -> Iterator[tuple[int, int, int, int]]:
    """Word by word where that is possible, as a restless word may stand next to an edited one."""
    for start, end, new_start, new_end in spans_that_differ(old, new):
        if end - start == new_end - new_start:
            yield from ((start + n, start + n + 1, new_start + n, new_start + n + 1) for n in range(end - start))
        else:
            yield start, end, new_start, new_end
