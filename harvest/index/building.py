"""Bringing an index up to date with a crawl, or adding documents to it."""

import logging
import math
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path

import orjson

from harvest.atomicfile import writing
from harvest.crawl.snapshot import Snapshot
from harvest.errors import ConfigError
from harvest.extract.document import Document
from harvest.extract.urls import authority_of
from harvest.index.directory import META
from harvest.index.embedding import Embedding
from harvest.index.linktexts import LinkTexts
from harvest.index.passages import read_page
from harvest.index.schema import FOLDER_NAME, STREAMED, key_of
from harvest.index.updates import Tally, Update, updating
from harvest.recognise.likeness import identity_of
from harvest.recognise.repeats import Boilerplate, boilerplate_of
from harvest.storage.crawls import cap_of, inlinks_of
from harvest.storage.database import locked
from harvest.storage.runs import FILE_NAME, FinishedRun

logger = logging.getLogger(__name__)


def index_crawl(folder: Path, stemmer: str | None = None, *, replaces: bool = False, model: str | None = None) -> Tally:
    """Without a crawl in the folder, an index that was made from files is upgraded or gains embeddings."""
    if not replaces and not (folder / FILE_NAME).exists() and (folder / FOLDER_NAME / META).exists():
        return _build(folder, stemmer, replaces, model, lambda update: _keep_pages(update, folder, model))
    with closing(FinishedRun(folder)) as run:
        if cap := cap_of(run.summary):
            logger.warning("this is part of the site: the crawl %s", cap)
        stemmer = stemmer or run.summary["stemmer"]
        return _build(folder, stemmer, replaces, model, lambda update: _add_crawl(update, run))


def index_documents(
    folder: Path,
    documents: Iterable[tuple[str, Document]],
    stemmer: str | None = None,
    *,
    replaces: bool = False,
    model: str | None = None,
) -> Tally:
    return _build(folder, stemmer, replaces, model, lambda update: _add_documents(update, documents, folder))


def _build(
    folder: Path, stemmer: str | None, replaces: bool, model: str | None, fill: Callable[[Update], None]
) -> Tally:
    path = folder / FOLDER_NAME
    with locked(folder, "index.lock"):
        embedding = Embedding(path, model, replaces=replaces)
        with updating(path, stemmer, replaces) as update:
            fill(update)
        update.tally.embedded = embedding.update()
    return update.tally


def _keep_pages(update: Update, folder: Path, model: str | None) -> None:
    if not (update.is_upgrade or model) and update.crawled_versions():
        raise ConfigError(f"{folder} no longer keeps the crawl that its index was made from")
    update.carry_over()


def _add_crawl(update: Update, run: FinishedRun) -> None:
    inlinks = inlinks_of(run)
    originals = _originals(run)

    def final_url(url: str) -> str:
        url = inlinks.moved.get(url, url)
        return originals.get(url) or url

    link_texts = LinkTexts(final_url)

    def with_links_noted() -> Iterator[tuple[str, Document]]:
        for url, document in _documents(run, originals):
            link_texts.add(document)
            yield url, document

    boilerplate = boilerplate_of(with_links_noted())
    update.carry_over(streamed_only=True)
    outdated = update.crawled_versions()
    start_url = update.about.site_url = run.summary["start_url"]
    update.about.site_name = authority_of(start_url)
    for url, document in _documents(run, originals):
        page = read_page(url, document, boilerplate, link_texts.leading_to(url), lambda to: final_url(to) in originals)
        # It rises in steps, so that one more link seldom has a page indexed again.
        page.inlinks_level = int(math.log2(1 + inlinks.counts[url]))
        if (version := key_of(orjson.dumps(page))) in outdated:
            outdated.remove(version)
        else:
            update.put(page, version)
    update.withdraw(outdated)
    update.note(boilerplate)
    update.about.has_credentials = bool(run.summary.get("has_credentials"))


def _originals(run: FinishedRun) -> dict[str, str | None]:
    """Each URL, with the one of which it is a copy. The crawl tells that only of the pages that it reached."""
    originals = {}
    files: defaultdict[int, list[str]] = defaultdict(list)
    for record in (each.record for each in run.known_pages()):
        originals[record["url"]] = record.get("duplicate_of")
        if record["kind"] == "file" and not record["noindex"]:
            files[key_of(record["text"].encode(errors="replace"))].append(record["url"])
    for urls in files.values():
        original, *copies = sorted(urls, key=lambda url: (len(url), url))
        originals |= dict.fromkeys(copies, original)
    return originals | _unreached_copies(run)


def _unreached_copies(run: FinishedRun) -> dict[str, str]:
    """Such as guide/index.html, once the links lead to guide/."""

    def is_original(snapshot: Snapshot) -> bool:
        return not (snapshot.record["noindex"] or snapshot.record.get("duplicate_of"))

    digests = {
        each.record["url"]: identity_of(each.document)
        for each in filter(is_original, run.unreached_pages())
        if each.document
    }
    if not digests:
        return {}
    firsts = {each.summary.content.digest: each.record["url"] for each in filter(is_original, run) if each.summary}
    return {url: first for url, digest in digests.items() if (first := firsts.setdefault(digest, url)) != url}


def _documents(run: FinishedRun, originals: dict[str, str | None]) -> Iterator[tuple[str, Document]]:
    for snapshot in run.known_pages():
        record = snapshot.record
        if not (record["noindex"] or originals[record["url"]]) and snapshot.document:
            yield record["url"], snapshot.document


def _add_documents(update: Update, documents: Iterable[tuple[str, Document]], folder: Path) -> None:
    """They are spooled to disk, as the repeated text is known only after the last."""
    update.carry_over()
    with writing(folder), tempfile.TemporaryFile(dir=folder) as spool:
        count = 0

        def spooled() -> Iterator[tuple[str, Document]]:
            nonlocal count
            for name, document in documents:
                count += 1
                spool.write(orjson.dumps([name, document.as_json()], option=orjson.OPT_APPEND_NEWLINE))
                yield name, document

        boilerplate = boilerplate_of(spooled())
        # A few documents added to many say little about the site.
        if 2 * count <= update.about.pages:
            boilerplate = Boilerplate(update.about.boilerplate)
        spool.seek(0)
        for name, values in map(orjson.loads, spool):
            update.put(read_page(name, Document.from_json(values), boilerplate), STREAMED)
    update.note(boilerplate)
