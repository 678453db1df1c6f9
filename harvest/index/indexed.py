"""A page as tantivy documents, and what is read back from them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import orjson
from tantivy import DocAddress, Document

from harvest.index.names import name_terms, names_of
from harvest.index.passages import Page, Passage
from harvest.index.schema import Commit, key_of
from harvest.index.terms import Analyzer, Terms

_OPENING_LENGTH = 300
_CONTEXT_LENGTH = 300
_EMBEDDED_LENGTH = 700
# tantivy multiplies a score by log2(2 + weight): here by 1.1 for 10 linking pages and 1.3 for 1,000.
_WEIGHT_PER_LEVEL = 0.05
# Pages with equal scores would be in the order of writing. A small weight by the URL fixes their order.
_TIE_BREAK = 0.004


class StoredPassage(NamedTuple):
    heading: str
    anchor: str
    text: str
    context: str = ""  # the page's title

    @property
    def embedded(self) -> str:
        return ". ".join(dict.fromkeys(filter(None, (self.context, self.heading, self.text))))[:_EMBEDDED_LENGTH]


class StoredPage(NamedTuple):
    url: str
    title: str
    description: str
    opening: StoredPassage


def read_stored_page(commit: Commit, address: DocAddress) -> StoredPage:
    entry = commit.searcher.doc(address)
    # In format 1 the text is the whole body, and is the last value.
    title, description, text, heading, anchor = [*orjson.loads(entry["shown"][0]), "", ""][:5]
    return StoredPage(entry["url"][0], title, description, StoredPassage(heading, anchor, text))


def read_stored_passage(commit: Commit, address: DocAddress) -> StoredPassage:
    return StoredPassage(*orjson.loads(commit.searcher.doc(address)["shown"][0]))


def entries(page: Page, version: int, analyzer: Analyzer) -> Iterator[Document]:
    """One for each passage, and one for the page, which holds the terms of them all."""
    key, title = key_of(page.url.encode()), analyzer.terms(page.own_title)
    meta = [*map(analyzer.terms, (page.description, page.keywords))]
    whole, body, names = Document(url=page.url), [], set()
    for place, passage in enumerate(page.passages):
        heading, text = analyzer.terms(passage.heading), analyzer.terms(passage.text)
        own_names = _names(page, passage, place)
        # A name such as shop.Cart.add may stand only in the id.
        links = [*map(analyzer.terms, [*passage.link_texts, *{passage.anchor} & {*own_names}])]
        headings = [] if passage.is_continuation else [heading]
        context = [page.own_title[:_CONTEXT_LENGTH], *passage.parents, passage.heading * passage.is_continuation]
        entry = _passage_entry(page, passage, key, place)
        entry.add_integer("version", version)
        _add_terms(entry, "heading", dict.fromkeys([*headings, title] if place == 0 else headings))
        _add_terms(entry, "context", map(analyzer.terms, dict.fromkeys(context)))
        _add_terms(entry, "text", [_joined([*headings, text]), *(meta if place == 0 else ())])
        _add_terms(entry, "passage_links", links)
        entry.add_text("spellings", f"{heading.spellings} {text.spellings}")
        terms = name_terms(own_names, passage.link_texts, analyzer)
        for term in terms:
            entry.add_text("passage_names", term)
        yield entry
        _add_terms(whole, "headings", headings)
        _add_terms(whole, "links", links)
        body += [*headings, text]
        names |= terms

    margins = analyzer.terms(page.margins)
    _add_terms(whole, "title", [title])
    _add_terms(whole, "meta", meta)
    _add_terms(whole, "body", [_joined(body), margins])
    whole.add_text("spellings", _joined([title, *meta, margins]).spellings)
    for term in names:
        whole.add_text("names", term)
    opening = next((each for each in page.passages if each.text), page.passages[0])
    shown = [page.title, page.description, opening.text[:_OPENING_LENGTH], opening.heading, opening.anchor]
    whole.add_bytes("shown", orjson.dumps(shown))
    whole.add_float("weight", _WEIGHT_PER_LEVEL * page.inlinks_level + _TIE_BREAK * abs(key) / 2**63)
    whole.add_integer("page", key)
    whole.add_integer("version", version)
    yield whole


def _names(page: Page, passage: Passage, place: int) -> list[str]:
    own = [] if passage.is_continuation else names_of(passage.heading, passage.anchor)
    return own + names_of(page.own_title) if place == 0 else own


def _passage_entry(page: Page, passage: Passage, key: int, place: int) -> Document:
    stored = StoredPassage(passage.heading, passage.anchor, passage.text, page.own_title[:_CONTEXT_LENGTH])
    entry = Document(url=page.url)
    entry.add_bytes("shown", orjson.dumps(tuple(stored)))
    entry.add_integer("of_page", key)
    entry.add_integer("place", place)
    if passage.text or place == 0:
        entry.add_integer("content", key_of(stored.embedded.encode()))
    return entry


def _joined(rows: list[Terms]) -> Terms:
    return Terms(*map(" ".join, zip(*rows, strict=True)))


def _add_terms(entry: Document, name: str, rows: Iterable[Terms]) -> None:
    """No phrase runs from one value of a field into the next."""
    for terms in rows:
        for value in (terms.stems, terms.variants):
            if value and not value.isspace():
                entry.add_text(name, value)
