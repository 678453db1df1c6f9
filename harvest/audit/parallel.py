"""Reading a site's pages on every core."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from itertools import chain, islice
from typing import Any, TypeVar

from harvest.errors import HarvestError

T = TypeVar("T")
R = TypeVar("R")

_MAX_WORKERS = 8
# With fewer batches, starting the workers takes longer than they save.
_MIN_BATCHES = 4

_work: Callable[[Any], Any]


def map_batches(work: Callable[[list[T]], R], items: Iterable[T], size: int) -> Iterator[R]:
    """In order, with few batches in memory. The workers are forked, so `work` may hold a project's rules."""
    remaining = iter(items)
    batches = iter(lambda: list(islice(remaining, size)), [])
    first = list(islice(batches, _MIN_BATCHES))
    workers = min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1, _MAX_WORKERS)
    if len(first) < _MIN_BATCHES or workers < 2 or multiprocessing.current_process().daemon:
        yield from map(work, chain(first, batches))
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker, (work,))
    pending: deque[Future[R]] = deque()
    try:
        for batch in chain(first, batches):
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
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(batch: list[Any]) -> Any:
    return _work(batch)
