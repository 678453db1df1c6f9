"""Ranking by embeddings as well as by words. This module needs the extra `semantic`."""

from pathlib import Path

from tantivy import DocAddress, Occur, Query

from harvest.index.model import Model
from harvest.index.ranking import FEW, RESCORED, Candidate, Ranking, among, level_scores, page_keys
from harvest.index.schema import Commit
from harvest.index.scoring import Scoring
from harvest.index.vectors import Vectors

# A page without the query's words is a result only with a passage that is this similar to the query.
MIN_COSINE = 0.25
# One word says less, and even nonsense is somewhat similar to something.
MIN_COSINE_OF_ONE_WORD = 0.4
# What a page's best, second and third passage add to its score, by how far they are above that
PASSAGE_SHARES = (1.0, 0.4, 0.2)
# What the best score by words adds
WORDS_SHARE = 0.1

_NEAREST_PASSAGES = 100
_MAX_PAGES = 20


class Meaning:
    def __init__(self, path: Path) -> None:
        self._vectors = Vectors.load(path)
        self._model = Model(self._vectors.model_files(path), threads=1)

    def rerank(self, commit: Commit, scoring: Scoring, ranking: Ranking) -> None:
        """Mix the pages that are similar to the query into the best that have its words."""
        if len(scoring.wanted) == 1 and ranking.total >= FEW:
            return
        similar = self._similar_pages(commit, scoring)
        best, rest = ranking.candidates[:RESCORED], ranking.candidates[RESCORED:]
        ranking.total += len(similar) - len(_matching(commit, ranking.query, similar))
        fixed = {each.key for each in _looked_up(commit, scoring, best)}
        top_score = max((each.score for each in best), default=1.0) or 1.0
        for each in best:
            each.score *= WORDS_SHARE / top_score
            if alike := similar.pop(each.key, None):
                if each.key not in fixed:
                    each.passages = alike.passages
                each.score += alike.score
        mixed = sorted([each for each in best if each.key not in fixed] + [*similar.values()], key=_order)
        rest = [each for each in rest if each.key not in similar]
        ranking.candidates = [*(each for each in best if each.key in fixed), *mixed, *rest]
        level_scores(ranking)

    def _similar_pages(self, commit: Commit, scoring: Scoring) -> dict[int, Candidate]:
        nearest = self._vectors.nearest(self._model.embed(scoring.text), _NEAREST_PASSAGES)
        least = MIN_COSINE if scoring.wanted[1:] else MIN_COSINE_OF_ONE_WORD
        cosines = {key: cosine for key, cosine in nearest.items() if cosine >= least}
        addresses = commit.addresses(among(commit, "content", cosines)[1])
        passages: dict[int, list[tuple[float, DocAddress]]] = {}
        rows = zip(commit.numbers("content", addresses), commit.numbers("of_page", addresses), addresses, strict=True)
        for content, key, address in sorted(rows, key=lambda row: (-cosines[row[0]], row[1])):
            passages.setdefault(key, []).append((cosines[content] - MIN_COSINE, address))
        addresses = commit.addresses(Query.boolean_query([among(commit, "page", passages), *scoring.constraints()]))
        pages = [
            Candidate(address, key, _score(passages[key]), len(scoring.required), passages[key])
            for key, address in zip(page_keys(commit, addresses), addresses, strict=True)
        ]
        return {each.key: each for each in sorted(pages, key=_order)[:_MAX_PAGES]}


def _looked_up(commit: Commit, scoring: Scoring, best: list[Candidate]) -> list[Candidate]:
    """One word or a name is looked up, not asked about. So its pages stay where their words put them."""
    if len(scoring.wanted) == 1:
        return best
    named = _matching(commit, scoring.named_pages(), {each.key: each for each in best[:FEW]})
    return best[: max((place for place, each in enumerate(best, 1) if each.key in named), default=0)]


def _score(passages: list[tuple[float, DocAddress]]) -> float:
    return sum(share * score for share, (score, _) in zip(PASSAGE_SHARES, passages, strict=False))


def _order(candidate: Candidate) -> tuple[float, int]:
    return -candidate.score, candidate.key


def _matching(commit: Commit, query: Query, pages: dict[int, Candidate]) -> set[int]:
    both = Query.boolean_query([among(commit, "page", pages), (Occur.Must, query)])
    return set(page_keys(commit, commit.addresses(both, len(pages))))
