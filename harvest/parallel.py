"""Worker processes. As forks, they start at once and their work may hold anything, such as a project's rules."""

import gc
import os
import signal
import stat
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import chain, islice
from typing import Any, Generic, TypeVar

from harvest.errors import HarvestError

T = TypeVar("T")
R = TypeVar("R")

_MAX_WORKERS = 8
# With fewer batches, starting the workers takes longer than they save.
_MIN_BATCHES = 3
_work: Callable[[Any], Any]


def collect_garbage_seldom() -> None:
    """A page makes thousands of objects that die without the collector, whose usual rounds slow the work by a tenth."""
    gc.set_threshold(20_000)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def can_fork() -> bool:
    import multiprocessing

    return not multiprocessing.current_process().daemon


class Workers(Generic[T, R]):
    """A job that kills its worker or outlasts its timeout fails with an OSError, and the other jobs go on."""

    def __init__(self, work: Callable[[T], R], count: int, max_memory: int = 0) -> None:
        # Importing these takes longer than converting one file.
        import multiprocessing

        from pebble import ProcessPool

        self._pool = ProcessPool(count, 0, _start_worker, [work, max_memory], multiprocessing.get_context("fork"))

    def submit(self, job: T, timeout: float | None = None) -> Future[R]:
        return self._pool.schedule(_run, [job], timeout=timeout)

    def close(self) -> None:
        self._pool.stop()  # type: ignore[no-untyped-call]
        self._pool.join()


def map_batches(work: Callable[[list[T]], R], items: Iterable[T], size: int) -> Iterator[R]:
    """The results come in order, and only a few batches are in memory at a time."""
    remaining = iter(items)
    batches = iter(lambda: list(islice(remaining, size)), [])
    first = list(islice(batches, _MIN_BATCHES))
    count = min(usable_cores(), _MAX_WORKERS)
    if len(first) < _MIN_BATCHES or count < 2 or not can_fork():
        yield from map(work, chain(first, batches))
        return
    pending: deque[Future[R]] = deque()
    with closing(Workers(work, count)) as workers:
        for batch in chain(first, batches):
            pending.append(workers.submit(batch))
            if len(pending) > 4 * count:
                yield _result_of(pending.popleft())
        while pending:
            yield _result_of(pending.popleft())


@contextmanager
def in_background(work: Callable[[], R]) -> Iterator[Callable[[], R]]:
    """Gives the function that waits for the result. The work itself starts no workers."""
    if usable_cores() < 2 or not can_fork():
        result = work()
        yield lambda: result
        return
    with closing(Workers[None, R](lambda _: work(), 1)) as worker:
        yield partial(_result_of, worker.submit(None))


def _result_of(future: Future[R]) -> R:
    from pebble import ProcessExpired

    try:
        return future.result()
    except ProcessExpired as error:
        raise HarvestError("a process that was reading pages died; is the memory full?") from error


def _start_worker(work: Callable[[Any], Any], max_memory: int) -> None:
    import multiprocessing
    import resource

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    global _work
    _work = work
    # The parent's objects, such as its databases, must not be finalised here.
    gc.freeze()
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # A connection that the parent closes would stay open as long as a worker had a copy.
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):
            if stat.S_ISSOCK(os.fstat(descriptor).st_mode):
                os.dup2(null, descriptor)
    threading.Thread(target=end_with_parent, daemon=True).start()
    if max_memory:
        with suppress(ValueError, OSError), open("/proc/self/statm") as sizes:
            limit = int(sizes.read().split()[0]) * resource.getpagesize() + max_memory
            resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


def _run(job: Any) -> Any:
    return _work(job)
