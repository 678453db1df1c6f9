"""A config's [fields]: the rows that one crawled page gives."""

import re
from collections import Counter
from typing import Any, NamedTuple, Self

from harvest.arguments import names_of, one_of, parse_options
from harvest.config.files import Config
from harvest.config.ini import ConfigSection
from harvest.errors import ConfigError
from harvest.extract.patterns import Pattern
from harvest.listings.extractor import resolved_links
from harvest.listings.fieldtypes import TypeReader, columns_of
from harvest.listings.identity import digest, distinct, hit_url
from harvest.listings.metadata import declared_fields
from harvest.listings.options import DateOptions
from harvest.listings.page import ResultPage
from harvest.listings.products import PRODUCT_COLUMNS, read_product
from harvest.listings.rulebook import read_table_rules
from harvest.listings.rules import FieldRule, Fields, PatternRule, SearchWords

_AUTO = {"product": PRODUCT_COLUMNS, "article": ("headline", "author", "date", "updated", "image")}
_ARTICLE_TYPES = {"date": "date", "updated": "date", "image": "url"}


class PageRow(NamedTuple):
    values: dict[str, Any]
    relative: list[str]  # the dates that count from now, as "3 hours ago" does


class RowReader:
    def __init__(self, config: Config) -> None:
        section, own = ConfigSection(config["fields"].place), {}
        for key, given in config["fields"].items():
            if key.lower() in {"match", "auto", *names_of(DateOptions)}:
                own[key.lower()] = given
            else:
                section[key] = given
        self._patterns: list[Pattern] = []
        self._auto = ""
        for key in own.keys() & {"match", "auto"}:
            value, place = own.pop(key)
            try:
                if key == "auto":
                    self._auto = one_of(_AUTO)(value.strip())
                else:
                    self._patterns = [Pattern(line.strip(), f"{place}match") for line in value.split("\n")]
            except ValueError as error:
                raise ConfigError(f"{place}{key}: {error}") from error
        self.types = TypeReader(parse_options(DateOptions, own))
        self._rules = rules = read_table_rules(section)
        if self._auto and rules.rows:
            raise ConfigError(f"{rules.rows[0].key}: with auto, a page is one row")
        if not self._auto and not rules.field_keys:
            raise ConfigError(f"{section.place}[fields] has no field; add one, such as title_css = h1")
        named = {name: FieldRule(name, key) for name, key in rules.field_keys.items()} | rules.field_rules
        self.columns = distinct(["url", "id", *_AUTO.get(self._auto, ()), *columns_of(named)])
        self.row_keys = [rule.key for rule in rules.rows]
        self.field_keys = rules.field_keys
        self.matches: Counter[str] = Counter()  # how often each rule found something, by its key

    @classmethod
    def of(cls, config: Config) -> Self | None:
        """For the site spider, which has no use for the sections of hits."""
        for title in ("hit", "detail", "search"):
            if config[title]:
                raise ConfigError(
                    f"{config[title].place}[{title}] is for searches and feeds; "
                    "the site spider takes rows from its pages by the same rules in [fields]"
                )
        return cls(config) if "fields" in config.sections else None

    def has_rows(self, url: str) -> bool:
        return not self._patterns or any(pattern.found_in(url) for pattern in self._patterns)

    @property
    def unmatched(self) -> list[str]:
        return [key for key in distinct([*self.row_keys, *self.field_keys.values()]) if not self.matches[key]]

    def read(self, page: ResultPage) -> list[PageRow]:
        rows = []
        for rules, found in self._found(page):
            self.types.note_dates(rules, (fields for _, fields in found))
            for anchor, fields in found:
                matched = [self.field_keys[name] for name, texts in fields.items() if any(texts)]
                self.matches.update(matched)
                row = self._row(rules, fields, page)
                # A heading or a spacer among the rows has none of the fields.
                if matched or any(value is not None for value in row.values.values() if self._auto):
                    rows.append((anchor, row))
        self._identify(rows, page)
        return [row for _, row in rows]

    def _found(self, page: ResultPage) -> list[tuple[dict[str, FieldRule], list[tuple[str, Fields]]]]:
        """Each kind of row, with the anchor and the texts of each row."""
        if not self._rules.rows:
            return [(self._rules.fields, [("", self._rules.read_page(page, SearchWords()))])]
        kinds, unconsumed = [], page.text
        for rule in self._rules.rows:
            if isinstance(rule, PatternRule):
                rows, unconsumed = rule.consume(unconsumed)
                kinds.append((self._rules.field_rules, [("", row) for row in rows]))
            else:
                kinds.append((rule.fields, list(rule.anchored_rows(page, SearchWords()))))
            self.matches[rule.key] += len(kinds[-1][1])
        return kinds

    def _row(self, rules: dict[str, FieldRule], fields: Fields, page: ResultPage) -> PageRow:
        values = {name: next(filter(None, texts), None) for name, texts in fields.items()}
        typed, relative = self.types.values(rules, fields, page)
        values |= resolved_links(fields, page) | typed
        if link := values.get("url"):
            values["url"] = hit_url(page.base, link, page.encoding)
        if self._auto:
            # A rule wins wherever it finds something.
            values = self._declared(page) | {name: value for name, value in values.items() if value is not None}
        return PageRow({name: values.get(name) for name in self.columns}, sorted(relative))

    def _declared(self, page: ResultPage) -> dict[str, Any]:
        if self._auto == "product":
            return read_product(page, self.types.language_of(page))
        fields = declared_fields(page)
        rules = {name: FieldRule(name, f"auto: {name}", type=kind) for name, kind in _ARTICLE_TYPES.items()}
        is_article = any(re.search("Article|Posting", str(item.get("@type"))) for item in page.items)
        if not (is_article or fields["date"] or page.structured.get("og", {}).get("type") == "article"):
            return {}
        named = {"headline": next(iter(fields["title"]), page.heading), "author": ", ".join(fields["author"])}
        return {name: text or None for name, text in named.items()} | self.types.values(rules, fields, page)[0]

    def _identify(self, rows: list[tuple[str, PageRow]], page: ResultPage) -> None:
        """A row is known by its own id, or else by its link or anchor, or else by its page and its first column."""
        anchors = Counter(anchor for anchor, _ in rows)
        places: dict[str, list[str]] = {}
        for anchor, (values, _) in rows:
            link = values["url"] or (f"{page.url}#{anchor}" if anchor and anchors[anchor] == 1 else None)
            values["url"] = link or page.url
            if values["id"] is not None:
                values["id"] = str(values["id"])
                continue
            identity = link or (f"{page.url} {list(values.values())[2:3]}" if self._rules.rows else page.url)
            # Rows that share a link are one row only if they say the same.
            earlier, said = places.setdefault(identity, []), repr(values)
            number = earlier.index(said) if link and said in earlier else len(earlier)
            earlier += [said] * (number == len(earlier))
            values["id"] = digest(f"{identity} {number}" if number else identity)
