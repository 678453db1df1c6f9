"""Text to stems: split, skip stop words, fold to ASCII, stem."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from importlib.resources import files
from itertools import chain
from typing import AnyStr, TypeVar

import regex
from anyascii import anyascii

T = TypeVar("T")

STEMMERS = (
    *("porter", "arabic", "danish", "dutch", "english", "finnish", "french", "german", "hungarian", "italian"),
    *("norwegian", "portuguese", "romanian", "russian", "spanish", "swedish"),
)
MAX_WORD_LENGTH = 64

_WORDS_REMEMBERED = 200_000
# Lower case, and a space for ASCII punctuation, at the speed of C. The rest is done once for each distinct token.
_ROUGH_SPLIT = bytes(b if b > 127 or chr(b).isalnum() or chr(b) in "'_" else 32 for b in range(256)).lower()
_WORD = regex.compile(r"\w+(?:'\w+)*")
_NOT_ASCII_WORD = regex.compile(r"[^a-z0-9_]")
# A step of Porter's leaves a word alone unless it has one of these endings. Trying all rules slows a crawl by a tenth.
_PORTER_ENDINGS = {
    "_step1a": ("s",),
    "_step1b": ("ed", "ing"),
    "_step1c": ("y",),
    "_step2": ("ional", "i", "izer", "ation", "ator", "alism", "ness"),
    "_step3": ("icate", "ative", "alize", "iciti", "ical", "ful", "ness"),
    "_step4": ("al", "nce", "er", "ic", "ble", "nt", "ion", "ou", "ism", "ate", "iti", "ous", "ive", "ize"),
    "_step5b": ("ll",),
}


def parse_stopwords(text: str) -> frozenset[str]:
    """Words apart by white space or commas. # starts a comment, as does | in Snowball's lists."""
    return frozenset(_WORD.findall(_comparable(regex.sub(r"[#|].*", "", text))))


def _comparable(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower().replace("’", "'").replace("\xad", "")


def _stem_function(name: str) -> Callable[[str], str]:
    from nltk.stem import PorterStemmer, SnowballStemmer

    stemmer = PorterStemmer() if name == "porter" else SnowballStemmer(name)
    for step, endings in _PORTER_ENDINGS.items() if name == "porter" else ():
        setattr(stemmer, step, _only_for(endings, getattr(stemmer, step)))
    stem: Callable[[str], str] = stemmer.stem
    return stem


def _only_for(endings: tuple[str, ...], step: Callable[[str], str]) -> Callable[[str], str]:
    return lambda word: step(word) if word.endswith(endings) else word


class Memo(dict[AnyStr, T]):
    """What a function gives for each word, worked out when it is first looked up. It is quicker than lru_cache."""

    def __init__(self, function: Callable[[AnyStr], T]) -> None:
        self._function: Callable[[AnyStr], T] = function

    def __missing__(self, word: AnyStr) -> T:
        if len(self) > _WORDS_REMEMBERED:
            self.clear()
        value = self._function(word)
        if len(word) <= MAX_WORD_LENGTH:
            self[word] = value
        return value


class Stemmer:
    def __init__(self, name: str = "porter", stopwords: Iterable[str] | None = None) -> None:
        self._is_english = name in {"porter", "english"}
        if stopwords is None and self._is_english:
            stopwords = parse_stopwords(files(__package__).joinpath("stopwords.txt").read_text("utf-8"))
        self._stopwords = frozenset(stopwords or ())
        self._name = name
        self._stem: Callable[[str], str] | None = None
        self._known = Memo(self._stem_token)

    def load(self) -> Callable[[str], str]:
        """The function from a word to its stem. It is loaded on first use, as that can take a while."""
        self._stem = self._stem or _stem_function(self._name)
        return self._stem

    def count(self, text: str) -> dict[str, int]:
        """Each stem with its count, most frequent first."""
        tokens = text.encode(errors="replace").translate(_ROUGH_SPLIT).split()
        return dict(Counter(chain.from_iterable(map(self._known.__getitem__, tokens))).most_common())

    def _stem_token(self, token: bytes) -> tuple[str, ...]:
        text, stems = token.decode(), []
        for compound in [text] if token.isalnum() else _WORD.findall(_comparable(text)):
            if compound in self._stopwords:
                continue
            for word in compound.split("'"):
                if word in self._stopwords or len(word) > MAX_WORD_LENGTH:
                    continue
                if self._is_english and not word.isascii():
                    word = _NOT_ASCII_WORD.sub("", anyascii(word).lower())
                if len(word) > 1:
                    stems.append(word if word.isdigit() else self.load()(word))
        return tuple(stems)
