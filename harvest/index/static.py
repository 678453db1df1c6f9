"""A search that needs no server: the index as files, and the scripts that search them in a browser.

Each build has a folder of its own, named after its content, and build.json names the current one. So a visitor never
mixes the files of two builds, whatever a cache keeps.
"""

import json
import os
import re
import shutil
from collections.abc import Iterable
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from urllib.parse import quote, urljoin

from harvest.atomicfile import save, writing
from harvest.crawl.folder import DEFAULT_BASE_URL, Folder
from harvest.errors import ConfigError, HarvestError
from harvest.extract.urls import is_web_url
from harvest.formats.templating import asset
from harvest.index.directory import META, index_errors, read_commit
from harvest.index.passages import Page, read_page
from harvest.index.schema import FOLDER_NAME, About
from harvest.index.shards import ShardWriter
from harvest.index.sites import SitePages, built_site, crawled_site, warn_if_part
from harvest.index.stored import stored_documents
from harvest.index.updates import Tally
from harvest.recognise.repeats import Boilerplate
from harvest.storage.database import locked
from harvest.storage.runs import FILE_NAME, FinishedRun

_BUILD = re.compile("index-[0-9a-f]{16}")
_LOCK = ".harvest-search.lock"


def box_script(*, is_static: bool) -> str:
    script = asset("search-box.js").replace('"IS_STATIC"', json.dumps(is_static))
    return script.replace('"STYLE"', json.dumps(asset("search-box.css")))


def write_static(folder: Path, out: Path, stemmer: str | None, base_url: str | None, *, allows_private: bool) -> Tally:
    if base_url and not (is_web_url(base_url) or base_url.startswith("/")):
        raise ConfigError(f"base_url: {base_url!r} is not like https://example.org/docs/ or /docs/")
    if (out / "search.js").exists() and not any(out.glob("index-*/about.json")):
        raise ConfigError(f"{out} has a search.js that harvest did not write; give the search a folder of its own")
    with ExitStack() as stack:
        about, boilerplate, pages = _read(folder, base_url, stack)
        if about.has_credentials and not allows_private:
            raise ConfigError(
                f"{folder} holds pages that were read with a secret, and every visitor could read them; "
                "--allow-private publishes them all the same"
            )
        stack.enter_context(writing(out))
        stack.enter_context(locked(out, _LOCK))
        staged = out / ".harvest-staging"
        shutil.rmtree(staged, ignore_errors=True)
        stack.callback(shutil.rmtree, staged, ignore_errors=True)
        writer = ShardWriter(staged, stemmer or about.stemmer)
        for page in pages:
            writer.add(page)
        if not writer.pages:
            raise HarvestError(f"{folder} has no page that may be indexed, so {out} stays as it is")
        is_inside = out.resolve().is_relative_to(folder.resolve()) and not about.site_url
        root = base_url or (os.path.relpath(folder.resolve(), out.resolve()) if is_inside else "..")
        _publish(staged, out, f"index-{writer.finish(boilerplate, root.rstrip('/') + '/')}")
    return Tally(writer.pages, total=writer.pages)


def _read(folder: Path, base_url: str | None, stack: ExitStack) -> tuple[About, Boilerplate, Iterable[Page]]:
    """The pages of a crawl and those that were added to its index, or else those of built files."""
    path, is_crawl = folder / FOLDER_NAME, (folder / FILE_NAME).exists()
    if not (is_crawl or (path / META).exists()):
        files = Folder(folder, urljoin(DEFAULT_BASE_URL, base_url))
        site = SitePages(built_site(files))
        return About(), site.boilerplate, (_relative(page, files.base_url) for page in site)
    commit = read_commit(path)
    about = commit.about if commit else About()
    boilerplate = Boilerplate(about.boilerplate)
    with index_errors(path):
        stored = [*stored_documents(commit, streamed_only=is_crawl)] if commit else []
    added = [read_page(_as_url(name), document, boilerplate) for name, document, _ in stored]
    if not is_crawl:
        return about, boilerplate, added
    run = stack.enter_context(closing(FinishedRun(folder)))
    warn_if_part(run)
    site, summary = SitePages(crawled_site(run)), run.summary
    stemmer = about.stemmer if commit else summary["stemmer"]
    about = About(stemmer=stemmer, site_url=summary["start_url"], has_credentials=bool(summary.get("has_credentials")))
    names = {page.url for page in added}
    crawled = map(_relative, site) if summary.get("folder") else site
    return about, site.boilerplate, chain((page for page in crawled if page.url not in names), added)


def _relative(page: Page, base: str = DEFAULT_BASE_URL) -> Page:
    """Files may be published anywhere."""
    return replace(page, url=page.url.replace(base, "./", 1)) if page.url.startswith(base) else page


def _as_url(name: str) -> str:
    return name if "://" in name else f"./{quote(name.removeprefix('./').lstrip('/'))}"


def _publish(staged: Path, out: Path, build: str) -> None:
    # An unchanged build keeps its files, unless some were lost.
    if not (out / build).is_dir() or {*os.listdir(staged)} != {*os.listdir(out / build)}:
        shutil.rmtree(out / build, ignore_errors=True)
        staged.rename(out / build)
    save(out / "query.js", [asset("search-query.js")])
    save(out / "search.js", [box_script(is_static=True)])
    save(out / "build.json", [json.dumps(build)])
    for each in out.iterdir():
        if _BUILD.fullmatch(each.name) and each.name != build:
            shutil.rmtree(each)
