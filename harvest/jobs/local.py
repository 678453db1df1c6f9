"""Jobs on this machine. Each is a fork of a process that has imported Scrapy once for all of them."""

import gc
import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

from harvest.jobs.attempts import Assignment, Result

_COMPONENT_TABLES = ("EXTENSIONS", "DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES", "ITEM_PIPELINES", "FEED_EXPORTERS")
_COMPONENTS = ("SCHEDULER", "DOWNLOADER", "LOG_FORMATTER", "ITEM_PROCESSOR", "STATS_CLASS", "ASYNCIO_EVENT_LOOP")
_LATE_IMPORTS = {
    "any": ("twisted.internet.asyncioreactor", "filelock", "_strptime", "nh3"),
    "search": ("dateparser.date",),
    "feed": ("feedparser",),
    "merge": ("dateparser.date", "feedparser"),
    "site": (),
}


@cache
def _preload(spider: str) -> None:
    """Import what the crawl will, which takes many times as long as a small job. The job reports what is amiss."""
    from scrapy.spiderloader import get_spider_loader
    from scrapy.utils.misc import load_object

    from harvest.jobs.worker import project_settings

    with suppress(Exception):
        settings = project_settings()
        get_spider_loader(settings).load(spider).update_settings(settings)
        paths = [settings[name] for name in _COMPONENTS]
        for table in map(settings.getwithbase, _COMPONENT_TABLES):
            paths += [value if isinstance(value, str) else key for key, value in table.items() if value is not None]
        for path in filter(None, [*paths, settings.getwithbase("DOWNLOAD_HANDLERS")["http"]]):
            load_object(path)
        for module in (*_LATE_IMPORTS["any"], *_LATE_IMPORTS[spider]):
            import_module(module)
    # Or each job's collector would copy the pages that it shares with the others.
    gc.freeze()


def _work(task: Assignment, result_file: Path, log: Path) -> None:
    from harvest.jobs.worker import perform

    os.setpgid(0, 0)
    threading.Thread(target=_die_with_the_caller, daemon=True).start()
    perform(task, result_file, log)


def _die_with_the_caller() -> None:
    """Nobody would enforce the timeout any more. The next call resumes the job."""
    caller = multiprocessing.parent_process()
    assert caller
    caller.join()
    os.killpg(0, signal.SIGKILL)


class LocalAttempt:
    """The job leads a process group, so that stopping it stops its own children too."""

    def __init__(self, task: Assignment, result_file: Path, log: Path) -> None:
        _preload(task.spider)
        self._result_file = result_file
        self._process = multiprocessing.get_context("fork").Process(target=_work, args=(task, result_file, log))
        self._process.start()
        assert self._process.pid
        self._pid = self._process.pid
        # On both sides of the fork, so that the group exists whichever comes first.
        with suppress(OSError):
            os.setpgid(self._pid, self._pid)

    @property
    def sentinel(self) -> int:
        return self._process.sentinel

    def has_ended(self) -> bool:
        return not self._process.is_alive()

    def result(self) -> Result | None:
        return Result.load(self._result_file)

    def cause_of_death(self) -> str:
        status = self._process.exitcode or 0
        return f"killed by signal {-status}" if status < 0 else f"ended with status {status}; see the log"

    def stop(self, *, by_force: bool) -> None:
        if by_force:
            with suppress(OSError):
                os.killpg(self._pid, signal.SIGKILL)
        else:
            self._process.terminate()

    def close(self) -> None:
        self.stop(by_force=True)
        self._process.join()
        self._process.close()
