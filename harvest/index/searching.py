"""Answering queries."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from harvest.errors import ConfigError
from harvest.index.directory import META, VECTORS, index_errors, read_commit
from harvest.index.embedding import INSTALL_ADVICE, can_embed
from harvest.index.queries import Clause, parse_query
from harvest.index.ranking import find_passages, missing_words, rank
from harvest.index.results import Results, read_match
from harvest.index.schema import FOLDER_NAME, About, Commit
from harvest.index.scoring import Scoring
from harvest.index.snippets import Highlighter
from harvest.index.terms import symbols
from harvest.index.words import DASHES, DOTS, MAX_WORDS, Vocabulary, Word

if TYPE_CHECKING:
    from harvest.index.meaning import Meaning

logger = logging.getLogger(__name__)

MAX_QUERY_LENGTH = 500


class QueryError(ConfigError):
    """Its message is fit to be shown to a visitor."""


@dataclass
class _Opened:
    commit: Commit
    vocabulary: Vocabulary
    meaning: "Meaning | None"


class SiteIndex:
    """Each search reads the latest commit. Threads may share it."""

    def __init__(self, folder: Path, answers_remembered: int = 0, *, refuses_private: bool = False) -> None:
        """An answer that is remembered is shared, and so must not be changed."""
        self._path = folder / FOLDER_NAME
        self._lock = Lock()
        self._refuses_private = refuses_private
        self._answers_remembered = answers_remembered
        self._open()

    @property
    def about(self) -> About:
        return self._opened.commit.about

    def search(self, text: str, limit: int = 10, offset: int = 0) -> Results:
        if len(text) > MAX_QUERY_LENGTH:
            raise QueryError(f"the query is longer than {MAX_QUERY_LENGTH} characters")
        if len(clauses := parse_query(text)) > MAX_WORDS:
            raise QueryError(f"the query has more than {MAX_WORDS} words")
        with self._lock:
            if self._stamp() != self._opened_stamp:
                self._open()
            answer = self._answer
        if self.about.format < 3 and any(each.scope for each in clauses):
            raise QueryError("in: and lang: need a newer index, which harvest index makes")
        with index_errors(self._path):
            return answer(tuple(clauses), not text[-1:].isspace(), limit, offset)

    def _stamp(self) -> list[tuple[int, int]]:
        stamp = []
        with index_errors(self._path):
            for name in (META, VECTORS):
                with suppress(FileNotFoundError, NotADirectoryError):
                    status = (self._path / name).stat()
                    stamp.append((status.st_ino, status.st_mtime_ns))
        return stamp

    def _open(self) -> None:
        stamp = self._stamp()
        if not (commit := read_commit(self._path)):
            raise ConfigError(f"{self._path.parent} has no index; make one with: harvest index {self._path.parent}")
        if commit.about.has_credentials and self._refuses_private:
            raise ConfigError(
                f"{self._path.parent} holds pages that were read with a secret, and every visitor could read them; "
                "--allow-private serves it all the same"
            )
        self._opened = _Opened(commit, Vocabulary(commit), self._meaning())
        self._answer = lru_cache(self._answers_remembered)(partial(_answer, self._opened))
        self._opened_stamp = stamp

    def _meaning(self) -> "Meaning | None":
        if not (self._path / VECTORS).exists():
            return None
        if not can_embed():
            logger.warning("%s has embeddings, but only its words are searched; %s", self._path, INSTALL_ADVICE)
            return None
        from harvest.index.meaning import Meaning

        with index_errors(self._path):
            return Meaning(self._path)


def _answer(opened: _Opened, clauses: tuple[Clause, ...], completes: bool, limit: int, offset: int) -> Results:
    commit, vocabulary = opened.commit, opened.vocabulary
    words = [_as_meant(each, vocabulary) for each in clauses if not each.scope]
    typed = vocabulary.look_up(words, completes=completes)
    scoring, corrected = _understood(commit, vocabulary, typed, [each for each in clauses if each.scope])
    ranking = rank(commit, scoring, offset + limit)
    if opened.meaning and scoring.wanted:
        opened.meaning.rerank(commit, scoring, ranking)
    shown = ranking.candidates[offset : offset + limit]
    for candidate in shown if vocabulary.has_passages else ():
        if not candidate.passages:
            find_passages(commit, scoring, [candidate])

    answer = Results(ranking.total, corrected=corrected if ranking.total else None)
    answer.excluded = [word.clause.text for word in typed if word.clause.is_excluded]
    highlighter, missing = Highlighter(scoring.scored, vocabulary.analyzer), missing_words(commit, scoring, shown)
    for candidate in shown:
        answer.matches.append(match := read_match(commit, candidate, highlighter))
        match.missing = [*dict.fromkeys(word.label for word in missing.get(candidate.key, ()))]
    return answer


def _as_meant(clause: Clause, vocabulary: Vocabulary) -> Clause:
    """A dash before a number, or before what the site has with that dash, is part of a pasted command line."""
    if clause.is_excluded and not (clause.is_quoted or clause.in_title):
        option = Clause(str(clause))
        if clause.text.isdigit() or any(vocabulary.has(each) for each in symbols(option.text)[:1] if each[0] == "-"):
            return option
    return clause


def _understood(
    commit: Commit, vocabulary: Vocabulary, typed: list[Word], scopes: list[Clause]
) -> tuple[Scoring, str | None]:
    """How to score the words, and the corrected query if there is one."""
    words = vocabulary.taken_apart(typed, at=DOTS)
    scoring = Scoring(commit, vocabulary, words, typed, scopes)
    if all(word.pages for word in words) or commit.count(scoring.named_pages()):
        return scoring, None
    # A short word that the site lacks is often one edit from another. That is meant only if it fits the other words.
    for only_if_sure in (False, True):
        if (mended := vocabulary.corrected(words, only_if_sure=only_if_sure)) == words:
            break
        scoring = Scoring(commit, vocabulary, mended, mended, scopes)
        if only_if_sure or len(mended) == 1 or commit.count(scoring.pages(len(scoring.required))):
            return scoring, " ".join(str(word.clause) for word in mended)
    return Scoring(commit, vocabulary, vocabulary.taken_apart(words, at=DASHES), typed, scopes), None
