"""The rules of [search] and [hit]: each finds values in a page."""

import re
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote

import jmespath
from cssselect import SelectorError
from lxml import etree
from parsel import Selector
from parsel.csstranslator import css2xpath

from harvest.errors import ConfigError
from harvest.extract.markup import one_line, printable, without_controls
from harvest.extract.patterns import Pattern
from harvest.extract.pictures import LATE_SOURCES
from harvest.extract.text import plain_text
from harvest.listings.identity import unescape_url
from harvest.listings.page import ResultPage

TYPES = ("text", "list", "number", "money", "date", "bool", "url")
# How a field of the type url is read, whatever its name: as a link, or else as a picture
_ANY_URL = "any url"
URL_FIELDS = frozenset({_ANY_URL, "url", "add_url", "add_related_url", "next", "enclosures"})
STRUCK_TAGS = ("del", "s", "strike")
HTML_FIELDS = frozenset({"raw", "content"})
PLACEHOLDER = re.compile(r"\{(\w+)\}")
# Where a link to a row would point
_ANCHORS = (
    "@id | descendant::a/@name | (descendant::*[self::h1 or self::h2 or self::h3 or self::h4 or self::h5 or self::h6 "
    "or self::dt])[1]/descendant-or-self::*/@id"
)

Fields = dict[str, list[str]]


class SearchWords(NamedTuple):
    """What a template's {query} stands for, and the encoding of the site's URLs."""

    query: str = ""
    encoding: str = "utf-8"


@dataclass(frozen=True)
class Query:
    """A CSS, XPath or JMESPath expression."""

    language: str
    expression: str
    name: str  # the place and the key, for messages

    def __post_init__(self) -> None:
        try:
            if self.language in {"json", "data"}:
                jmespath.compile(self.expression)
            else:
                self.find(Selector("<p/>"))
        except (ValueError, SelectorError) as error:
            raise ConfigError(f"{self.name}: {str(error).splitlines()[0].rstrip(':')}") from error

    def find_in_page(self, page: ResultPage) -> list[Any]:
        if self.language == "data":
            return self.find(page.structured)
        return self.find(page.data if self.language == "json" else page.selector)

    def find(self, scope: Any) -> list[Any]:
        if self.language in {"json", "data"}:
            try:
                found = jmespath.search(self.expression, scope)
            except jmespath.exceptions.JMESPathError:
                return []
            return [each for each in (found if isinstance(found, list) else [found]) if each is not None]
        if self.language == "css":
            # A leading > means the row's own children.
            child, css = self.expression.startswith(">"), self.expression.lstrip("> ")
            path = css2xpath(css).replace("descendant-or-self::", "", child)
        else:
            # In a row, //a would find the whole page's first link every time.
            path = f".{self.expression}" if self.expression.startswith("//") and _is_row(scope) else self.expression
        try:
            found = _select(scope, path)
            return found or (_select(_with_tbody(scope), path) if "tbody" in path else [])
        except (etree.XPathError, ValueError, re.error) as error:
            # A condition is evaluated only where there is something to test.
            raise ConfigError(f"{self.name}: XPath error: {error} in {path}") from error


@lru_cache(maxsize=1024)
def _compiled(path: str) -> Any:
    # With EXSLT's sets among the namespaces, lxml leaks memory on every evaluation.
    used = {prefix: uri for prefix, uri in Selector("<p/>").namespaces.items() if f"{prefix}:" in path}
    return etree.XPath(path, namespaces=used, smart_strings=False)


def _select(scope: Selector, path: str) -> list[Selector]:
    """As parsel's `xpath`, which compiles the path anew for each row."""
    found = _compiled(path)(scope.root) if isinstance(scope.root, etree._Element) else []
    kind = "xml" if scope.type == "xml" else "html"
    return [Selector(root=each, type=kind) for each in (found if isinstance(found, list) else [found])]


def _with_tbody(scope: Selector) -> Selector:
    """A copy with the <tbody> that browsers put around a table's rows, and so into the selectors copied from them."""
    root = deepcopy(scope.root)
    for table in root.xpath("descendant-or-self::table[tr]"):
        rows = table.findall("tr")
        rows[0].addprevious(body := table.makeelement("tbody"))
        body.extend(rows)
    return Selector(root=root, type=scope.type)


def _is_row(scope: Selector) -> bool:
    return isinstance(scope.root, etree._Element) and scope.root.getparent() is not None


