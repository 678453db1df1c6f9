"""What an index holds, and how text becomes its terms."""

import json
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from tantivy import Filter, Query, SchemaBuilder, Searcher, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from harvest.errors import HarvestError
from harvest.extract.stems import MAX_WORD_LENGTH
from harvest.storage.database import check_version

FORMAT = 1
FOLDER_NAME = "index"
# The one document that is no page. It holds the format and the settings, so that they are committed with the pages.
ABOUT = ""

# These scripts put no space between words, or between a word and its endings. So each character is a term, and a
# word is searched as a phrase. Rust's regex and Python's regex module (V1) read this alike.
_UNSPACED = r"\p{Han}\p{Hangul}\p{Hiragana}\p{Katakana}\p{Thai}ー"
WORD = rf"[{_UNSPACED}]|[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+"

SCHEMA = (
    SchemaBuilder()
    .add_text_field("url", stored=True, tokenizer_name="raw", index_option="basic")
    .add_text_field("title", tokenizer_name="stems")
    .add_text_field("whole_title", tokenizer_name="raw", index_option="basic")
    .add_text_field("meta", tokenizer_name="stems")
    .add_text_field("body", tokenizer_name="stems")
    .add_text_field("spellings", tokenizer_name="spellings", index_option="basic")
    .add_bytes_field("shown", stored=True)
    .add_float_field("weight", fast=True)
    .add_integer_field("version", indexed=True, fast=True)
    .build()
)


@cache
def analyzer(stemmer: str | None) -> TextAnalyzer:
    """Without a stemmer, words are only put in lower case and stripped of accents."""
    builder = TextAnalyzerBuilder(Tokenizer.regex(WORD))
    builder = builder.filter(Filter.remove_long(2 * MAX_WORD_LENGTH)).filter(Filter.lowercase())
    builder = builder.filter(Filter.ascii_fold())
    if stemmer:
        builder = builder.filter(Filter.stemmer("english" if stemmer == "porter" else stemmer))
    return builder.build()


def composed(text: str) -> str:
    """One spelling for each accented letter, and no lone surrogates, which Rust refuses."""
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode()).replace("\xad", "")


@contextmanager
def index_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # A panic in Rust arrives as a class that cannot be imported.
        if not isinstance(error, ValueError | OSError) and type(error).__name__ != "PanicException":
            raise
        raise HarvestError(
            f"cannot use the index {path}: {error}; if it is damaged, delete it and index again"
        ) from error


def read_about(searcher: Searcher, schema: Any, path: Path) -> dict[str, Any] | None:
    """None until the first commit."""
    hits = searcher.search(Query.term_query(schema, "url", ABOUT, "basic"), 1).hits
    if not hits:
        return None
    about: dict[str, Any] = json.loads(searcher.doc(hits[0][1])["shown"][0])
    check_version(path, about["format"], FORMAT)
    return about
