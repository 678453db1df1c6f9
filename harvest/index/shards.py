"""The files of one static build, which search-engine.js reads.

Four tables are sorted by their keys and cut into small files, so that a query loads only a few of them:

words      a spelling: how many passages have it, and its terms. So the browser needs no stemmer.
terms      for each page: the step from the last page, its fields and level, the count in its body, the body's size and
           the number of passages. For each of those: its place, its fields, the count in its text and the text's size.
positions  the steps between the places of a stem, which only a phrase needs
names      for each page: its number, its level, and the places of the passages
"""

import math
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import partial
from hashlib import blake2b
from itertools import chain, product
from operator import sub
from os.path import commonprefix
from pathlib import Path
from typing import Any

import orjson

from harvest.extract.stems import MAX_WORD_LENGTH
from harvest.formats.templating import asset
from harvest.index import (
    indexed,
    names,
    queries,
    ranking,
    results,
    scoring,
    searching,
    snippets,
    spelling,
    terms,
    words,
)
from harvest.index.indexed import Fields, fields_of
from harvest.index.passages import Page
from harvest.index.schema import PAGE_FIELDS, PASSAGE_FIELDS
from harvest.index.terms import Terms, composed, spellings
from harvest.recognise.repeats import Boilerplate

_PASSAGES_IN_A_FILE = 8
_FILE_SIZES = {"words": 16_000, "terms": 24_000, "positions": 24_000, "names": 12_000}
# A position is a page's number, a row of that page, and a word's place in the row.
_PAGE_BITS, _ROW_BITS = 32, 12
_SIZE_STEPS = 4  # for each doubling
# A small site shows few endings, so the stemmer is also tried on made-up words.
_MADE_UP_STEMS, _LETTERS_OF_ENDINGS, _LETTERS_TRIED, _MAX_ENDINGS = ("bak", "karatak"), "adegilnorsty", 12, 300
# The browser takes its weights, limits and patterns from these modules.
_SHARED = (indexed, names, queries, ranking, results, scoring, searching, snippets, spelling, terms, words)


