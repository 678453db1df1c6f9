"""What pages lack, and what they share."""

from collections.abc import Iterator, Mapping

import orjson

from harvest.audit.graph import Site, sharing
from harvest.audit.registry import NOTE, WARNING, Fault, page_rule, site_rule
from harvest.extract.document import MEDIA, Document, Link
from harvest.items import Resource
from harvest.recognise.likeness import Sketch, similar_groups

# Search engines cut them at about these lengths.
MAX_TITLE = 60
MAX_DESCRIPTION = 160


@page_rule(
    "missing-title",
    WARNING,
    title="Missing titles",
    reason="Tabs and search results have no name for these pages.",
    remedy="Add a <title>.",
    indexable_only=True,
    needs_refresh=False,
)
def missing_title(page: Resource, document: Document) -> Iterator[Fault]:
    if not document.title:
        yield Fault("has no title")


@page_rule(
    "invalid-json-ld",
    WARNING,
    title="Invalid JSON-LD",
    reason="Search engines skip structured data that they cannot parse.",
    remedy="Write the script's content with a JSON encoder.",
)
def invalid_json_ld(page: Resource, document: Document) -> Iterator[Fault]:
    for number, source in enumerate(document.json_ld, 1):
        try:
            if not isinstance(orjson.loads(source), dict | list):
                yield Fault(f"script {number} holds no object")
        except orjson.JSONDecodeError as error:
            yield Fault(f"script {number}: {error.msg}, in its line {error.lineno}")


@page_rule(
    "missing-alt",
    WARNING,
    title="Images without alt text",
    reason="Screen readers and search engines cannot tell what they show.",
    remedy='Describe the image in alt, or write alt="" if it is decoration.',
)
def missing_alt(page: Resource, document: Document) -> Iterator[Fault]:
    if document.images_without_alt:
        images = {link.href[:200]: link for link in reversed(document.links) if link.element == "img" and not link.text}
        for source in document.images_without_alt:
            yield Fault("has no alt", link=images.get(source) or Link("", "", source, "", "img", "", MEDIA))


@site_rule(
    "duplicate-page",
    WARNING,
    title="Duplicate pages",
    reason="The same title and text stand at several addresses, and search engines pick one.",
    remedy="Redirect the copies, or name one address as canonical in all of them.",
    needs_refresh=False,
)
def duplicate_page(site: Site) -> Iterator[Fault]:
    # In a folder, the further URLs of a page are one file.
    twins = [] if site.folder else [site.entries[url] for url in sorted(site.originals)]
    pages = [page for page in [*site.pages, *twins] if page.is_indexable]
    for group in sharing(pages, "identity"):
        if len({page.canonical or page.url for page in group}) > 1:
            yield from _as_group(site, [page.url for page in group], "is the same as")


@site_rule(
    "duplicate-title",
    NOTE,
    title="Duplicate titles",
    reason="Different pages cannot be told apart by name.",
    remedy="Give each page a title of its own.",
    needs_refresh=False,
)
def duplicate_title(site: Site) -> Iterator[Fault]:
    return _duplicates(site, "title")


@site_rule(
    "duplicate-description",
    NOTE,
    title="Duplicate descriptions",
    reason="Different pages describe themselves in the same words.",
    remedy="Write one for each page.",
    needs_refresh=False,
)
def duplicate_description(site: Site) -> Iterator[Fault]:
    return _duplicates(site, "description")


@site_rule(
    "near-duplicate",
    NOTE,
    title="Near-duplicates",
    reason="Their main text is almost the same, so they compete in search results.",
    remedy="Merge them, or name one as canonical.",
    needs_refresh=False,
)
def near_duplicate(site: Site) -> Iterator[Fault]:
    for urls in similar_groups(_Sketches(site)):
        yield from _as_group(site, sorted(urls), "is much like")


class _Sketches(Mapping[str, Sketch]):
    """By URL, and read as they are needed. Exact copies have a rule of their own."""

    def __init__(self, site: Site) -> None:
        self._entries = site.entries
        self._urls = [page.url for page in site.distinct_pages if page.sketch]

    def __getitem__(self, url: str) -> Sketch:
        return self._entries[url].sketch

    def __iter__(self) -> Iterator[str]:
        return iter(self._urls)

    def __len__(self) -> int:
        return len(self._urls)


def _duplicates(site: Site, field: str) -> Iterator[Fault]:
    for group in sharing(site.distinct_pages, field):
        text = f'"{getattr(group[0], field)[:300]}"'
        yield from (Fault(f"shares its {field} with other pages", page.url, group=text) for page in reversed(group))


def _as_group(site: Site, urls: list[str], relation: str) -> Iterator[Fault]:
    for url in urls:
        other = urls[1] if url == urls[0] else urls[0]
        yield Fault(f"{relation} {site.short(other)}", url, group=site.short(urls[0]))


@page_rule(
    "long-title",
    NOTE,
    title="Overlong titles",
    reason=f"Search engines cut them after about {MAX_TITLE} characters.",
    remedy="Shorten the title, or put what matters first.",
    indexable_only=True,
    needs_refresh=False,
)
def long_title(page: Resource, document: Document) -> Iterator[Fault]:
    if len(document.title) > MAX_TITLE:
        yield Fault(f"{len(document.title)} characters: {document.title[:300]}")


@page_rule(
    "missing-description",
    NOTE,
    title="Missing descriptions",
    reason="Search engines make up their own.",
    remedy='Add <meta name="description">.',
    indexable_only=True,
    needs_refresh=False,
)
def missing_description(page: Resource, document: Document) -> Iterator[Fault]:
    if not document.description:
        yield Fault("has no description")


@page_rule(
    "long-description",
    NOTE,
    title="Overlong descriptions",
    reason=f"Search engines cut them after about {MAX_DESCRIPTION} characters.",
    remedy="Shorten the description.",
    indexable_only=True,
    needs_refresh=False,
)
def long_description(page: Resource, document: Document) -> Iterator[Fault]:
    if len(document.description) > MAX_DESCRIPTION:
        yield Fault(f"{len(document.description)} characters: {document.description[:400]}")


@page_rule(
    "missing-h1",
    NOTE,
    title="Missing main headings",
    reason="Readers and screen readers look for the page's subject there.",
    remedy="Add an <h1>.",
    indexable_only=True,
)
def missing_h1(page: Resource, document: Document) -> Iterator[Fault]:
    if not document.has_h1:
        yield Fault("has no h1")


@page_rule(
    "missing-lang",
    NOTE,
    title="Missing language",
    reason="Screen readers, hyphenation and translation have to guess it.",
    remedy='Add lang to the html element, as in <html lang="en">.',
    indexable_only=True,
)
def missing_lang(page: Resource, document: Document) -> Iterator[Fault]:
    if not document.lang:
        yield Fault("has no lang")
