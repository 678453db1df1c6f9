"""Scrapyd can only start `crawl`. In the uploaded project that command does a whole job."""

import argparse
import json
import os
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from scrapy.commands import BaseRunSpiderCommand

from harvest.config.durations import DAY
from harvest.jobs.attempts import Assignment, Result
from harvest.jobs.scrapyd import RESULTS_FOLDER
from harvest.jobs.troubles import Trouble

RESULTS_KEPT_FOR = 30 * DAY


class Command(BaseRunSpiderCommand):
    requires_crawler_process = False

    def short_desc(self) -> str:
        return "Do a job for harvest run"

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        from harvest.jobs.worker import perform

        assert self.settings is not None
        task = Assignment(**json.loads(self.settings["HARVEST_TASK"]))
        log = Path(self.settings["LOG_FILE"]).absolute()
        # Scrapyd serves all of its logs folder, but keeps only the last five files in each spider's.
        result_file = log.parent.parent / RESULTS_FOLDER / f"{task.attempt}.json"
        _remove_old_results(result_file.parent)
        folder = Path(self.settings["HARVEST_DIR"]).expanduser()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            os.chdir(folder)
        except OSError as error:
            cause = f"the node cannot work in {folder}: {error.strerror}; choose another folder with --scrapyd-dir"
            result = Result(time.time(), cause, Trouble.NODE, owes_findings=task.owes_findings)
            replace(result, announced=task.announced).save(result_file)
            return
        os.environ["SCRAPY_SETTINGS_MODULE"] = "harvest.settings"
        perform(task, result_file, log)


def _remove_old_results(folder: Path) -> None:
    for file in folder.glob("*.json"):
        with suppress(OSError):
            if file.stat().st_mtime < time.time() - RESULTS_KEPT_FOR:
                file.unlink()
