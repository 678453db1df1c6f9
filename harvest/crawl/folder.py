"""A folder of built files, answering URLs as a static web server would."""

import mimetypes
import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from harvest.crawl.causes import Cause
from harvest.crawl.redirects_file import RedirectRule, read_redirects
from harvest.errors import ConfigError, HarvestError
from harvest.extract.reading import HTML_TYPES
from harvest.extract.urls import authority_of, is_web_url, normalise, origin_of, resolve

DEFAULT_BASE_URL = "http://localhost/"
INDEX_FILES = ("index.html", "index.htm")
PAGE_ENDINGS = (".html", ".htm", ".xhtml")
OUTSIDE = "outside the folder"
ERROR_PAGE = re.compile(r"/(?:40[0134]|410|50[0234x])(?:\.html?|/(?:index\.html?)?)?$")

_UNKNOWN_TYPE = "application/octet-stream"
# Python's own table and not the system's, so that every machine gives the same result
_TYPES = mimetypes.MimeTypes().types_map[True] | {
    ".xhtml": "application/xhtml+xml",
    ".webp": "image/webp",
    ".ogg": "audio/ogg",
    ".gz": "application/gzip",
}


class FileError(HarvestError):
    def __init__(self, message: str, cause: Cause) -> None:
        super().__init__(message)
        self.cause = cause


class FileAnswer(NamedTuple):
    status: int
    content_type: str = "text/plain"
    name: str = ""  # the file's path inside the folder
    path: str = ""  # empty unless the file may be read
    size: int = 0
    location: str = ""

    @property
    def is_page(self) -> bool:
        return bool(self.path) and self.name.lower().endswith(PAGE_ENDINGS)

    def read(self, limit: float) -> bytes:
        if self.size > limit:
            raise FileError(f"larger than {limit:,} bytes", Cause.TOO_LARGE)
        try:
            return Path(self.path).read_bytes() if self.path else b""
        except OSError as error:
            raise FileError(f"cannot read {self.name}: {error.strerror}", Cause.UNREADABLE) from error


