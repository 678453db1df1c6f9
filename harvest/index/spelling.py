"""The word that a typo stands for."""

from collections.abc import Iterator
from difflib import get_close_matches
from string import ascii_lowercase

import orjson
from tantivy import Query

from harvest.index.schema import Commit
from harvest.index.terms import compounds, spellings

MIN_LENGTH = 4
MIN_LENGTH_FOR_TWO_EDITS = 7

# How likely one particular slip is. A wrong or an added letter is any one of the alphabet, and so less likely.
_OMISSION, _TRANSPOSITION, _OTHER_LETTER = 1.0, 0.5, 0.02
_IN_FIRST_LETTER = 0.1
_DOCUMENTS_READ = 3


def one_edit_away(commit: Commit, typo: str, *, only_likely: bool = False) -> str | None:
    """The likeliest word, by how often the site uses it and how easily it becomes the typo."""
    likelihoods = {}
    for word, chance in dict(sorted(_edits(typo))).items():
        if not (only_likely and chance == _OTHER_LETTER) and (count := commit.searcher.doc_freq("spellings", word)):
            likelihoods[word] = count * chance * (1 if word[0] == typo[0] else _IN_FIRST_LETTER)
    return max(sorted(likelihoods), key=likelihoods.__getitem__, default=None)


def half_typed(commit: Commit, typo: str) -> str | None:
    """The most frequent word that begins so, but for two letters that have changed places."""
    beginnings = [word for word, chance in _edits(typo) if chance == _TRANSPOSITION and word[0] == typo[0]]
    found = [each for word in beginnings for each in commit.searcher.terms_with_prefix("spellings", word, limit=1)]
    return max(found, key=lambda each: each[1])[0] if found else None


def _edits(typo: str) -> Iterator[tuple[str, float]]:
    letters = {*ascii_lowercase, *typo}
    for place in range(len(typo) + 1):
        before, after = typo[:place], typo[place:]
        yield from ((before + letter + after, _OMISSION) for letter in letters)
        if after:
            yield from ((before + letter + after[1:], _OTHER_LETTER) for letter in ("", *letters))
        if len(after) > 1:
            yield before + after[1] + after[0] + after[2:], _TRANSPOSITION


def further_away(commit: Commit, typo: str) -> str | None:
    """A word within two edits, or within one that needs a letter from beyond a to z.

    tantivy finds the documents with such a word but does not say which word, so it is looked for in them.
    """
    distance = 2 if len(typo) >= MIN_LENGTH_FOR_TWO_EDITS else 1
    if distance == 1 and typo.isascii():
        return None
    near = Query.fuzzy_term_query(commit.schema, "spellings", typo, distance)
    hits = commit.searcher.search(near, _DOCUMENTS_READ, count=False).hits
    texts = (text for _, address in hits for text in orjson.loads(commit.searcher.doc(address)["shown"][0]))
    chunks = " ".join({chunk for text in texts for chunk in text.split()})
    alike = {each for each in (*spellings(chunks), *compounds(chunks)) if abs(len(each) - len(typo)) <= distance}
    close = get_close_matches(typo, sorted(alike), cutoff=0.7)
    return max(close, key=lambda word: commit.searcher.doc_freq("spellings", word), default=None)
