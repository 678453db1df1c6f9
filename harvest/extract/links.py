"""Every reference of a page or a stylesheet, resolved."""

import re
from collections.abc import Iterable, Iterator

from turbohtml import Document as Tree
from turbohtml import Element

from harvest.errors import HarvestError
from harvest.extract.document import ASSET, LINK, MEDIA, META, Link
from harvest.extract.markup import one_line, without_controls
from harvest.extract.urls import folder_of, is_web_url, join, resolve

MAX_LINKS = 100_000
MAX_TEXT = 200

# href, text, element, rel, kind, hints, line
Reference = tuple[str, str, str, str, str, str, int]

_SOURCES = {
    **dict.fromkeys(("frame", "iframe"), ("src", LINK)),
    **dict.fromkeys(("img", "video", "audio", "source"), ("src", MEDIA)),
    **dict.fromkeys(("script", "embed", "track", "input"), ("src", ASSET)),
    "object": ("data", ASSET),
    "area": ("href", LINK),
}
_LOADED_RELS = re.compile("stylesheet|icon|preload|manifest")
_META_RELS = {"canonical", "alternate"}
_PICTURES = {"og:image", "og:image:url", "og:image:secure_url", "twitter:image"}
_HINTS = ("data-method", "data-turbo-method", "data-confirm", "data-turbo-confirm", "onclick", "hx-delete", "hx-post")
_LABELS = ("class", "id", "title", "aria-label")
_SRCSET_URL = re.compile(r"[\s,]*+(\S*[^\s,])(?:,+|[^,]*)")
_REFRESH = re.compile(r"\s*+[\d.]++(?:\s*+[;,]|\s)\s*+(?:url\s*+=\s*+)?(.*)", re.IGNORECASE | re.DOTALL)
_CSS_TOKEN = re.compile(
    r"""/\*.*?(?:\*/|\Z)|@namespace[^;]*+"""
    r"""|(?P<use>url\(\s*+|@import\s*+)?(?:"(?P<double>(?:[^"\\\n]|\\.)*+)"?|'(?P<single>(?:[^'\\\n]|\\.)*+)'?)"""
    r"""|url\(\s*+(?P<bare>(?:[^()\s\\]|\\.)*+)""",
    re.IGNORECASE | re.DOTALL,
)


def base_of(tree: Tree, url: str) -> str:
    element = tree.select_one("base[href]")
    base = join(url, element.attr("href") or "").partition("#")[0] if element else url
    return base if is_web_url(base) else url


def resolved(references: Iterable[Reference], base: str, encoding: str = "utf-8") -> list[Link]:
    """Those that lead to a usable http(s) URL, in the order of their first appearance."""
    found: dict[tuple[str, ...], list[int]] = {}
    for reference in references:
        if (place := found.get(key := reference[:6])) is None:
            found[key] = [reference[6], 1]
        else:
            place[1] += 1
        if len(found) > MAX_LINKS:
            raise HarvestError(f"more than {MAX_LINKS:,} different links")
    folder, links = folder_of(base), []
    # Browsers write the query in the page's encoding, unless that is UTF-16.
    encoding = "utf-8" if encoding.startswith("utf") else encoding
    for (href, text, element, rel, kind, hints), (line, times) in found.items():
        address, _, fragment = href.strip().partition("#")
        if not href.isprintable():
            href, fragment = without_controls(href), without_controls(fragment)
        # The pages of one folder share most links, and so the cache.
        if url := resolve(folder if address and address[0] != "?" else base, address, encoding):
            links.append(Link._make((url, fragment, href, text, element, rel, kind, line, times, hints)))
    return links


def html_references(tree: Tree, *, with_hints: bool = False) -> Iterator[Reference]:
    for element in tree.iter_elements("a"):
        if (href := element.attr("href")) is not None:
            text = one_line(element.text[: 5 * MAX_TEXT])[:MAX_TEXT] or _label(element)
            hints = _hints(element) if with_hints else ""
            yield href, text, "a", (element.attr("rel") or "").lower(), LINK, hints, element.source_line or 0
    for element in tree.iter_elements([*_SOURCES, "link", "meta", "style"]):
        for href, text, rel, kind in _references_of(element):
            if href:
                hints = _hints(element) if with_hints else ""
                yield href, text[:MAX_TEXT], element.tag, rel, kind, hints, element.source_line or 0
    for element in tree.select('[style*="url(" i]'):
        for href, _ in css_urls(element.attr("style") or ""):
            yield href, "", element.tag, "", ASSET, "", element.source_line or 0


def _references_of(element: Element) -> Iterator[tuple[str | None, str, str, str]]:
    """The href, text, rel and kind of each."""
    tag, get = element.tag, element.attr
    if tag == "style":
        yield from ((href, "", rel, ASSET) for href, rel in css_urls(element.text))
    elif tag == "link":
        rel = (get("rel") or "").lower()
        if _LOADED_RELS.search(rel):
            yield get("href"), "", rel, ASSET
        elif not _META_RELS.isdisjoint(rel.split()):
            language = get("hreflang")
            yield get("href"), language or get("type") or "", "hreflang" if language else rel.strip(), META
    elif tag == "meta":
        if (get("http-equiv") or "").strip().lower() == "refresh":
            yield refresh_target(get("content") or ""), "", "refresh", LINK
        elif (name := (get("property") or get("name") or "").lower()) in _PICTURES:
            yield get("content"), "", name, META
    elif tag != "input" or (get("type") or "").lower() == "image":
        attribute, kind = _SOURCES[tag]
        text = one_line(get("alt") or get("title") or "")
        more = [get("poster"), *_SRCSET_URL.findall((get("srcset") or "").rstrip(", \t\n"))] if kind == MEDIA else []
        yield from ((href, text, "", kind) for href in (get(attribute), *more))


def _label(anchor: Element) -> str:
    image = anchor.find("img")
    label = anchor.attr("aria-label") or anchor.attr("title") or (image and image.attr("alt")) or ""
    return one_line(label)[:MAX_TEXT]


def _hints(element: Element) -> str:
    found = ((name, element.attr(name)) for name in (*_HINTS, *_LABELS))
    return "\n".join(f"{name}={' '.join(value[:MAX_TEXT].split())}" for name, value in found if value is not None)


def refresh_target(content: str) -> str | None:
    """The URL of a Refresh header or meta tag, by the HTML standard's rules."""
    found = _REFRESH.match(content)
    target = found[1].strip() if found else ""
    if target[:1] in {"'", '"'}:
        target = target[1:].partition(target[0])[0]
    return target or None


def css_urls(css: str) -> Iterator[tuple[str, str]]:
    """Each url() and @import outside comments and strings, with "stylesheet" as the rel of an import."""
    for token in _CSS_TOKEN.finditer(css):
        written = token["bare"] or (token["use"] and (token["double"] or token["single"]))
        if written and not written.startswith("#"):
            before = css[max(token.start() - 16, 0) : token.start() + 7].lower()
            yield re.sub(r"\\([^0-9a-fA-F\n])", r"\1", written), "stylesheet" if "@import" in before else ""
