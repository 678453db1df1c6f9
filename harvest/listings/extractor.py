"""A config's rules applied to one page."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from harvest.config.actions import read_wk_names
from harvest.config.files import Config
from harvest.errors import ConfigError, suggest
from harvest.extract.urls import is_web_url, join
from harvest.items import Hit
from harvest.listings.detail import DetailReader
from harvest.listings.fieldtypes import TypeReader, columns_of
from harvest.listings.identity import distinct, enclosure, hit_url, make_hit, with_absolute_links
from harvest.listings.options import SearchOptions
from harvest.listings.page import ResultPage
from harvest.listings.rulebook import read_hit_rules, read_page_rules
from harvest.listings.rules import Fields, PatternRule, RowRule, SearchWords

# WWW::SearchResult's methods that append, and the list that each appends to
_LISTS = {"add_related_url": "related_urls", "add_related_title": "related_titles", "add_sources": "sources"}
_ADDED = ("url", "title", "id", "position", "first_seen", "new", "change", "diff", "date_text", "urls")
_NUMBER = r"\d{1,3}(?:,\d\d(?=,))*(?:[,.'’ ]\d{3}\b)+|\d+"
_HIDDEN = (
    "//head | //script | //template | //noscript | //comment() | //*[@hidden or @aria-hidden "
    "or contains(@style, 'none') or contains(@class, 'hid') or contains(@class, 'd-none')]"
)


@dataclass
class Extraction:
    hits: list[Hit] = field(default_factory=list)
    count: int | None = None
    next_urls: list[str] = field(default_factory=list)
    next_is_script: bool = False
    next_button: Any = None
    says_no_results: bool = False
    matches: Counter[str] = field(default_factory=Counter)  # how often each rule found something, by its key


class Extractor:
    def __init__(self, config: Config, options: SearchOptions) -> None:
        self._options = options
        self._page_rules = read_page_rules(config)
        self._hit_rules = read_hit_rules(config)
        self.types = TypeReader(options)
        self._dates = self.types.dates
        self._typed = {name: rule for name, rule in self._hit_rules.field_rules.items() if rule.type}
        self._search = SearchWords(options.query, options.search_encoding or "utf-8")
        self.reads_json = self._hit_rules.reads_json
        self.page_keys = self._page_rules.field_keys
        self.row_keys = [rule.key for rule in self._hit_rules.rows]
        self.rule_keys = [key for rule in self._hit_rules.rows for key in rule.field_keys.values()]
        self.field_keys = {
            "url" if name == "add_url" else _LISTS.get(name, name): key
            for name, key in self._hit_rules.field_keys.items()
        }
        self.detail_reader = DetailReader.of(config, options, read_wk_names(config))
        detail_fields = self.detail_reader.fields if self.detail_reader else []
        self.fields = distinct([*self.field_keys, *columns_of(self._typed), *_ADDED, *detail_fields])
        self.wk_names = read_wk_names(config, self.fields)
        self._date_fields = {*options.search_dates, self.wk_names.get("date")} - self._typed.keys()
        self._hit_rules.mark_dates(self._date_fields)
        usual = (self.wk_names.get(name, name) for name in ("url", "title"))
        self.required = options.search_required or tuple(name for name in usual if name in self.field_keys)
        if options.search_dates != SearchOptions.search_dates and (
            unknown := set(options.search_dates) - {*self.fields}
        ):
            name = unknown.pop()
            raise ConfigError(f"search_dates: there is no field {name!r}; {suggest(name, self.field_keys)}")
        for name in self.required:
            if name not in self.field_keys:
                raise ConfigError(f"search_required: there is no field {name!r}; {suggest(name, self.field_keys)}")

    def extract(self, page: ResultPage) -> Extraction:
        found = Extraction()
        self._read_page_fields(page, found)
        unconsumed = page.text
        for rule in self._hit_rules.rows:
            if isinstance(rule, PatternRule):
                rows, unconsumed = rule.consume(unconsumed)
            else:
                rows = list(rule.rows(page, self._search))
                found.matches.update(rule.fields[name].key for row in rows for name in row if any(row[name]))
            found.matches[rule.key] += len(rows)
            self._dates.note_order(
                text for row in rows for name in self._date_fields for text in row.get(name or "", ())
            )
            self.types.note_dates(self._typed, rows)
            # A heading or a spacer among the rows has none of the fields.
            found.hits += [self._hit(row, page) for row in rows if any(map(any, row.values()))]
        return found

    def _read_page_fields(self, page: ResultPage, found: Extraction) -> None:
        rules = self._page_rules
        fields = rules.read_page(page, self._search)
        found.matches.update({key: len(fields.get(name, ())) for name, key in rules.field_keys.items()})
        if (rule := rules.fields.get("next_button")) and rule.query:
            buttons = (node for node in rule.query.find_in_page(page) if not isinstance(node.root, str))
            found.next_button = next((node for node in buttons if "disabled" not in node.attrib), None)
        # JSON and XPath conditions answer false or 0 where a selector would find nothing.
        found.says_no_results = any(value not in {"false", "0"} for value in fields.get("no_results", ()))
        found.count = _total(" | ".join(fields.get("count", ())))
        references = (_prefixed(self._options.search_next_base_url, each) for each in fields.get("next", ()) if each)
        urls = [join(page.base, reference).partition("#")[0] for reference in references]
        # As in a browser, a link's query is sent in the page's encoding.
        spelled = (hit_url(url, url, page.encoding) if not url.isascii() else url for url in urls if is_web_url(url))
        found.next_urls = list(dict.fromkeys(filter(None, spelled)))
        found.next_is_script = not found.next_urls and any(
            re.match(r"(?i)javascript:(?!void|;|$)", url) for url in urls
        )

    def marker_precedes_rows(self, page: ResultPage) -> bool:
        """Whether the no-results marker is visible before the first row, and so not a row's text or a script's."""
        rules = self._hit_rules.rows
        firsts = (rule.pattern.matches(page.text)[:1] for rule in rules if isinstance(rule, PatternRule))
        end = min((match.start() for matches in firsts for match in matches), default=None)
        start = ResultPage(page.url, page.text[:end])
        if page.is_json or start.selector.type != "html":
            return page.is_json and self.page_keys["no_results"].lower().endswith("_json")
        rows = [row for rule in rules if isinstance(rule, RowRule) for row in rule.query.find_in_page(start)[:1]]
        # The rows may be in a copy of the page; see Query.find.
        tree = rows[0].xpath("/*")[0] if rows and not isinstance(rows[0].root, str) else start.selector
        for node in [*tree.xpath(_HIDDEN), *(each for row in rows for each in row.xpath(". | following::*"))]:
            if not isinstance(node.root, str) and node.root.getparent() is not None:
                node.root.getparent().remove(node.root)
        found = Extraction()
        self._read_page_fields(ResultPage(page.url, tree.get()), found)
        return found.says_no_results

    def hit_for(self, page: ResultPage) -> Hit:
        """The page itself as a hit."""
        row: Fields = {name: [] for name in self._hit_rules.field_keys}
        row |= {self.wk_names.get("url", "url"): [page.url], self.wk_names.get("title", "title"): [page.heading]}
        return self._hit(row, page)

    def _hit(self, row: Fields, page: ResultPage) -> Hit:
        def absolute(references: list[str]) -> list[str]:
            return distinct(hit_url(page.base, each, page.encoding) for each in references)

        base = self._options.search_base_url
        added = [_prefixed(base, reference) for reference in row.get("add_url", ()) if reference]
        urls = absolute(row.get("url", [])[:1] + added)
        values: dict[str, Any] = {"url": next(iter(urls), None)} | ({"urls": urls} if len(urls) > 1 else {})
        for name, texts in row.items():
            if name in _LISTS:
                values[_LISTS[name]] = absolute(texts) if name == "add_related_url" else texts
            elif name not in {"url", "add_url"}:
                values[name] = next(filter(None, texts), None)
        if (own := self.wk_names.get("url", "url")) != "url" and values.get(own):
            values[own] = values["url"] = hit_url(page.base, values[own], page.encoding)
        if own_id := values.get(self.wk_names.get("id", "id")):
            values["id"] = own_id
        hit = make_hit(values)
        # Only now, as a hit without a URL takes its id from the values as the page has them.
        hit.update(resolved_links(row, page))
        for name in [name for name in values if name in self._date_fields and values[name]]:
            reading = self._dates.read(hit[name], page_language=page.language)
            if not reading:
                hit[f"{name}_text"] = hit[name]
            hit[name] = reading and reading.iso
            hit.relative_dates |= {name} if reading and reading.is_relative else set()
        typed, relative = self.types.values(self._typed, row, page)
        hit.update({name: value for name, value in typed.items() if name not in {"url", "id"}})
        hit.relative_dates |= relative
        hit.date_is_relative = bool(hit.relative_dates - relative or self.wk_names.get("date", "date") in relative)
        return hit


def resolved_links(fields: Fields, page: ResultPage) -> dict[str, Any]:
    """The values of `raw`, `image`, `enclosure`, `enclosures` and `content`, with absolute URLs."""
    values: dict[str, Any] = {}
    if raw := next(filter(None, fields.get("raw", ())), None):
        values["raw"] = with_absolute_links(raw, page.base)
    if content := next(filter(None, fields.get("content", ())), None):
        from harvest.extract.content import clean_html

        values["content"] = clean_html(content, page.base) or None
    for name in fields.keys() & {"image", "enclosure", "enclosures"}:
        urls = distinct(hit_url(page.base, each, page.encoding) for each in fields[name])
        values[name] = [enclosure(url) for url in urls] if name == "enclosures" else next(iter(urls), None)
    return values


def _total(text: str) -> int | None:
    """The first number that is no part of a range, as in "1-10 of 250"."""
    without_range = re.sub(rf"(?:{_NUMBER}) ?(?:[-–—]|to|bis|à) ?(?:{_NUMBER})", "|", text, count=1)
    # "Page 1 of 25" counts pages, and "10 of 250" starts with those that are shown.
    number = re.search(_NUMBER, re.sub(r"(?i)page \d+ of \d+|\d+ (?=of (about )?\d)", "|", without_range))
    return int(re.sub(r"\D", "", number[0])[:18]) if number else None


def _prefixed(base: str, reference: str) -> str:
    """The original's base options are put in front as they are, which lets them end in "?id=" as well."""
    if not base or re.match(r"//|[a-zA-Z][\w+.-]*:", reference):
        return reference
    if not urlsplit(base).path and "?" not in base:
        base += "/"
    return base + (reference.removeprefix("/") if base.endswith("/") else reference)
