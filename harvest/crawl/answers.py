"""A request that the plan wants made, its answer, and that answer as a snapshot."""

from dataclasses import dataclass, field
from datetime import timedelta
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from harvest.crawl.causes import Cause, Exclusion, cause_of_status
from harvest.crawl.frontier import Lease, Visit
from harvest.crawl.packing import attach_document
from harvest.crawl.snapshot import PAGE_KEYS, Snapshot, timestamp
from harvest.crawl.summaries import ReadPage
from harvest.extract.reading import Headers, content_type_of
from harvest.formats.values import as_moment
from harvest.items import Resource

# For each header that names a version, the one that asks whether it still holds
CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
# These belong to one exchange, and not to the page.
_UNSTORED_HEADERS = {"set-cookie", "date", "connection", "keep-alive", "transfer-encoding", "content-length"}
_header_date = lru_cache(maxsize=64)(as_moment)


class Origin(NamedTuple):
    """How the crawl came to a URL. The frontier keeps it as text."""

    depth: int = 0
    redirects: tuple[str, ...] = ()
    parent: tuple[Any, ...] = ()  # the shape of the page that led here

    def pack(self) -> str:
        return orjson.dumps(tuple(self)).decode()

    @classmethod
    def unpack(cls, context: str) -> "Origin":
        depth, redirects, parent = orjson.loads(context)
        return cls(depth, tuple(redirects), tuple(parent))


@dataclass(eq=False)
class Task:
    """One lease, from its request to its commit."""

    lease: Lease
    origin: Origin
    url: str  # of the record
    request_url: str = ""  # empty if the snapshot in `visit` needs no request
    validators: dict[str, str] = field(default_factory=dict)
    read_types: frozenset[str] = frozenset()  # the content types whose body is needed
    is_on_site: bool = True
    previous: Snapshot | None = None
    first_look: Snapshot | None = None  # while a changed page is asked for again
    first_target: str = ""  # while a temporary redirect is asked for again
    is_repeated: bool = False  # a redirect has led back to a URL that was asked for
    is_spared: bool = False  # the caller answers its request with a 304, and does not send it
    is_provisional: bool = False  # it only follows the stored links, and another task makes the record
    revisit: dict[str, Any] = field(default_factory=dict)  # for its snapshot
    visit: Visit = field(default_factory=Visit)

    @property
    def is_conditional(self) -> bool:
        """Whether a 304 means that the previous snapshot holds."""
        return bool(self.validators) or self.is_spared


@dataclass
class Answer:
    status: int | None = None
    headers: Headers = field(default_factory=dict)
    size: int | None = None
    received: int = 0  # less than `size` for a sampled file
    load_time: float = 0
    is_html: bool = False
    location: str | None = None  # absolute, as the redirect spells it
    sets_cookies: bool = False
    body: bytes = b""
    page: ReadPage | None = None  # if the body was read
    error: str | None = None  # why there is no answer, or no page
    cause: Cause | None = None
    exclusion: Exclusion | None = None  # the rule for which nothing was asked


def snapshot_of(task: Task, answer: Answer, *, may_be_page: bool, with_markdown: bool) -> Snapshot:
    record = Resource.blank(task.url, task.origin.depth, redirects=list(task.origin.redirects) or None)
    record.update({"markdown": None} if with_markdown else {})
    snapshot = Snapshot(record, fetched_at=timestamp())
    if answer.status is None:
        snapshot.fail(answer.error, answer.cause or Cause.OTHER)
        return snapshot
    content_type = content_type_of(answer.headers)
    record.update(
        kind="media" if content_type and content_type.startswith(("image/", "video/", "audio/")) else "file",
        status=answer.status,
        error=answer.error,
        cause=answer.cause and answer.cause.value,
        content_type=content_type,
        size=answer.size,
        load_time=round(answer.load_time, 6),
        bytes_per_second=round(answer.received / answer.load_time) if answer.load_time else None,
    )
    if answer.status // 100 != 2 or (answer.error and answer.is_html and may_be_page):
        snapshot.fail(answer.error or f"HTTP {answer.status}", answer.cause or cause_of_status(answer.status))
        return snapshot
    snapshot.headers = {name: value for name, value in answer.headers.items() if name not in _UNSTORED_HEADERS}
    record.last_modified = _last_modified(answer.headers)
    if page := answer.page:
        attach_document(snapshot, page.document)
    if page and may_be_page and content_type != "text/css":
        names = record.keys() & {*PAGE_KEYS, "markdown"} if answer.is_html else ("title", "text", "stems", "noindex")
        record.update({name: page.values.get(name) for name in names})
        if answer.is_html:
            snapshot.summary = page.summary
            record.update(kind="page", links=page.summary.references.listed())
    return snapshot


def _last_modified(headers: Headers) -> str | None:
    """Applications often send the time of the request, which says nothing."""
    modified = _header_date(headers["last-modified"]) if "last-modified" in headers else None
    sent = modified and _header_date(headers.get("date"))
    return modified.isoformat() if modified and not (sent and sent - modified < timedelta(seconds=2)) else None
