"""What an index holds: a tantivy document for each page, one for each passage of it, and one about the index."""

import json
from dataclasses import asdict, dataclass, field
from hashlib import blake2b
from pathlib import Path
from typing import Self

from tantivy import DocAddress, Index, Query, Schema, SchemaBuilder, Searcher

from harvest.storage.database import check_version

FORMAT = 3
FOLDER_NAME = "index"
# The URL of the document that holds the format and the settings, so that they are committed with the pages
ABOUT = ""
# The version of a page that came from a stream, which a crawl's update leaves alone
STREAMED = 0

# Each field holds terms that harvest.index.terms has made.
PAGE_FIELDS = ("title", "meta", "body", "headings", "links")
PASSAGE_FIELDS = ("heading", "context", "text", "passage_links")


def _schema() -> Schema:
    builder = SchemaBuilder().add_text_field("url", stored=True, tokenizer_name="raw", index_option="basic")
    for name in (*PAGE_FIELDS, *PASSAGE_FIELDS):
        builder.add_text_field(name, tokenizer_name="whitespace")
    return (
        builder.add_text_field("spellings", tokenizer_name="whitespace", index_option="basic")
        .add_text_field("names", tokenizer_name="raw", index_option="basic")
        .add_text_field("passage_names", tokenizer_name="raw", index_option="basic")
        .add_bytes_field("shown", stored=True)
        # The key of all that the page holds
        .add_integer_field("version", indexed=True, fast=True)
        # Of a page: the key of its URL, and how its links raise its score
        .add_integer_field("page", indexed=True, fast=True)
        .add_float_field("weight", fast=True)
        # Of a passage: the key of its page's URL, its place there, and the key of the text that is embedded
        .add_integer_field("of_page", indexed=True, fast=True)
        .add_integer_field("place", fast=True)
        .add_integer_field("content", indexed=True, fast=True)
        .build()
    )


SCHEMA = _schema()


def key_of(content: bytes) -> int:
    return int.from_bytes(blake2b(content, digest_size=8).digest(), signed=True)


@dataclass
class About:
    format: int = FORMAT
    stemmer: str = "porter"
    boilerplate: list[int] = field(default_factory=list)
    boilerplate_stems: list[str] = field(default_factory=list)
    pages: int = 0
    site_name: str = ""
    site_url: str = ""
    has_credentials: bool = False  # the site was read with a secret
    site_digest: str = ""  # of the crawl, while the index holds just what that gave

    def as_bytes(self) -> bytes:
        return json.dumps(asdict(self)).encode()


@dataclass
class Commit:
    """An index as one update left it."""

    searcher: Searcher
    schema: Schema
    about: About

    @classmethod
    def of(cls, index: Index, path: Path) -> Self | None:
        """None if nothing has been committed."""
        index.config_reader("manual")
        searcher = index.searcher()
        hits = searcher.search(Query.term_query(index.schema, "url", ABOUT, "basic"), 1).hits
        if not hits:
            return None
        values = json.loads(searcher.doc(hits[0][1])["shown"][0])
        check_version(path, values["format"], FORMAT)
        return cls(searcher, index.schema, About(**{"pages": searcher.num_docs - 1} | values))

    def count(self, query: Query) -> int:
        # Asked for another order, tantivy computes no scores.
        return int(self.searcher.search(query, 1, order_by_field="version").count)  # type: ignore[attr-defined]

    def addresses(self, query: Query, at_most: int | None = None) -> list[DocAddress]:
        """Of all documents that match. Knowing their greatest number saves counting them."""
        limit = max(self.count(query) if at_most is None else at_most, 1)
        return [address for _, address in self.searcher.search(query, limit, False, order_by_field="version").hits]

    def numbers(self, name: str, addresses: list[DocAddress]) -> list[int]:
        return self.searcher.fast_field_values(name, addresses)  # type: ignore[return-value]

    def having(self, name: str) -> list[DocAddress]:
        return self.addresses(Query.exists_query(name))
