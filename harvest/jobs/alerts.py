"""The wording of alerts."""

import re
from secrets import token_hex

from harvest.extract.markup import one_line, printable
from harvest.jobs.attempts import CHANGES, News
from harvest.jobs.config import Job
from harvest.jobs.history import Alert, JobRecord

MAX_UNDELIVERED = 100
MAX_TEXT = 300
MAX_DETAIL = 1000

# Chat services act on a mention even in plain text.
_MENTION = re.compile(r"(?<![\w/])@(?=\S)")


def queue_alert(job: Job, record: JobRecord, event: str, headline: str, body: str) -> bool:
    """Whether the job asks for that kind of alert."""
    if not job.options.notify or event not in job.options.notify_on:
        return False
    record.alerts.append(Alert(event, f"harvest: {job.name} {headline}", body, id=token_hex(6)))
    del record.alerts[:-MAX_UNDELIVERED]
    return True


def queue_listing(job: Job, record: JobRecord, event: str, noun: str, listing: News) -> None:
    if listing.count:
        entries = [_entry(*each) for each in listing.entries]
        entries += [f"and {more:,} more"] if (more := listing.count - len(entries)) else []
        headline = f"has {listing.count:,} {event if event in CHANGES else 'new'} {noun}{'s' * (listing.count > 1)}"
        queue_alert(job, record, event, headline, "\n\n".join(entries).strip() or headline)


def _entry(text: str, url: str, *lines: str) -> str:
    details = (as_plain_line(line, MAX_DETAIL) for line in lines)
    return "\n".join(filter(None, [as_plain_line(text), one_line(printable(url)), *details]))


def as_plain_line(text: str, limit: int = MAX_TEXT) -> str:
    line = _MENTION.sub("@\N{WORD JOINER}", one_line(printable(text)))
    return line[:limit] + "…" * (len(line) > limit)
