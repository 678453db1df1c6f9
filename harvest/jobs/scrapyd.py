"""Jobs on Scrapyd nodes. Scrapyd knows no outcomes, so each job leaves its result among the node's logs."""

import io
import json
import logging
import re
import time
import zipfile
from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property
from hashlib import blake2b
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import unquote, urlencode, urlsplit
from urllib.request import Request, urlopen

from harvest.errors import ConfigError, HarvestError
from harvest.jobs.attempts import Assignment, Result
from harvest.jobs.config import Job, config_files
from harvest.jobs.history import JobRecord, all_records

logger = logging.getLogger(__name__)

PROJECT = "harvest-jobs"
RESULTS_FOLDER = "results"
POLL_INTERVAL = 0.5
REQUEST_TIMEOUT = 30
# How long a node may be silent in the middle of a job
PATIENCE = 60

_OTHER_SETTINGS = "another project's settings in SCRAPY_SETTINGS_MODULE"


class NodeError(HarvestError):
    """The node gave no usable answer, so a job that it had may still be running."""


class Node:
    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url.strip())
            is_valid = parts.scheme in {"http", "https"} and parts.hostname and parts.port != 0
        except ValueError:
            is_valid = False
        if not is_valid:
            raise ConfigError("--scrapyd takes a node's URL, such as http://127.0.0.1:6800")
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}{parts.path.rstrip('/')}"
        login = b64encode(unquote(f"{parts.username}:{parts.password or ''}").encode()).decode()
        self._authorization = f"Basic {login}" if parts.username else ""
        self._versions: set[str] = set()

    def fetch(self, path: str, form: dict[str, Any] | None = None) -> bytes | None:
        """None if there is no such file."""
        request = Request(f"{self.url}/{path}", urlencode(form, doseq=True).encode() if form else None)
        if self._authorization:
            request.add_unredirected_header("Authorization", self._authorization)
        try:
            with urlopen(request, timeout=REQUEST_TIMEOUT) as answer:
                return bytes(answer.read())
        except HTTPError as error:
            if error.code == 404:
                return None
            raise NodeError(f"the node {self.url} answered HTTP {error.code}") from error
        except (OSError, HTTPException) as error:
            raise NodeError(f"the node {self.url} does not answer: {getattr(error, 'reason', error)}") from error

    def call(self, name: str, form: dict[str, Any] | None = None, **query: str) -> dict[str, Any]:
        try:
            answer: dict[str, Any] = json.loads(self.fetch(f"{name}.json?{urlencode(query)}", form) or b"")
            status = answer["status"]
        except (ValueError, TypeError, KeyError) as error:
            raise NodeError(f"{self.url} is not Scrapyd 1.6 or later") from error
        if status != "ok":
            cause = str(answer.get("message")).strip().rpartition("\n")[2]
            # Every harvest has the spiders that a job names.
            cause += f"; it seems to have {_OTHER_SETTINGS}" if re.fullmatch("spider .* not found", cause) else ""
            raise HarvestError(f"the node {self.url} refused {name}: {cause}")
        return answer

    @cached_property
    def problem(self) -> str:
        """Asked once, as a node that is down may take long to show it."""
        try:
            self.call("daemonstatus")
        except HarvestError as error:
            logger.warning("%s", error)
            return str(error)
        return ""

    def deploy(self, egg: bytes) -> str:
        """Upload the egg unless the node has it, and give its version."""
        version = f"0.{int.from_bytes(blake2b(egg, digest_size=8).digest())}"
        if version not in self._versions:
            # Scrapyd lists a version with underscores for its dots.
            listed = self.call("listversions", project=PROJECT)["versions"]
            if version not in {each.replace("_", ".") for each in listed}:
                self.call("addversion", {"project": PROJECT, "version": version, "egg": egg})
            self._versions.add(version)
        return version


