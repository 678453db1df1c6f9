"""How text becomes the terms of the index."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from operator import itemgetter
from typing import NamedTuple

import regex
from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from harvest.extract.stems import MAX_WORD_LENGTH, Memo, parse_stopwords
from harvest.index.schema import FORMAT

# These scripts put no space between words, or between a word and its endings. So each character is a term, and a
# word is searched as a phrase. Rust, Python's regex module (V1) and a browser read these patterns alike.
_UNSPACED = r"\p{sc=Han}\p{sc=Hangul}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}ー\p{Emoji_Presentation}"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]"
_WORD = rf"[{_UNSPACED}]|{_LETTER}+"

WORD = regex.compile(_WORD, regex.V1)
# Words that are joined by _ or -, as in select_related and e-mail
COMPOUND = regex.compile(rf"(?<!{_LETTER}){_LETTER}+(?:[_\-]+{_LETTER}+)+", regex.V1)
# The parts of OrchardPlanner, HTTPServer and sha256
PART = regex.compile(r"\p{Lu}+(?!\p{Ll})|\p{Lu}?\p{Ll}+|\p{N}+")
# Marks the term of a part, so that neither "script" nor -script concerns a page on JavaScript.
PART_MARK = "_"

_SIGNS = r"\-+*/<>=~!@#%^&|?:$"
SYMBOL = re.compile(
    r"(?<![\w+#])[a-z]\w*(?:\+\+|#)(?![\w+#])"  # C++
    rf"|(?<![\w{_SIGNS}])(?:--?|[@$])[a-z0-9][\w-]*"  # --force
    rf"|[{_SIGNS}]{{2,}}"  # ->>
    rf"|^(?:[{_SIGNS}]|\.{{2,3}})$",
    re.ASCII,
)
# What a writer may leave out: the vowel points of Arabic and Hebrew, variation selectors, the commas of 10,000,
# and the invisible spaces at which a long name may be broken
OPTIONAL = regex.compile(
    r"[[\p{Mn}&&[\p{scx=Arabic}\p{scx=Hebrew}]]--[\u0300-\u036f]]|[\u0640\p{Variation_Selector}]"
    r"|(?<=(?<![0-9.])[0-9]{1,3})[,'’](?=[0-9]{3}(?![0-9]))|(?<=[!-~])\u200b(?=[!-~])",
    regex.V1,
)
ACCENT = re.compile(r"[\u0300-\u036f]")
_ASCII_WORD = re.compile("[A-Za-z0-9]+")


class Terms(NamedTuple):
    """Each is a row of terms with spaces between them."""

    stems: str  # one for each word, in order
    variants: str  # what else the words are found by: parts, joined compounds and symbols
    spellings: str  # without stemming, to complete and to correct words


_STEMS, _VARIANTS, _SPELLINGS = map(itemgetter, range(3))


def joined(rows: list[Terms]) -> Terms:
    variants = filter(None, map(_VARIANTS, rows))
    return Terms(" ".join(map(_STEMS, rows)), " ".join(variants), " ".join(map(_SPELLINGS, rows)))


def composed(text: str) -> str:
    """One spelling for each accented letter, and no lone surrogates, which Rust refuses."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode()).replace("\xad", "")


def _plain(text: str) -> str:
    if text.isascii() and "," not in text and "'" not in text:
        return text
    return str(OPTIONAL.sub("", unicodedata.normalize("NFKC", text.replace("™", " ")))).replace("İ", "i")


def without_accents(text: str) -> str:
    return unicodedata.normalize("NFC", ACCENT.sub("", unicodedata.normalize("NFD", text)))


def _folded(text: str) -> str:
    text = _plain(text)
    return text if text.isascii() else without_accents(text.lower()).casefold()


