"""The pages that are to be found: those of a stored crawl, or of a folder of built files."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain

from harvest.crawl.folder import Folder
from harvest.crawl.snapshot import Snapshot
from harvest.errors import HarvestError
from harvest.extract.document import LINK, Document
from harvest.extract.reading import read
from harvest.index.linktexts import LinkTexts
from harvest.index.passages import Page, read_page
from harvest.index.places import marks_its_content
from harvest.index.schema import key_of
from harvest.recognise.likeness import identity_of
from harvest.recognise.listings import without_rows
from harvest.recognise.repeats import boilerplate_of
from harvest.storage.crawls import cap_of, inlinks_of
from harvest.storage.runs import FinishedRun

logger = logging.getLogger(__name__)

_MAX_FILE_SIZE = 50 << 20
_MAX_STUB_LENGTH = 300


class SitePages:
    """It reads the documents twice, as the repeated text and the links to a page are known only after the last."""

    def __init__(
        self,
        documents: Callable[[], Iterable[tuple[str, Document]]],
        final_url: Callable[[str], str],
        inlinks: Mapping[str, int],
    ) -> None:
        self._documents, self._final_url, self._inlinks = documents, final_url, inlinks
        self._link_texts = LinkTexts(final_url)
        self._urls: set[str] = set()
        self._marked: set[str] = set()
        self.boilerplate = boilerplate_of(self._noted())
        # As for Pagefind, one page with data-pagefind-body leaves out all that lack it.
        if self._marked and (unmarked := len(self._urls - self._marked)):
            logger.info("left out, as only other pages have data-pagefind-body: %s", f"{unmarked:,}")
            self._urls = self._marked

    def _noted(self) -> Iterator[tuple[str, Document]]:
        for url, document in self._documents():
            if not _is_stub(url, document):
                self._urls.add(url)
                if marks_its_content(document):
                    self._marked.add(url)
                self._link_texts.add(document)
                yield url, document

    def __iter__(self) -> Iterator[Page]:
        for url, document in self._documents():
            if url in self._urls:
                page = read_page(url, document, self.boilerplate, self._link_texts.leading_to(url), self._is_indexed)
                # It rises in steps, so that one more link seldom has a page indexed again.
                page.inlinks_level = int(math.log2(1 + self._inlinks[url]))
                yield page

    def _is_indexed(self, url: str) -> bool:
        return self._final_url(url) in self._urls


def _is_stub(url: str, document: Document) -> bool:
    """Whether it only refreshes to its new address."""
    is_short = len(document.main_text) <= _MAX_STUB_LENGTH
    return is_short and any(link.rel == "refresh" and link.url != url for link in document.links)


def warn_if_part(run: FinishedRun) -> None:
    if cap := cap_of(run.summary):
        logger.warning("this is part of the site: the crawl %s", cap)


def crawled_pages(run: FinishedRun) -> SitePages:
    inlinks, originals = inlinks_of(run), _originals(run)

    def final_url(url: str) -> str:
        url = inlinks.moved.get(url, url)
        return originals.get(url) or url

    def documents() -> Iterator[tuple[str, Document]]:
        for snapshot in run.known_pages():
            record = snapshot.record
            if not (record["noindex"] or snapshot.is_skipped or originals[record["url"]]) and snapshot.document:
                url, document = record["url"], snapshot.document
                yield url, without_rows(document, url) if record.is_listing else document

    return SitePages(documents, final_url, inlinks.counts)


def built_pages(folder: Folder) -> SitePages:
    documents: dict[str, Document] = {}
    originals: dict[str, str] = {}
    firsts: dict[object, str] = {}
    for url in sorted(folder.page_urls(), key=lambda url: (len(url), url)):
        answer = folder.answer(url)
        try:
            document = read(answer.read(_MAX_FILE_SIZE), url, {"content-type": answer.content_type})
        except HarvestError as error:
            raise HarvestError(f"{folder.path / answer.name}: {error}") from error
        # Static hosts answer with 404.html for what they lack.
        if "noindex" not in document.robots and answer.name != "404.html":
            first = firsts.setdefault((document.title, document.main_text), url)
            originals |= dict.fromkeys(
                (url, url.removesuffix(".html"), url.rstrip("/"), folder.base_url + answer.name), first
            )
            documents.setdefault(first, document)
    targets = (
        {originals.get(link.url, url) for link in each.links if link.kind == LINK} - {url}
        for url, each in documents.items()
    )
    return SitePages(
        lambda: sorted(documents.items()), lambda url: originals.get(url, url), Counter(chain.from_iterable(targets))
    )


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
