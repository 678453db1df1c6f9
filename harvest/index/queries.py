"""What a person types, as a query. Nothing is an error: what is no operator is a word."""

import re
from typing import NamedTuple

from tantivy import Occur, Query

from harvest.index.layout import SCHEMA, analyzer, composed

_BOOSTS = {"title": 6.0, "meta": 2.5, "body": 1.0}
_WHOLE_TITLE_BOOST = 4.0
_CLAUSE = re.compile(r'(-(?=[^\s-]))?(title:\s*)?(?:"([^"]*)"|([^\s"]+))', re.IGNORECASE)


class Clause(NamedTuple):
    """A word or a phrase. A word such as pg_dump is a phrase too."""

    text: str
    is_excluded: bool = False
    in_title: bool = False
    is_quoted: bool = False

    def __str__(self) -> str:
        quote = '"' * self.is_quoted
        return f"{'-' * self.is_excluded}{'title:' * self.in_title}{quote}{self.text}{quote}"


def parse_query(text: str) -> list[Clause]:
    text = re.sub("[“”„]", '"', composed(text))
    found = (
        Clause(each[3] or each[4] or "", bool(each[1]), bool(each[2]), not each[4]) for each in _CLAUSE.finditer(text)
    )
    return [clause for clause in found if analyzer(None).analyze(clause.text)]


def build_query(clauses: list[Clause], stemmer: str) -> Query:
    """Every clause must match. Words in the order typed count extra, and most of all as the whole title."""
    parts = [(Occur.MustNot if clause.is_excluded else Occur.Must, _matching(clause, stemmer)) for clause in clauses]
    wanted = [clause.text for clause in clauses if not clause.is_excluded]
    if len(wanted) > 1:
        parts.append((Occur.Should, _matching(Clause(" ".join(wanted), in_title=True), stemmer)))
    whole = Query.term_query(SCHEMA, "whole_title", " ".join(analyzer(None).analyze(" ".join(wanted))), "basic")
    parts.append((Occur.Should, Query.boost_query(whole, _WHOLE_TITLE_BOOST)))
    return Query.boolean_query(parts) if wanted else Query.empty_query()


def _matching(clause: Clause, stemmer: str) -> Query:
    stems = analyzer(stemmer).analyze(clause.text)

    def in_field(name: str) -> Query:
        is_phrase = len(stems) > 1
        query = (
            Query.phrase_query(SCHEMA, name, [*stems])
            if is_phrase
            else Query.term_query(SCHEMA, name, stems[0], "freq")
        )
        # BM25 values a word by its rarity in the field, so one that is common in titles needs the constant too.
        parts = [Query.boost_query(query, _BOOSTS[name]), Query.const_score_query(query, _BOOSTS[name] - 1)]
        return parts[0] if name == "body" else Query.boolean_query([(Occur.Should, part) for part in parts])

    return Query.boolean_query([(Occur.Should, in_field(name)) for name in (["title"] if clause.in_title else _BOOSTS)])
