"""A fetched result page, in each of the forms that rules read."""

import json
import re
from functools import cached_property
from typing import Any, Literal

from lxml import etree, html
from parsel import Selector

from harvest.errors import HarvestError, LayoutChangedError
from harvest.extract.document import Document
from harvest.extract.html import parse_html
from harvest.extract.markup import one_line, without_controls
from harvest.extract.urls import is_web_url, join
from harvest.listings.identity import hit_url
from harvest.listings.structured import Node, data_tree, items_of
from harvest.recognise.barriers import BarrierKind, barrier_of, is_crash_message

_PARSING = {"recover": True, "encoding": "utf-8", "huge_tree": True}


class ResultPage:
    def __init__(self, url: str, text: str, encoding: str = "utf-8", unanswered: str | None = None) -> None:
        self.unanswered = unanswered  # a request of its scripts that failed
        self.url = url
        self.text = without_controls(text.replace("\r\n", "\n").replace("\r", "\n"))
        self.encoding = "utf-8" if encoding.startswith("utf") else encoding

    @cached_property
    def selector(self) -> Selector:
        if re.match(r"\s*<\?xml", self.text) and not re.search(
            r"<html|<!doctype html", self.text[:2000], re.IGNORECASE
        ):
            selector = self._parsed(self.text, etree.XMLParser(resolve_entities=False, **_PARSING), "xml")
            selector.remove_namespaces()
            return selector
        # libxml2 drops whatever follows </html>, where browsers read on.
        return self._parsed(re.sub(r"(?i)</(?:html|body)\s*>", "", self.text), html.HTMLParser(**_PARSING), "html")

    def _parsed(self, text: str, parser: Any, kind: Literal["html", "xml"]) -> Selector:
        """parsel would not tell that the parser has given up halfway."""
        source = text.strip().replace("\0", "").encode(errors="replace") or b"<html/>"
        root = etree.fromstring(source, parser, base_url=self.url)
        if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
            raise HarvestError(f"{self.url} has over 2,000 tags within each other, so only a part of it can be read")
        return Selector(root=etree.fromstring(b"<html/>", parser) if root is None else root, type=kind)

    @cached_property
    def is_json(self) -> bool:
        return bool(re.match(r'\s*(\{\s*["}]|\[\s*[{\]"\[])', self.text))

    @cached_property
    def data(self) -> Any:
        try:
            return json.loads(self.text)
        except (ValueError, RecursionError) as error:
            raise LayoutChangedError(f"{self.url} is not the JSON that the _json rules read ({error})") from error

    @cached_property
    def items(self) -> list[Node]:
        """Its JSON-LD and microdata."""
        return items_of(self.selector)

    @cached_property
    def structured(self) -> Node:
        return data_tree(self.selector, self.items, self.url, self.heading)

    def barrier(self, asked_url: str = "") -> BarrierKind | None:
        """What it is, if it stands in the way of the page that was asked for."""
        found = barrier_of(Document() if self.is_json else parse_html(self.text, self.url), self.url, asked_url)
        return found.kind if found else None

    @cached_property
    def links(self) -> frozenset[str]:
        hrefs = [] if self.is_json else self.selector.xpath("//a/@href").getall()
        return frozenset(filter(None, (hit_url(self.base, href, self.encoding) for href in hrefs)))

    def shows_crash(self) -> bool:
        return is_crash_message(self.words().replace(self.heading, ""), "")

    def words(self) -> str:
        """What it says, without its links."""
        shown = "//text()[not(ancestor::a or ancestor::script or ancestor::style or ancestor::button)]"
        return one_line(self.text if self.is_json else " ".join(self.selector.xpath(shown).getall()))

    @cached_property
    def heading(self) -> str:
        """Its <h1> where the title repeats that, as many titles add the site's name. Or else its title."""
        if self.is_json:
            return ""
        title = one_line(self.selector.xpath("string(//title)").get(""))
        headings = (one_line(each.xpath("string()").get("")) for each in self.selector.xpath("//h1[not(a)]"))
        return next((each for each in headings if each and (each in title or not title)), title)

    @cached_property
    def language(self) -> str:
        declared = re.search(r"""(?i)<html\s[^<>]*\blang=["']?([\w-]+)""", self.text[:5000])
        return declared[1] if declared else ""

    @cached_property
    def base(self) -> str:
        if not re.search(r"(?i)<base\s", self.text):
            return self.url
        base = join(self.url, self.selector.css("base::attr(href)").get(""))
        return base if is_web_url(base) else self.url
