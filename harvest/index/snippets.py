"""The piece of a text that shows why it matched."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice

from harvest.extract.stems import MAX_WORD_LENGTH
from harvest.index.terms import COMPOUND, PART, PART_MARK, WORD, Analyzer, spellings, symbols
from harvest.index.words import Word

LENGTH = 220

_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_LEAD = 50
_MAX_MATCHES = 40

Pieces = list[tuple[str, bool]]  # text, and whether it is a match


class Highlighter:
    """Finds words by how they begin and only then stems them, so that a long text costs little."""

    def __init__(self, words: list[Word], analyzer: Analyzer) -> None:
        self._analyzer, self._count = analyzer, len(words)
        self._terms: dict[str, int] = {}
        self._phrases: dict[tuple[str, ...], int] = {}
        self._chunks: dict[str, tuple[int, int] | None] = {}
        beginnings: set[str] = set()
        for number, word in enumerate(words):
            terms = [form[0] for form in word.forms if len(form) == 1]
            self._terms |= {term.removeprefix(PART_MARK): number for term in terms + word.relatives}
            self._phrases |= {form: number for form in word.forms if len(form) > 1}
            starts = [*(form[0] for form in word.forms), *word.relatives[:1], word.beginning.replace("_", "")]
            beginnings.update(*(_beginnings(each.removeprefix(PART_MARK)) for each in starts if each))
        self._beginnings = beginnings

    def finds(self, text: str) -> bool:
        return any(self._matches(text))

    def finds_all(self, text: str) -> bool:
        return len({number for _, _, number in self._matches(text)}) == self._count

    def _matches(self, text: str) -> Iterator[tuple[int, int, int]]:
        """The start and the end of each, and which word it is."""
        position = 0
        for start in self._candidates(text):
            if start >= position and (match := self._phrase_at(text, start) or self._term_at(text, start)):
                yield start, *match
                position = match[0]

    def _candidates(self, text: str) -> list[int]:
        """Where a word or a part of one starts like a word of the query. A regex would take longer to compile."""
        folded, starts = _NOT_ASCII.sub(lambda run: "".join(map(_folded, run[0])), text).lower(), set()
        for beginning in filter(folded.__contains__, self._beginnings):
            start = -1
            while (start := folded.find(beginning, start + 1)) >= 0:
                if not (start and "a" <= folded[start - 1] <= "z" and text[start].islower()):
                    starts.add(start)
        return sorted(starts)[: 10 * _MAX_MATCHES]

    def _phrase_at(self, text: str, start: int) -> tuple[int, int] | None:
        """Its end, and which word it is."""
        for phrase, number in self._phrases.items():
            words = [*islice(WORD.finditer(text, start), len(phrase))]
            if words and tuple(self._analyzer.stems(text[start : words[-1].end()])) == phrase:
                return words[-1].end(), number
        return None

    def _term_at(self, text: str, start: int) -> tuple[int, int] | None:
        chunk = text[start : start + 2 * MAX_WORD_LENGTH].partition(" ")[0]
        if chunk not in self._chunks:
            self._chunks[chunk] = next(
                ((length, self._terms[term]) for length, term in self._starting_terms(chunk) if term in self._terms),
                None,
            )
        match = self._chunks[chunk]
        return match and (start + match[0], match[1])

    def _starting_terms(self, chunk: str) -> Iterator[tuple[int, str]]:
        """The length and the term of each way to read the start of a text without spaces."""
        if not chunk.isalnum():
            yield from ((len(each), each) for each in symbols(chunk)[:1] if chunk.lower().startswith(each))
        for pattern in (WORD, PART, COMPOUND):
            if found := pattern.match(chunk):
                joined = found[0].replace("_", "").replace("-", "")
                for stems in (self._analyzer.stems, self._analyzer.unaccented_stems):
                    yield found.end(), "".join(stems(joined))

    def mark(self, text: str) -> Pieces:
        pieces, position = [], 0
        for start, end, _ in self._matches(text):
            pieces += [(text[position:start], False), (text[start:end], True)]
            position = end
        return [piece for piece in (*pieces, (text[position:], False)) if piece[0]]

    def snippet(self, text: str, *, from_start: bool = False) -> Pieces:
        """The earliest stretch with the most different matches."""
        matches = [] if from_start else [*islice(self._matches(text), _MAX_MATCHES)]

        def variety(start: int) -> int:
            return len({number for begin, end, number in matches if start <= begin and end <= start + LENGTH - _LEAD})

        best = max((begin for begin, _, _ in matches), key=variety, default=0)
        start = 0 if best <= _LEAD else text.find(" ", best - _LEAD, best) + 1 or best
        end = start + LENGTH
        if end < len(text):
            end = max(text.rfind(" ", start, end), end - _LEAD)
        return self.mark(f"{'… ' * (start > 0)}{text[start:end]}{' …' * (end < len(text))}")


def _beginnings(stem: str) -> list[str]:
    """A stem is the start of its words, but for its last letter (cities, city: citi) and a hyphen (e-mail)."""
    letters = stem[: max(len(stem) - 1, 2)][:4]
    return [letters, *(letters[:cut] + dash + letters[cut:] for cut in range(1, len(letters)) for dash in "-_")]


@cache
def _folded(character: str) -> str:
    """Always one character, so that places in the text stay the same."""
    return "".join(spellings(character))[:1] or character
