"""A feed document of any format as hits."""

from collections import Counter

from w3lib.encoding import html_to_unicode

from harvest.extract.markup import without_controls
from harvest.formats.values import as_link
from harvest.formats.wf import is_wf, read_wf
from harvest.listings.dates import DateReader
from harvest.listings.identity import hit_url, make_hit
from harvest.listings.jsonfeed import read_json_feed
from harvest.listings.parsed_feed import Feed
from harvest.listings.xmlfeed import read_xml_feed


def read_feed(body: bytes, name: str, content_type: str | None, wk_names: dict[str, str], dates: DateReader) -> Feed:
    """`name` is the URL, against which links resolve, or the path."""
    # wf and JSON declare no encoding, but one of their values may quote a page that does.
    text = html_to_unicode(content_type if "charset" in (content_type or "") else "; charset=utf-8", body)[1]
    if is_wf(text):
        return _read_wf(text, name, wk_names)
    is_json = text.lstrip().startswith("{")
    feed = read_json_feed(text, name, dates) if is_json else read_xml_feed(body, name, content_type, dates)
    return feed._replace(wk_names=wk_names)


def _read_wf(text: str, name: str, wk_names: dict[str, str]) -> Feed:
    data = read_wf(without_controls(text), name)
    wk_names = data.wk_names | wk_names
    hits = []
    repeats: Counter[str] = Counter()
    for record in data:
        link, title = (record.get(wk_names.get(role, role)) or "" for role in ("url", "title"))
        hit = make_hit(record | {"url": hit_url(name, link) or as_link(link) or None, "title": title or None})
        # Rows of a table are distinct even where they say the same.
        repeats[hit.id] += 1
        hit["id"] += f"-{repeats[hit.id]}" if repeats[hit.id] > 1 else ""
        hits.append(hit)
    return Feed(hits, {}, wk_names | {"url": "url"})
