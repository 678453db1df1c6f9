"""Answering queries."""

from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import orjson
from tantivy import Index, Query, Searcher

from harvest.errors import ConfigError
from harvest.index.layout import FOLDER_NAME, SCHEMA, analyzer, index_errors, read_about
from harvest.index.queries import Clause, build_query, parse_query
from harvest.index.snippets import Highlighter, Pieces

MAX_QUERY_LENGTH = 500

_MIN_TYPO_LENGTH = 4
_MAX_TYPOS = 4


@dataclass
class Match:
    url: str
    title: Pieces
    snippet: Pieces
    score: float

    def as_json(self) -> dict[str, Any]:
        title, snippet = ("".join(text for text, _ in pieces) for pieces in (self.title, self.snippet))
        return {"url": self.url, "title": title, "snippet": snippet, "score": round(self.score, 3)}


@dataclass
class Answer:
    total: int = 0
    matches: list[Match] = field(default_factory=list)
    corrected: str | None = None  # the query that was searched in the place of one that found nothing


class SiteIndex:
    """Each search reads the latest commit."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FOLDER_NAME
        self._stamp: tuple[int, int] | None = None
        self._refresh()

    def _refresh(self) -> None:
        missing = ConfigError(f"{self._path.parent} has no index; make one with: harvest index {self._path.parent}")
        with index_errors(self._path):
            try:
                status = (self._path / "meta.json").stat()
            except (FileNotFoundError, NotADirectoryError):
                raise missing from None
            if (stamp := (status.st_ino, status.st_mtime_ns)) != self._stamp:
                index = Index.open(str(self._path))
                index.config_reader("manual")
                searcher = index.searcher()
                if not (about := read_about(searcher, index.schema, self._path)):
                    raise missing
                self._current: tuple[Searcher, str] = searcher, about["stemmer"]
                self._stamp = stamp

    def search(self, text: str, limit: int = 10, offset: int = 0) -> Answer:
        if len(text) > MAX_QUERY_LENGTH:
            raise ConfigError(f"the query is longer than {MAX_QUERY_LENGTH} characters")
        self._refresh()
        searcher, stemmer = self._current
        clauses = parse_query(text)
        with index_errors(self._path):
            answer = _answer(searcher, stemmer, clauses, limit, offset)
            if not answer.total and (mended := _without_typos(searcher, stemmer, clauses)) != clauses:
                answer = _answer(searcher, stemmer, mended, limit, offset)
                answer.corrected = " ".join(map(str, mended)) if answer.total else None
        return answer


def _answer(searcher: Searcher, stemmer: str, clauses: list[Clause], limit: int, offset: int) -> Answer:
    result = searcher.search(build_query(clauses, stemmer), limit, offset=offset, weight_by_field="weight")
    highlighter = Highlighter([clause.text for clause in clauses if not clause.is_excluded], stemmer)
    answer = Answer(result.count)  # type: ignore[attr-defined]
    for score, address in result.hits:
        entry = searcher.doc(address)
        title, description, body = orjson.loads(entry["shown"][0])
        answer.matches.append(
            Match(entry["url"][0], highlighter.mark(title), highlighter.snippet(description, body), score)
        )
    return answer


def _without_typos(searcher: Searcher, stemmer: str, clauses: list[Clause]) -> list[Clause]:
    """The clauses, with each word that no page has replaced by a near one that some page has."""
    mended, tries = [], 0
    for clause in clauses:
        words = analyzer(None).analyze(clause.text)
        respelled = []
        for word in words:
            stem = "".join(analyzer(stemmer).analyze(word))
            is_known = any(searcher.doc_freq(name, stem) for name in ("body", "title", "meta"))
            is_typo = not (is_known or clause.is_excluded or word.isdigit()) and len(word) >= _MIN_TYPO_LENGTH
            tries += is_typo
            respelled.append(_nearest(searcher, word) if is_typo and tries <= _MAX_TYPOS else word)
        is_phrase = clause.is_quoted or len(words) > 1
        mended.append(clause if respelled == words else clause._replace(text=" ".join(respelled), is_quoted=is_phrase))
    return mended


def _nearest(searcher: Searcher, word: str) -> str:
    """tantivy finds the pages with a near word but does not say which word, so it is looked for in them."""
    for distance in range(1, 2 if len(word) < 7 else 3):
        hits = searcher.search(Query.fuzzy_term_query(SCHEMA, "spellings", word, distance), 3, count=False).hits
        texts = (text for _, address in hits for text in orjson.loads(searcher.doc(address)["shown"][0]))
        tokens = " ".join({token for text in texts for token in text.split()})
        alike = {each for each in analyzer(None).analyze(tokens) if abs(len(each) - len(word)) <= distance}
        if close := get_close_matches(word, sorted(alike), n=1):
            return close[0]
    return word
