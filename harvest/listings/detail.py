"""A config's [detail]: what a hit gains from its own page."""

import math
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

from harvest.arguments import parse_options
from harvest.config.content import ContentRules
from harvest.config.durations import seconds_in
from harvest.config.files import Config
from harvest.config.ini import ConfigSection
from harvest.errors import ConfigError, HarvestError
from harvest.extract.narrowing import WHOLE_PAGE, Narrowing
from harvest.extract.text import plain_text
from harvest.items import Hit
from harvest.listings.fieldtypes import TypeReader, columns_of
from harvest.listings.identity import digest, distinct, enclosure, with_absolute_links
from harvest.listings.metadata import declared_fields
from harvest.listings.options import DateOptions
from harvest.listings.page import ResultPage
from harvest.listings.parsed_feed import web_link
from harvest.listings.rulebook import read_detail_rules
from harvest.listings.rules import FieldRule, Fields, SearchWords
from harvest.listings.tracking import is_filled

# Each field that comes with a list of all its matches
_LISTS = {"author": "authors", "category": "categories", "enclosure": "enclosures"}
_DECLARED = ("title", "summary", "date", "updated", "author", "category", "image", "enclosure")
_UNTYPED = FieldRule("", "")


class DetailError(HarvestError):
    """The hit stays as the list had it."""


class Detail(NamedTuple):
    """What one page said. It is stored as JSON."""

    found: dict[str, Any]  # by the config's rules, which win over the list's values
    declared: dict[str, Any]  # by `content = auto`, which only adds what is missing
    read_at: float = 0  # in Unix time
    relative: Sequence[str] = ()  # the dates that count from then


