"""The piece of a page that shows why it matched."""

import re
from itertools import islice

import regex

from harvest.index.layout import WORD, analyzer

LENGTH = 220

_ACCENTED = "\xc0-\u024f\u1e00-\u1eff"
_LEAD = 50
_MAX_MATCHES = 60
_WORD = regex.compile(WORD, regex.V1)

Pieces = list[tuple[str, bool]]  # text, and whether it is a match


class Highlighter:
    """Finds words by how they begin and only then stems them, so that a long page costs little."""

    def __init__(self, texts: list[str], stemmer: str) -> None:
        self._analyze = analyzer(stemmer).analyze
        self._phrases = [self._analyze(text) for text in texts]
        beginnings = "|".join(_beginning(stems[0]) for stems in self._phrases)
        self._candidates = re.compile(beginnings or "(?!)", re.IGNORECASE)

    def _matches(self, text: str) -> list[tuple[int, int, int]]:
        """The start and the end of each, and which phrase it is."""
        found: list[tuple[int, int, int]] = []
        for candidate in islice(self._candidates.finditer(text), 10 * _MAX_MATCHES):
            start = candidate.start()
            if found and start < found[-1][1]:
                continue
            for number, stems in enumerate(self._phrases):
                words = list(islice(_WORD.finditer(text, start), len(stems)))
                if words and self._analyze(text[start : words[-1].end()]) == stems:
                    found.append((start, words[-1].end(), number))
                    break
            if len(found) == _MAX_MATCHES:
                break
        return found

    def mark(self, text: str) -> Pieces:
        pieces, position = [], 0
        for start, end, _ in self._matches(text):
            pieces += [(text[position:start], False), (text[start:end], True)]
            position = end
        return [piece for piece in (*pieces, (text[position:], False)) if piece[0]]

    def snippet(self, description: str, body: str) -> Pieces:
        """The earliest stretch with the most different matches. The description is a good one, if it has any."""
        text = f"{description} {body}".strip() if self._matches(description) or not self._matches(body) else body
        matches = self._matches(text)

        def variety(start: int) -> int:
            return len({number for begin, end, number in matches if start <= begin and end <= start + LENGTH - _LEAD})

        best = max((begin for begin, _, _ in matches), key=variety, default=0)
        start = 0 if best <= _LEAD else text.find(" ", best - _LEAD, best) + 1 or best
        end = start + LENGTH
        if end < len(text):
            end = max(text.rfind(" ", start, end), end - _LEAD)
        return self.mark(f"{'… ' * (start > 0)}{text[start:end]}{' …' * (end < len(text))}")


def _beginning(stem: str) -> str:
    """A stem is the start of its words, but for accents and its last letter (cities, city: citi)."""
    letters = stem[: max(len(stem) - 1, 2)][:6]
    first, *rest = (f"[{each}{_ACCENTED}]" if "a" <= each <= "z" else re.escape(each) for each in letters)
    # The look behind comes second, so that the search can skip to the first letter.
    at_word_start = f"(?<![a-z0-9{_ACCENTED}].)" if stem.isascii() else ""
    return "".join([first, at_word_start, *rest])
