"""The order of the pages that match.

Pages are matched and roughly scored as wholes. The best of them are then scored by their passages.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

from tantivy import DocAddress, Occur, Query

from harvest.index.schema import Commit
from harvest.index.scoring import Scoring
from harvest.index.words import Word

# With fewer pages than this, those that lack one more word follow.
FEW = 10
FEW_FOR_A_SENTENCE = 40
RESCORED = 60
# The share of its score that a page keeps for each word of a sentence that it lacks
LACKING_SHARE = 0.8
PAGE_SHARE = 0.5
# What a page's best, second and third passage add to its score
PASSAGE_SHARES = (1.0, 0.1, 0.05)

_PASSAGES_READ = 200


@dataclass
class Candidate:
    address: DocAddress
    key: int
    score: float = 0.0
    lacking: int = 0  # how many of the required words
    passages: list[tuple[float, DocAddress]] = field(default_factory=list)  # the best first


@dataclass
class Ranking:
    total: int = 0
    candidates: list[Candidate] = field(default_factory=list)
    query: Query = field(default_factory=Query.empty_query)  # what the pages that are counted match


def among(commit: Commit, name: str, keys: Iterable[int]) -> tuple[Occur, Query]:
    return Occur.Must, Query.const_score_query(Query.term_set_query(commit.schema, name, list(keys)), 0)


def page_keys(commit: Commit, addresses: list[DocAddress]) -> list[int]:
    """In format 1 a page has no key, so its address serves."""
    if commit.about.format == 1:
        return [each.segment_ord << 32 | each.doc for each in addresses]
    return commit.numbers("page", addresses)


def rank(commit: Commit, scoring: Scoring, count: int) -> Ranking:
    """At least the first `count` pages, if there are so many."""
    ranking = _match(commit, scoring, max(count, RESCORED))
    if commit.about.format == 1:
        return ranking
    best = ranking.candidates[:RESCORED]
    find_passages(commit, scoring, best)
    for each in best:
        each.score += sum(share * score for share, (score, _) in zip(PASSAGE_SHARES, each.passages, strict=False))
    ranking.candidates[: len(best)] = _for_a_sentence(commit, scoring, best) if scoring.is_sentence else _by_words(best)
    level_scores(ranking)
    return ranking


def level_scores(ranking: Ranking) -> None:
    """More than the score decides the order. Yet whoever sorts the results by their scores should not change it."""
    for above, below in pairwise(ranking.candidates):
        below.score = min(below.score, above.score)


def _match(commit: Commit, scoring: Scoring, count: int) -> Ranking:
    """Asks for one word fewer each time, until there are enough pages."""
    ranking, found = Ranking(), {}
    for least in scoring.steps():
        ranking.query = scoring.pages(least)
        # A few more are asked for, as tantivy cuts between equal scores by their places in its files.
        result = commit.searcher.search(ranking.query, count + FEW, weight_by_field="weight")
        keys = page_keys(commit, [address for _, address in result.hits])
        for key, (score, address) in zip(keys, result.hits, strict=True):
            if key not in found:
                found[key] = Candidate(address, key, PAGE_SHARE * score, len(scoring.required) - least)
        ranking.total = result.count  # type: ignore[attr-defined]
        if ranking.total >= (FEW_FOR_A_SENTENCE if scoring.is_sentence else FEW):
            break
    ranking.candidates = _by_words(found.values())
    return ranking


def _by_words(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda each: (each.lacking, -each.score, each.key))


def _for_a_sentence(commit: Commit, scoring: Scoring, candidates: list[Candidate]) -> list[Candidate]:
    """A long page has the words of any sentence somewhere. So only those that have them in one passage come first."""
    complete = among(commit, "of_page", [each.key for each in candidates if not each.lacking])
    together = commit.addresses(Query.boolean_query([complete, (Occur.Must, scoring.full_passages())]), _PASSAGES_READ)
    first = set(commit.numbers("of_page", together))
    for each in candidates:
        each.score *= LACKING_SHARE**each.lacking
    return sorted(candidates, key=lambda each: (each.key not in first, -each.score, each.key))


def find_passages(commit: Commit, scoring: Scoring, candidates: list[Candidate]) -> None:
    """Give each candidate its passages that are among the best of them all."""
    by_key = {each.key: each for each in candidates}
    if not by_key:
        return
    query = scoring.passages(among(commit, "of_page", by_key)[1])
    hits = [hit for hit in commit.searcher.search(query, _PASSAGES_READ, count=False).hits if hit[0] > 0]
    addresses = [address for _, address in hits]
    rows = zip(hits, commit.numbers("of_page", addresses), commit.numbers("place", addresses), strict=True)
    for hit, key, _ in sorted(rows, key=lambda row: (-round(row[0][0], 4), row[2])):
        by_key[key].passages.append(hit)


def missing_words(commit: Commit, scoring: Scoring, candidates: list[Candidate]) -> dict[int, list[Word]]:
    """For the key of each candidate that lacks required words, those words."""
    missing: dict[int, list[Word]] = {each.key: [] for each in candidates if each.lacking}
    for word in scoring.required if missing else ():
        query, at_most = scoring.in_page(word), None
        if commit.about.format > 1:
            query, at_most = Query.boolean_query([among(commit, "page", missing), (Occur.Must, query)]), len(missing)
        having = set(page_keys(commit, commit.addresses(query, at_most)))
        for key in missing.keys() - having:
            missing[key].append(word)
    return missing
