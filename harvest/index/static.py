"""A search that needs no server: the index as files, and the scripts that search them in a browser.

Each build has a folder of its own, named after its content, and build.json names the current one. So a visitor never
mixes the files of two builds, whatever a cache keeps.
"""

import json
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, urljoin

import orjson

from harvest.atomicfile import save, writing
from harvest.crawl.folder import DEFAULT_BASE_URL, Folder
from harvest.errors import ConfigError, HarvestError
from harvest.extract.urls import is_web_url
from harvest.formats.templating import asset
from harvest.index.directory import META, index_errors, read_commit
from harvest.index.passages import Page, read_page
from harvest.index.schema import FOLDER_NAME, About
from harvest.index.shards import ShardWriter
from harvest.index.sites import Corpus, SitePages, built_site, crawled_site, warn_if_part
from harvest.index.stored import stored_documents
from harvest.index.updates import Tally
from harvest.recognise.repeats import Boilerplate
from harvest.release import digest_of_code
from harvest.storage.database import locked
from harvest.storage.runs import FILE_NAME, FinishedRun

_BUILD = re.compile("index-[0-9a-f]{16}")
_LOCK, _STAMP = ".harvest-search.lock", ".harvest-search.stamp"


def box_script(*, is_static: bool) -> str:
    script = asset("search-box.js").replace('"IS_STATIC"', json.dumps(is_static))
    return script.replace('"STYLE"', json.dumps(asset("search-box.css")))


def write_static(folder: Path, out: Path, stemmer: str | None, base_url: str | None, *, allows_private: bool) -> Tally:
    if base_url and not (is_web_url(base_url) or base_url.startswith("/")):
        raise ConfigError(f"base_url: {base_url!r} is not like https://example.org/docs/ or /docs/")
    if (out / "search.js").exists() and not any(out.glob("index-*/about.json")):
        raise ConfigError(f"{out} has a search.js that harvest did not write; give the search a folder of its own")
    with ExitStack() as stack:
        source = _source_in(folder, base_url, stack)
        if source.about.has_credentials and not allows_private:
            raise ConfigError(
                f"{folder} holds pages that were read with a secret, and every visitor could read them; "
                "--allow-private publishes them all the same"
            )
        stack.enter_context(writing(out))
        stack.enter_context(locked(out, _LOCK))
        is_inside = out.resolve().is_relative_to(folder.resolve()) and not source.about.site_url
        root = base_url or (os.path.relpath(folder.resolve(), out.resolve()) if is_inside else "..")
        stemmer = stemmer or source.about.stemmer
        inputs = [source.digest(), stemmer, root]
        if (out / _STAMP).is_file() and (out / _STAMP).read_bytes() == _stamp(out, inputs):
            return Tally(total=json.loads(next(out.glob("index-*/about.json")).read_bytes())["pages"])
        staged = out / ".harvest-staging"
        shutil.rmtree(staged, ignore_errors=True)
        stack.callback(shutil.rmtree, staged, ignore_errors=True)
        writer = ShardWriter(staged, stemmer)
        boilerplate, pages = source.read()
        for page in pages:
            writer.add(page)
        if not writer.pages:
            raise HarvestError(f"{folder} has no page that may be indexed, so {out} stays as it is")
        _publish(staged, out, f"index-{writer.finish(boilerplate, root.rstrip('/') + '/')}")
        save(out / _STAMP, [_stamp(out, inputs)])
    return Tally(writer.pages, total=writer.pages)


class _Source(NamedTuple):
    about: About
    site: Corpus | None = None
    added: Sequence[Page] = ()  # to the index, from other files
    folder_url: str = ""  # under which the site was read, if it is a folder

    def digest(self) -> str:
        parts = [digest_of_code(), self.site and self.site.digest(), self.added, self.folder_url]
        return sha256(orjson.dumps(parts)).hexdigest()

    def read(self) -> tuple[Boilerplate, Iterable[Page]]:
        if not self.site:
            return Boilerplate(self.about.boilerplate), self.added
        site, names = SitePages(self.site), {page.url for page in self.added}
        pages = (_relative(page, self.folder_url) for page in site)
        return site.boilerplate, chain((page for page in pages if page.url not in names), self.added)


def _source_in(folder: Path, base_url: str | None, stack: ExitStack) -> _Source:
    """The pages of a crawl and those that were added to its index, or else those of built files."""
    path, is_crawl = folder / FOLDER_NAME, (folder / FILE_NAME).exists()
    if not (is_crawl or (path / META).exists()):
        files = Folder(folder, urljoin(DEFAULT_BASE_URL, base_url))
        return _Source(About(), built_site(files), folder_url=files.base_url)
    commit = read_commit(path)
    about = commit.about if commit else About()
    boilerplate = Boilerplate(about.boilerplate)
    with index_errors(path):
        stored = [*stored_documents(commit, streamed_only=is_crawl)] if commit else []
    added = [read_page(_as_url(name), document, boilerplate) for name, document, _ in stored]
    if not is_crawl:
        return _Source(about, added=added)
    run = stack.enter_context(closing(FinishedRun(folder)))
    warn_if_part(run)
    summary = run.summary
    stemmer = about.stemmer if commit else summary["stemmer"]
    about = About(stemmer=stemmer, site_url=summary["start_url"], has_credentials=bool(summary.get("has_credentials")))
    return _Source(about, crawled_site(run), added, DEFAULT_BASE_URL if summary.get("folder") else "")


def _stamp(out: Path, inputs: list[str]) -> bytes:
    """It stays the same while nothing changes that the search was made from, and none of its files is lost."""
    scripts = [*map(_sizes(out).get, ("query.js", "search.js", "build.json"))]
    builds = {each.name: _sizes(each) for each in out.glob("index-*")}
    return sha256(json.dumps([inputs, scripts, builds], sort_keys=True).encode()).hexdigest().encode()


def _sizes(folder: Path) -> dict[str, int]:
    return {each.name: each.stat().st_size for each in folder.glob("*")}


def _relative(page: Page, base: str) -> Page:
    """Files may be published anywhere."""
    return replace(page, url=page.url.replace(base, "./", 1)) if base and page.url.startswith(base) else page


def _as_url(name: str) -> str:
    return name if "://" in name else f"./{quote(name.removeprefix('./').lstrip('/'))}"


def _publish(staged: Path, out: Path, build: str) -> None:
    # An unchanged build keeps its files, unless some were lost or cut short.
    if _sizes(staged) != _sizes(out / build):
        shutil.rmtree(out / build, ignore_errors=True)
        staged.rename(out / build)
    save(out / "query.js", [asset("search-query.js")])
    save(out / "search.js", [box_script(is_static=True)])
    save(out / "build.json", [json.dumps(build)])
    for each in out.iterdir():
        if _BUILD.fullmatch(each.name) and each.name != build:
            shutil.rmtree(each)
