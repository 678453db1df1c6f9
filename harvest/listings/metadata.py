"""What an article's page declares about itself, in JSON-LD, Open Graph and meta tags."""

import re
from typing import Any

from harvest.extract.markup import one_line, printable
from harvest.extract.text import plain_text
from harvest.extract.urls import is_web_url
from harvest.listings.identity import distinct, enclosure
from harvest.listings.page import ResultPage
from harvest.listings.rules import Fields
from harvest.listings.structured import meta_tags

# Each field's properties in schema.org, and then its names in meta tags, best first
_NAMES = {
    "title": (("headline",), ("og:title",)),
    "summary": (("description",), ("og:description", "description")),
    "date": (
        ("datePublished", "uploadDate", "datePosted", "dateCreated"),
        ("article:published_time", "datepublished", "citation_publication_date", "dc.date", "date"),
    ),
    "updated": (("dateModified",), ("article:modified_time", "og:updated_time", "datemodified")),
    "author": (("author", "creator"), ("author", "article:author", "citation_author", "dc.creator")),
    "category": (("articleSection",), ("article:tag", "article:section")),
    "image": (("image", "thumbnailUrl"), ("og:image", "og:image:url", "twitter:image")),
    "enclosures": (("associatedMedia", "audio", "contentUrl"), ("og:audio", "og:audio:url")),
}
_URL_PROPERTIES = {"image": ("url", "contentUrl"), "enclosures": ("contentUrl",)}
_WORK = re.compile("Article|Posting|Report|Episode|Recipe|Review|VideoObject|AudioObject|Event|Product|Book")
_IN_THE_BODY = {
    "date": "[itemprop=datePublished]::attr(datetime), .dt-published::attr(datetime), time[pubdate]::attr(datetime), "
    "time.published::attr(datetime), abbr.published::attr(title)",
    "enclosures": "audio::attr(src), audio source::attr(src)",
}


def declared_fields(page: ResultPage) -> Fields:
    """Each field's values as written, from the best source that has any."""
    nodes = page.items
    works = [node for node in nodes if _WORK.search(str(node.get("@type")))][:1]
    works += [node for node in nodes if "Page" in str(node.get("@type"))][:1]
    tags = meta_tags(page.selector)
    fields: Fields = {}
    for field, (properties, tag_names) in _NAMES.items():
        inner = _URL_PROPERTIES.get(field, ("name",))
        sources = [_texts(work.get(name), inner) for work in works for name in properties]
        sources += [_poster(page)] if field == "author" else []
        sources += [tags.get(name, []) for name in tag_names]
        sources += [page.selector.css(_IN_THE_BODY[field]).getall()[:1]] if field in _IN_THE_BODY else []
        sources += [_only_time(page)] if field == "date" else []
        sources += [_byline(page)] if field == "author" else []
        fields[field] = next(filter(None, (_cleaned(field, texts) for texts in sources)), [])
    return fields


def _byline(page: ResultPage) -> list[str]:
    """By the microformats. The first is the article's, and later ones are those of comments."""
    first = page.selector.css(".vcard.author, .p-author, a[rel~=author]")[:1]
    return [each.xpath("string()").get("") for each in first.css(".fn, .p-name") or first.css("a") or first]


def _poster(page: ResultPage) -> list[str]:
    """Who is named right beside the first times under the title. A meta tag may name the owner of the whole site."""
    time = "(//h1/following::*[@datetime])[position() <= 2][not(ancestor::aside or ancestor::footer)]"
    links = page.selector.xpath(f"{time}/ancestor::*[position() <= 3]").css("a.author")
    return links[:1].xpath("string()").getall()


def _only_time(page: ResultPage) -> list[str]:
    """Of several, some would belong to comments or to other articles."""
    times = page.selector.css("article time::attr(datetime)").getall()
    return times if len(times) == len(page.selector.css("article")) == 1 else []


def _cleaned(field: str, texts: list[str]) -> list[str]:
    if field == "enclosures":
        # Some sites give the address of a player's page.
        texts = [text for text in texts if (enclosure(text)["type"] or "").startswith(("audio/", "video/"))]
    if field in _URL_PROPERTIES:
        return distinct(one_line(printable(text)) for text in texts)
    # article:author is often the address of a profile.
    return distinct(plain_text(printable(text)) for text in texts if not is_web_url(text))


def _texts(value: Any, inner: tuple[str, ...]) -> list[str]:
    """A property is a text, a node, or a list of these."""
    texts = []
    for each in value if isinstance(value, list) else [value]:
        if isinstance(each, dict):
            each = next((each[name] for name in (*inner, "@value") if each.get(name)), None)
        texts += [each] if isinstance(each, str) else []
    return texts
