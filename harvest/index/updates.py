"""One update of an index. It is one commit, so a failure or a kill leaves the last index answering."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import tantivy

from harvest.errors import ConfigError
from harvest.index.directory import UnusableIndexError, index_errors, link_index, publish, read_commit, staging
from harvest.index.indexed import entries
from harvest.index.passages import Page, read_page
from harvest.index.schema import ABOUT, FORMAT, SCHEMA, STREAMED, About, Commit
from harvest.index.stored import stored_documents
from harvest.index.terms import analyzer, composed
from harvest.recognise.repeats import Boilerplate

_HEAP_SIZE = 120_000_000


@dataclass
class Tally:
    written: int = 0
    withdrawn: int = 0  # the pages that are gone
    total: int = 0
    embedded: int | None = None  # passages, if the index has embeddings

    def __str__(self) -> str:
        counts = f"indexed {self.written:,}, withdrew {self.withdrawn:,}; documents in the index: {self.total:,}"
        return counts if self.embedded is None else f"{counts}\npassages embedded: {self.embedded:,}"


class Update:
    def __init__(self, path: Path, staged: Path, earlier: Commit | None, stemmer: str | None, rewrites: bool) -> None:
        self.about = replace(earlier.about, format=FORMAT) if earlier else About(stemmer=stemmer or "porter")
        if stemmer and stemmer != self.about.stemmer:
            raise ConfigError(f"{path} was made with the stemmer {self.about.stemmer}; --replace starts it anew")
        self.tally = Tally()
        self._earlier = earlier
        self._written_urls: set[int] = set()
        self._pages_before, self._added = self.about.pages, 0
        self.is_upgrade = earlier is not None and (rewrites or earlier.about.format < FORMAT)
        is_continued = earlier and not self.is_upgrade
        self._index = link_index(path, staged) if is_continued else tantivy.Index(SCHEMA, str(staged))
        self._index.config_reader("manual")
        self._analyzer = analyzer(self.about.stemmer)
        self.writer = self._index.writer(_HEAP_SIZE, 1)

    def carry_over(self, *, streamed_only: bool = False) -> None:
        """Write the pages of an index that is being written anew into this one."""
        if self._earlier and self.is_upgrade:
            boilerplate = Boilerplate(self.about.boilerplate)
            for url, document, version in stored_documents(self._earlier, streamed_only=streamed_only):
                self.put(read_page(url, document, boilerplate), version)
            self.note(boilerplate)

    def crawled_versions(self) -> set[int]:
        if not self._earlier or self.is_upgrade:
            return set()
        return set(self._earlier.numbers("version", self._earlier.having("page"))) - {STREAMED}

    def put(self, page: Page, version: int) -> None:
        self.put_entries(page.url, self.entries_of(page, version))

    def entries_of(self, page: Page, version: int) -> list[str]:
        return [*entries(page, version, self._analyzer)]

    def put_entries(self, url: str, page_entries: list[str]) -> None:
        # tantivy keeps 1 KB for each deletion until the commit, and tries it on every segment that it writes or merges.
        if self._holds(url):
            self.writer.delete_documents_by_term("url", url)
        elif not self.is_upgrade:
            self._added += 1
        self._written_urls.add(hash(url))
        for entry in page_entries:
            self.writer.add_json(entry)
        self.tally.written += 1

    def _holds(self, url: str) -> bool:
        inherited = None if self.is_upgrade else self._earlier
        return hash(url) in self._written_urls or bool(inherited and inherited.searcher.doc_freq("url", url))

    def withdraw(self, versions: set[int]) -> None:
        self.writer.delete_documents_by_query(tantivy.Query.term_set_query(SCHEMA, "version", [*versions]))

    def note(self, boilerplate: Boilerplate) -> None:
        """Keep what the repeated texts say about the site, once the pages have been read."""
        is_same = boilerplate.keys == set(self.about.boilerplate)
        stems = {stem for text in boilerplate.texts for stem in self._analyzer.terms(composed(text)).stems.split()}
        self.about.boilerplate_stems = sorted(stems.union(self.about.boilerplate_stems if is_same else ()))
        self.about.boilerplate = sorted(boilerplate.keys)
        for name, _ in boilerplate.site_names.most_common(1):
            self.about.site_name = composed(name)

    def commit(self) -> None:
        # The number of pages is known only after a commit. Readers see neither until the folder is published.
        self.writer.commit()
        # A second commit would spoil the merges that the first has begun.
        self.writer.wait_merging_threads()
        self.writer = self._index.writer(_HEAP_SIZE, 1)
        self._index.reload()
        pages = Commit(self._index.searcher(), SCHEMA, self.about).count(tantivy.Query.exists_query("page"))
        self.tally.withdrawn = max(self._pages_before + self._added - pages, 0)
        self.about.pages = self.tally.total = pages
        entry = tantivy.Document(url=ABOUT)
        entry.add_bytes("shown", self.about.as_bytes())
        self.writer.delete_documents_by_term("url", ABOUT)
        self.writer.add_document(entry)
        self.writer.commit()
        self.writer.wait_merging_threads()


@contextmanager
def updating(path: Path, stemmer: str | None, replaces: bool, *, rewrites: bool = False) -> Iterator[Update]:
    """The caller holds the index's lock."""
    with index_errors(path), staging(path) as staged:
        update = Update(path, staged, _earlier_commit(path, replaces), stemmer, rewrites)
        yield update
        update.commit()
        publish(staged, path)


def _earlier_commit(path: Path, replaces: bool) -> Commit | None:
    if not replaces:
        return read_commit(path)
    # A damaged index may be replaced, but not one that a newer harvest wrote.
    with suppress(UnusableIndexError):
        read_commit(path)
    return None
