"""A page as tantivy documents, and what is read back from them."""

from base64 import b64encode
from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson
from tantivy import DocAddress

from harvest.index.names import literal_terms, name_terms, names_of, scope_terms, title_terms
from harvest.index.passages import Page
from harvest.index.schema import Commit, key_of
from harvest.index.terms import Analyzer, Terms, joined

_OPENING_LENGTH = 300
_CONTEXT_LENGTH = 300
_EMBEDDED_LENGTH = 700
# tantivy multiplies a score by log2(2 + weight): here by 1.1 for 10 linking pages and 1.3 for 1,000.
WEIGHT_PER_LEVEL = 0.05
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


class Fields(NamedTuple):
    """What a page or a passage is found by. No phrase runs from one row of a field into the next."""

    rows: dict[str, list[Terms]]
    spellings: str
    names: set[str]


def fields_of(page: Page, analyzer: Analyzer) -> tuple[Fields, list[Fields]]:
    """Those of the page, which hold the terms of all its passages, and those of each passage."""
    title, margins = analyzer.terms(page.own_title), analyzer.terms(page.margins)
    meta = [*map(analyzer.terms, (page.description, page.keywords))]
    rows: dict[str, list[Terms]] = {"title": [title], "meta": meta, "headings": [], "links": []}
    whole = Fields(rows, joined([title, *meta, margins]).spellings, scope_terms(page.url, page.lang))
    passages, body = [], []
    for place, passage in enumerate(page.passages):
        heading, text = analyzer.terms(passage.heading), analyzer.terms(passage.text)
        own_names = [] if passage.is_continuation else names_of(passage.heading, passage.anchor)
        # A name such as shop.Cart.add may stand only in the id.
        links = [*map(analyzer.terms, [*passage.link_texts, *{passage.anchor} & {*own_names}])]
        headings = [] if passage.is_continuation else [heading]
        context = [page.own_title[:_CONTEXT_LENGTH], *passage.parents, passage.heading * passage.is_continuation]
        own = {
            "heading": [*dict.fromkeys([*headings, title])] if place == 0 else headings,
            "context": [*map(analyzer.terms, dict.fromkeys(context))],
            "text": [joined([*headings, text]), *(meta if place == 0 else ())],
            "passage_links": links,
        }
        names = name_terms(own_names, passage.link_texts, analyzer) | literal_terms(f"{passage.heading} {passage.text}")
        if place == 0:
            names |= title_terms(page.own_title, analyzer)
        passages.append(Fields(own, f"{heading.spellings} {text.spellings}", names))
        rows["headings"] += headings
        rows["links"] += links
        body += [*headings, text]
        whole.names.update(names)
    rows["body"] = [joined(body), margins]
    return whole, passages


def entries(page: Page, version: int, analyzer: Analyzer) -> Iterator[str]:
    """One for each passage, and one for the page, as the JSON that tantivy reads."""
    key, (fields, passages) = key_of(page.url.encode()), fields_of(page, analyzer)
    for place, (passage, own) in enumerate(zip(page.passages, passages, strict=True)):
        stored = StoredPassage(passage.heading, passage.anchor, passage.text, page.own_title[:_CONTEXT_LENGTH])
        content = [key_of(stored.embedded.encode())] if passage.text or place == 0 else []
        values = {"passage_names": [*own.names], "of_page": key, "place": place, "content": content}
        yield _entry(page.url, version, own, [*stored], values)
    opening = next((each for each in page.passages if each.text), page.passages[0])
    shown = [page.title, page.description, opening.text[:_OPENING_LENGTH], opening.heading, opening.anchor]
    weight = WEIGHT_PER_LEVEL * page.inlinks_level + _TIE_BREAK * abs(key) / 2**63
    yield _entry(page.url, version, fields, shown, {"names": [*fields.names], "page": key, "weight": weight})


def _entry(url: str, version: int, fields: Fields, shown: list[str], values: dict[str, Any]) -> str:
    values |= {"url": url, "version": version, "spellings": fields.spellings}
    values["shown"] = b64encode(orjson.dumps(shown)).decode()
    for name, rows in fields.rows.items():
        values[name] = [each for terms in rows for each in terms[:2] if each and not each.isspace()]
    return orjson.dumps(values).decode()
