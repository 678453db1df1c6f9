"""One answer of a site, as a record."""

from hashlib import blake2b
from typing import Any, NamedTuple

import orjson
from scrapy.http import HtmlResponse, Response
from w3lib.encoding import html_to_unicode

from harvest.crawling.handler import HTML_TYPES, media_type
from harvest.errors import HarvestError
from harvest.items import Resource
from harvest.pages.document import as_html, parse_html
from harvest.pages.links import find_links, robots_directives
from harvest.pages.markup import one_line
from harvest.pages.traps import Shape, find_trap, shape_of
from harvest.state.runs import timestamp
from harvest.state.stored import Stored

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


def failed(url: str, origin: Origin, reason: str) -> Stored:
    return Stored(
        Resource.blank(url, origin.depth, kind="error", error=reason, redirects=list(origin.redirects) or None)
    )


def header(response: Response, name: str) -> str | None:
    value = response.headers.get(name)
    return value.decode("latin-1") if value else None


def read_answer(url: str, origin: Origin, response: Response, *, may_be_page: bool) -> Stored:
    size, received = response.meta.get("harvest_measured") or (len(response.body),) * 2
    load_time = response.meta.get("harvest_load_time") or 0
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
    stored = Stored(record)
    if response.status // 100 != 2:
        record.update(kind="error", error=f"HTTP {response.status}")
        return stored
    stored.validators = {ask: value for name, ask in _CONDITIONS.items() if (value := header(response, name))}
    if may_be_page and (content_type in HTML_TYPES or (not content_type and isinstance(response, HtmlResponse))):
        try:
            _read_page(stored, Shape(*origin.parent), response)
        except HarvestError as error:
            record.update(kind="error", error=str(error))
    return stored


def _read_page(stored: Stored, parent: Shape, response: Response) -> None:
    record, url = stored.record, stored.record["url"]
    encoding, html = html_to_unicode(header(response, "Content-Type"), response.body)
    document = parse_html(as_html(html) if record["content_type"] == "application/xhtml+xml" else html)
    links = find_links(document, url, encoding)
    shape = shape_of(document, url, parent)
    if trap := find_trap(links.followed, url, shape, parent):
        raise HarvestError(f"trap: {trap}")
    headers = (value.decode("latin-1") for value in response.headers.getlist("X-Robots-Tag"))
    directives = robots_directives([document.robots, *headers])
    record.document = document
    record.update(
        kind="page",
        title=document.title,
        description=document.description,
        keywords=document.keywords,
        text=one_line(document.body),
        links=links.urls(),
        noindex="noindex" in directives,
    )
    stored.body, stored.embedded, stored.shape = document.body, links.embedded, list(shape)
    stored.followed = {} if "nofollow" in directives else links.followed


def is_outage(record: Resource) -> bool:
    """Whether the failure says nothing about the URL itself."""
    status = record["status"]
    return record["kind"] == "error" and (status is None or status >= 500 or status in {408, 429})


def as_stale(previous: Stored, answer: Resource) -> Stored:
    previous.record.update({name: answer[name] for name in ("error", "depth", "redirects")}, change="stale")
    return previous


def compare(stored: Stored, previous: Stored | None, *, is_lasting: bool) -> Stored:
    """Say how the answer differs from the last run's. After a 304 or an outage, that run's record stands in."""
    record = stored.record
    was_good = previous is not None and previous.record["kind"] in _GOOD_KINDS
    if previous and was_good and (record["status"] == 304 or (is_outage(record) and not is_lasting)):
        stand_in = as_stale(previous, record)
        if record["status"] == 304:
            stand_in.record.update(change="unchanged", error=None)
        return stand_in

    said = ("kind", "status", "location", "title", "description", "keywords", "text", "links", "noindex")
    content = [record[name] for name in said] + [record["size"] if record["kind"] in {"media", "file"} else None]
    stored.digest = blake2b(orjson.dumps(content), digest_size=16).hexdigest()
    if previous and previous.digest == stored.digest:
        record.update(change="unchanged", changed_at=previous.record["changed_at"])
    elif previous and was_good and record["status"] in {404, 410}:
        record.update(change="removed", changed_at=timestamp(), title=previous.record["title"])
    else:
        is_new = previous is None or (not was_good and record["kind"] in _GOOD_KINDS)
        record.update(change="new" if is_new else "changed", changed_at=timestamp())
    return stored
