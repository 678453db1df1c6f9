"""Bringing an index up to date with a crawl, or adding documents to it."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path

import orjson

from harvest.atomicfile import writing
from harvest.errors import ConfigError
from harvest.extract.document import Document
from harvest.extract.urls import authority_of
from harvest.index.directory import META, is_bloated
from harvest.index.embedding import Embedding
from harvest.index.passages import Page, read_page
from harvest.index.schema import FOLDER_NAME, STREAMED, key_of
from harvest.index.sites import SitePages, crawled_site, warn_if_part
from harvest.index.updates import Tally, Update, updating
from harvest.recognise.repeats import Boilerplate, boilerplate_of
from harvest.release import digest_of_code
from harvest.storage.database import locked
from harvest.storage.runs import FILE_NAME, FinishedRun


def index_crawl(folder: Path, stemmer: str | None = None, *, replaces: bool = False, model: str | None = None) -> Tally:
    """Without a crawl in the folder, an index that was made from files is upgraded or gains embeddings."""
    if not replaces and not (folder / FILE_NAME).exists() and (folder / FOLDER_NAME / META).exists():
        return _build(folder, stemmer, replaces, model, lambda update: _keep_pages(update, folder, model))
    with closing(FinishedRun(folder)) as run:
        warn_if_part(run)
        stemmer = stemmer or run.summary["stemmer"]
        return _build(folder, stemmer, replaces, model, lambda update: _add_crawl(update, run), is_whole=True)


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
    folder: Path,
    stemmer: str | None,
    replaces: bool,
    model: str | None,
    fill: Callable[[Update], None],
    *,
    is_whole: bool = False,
) -> Tally:
    """With `is_whole`, `fill` can write all pages anew."""
    path = folder / FOLDER_NAME
    with locked(folder, "index.lock"):
        embedding = Embedding(path, model, replaces=replaces)
        with updating(path, stemmer, replaces) as update:
            fill(update)
        # tantivy cannot be asked to merge its segments.
        if is_whole and is_bloated(path):
            with updating(path, stemmer, replaces, rewrites=True) as again:
                fill(again)
        update.tally.embedded = embedding.update()
    return update.tally


def _keep_pages(update: Update, folder: Path, model: str | None) -> None:
    if not update.is_upgrade and model is None and update.crawled_versions():
        raise ConfigError(f"{folder} no longer keeps the crawl that its index was made from")
    update.carry_over()


def _add_crawl(update: Update, run: FinishedRun) -> None:
    site, about = crawled_site(run), update.about
    about.site_url, about.has_credentials = run.summary["start_url"], bool(run.summary.get("has_credentials"))
    if (digest := site.digest()) == about.site_digest and not update.is_upgrade:
        return
    about.site_digest, about.site_name = digest, authority_of(about.site_url)
    pages = SitePages(site)
    update.carry_over(streamed_only=True)
    outdated = update.crawled_versions()

    def entries_if_new(page: Page) -> tuple[str, int, list[str]]:
        version = key_of(orjson.dumps([digest_of_code(), page]))
        return page.url, version, [] if version in outdated else update.entries_of(page, version)

    for url, version, entries in pages.map(entries_if_new):
        if entries:
            update.put_entries(url, entries)
        else:
            outdated.remove(version)
    update.withdraw(outdated)
    update.note(pages.boilerplate)


def _add_documents(update: Update, documents: Iterable[tuple[str, Document]], folder: Path) -> None:
    """They are spooled to disk, as the repeated text is known only after the last."""
    update.carry_over()
    update.about.site_digest = ""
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
