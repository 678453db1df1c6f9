"""The harvest command, forked from a process that has done its imports. That saves over a second for each call."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["__main__", "preloaded"])
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]))
_START = {name: os.environ.get(name) for name in ("PYTHONPATH", "SCRAPY_SETTINGS_MODULE")}


def can_fork(options):
    """Not if the test is about the process itself, or changes what Python imports."""
    environment = options.get("env", os.environ)
    return options.keys() <= {"env", "cwd", "input"} and all(environment.get(name) == _START[name] for name in _START)


def run_forked(words, env=None, cwd=None, input=""):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "0").write_text(input)
        arguments = words, dict(env or os.environ), Path(cwd or ".").absolute(), folder
        process = _CONTEXT.Process(target=_main, args=arguments)
        process.start()
        try:
            process.join(120)
        finally:
            process.kill()
            process.join()
        return subprocess.CompletedProcess(words, process.exitcode, *((folder / each).read_text() for each in "12"))


def _main(words, environment, working_folder, streams):
    from harvest.cli.main import main

    for number, flags in enumerate([os.O_RDONLY, *[os.O_WRONLY | os.O_CREAT | os.O_APPEND] * 2]):
        os.dup2(os.open(streams / str(number), flags), number)
    sys.stdin = open(0)  # noqa: SIM115
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(working_folder)
    sys.argv = words
    sys.exit(main())
