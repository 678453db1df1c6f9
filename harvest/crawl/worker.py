"""Reading pages, in the crawl's own process or as a worker: python -m harvest.crawl.worker DESCRIPTOR

A worker reads pickled jobs from the socket and answers each in turn. It ends when the socket closes, which the system
sees to however the crawl ends.
"""

import gc
import pickle
import resource
import signal
import socket
import sys
from contextlib import suppress
from typing import Any, NamedTuple

from harvest.crawl.digests import Digest, digest_of
from harvest.crawl.packing import pack_document
from harvest.errors import HarvestError
from harvest.extract.reading import Extras, Headers, read
from harvest.extract.stems import Stemmer

MAX_SECONDS = 60
MAX_MEMORY = 4 * 10**9
LENGTH_SIZE = 4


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


def serve(connection: socket.socket) -> None:
    """The first message has the stemmer's arguments. Its answer says that the worker is ready."""
    stream = connection.makefile("rb")

    def receive() -> Any:
        return pickle.loads(stream.read(int.from_bytes(stream.read(LENGTH_SIZE))))

    stemmer = Stemmer(*receive())
    stemmer.count("loading")
    gc.freeze()
    gc.set_threshold(20_000)
    connection.sendall(framed(None))
    while True:
        job = receive()
        # The alarm ends the process even inside C code.
        signal.alarm(MAX_SECONDS)
        result = do_job(job, stemmer)
        if isinstance(result, Digest) and not isinstance(result.document, bytes):
            result = result._replace(document=pack_document(result.document))
        signal.alarm(0)
        connection.sendall(framed(result))


if __name__ == "__main__":
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    with suppress(EOFError, ConnectionError, pickle.UnpicklingError):
        serve(socket.socket(fileno=int(sys.argv[1])))
