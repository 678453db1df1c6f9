"""Every reference of a page or a stylesheet, resolved."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from turbohtml import Document as Tree
from turbohtml import Element

from harvest.errors import HarvestError
from harvest.extract.document import ASSET, LINK, MEDIA, META, Link
from harvest.extract.markup import one_line, without_controls
from harvest.extract.pictures import late_pictures, srcset_urls
from harvest.extract.urls import folder_of, is_web_url, join, normalise, resolve

MAX_LINKS = 100_000
MAX_TEXT = 200
# The last line of the hints of a link that the page asks checkers to leave alone
IGNORED = "data-harvest-ignore="
# The rel of an href that no visitor can follow. Its link leads to the page itself, so that no crawl follows it.
MALFORMED = "malformed"

# href, text, element, rel, kind, hints, line
Reference = tuple[str, str, str, str, str, str, int]

_SOURCES = {
    **dict.fromkeys(("frame", "iframe"), ("src", LINK)),
    **dict.fromkeys(("img", "video", "audio", "source"), ("src", MEDIA)),
    **dict.fromkeys(("script", "embed", "track", "input"), ("src", ASSET)),
    "object": ("data", ASSET),
    "area": ("href", LINK),
}
_IGNORING = "[data-harvest-ignore], [data-proofer-ignore]"
_IGNORED_ELEMENTS = f"{_IGNORING}, :is({_IGNORING}) *"
_LOADED_RELS = re.compile("stylesheet|icon|preload|manifest")
_META_RELS = {"canonical", "alternate"}
_PICTURES = {"og:image", "og:image:url", "og:image:secure_url", "twitter:image"}
_HINTS = ("data-method", "data-turbo-method", "data-confirm", "data-turbo-confirm", "onclick", "hx-delete", "hx-post")
_LABELS = ("class", "id", "title", "aria-label")
# A page that waits longer than so many seconds is meant to be read, as before a session's timeout.
_MAX_REDIRECT_DELAY = 10
_REFRESH = re.compile(r"\s*+(?=[\d.])(\d*+)[\d.]*+(?:\s*+[;,]|\s)\s*+(?:url\s*+=\s*+)?(.*)", re.IGNORECASE | re.DOTALL)
_SCHEME = re.compile(r"[a-z]{3,6}(?=://)", re.IGNORECASE)
# A file: URL with a host is a network share, which an intranet's browsers may be set to open.
_ON_A_DISK = re.compile(r"\s*(?:file:(?!//[^/])|[a-z]:[\\/])", re.IGNORECASE)
_CSS_TOKEN = re.compile(
    r"""/\*.*?(?:\*/|\Z)|@namespace[^;]*+"""
    r"""|(?P<use>url\(\s*+|@import\s*+)?(?:"(?P<double>(?:[^"\\\n]|\\.)*+)"?|'(?P<single>(?:[^'\\\n]|\\.)*+)'?)"""
    r"""|url\(\s*+(?P<bare>(?:[^()\s\\]|\\[0-9a-f]{1,6}\s?|\\.)*+)"""
    r"""|image-set\((?P<choices>(?:[^()]|\([^()]*+\))*+)""",
    re.IGNORECASE | re.DOTALL,
)
_CSS_CHOICE = re.compile(r"""type\([^)]*+\)|url\([^)]*+\)|("[^"]*+"|'[^']*+')""", re.IGNORECASE)
_CSS_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6})\s?|\n|(.))")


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
        elif is_web_url(base) and _is_malformed(address, base, kind):
            links.append(Link(normalise(base) or base, "", href, text, element, MALFORMED, META, line, times, hints))
    return links


def _is_malformed(address: str, base: str, kind: str) -> bool:
    if is_web_url(address) or address.startswith("//"):
        return not join(base, address)
    is_misspelt = (scheme := _SCHEME.match(address)) and get_close_matches(scheme[0].lower(), ["http", "https"], 1, 0.8)
    return kind != META and bool(is_misspelt or _ON_A_DISK.match(address))


