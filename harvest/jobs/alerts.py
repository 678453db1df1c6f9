"""Alerts: their wording, and their delivery through Apprise."""

import re
from hashlib import blake2b

from harvest.arguments import Given
from harvest.config.secrets import Secrets
from harvest.errors import ConfigError
from harvest.extract.markup import one_line, printable
from harvest.jobs.attempts import News
from harvest.jobs.config import Job
from harvest.jobs.history import Alert, JobRecord
from harvest.jobs.recipients import service_for, split_targets

MAX_UNDELIVERED = 100
MAX_TEXT = 300

_TYPES = {"failure": "failure", "recovery": "success", "new": "info", "findings": "warning"}
# Chat services act on these even in plain text.
_MENTION = re.compile(r"(?<![\w/])@(?=everyone|here|channel|room|all)|(?<=<)@", re.IGNORECASE)


def queue_alert(job: Job, record: JobRecord, event: str, headline: str, body: str) -> bool:
    """Whether the job asks for that kind of alert."""
    if not job.options.notify or event not in job.options.notify_on:
        return False
    record.alerts.append(Alert(event, f"harvest: {job.name} {headline}", body))
    del record.alerts[:-MAX_UNDELIVERED]
    return True


def queue_listing(job: Job, record: JobRecord, event: str, noun: str, listing: News) -> None:
    if listing.count:
        entries = [f"{as_plain_line(text)}\n{one_line(printable(url))}".strip() for text, url in listing.entries]
        entries += [f"and {more:,} more"] if (more := listing.count - len(entries)) else []
        headline = f"has {listing.count:,} new {noun}{'s' * (listing.count > 1)}"
        queue_alert(job, record, event, headline, "\n\n".join(entries).strip() or headline)


def as_plain_line(text: str, limit: int = MAX_TEXT) -> str:
    line = _MENTION.sub("@\N{WORD JOINER}", one_line(printable(text)))
    return line[:limit] + "…" * (len(line) > limit)


class Notifier:
    def __init__(self) -> None:
        # Fifty jobs may share a target that takes seconds to fail.
        self._problems: dict[str, str] = {}

    def deliver(self, job: Job, record: JobRecord) -> list[str]:
        """Send the record's alerts in order, and leave those that some target still lacks. Gives the reasons."""
        if job.error and not job.options.notify:
            return []
        problems = []
        for number, written in enumerate(split_targets(job.options.notify), 1):
            try:
                urls = split_targets(Secrets().fill(Given(written), "notify").value)
            except ConfigError as error:
                problems.append(str(error))
                continue
            for url in urls:
                digest = blake2b(url.encode(), digest_size=4).hexdigest()
                if problem := self._send(record.alerts, url, digest):
                    problems.append(f"notify: target {number} {problem}")
        if not problems:
            record.alerts.clear()
        return problems

    def _send(self, alerts: list[Alert], url: str, digest: str) -> str:
        for alert in alerts:
            if digest in alert.delivered_to:
                continue
            if url in self._problems:
                return self._problems[url]
            if not (service := service_for(url)):
                return "is not a URL that Apprise knows"
            if not service.notify(alert.body, alert.title, notify_type=_TYPES[alert.event], body_format="text"):
                self._problems[url] = f"({url.partition(':')[0]}) did not answer, or refused it"
                return self._problems[url]
            alert.delivered_to.append(digest)
        return ""
