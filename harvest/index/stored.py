"""Reading the pages back out of an index, whose sources may be gone."""

from collections import defaultdict
from collections.abc import Iterator

from tantivy import Query

from harvest.extract.document import Document, Section
from harvest.index.indexed import read_stored_page, read_stored_passage
from harvest.index.schema import STREAMED, Commit, key_of
from harvest.index.terms import analyzer


def stored_documents(commit: Commit, *, streamed_only: bool) -> Iterator[tuple[str, Document, int]]:
    """The URL, the document and the version of each page."""
    addresses = commit.having("version" if commit.about.format == 1 else "page")
    versions = zip(addresses, commit.numbers("version", addresses), strict=True)
    if not (
        wanted := [(address, version) for address, version in versions if version == STREAMED or not streamed_only]
    ):
        return
    stems = analyzer(commit.about.stemmer, commit.about.format).stems
    # Keywords were not stored, so they are put together from their terms.
    spellings: defaultdict[str, list[str]] = defaultdict(list)
    for word, _ in commit.searcher.terms_with_prefix("spellings", ""):
        spellings["".join(stems(word))].append(word)
    meta_stems: defaultdict[tuple[int, int], list[str]] = defaultdict(list)
    for stem, _ in commit.searcher.terms_with_prefix("meta", ""):
        for address in commit.addresses(Query.term_query(commit.schema, "meta", stem, "basic")):
            meta_stems[address.segment_ord, address.doc].append(stem)
    for address, version in wanted:
        page = read_stored_page(commit, address)
        keyword_stems = {*meta_stems[address.segment_ord, address.doc]}.difference(stems(page.description))
        keywords = " ".join((spellings[stem] or [stem])[0] for stem in sorted(keyword_stems) if stem.isalnum())
        sections = _sections(commit, page.url) if commit.about.format > 1 else []
        body = "\n".join(each.text for each in sections) or page.opening.text
        yield page.url, Document(page.title, page.description, keywords, body, sections=sections), version


def _sections(commit: Commit, url: str) -> list[Section]:
    addresses = commit.addresses(Query.term_query(commit.schema, "of_page", key_of(url.encode())))
    places = sorted(zip(commit.numbers("place", addresses), addresses, strict=True), key=lambda each: each[0])
    passages = (read_stored_passage(commit, address) for _, address in places)
    return [Section(heading, anchor, 2 * bool(heading), f"{heading}\n{text}") for heading, anchor, text, _ in passages]
