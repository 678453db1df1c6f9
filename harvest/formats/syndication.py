"""The XML formats that feed readers take: rdf (RSS 0.9), rss (2.0) and atom."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from email.utils import format_datetime
from typing import Any

from harvest.extract.markup import escape, escape_attribute, one_line
from harvest.formats.dataset import Dataset
from harvest.formats.entries import FeedEntry, dates_of, entries, entry_urn, require, urn
from harvest.formats.options import OutputOptions
from harvest.formats.values import as_link, as_text, select

RDF_ITEMS = 15  # the limit of RSS 0.9

_DECLARATION = '<?xml version="1.0" encoding="utf-8"?>\n'
_ATOM = "http://www.w3.org/2005/Atom"
_MEDIA = "http://search.yahoo.com/mrss/"
_ITUNES = "http://www.itunes.com/dtds/podcast-1.0.dtd"
_RSS_NAMESPACES = (
    f'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:content="http://purl.org/rss/1.0/modules/content/" '
    f'xmlns:atom="{_ATOM}" xmlns:media="{_MEDIA}"'
)
_TAG_NAME = re.compile(r"itunes:[A-Za-z][A-Za-z0-9_-]*")
_URI = re.compile(r"(?:https?|urn|tag):\S+")


def write_rdf(data: Dataset, options: OutputOptions) -> Iterator[str]:
    require(data, "rdf", "title")
    require(data, "rdf", "url")
    yield '<?xml version="1.0"?>\n<rdf:RDF\nxmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"\n'
    yield 'xmlns="http://my.netscape.com/rdf/simple/0.9/">\n'
    yield f"\n  <channel>\n{_channel(options)}  </channel>\n"
    if options.image_url:
        yield f"\n  <image>\n{_image(options)}  </image>\n"
    for entry in entries(data, options, RDF_ITEMS):
        yield f"\n  <item>\n{_elements(title=entry.title, link=entry.link)}  </item>\n"
    yield "\n</rdf:RDF>\n"


def write_rss(data: Dataset, options: OutputOptions) -> Iterator[str]:
    require(data, "rss", "title", "summary", "url")
    podcast = f' xmlns:itunes="{_ITUNES}"' if options.itunes or "itunes" in data.fields else ""
    yield f'{_DECLARATION}<rss version="2.0" {_RSS_NAMESPACES}{podcast}>\n<channel>\n'
    yield _channel(options) + _elements(generator="harvest")
    yield from _itunes(options.itunes)
    if options.self_link:
        yield _empty("atom:link", rel="self", type="application/rss+xml", href=options.self_link)
    if options.image_url:
        yield f"  <image>\n{_image(options)}  </image>\n"
    for entry in entries(data, options):
        yield f"  <item>\n{''.join(_rss_item(entry))}  </item>\n"
    yield "</channel>\n</rss>\n"


def _rss_item(entry: FeedEntry) -> Iterator[str]:
    date = entry.published or entry.updated
    # An item needs a title or a description.
    title = entry.title or ("" if entry.summary else "Untitled")
    yield _elements(title=title, link=entry.link, pubDate=format_datetime(date) if date else "")
    if entry.updated and entry.updated != date:
        yield _elements(**{"atom:updated": entry.updated.isoformat()})
    yield from (_elements(category=category) for category in entry.categories)
    # RSS's own author element must be an e-mail address, and its source element needs the URL of a feed.
    yield from (_elements(**{"dc:creator": author}) for author in entry.authors)
    yield _elements(**{"dc:source": entry.source})
    for name, html in (("description", entry.summary), ("content:encoded", entry.content)):
        yield html and f"    <{name}>{escape(html)}</{name}>\n"
    for each in entry.enclosures:
        yield _empty("enclosure", url=each.url, length=str(each.length or 0), type=each.type)
    yield entry.image and _empty("media:thumbnail", url=entry.image)
    yield from _itunes(entry.itunes)
    yield f'    <guid isPermaLink="false">{escape(entry.id)}</guid>\n'


def _itunes(tags: Any) -> Iterator[str]:
    """A config's own field of this name may hold anything."""
    for name, value in tags.items() if isinstance(tags, Mapping) else ():
        if not _TAG_NAME.fullmatch(tag := f"itunes:{name}"):
            continue
        if name == "image":
            yield _empty(tag, href=as_link(value))
        elif name == "category" and isinstance(value, list):
            for first, *others in filter(None, value):
                inner = "".join(_empty(tag, text=each) for each in others)
                yield f'    <{tag} text="{escape_attribute(first)}">\n{inner}    </{tag}>\n'
        elif isinstance(value, Mapping):
            yield f"    <{tag}>\n{''.join(_itunes(value))}    </{tag}>\n"
        else:
            yield f"    <{tag}>{escape(as_text(value))}</{tag}>\n"


