"""What the benchmarks share: the manuals, their server, and the cost of a command."""

import os
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

HERE = Path(__file__).absolute().parent
BIN = Path(sys.executable).parent
MANUALS = {
    "PostgreSQL": ("postgresql-doc-15", "postgresql-doc-15/html"),
    "Python": ("python3.11-doc", "python3.11/html"),
    "SQLite": ("sqlite3-doc", "sqlite3"),
    "Django": ("python-django-doc", "python-django-doc/html"),
}

# No peer may fetch the public suffix list, or go through a proxy.
os.environ |= {"TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS": "", "no_proxy": "*"}


class Cost(NamedTuple):
    cpu: float  # seconds, child processes included
    wall: float
    memory: float  # MB, the peak of all its processes together, in which shared memory counts once
    unmapped: float = 0  # the same without mapped files, which the system drops when it needs the room


def manual(name):
    package, folder = MANUALS[name]
    path = Path("/usr/share/doc", folder)
    if not (path / "index.html").exists():
        sys.exit(f"the {name} manual is missing: apt-get install {package}")
    return path


def measure(*words, **options):
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, words)), **options)
    peaks, ended = [(0.0, 0.0)], threading.Event()

    def watch():
        # Each look holds up the process, so a long run is looked at less often.
        while not ended.wait(min(0.25 + (time.perf_counter() - started) / 100, 2)):
            peaks.append(memory_of(process.pid))

    threading.Thread(target=watch, daemon=True).start()
    _, status, usage = os.wait4(process.pid, 0)
    ended.set()
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"failed: {words}")
    memory, unmapped = map(max, zip(*peaks, strict=True))
    cpu, wall = usage.ru_utime + usage.ru_stime, time.perf_counter() - started
    return Cost(cpu, wall, max(usage.ru_maxrss / 1024, memory), unmapped)


def memory_of(process_id):
    """MB, with its descendants: all of it, and what is not a mapped file."""
    folder = Path("/proc", str(process_id))
    try:
        sizes = dict(re.findall(r"(\w+): +(\d+)", (folder / "smaps_rollup").read_text()))
        children = [child for file in folder.glob("task/*/children") for child in file.read_text().split()]
    except OSError:
        return 0, 0
    own = [int(sizes.get(name, 0)) / 1024 for name in ("Pss", "Pss_Anon")]
    return tuple(map(sum, zip(own, *map(memory_of, children), strict=True)))


def medians(costs):
    return Cost(*map(median, zip(*costs, strict=True)))


def harvest_crawl(url, output, **arguments):
    arguments = {"host": url, "max": 0, "delay": 0, "concurrency": 16} | arguments
    named = (f"-a{name}={value}" for name, value in arguments.items())
    return [BIN / "harvest", "crawl", "site", "-L", "WARNING", "-O", output, *named]


@contextmanager
def listening(command):
    """Runs command(port) until the block ends, and gives the port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen(list(map(str, command(port))), stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with socket.socket() as client:
                    if client.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield port
        finally:
            process.terminate()


@contextmanager
def serving(*arguments):
    with listening(lambda port: [sys.executable, HERE / "server.py", port, *arguments]) as port:
        yield f"http://127.0.0.1:{port}"
