"""Working through a long list of pages on every core."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, TypeVar

from harvest.errors import HarvestError

T = TypeVar("T")
R = TypeVar("R")

_MAX_WORKERS = 8
# With fewer batches, starting the workers takes longer than they save.
_MIN_BATCHES = 3

_work: Callable[[Any], Any]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_batches(work: Callable[[list[T]], R], items: Iterable[T], size: int) -> Iterator[R]:
    """In order, with few batches in memory. The workers are forked, so `work` may hold a project's rules."""
    remaining = iter(items)
    batches = iter(lambda: list(islice(remaining, size)), [])
    first = list(islice(batches, _MIN_BATCHES))
    if len(first) < _MIN_BATCHES or usable_cores() < 2:
        return map(work, chain(first, batches))
    return _map_in_workers(work, chain(first, batches), min(usable_cores(), _MAX_WORKERS))


def _map_in_workers(work: Callable[[list[T]], R], batches: Iterator[list[T]], workers: int) -> Iterator[R]:
    # Importing these takes longer than converting one file.
    import multiprocessing
    from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor

    if multiprocessing.current_process().daemon:
        yield from map(work, batches)
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker, (work,))
    pending: deque[Future[R]] = deque()
    try:
        for batch in batches:
            pending.append(pool.submit(_run, batch))
            if len(pending) > 4 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenExecutor as error:
        raise HarvestError("a process that was reading pages died; is the memory full?") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(work: Callable[[Any], Any]) -> None:
    import multiprocessing
    import threading

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _run(batch: list[Any]) -> Any:
    return _work(batch)