class Folder:
    def __init__(self, path: str | Path, base_url: str | None = None) -> None:
        self.path = Path(path).expanduser()
        if not self.path.is_dir():
            raise ConfigError(f"folder: {path} is not a folder")
        written = base_url or DEFAULT_BASE_URL
        if not is_web_url(written) or "?" in written or not (url := normalise(written)):
            raise ConfigError(f"base_url: {written!r} is not like https://example.org/docs/")
        self.base_url = url if url.endswith("/") else f"{url}/"
        self._root = os.path.join(os.path.realpath(self.path), "")
        self._listings: dict[str, frozenset[str]] = {}

    @cached_property
    def start_url(self) -> str:
        """The base URL, or the first page if the folder has no index.html."""
        if self._answer_by_files(self.base_url).is_page:
            return self.base_url
        if not (pages := self.page_urls()):
            raise ConfigError(f"folder: {self.path} holds no HTML file, apart from dotfiles and symlinks that lead out")
        return pages[0]

    def page_urls(self) -> list[str]:
        """One for each HTML file, linked or not."""
        return [self.url_of(name) for name in self._names() if self._file(name).is_page]

    def url_of(self, name: str) -> str:
        """An index file has the URL of its folder."""
        parent, slash, last = name.rpartition("/")
        if last in INDEX_FILES and last == self._index_of(parent):
            name = parent + slash
        url = self.base_url + quote(name, safe="/!$&'()*+,;=:@", errors="surrogateescape")
        return normalise(url) or url

    def is_own_host(self, url: str) -> bool:
        return authority_of(url) == authority_of(self.base_url)

    def answer(self, url: str) -> FileAnswer:
        """Raises FileError for a URL that is not under the base URL, or of which the files cannot tell."""
        answer = self._answer_by_files(url)
        for rule in self._redirects if answer.status == 404 else self._forced_redirects:
            if (target := rule.target_for(url.partition("#")[0])) is not None:
                return self._answer_by_rule(rule, url, resolve(url, target))
        return answer

    def has_file(self, path: str) -> bool:
        """For the part of a URL that follows the base URL."""
        return self._answer_by_files(self.base_url + path).status != 404

    @cached_property
    def _redirects(self) -> list[RedirectRule]:
        return [*read_redirects(self._file("_redirects").read(float("inf")).decode("utf-8-sig", errors="replace"))]

    @cached_property
    def _forced_redirects(self) -> list[RedirectRule]:
        return [rule for rule in self._redirects if rule.is_forced]

    def _answer_by_rule(self, rule: RedirectRule, url: str, target: str | None) -> FileAnswer:
        if rule.status >= 400 or not target:
            return FileAnswer(max(rule.status, 404))
        if not target.startswith(self.base_url):
            return FileAnswer(rule.status if rule.status >= 300 else 302, location=target)
        there = self._answer_by_files(target)
        # A rule such as "/* /en/:splat" would lengthen a dead link without end.
        if (there.name and ERROR_PAGE.fullmatch(f"/{there.name}")) or (
            there.status == 404 and target != url and rule.target_for(target)
        ):
            return FileAnswer(404)
        if rule.is_catch_all and there.is_page and _type_of(url.partition("?")[0]) not in {_UNKNOWN_TYPE, *HTML_TYPES}:
            return FileAnswer(404)
        if rule.is_catch_all and there.is_page and target != url:
            raise FileError(f"no such file; _redirects answers any such URL with {there.name}", Cause.UNREADABLE)
        if rule.status >= 300:
            return FileAnswer(rule.status, location=target)
        return self._answer_by_files(there.location) if there.location else there

    def _answer_by_files(self, url: str) -> FileAnswer:
        address, mark, query = url.partition("#")[0].partition("?")
        if self.is_own_host(url) and origin_of(url) != origin_of(self.base_url):
            return FileAnswer(301, location=origin_of(self.base_url) + url.removeprefix(origin_of(url)))
        if not f"{address}/".startswith(self.base_url):
            raise FileError(OUTSIDE, Cause.OUTSIDE_FOLDER)
        name = unquote(address[len(self.base_url) :], errors="surrogateescape")
        if address.endswith("/"):
            index = self._exists(name) and self._index_of(name)
            return self._file(name + index) if index else FileAnswer(404)
        if (answer := self._file(name)).status == 200:
            return answer
        if self._exists(name) and self._index_of(name):
            return FileAnswer(301, location=f"{address}/{mark}{query}")
        # Most hosts of static sites answer /about with about.html.
        return self._file(f"{name}.html")

    def _names(self) -> Iterator[str]:
        def refuse(error: OSError) -> None:
            raise HarvestError(f"cannot read {error.filename}: {error.strerror}")

        for parent, folders, files in os.walk(self._root, onerror=refuse):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            inside = os.path.join(parent, "").removeprefix(self._root)
            yield from (inside + name for name in sorted(files) if name.lower().endswith(PAGE_ENDINGS))

    def _index_of(self, name: str) -> str:
        return next((index for index in INDEX_FILES if index in self._listing(name)), "")

    def _listing(self, name: str) -> frozenset[str]:
        if name not in self._listings:
            try:
                names = os.listdir(self._root + name)
            except OSError:
                names = []
            self._listings[name] = frozenset(each for each in names if each[0] != "." or each == ".well-known")
        return self._listings[name]

    def _exists(self, name: str) -> bool:
        """By the listings, which hold no ".." and no dotfile, and in which letter case counts on any file system."""
        parent = ""
        for part in filter(None, name.split("/")):
            if part not in self._listing(parent):
                return False
            parent += f"{part}/"
        return True

    def _file(self, name: str) -> FileAnswer:
        if not self._exists(name) or not os.path.isfile(path := os.path.realpath(self._root + name)):
            return FileAnswer(404)
        if not path.startswith(self._root) or "/." in path[len(self._root) - 1 :]:
            return FileAnswer(200, _UNKNOWN_TYPE, name)
        return FileAnswer(200, _type_of(name), name, path, os.path.getsize(path))


def _type_of(name: str) -> str:
    return _TYPES.get(os.path.splitext(name)[1].lower(), _UNKNOWN_TYPE)


def file_name_of(url: str, base_url: str) -> str:
    """The likely file of a page that a folder answered, for when the folder is not at hand."""
    name = unquote(url.partition("?")[0].removeprefix(base_url))
    if not name or name.endswith("/"):
        return name + INDEX_FILES[0]
    return name if "." in name.rpartition("/")[2] else f"{name}.html"
