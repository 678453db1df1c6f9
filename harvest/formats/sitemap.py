"""The sitemap format of sitemaps.org."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

from harvest.atomicfile import FileOptions, StagedFile, writing
from harvest.errors import HarvestError
from harvest.extract.head import GOOGLE_NOINDEX
from harvest.extract.markup import escape_attribute
from harvest.extract.urls import folder_of, is_web_url, join, normalise, origin_of
from harvest.formats.values import as_moment, as_text
from harvest.items import Resource

logger = logging.getLogger(__name__)

# The limits of the protocol
MAX_URLS = 50_000
MAX_BYTES = 50 * 1024 * 1024
MAX_URL_LENGTH = 2047

_HEAD = '<?xml version="1.0" encoding="utf-8"?>\n<{} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n'
_ROOM_FOR_HEAD = 200


class Sitemap:
    """`link` is the site's start URL, and `self_link` the public URL of the file."""

    def __init__(self, link: str = "", self_link: str = "") -> None:
        self._link, self._self_link = link, self_link
        self._modified: dict[str, str] = {}
        self._named_as_canonical: set[str] = set()

    def add(self, record: Mapping[str, Any]) -> None:
        url = as_text(record.get("url"))
        if not is_web_url(url) or len(url) > MAX_URL_LENGTH or record.get("noindex"):
            return
        # Search engines alone read a sitemap, and Google reports such an entry as an error, as the audit does.
        if isinstance(record, Resource) and record.document and GOOGLE_NOINDEX in record.document.robots:
            return
        canonical = normalise(as_text(record.get("canonical"))) or url
        # The host does not count, as the pages of a staging site name their twins in production.
        if canonical.removeprefix(origin_of(canonical)) == url.removeprefix(origin_of(url)):
            moment = as_moment(getattr(record, "last_modified", None))
            self._modified[url] = moment.isoformat(timespec="seconds") if moment else ""
        elif origin_of(canonical) == origin_of(url):
            self._named_as_canonical.add(canonical)

    def write(self, file: IO[bytes], open_part: Callable[[], tuple[str, IO[bytes]]] | None) -> None:
        """Past the limits, `file` becomes an index of the files that `open_part` names and opens."""
        urls = self._of_one_site()
        if missing := self._named_as_canonical - self._modified.keys():
            logger.warning(
                "the sitemap lacks %d canonical URLs, such as %s: the crawl found no indexable page there",
                len(missing),
                min(missing),
            )
        parts = list(_split(_element("url", url, self._modified[url]) for url in urls))
        if len(parts) == 1:
            _write(file, "urlset", parts[0])
            return
        if not open_part:
            raise HarvestError(f"a sitemap of {len(urls):,} pages takes several files; write it to a local file")
        folder = self._self_link or _common_folder(urls)
        index = []
        for lines in parts:
            name, part = open_part()
            _write(part, "urlset", lines)
            index.append(_element("sitemap", join(folder, f"./{name}"), ""))
        _write(file, "sitemapindex", index)

    def _of_one_site(self) -> list[str]:
        """A sitemap may list one host. That is the start URL's, unless it redirected elsewhere."""
        origins = Counter(map(origin_of, self._modified))
        if not origins:
            logger.warning("the sitemap is empty: no page is both indexable and its own canonical URL")
            return []
        site = origin_of(self._link) if origin_of(self._link) in origins else origins.most_common(1)[0][0]
        if others := origins.total() - origins[site]:
            logger.warning("the sitemap lists %s alone, and leaves out %d pages of other hosts", site, others)
        return sorted(url for url in self._modified if origin_of(url) == site)


def _common_folder(sorted_urls: list[str]) -> str:
    """A sitemap may list only what lies below its own folder, so that is where it is likely to be served."""
    folder = folder_of(sorted_urls[0])
    while not sorted_urls[-1].startswith(folder) and folder != (parent := folder_of(folder[:-1])):
        folder = parent
    return folder


def _element(name: str, url: str, modified: str) -> bytes:
    lastmod = modified and f"<lastmod>{modified}</lastmod>"
    return f"<{name}><loc>{escape_attribute(url)}</loc>{lastmod}</{name}>\n".encode()


def _split(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    part: list[bytes] = []
    size = _ROOM_FOR_HEAD
    for line in lines:
        if len(part) == MAX_URLS or size + len(line) > MAX_BYTES:
            yield part
            part, size = [], _ROOM_FOR_HEAD
        part.append(line)
        size += len(line)
    yield part


def _write(file: IO[bytes], root: str, lines: list[bytes]) -> None:
    file.write(b"".join([_HEAD.format(root).encode(), *lines, f"</{root}>\n".encode()]))


class SitemapFile(StagedFile):
    """A sitemap with its parts, NAME-1.xml and so on. The index is published last, so all that it names exists."""

    def __init__(self, path: str | Path, options: FileOptions | None = None) -> None:
        super().__init__(path, options)
        self._path, self._part_options = Path(path), options
        self._stem = self._path.name.removesuffix(".gz").removesuffix(".xml")
        self._parts: list[StagedFile] = []
        self._unlisted: list[Path] = []  # the earlier parts that the published index no longer names

    def open_part(self) -> tuple[str, IO[bytes]]:
        if self.is_device:
            raise HarvestError(f"cannot write {self.name}: the sitemap takes several files; write it to a local file")
        path = self._part_path(len(self._parts) + 1)
        self._parts.append(StagedFile(path, self._part_options))
        return quote(path.name), self._parts[-1].file

    def prepare(self) -> None:
        for part in self._parts:
            part.prepare()
        self._surplus = [self._part_path(number) for number in self._listed_parts() if number > len(self._parts)]
        super().prepare()

    def publish(self) -> bool:
        changes = [*(part.publish() for part in self._parts), super().publish()]
        self._unlisted = self._surplus
        return any(changes)

    def withdraw(self) -> None:
        self._unlisted = []
        super().withdraw()
        for part in self._parts:
            part.withdraw()

    def discard(self) -> None:
        for path in self._unlisted:
            with suppress(OSError):
                path.unlink()
        for part in self._parts:
            part.discard()
        super().discard()

    def _part_path(self, number: int) -> Path:
        return self._path.with_name(f"{self._stem}-{number}.xml")

    def _listed_parts(self) -> list[int]:
        """Those of the index that is being replaced. A file of such a name that it does not list is someone else's."""
        if self.is_device or not self._path.is_file():
            return []
        listed = rf"<sitemap><loc>[^<]*/{re.escape(quote(self._stem))}-(\d{{1,5}})\.xml</loc>"
        with writing(self._path):
            return [int(number) for number in re.findall(listed, self._path.read_text(errors="replace"))]
