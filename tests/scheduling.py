"""Configs with a [job], and what `harvest run` makes of them."""

import json
import subprocess
from pathlib import Path

from programs import command, harvest

from harvest.jobs.history import JobFolder


def write_config(name, text):
    Path("configs").mkdir(exist_ok=True)
    Path(f"configs/{name}.ini").write_text(text)


def listing_job(name, url, job="", more="[actions]\natom = feeds/{name}.atom", delay=0):
    rules = "[hit]\nrow_css = li\nurl_css = a\ntitle_css = a"
    write_config(name, f"[options]\nsearch_url = {url}\ndelay = {delay}\n{rules}\n[job]\nevery = 1h\n{job}\n{more}\n")


def site_job(name, url, job=""):
    write_config(name, f"[options]\nhost = {url}\ndelay = 0\n[job]\nevery = 1d\n{job}\n")


def start_run(*arguments):
    return subprocess.Popen(command("harvest", "run", *arguments), stderr=subprocess.PIPE, text=True)


def statuses(status=0):
    return {job["name"]: job for job in map(json.loads, harvest("status", "--json", status=status).stdout.splitlines())}


def let_time_pass(name, seconds):
    record = (folder := JobFolder(name)).load()
    for key in ("started_at", "finished_at", "succeeded_at", "new_at"):
        setattr(record, key, max(getattr(record, key) - seconds, 0))
    record.failing_sources = {name: since - seconds for name, since in record.failing_sources.items()}
    folder.save(record)


class Inbox:
    """A target for Apprise."""

    def __init__(self, serve):
        self.is_up = True
        self.messages = []
        self.url = serve({"*": self._receive}).url.replace("http", "json") + "/s3cr3t-token"

    def _receive(self, asked):
        if not self.is_up:
            return 500, {}, ""
        self.messages.append(json.loads(asked.body))
        return "{}"

    @property
    def titles(self):
        return [message["title"].removeprefix("harvest: ") for message in self.messages]