def markup_of(found: Any) -> str:
    return found.get() if isinstance(found, Selector) else str(found)


def _text_of(found: Any, name: str) -> str:
    """What a selector or JSON path found, as the value of the named field."""
    if name in HTML_FIELDS:
        return markup_of(found)
    if not isinstance(found, Selector):
        if isinstance(found, dict) and "@type" in found:
            return _text_of(found.get("url" if name in {*URL_FIELDS, "image"} else "name", ""), name)
        text = str(found).lower() if isinstance(found, bool) else str(found)
        # APIs often mark the matched words with tags, but "a <b" in a title is only text.
        is_html = name not in URL_FIELDS and re.search(r"</\w+>|<br ?/?>|&#?\w+;", text)
        return plain_text(printable(text)) if is_html else one_line(printable(text))
    if not isinstance(found.root, etree._Element):
        return one_line(found.get())
    if not isinstance(found.root.tag, str):
        return ""  # a comment
    if name in URL_FIELDS and (link := found.xpath("descendant-or-self::*/@href").get()) is not None:
        return link.strip()
    if found.root.tag == "meta":
        return one_line(found.attrib.get("content", ""))
    if name in {"image", "enclosure", "enclosures", _ANY_URL} and not found.xpath("normalize-space()").get():
        # Pages that load pictures late keep a placeholder in src.
        sources = (found.xpath(f"descendant-or-self::*/@{each}").get() for each in (*LATE_SOURCES, "src", "href"))
        return next(filter(None, sources), "").strip()
    if found.type == "xml":
        return _text_of(found.xpath("string()").get(""), name)
    if not len(found.root) and found.root.tag not in {"style", "template", "iframe"}:
        return one_line(without_controls(found.root.text or ""))
    # Outside a table a parser ignores the tags of cells, and their texts would run together.
    return plain_text(re.sub(r"(?i)</t[dh]>", " ", found.get()))


def _machine_date(found: Any) -> str:
    """A <time> has the whole date in its attribute, where its text may lack the year or the zone."""
    is_element = isinstance(found, Selector) and isinstance(found.root, etree._Element)
    values = found.xpath("descendant-or-self::*/@datetime").getall() if is_element else []
    return one_line(values[0]) if len(values) == 1 and re.match(r"\s*\d{4}-\d\d", values[0]) else ""


def _without_old_prices(found: Any) -> Any:
    """A sale strikes out the old price beside the one that is asked now."""
    if not isinstance(found, Selector) or not _select(found, " | ".join(f".//{tag}" for tag in STRUCK_TAGS)):
        return found
    etree.strip_elements(root := deepcopy(found.root), *STRUCK_TAGS, with_tail=False)
    return Selector(root=root, type=found.type)


def _captured(text: str, name: str) -> str:
    """What a pattern captured from HTML, as the value of the named field."""
    if name in HTML_FIELDS:
        return text
    if name in URL_FIELDS:
        return unescape_url(text.strip().strip("\"'"))
    return plain_text(text)


@dataclass
class FieldRule:
    """One field: a selector, then perhaps a pattern on what it found; or a template of other fields."""

    name: str
    key: str
    query: Query | None = None
    pattern: "ForgivingPattern | None" = None
    template: str | None = None
    is_date: bool = False
    type: str = ""  # one of TYPES, if the config names one

    @property
    def _read_as(self) -> str:
        return _ANY_URL if self.type == "url" and self.name != "image" else self.name

    def values(self, found: list[Any], source: str) -> list[str]:
        """`found` is what the query found. Without a query, the pattern reads `source`."""
        if not self.query:
            return [_captured(text, self._read_as) for text in self._refined(source)] if self.pattern else []
        prefers_attribute = (self.is_date or self.type == "date") and not self.pattern
        found = [*map(_without_old_prices, found)] if self.type == "money" and not self.pattern else found
        texts = [(prefers_attribute and _machine_date(each)) or _text_of(each, self._read_as) for each in found]
        return [part for text in texts for part in self._refined(text)] if self.pattern else texts

    def _refined(self, text: str) -> list[str]:
        assert self.pattern
        return [match[1 if match.re.groups else 0] or "" for match in self.pattern.matches(text)]

    def fill(self, fields: Mapping[str, list[str]], search: SearchWords) -> list[str]:
        assert self.template
        values = {}
        for name in PLACEHOLDER.findall(self.template):
            is_query = name == "query" and name not in fields
            value = search.query if is_query else next(iter(fields.get(name, ())), "")
            if not value and not is_query:
                return []
            if self._read_as in URL_FIELDS:
                safe = "" if "?" in self.template or is_query else "/"
                value = quote(value, safe, search.encoding if is_query else "utf-8", "xmlcharrefreplace")
            values[name] = value
        return [PLACEHOLDER.sub(lambda placeholder: values[placeholder[1]], self.template)]


