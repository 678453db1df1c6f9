"""Snapshots of formats 1 and 2, in today's shape. Neither had bodies or causes, and both held a pipeline's result."""

import re
from typing import Any

from harvest.crawl.causes import Cause, cause_of_status
from harvest.crawl.snapshot import Snapshot
from harvest.crawl.summaries import summary_of
from harvest.extract.document import LINK, MEDIA, Document, Link
from harvest.items import RESOURCE_KEYS, Resource

_HEADERS = {"If-None-Match": "etag", "If-Modified-Since": "last-modified"}
_WORDINGS = {
    "^trap": Cause.TRAP,
    "^redirect loop": Cause.REDIRECT_LOOP,
    "^too many redirects": Cause.TOO_MANY_REDIRECTS,
    "^outside the folder": Cause.OUTSIDE_FOLDER,
    "^cannot find the host": Cause.NO_HOST,
    "^cannot connect": Cause.NO_CONNECTION,
    "^took longer": Cause.TIMEOUT,
    "^broken answer": Cause.BROKEN_ANSWER,
    "^bad certificate": Cause.BAD_CERTIFICATE,
    "^its reader died": Cause.READER_DIED,
    "larger than|too large": Cause.TOO_LARGE,
    "Retry-After": Cause.RATE_LIMITED,
    "private address": Cause.PRIVATE_ADDRESS,
    "sitemap": Cause.BAD_SITEMAP,
}


def from_format_1(values: dict[str, Any]) -> Snapshot:
    record = Resource(values["record"])
    snapshot = Snapshot(record, _headers_of(values["validators"]), shape=values["shape"], is_hop=values["is_hop"])
    _complete(record)
    if record["kind"] == "page":
        followed, embedded = values["followed"], values["embedded"]
        document = Document(record["title"], record["description"], record["keywords"], values["body"])
        document.robots = ["noindex"] if record["noindex"] else []
        unfollowed = {url: 1 for url in record["links"] or () if url not in followed and url not in embedded}
        for counts, rel, kind in ((followed, "", LINK), (unfollowed, "nofollow", LINK), (embedded, "", MEDIA)):
            document.links += [Link(url, "", "", "", "", rel, kind, 0, times) for url, times in counts.items()]
        snapshot.document, snapshot.is_partial = document, True
    return with_summary(snapshot)


def upgrade_format_2(record: Resource, values: dict[str, Any]) -> None:
    """The values that pipelines replaced are put back. The keys that they added stay, and so do the stems."""
    record.update({key: value for key, value in values.pop("replaced", {}).items() if key != "stems"})
    values["headers"] = _headers_of(values.pop("validators", {}))
    for name in ("added", "has_own_stems", "boxed_lines"):
        values.pop(name, None)
    _complete(record)


def with_summary(snapshot: Snapshot) -> Snapshot:
    if snapshot.is_partial and not snapshot.summary and snapshot.document:
        snapshot.summary = summary_of(snapshot.document, snapshot.record["url"])
    return snapshot


def _headers_of(validators: dict[str, str]) -> dict[str, str]:
    return {_HEADERS[name]: value for name, value in validators.items()}


def _complete(record: Resource) -> None:
    for key in (*RESOURCE_KEYS, *(["diff"] if "change" in record else [])):
        record.setdefault(key, None)
    if not (error := record["error"]):
        return
    if status := re.search(r"\bHTTP (\d{3})", error):
        record["cause"] = cause_of_status(int(status[1])).value
    else:
        usual = Cause.UNREADABLE if record["status"] == 200 and record.get("change") != "stale" else Cause.OTHER
        record["cause"] = next((cause for words, cause in _WORDINGS.items() if re.search(words, error)), usual).value
