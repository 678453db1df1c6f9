"""What feedparser loses of a feed: the captions of media, and a podcast's own tags."""

import re
from typing import Any, NamedTuple

from lxml import etree

from harvest.extract.markup import one_line
from harvest.extract.text import plain_text

_ITUNES = re.compile(r"itunes\.com/dtds/podcast-1\.0\.dtd", re.IGNORECASE)
_MEDIA = "http://search.yahoo.com/mrss"
_MEDIA_PREFIX = re.compile(rf"""xmlns:([\w.-]+)\s*=\s*["']{re.escape(_MEDIA)}""")
# It would send the readers of a republished podcast elsewhere.
_NOT_REPUBLISHED = "new-feed-url"


class Extensions(NamedTuple):
    caption: str | None
    itunes: dict[str, Any]


def without_captions(text: str) -> str:
    """feedparser takes one for the entry's description or content."""
    for prefix in set(_MEDIA_PREFIX.findall(text)):
        name = f"{re.escape(prefix)}:description"
        text = re.sub(rf"<{name}\b[^<>]*(?:/>|>(?:(?!</?{name}\b).)*+</{name}\s*>)", "", text, flags=re.DOTALL)
    return text


def read_extensions(text: str) -> tuple[dict[str, Any], list[Extensions]]:
    """The channel's `itunes:` tags, and the extensions of each entry. Most feeds have none."""
    if not (_ITUNES.search(text) or _MEDIA_PREFIX.search(text)):
        return {}, []
    parser = etree.XMLParser(recover=True, resolve_entities=False, encoding="utf-8")
    if (root := etree.fromstring(text.encode(), parser)) is None:
        return {}, []
    channel = root.find("{*}channel")
    entries = [Extensions(_caption(each), _itunes(each)) for each in root.iter("{*}item", "{*}entry")]
    return _itunes(root if channel is None else channel), entries


def _caption(entry: Any) -> str | None:
    captions = (each for each in entry.iter("{*}description") if each.tag.startswith(f"{{{_MEDIA}"))
    if (element := next(captions, None)) is None:
        return None
    return (plain_text if element.get("type") == "html" else one_line)("".join(element.itertext())) or None


def _itunes(owner: Any) -> dict[str, Any]:
    """A category is the list of its name and its subcategories, and the owner has tags of its own."""
    tags: dict[str, Any] = {}
    for element in owner.iterchildren(etree.Element):
        namespace, _, name = element.tag.rpartition("}")
        if not _ITUNES.search(namespace) or name == _NOT_REPUBLISHED:
            continue
        if name == "category":
            tags.setdefault(name, []).append([one_line(each.get("text", "")) for each in element.iter(element.tag)])
        elif value := _itunes(element) or element.get("href") or "".join(element.itertext()).strip():
            tags[name] = value
    return tags