class DetailReader:
    def __init__(
        self,
        section: ConfigSection,
        options: DateOptions,
        wk_names: Mapping[str, str],
        narrowing: Narrowing = WHOLE_PAGE,
    ) -> None:
        self._narrowing = narrowing
        rest = ConfigSection(section.place)
        rest.update(section)
        self._is_auto = _take_auto(rest)
        self._refresh = _take_refresh(rest)
        self._rules = read_detail_rules(rest)
        self.types = TypeReader(options)
        self._dates = self.types.dates
        self._typed = {name: rule for name, rule in self._rules.field_rules.items() if rule.type}
        self._date_fields = {"date", "updated", *options.search_dates, wk_names.get("date")}
        self._rules.mark_dates(self._date_fields)
        self._search = SearchWords(getattr(options, "query", ""))
        written = sorted(
            (key.lower(), value.strip()) for key, (value, _) in section.items() if key.lower() != "refresh"
        )
        self._version = repr((written, options.search_language, options.search_day_first)) + str(
            options.search_timezone or ""
        )
        self._version += "".join(narrowing)
        self.reads_json = self._rules.reads_json
        self.field_keys = self._rules.field_keys
        named = [*self.field_keys, *columns_of(self._typed), *(("content", *_DECLARED) if self._is_auto else ())]
        self.fields = distinct([*named, *(name for pair in _LISTS.items() if {*pair} & {*named} for name in pair)])

    @classmethod
    def of(cls, config: Config, options: DateOptions, wk_names: Mapping[str, str]) -> Self | None:
        narrowing = parse_options(ContentRules, config["content"]).narrowing
        return cls(config["detail"], options, wk_names, narrowing) if config["detail"] else None

    def key(self, url: str) -> str:
        """Under which the page's Detail is stored. Other rules give another key, and so fetch the page again."""
        return digest(f"{url} {self._version}")

    def is_fresh(self, detail: Detail) -> bool:
        # A daily job comes a few minutes early as often as late.
        return self._refresh == math.inf or 0 <= time.time() - detail.read_at < 0.95 * self._refresh

    def read(self, page: ResultPage, asked_url: str, section: tuple[ResultPage, ResultPage] | None = None) -> Detail:
        """Raises HarvestError if this is not the hit's page. `section` is the hit's part of it, and the frame."""
        if _is_home(page.url) and not _is_home(asked_url):
            raise DetailError(f"it leads to the home page, {page.url}")
        own, frame = section or (page, None)
        fields = self._rules.read_page(own, self._search, frame)
        relative: set[str] = set()
        found = self._values({name: fields[name] for name in fields if name not in self._typed}, page, relative)
        self.types.note_dates(self._typed, [fields])
        typed, relative_typed = self.types.values(self._typed, fields, page)
        found |= {name: value for name, value in typed.items() if is_filled(value)}
        declared = {}
        if self._is_auto and not page.is_json:
            from harvest.extract.content import clean_html, main_html

            stated = declared_fields(frame or page)
            declared = self._values(stated | ({"title": [], "summary": []} if section else {}), page, relative)
            if "content" not in found:
                content = (
                    clean_html(own.text, page.base)
                    if section
                    else main_html(self._narrowing.applied_to(page.text), page.url)
                )
                declared |= {"content": content} if content else {}
        wants_content = "content" in self.fields
        if "content" not in found | declared if wants_content else not found:
            keys = [key for name, key in self.field_keys.items() if name == "content" or not wants_content]
            raise DetailError(f"{' and '.join(distinct(keys)) or 'content = auto'} found nothing")
        return Detail(found, declared, time.time(), sorted(relative | relative_typed))

    def _values(self, fields: Fields, page: ResultPage, relative: set[str]) -> dict[str, Any]:
        """The values that are not empty. It adds the dates that count from now to `relative`."""
        values: dict[str, Any] = {}
        singular = {several: one for one, several in _LISTS.items()}
        for name, matches in fields.items():
            name, texts = singular.get(name, name), [*filter(None, matches)] if name == "content" else distinct(matches)
            if name in {"image", "enclosure"}:
                texts = distinct(web_link(page.base, each) for each in texts)
            if texts:
                values[name] = self._value(name, texts, page, relative)
            if texts and name in _LISTS:
                values[_LISTS[name]] = [enclosure(url) for url in texts] if name == "enclosure" else texts
        return {name: value for name, value in values.items() if value}

    def _value(self, name: str, texts: list[str], page: ResultPage, relative: set[str]) -> str | None:
        from harvest.extract.content import clean_html

        if name == "content":
            # Of nested matches, the outer one holds the others.
            outermost = [text for text in texts if not any(text in other for other in texts if len(other) > len(text))]
            return clean_html("\n".join(outermost), page.base)
        if name in self._date_fields:
            reading = self._dates.read(texts[0], page_language=page.language)
            relative.update([name] if reading and reading.is_relative else [])
            return reading.iso if reading else None
        if name == "raw":
            return with_absolute_links(texts[0], page.base)
        return ", ".join(texts) if name == "category" else texts[0]

    def apply(self, detail: Detail, hit: Hit, roles: Mapping[str, str]) -> None:
        """`roles` are the hit's well-known names, as the list may call its summary `description`."""
        date_field = roles.get("date", "date")
        vague = {date_field} if hit.date_is_relative or hit.get(date_field) == hit.get("first_seen") else set()
        for name in self.fields:
            field = name if name in self.field_keys else roles.get(name, name)
            hit.setdefault(
                field, [] if name in _LISTS.values() or self._typed.get(name, _UNTYPED).type == "list" else None
            )
        values = {roles.get(name, name): value for name, value in detail.declared.items() if name != "content"}
        values = {name: value for name, value in values.items() if not hit.get(name) or name in vague}
        for one, several in _LISTS.items():
            if roles.get(one, one) not in values:
                values.pop(several, None)
        # A feed may have the whole text of an article whose page shows only the start.
        content = detail.declared.get("content")
        if content and len(plain_text(content)) >= len(plain_text(hit["content"] or "")):
            values["content"] = content
        hit.update(values := values | detail.found)
        hit.relative_dates = hit.relative_dates.difference(values).union(values.keys() & detail.relative)
        hit.date_is_relative = date_field in detail.relative if date_field in values else hit.date_is_relative


def _take_auto(section: ConfigSection) -> bool:
    """Remove `content = auto` from the rules, and say whether it was there."""
    key = next((key for key in section if key.lower() == "content"), None)
    if key is None:
        return False
    value, place = section.pop(key)
    if value.strip().lower() != "auto":
        raise ConfigError(f"{place}{key}: write content = auto, or give a selector as content_css")
    return True


def _take_refresh(section: ConfigSection) -> float:
    """Remove `refresh` from the rules, and give its seconds."""
    key = next((key for key in section if key.lower() == "refresh"), None)
    value, place = section.pop(key) if key else ("1d", "")
    text = value.strip().lower()
    if (seconds := seconds_in(text)) is not None:
        return seconds
    if text not in {"always", "never"}:
        raise ConfigError(f"{place}{key}: {value.strip()!r} is neither always, never, nor a time such as 12h or 7d")
    return 0 if text == "always" else math.inf


def _is_home(url: str) -> bool:
    parts = urlsplit(url)
    return parts.path in {"", "/"} and not parts.query
