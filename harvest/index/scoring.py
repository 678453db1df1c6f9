"""The tantivy queries that match and score pages and passages."""

import re
from typing import NamedTuple

from tantivy import Occur, Query

from harvest.index import names
from harvest.index.queries import Clause
from harvest.index.schema import Commit
from harvest.index.words import Vocabulary, Word, any_of


class Weight(NamedTuple):
    presence: float  # times the word's rarity, for being in the field at all
    frequency: float  # times its BM25 score there
    relative: float  # as `presence`, for a longer word that begins with it or contains it


PAGE_WEIGHTS = {
    "title": Weight(4.0, 0.0, 3.0),
    "meta": Weight(2.0, 0.0, 1.5),
    "headings": Weight(0.7, 0.0, 0.5),
    "links": Weight(0.7, 0.0, 0.5),
    "body": Weight(0.0, 3.3, 0.3),
}
PASSAGE_WEIGHTS = {
    "heading": Weight(0.5, 0.7, 0.5),
    "context": Weight(0.6, 0.0, 0.5),
    "passage_links": Weight(0.4, 0.0, 0.3),
    "text": Weight(0.0, 0.9, 0.3),
}
# The share that a word scores with in a longer one: if the site has the word itself, and if it has not
RELATIVE_SHARE = 0.3
ONLY_RELATIVE_SHARE = 1.5
# Each times the rarity of the query's words
NAME_WEIGHTS = {
    names.AS_WRITTEN: 3.0,
    names.SPELLED: 4.5,
    names.STEMMED: 2.0,
    names.LINK_TEXT: 1.5,
    names.TITLE: 4.0,
    names.LITERAL: 16.0,
}
NAME_BEGINNING_WEIGHTS = {names.AS_WRITTEN: 3.0, names.SPELLED: 5.0, names.TITLE: 3.0}
WORD_ORDER_WEIGHT = 0.3

# What is no part of the name in add() and HEAD~1
CALL = re.compile(r"\(\)$|(?<=[~^])[0-9]+$")
# Such code has nothing to do with a page that is called by its letters alone.
SIGNED = re.compile(r"^[%@^$<]")

_OWN_TEXT = ("title", "meta", "body")
_MIN_NAME_BEGINNING = 3
_NAMES_READ = 200
_MAX_NAME_COMPLETIONS = 20
_MIN_SENTENCE_WORDS = 3
_MAX_STEPS = 8


