"""A record as an entry of a feed. Every feed format writes these, so they all tell the same."""

import mimetypes
import re
import uuid
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from harvest.errors import HarvestError
from harvest.extract.markup import escape, one_line, printable
from harvest.extract.text import plain_text
from harvest.extract.urls import is_web_url, join
from harvest.formats.dataset import Dataset
from harvest.formats.diffs import diff_as_html
from harvest.formats.options import OutputOptions
from harvest.formats.values import Values, as_link, as_moment, as_text, select, summary_html, well_known

# The keys whose lists and maps an entry needs whole, where other formats take them as text
STRUCTURED_KEYS = frozenset({"categories", "authors", "enclosures", "itunes", "diff"})
# When a page stopped answering. It is set only on the record that tells of this.
STALE_SINCE = "stale_since"
ENTRY_ID = "_entry_id"

_MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+.*")


class Enclosure(NamedTuple):
    url: str
    type: str
    length: int | None


class FeedEntry(NamedTuple):
    id: str
    link: str
    title: str
    summary: str  # HTML
    content: str  # HTML
    published: datetime | None
    updated: datetime | None
    authors: list[str]
    categories: list[str]
    enclosures: list[Enclosure]
    image: str
    source: str
    urn: str  # its id in Atom, if the record has one
    itunes: Any  # a podcast's own tags


def require(data: Dataset, format_name: str, *alternatives: str) -> None:
    if data.records and not any(name in data.wk_names for name in alternatives):
        raise HarvestError(
            f"{format_name} needs a {' or '.join(alternatives)}, and wk_names maps none of the fields "
            f"({', '.join(data.fields)}) to one"
        )


def entries(data: Dataset, options: OutputOptions, default_limit: int | None = None) -> Iterator[FeedEntry]:
    return (entry_of(data, record) for record in select(data, options, default_limit))


def entry_of(data: Dataset, record: Values) -> FeedEntry:
    link = as_link(well_known(data, record, "url"))
    summary = summary_html(data, record)
    title = well_known(data, record, "title").strip() or plain_text(summary)[:100] or link
    return FeedEntry(
        _id(data, record, link, title),
        link,
        title,
        _with_changes(summary, record),
        _content(data, record, link),
        *dates_of(data, record),
        _names(data, record, "author", "authors"),
        _names(data, record, "category", "categories"),
        _enclosures(record, link),
        _web_url(record.get("image"), link),
        one_line(printable(as_text(record.get("source")))),
        record.get(ENTRY_ID) or "",
        record.get("itunes"),
    )


def dates_of(data: Dataset, record: Values) -> tuple[datetime | None, datetime | None]:
    """When it was published, and when it was last updated."""
    date = as_moment(record.get(STALE_SINCE) or well_known(data, record, "date") or record.get("first_seen"))
    updated = as_moment(record.get("updated"))
    return date, max(filter(None, (date, updated)), default=None)


def urn(name: str) -> str:
    return uuid.uuid5(uuid.NAMESPACE_URL, escape(name)).urn


def entry_urn(link: str, identity: str) -> str:
    return urn(f"{link.partition('?')[0]} {identity}")


def _id(data: Dataset, record: Values, link: str, title: str) -> str:
    """Any change here makes readers show old entries as new."""
    if since := record.get(STALE_SINCE):
        return f"{link}#stale-{since}"
    if identity := well_known(data, record, "id"):
        return identity
    # A reader shows an item once, so each change of a crawled page is an item of its own.
    if link and record.get("changed_at"):
        return f"{link}#{record['changed_at']}"
    return link or urn(title + well_known(data, record, "summary"))


def _with_changes(summary: str, record: Values) -> str:
    if record.get(STALE_SINCE):
        cause = as_text(record.get("error"))
        return f"<p>This page has stopped answering{cause and ': '}{escape(cause)}.</p>"
    if not isinstance(diff := record.get("diff"), Mapping):
        return summary
    changes = diff_as_html(diff)
    return changes + (summary and f"<p>{summary}</p>") if changes else summary


def _content(data: Dataset, record: Values, link: str) -> str:
    if not (content := as_text(record.get("content"))):
        return ""
    from harvest.extract.content import clean_html

    # A pipeline may have changed it since it was cleaned.
    return clean_html(content, link)


def _names(data: Dataset, record: Values, role: str, key: str) -> list[str]:
    """The list, unless wk_names or a pipeline has given the role a value that is not in it."""
    listed = record.get(key)
    names = [one_line(printable(as_text(each))) for each in (listed if isinstance(listed, list | tuple) else [listed])]
    first = one_line(printable(well_known(data, record, role)))
    is_listed = any(name and name in first for name in names) or not first
    return list(dict.fromkeys(filter(None, names if is_listed else [first])))


def _enclosures(record: Values, link: str) -> list[Enclosure]:
    listed = record.get("enclosures")
    given = listed if listed and isinstance(listed, list | tuple) else [record.get("enclosure")]
    found = (_enclosure(each if isinstance(each, Mapping) else {"url": each}, link) for each in given)
    return [each for each in found if each.url]


def _enclosure(given: Mapping[str, Any], link: str) -> Enclosure:
    url = _web_url(given.get("url"), link)
    kind, length = as_text(given.get("type")).strip(), as_text(given.get("length")).strip()
    if url and not _MEDIA_TYPE.fullmatch(kind):
        kind = mimetypes.guess_type(url.partition("?")[0])[0] or "application/octet-stream"
    return Enclosure(url, kind, int(length) if re.fullmatch("[0-9]{1,18}", length) else None)


def _web_url(value: Any, base: str) -> str:
    """A config's own field of the same name may hold anything, so a bare word does not count as a relative URL."""
    written = as_link(value)
    url = join(base, written) if written.startswith(("/", "./", "../")) else written
    return url.replace(" ", "%20") if is_web_url(url) else ""
