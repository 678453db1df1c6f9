"""How text becomes the terms of the index."""

import re
import unicodedata
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import regex
from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from harvest.extract.stems import MAX_WORD_LENGTH, parse_stopwords

# These scripts put no space between words, or between a word and its endings. So each character is a term, and a
# word is searched as a phrase. Rust's regex and Python's regex module (V1) read this alike.
_UNSPACED = r"\p{Han}\p{Hangul}\p{Hiragana}\p{Katakana}\p{Thai}ー"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]"
_WORD = rf"[{_UNSPACED}]|{_LETTER}+"

WORD = regex.compile(_WORD, regex.V1)
# Words that are joined by _ or -, as in select_related and e-mail
COMPOUND = regex.compile(rf"(?<!{_LETTER}){_LETTER}++(?:[_-]++{_LETTER}++)+", regex.V1)
# The parts of OrchardPlanner, HTTPServer and sha256
PART = regex.compile(r"\p{Lu}+(?!\p{Ll})|\p{Lu}?\p{Ll}+|\p{N}+")
# Marks the term of a part, so that neither "script" nor -script concerns a page on JavaScript.
PART_MARK = "_"

_SIGNS = r"\-+*/<>=~!@#%^&|?:$"
_SYMBOL = re.compile(
    rf"""(?<![\w+\#]) [a-z]\w*+ (?:\+\+|\#) (?![\w+\#])  # C++
    | (?<![\w{_SIGNS}]) (?:--?|[@$]) [a-z0-9][\w-]*+  # --force
    | [{_SIGNS}]{{2,}}  # ->>
    | ^ [{_SIGNS}] $""",
    re.VERBOSE | re.ASCII,
)
_CHUNKS_REMEMBERED = 100_000


class Terms(NamedTuple):
    """Each is a row of terms with spaces between them."""

    stems: str  # one for each word, in order
    variants: str  # what else the words are found by: parts, joined compounds and symbols
    spellings: str  # without stemming, to complete and to correct words


def composed(text: str) -> str:
    """One spelling for each accented letter, and no lone surrogates, which Rust refuses."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode()).replace("\xad", "")


def _pipeline(*filters: Filter) -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.regex(_WORD))
    for each in (Filter.remove_long(2 * MAX_WORD_LENGTH), Filter.lowercase(), *filters):
        builder = builder.filter(each)
    return builder.build()


# The words of a text, in lower case and without accents
spellings = _pipeline(Filter.ascii_fold()).analyze


def symbols(chunk: str) -> list[str]:
    """What means something else without its punctuation, in a text without spaces."""
    return [each for each in _SYMBOL.findall(chunk.lower()) if len(each) <= MAX_WORD_LENGTH]


def compounds(text: str) -> list[str]:
    """Each with _ between its words."""
    return ["_".join(spellings(each)) for each in COMPOUND.findall(text) if len(each) <= MAX_WORD_LENGTH]


def parts(text: str) -> list[str]:
    split = (PART.findall(word) for word in WORD.findall(text) if len(word) <= MAX_WORD_LENGTH)
    return [part for each in split if len(each) > 1 for part in each if len(part) > 1]


class Analyzer:
    """The terms of one language."""

    def __init__(self, stemmer: str, *, folds_first: bool = False) -> None:
        self._language = "english" if stemmer == "porter" else stemmer
        stem, fold = Filter.stemmer(self._language), Filter.ascii_fold()
        # Other stemmers know their endings by the accents.
        self.stems = _pipeline(*((fold, stem) if folds_first or self._language == "english" else (stem, fold))).analyze
        self.unaccented_stems = _pipeline(fold, stem).analyze
        self._known: dict[str, Terms] = {}

    def terms(self, text: str) -> Terms:
        """Text repeats its words, so what stands between two spaces is analysed once."""
        known = self._known
        if len(known) > _CHUNKS_REMEMBERED:
            known.clear()
        found = [known.get(chunk) or self._chunk_terms(chunk) for chunk in text.split()]
        return Terms(*map(" ".join, zip(*found, strict=True))) if found else Terms("", "", "")

    def _chunk_terms(self, chunk: str) -> Terms:
        stems, spelled, variants = self.stems(chunk), spellings(chunk), []
        if not chunk.isascii():
            variants += sorted(set(self.unaccented_stems(chunk)).difference(stems))
        if not (chunk.isalpha() and chunk[1:].islower()):
            wholes, split = [*symbols(chunk), *compounds(chunk)], " ".join(parts(chunk))
            variants += map(self.term_of, wholes)
            variants += [PART_MARK + stem for stem in self.stems(split)]
            spelled += [*wholes, *spellings(split)]
        terms = Terms(" ".join(stems), " ".join(variants), " ".join(spelled))
        if len(chunk) <= MAX_WORD_LENGTH:
            self._known[chunk] = terms
        return terms

    def term_of(self, spelling: str) -> str:
        """The same for select_related and selectrelated. A symbol is its own term."""
        return spelling if symbols(spelling) else "".join(self.stems(spelling.replace("_", "")))

    def is_stop_word(self, word: str) -> bool:
        if self._language == "english":
            return word.lower().replace("’", "'").strip(",.;:?!()") in _english_stop_words()
        remove = _stop_word_filter(self._language)
        return remove is not None and not remove.analyze(word) and bool(spellings(word))


@cache
def analyzer(stemmer: str, *, folds_first: bool = False) -> Analyzer:
    return Analyzer(stemmer, folds_first=folds_first)


@cache
def _english_stop_words() -> frozenset[str]:
    return parse_stopwords(files("harvest.extract").joinpath("stopwords.txt").read_text("utf-8"))


@cache
def _stop_word_filter(language: str) -> TextAnalyzer | None:
    try:
        return _pipeline(Filter.stopword(language))
    except ValueError:  # tantivy has no list for it
        return None
