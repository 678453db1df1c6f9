"""A query's clauses as the terms that one index has for them."""

import math
import re
from dataclasses import dataclass, field
from functools import lru_cache

from tantivy import Occur, Query

from harvest.index import spelling
from harvest.index.queries import Clause
from harvest.index.schema import PAGE_FIELDS, Commit
from harvest.index.terms import PART_MARK, analyzer, compounds, parts, spellings, symbols

MAX_WORDS = 50
# Where words are taken apart
DOTS = r"[^\w-]+"
DASHES = r"[_-]+"

# What is never corrected: an option, or a code with a digit or a sign
CODE = re.compile(r"^-|[0-9%@$^~<>{}]")

_MAX_COMPLETIONS = 30
_MAX_COMPLETED_PASSAGES = 20_000
_BEGINNINGS_REMEMBERED = 2000
_MAX_TYPOS = 4
_PUNCTUATION = "()[]{},.;'`"
_POSSESSIVE = re.compile(r"(?<=\w)['’]s$")
_IDENTIFIER_SIGN = re.compile("_|[a-z][A-Z]")
_MIN_LENGTH_OF_SURE_TYPO = 6


@dataclass
class Word:
    clause: Clause
    forms: list[tuple[str, ...]]  # a term or a phrase each, any of which is the word
    relatives: list[str] = field(default_factory=list)  # the terms of longer words that begin with it or contain it
    beginning: str = ""  # its spelling, if it may be half typed
    pages: int = 0  # about how many have it
    is_half_typed: bool = False  # the site has longer words that begin so, but not this one
    is_stop_word: bool = False
    is_on_every_page: bool = False
    rarity: float = 0.0

    @property
    def label(self) -> str:
        """As it was typed, without the punctuation of the sentence."""
        return self.clause.text.rstrip("?!,;.") or self.clause.text


def _may_be_short(word: Word) -> bool:
    return len(word.clause.text) >= spelling.MIN_LENGTH and not (word.is_stop_word or word.is_on_every_page)


def any_of(queries: list[Query]) -> Query:
    return queries[0] if len(queries) == 1 else Query.boolean_query([(Occur.Should, each) for each in queries])


