"""One answer of a site, as a record."""

from hashlib import blake2b
from typing import Any, NamedTuple

import orjson
from scrapy.http import HtmlResponse, Response

from harvest.components.handler import media_type
from harvest.components.meta import LOAD_TIME, MEASURED
from harvest.crawl.snapshot import Snapshot
from harvest.crawl.traps import Shape, find_trap, shape_of
from harvest.errors import HarvestError
from harvest.extract.document import LINK
from harvest.extract.markup import one_line
from harvest.extract.reading import HTML_TYPES, read
from harvest.items import Resource
from harvest.storage.runs import timestamp

_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
_GOOD_KINDS = {"page", "media", "file"}


class Origin(NamedTuple):
    """How the crawl came to a URL. The frontier keeps it as text."""

    depth: int = 0
    redirects: tuple[str, ...] = ()
    parent: tuple[Any, ...] = ()

    def pack(self) -> str:
        return orjson.dumps(tuple(self)).decode()

    @classmethod
    def unpack(cls, context: str) -> "Origin":
        depth, redirects, parent = orjson.loads(context)
        return cls(depth, tuple(redirects), tuple(parent))


def failed(url: str, origin: Origin, reason: str) -> Snapshot:
    return Snapshot(
        Resource.blank(url, origin.depth, kind="error", error=reason, redirects=list(origin.redirects) or None)
    )


def header(response: Response, name: str) -> str | None:
    value = response.headers.get(name)
    return value.decode("latin-1") if value else None


def read_answer(url: str, origin: Origin, response: Response, *, may_be_page: bool) -> Snapshot:
    size, received = response.meta.get(MEASURED) or (len(response.body),) * 2
    load_time = response.meta.get(LOAD_TIME) or 0
    content_type = media_type(response.headers)
    record = Resource.blank(
        url,
        origin.depth,
        kind="media" if content_type and content_type.startswith(("image/", "video/", "audio/")) else "file",
        status=response.status,
        content_type=content_type,
        size=size,
        load_time=round(load_time, 6),
        bytes_per_second=round(received / load_time) if load_time else None,
        redirects=list(origin.redirects) or None,
    )
    snapshot = Snapshot(record)
    if response.status // 100 != 2:
        record.update(kind="error", error=f"HTTP {response.status}")
        return snapshot
    snapshot.validators = {ask: value for name, ask in _CONDITIONS.items() if (value := header(response, name))}
    if may_be_page and (content_type in HTML_TYPES or (not content_type and isinstance(response, HtmlResponse))):
        try:
            _read_page(snapshot, Shape(*origin.parent), response)
        except HarvestError as error:
            record.update(kind="error", error=str(error))
    return snapshot


def _read_page(snapshot: Snapshot, parent: Shape, response: Response) -> None:
    record, url = snapshot.record, snapshot.record["url"]
    headers = {k.decode().lower(): b"\n".join(v).decode("latin-1") for k, v in response.headers.items()}
    snapshot.document = record.document = document = read(response.body, url, headers)
    shape = shape_of(document, url, parent)
    if trap := find_trap(snapshot.votes(LINK), url, shape, parent):
        snapshot.document = record.document = None
        raise HarvestError(f"trap: {trap}")
    record.update(
        kind="page",
        title=document.title,
        description=document.description,
        keywords=document.keywords,
        text=one_line(document.body),
        links=snapshot.linked_urls(),
        noindex="noindex" in document.robots,
    )
    snapshot.shape = list(shape)


def is_outage(record: Resource) -> bool:
    """Whether the failure says nothing about the URL itself."""
    status = record["status"]
    return record["kind"] == "error" and (status is None or status >= 500 or status in {408, 429})


def as_stale(previous: Snapshot, answer: Resource) -> Snapshot:
    previous.record.update({name: answer[name] for name in ("error", "depth", "redirects")}, change="stale")
    return previous


def compare(snapshot: Snapshot, previous: Snapshot | None, *, is_lasting: bool) -> Snapshot:
    """Say how the answer differs from the last run's. After a 304 or an outage, that run's record stands in."""
    record = snapshot.record
    was_good = previous is not None and previous.record["kind"] in _GOOD_KINDS
    if previous and was_good and (record["status"] == 304 or (is_outage(record) and not is_lasting)):
        stand_in = as_stale(previous, record)
        if record["status"] == 304:
            stand_in.record.update(change="unchanged", error=None)
        return stand_in

    said = ("kind", "status", "location", "title", "description", "keywords", "text", "links", "noindex")
    content = [record[name] for name in said] + [record["size"] if record["kind"] in {"media", "file"} else None]
    snapshot.digest = blake2b(orjson.dumps(content), digest_size=16).hexdigest()
    if previous and previous.digest == snapshot.digest:
        record.update(change="unchanged", changed_at=previous.record["changed_at"])
    elif previous and was_good and record["status"] in {404, 410}:
        record.update(change="removed", changed_at=timestamp(), title=previous.record["title"])
    else:
        is_new = previous is None or (not was_good and record["kind"] in _GOOD_KINDS)
        record.update(change="new" if is_new else "changed", changed_at=timestamp())
    return snapshot
