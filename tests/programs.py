"""Running harvest's commands, and the servers that it works with."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from forking import can_fork, run_forked

ROOT = Path(__file__).parent.parent
# Where the commands are, if those of another installation are to be tested
BIN = Path(os.environ.get("HARVEST_TEST_BIN") or Path(sys.executable).parent)


def command(name, *arguments, **named):
    """Named arguments are a spider's."""
    spider_arguments = [word for key, value in named.items() for word in ("-a", f"{key}={value}")]
    return [str(BIN / name), *map(str, arguments), *spider_arguments]


def run(words, status=0, **options):
    if words[0] == str(BIN / "harvest") and can_fork(options) and "HARVEST_TEST_BIN" not in os.environ:
        result = run_forked(words, **options)
    else:
        options = {"capture_output": True, "text": True, "timeout": 120} | options
        result = subprocess.run(words, **options, **({} if "input" in options else {"stdin": subprocess.DEVNULL}))
    assert "Traceback" not in str(result.stderr), result.stderr
    assert result.returncode == status, result.stderr
    return result


def harvest(*arguments, status=0, **options):
    return run(command("harvest", *arguments), status, **options)


def crawl(spider, *flags, status=0, **arguments):
    return run(command("harvest", "crawl", spider, *flags, **{"delay": 0} | arguments), status)


def start_crawl(spider, *flags, **arguments):
    words = command("harvest", "crawl", spider, *flags, **{"delay": 0} | arguments)
    return subprocess.Popen(words, stderr=subprocess.PIPE, text=True)


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return result


def children(process_id):
    files = Path(f"/proc/{process_id}/task").glob("*/children")
    return [int(each) for file in files for each in file.read_text().split()]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def server(words, port, **options):
    with subprocess.Popen(words, **{"stdout": subprocess.DEVNULL} | options) as process:
        try:
            wait_until(lambda: is_listening(port) or process.poll() is not None)
            assert process.poll() is None, f"{words[0]} did not start"
            yield process
        finally:
            process.terminate()


def need(found, what):
    return found or pytest.skip(f"{what} is missing")


def program(name):
    return need(shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin"), name)