def write_atom(data: Dataset, options: OutputOptions) -> Iterator[str]:
    require(data, "atom", "title", "summary", "url")
    # Atom demands dates. Taking them from the records keeps an unchanged feed byte for byte the same.
    now = datetime.now(UTC).replace(microsecond=0)
    moments = (dates_of(data, record)[1] or now for record in select(data, options))
    updated = max(moments, default=datetime.fromtimestamp(0, UTC))
    title = options.title or "harvest"
    yield f'{_DECLARATION}<feed xmlns="{_ATOM}" xmlns:media="{_MEDIA}">\n'
    yield _elements(
        id=urn(f"{options.feed_id or options.link or title} {options.file_name}"),
        title=title,
        subtitle=options.description,
        updated=updated.isoformat(),
        logo=as_link(options.image_url),
        generator="harvest",
    )
    if link := as_link(options.link):
        yield _empty("link", href=link)
    if options.self_link:
        yield _empty("link", rel="self", type="application/atom+xml", href=options.self_link)
    yield _atom_author(title)
    for entry in entries(data, options):
        yield f"  <entry>\n{''.join(_atom_entry(entry, now))}  </entry>\n"
    yield "</feed>\n"


def _atom_entry(entry: FeedEntry, now: datetime) -> Iterator[str]:
    yield _elements(
        id=entry.id if _URI.fullmatch(entry.id) else entry.urn or entry_urn(entry.link, entry.id),
        title=entry.title or "Untitled",
        published=entry.published.isoformat() if entry.published else "",
        updated=(entry.updated or now).isoformat(),
    )
    yield entry.link and _empty("link", href=entry.link)
    for each in entry.enclosures:
        yield _empty("link", rel="enclosure", type=each.type, length=str(each.length or ""), href=each.url)
    yield from map(_atom_author, entry.authors)
    yield from (_empty("category", term=category) for category in entry.categories)
    yield entry.source and f"    <source><title>{escape(entry.source)}</title></source>\n"
    yield entry.image and _empty("media:thumbnail", url=entry.image)
    texts = {name: html for name, html in (("summary", entry.summary), ("content", entry.content)) if html}
    # An entry needs a link or content.
    for name, html in (texts if entry.link or entry.content else {"content": entry.summary}).items():
        yield f'    <{name} type="html">{escape(html)}</{name}>\n'


def _empty(name: str, **attributes: str) -> str:
    written = "".join(f' {key}="{escape_attribute(value)}"' for key, value in attributes.items() if value)
    return f"    <{name}{written}/>\n"


def _elements(**texts: str) -> str:
    return "".join(f"    <{name}>{one_line(escape(text))}</{name}>\n" for name, text in texts.items() if text)


def _channel(options: OutputOptions) -> str:
    title = options.title or "harvest"
    link = f"    <link>{escape(as_link(options.link) or options.self_link)}</link>\n"
    return _elements(title=title) + link + _elements(description=options.description or title)


def _image(options: OutputOptions) -> str:
    title = options.image_title or options.title
    return _elements(title=title, url=as_link(options.image_url), link=as_link(options.link))


def _atom_author(name: str) -> str:
    return f"    <author><name>{escape(name)}</name></author>\n"
