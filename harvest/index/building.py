"""Bringing an index up to date. Each update is one commit, so a failure or a kill leaves the last index answering."""

import math
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import Any

import orjson
import tantivy

from harvest.atomicfile import writing
from harvest.errors import ConfigError
from harvest.extract.document import Document
from harvest.index.boilerplate import find_boilerplate, without_boilerplate
from harvest.index.layout import ABOUT, FOLDER_NAME, FORMAT, SCHEMA, analyzer, composed, index_errors, read_about
from harvest.storage.database import locked
from harvest.storage.inlinks import Inlinks
from harvest.storage.runs import FinishedRun

_HEAP_SIZE = 60_000_000
# The version of a document that came from a stream, which a crawl's update leaves alone
_STREAMED = 0


@dataclass
class Tally:
    written: int = 0
    withdrawn: int = 0  # the pages that are gone, and the earlier versions of those that changed
    total: int = 0


class _Update:
    def __init__(self, path: Path, stemmer: str | None, replaces: bool) -> None:
        path.mkdir(exist_ok=True)
        self.index = (
            tantivy.Index.open(str(path)) if tantivy.Index.exists(str(path)) else tantivy.Index(SCHEMA, str(path))
        )
        self.index.config_reader("manual")
        self.searcher = self.index.searcher()
        earlier = read_about(self.searcher, self.index.schema, path)
        self.about: dict[str, Any] = (not replaces and earlier) or {"format": FORMAT, "stemmer": stemmer or "porter"}
        if stemmer and stemmer != self.about["stemmer"]:
            raise ConfigError(f"{path} was made with the stemmer {self.about['stemmer']}; --replace starts it anew")
        self.size = 0 if replaces else max(self.searcher.num_docs - 1, 0)
        self.index.register_tokenizer("stems", analyzer(self.about["stemmer"]))
        self.index.register_tokenizer("spellings", analyzer(None))
        self.writer = self.index.writer(_HEAP_SIZE, 2)
        if replaces:
            self.writer.delete_all_documents()
        self.tally = Tally()

    def versions(self) -> set[Any]:
        hits = self.searcher.search(tantivy.Query.all_query(), self.size + 1).hits if self.size else []
        return set(self.searcher.fast_field_values("version", [address for _, address in hits])) - {_STREAMED, None}

    def put(self, url: str, title: str, own: Document, weight: float, version: int) -> None:
        """`title` is shown and `own` is searched."""
        own_title, meta, body = map(composed, (own.title, f"{own.description}\n{own.keywords}", own.body))
        entry = tantivy.Document(url=url, title=own_title, meta=meta, body=body)
        entry.add_text("whole_title", " ".join(analyzer(None).analyze(own_title[:200])))
        entry.add_text("spellings", " ".join(set(f"{own_title} {meta} {body}".split())))
        entry.add_bytes("shown", orjson.dumps([composed(title), composed(own.description), body]))
        entry.add_float("weight", weight)
        entry.add_integer("version", version)
        self.writer.delete_documents_by_term("url", url)
        self.writer.add_document(entry)
        self.tally.written += 1

    def commit(self) -> None:
        entry = tantivy.Document(url=ABOUT)
        entry.add_bytes("shown", orjson.dumps(self.about))
        self.writer.delete_documents_by_term("url", ABOUT)
        self.writer.add_document(entry)
        self.writer.commit()
        self.writer.wait_merging_threads()
        self.index.reload()
        self.tally.total = self.index.searcher().num_docs - 1


@contextmanager
def _updating(folder: Path, stemmer: str | None, replaces: bool) -> Iterator[_Update]:
    path = folder / FOLDER_NAME
    with locked(folder, "index.lock"), index_errors(path):
        update = _Update(path, stemmer, replaces)
        yield update
        update.commit()


def index_crawl(folder: Path, stemmer: str | None = None, *, replaces: bool = False) -> Tally:
    with closing(FinishedRun(folder)) as run, _updating(folder, stemmer or run.summary["stemmer"], replaces) as update:

        def pages() -> Iterator[tuple[str, Document]]:
            records = (snapshot.record for snapshot in run.known_pages())
            return ((record["url"], record.document) for record in records if record.document and not record["noindex"])

        repeated, _ = find_boilerplate(pages())
        update.about["boilerplate"] = sorted(repeated)
        inlinks = Inlinks(run).counts
        outdated = update.versions()
        for url, document in pages():
            own, weight = without_boilerplate(document, repeated), _weight(inlinks[url])
            content = orjson.dumps([url, document.title, own.title, own.description, own.keywords, own.body, weight])
            version = int.from_bytes(blake2b(content, digest_size=8).digest(), signed=True)
            if version in outdated:
                outdated.remove(version)
            else:
                update.put(url, document.title, own, weight, version)
        for version in outdated:
            update.writer.delete_documents_by_term("version", version)
        update.tally.withdrawn = len(outdated)
    return update.tally


def _weight(inlinks: int) -> float:
    """tantivy multiplies a score by log2(2 + weight): here by 1.1 for 10 linking pages and 1.3 for 1,000.

    It rises in steps, so that one more link seldom has a page indexed again.
    """
    return 0.05 * int(math.log2(1 + inlinks))


def index_documents(
    folder: Path, documents: Iterable[tuple[str, Document]], stemmer: str | None = None, *, replaces: bool = False
) -> Tally:
    """Add the documents. They are spooled to disk, as the repeated text is known only after the last."""
    with _updating(folder, stemmer, replaces) as update, writing(folder), tempfile.TemporaryFile(dir=folder) as spool:

        def spooled() -> Iterator[tuple[str, Document]]:
            for name, each in documents:
                texts = [name, each.title, each.description, each.keywords, each.body]
                spool.write(orjson.dumps(texts, option=orjson.OPT_APPEND_NEWLINE))
                yield name, each

        repeated, count = find_boilerplate(spooled())
        # A few documents added to many say little about the site.
        if 2 * count > update.size:
            update.about["boilerplate"] = sorted(repeated)
        repeated = frozenset(update.about.get("boilerplate", ()))
        spool.seek(0)
        for name, *texts in map(orjson.loads, spool):
            update.put(name, texts[0], without_boilerplate(Document(*texts), repeated), 0.0, _STREAMED)
    return update.tally
