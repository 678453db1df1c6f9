"""Reading the bodies of answers: in the event loop, or in worker processes once those would pay."""

import asyncio
import time
from contextlib import suppress
from typing import NamedTuple

from harvest.config.options import SiteOptions
from harvest.crawl.answers import Answer, Task
from harvest.crawl.causes import Cause
from harvest.crawl.frontier import LINKED, SITEMAP
from harvest.crawl.packing import pack_document
from harvest.crawl.summaries import ReadPage, read_page_of
from harvest.errors import HarvestError
from harvest.extract.document import LINK
from harvest.extract.reading import Extras, Headers, content_type_of, read
from harvest.extract.sitemaps import read_sitemap
from harvest.extract.stems import Stemmer
from harvest.extract.urls import without_parameters
from harvest.parallel import Workers, can_fork, usable_cores

MAX_WORKERS = 4
# A larger page, and any PDF, is read by a worker, whose time and memory are limited.
MAX_SIZE_IN_LOOP = 3_000_000
MAX_SECONDS = 60
MAX_MEMORY = 2 * 10**9
# Handing over each small page alone would slow a crawl by a tenth.
_MAX_BATCH, _MAX_BATCH_SIZE = 8, 200_000
# Workers pay once reading has taken this long in all, and this share of the crawl's time.
_MIN_READING_TIME = 0.1
_MIN_READING_SHARE = 0.2


class _Body(NamedTuple):
    content: bytes
    url: str
    headers: Headers
    role: int
    is_record: bool


class Readers:
    def __init__(self, options: SiteOptions, extras: Extras, max_workers: int | None = None) -> None:
        self.stemmer = Stemmer(options.stemmer, options.stopwords)
        self._extras = extras
        self._ignored = options.ignore_params
        self._count = min(usable_cores(), MAX_WORKERS) if max_workers is None else max_workers
        self._is_for_speed = max_workers is not None or usable_cores() > 1
        self._workers: Workers[list[_Body], list[ReadPage | str]] | None = None
        self._bodies: list[_Body] = []  # of the batch that is still open
        self._started = self._reading_time = 0.0

    async def read(self, task: Task, answer: Answer) -> None:
        """Give the answer its page, or the reason why it has none, where the task needs one."""
        content_type, role = content_type_of(answer.headers), task.lease.role
        is_wanted = role & SITEMAP or content_type in task.read_types or (answer.is_html and task.read_types)
        if not is_wanted or (answer.status or 0) // 100 != 2:
            return
        is_record = role == LINKED and not task.first_look and content_type != "text/css"
        body = _Body(answer.body, task.url, answer.headers, role, is_record)
        is_risky = content_type == "application/pdf" or len(answer.body) > MAX_SIZE_IN_LOOP
        needs_worker = self._workers or (self._count and (is_risky or self._is_behind()) and can_fork())
        try:
            result = await self._in_worker(body, is_risky) if needs_worker else self._timed(body)
        except OSError:
            answer.error, answer.cause = f"its reader died, or took over {MAX_SECONDS} s", Cause.READER_DIED
            return
        if isinstance(result, str):
            answer.error, answer.cause = result, Cause.BAD_SITEMAP if role & SITEMAP else Cause.UNREADABLE
        else:
            answer.page = result

    async def _in_worker(self, body: _Body, is_risky: bool) -> ReadPage | str:
        if not is_risky:
            # If a batch fails, its pages are read alone, which shows the one to blame.
            with suppress(OSError):
                batch, place = self._join_batch(body)
                return (await batch)[place]
        return (await self._submit([body]))[0]

    def _join_batch(self, body: _Body) -> tuple[asyncio.Task[list[ReadPage | str]], int]:
        """A task begins once all that are ready have had their turn, so the answers that came together go together."""
        size = sum(len(each.content) for each in self._bodies)
        if not 0 < len(self._bodies) < _MAX_BATCH or size > _MAX_BATCH_SIZE:
            self._bodies = []
            self._batch = asyncio.create_task(self._submit(self._bodies))
        self._bodies.append(body)
        return self._batch, len(self._bodies) - 1

    async def _submit(self, bodies: list[_Body]) -> list[ReadPage | str]:
        if bodies is self._bodies:
            self._bodies = []
        if not self._count:
            raise ChildProcessError
        if not self._workers:
            self.stemmer.load()
            self._workers = Workers(lambda batch: [*map(self._read_and_pack, batch)], self._count, MAX_MEMORY)
        workers = self._workers
        try:
            return await asyncio.wrap_future(workers.submit(bodies, MAX_SECONDS))
        except RuntimeError as error:
            # The death of an idle worker breaks the whole pool. The next batch starts another.
            if self._workers is workers:
                self._workers = None
                workers.close()
            raise ChildProcessError from error

    def _is_behind(self) -> bool:
        enough = max(_MIN_READING_TIME, _MIN_READING_SHARE * (time.monotonic() - self._started))
        return self._is_for_speed and self._reading_time > enough

    def _timed(self, body: _Body) -> ReadPage | str:
        started = time.thread_time()
        result = self._read(body)
        # The first page also loads the stemmer.
        self._reading_time += time.thread_time() - started if self._started else 0
        self._started = self._started or time.monotonic()
        return result

    def _read(self, body: _Body) -> ReadPage | str:
        """The page, or why there is none."""
        try:
            if body.role & SITEMAP:
                document = read_sitemap(body.content, body.url)
            else:
                document = read(body.content, body.url, body.headers, self._extras if body.is_record else None)
            if self._ignored:
                document.links = [
                    link._replace(url=without_parameters(link.url, self._ignored))
                    if link.kind == LINK or body.role & SITEMAP
                    else link
                    for link in document.links
                ]
            return read_page_of(document, body.url, self.stemmer if body.is_record else None)
        except HarvestError as error:
            return str(error)
        except (MemoryError, RecursionError):
            return "too complex to be read"

    def _read_and_pack(self, body: _Body) -> ReadPage | str:
        """Packing here spares the crawl's own process from ever touching most documents."""
        page = self._read(body)
        return (
            page
            if isinstance(page, str) or isinstance(page.document, bytes)
            else page._replace(document=pack_document(page.document))
        )

    def close(self) -> None:
        self._count = 0
        if self._workers:
            self._workers.close()
