"""Text to stems: split, skip stop words, fold to ASCII, stem."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from importlib.resources import files
from operator import itemgetter

import regex
from anyascii import anyascii

STEMMERS = (
    *("porter", "arabic", "danish", "dutch", "english", "finnish", "french", "german", "hungarian", "italian"),
    *("norwegian", "portuguese", "romanian", "russian", "spanish", "swedish"),
)
MAX_WORD_LENGTH = 64

_WORD = regex.compile(r"\w+(?:'\w+)*")
_NOT_ASCII_WORD = regex.compile(r"[^a-z0-9_]")


def parse_stopwords(text: str) -> frozenset[str]:
    """Words apart by white space or commas. # starts a comment, as does | in Snowball's lists."""
    return frozenset(_WORD.findall(_comparable(regex.sub(r"[#|].*", "", text))))


def _comparable(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower().replace("’", "'").replace("\xad", "")


def _stem_function(name: str) -> Callable[[str], str]:
    # nltk takes a third of a second to import, which only a crawl should pay.
    from nltk.stem import PorterStemmer, SnowballStemmer

    stem: Callable[[str], str] = (PorterStemmer() if name == "porter" else SnowballStemmer(name)).stem
    return stem


class Stemmer:
    def __init__(self, name: str = "porter", stopwords: Iterable[str] | None = None) -> None:
        self._is_english = name in {"porter", "english"}
        if stopwords is None and self._is_english:
            stopwords = parse_stopwords(files(__package__).joinpath("stopwords.txt").read_text("utf-8"))
        self._stopwords = frozenset(stopwords or ())
        self._stem = lru_cache(maxsize=100_000)(_stem_function(name))
        self._stems_of = lru_cache(maxsize=100_000)(self._stem_token)

    def count(self, text: str) -> dict[str, int]:
        """Each stem with its count, most frequent first."""
        counts: dict[str, int] = {}
        stems_of = self._stems_of
        for token, count in Counter(text.split()).items():
            for stem in stems_of(token):
                counts[stem] = counts.get(stem, 0) + count
        return dict(sorted(counts.items(), key=itemgetter(1), reverse=True))

    def _stem_token(self, token: str) -> tuple[str, ...]:
        stems = []
        for compound in _WORD.findall(_comparable(token)):
            if compound in self._stopwords:
                continue
            for word in compound.split("'"):
                if word in self._stopwords or len(word) > MAX_WORD_LENGTH:
                    continue
                if self._is_english and not word.isascii():
                    word = _NOT_ASCII_WORD.sub("", anyascii(word).lower())
                if len(word) > 1:
                    stems.append(self._stem(word))
        return tuple(stems)