class Vocabulary:
    def __init__(self, commit: Commit) -> None:
        self._commit = commit
        self.has_passages = commit.about.format > 1
        self.analyzer = analyzer(commit.about.stemmer, commit.about.format)
        self.fields = PAGE_FIELDS if self.has_passages else ("title", "meta", "body")
        self._completions = lru_cache(_BEGINNINGS_REMEMBERED)(self._read_completions)
        self._boilerplate = frozenset(commit.about.boilerplate_stems)

    def look_up(self, clauses: list[Clause], *, completes: bool) -> list[Word]:
        """With `completes`, the last word may be half typed."""
        words = [self._word(each, completes and each is clauses[-1]) for each in clauses]
        # An earlier word that no page has may be short for one, as in "virt host".
        return [
            self._word(word.clause, completes=True) if not word.pages and _may_be_short(word) else word
            for word in words[:-1]
        ] + words[-1:]

    def has(self, term: str) -> bool:
        return self._pages_with((term,)) > 0

    def taken_apart(self, words: list[Word], at: str) -> list[Word]:
        """With the parts in the place of each word such as Cart.add that no page has whole."""
        result = []
        for word in words:
            is_kept = word.pages or word.is_stop_word or word.clause.is_strict
            pieces = [] if is_kept else [*filter(spellings, re.split(at, word.clause.text))]
            result += self.look_up([*map(Clause, pieces)], completes=bool(word.beginning)) if pieces[1:] else [word]
        return result if len(result) <= MAX_WORDS else words

    def corrected(self, words: list[Word], *, only_if_sure: bool) -> list[Word]:
        """With a near word in the place of each that no page has."""
        typos = [word for word in words if not (word.pages or word.clause.is_excluded or word.is_on_every_page)]
        mended = {id(word): self._respelled(word, only_if_sure) for word in typos[:_MAX_TYPOS] if not word.is_stop_word}
        return [mended.get(id(word), word) for word in words]

    def form_query(self, name: str, form: tuple[str, ...]) -> Query:
        if len(form) > 1:
            return Query.phrase_query(self._commit.schema, name, [*form])
        return Query.term_query(self._commit.schema, name, form[0], "freq")

    def _word(self, clause: Clause, completes: bool) -> Word:
        text = clause.text.strip(_PUNCTUATION) or clause.text
        completes = completes and not clause.is_strict
        stems = tuple(self.analyzer.stems(text))
        signs = symbols(text) if self.has_passages else []
        if signs and (not stems or signs == [text.lower()]):
            word = self._found(Word(clause, [(signs[0],)], beginning=signs[0] * completes))
            word.is_stop_word = len(signs[0]) == 1 and not clause.is_strict
            # Where no page has the option --force, the word may still help. C is no help for C++.
            if word.pages or not stems or text[0].isalnum():
                return word
        text = text if clause.is_strict else _POSSESSIVE.sub("", text)
        word = Word(clause, [tuple(each(text)) for each in (self.analyzer.stems, self.analyzer.unaccented_stems)])
        return self._found(word) if clause.is_strict else self._loose_word(word, text, completes)

    def _loose_word(self, word: Word, text: str, completes: bool) -> Word:
        """Outside quotes, a word is also found joined, taken apart, and as a part of others."""
        stems, spelled = word.forms[0], "_".join(spellings(text))
        word.is_stop_word = self.analyzer.is_stop_word(word.clause.text)
        word.is_on_every_page = len(stems) == 1 and stems[0] in self._boilerplate
        if len(stems) == 1 or compounds(text) == [spelled]:
            word.forms.append((term := self.analyzer.term_of(spelled),))
            word.relatives = [PART_MARK + term] if self._pages_with((PART_MARK + term,)) else []
            word.beginning = (spelled + "_" * text.endswith("_")) * completes
        elif completes:
            word.beginning = text.lower()
        word = self._found(word, is_identifier=bool(_IDENTIFIER_SIGN.search(text)))
        if not word.pages and len(stems) == 1 and parts(text)[1:]:
            word.forms = [tuple(self.analyzer.stems(" ".join(parts(text))))]
            word = self._found(word)
        return word

    def _found(self, word: Word, *, is_identifier: bool = False) -> Word:
        """With the completions, and only those forms that some page has."""
        completions = self._completions(word.beginning) if word.beginning else ()
        word.is_half_typed = bool(completions) and not self._commit.searcher.doc_freq("spellings", word.beginning)
        # DatabaseEr is not a form of "database", whatever the stemmer makes of it.
        forms = [] if word.is_half_typed and is_identifier else dict.fromkeys(filter(None, word.forms))
        count = self._most_pages_with if word.clause.is_strict else self._pages_with
        counts = {form: count(form) for form in forms}
        word.forms = [form for form in counts if counts[form]]
        word.relatives += [term for term in completions if term and (term,) not in word.forms]
        word.pages = max(counts.values(), default=0)
        if word.relatives and not word.forms:
            word.pages = max(self._pages_with((word.relatives[0],)), 1)
        word.rarity = math.log(1 + (self._commit.about.pages + 1) / (word.pages + 0.5))
        return word

    def _read_completions(self, beginning: str) -> tuple[str, ...]:
        """The terms of the most frequent words that begin so. On a large site, very common ones leave less room."""
        terms, room = [], _MAX_COMPLETED_PASSAGES
        own = self.analyzer.term_of(beginning)
        for spelled, count in self._commit.searcher.terms_with_prefix("spellings", beginning, limit=_MAX_COMPLETIONS):
            if spelled != beginning and room > 0 and not self.analyzer.is_stop_word(spelled):
                terms.append(term := self.analyzer.term_of(spelled))
                room -= count * (term != own)
        return tuple(dict.fromkeys(terms))

    def _most_pages_with(self, form: tuple[str, ...]) -> int:
        """Counting a phrase takes as long as searching for it."""
        return min(self._pages_with((term,)) for term in form)

    def _pages_with(self, form: tuple[str, ...]) -> int:
        if len(form) == 1:
            return max(self._commit.searcher.doc_freq(name, form[0]) for name in self.fields)
        return self._commit.count(any_of([self.form_query(name, form) for name in self.fields]))

    def _respelled(self, word: Word, only_if_sure: bool) -> Word:
        text = word.clause.text
        if CODE.search(text):
            return word
        typed = compounds(text) if compounds(text) == ["_".join(spellings(text))] else spellings(text)
        meant = [self._meant(each, only_if_sure) for each in typed[:MAX_WORDS]]
        if meant == typed[:MAX_WORDS]:
            return word
        is_phrase = word.clause.is_quoted or len(meant) > 1
        return self._word(word.clause._replace(text=" ".join(meant), is_quoted=is_phrase), completes=False)

    def _meant(self, typed: str, only_if_sure: bool) -> str:
        shortest = _MIN_LENGTH_OF_SURE_TYPO if only_if_sure else spelling.MIN_LENGTH
        if len(typed) < shortest or typed.isdigit() or self._pages_with((self.analyzer.term_of(typed),)):
            return typed
        near = spelling.one_edit_away(self._commit, typed, only_likely=only_if_sure)
        if near or only_if_sure:
            return near or typed
        return spelling.further_away(self._commit, typed) or spelling.half_typed(self._commit, typed) or typed
