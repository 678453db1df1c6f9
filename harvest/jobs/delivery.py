"""Getting each alert to each recipient once, through Apprise."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any

from harvest.arguments import Given
from harvest.config.secrets import Secrets
from harvest.errors import ConfigError
from harvest.jobs.config import Job
from harvest.jobs.history import Alert, JobFolder, JobRecord
from harvest.jobs.recipients import messages_for, service_for, split_targets

_TYPES = {"failure": "failure", "recovery": "success", "findings": "warning"}


def _digest(text: str, size: int = 4) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=size).hexdigest()


class Receipts:
    """An empty file for each delivery that the job's record does not hold yet. A full disk has room for those."""

    def __init__(self, job: Job) -> None:
        self._folder = JobFolder(job.name).path
        self._prefix = f"harvest-sent-{_digest(str(self._folder.absolute()), 8)}"

    def _places(self) -> Iterator[Path]:
        yield self._folder
        with suppress(OSError):
            yield Path(tempfile.gettempdir())

    def _files(self, alert_id: str) -> list[Path]:
        return [file for place in self._places() for file in place.glob(f"{self._prefix}.{alert_id}.*")]

    def of(self, alert: Alert) -> set[str]:
        return {*alert.delivered_to, *(file.suffix[1:] for file in self._files(alert.id) if alert.id)}

    def add(self, alert: Alert, digest: str) -> None:
        alert.delivered_to.append(digest)
        for place in self._places():
            with suppress(OSError):
                (place / f"{self._prefix}.{alert.id}.{digest}").touch()
                break

    def clear(self) -> None:
        """Once the record is saved."""
        for file in self._files("*"):
            with suppress(OSError):
                file.unlink()


class _Target:
    """One URL, which may have several recipients. It lasts a call, as fifty jobs may share one that is slow to fail."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._service: Any = None
        self._is_down = False
        self._refusing: set[str] = set()

    def send(self, alerts: list[Alert], receipts: Receipts) -> str:
        """Gives the reason if some recipient still lacks one."""
        problem, whole = "", _digest(self._url)
        for alert in alerts:
            alert.delivered_to = sorted(receipts.of(alert))
            if whole in alert.delivered_to:
                continue
            if self._service is None:
                self._service = service_for(self._url)
            if self._service is None:
                return "is not a URL that Apprise knows"
            # The list is whole, so that a recipient that refuses one part keeps none from the others.
            results = [
                self._send_part(alert, receipts, *each) for each in messages_for(self._service, alert.title, alert.body)
            ]
            if all(results):
                receipts.add(alert, whole)
            else:
                problem = f"({self._url.partition(':')[0]}) did not answer, or refused it"
        return problem

    def _send_part(self, alert: Alert, receipts: Receipts, title: str, body: str) -> bool:
        import apprise

        part = _digest(f"{self._url} {title}", 8)
        if part in alert.delivered_to:
            return True
        served: set[str] = set()
        tried: set[str] = set()
        left_out: set[str] = set()

        # A service asks before it sends to a recipient, and tells when that one has accepted.
        def is_delivered(key: object, *_: object, **__: object) -> bool:
            # Apprise asks with a bare object about the message as a whole.
            if type(key) is object:
                return False
            if _digest(f"{part} {key!r}", 8) in served:
                return True
            (left_out if repr(key) in self._refusing else tried).add(repr(key))
            return repr(key) in self._refusing

        def mark_delivered(key: object, *_: object, **__: object) -> None:
            if repr(key) in tried:
                tried.remove(repr(key))
                receipts.add(alert, _digest(f"{part} {key!r}", 8))

        vars(self._service).update(is_delivered=is_delivered, mark_delivered=mark_delivered)
        sender, kind = apprise.Apprise(self._service), _TYPES.get(alert.event, "info")
        # Some services stop at the first recipient that refuses, so it is tried again without that one.
        while not self._is_down:
            served.update(alert.delivered_to)
            if sender.notify(body, title, notify_type=kind, body_format="text"):
                if not left_out:
                    receipts.add(alert, part)
                return not left_out
            self._is_down = tried <= self._refusing or len(self._service) == 1
            self._refusing |= tried
        return False


class Notifier:
    def __init__(self) -> None:
        self._targets: dict[str, _Target] = {}

    def deliver(self, job: Job, record: JobRecord) -> list[str]:
        """Send the record's alerts in order, and leave those that some recipient still lacks. Gives the reasons."""
        if job.error and not job.options.notify:
            return []
        problems, receipts = [], Receipts(job)
        for number, written in enumerate(split_targets(job.options.notify), 1):
            try:
                urls = split_targets(Secrets().fill(Given(written), "notify").value)
            except ConfigError as error:
                problems.append(str(error))
                continue
            for url in urls:
                if problem := self._targets.setdefault(url, _Target(url)).send(record.alerts, receipts):
                    problems.append(f"notify: target {number} {problem}")
        if not problems:
            record.alerts.clear()
        return problems