def _pipeline(prepare: Callable[[str], str], *filters: Filter) -> Callable[[str], list[str]]:
    # tantivy's tokenizer for patterns takes ten times as long to start as a short text takes to analyse.
    builder = TextAnalyzerBuilder(Tokenizer.whitespace())
    for each in (Filter.remove_long(2 * MAX_WORD_LENGTH), Filter.lowercase(), *filters):
        builder = builder.filter(each)
    analyze = builder.build().analyze

    def terms(text: str) -> list[str]:
        text = prepare(text)
        return analyze(" ".join((_ASCII_WORD if text.isascii() else WORD).findall(text)))

    return terms


# The words of a text, in lower case and without accents
spellings = _pipeline(_folded, Filter.ascii_fold())


def symbols(chunk: str) -> list[str]:
    """What means something else without its punctuation, in a text without spaces."""
    return [] if chunk.isalnum() else [each for each in SYMBOL.findall(chunk.lower()) if len(each) <= MAX_WORD_LENGTH]


def compounds(text: str) -> list[str]:
    """Each with _ between its words."""
    found = COMPOUND.findall(text) if "_" in text or "-" in text else ()
    return ["_".join(spellings(each)) for each in found if len(each) <= MAX_WORD_LENGTH]


def parts(text: str) -> list[str]:
    split = (PART.findall(word) for word in WORD.findall(text) if len(word) <= MAX_WORD_LENGTH)
    return [part for each in split if len(each) > 1 for part in each if len(part) > 1]


class Analyzer:
    """The terms of one language."""

    def __init__(self, stemmer: str, index_format: int = FORMAT) -> None:
        self._language = "english" if stemmer == "porter" else stemmer
        stem, fold = Filter.stemmer(self._language), Filter.ascii_fold()
        # Earlier formats folded only Latin letters.
        plain, folded = (_plain, _folded) if index_format > 2 else (str, str)
        self.unaccented_stems = _pipeline(folded, fold, stem)
        # Other stemmers know their endings by the accents.
        folds_first = index_format == 1 or self._language == "english"
        self.stems = self.unaccented_stems if folds_first else _pipeline(plain, stem, fold)
        self._known = Memo(self._chunk_terms)

    def terms(self, text: str) -> Terms:
        """Text repeats its words, so what stands between two spaces is analysed once."""
        return joined([*map(self._known.__getitem__, text.split())])

    def _chunk_terms(self, chunk: str) -> Terms:
        # Most new chunks are a known word with the punctuation of a sentence.
        word = chunk.lstrip('([“"').rstrip(')]”",.;')
        if word != chunk and word[:1].isalnum() and word[-1].isalnum():
            return self._known[word]
        stems, spelled, variants = self.stems(chunk), spellings(chunk), []
        if not chunk.isascii():
            variants += sorted(set(self.unaccented_stems(chunk)).difference(stems))
        if not (chunk.isalpha() and chunk[1:].islower()):
            wholes, split = [*symbols(chunk), *compounds(chunk)], " ".join(parts(chunk))
            variants += map(self.term_of, wholes)
            variants += [PART_MARK + stem for stem in self.stems(split)]
            spelled += [*wholes, *spellings(split)]
        return Terms(" ".join(stems), " ".join(variants), " ".join(spelled))

    def term_of(self, spelling: str) -> str:
        """The same for select_related and selectrelated. A symbol is its own term."""
        return spelling if symbols(spelling) else "".join(self.stems(spelling.replace("_", "")))

    def is_stop_word(self, word: str) -> bool:
        if self._language == "english":
            return word.lower().replace("’", "'").strip(",.;:?!()") in english_stop_words()
        remove = _stop_word_filter(self._language)
        return remove is not None and not remove(word) and bool(spellings(word))


@cache
def analyzer(stemmer: str, index_format: int = FORMAT) -> Analyzer:
    return Analyzer(stemmer, index_format)


@cache
def english_stop_words() -> frozenset[str]:
    return parse_stopwords(files("harvest.extract").joinpath("stopwords.txt").read_text("utf-8"))


@cache
def _stop_word_filter(language: str) -> Callable[[str], list[str]] | None:
    try:
        return _pipeline(str, Filter.stopword(language))
    except ValueError:  # tantivy has no list for it
        return None