class ShardWriter:
    def __init__(self, folder: Path, stemmer: str) -> None:
        folder.mkdir()
        self._folder, self._analyzer, self._digest = folder, terms.analyzer(stemmer), blake2b(digest_size=8)
        self.pages = self._passages = 0
        self._postings: defaultdict[str, array[int]] = defaultdict(partial(array, "I"))
        self._last_page: dict[str, int] = {}
        self._positions: defaultdict[str, array[int]] = defaultdict(partial(array, "Q"))
        self._names: defaultdict[str, list[list[int]]] = defaultdict(list)
        self._spellings: Counter[str] = Counter()
        self._accented: set[str] = set()
        self._sizes: Counter[str] = Counter()

    def add(self, page: Page) -> None:
        whole, passages = fields_of(page, self._analyzer)
        self._add_postings(whole, passages, page.inlinks_level)
        self._add_positions(whole, passages)
        places: dict[str, list[int]] = {name: [self.pages, page.inlinks_level] for name in whole.names}
        for place, fields in enumerate(passages):
            for name in fields.names:
                places[name].append(place)
        for name, entry in places.items():
            self._names[name].append(entry)
        for fields in (whole, *passages):
            self._spellings.update({*fields.spellings.split()})
        rows = [(each.heading, each.anchor, each.text) for each in page.passages]
        for text in (page.title, page.description, page.keywords, page.margins, *chain.from_iterable(rows)):
            if not text.isascii():
                self._accented.update(chunk for chunk in text.split() if not chunk.isascii())
        for number, start in enumerate(range(0, len(rows), _PASSAGES_IN_A_FILE)):
            content = [page.url, page.title, page.description, rows[start : start + _PASSAGES_IN_A_FILE]]
            self._write(f"page-{self.pages}-{number}.json", orjson.dumps(content))
        self.pages += 1
        self._passages += len(passages)

    def _add_postings(self, whole: Fields, passages: list[Fields], level: int) -> None:
        inside: defaultdict[str, list[int]] = defaultdict(list)
        for place, fields in enumerate(passages):
            counts, size, marks = self._counted(fields, PASSAGE_FIELDS, "text")
            heading = _terms_of(fields.rows["heading"])
            self._sizes["heading"] += len(heading)
            for term in heading:
                marks[term] |= len(heading) << len(PASSAGE_FIELDS)
            for term, count in counts.items():
                inside[term] += place, marks.get(term, 0), count, size
        counts, size, marks = self._counted(whole, PAGE_FIELDS, "body")
        page, level_bits = self.pages, level << len(PAGE_FIELDS)
        for term, count in counts.items():
            own = inside.get(term, ())
            step, self._last_page[term] = page - self._last_page.get(term, 0), page
            self._postings[term].extend((step, marks.get(term, 0) | level_bits, count, size, len(own) // 4, *own))

    def _counted(self, fields: Fields, order: tuple[str, ...], main: str) -> tuple[Counter[str], int, dict[str, int]]:
        """Each term's count in the main field, that field's size, and a bit for each other field that has the term."""
        counts, marks = Counter(found := _terms_of(fields.rows[main])), {}  # type: ignore[var-annotated]
        self._sizes[main] += len(found)
        for bit, name in enumerate(order):
            for term in {*_terms_of(fields.rows[name])} if name != main else ():
                marks[term] = marks.get(term, 0) | 1 << bit
                counts.setdefault(term, 0)
        return counts, round(_SIZE_STEPS * math.log2(len(found) or 1)), marks

    def _add_positions(self, whole: Fields, passages: list[Fields]) -> None:
        """The rows are the title, the description, the keywords, each passage and the margins."""
        rows = [*whole.rows["title"], *whole.rows["meta"], *(each.rows["text"][0] for each in passages)]
        positions = self._positions
        for number, row in enumerate([*rows, whole.rows["body"][1]]):
            for position, stem in enumerate(row.stems.split(), (self.pages << _PAGE_BITS) + (number << _ROW_BITS)):
                positions[stem].append(position)

    def finish(self, boilerplate: Boilerplate, root: str) -> str:
        """Returns the digest of all files. `root` is the site's URL, relative to the search's own."""
        stems = {each: {self._analyzer.term_of(each)} for each in self._spellings}
        for chunk in self._accented:
            for spelled, stem in zip(spellings(chunk), self._analyzer.stems(chunk), strict=False):
                stems.setdefault(spelled, set()).add(stem)
        # The words of links and ids have no spellings, and are known by their terms.
        known = set().union(*stems.values())
        stems |= {term: {term} for term in self._postings if term not in known and term not in stems and term.isalnum()}
        tables = {
            "words": self._table("words", stems, lambda key: [self._spellings[key], *sorted(stems[key])]),
            "terms": self._table("terms", self._postings, lambda key: self._postings[key].tolist()),
            "positions": self._table("positions", self._positions, lambda key: _steps(self._positions[key])),
            "names": self._table("names", self._names, self._names.__getitem__),
        }
        repeated = " ".join(self._analyzer.terms(composed(text)).stems for text in boilerplate.texts)
        candidates = {*terms.english_stop_words(), *self._spellings, *self._accented}
        about = {
            "root": root,
            "siteName": next((composed(name) for name, _ in boilerplate.site_names.most_common(1)), ""),
            "pages": self.pages,
            "entries": self.pages + self._passages,
            "sizes": self._sizes,
            "tables": tables,
            "layout": [_PASSAGES_IN_A_FILE, _PAGE_BITS, _ROW_BITS, _SIZE_STEPS, PAGE_FIELDS, PASSAGE_FIELDS],
            "boilerplate": sorted({*repeated.split()}),
            "stopWords": sorted(
                {" ".join(spellings(each)) for each in candidates if self._analyzer.is_stop_word(each)}
            ),
            "endings": self._endings(stems),
            "letters": _special_letters(),
            "maxWordLength": MAX_WORD_LENGTH,
            "shared": {module.__name__.rpartition(".")[2]: _constants(module) for module in _SHARED},
        }
        self._write("about.json", orjson.dumps(about, default=list, option=orjson.OPT_SORT_KEYS))
        for name in ("engine", "words"):
            self._write(f"search-{name}.js", asset(f"search-{name}.js").encode())
        return self._digest.hexdigest()

    def _endings(self, stems: dict[str, set[str]]) -> list[tuple[str, str]]:
        """What the stemmer puts in the place of an ending, so that a form which the site lacks finds its stem."""
        plain = sorted((each for each in stems if each.isalpha()), key=lambda each: (-self._spellings[each], each))
        letters = sorted({*_LETTERS_OF_ENDINGS, *dict(Counter("".join(plain[:1000])).most_common(_LETTERS_TRIED))})
        short = ["".join(each) for length in (1, 2, 3) for each in product(letters, repeat=length)]
        tried = [word + ending for word in (*_MADE_UP_STEMS, *plain[:1]) for ending in short]
        pairs = [(word, stem) for word in plain for stem in sorted(stems[word])]
        pairs += zip(tried, self._analyzer.stems(" ".join(tried)), strict=False)
        counts = Counter(
            (word[(same := _common_length(word, stem)) :], stem[same:]) for word, stem in pairs if word != stem
        )
        return sorted(pair for pair, _ in counts.most_common(_MAX_ENDINGS) if pair[0])

    def _table(self, name: str, keys: Iterable[str], value_of: Any) -> list[str]:
        """Returns a key for each file, which is above all those of the file before and above none of its own."""
        starts, rows, size, last = [""], [], 0, ""  # type: ignore[var-annotated]
        # This is the order in which JavaScript compares strings.
        for key in sorted(keys, key=lambda key: key.encode("utf-16-be")):
            row = orjson.dumps([key, value_of(key)])
            if rows and size + len(row) > _FILE_SIZES[name]:
                self._write(f"{name}-{len(starts) - 1}.json", b"[%b]" % b",".join(rows))
                starts.append(key[: _common_length(last, key) + 1])
                rows, size = [], 0
            rows.append(row)
            size, last = size + len(row), key
        self._write(f"{name}-{len(starts) - 1}.json", b"[%b]" % b",".join(rows))
        return starts

    def _write(self, name: str, content: bytes) -> None:
        self._digest.update(name.encode() + content)
        (self._folder / name).write_bytes(content)


def _terms_of(rows: list[Terms]) -> list[str]:
    return " ".join([f"{row.stems} {row.variants}" for row in rows]).split()


def _common_length(one: str, other: str) -> int:
    return len(commonprefix((one, other)))  # noqa: RUF071


def _steps(positions: "array[int]") -> list[int]:
    return [*map(sub, positions, chain([0], positions))]


def _special_letters() -> dict[str, str]:
    """Those such as ß and ø, which are folded to more than Unicode's decomposition gives."""
    letters = (each for each in map(chr, chain(range(0x80, 0x2E00), range(0xA640, 0xAC00))) if each.isalnum())
    kept = [each for each in letters if each == terms.without_accents(unicodedata.normalize("NFKC", each).lower())]
    return {each: folded for each in kept if (folded := "".join(spellings(each))) not in {each, ""}}


def _constants(module: object) -> dict[str, Any]:
    values = {
        name.lstrip("_"): getattr(value, "pattern", value) for name, value in vars(module).items() if name.isupper()
    }
    return {name: value for name, value in values.items() if isinstance(value, int | float | str | tuple | dict)}
