"""The formats that feed readers take: rdf (RSS 0.9), rss (2.0) and atom."""

import re
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import format_datetime

from harvest.errors import HarvestError
from harvest.extract.markup import escape, escape_attribute, one_line
from harvest.extract.text import plain_text
from harvest.formats.dataset import Dataset
from harvest.formats.options import OutputOptions
from harvest.formats.values import Values, as_link, as_moment, select, summary_html, well_known

RDF_ITEMS = 15  # the limit of RSS 0.9

_DECLARATION = '<?xml version="1.0" encoding="utf-8"?>\n'
_URI = re.compile(r"(?:https?|urn|tag):\S+")


def write_rdf(data: Dataset, options: OutputOptions) -> Iterator[str]:
    _require(data, "rdf", "title")
    _require(data, "rdf", "url")
    yield '<?xml version="1.0"?>\n<rdf:RDF\nxmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"\n'
    yield 'xmlns="http://my.netscape.com/rdf/simple/0.9/">\n'
    yield f"\n  <channel>\n{_channel(options)}  </channel>\n"
    if options.image_url:
        yield f"\n  <image>\n{_image(options)}  </image>\n"
    for record in select(data, options, RDF_ITEMS):
        yield f"\n  <item>\n{_elements(title=_title(data, record), link=_link(data, record))}  </item>\n"
    yield "\n</rdf:RDF>\n"


def write_rss(data: Dataset, options: OutputOptions) -> Iterator[str]:
    _require(data, "rss", "title", "summary", "url")
    yield f'{_DECLARATION}<rss version="2.0" xmlns:dc="http://purl.org/dc/elements/1.1/">\n<channel>\n'
    yield _channel(options) + _elements(generator="harvest")
    if options.image_url:
        yield f"  <image>\n{_image(options)}  </image>\n"
    for record in select(data, options):
        moment = _moment(data, record)
        elements = _elements(
            title=_title(data, record),
            link=_link(data, record),
            pubDate=format_datetime(moment) if moment else "",
            category=well_known(data, record, "category"),
            # RSS's own author element must be an e-mail address.
            **{"dc:creator": well_known(data, record, "author")},
        )
        if summary := summary_html(data, record):
            elements += f"    <description>{escape(summary)}</description>\n"
        yield f'  <item>\n{elements}    <guid isPermaLink="false">{escape(_id(data, record))}</guid>\n  </item>\n'
    yield "</channel>\n</rss>\n"


def write_atom(data: Dataset, options: OutputOptions) -> Iterator[str]:
    _require(data, "atom", "title", "summary", "url")
    # Atom demands dates. Taking them from the records keeps an unchanged feed byte for byte the same.
    now = datetime.now(UTC).replace(microsecond=0)
    moments = (_moment(data, record) or now for record in select(data, options))
    updated = max(moments, default=datetime.fromtimestamp(0, UTC))
    title = options.title or "harvest"
    yield f'{_DECLARATION}<feed xmlns="http://www.w3.org/2005/Atom">\n'
    yield _elements(
        id=_urn(f"{options.link} {title}"),
        title=title,
        subtitle=options.description,
        updated=updated.isoformat(),
        logo=as_link(options.image_url),
        generator="harvest",
    )
    yield _atom_link(as_link(options.link)) + _atom_author(title)
    for record in select(data, options):
        identity, link = _id(data, record), _link(data, record)
        entry = _elements(
            id=identity if _URI.fullmatch(identity) else _urn(f"{link.partition('?')[0]} {identity}"),
            title=_title(data, record) or "Untitled",
            updated=(_moment(data, record) or now).isoformat(),
        )
        entry += _atom_link(link) + _atom_author(well_known(data, record, "author"))
        if category := well_known(data, record, "category"):
            entry += f'    <category term="{escape_attribute(category)}"/>\n'
        summary = summary_html(data, record)
        if summary or not link:
            tag = "summary" if link else "content"
            entry += f'    <{tag} type="html">{escape(summary)}</{tag}>\n'
        yield f"  <entry>\n{entry}  </entry>\n"
    yield "</feed>\n"


def _require(data: Dataset, format_name: str, *alternatives: str) -> None:
    if data.records and not any(name in data.wk_names for name in alternatives):
        raise HarvestError(
            f"{format_name} needs a {' or '.join(alternatives)}, and wk_names maps none of the fields "
            f"({', '.join(data.fields)}) to one"
        )


def _elements(**texts: str) -> str:
    return "".join(f"    <{name}>{one_line(escape(text))}</{name}>\n" for name, text in texts.items() if text)


def _channel(options: OutputOptions) -> str:
    title = options.title or "harvest"
    link = f"    <link>{escape(as_link(options.link))}</link>\n"
    return _elements(title=title) + link + _elements(description=options.description or title)


def _image(options: OutputOptions) -> str:
    title = options.image_title or options.title
    return _elements(title=title, url=as_link(options.image_url), link=as_link(options.link))


def _link(data: Dataset, record: Values) -> str:
    return as_link(well_known(data, record, "url"))


def _title(data: Dataset, record: Values) -> str:
    title = well_known(data, record, "title").strip()
    return title or plain_text(summary_html(data, record))[:100] or _link(data, record)


def _moment(data: Dataset, record: Values) -> datetime | None:
    return as_moment(well_known(data, record, "date") or record.get("first_seen"))


def _id(data: Dataset, record: Values) -> str:
    if identity := well_known(data, record, "id"):
        return identity
    link = _link(data, record)
    # A reader shows an item once, so each change of a crawled page is an item of its own.
    if link and record.get("changed_at"):
        return f"{link}#{record['changed_at']}"
    return link or _urn(_title(data, record) + well_known(data, record, "summary"))


def _urn(name: str) -> str:
    return uuid.uuid5(uuid.NAMESPACE_URL, escape(name)).urn


def _atom_link(url: str) -> str:
    return url and f'    <link href="{escape_attribute(url)}"/>\n'


def _atom_author(name: str) -> str:
    return name and f"    <author><name>{escape(name)}</name></author>\n"
