"""When the last run's snapshot may stand in for tonight's answer: after a 304, in an outage, or unasked."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from harvest.config.options import SiteOptions
from harvest.crawl.answers import CONDITIONS, Task
from harvest.crawl.causes import OUTAGES, REFUSALS
from harvest.crawl.changes import GOOD_KINDS, replayed
from harvest.crawl.frontier import CHECK, HELD, LINKED, RECHECK, SITEMAP, History
from harvest.crawl.snapshot import Snapshot
from harvest.crawl.verdict import ANY_RUN
from harvest.extract.reading import HTML_TYPES, Headers
from harvest.recognise.barriers import is_crash_message
from harvest.recognise.likeness import similarity

# An off-site link that worked is not asked again for so long.
OFF_SITE_MEMORY = timedelta(days=3)
# A page that shares less of its words with its last version has been replaced.
_MIN_KEPT = 0.3
# Accepted, No Content and Partial Content
_NOT_THE_PAGE = {202, 204, 206}


class Replays:
    def __init__(
        self, options: SiteOptions, history: History | None, reading: str, earlier_spelling: Callable[[str], str | None]
    ) -> None:
        self._options, self._history = options, history
        self._reading = reading
        self._earlier_spelling = earlier_spelling

    def previous(self, task: Task) -> Snapshot | None:
        """The last run's snapshot, unless it was a page then and is only measured now, or the other way round."""
        if not self._history:
            return None
        role = task.lease.role
        previous = self._history.previous(task.url, is_check=bool(role & CHECK))
        if not previous and (earlier_url := self._earlier_spelling(task.url)):
            previous = self._history.previous(earlier_url)
        if not previous or role & (RECHECK | CHECK | HELD):
            return previous
        record = previous.record
        was_measured_page = record["kind"] == "file" and record["content_type"] in HTML_TYPES
        return None if (was_measured_page if role == LINKED else record["kind"] == "page") else previous

    def is_stored(self, task: Task) -> bool:
        """Whether a 304 would be enough to make the task's record."""
        previous = task.previous
        is_same_url = previous and previous.record["url"] == task.url
        return bool(previous and is_same_url and (previous.body or self._can_replay(task, previous)))

    def validators(self, task: Task, previous: Snapshot) -> dict[str, str]:
        # What a script puts in a page can change while its source stays the same.
        is_rendered = self._options.render and task.lease.role == LINKED and previous.record["kind"] == "page"
        headers = {} if is_rendered else previous.headers
        return {ask: headers[name] for name, ask in CONDITIONS.items() if name in headers}

    def _can_replay(self, task: Task, previous: Snapshot) -> bool:
        """Whether the last run's record is what reading the same body would give today."""
        if task.lease.role & SITEMAP:
            return False
        is_read = (
            previous.record["content_type"] in {*HTML_TYPES, "application/pdf"} or previous.record["kind"] == "page"
        )
        return not is_read or task.lease.role != LINKED or bool(self._reading and previous.reading == self._reading)

    def body_to_read_again(self, task: Task, headers: Headers) -> bytes | None:
        """For a 304 with these headers: the stored body, unless what was derived from it still holds."""
        previous = task.previous
        if not (self._history and previous and previous.body and task.is_conditional):
            return None
        robots = previous.headers.get("x-robots-tag")
        is_current = self._can_replay(task, previous) and headers.get("x-robots-tag", robots) == robots
        return None if is_current else self._history.body(previous.body)

    def why_no_answer(self, task: Task, snapshot: Snapshot) -> str | None:
        """What looks like success, but must not replace the page that was there."""
        before, status = task.previous and task.previous.summary, snapshot.record["status"]
        if task.previous and before and status in _NOT_THE_PAGE and task.previous.record["status"] != status:
            return f"HTTP {status} in place of the page"
        # A site is judged as a whole, but each page of a list has a bad night of its own.
        now = snapshot.summary and snapshot.summary.content
        if self._options.urls and self._options.max_loss != ANY_RUN and before and now and not before.content.barrier:
            if now.says_outage or now.is_login:
                return f"it shows {now.barrier}: {now.barrier_words!r}"
            # A status page may well speak of a crash, but keeps its other words.
            text, is_replaced = snapshot.record["text"] or "", similarity(before.content.sketch, now.sketch) < _MIN_KEPT
            if is_replaced and is_crash_message(text, before.content.summary):
                return f"it shows an error: {text[:60]!r}"
        return None


def or_stale(task: Task, snapshot: Snapshot) -> Snapshot:
    previous = task.previous
    # A page that the user has named is to be compared with its last good version once it lets harvest in again.
    causes = OUTAGES if task.origin.depth else OUTAGES | REFUSALS
    if previous and previous.record["kind"] in GOOD_KINDS and snapshot.record["cause"] in causes:
        return replayed(previous, snapshot.record, is_stale=True)
    return snapshot


def is_remembered(previous: Snapshot) -> bool:
    is_good = previous.record["kind"] in {*GOOD_KINDS, "redirect"} and previous.record.get("change") != "stale"
    # A time in the future comes from a clock that was wrong.
    age = previous.fetched_at and datetime.now(UTC) - datetime.fromisoformat(previous.fetched_at)
    return is_good and isinstance(age, timedelta) and timedelta() <= age < OFF_SITE_MEMORY
