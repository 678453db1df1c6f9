"""Reading answers. All but tiny ones are read in a thread, and in worker processes once those would pay."""

import asyncio
import os
import pickle
import signal
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from scrapy.http import Response

from harvest.config.options import StemOptions
from harvest.crawl.answers import Answer, Task
from harvest.crawl.digests import Digest, digest_of
from harvest.crawl.frontier import LINKED, SITEMAP
from harvest.crawl.worker import LENGTH_SIZE, READER_DIED, Job, do_job, framed, start_worker
from harvest.errors import HarvestError
from harvest.extract.reading import Extras, content_type_of
from harvest.extract.sitemaps import read_sitemap
from harvest.extract.stems import Stemmer
from harvest.parallel import usable_cores

MAX_WORKERS = 4
# A larger page, and any PDF, is read by a worker, whose time and memory are limited.
MAX_SIZE_IN_THREAD = 3_000_000

# Handing over a smaller page would cost as much as reading it, which takes under a millisecond.
_MAX_SIZE_IN_LOOP = 4000
# Workers pay once the thread has read for this long and for this share of the time, and so many jobs wait for it.
_MIN_READING_TIME = 0.1
_MIN_READING_SHARE = 0.1
_MIN_QUEUE = 3
# Another one starts when each has had so many jobs waiting for so long, while the event loop had time to spare.
_BACKLOG, _MIN_BACKLOG_TIME = 4, 0.15
_MAX_LOOP_SHARE = 0.5
# What any page costs to read, as a number of bytes
_JOB_SIZE = 10_000


class _Worker:
    def __init__(self, process_id: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.is_dead = False
        self.load = 0  # the size of its waiting jobs
        self.waiting: deque[tuple[asyncio.Future[Digest | str | None], int]] = deque()
        self._process_id = process_id
        self._writer = writer
        self._listener = asyncio.create_task(self._listen(reader))

    def submit(self, job: Job) -> asyncio.Future[Digest | str | None]:
        """Its result is None if the worker died before it came to this job."""
        result, size = asyncio.get_running_loop().create_future(), _JOB_SIZE + len(job.body)
        self.waiting.append((result, size))
        self.load += size
        if self.is_dead:
            self._end_job(None)
        elif not self._writer.is_closing():
            self._writer.write(framed(job))
        return result

    def _end_job(self, result: Digest | str | None) -> None:
        future, size = self.waiting.popleft()
        self.load -= size
        if not future.cancelled():
            future.set_result(result)

    async def _listen(self, reader: asyncio.StreamReader) -> None:
        with suppress(EOFError, OSError):
            while True:
                message = await reader.readexactly(int.from_bytes(await reader.readexactly(LENGTH_SIZE)))
                self._end_job(pickle.loads(message))
        if self.waiting:
            self._end_job(READER_DIED)
        self.stop()

    def stop(self) -> None:
        if self.is_dead:
            return
        self.is_dead = True
        self._listener.cancel()
        self._writer.close()
        with suppress(OSError):
            os.kill(self._process_id, signal.SIGKILL)
            os.waitpid(self._process_id, 0)
        while self.waiting:
            self._end_job(None)


class Readers:
    def __init__(self, options: StemOptions, extras: Extras, max_workers: int | None = None) -> None:
        self._choosing = asyncio.Lock()
        self._jobs = 0  # those that wait, or are being read
        self._extras = extras
        cores = usable_cores()
        self._max_workers = min(cores if cores > 1 else 0, MAX_WORKERS) if max_workers is None else max_workers
        self._may_isolate = max_workers != 0
        self._stemmer = Stemmer(options.stemmer, options.stopwords)
        self._thread = ThreadPoolExecutor(1, "harvest-reader")
        self._workers: list[_Worker] = []
        self._started = self._reading_time = 0.0
        self._backlog_began: tuple[float, float] | None = None

    async def read(self, task: Task, answer: Answer, response: Response) -> None:
        """Give the answer its digest, or the reason why it has none, where the task needs one."""
        content_type = content_type_of(answer.headers)
        result: Digest | str
        if response.status // 100 != 2:
            return
        if task.lease.role & SITEMAP:
            result = await asyncio.get_running_loop().run_in_executor(self._thread, _read_sitemap, response)
        elif content_type in task.read_types or (answer.is_html and task.read_types):
            is_record = task.lease.role == LINKED and not task.first_look and content_type != "text/css"
            job = Job(response.body, task.url, answer.headers, self._extras if is_record else Extras(), is_record)
            result = await self._do(job, content_type == "application/pdf" or len(job.body) > MAX_SIZE_IN_THREAD)
        else:
            return
        answer.digest, answer.error = (None, result) if isinstance(result, str) else (result, None)

    async def _do(self, job: Job, is_risky: bool) -> Digest | str:
        if len(job.body) <= _MAX_SIZE_IN_LOOP and not (is_risky or job.extras.markdown):
            return do_job(job, self._stemmer)
        self._jobs += 1
        try:
            return await self._hand_over(job, is_risky)
        finally:
            self._jobs -= 1

    async def _hand_over(self, job: Job, is_risky: bool) -> Digest | str:
        while True:
            # The thread takes one job at a time, so that those behind it can go to a worker that starts meanwhile.
            async with self._choosing:
                if not (worker := await self._worker_for(is_risky)):
                    return await asyncio.get_running_loop().run_in_executor(self._thread, self._do_here, job)
            if (result := await worker.submit(job)) is not None:
                return result

    def _do_here(self, job: Job) -> Digest | str:
        started = time.thread_time()
        result = do_job(job, self._stemmer)
        # The first job also loads the stemmer.
        self._reading_time += time.thread_time() - started if self._started else 0
        self._started = self._started or time.monotonic()
        return result

    async def _worker_for(self, is_risky: bool) -> _Worker | None:
        self._workers = [each for each in self._workers if not each.is_dead]
        is_needed = is_risky and self._may_isolate and not self._workers
        if is_needed or (len(self._workers) < self._max_workers and self._is_behind()):
            await self._start_worker()
        return min(self._workers, key=lambda each: each.load, default=None)

    async def _start_worker(self) -> None:
        # A worker that was forked while another thread loaded it would wait for that thread's locks for ever.
        self._stemmer.load()
        try:
            # From the reading thread, so that no page is half read at that moment.
            process_id, connection = await asyncio.get_running_loop().run_in_executor(
                self._thread, start_worker, self._stemmer
            )
        except OSError:
            self._max_workers, self._may_isolate = 0, False
            return
        self._workers.append(_Worker(process_id, *await asyncio.open_unix_connection(sock=connection, limit=2**22)))

    def _is_behind(self) -> bool:
        if not self._workers:
            enough = max(_MIN_READING_TIME, _MIN_READING_SHARE * (time.monotonic() - self._started))
            return self._reading_time > enough and self._jobs >= _MIN_QUEUE
        if any(len(each.waiting) < _BACKLOG for each in self._workers):
            self._backlog_began = None
            return False
        wall, own = self._backlog_began = self._backlog_began or (time.monotonic(), time.thread_time())
        if (elapsed := time.monotonic() - wall) < _MIN_BACKLOG_TIME:
            return False
        self._backlog_began = None
        return time.thread_time() - own < _MAX_LOOP_SHARE * elapsed

    def close(self) -> None:
        self._max_workers, self._may_isolate = 0, False
        for worker in self._workers:
            worker.stop()
        self._thread.shutdown(wait=False)


def _read_sitemap(response: Response) -> Digest | str:
    try:
        return digest_of(read_sitemap(response.body, response.url), response.url)
    except HarvestError as error:
        return str(error)
