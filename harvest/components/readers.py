"""Reading answers, away from the event loop: in a thread, and in worker processes once those would pay."""

import asyncio
import os
import pickle
import socket
import subprocess
import sys
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from scrapy.http import Response

from harvest.config.options import StemOptions
from harvest.crawl.answers import Answer, Task
from harvest.crawl.digests import Digest, digest_of
from harvest.crawl.frontier import LINKED, SITEMAP
from harvest.crawl.worker import LENGTH_SIZE, MAX_SECONDS, Job, do_job, framed
from harvest.errors import HarvestError
from harvest.extract.reading import Extras, content_type_of
from harvest.extract.sitemaps import read_sitemap
from harvest.extract.stems import Stemmer

MAX_WORKERS = 4
# A larger page, and any PDF, is read by a worker, whose time and memory are limited.
MAX_SIZE_IN_THREAD = 3_000_000

# A worker takes half a second to start. So the thread must have read for this long, and for this share of the time.
_MIN_READING_TIME = 0.15
_MIN_READING_SHARE = 0.15
# Another worker starts when each has had this many jobs waiting, so many times.
_BACKLOG, _MIN_BACKLOGS = 6, 30


class _Worker:
    def __init__(self, options: StemOptions) -> None:
        self.is_ready = False
        self.is_dead = False
        self.waiting: deque[asyncio.Future[Digest | str | None]] = deque()
        self._socket, theirs = socket.socketpair()
        with theirs:
            # Not multiprocessing, which would import the caller's main module, or fork its threads.
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "harvest.crawl.worker", str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env=os.environ
                | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)), "OMP_NUM_THREADS": "1"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                process_group=0,  # Ctrl-C is for the crawl
            )
        self._unsent = [framed((options.stemmer, options.stopwords))]
        self._writer: asyncio.StreamWriter | None = None
        self._listener = asyncio.create_task(self._listen())

    def submit(self, job: Job) -> asyncio.Future[Digest | str | None]:
        """Its result is None if the worker died before it came to this job."""
        self.waiting.append(asyncio.get_running_loop().create_future())
        if not self._writer:
            self._unsent.append(framed(job))
        elif not self._writer.is_closing():
            self._writer.write(framed(job))
        return self.waiting[-1]

    async def _listen(self) -> None:
        reader, self._writer = await asyncio.open_unix_connection(sock=self._socket, limit=2**22)
        self._writer.writelines(self._unsent)
        with suppress(EOFError, OSError):
            while True:
                message = await reader.readexactly(int.from_bytes(await reader.readexactly(LENGTH_SIZE)))
                if self.is_ready:
                    self.waiting.popleft().set_result(pickle.loads(message))
                self.is_ready = True
        if self.waiting and self.is_ready:
            self.waiting.popleft().set_result(f"its reader died, or took over {MAX_SECONDS} s")
        self.stop()

    def stop(self) -> None:
        self.is_dead = True
        self._listener.cancel()
        (self._writer or self._socket).close()
        self.process.kill()
        self.process.wait()
        while self.waiting:
            self.waiting.popleft().set_result(None)


class Readers:
    def __init__(self, options: StemOptions, extras: Extras, max_workers: int | None = None) -> None:
        self._options = options
        self._extras = extras
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._max_workers = min(cores if cores > 1 else 0, MAX_WORKERS) if max_workers is None else max_workers
        self._may_isolate = max_workers != 0
        self._stemmer = Stemmer(options.stemmer, options.stopwords)
        self._thread = ThreadPoolExecutor(1, "harvest-reader")
        self._workers: list[_Worker] = []
        self._started = self._reading_time = 0.0
        self._backlogs = 0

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
        while worker := self._worker_for(is_risky):
            if (result := await asyncio.shield(worker.submit(job))) is not None:
                return result
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._do_here, job)

    def _do_here(self, job: Job) -> Digest | str:
        started = time.thread_time()
        result = do_job(job, self._stemmer)
        # The first job also loads the stemmer.
        self._reading_time += time.thread_time() - started if self._started else 0
        self._started = self._started or time.monotonic()
        return result

    def _worker_for(self, is_risky: bool) -> _Worker | None:
        if any(each.is_dead and not each.is_ready for each in self._workers):
            # This installation cannot start one.
            self._max_workers, self._may_isolate = 0, False
        self._workers = [each for each in self._workers if not each.is_dead]
        is_needed = is_risky and self._may_isolate and not self._workers
        if is_needed or (len(self._workers) < self._max_workers and self._is_behind()):
            with suppress(OSError):
                self._workers.append(_Worker(self._options))
        able = (each for each in self._workers if each.is_ready or is_risky)
        return min(able, key=lambda each: len(each.waiting), default=None)

    def _is_behind(self) -> bool:
        if not self._workers:
            return self._reading_time > max(_MIN_READING_TIME, _MIN_READING_SHARE * (time.monotonic() - self._started))
        is_behind = all(each.is_ready and len(each.waiting) >= _BACKLOG for each in self._workers)
        self._backlogs = self._backlogs + 1 if is_behind else 0
        return self._backlogs >= _MIN_BACKLOGS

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
