"""A page's JSON-LD, microdata and Open Graph, as one tree for JMESPath."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from parsel import Selector

from harvest.extract.markup import one_line

Node = dict[str, Any]

_MAX_DEPTH = 8
_MAX_REFERENCES = 1000
_VALUE_ATTRIBUTES = {
    **dict.fromkeys(("a", "area", "link"), "href"),
    **dict.fromkeys(("audio", "embed", "iframe", "img", "source", "track", "video"), "src"),
    **dict.fromkeys(("data", "meter"), "value"),
    "object": "data",
    "time": "datetime",
}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def types_of(node: Node) -> list[str]:
    return [re.split("[/:#]", str(each).strip("/ "))[-1] for each in as_list(node.get("@type"))]


def json_ld(page: Selector) -> Iterator[Node]:
    for source in page.xpath("//script[contains(@type, 'ld+json')]/text()").getall():
        with suppress(ValueError, RecursionError):
            # Some sites wrap it in a comment or CDATA, or end it with a semicolon.
            start = re.search(r"\{|\[\s*\{", source)
            parsed = json.JSONDecoder(strict=False).raw_decode(source, start.start())[0] if start else None
            for node in _nodes(parsed):
                for each in (node, *_nodes(node.get("@graph"))):
                    yield from (each, *_nodes(each.get("mainEntity")))


def _nodes(value: Any) -> list[Node]:
    return [each for each in as_list(value) if isinstance(each, dict)]


def meta_tags(page: Selector) -> dict[str, list[str]]:
    tags: dict[str, list[str]] = {}
    for tag in page.css("meta[content]"):
        name = next(filter(None, map(tag.attrib.get, ("property", "name", "itemprop"))), "")
        tags.setdefault(name.lower(), []).append(tag.attrib["content"])
    return tags


def _microdata(scope: Any, depth: int = 0) -> Node:
    found: dict[str, list[Any]] = {}
    waiting = list(reversed(scope))
    while waiting:
        element = waiting.pop()
        if not isinstance(element.tag, str):
            continue
        is_item = "itemscope" in element.attrib
        for name in element.get("itemprop", "").split() if depth < _MAX_DEPTH else ():
            found.setdefault(name, []).append(_microdata(element, depth + 1) if is_item else _property(element))
        waiting += () if is_item else reversed(element)
    values = {name: several[0] if len(several) == 1 else several for name, several in found.items()}
    return {"@type": scope.get("itemtype", "").split()} | values


def _property(element: Any) -> str:
    return one_line(
        element.get("content") or element.get(_VALUE_ATTRIBUTES.get(element.tag, "content")) or element.text_content()
    )


def items_of(page: Selector) -> list[Node]:
    """The things that the page declares, but not those that are only a property of another, as a related product is."""
    if page.type != "html":
        return []
    nodes = list(json_ld(page))
    by_id = {node["@id"]: node for node in nodes if isinstance(node.get("@id"), str) and len(node) > 1}
    # Nodes may refer to each other in circles.
    allowance = iter(range(_MAX_REFERENCES))

    def resolved(value: Any, depth: int) -> Any:
        if depth > _MAX_DEPTH or not isinstance(value, list | dict):
            return value
        if isinstance(value, list):
            return [resolved(each, depth + 1) for each in value]
        if depth < 4 and str(value.get("@id")) in by_id and next(allowance, None) is not None:
            value = by_id[value["@id"]] | value
        return {name: resolved(each, depth + 1) for name, each in value.items()}

    scopes = page.xpath("//*[@itemscope][not(@itemprop) or @itemprop='mainEntity' or not(ancestor::*[@itemscope])]")
    return [*(resolved(node, 0) for node in nodes if "@type" in node), *(_microdata(each.root) for each in scopes)]


def about(nodes: list[Node], url: str, heading: str) -> list[Node]:
    """Those of one type that describe the page's own subject, the likeliest first. Of several strangers, none does."""
    words = set(re.findall(r"\w+", heading.casefold()))

    def likeness(node: Node) -> float:
        name = set(
            re.findall(r"\w+", str(next(iter(as_list(node.get("name") or node.get("headline"))), "")).casefold())
        )
        path = re.sub(r"^https?://[^/]*|#.*", "", str(node.get("url", "")))
        return len(name & words) / (len(name | words) or 1) + (len(path) > 1 and url.endswith(path))

    scores = [likeness(node) for node in nodes]
    best = max(scores, default=0)
    return [node for node, score in zip(nodes, scores, strict=True) if score == best and (best or len(nodes) < 3)]


def data_tree(page: Selector, items: list[Node], url: str, heading: str) -> Node:
    """Each type's item under the type's name. A tag such as og:title is `og.title`."""
    tree: Node = {}
    for name, values in meta_tags(page).items():
        prefix, colon, rest = name.partition(":")
        if colon:
            tree.setdefault(prefix, {})[rest.replace(":", "_")] = values[0] if len(values) == 1 else values
    by_type: dict[str, list[Node]] = {}
    for item in items:
        for name in types_of(item):
            by_type.setdefault(name, []).append(item)
    for name, nodes in by_type.items():
        tree[name] = {key: value for node in reversed(about(nodes, url, heading)) for key, value in node.items()}
    return tree
