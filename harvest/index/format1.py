"""Reading the pages back out of an index of format 1, whose sources may be gone."""

from collections import defaultdict
from collections.abc import Iterator

from tantivy import Query

from harvest.extract.document import Document
from harvest.index.indexed import read_stored_page
from harvest.index.schema import Commit
from harvest.index.terms import analyzer


def stored_documents(commit: Commit) -> Iterator[tuple[str, Document, int]]:
    """The URL, the document and the version of each page."""
    stems = analyzer(commit.about.stemmer, folds_first=True).stems
    # Keywords were not stored, so they are put together from their terms.
    spellings: defaultdict[str, list[str]] = defaultdict(list)
    for word, _ in commit.searcher.terms_with_prefix("spellings", ""):
        spellings["".join(stems(word))].append(word)
    meta_stems: defaultdict[tuple[int, int], list[str]] = defaultdict(list)
    for stem, _ in commit.searcher.terms_with_prefix("meta", ""):
        for address in commit.addresses(Query.term_query(commit.schema, "meta", stem, "basic")):
            meta_stems[address.segment_ord, address.doc].append(stem)
    addresses = commit.having("version")
    for address, version in zip(addresses, commit.numbers("version", addresses), strict=True):
        page = read_stored_page(commit, address)
        keyword_stems = sorted({*meta_stems[address.segment_ord, address.doc]}.difference(stems(page.description)))
        keywords = " ".join((spellings[stem] or [stem])[0] for stem in keyword_stems)
        yield page.url, Document(page.title, page.description, keywords, page.opening.text), version
