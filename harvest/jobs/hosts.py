"""Jobs that ask the same host, or use the same state folder, take turns. That holds between calls too."""

import os
import time
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

from harvest.arguments import Given, seconds
from harvest.components.download.politeness import MIN_ADAPTIVE_DELAY
from harvest.config.files import Config, load_config
from harvest.config.options import start_url
from harvest.config.secrets import Secrets
from harvest.errors import ConfigError
from harvest.extract.urls import authority_of, is_web_url
from harvest.jobs.config import Job, written
from harvest.jobs.history import JOBS
from harvest.jobs.locks import Lock
from harvest.textfiles import read_text

# The lock of each takes a file descriptor.
MAX_HOSTS = 50

_START_OPTIONS = ("host", "url", "search_url")


def _expanded(text: str) -> str:
    return str(Secrets(required=False).fill(Given(text), "").value)


def _hosts_of(config: Config, visited: set[str]) -> set[str]:
    """What is wrong with a config is for its spider to say."""
    urls, hosts = [written(config, name) for name in _START_OPTIONS], set()
    for given in config["sources"].values():
        if is_web_url(source := _expanded(given.value).strip()):
            urls.append(source)
        elif source not in visited:
            visited.add(source)
            beside = (Path(config.name).parent / f"{source}{ending}" for ending in ("", ".ini"))
            with suppress(ConfigError, OSError):
                hosts |= _hosts_of(load_config(next(filter(Path.is_file, beside), source)), visited)
    listed = written(config, "urls")
    with suppress(ConfigError, OSError):
        listed = read_text(file) if (file := Path(listed).expanduser()).is_file() else listed
    for url in [*urls, *(line.strip() for line in listed.splitlines() if not line.lstrip().startswith("#"))]:
        with suppress(ValueError):
            hosts.add(authority_of(start_url(_expanded(url))).removeprefix("www."))
    return set(sorted(hosts)[:MAX_HOSTS])


class Needs:
    """What a job must have to itself."""

    def __init__(self, job: Job) -> None:
        self.hosts = _hosts_of(job.config, set())
        self.names = self.hosts | ({os.path.realpath(os.path.expanduser(_expanded(job.state)))} if job.state else set())
        self.delay = MIN_ADAPTIVE_DELAY
        with suppress(ValueError):
            self.delay = seconds(_expanded(written(job.config, "delay")))


class HostLocks:
    def __init__(self) -> None:
        self._held: dict[str, Lock] = {}
        self._last_use: dict[str, tuple[float, float]] = {}  # of a host: the time, and that job's delay

    def is_free(self, needs: Needs) -> bool:
        """As far as this call knows."""
        uses = (self._last_use[host] for host in needs.hosts if host in self._last_use)
        is_rested = all(time.monotonic() >= ended + max(delay, needs.delay) for ended, delay in uses)
        return is_rested and self._held.keys().isdisjoint(needs.names)

    def take(self, needs: Needs) -> bool:
        locks = {
            name: Lock(JOBS / ".locks" / blake2b(os.fsencode(name), digest_size=8).hexdigest()) for name in needs.names
        }
        if all(locks[name].try_acquire() for name in sorted(locks)):
            self._held |= locks
            return True
        for lock in locks.values():
            lock.release()
        return False

    def give_back(self, needs: Needs) -> None:
        for name in needs.names:
            self._held.pop(name).release()
        self._last_use |= dict.fromkeys(needs.hosts, (time.monotonic(), needs.delay))