def _build_egg(configs: Sequence[Path]) -> bytes:
    """Configs only: the code is the harvest installed on the node. The same configs give the same bytes."""
    members = {
        "EGG-INFO/PKG-INFO": f"Metadata-Version: 1.0\nName: {PROJECT}\nVersion: 1\n".encode(),
        "EGG-INFO/entry_points.txt": b"[scrapy]\nsettings = harvest.jobs.node\n",
        "configs/": b"",
    }
    for path in configs:
        with suppress(OSError):
            members[f"configs/{path.stem}.ini"] = path.read_bytes()
    with zipfile.ZipFile(egg := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return egg.getvalue()


class Cluster:
    def __init__(self, urls: Sequence[str], folder: str | None, jobs: Sequence[Job]) -> None:
        self._nodes = {node.url: node for node in map(Node, urls)}
        self._folder = folder or str(Path.cwd())
        self._jobs = jobs

    @cached_property
    def _egg(self) -> bytes:
        """With every config, as a merge names others."""
        return _build_egg([*config_files(), *(job.path for job in self._jobs)])

    @cached_property
    def _records(self) -> dict[str, JobRecord]:
        return all_records()

    def __contains__(self, url: str) -> bool:
        return url in self._nodes

    def node(self, url: str) -> Node:
        if problem := self._nodes[url].problem:
            raise NodeError(problem)
        return self._nodes[url]

    def assign(self, job: Job, record: JobRecord) -> str:
        """The node that has the job's state folder already, or else the working one with the fewest jobs."""
        self._records[job.name] = record
        placed = [each for each in self._records.values() if each.node in self._nodes]
        if sharer := next((each for each in placed if job.state and each.state == job.state), None):
            return sharer.node
        if not (working := [url for url, node in self._nodes.items() if not node.problem]):
            raise NodeError("; ".join(node.problem for node in self._nodes.values()))
        loads = Counter(each.node for each in placed)
        return min(working, key=loads.__getitem__)

    def schedule(self, node: Node, job: Job, task: Assignment) -> None:
        task = replace(task, config=job.name)
        settings = [f"HARVEST_DIR={self._folder}", f"HARVEST_TASK={json.dumps(asdict(task))}"]
        form = {"project": PROJECT, "spider": task.spider, "jobid": task.attempt, "setting": settings}
        node.call("schedule", form | {"_version": node.deploy(self._egg)})


class NodeAttempt:
    """It outlives the call that scheduled it, and a later call can pick it up."""

    sentinel = None

    def __init__(self, node: Node, attempt: str, spider: str, log: Path) -> None:
        self._node, self._attempt, self._spider, self._log = node, attempt, spider, log
        self._asked_at = 0.0
        self._answered_at = time.monotonic()

    def has_ended(self) -> bool:
        if time.monotonic() < self._asked_at + POLL_INTERVAL:
            return False
        try:
            # Without a project, which a node that has lost its files would refuse.
            state = self._node.call("status", job=self._attempt)["currstate"]
            self._answered_at = time.monotonic()
        except NodeError:
            if time.monotonic() > self._answered_at + PATIENCE:
                raise
            state = "running"
        self._asked_at = time.monotonic()
        return state not in {"pending", "running"}

    def result(self) -> Result | None:
        log = self._node.fetch(f"logs/{PROJECT}/{self._spider}/{self._attempt}.log")
        self._log.write_bytes(log or f"{self._node.url} has no log of this job any more\n".encode())
        data = self._node.fetch(path := f"logs/{PROJECT}/{RESULTS_FOLDER}/{self._attempt}.json")
        return Result.parse(data, f"{self._node.url}/{path}") if data else None

    def cause_of_death(self) -> str:
        causes = f"it was killed, or the node has no logs_dir, or {_OTHER_SETTINGS}"
        return f"it left no outcome on the node {self._node.url}: {causes}"

    def stop(self, *, by_force: bool) -> None:
        with suppress(HarvestError):
            self._node.call(
                "cancel", {"project": PROJECT, "job": self._attempt, "signal": "KILL" if by_force else "INT"}
            )

    def close(self) -> None:
        pass