def html_references(tree: Tree, *, with_hints: bool = False) -> Iterator[Reference]:
    ignored = set(tree.select(_IGNORED_ELEMENTS)) if tree.select_one(_IGNORING) else ()

    def hints_of(element: Element) -> str:
        hints = _hints(element) if with_hints else ""
        return f"{hints}\n{IGNORED}".lstrip() if ignored and element in ignored else hints

    for element in tree.iter_elements("a"):
        if (href := element.attr("href")) is not None or (href := element.attr("xlink:href")):
            text = one_line(element.text[: 5 * MAX_TEXT])[:MAX_TEXT] or _label(element)
            yield (
                href,
                text,
                "a",
                (element.attr("rel") or "").lower(),
                LINK,
                hints_of(element),
                element.source_line or 0,
            )
    for element in tree.iter_elements([*_SOURCES, "link", "meta", "style", "use", "image"]):
        for href, text, rel, kind in _references_of(element):
            if href:
                yield href, text[:MAX_TEXT], element.tag, rel, kind, hints_of(element), element.source_line or 0
    for element in tree.select('[style*="url(" i], [style*="image-set(" i]'):
        for href, _ in css_urls(element.attr("style") or ""):
            yield href, "", element.tag, "", ASSET, hints_of(element), element.source_line or 0


def _references_of(element: Element) -> Iterator[tuple[str | None, str, str, str]]:
    """The href, text, rel and kind of each."""
    tag, get = element.tag, element.attr
    if tag == "style":
        yield from ((href, "", rel, ASSET) for href, rel in css_urls(element.text))
    elif tag == "link":
        rel = (get("rel") or "").lower()
        if _LOADED_RELS.search(rel):
            yield from ((href, "", rel, ASSET) for href in (get("href"), *srcset_urls(get("imagesrcset"))))
        elif not _META_RELS.isdisjoint(rel.split()):
            language = get("hreflang")
            yield get("href"), language or get("type") or "", "hreflang" if language else rel.strip(), META
    elif tag == "meta":
        if (get("http-equiv") or "").strip().lower() == "refresh":
            target, rel = read_refresh(get("content") or "")
            yield target, "", rel, LINK
        elif (name := (get("property") or get("name") or "").lower()) in _PICTURES:
            yield get("content"), "", name, META
    elif tag in {"use", "image"}:
        if not (href := get("href") or get("xlink:href") or "").lstrip().startswith("#"):
            yield href, "", "", ASSET
    elif tag != "input" or (get("type") or "").lower() == "image":
        attribute, kind = _SOURCES[tag]
        text = one_line(get("alt") or get("title") or "")
        more = [get("poster"), *srcset_urls(get("srcset"))] if kind == MEDIA else []
        more += late_pictures(element) if tag in {"img", "source"} else []
        yield from ((href, text, "", kind) for href in (get(attribute), *more))


def _label(anchor: Element) -> str:
    image = anchor.find("img")
    label = anchor.attr("aria-label") or anchor.attr("title") or (image and image.attr("alt")) or ""
    return one_line(label)[:MAX_TEXT]


def _hints(element: Element) -> str:
    found = ((name, element.attr(name)) for name in (*_HINTS, *_LABELS))
    return "\n".join(f"{name}={' '.join(value[:MAX_TEXT].split())}" for name, value in found if value is not None)


def read_refresh(content: str) -> tuple[str | None, str]:
    """The URL of a Refresh header or meta tag, by the HTML standard's rules, and the rel "refresh" for a redirect."""
    if not (found := _REFRESH.match(content)):
        return None, ""
    target = found[2].strip()
    if target[:1] in {"'", '"'}:
        target = target[1:].partition(target[0])[0]
    return target or None, "refresh" if float(found[1] or 0) <= _MAX_REDIRECT_DELAY else ""


def css_urls(css: str) -> Iterator[tuple[str, str]]:
    """Each url(), image-set() and @import outside comments and strings, with "stylesheet" as the rel of an import."""
    for token in _CSS_TOKEN.finditer(css):
        if (choices := token["choices"]) and "image-set" not in choices.lower():
            yield from css_urls(_CSS_CHOICE.sub(lambda each: f"url({each[1]})" if each[1] else each[0], choices))
        written = token["bare"] or (token["use"] and (token["double"] or token["single"]))
        if written and not written.startswith("#"):
            before = css[max(token.start() - 16, 0) : token.start() + 7].lower()
            yield _CSS_ESCAPE.sub(_unescaped, written), "stylesheet" if "@import" in before else ""


def _unescaped(escape: re.Match[str]) -> str:
    if not escape[1]:
        return escape[2] or ""
    code = int(escape[1], 16)
    return chr(code) if 0 < code < 0xD800 or 0xDFFF < code < 0x110000 else "\ufffd"