def apply_templates(rules: Mapping[str, FieldRule], fields: Fields, search: SearchWords) -> Fields:
    return fields | {name: rule.fill(fields, search) for name, rule in rules.items() if rule.template}


class ForgivingPattern:
    """A pattern as written or, on a page where that finds nothing, without the stray blanks at its line ends."""

    def __init__(self, source: str, name: str) -> None:
        try:
            self.exact = Pattern(source, name)
            trimmed = re.sub(r"(?<![\\ \t])[ \t]+$", "", source, flags=re.MULTILINE)
            self._trimmed = Pattern(trimmed, name) if trimmed != source else None
        except ValueError as error:
            raise ConfigError(f"{name}: {error}") from error

    def matches(self, text: str) -> list[Any]:
        found = self.exact.matches(text) or (self._trimmed.matches(text) if self._trimmed else [])
        return [match for match in found if match[0]]


@dataclass
class PatternRule:
    """WWW::Search::Generic's rule: each match is a row, and its groups are the fields."""

    key: str
    pattern: ForgivingPattern
    groups: list[tuple[str, int | str]]

    @property
    def field_keys(self) -> dict[str, str]:
        return {name: self.key for name, _ in self.groups}

    def fields_of(self, match: Any) -> Fields:
        fields: Fields = {name: [] for name, _ in self.groups}
        for name, group in self.groups:
            if match[group] is not None:
                fields[name].append(_captured(match[group], name))
        return fields

    def consume(self, text: str) -> tuple[list[Fields], str]:
        """The rows, and the text with them masked, so that a later pattern does not find them again."""
        rows, rest, position = [], [], 0
        for match in self.pattern.matches(text):
            rows.append(self.fields_of(match))
            rest.append(text[position : match.start()])
            position = match.end()
        return rows, "\n\0\n".join([*rest, text[position:]])


@dataclass
class RowRule:
    """A selector for the rows, and a rule for each field within a row."""

    query: Query
    fields: dict[str, FieldRule] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return self.query.name

    @property
    def field_keys(self) -> dict[str, str]:
        return {name: rule.key for name, rule in self.fields.items()}

    def rows(self, page: ResultPage, search: SearchWords) -> Iterator[Fields]:
        return (self._fields_of(row, page, search) for row in self._elements(page))

    def anchored_rows(self, page: ResultPage, search: SearchWords) -> Iterator[tuple[str, Fields]]:
        for row in self._elements(page):
            anchors = _compiled(_ANCHORS)(row.root) if isinstance(row, Selector) else []
            yield quote(anchors[0], "/:@!$&'()*+,;=?") if anchors else "", self._fields_of(row, page, search)

    def _elements(self, page: ResultPage) -> Iterator[Any]:
        rows = _side_by_side(self.query.find_in_page(page))
        return (row for row in rows if not isinstance(row, Selector) or isinstance(row.root, etree._Element))

    def _fields_of(self, row: Any, page: ResultPage, search: SearchWords) -> Fields:
        fields = {}
        for name, rule in self.fields.items():
            if rule.query:
                fields[name] = rule.values(
                    rule.query.find(page.structured if rule.query.language == "data" else row), ""
                )
            else:
                fields[name] = rule.values([], markup_of(row)) if rule.pattern else []
        return apply_templates(self.fields, fields, search)


def _side_by_side(rows: list[Any]) -> list[Any]:
    """A row that lacks its end tag holds all the later ones, and would take their values. They are moved out of it."""
    outermost: dict[Any, Any] = {}
    for row in (each.root for each in rows if isinstance(each, Selector) and isinstance(each.root, etree._Element)):
        parent = row.getparent()
        is_swallowed = parent in outermost and (parent.tag, parent.get("class")) == (row.tag, row.get("class"))
        outermost[row] = outermost[parent] if is_swallowed and row.getnext() is None else row
    for row, first in reversed(outermost.items()):
        if row is not first:
            first.addnext(row)
    return rows
