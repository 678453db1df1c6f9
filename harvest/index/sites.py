"""The pages that are to be found: those of a stored crawl, or of a folder of built files."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from hashlib import blake2b
from itertools import chain
from typing import NamedTuple, TypeVar

from harvest.crawl.folder import Folder
from harvest.crawl.packing import pack_document, unpack_document
from harvest.crawl.snapshot import Snapshot
from harvest.errors import HarvestError
from harvest.extract.document import LINK, Document
from harvest.extract.reading import read
from harvest.index.linktexts import LinkTexts
from harvest.index.passages import Page, read_page
from harvest.index.places import marks_its_content
from harvest.index.schema import key_of
from harvest.parallel import map_batches
from harvest.recognise.likeness import digest_of, identity_of
from harvest.recognise.listings import without_rows
from harvest.recognise.repeats import Boilerplate, boilerplate_of
from harvest.release import digest_of_code
from harvest.storage.crawls import cap_of, inlinks_of
from harvest.storage.runs import FinishedRun

T = TypeVar("T")

logger = logging.getLogger(__name__)

_MAX_FILE_SIZE = 50 << 20
_MAX_STUB_LENGTH = 300
_BATCH_SIZE = 16


class PackedPage(NamedTuple):
    url: str
    packed: bytes  # its document
    is_listing: bool = False

    def document(self) -> Document:
        document = unpack_document(self.packed)
        return without_rows(document, self.url) if self.is_listing else document


class Corpus(NamedTuple):
    """All that an index is made from."""

    pages: Callable[[], Iterable[PackedPage]]
    moved: Mapping[str, str]  # for each redirect and each copy, the page that stands for it
    inlinks: Counter[str]

    def final_url(self, url: str) -> str:
        return self.moved.get(url, url)

    def level_of(self, url: str) -> int:
        """It rises in steps, so that one more link seldom has a page indexed again."""
        return int(math.log2(1 + self.inlinks[url]))

    def digest(self) -> str:
        """Those with the same digest have the same index, in whatever order their pages were crawled."""
        pages = (f"{url} {self.level_of(url)} {listing}".encode() + packed for url, packed, listing in self.pages())
        parts = chain(pages, (repr(each).encode() for each in self.moved.items()))
        return f"{digest_of_code()} {sum(int.from_bytes(blake2b(each, digest_size=16).digest()) for each in parts):x}"


class SitePages:
    """It reads the documents twice, as the repeated text and the links to a page are known only after the last."""

    def __init__(self, site: Corpus) -> None:
        self._site = site
        self._link_texts = LinkTexts(site.final_url)
        # These are hashes of URLs, which take half the room.
        self._urls: set[int] = set()
        self._marked: set[int] = set()
        self.boilerplate = boilerplate_of(self._noted())
        self._link_texts.finish()
        # As for Pagefind, one page with data-pagefind-body leaves out all that lack it.
        if self._marked and (unmarked := len(self._urls) - len(self._marked)):
            logger.info("left out, as only other pages have data-pagefind-body: %s", f"{unmarked:,}")
            self._urls = self._marked

    def _noted(self) -> Iterator[tuple[str, Document]]:
        for page in self._site.pages():
            if not _is_stub(page.url, document := page.document()):
                self._urls.add(key := hash(page.url))
                if marks_its_content(document):
                    self._marked.add(key)
                self._link_texts.add(document.links)
                yield page.url, document

    def __iter__(self) -> Iterator[Page]:
        return self.map(lambda page: page)

    def map(self, work: Callable[[Page], T]) -> Iterator[T]:
        """The pages are read, and the work is done on them, in other processes."""
        jobs = (
            (page, self._link_texts.leading_to(page.url), self._site.level_of(page.url))
            for page in self._site.pages()
            if hash(page.url) in self._urls
        )
        for results, met in map_batches(partial(self._work_on, work), jobs, _BATCH_SIZE):
            self.boilerplate.texts |= met.texts
            self.boilerplate.site_names += met.site_names
            yield from results

    def _work_on(
        self, work: Callable[[Page], T], jobs: list[tuple[PackedPage, list[tuple[str, str]], int]]
    ) -> tuple[list[T], Boilerplate]:
        boilerplate, results = Boilerplate(self.boilerplate.keys), []
        for packed, link_texts, level in jobs:
            page = read_page(packed.url, packed.document(), boilerplate, link_texts, self._is_indexed)
            page.inlinks_level = level
            results.append(work(page))
        return results, boilerplate

    def _is_indexed(self, url: str) -> bool:
        return hash(self._site.final_url(url)) in self._urls


def _is_stub(url: str, document: Document) -> bool:
    """Whether it only refreshes to its new address."""
    is_short = len(document.main_text) <= _MAX_STUB_LENGTH
    return is_short and any(link.rel == "refresh" and link.url != url for link in document.links)


def warn_if_part(run: FinishedRun) -> None:
    if cap := cap_of(run.summary):
        logger.warning("this is part of the site: the crawl %s", cap)


def crawled_site(run: FinishedRun) -> Corpus:
    inlinks, originals = inlinks_of(run), _originals(run)

    def pages() -> Iterator[PackedPage]:
        for snapshot in run.known_pages():
            record = snapshot.record
            if not (record["noindex"] or snapshot.is_skipped or record["url"] in originals):
                packed = snapshot.packed_document or (snapshot.document and pack_document(snapshot.document))
                yield from [PackedPage(record["url"], packed, record.is_listing)] if packed else ()

    moved = originals | {url: originals.get(end, end) for url, end in inlinks.moved.items()}
    return Corpus(pages, moved, inlinks.counts)


def built_site(folder: Folder) -> Corpus:
    pages: dict[str, PackedPage] = {}
    originals: dict[str, str] = {}
    links: dict[str, set[str]] = {}
    urls = sorted(folder.page_urls(), key=lambda url: (len(url), url))
    files = map_batches(lambda batch: [*_read_files(folder, batch)], urls, _BATCH_SIZE)
    for page, name, identity, targets in chain.from_iterable(files):
        url, first = page.url, pages.setdefault(identity, page).url
        originals |= dict.fromkeys((url, url.removesuffix(".html"), url.rstrip("/"), folder.base_url + name), first)
        links.setdefault(first, targets)
    linked = ({originals.get(target, url) for target in targets} - {url} for url, targets in links.items())
    return Corpus(lambda: sorted(pages.values()), originals, Counter(chain.from_iterable(linked)))


def _read_files(folder: Folder, urls: list[str]) -> Iterator[tuple[PackedPage, str, str, set[str]]]:
    """Each page that may be indexed, its file's name, a digest of its words, and the URLs that it links to."""
    for url in urls:
        answer = folder.answer(url)
        try:
            document = read(answer.read(_MAX_FILE_SIZE), url, {"content-type": answer.content_type})
        except HarvestError as error:
            raise HarvestError(f"{folder.path / answer.name}: {error}") from error
        # Static hosts answer with 404.html for what they lack.
        if "noindex" not in document.robots and answer.name != "404.html":
            targets = {link.url for link in document.links if link.kind == LINK}
            identity = digest_of(document.main_text, document.title)
            yield PackedPage(url, pack_document(document)), answer.name, identity, targets


def _originals(run: FinishedRun) -> dict[str, str]:
    """Each copy's URL, with that of its original. The crawl tells that only of the pages that it reached."""
    originals = {}
    files: defaultdict[int, list[str]] = defaultdict(list)
    for record in (each.record for each in run.known_pages()):
        if record.get("duplicate_of"):
            originals[record["url"]] = record["duplicate_of"]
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
