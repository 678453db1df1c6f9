"""Reading pages, in the crawl's own process or in a worker.

A worker is a fork, so it starts at once with the stemmer loaded, and needs no importable main module. It reads pickled
jobs from a socket and answers each in turn. It ends when the socket closes, which the system sees to however the crawl
ends.
"""

import os
import pickle
import resource
import signal
import socket
from contextlib import suppress
from typing import NamedTuple

from harvest.collector import collect_less_often
from harvest.crawl.digests import Digest, digest_of
from harvest.crawl.packing import pack_document
from harvest.errors import HarvestError
from harvest.extract.reading import Extras, Headers, read
from harvest.extract.stems import Stemmer

MAX_SECONDS = 60
MAX_MEMORY = 2 * 10**9
LENGTH_SIZE = 4
READER_DIED = f"its reader died, or took over {MAX_SECONDS} s"

_BUFFER_SIZE = 2**21


class Job(NamedTuple):
    body: bytes
    url: str
    headers: Headers
    extras: Extras
    is_record: bool  # and so needs stems


def do_job(job: Job, stemmer: Stemmer) -> Digest | str:
    """The digest, or why there is none."""
    try:
        digest = digest_of(read(*job[:4]), job.url)
        text = f"{digest.values['title']} {digest.values['text']}"
        return digest._replace(stems=stemmer.count(text) if job.is_record else None)
    except HarvestError as error:
        return str(error)
    except (MemoryError, RecursionError):
        return "too complex to be read"


def framed(message: object) -> bytes:
    pickled = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(pickled).to_bytes(LENGTH_SIZE) + pickled


def start_worker(stemmer: Stemmer) -> tuple[int, socket.socket]:
    """Its process id and its socket."""
    ours, theirs = socket.socketpair()
    with theirs:
        for each in (ours, theirs):
            each.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_SIZE)
        if process_id := os.fork():
            return process_id, ours
        try:
            _detach(theirs.fileno())
            _serve(theirs, stemmer)
        finally:
            os._exit(0)


def _detach(kept: int) -> None:
    """Let go of the parent's signals, sockets and locked files, and set the limits."""
    # It also keeps the parent's objects from being finalised here.
    collect_less_often()
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)
    # Otherwise each job that it is sent would push the event loop off its core.
    with suppress(AttributeError, OSError):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in map(int, os.listdir("/dev/fd")):
        if descriptor not in {kept, null}:
            os.dup2(null, descriptor)
    with suppress(ValueError, OSError), open("/proc/self/statm") as sizes:
        limit = int(sizes.read().split()[0]) * resource.getpagesize() + MAX_MEMORY
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


def _serve(connection: socket.socket, stemmer: Stemmer) -> None:
    stream = connection.makefile("rb")
    while length := int.from_bytes(stream.read(LENGTH_SIZE)):
        job = pickle.loads(stream.read(length))
        # The alarm ends the process even inside C code.
        signal.alarm(MAX_SECONDS)
        result = do_job(job, stemmer)
        if isinstance(result, Digest) and not isinstance(result.document, bytes):
            result = result._replace(document=pack_document(result.document))
        signal.alarm(0)
        connection.sendall(framed(result))