class Scoring:
    """The queries for one list of words."""

    def __init__(
        self, commit: Commit, vocabulary: Vocabulary, words: list[Word], typed: list[Word], scopes: list[Clause]
    ) -> None:
        """`typed` are the words before any was taken apart."""
        self.text = " ".join(word.clause.text for word in typed if not word.clause.is_excluded)
        self._commit, self._vocabulary = commit, vocabulary
        self.words, self._scopes = words, scopes
        self.wanted = [word for word in words if not word.clause.is_excluded]
        self._strict = [word for word in self.wanted if word.clause.is_strict]
        loose = [word for word in self.wanted if not word.clause.is_strict]
        telling = [word for word in loose if not word.is_stop_word]
        # Stop words, and words that the site has on every page, are required only where there are no others.
        self.required = [word for word in telling if not word.is_on_every_page]
        if not (self.required or self._strict):
            self.required = [word for word in telling if word.pages] or telling or loose
        self._optional = [word for word in telling if word not in self.required]
        self.scored = [word for word in self.wanted if not word.is_stop_word or word in self.required]
        self.is_sentence = len(self.required) >= _MIN_SENTENCE_WORDS and len(telling) < len(loose)
        self._rarity = sum(word.rarity for word in self.scored if word.pages) or 1.0
        self._names = self._name_scores() if vocabulary.has_passages and self.wanted else {}
        self._in_page = {id(word): self._page_query(word) for word in words}

    def in_page(self, word: Word) -> Query:
        return self._in_page[id(word)]

    def constraints(self) -> list[tuple[Occur, Query]]:
        strict = [word for word in self.words if word.clause.is_strict]
        found = [(Occur.MustNot if word.clause.is_excluded else Occur.Must, self.in_page(word)) for word in strict]
        # Of several paths or languages, a page needs one.
        for kind, is_excluded in {(each.scope, each.is_excluded) for each in self._scopes}:
            alike = [each.text for each in self._scopes if (each.scope, each.is_excluded) == (kind, is_excluded)]
            query = Query.term_set_query(self._commit.schema, "names", [names.scope_term(kind, each) for each in alike])
            found.append((Occur.MustNot if is_excluded else Occur.Must, Query.const_score_query(query, 0)))
        return found

    def steps(self) -> list[int]:
        """The numbers of required words to ask for, from all of them down."""
        most = sum(word.pages > 0 for word in self.required)
        # Pages that have only a word from the site's menu are the last resort.
        fewest = 0 if self._strict or (self._optional and not most) else 1
        # Each step is a search, so a long query goes down by several words at a time.
        stride = most // _MAX_STEPS + 1
        steps = {len(self.required), *range(most, fewest, -stride), min(fewest, len(self.required))}
        return sorted(steps, reverse=True) if self.wanted else []

    def pages(self, least: int) -> Query:
        """Those with at least so many of the required words, or with a name that the query begins."""
        required = [self.in_page(word) for word in self.required]
        if least == len(required):
            parts = [(Occur.Must, each) for each in required]
        else:
            parts = [(Occur.Must, Query.boolean_query([(Occur.Should, each) for each in required], least))]
        optional = [(Occur.Should, self.in_page(word)) for word in self._optional]
        named = self._named("names")
        if not least:
            return Query.boolean_query([*self.constraints(), *((Occur.Should, q) for q in required + named), *optional])
        loose = any_of([Query.boolean_query(parts + optional), *named])
        return Query.boolean_query([(Occur.Must, loose), *self.constraints()])

    def named_pages(self) -> Query:
        return any_of(self._named("names"))

    def passages(self, within: Query) -> Query:
        """Scores the few passages that match `within`."""
        parts = [each for word in self.scored for each in self._in_fields(word, PASSAGE_WEIGHTS)]
        stems = self._vocabulary.analyzer.stems(self.text)
        if len(self.wanted) > 1 and len(stems) > 1 and not self.is_sentence:
            in_order = self._vocabulary.form_query("text", tuple(stems))
            parts.append(Query.const_score_query(in_order, WORD_ORDER_WEIGHT * self._rarity))
        # A union would score thousands of documents around each of them. In a chain, each part skips to the next.
        for part in parts + self._named("passage_names"):
            within = Query.boolean_query([(Occur.Must, within), (Occur.Should, part)])
        return within

    def full_passages(self) -> Query:
        """Those that have every required word."""
        each_word = (any_of(self._in_fields(word, {"text": PASSAGE_WEIGHTS["text"]})) for word in self.required)
        return Query.boolean_query([(Occur.Must, each) for each in each_word])

    def _page_query(self, word: Word) -> Query:
        fields = ("title",) if word.clause.in_title else _OWN_TEXT if word.clause.is_strict else self._vocabulary.fields
        return any_of(self._in_fields(word, {name: PAGE_WEIGHTS[name] for name in fields}))

    def _in_fields(self, word: Word, weights: dict[str, Weight]) -> list[Query]:
        queries = []
        for name, weight in weights.items():
            presence = weight.presence * word.rarity
            forms = [self._vocabulary.form_query(name, form) for form in word.forms]
            found = [Query.const_score_query(each, presence) for each in forms if presence]
            queries += [Query.disjunction_max_query(found)] if found[1:] else found
            queries += [Query.boost_query(each, weight.frequency / len(forms)) for each in forms if weight.frequency]
            if word.relatives:
                # A set of terms is read to its end, where a single term skips what cannot match.
                relatives = (
                    Query.term_set_query(self._commit.schema, name, word.relatives)
                    if word.relatives[1:]
                    else self._vocabulary.form_query(name, (word.relatives[0],))
                )
                score = _relative_share(word) * weight.relative * word.rarity
                queries.append(Query.const_score_query(relatives, score))
        return queries

    def _name_scores(self) -> dict[str, float]:
        """The name terms that the query is or begins. A beginning counts by the share of the name that is typed."""
        searcher, last = self._commit.searcher, self.words[-1]
        keys = {names.AS_WRITTEN: CALL.sub("", self.text), names.SPELLED: names.spelled(self.text)}
        if last.beginning.endswith("_") and last.is_half_typed:
            keys[names.SPELLED] += " "
        keys[names.LITERAL] = self.text.removesuffix("()")
        # The page of a command is called by the words before its options.
        keys[names.TITLE] = names.spelled(self.text.partition(" -")[0]) if " -" in self.text else keys[names.SPELLED]
        if last.forms or not last.is_half_typed:
            keys[names.STEMMED] = keys[names.LINK_TEXT] = names.stemmed(self.text, self._vocabulary.analyzer)
        scores = {mark + key: NAME_WEIGHTS[mark] for mark, key in keys.items()}
        scores = {term: weight for term, weight in scores.items() if searcher.doc_freq("names", term)}
        if names.LITERAL + self.text in scores and SIGNED.match(self.text):
            return {term: weight for term, weight in scores.items() if term[0] in {names.LITERAL, names.AS_WRITTEN}}
        if last.beginning and len(self.text) >= _MIN_NAME_BEGINNING:
            for mark, weight in NAME_BEGINNING_WEIGHTS.items():
                term = mark + keys[mark]
                scores |= {name: weight * (len(term) / len(name)) ** 2 for name in self._longer_names(term)}
        return scores

    def _longer_names(self, term: str) -> list[str]:
        found = self._commit.searcher.terms_with_prefix("names", term, limit=_NAMES_READ)
        return sorted((name for name, _ in found if name != term), key=len)[:_MAX_NAME_COMPLETIONS]

    def _named(self, field: str) -> list[Query]:
        """One query for each kind of name, so that a page with many names that begin alike counts once."""
        kinds: dict[str, list[Query]] = {}
        for term, weight in self._names.items():
            query = Query.term_query(self._commit.schema, field, term, "basic")
            kinds.setdefault(term[0], []).append(Query.const_score_query(query, weight * self._rarity))
        return [Query.disjunction_max_query(each) for each in kinds.values()]


def _relative_share(word: Word) -> float:
    return RELATIVE_SHARE if word.forms and not word.is_half_typed else ONLY_RELATIVE_SHARE
