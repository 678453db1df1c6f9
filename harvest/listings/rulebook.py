"""Reading [search], [hit] and [detail] into rules, with errors that name the line."""

import re
from collections.abc import Callable, Container
from dataclasses import dataclass, field

from harvest.config.files import Config
from harvest.config.ini import ConfigSection
from harvest.errors import ConfigError, suggest
from harvest.listings.page import ResultPage
from harvest.listings.rules import (
    PLACEHOLDER,
    TYPES,
    FieldRule,
    Fields,
    ForgivingPattern,
    PatternRule,
    Query,
    RowRule,
    SearchWords,
    apply_templates,
)

PAGE_FIELDS = ("count", "next", "next_button", "no_results")

_ALIASES = {"approximate_result_count": "count", "_next_url": "next"}
_KEY = re.compile(r"(.+)_(pat|css|xpath|json|data|re|template|type)")
_ROW = re.compile(r"rows?\d*")


@dataclass
class Rules:
    """The rules of one section."""

    rows: list[PatternRule | RowRule] = field(default_factory=list)
    fields: dict[str, FieldRule] = field(default_factory=dict)  # those outside any row rule
    pattern_types: dict[str, FieldRule] = field(default_factory=dict)  # the types of a pattern's groups

    @property
    def field_keys(self) -> dict[str, str]:
        """Each field, and the key of a rule that finds it."""
        in_rows = {name: key for rule in self.rows for name, key in rule.field_keys.items()}
        return in_rows | {name: rule.key for name, rule in self.fields.items()}

    @property
    def field_rules(self) -> dict[str, FieldRule]:
        in_rows = {name: each for rule in self.rows if isinstance(rule, RowRule) for name, each in rule.fields.items()}
        return self.pattern_types | in_rows | self.fields

    @property
    def reads_json(self) -> bool:
        rules: list[PatternRule | RowRule | FieldRule] = [*self.rows, *self.fields.values()]
        return any(not isinstance(rule, PatternRule) and rule.query and rule.query.language == "json" for rule in rules)

    def mark_dates(self, names: Container[str | None]) -> None:
        for fields in (self.fields, *(rule.fields for rule in self.rows if isinstance(rule, RowRule))):
            for name, rule in fields.items():
                rule.is_date = name in names

    def read_page(self, page: ResultPage, search: SearchWords, frame: ResultPage | None = None) -> Fields:
        """The fields of the page as a whole. Where it is a part of a page, `frame` gives those that it lacks."""
        fields: Fields = {}
        for rule in self.rows:
            assert isinstance(rule, PatternRule)
            for match in rule.pattern.matches(page.text):
                for name, values in rule.fields_of(match).items():
                    fields.setdefault(name, []).extend(values)
        for name, each in self.fields.items():
            fields[name] = each.values(each.query.find_in_page(page) if each.query else [], page.text)
        around = self.read_page(frame, search) if frame else {}
        fields |= {name: texts for name, texts in around.items() if not any(fields.get(name, ()))}
        return apply_templates(self.fields, fields, search)


def read_page_rules(config: Config) -> Rules:
    rules = _read(config["search"], lambda stem, _: stem in PAGE_FIELDS)
    in_templates = {name for rule in rules.fields.values() for name in PLACEHOLDER.findall(rule.template or "")}
    for name, rule in rules.fields.items():
        if name not in PAGE_FIELDS and name not in in_templates:
            raise ConfigError(f"{rule.key}: [search] has no use for {name!r}; {suggest(name, PAGE_FIELDS)}")
        if name == "next_button" and (
            not rule.query or rule.query.language == "json" or "::text" in rule.query.expression
        ):
            raise ConfigError(f"{rule.key}: a button is found by next_button_css or next_button_xpath")
    _check_templates(rules.fields)
    return rules


def read_hit_rules(config: Config) -> Rules:
    rules = _read(config["hit"], lambda stem, _: False, has_rows=True)
    if not rules.rows:
        raise ConfigError(f"{config.name}: [hit] has no rule for rows: add row_css, row_xpath, row_json or a pattern")
    return _with_fields_in_rows(rules)


def read_table_rules(section: ConfigSection) -> Rules:
    rules = _with_fields_in_rows(_read(section, lambda _, pattern: not re.search(r"\(\?P?<\w", pattern), has_rows=True))
    for name, key in rules.field_keys.items():
        if name in {"change", "diff"}:
            raise ConfigError(f"{key}: harvest sets a row's {name}; give the field another name")
    if rules.reads_json:
        raise ConfigError(f"{section.place}[fields] reads web pages, so it has no _json rules; see FIELD_data")
    _check_templates(rules.fields)
    return rules


def _with_fields_in_rows(rules: Rules) -> Rules:
    for number, rule in enumerate(rules.rows):
        if isinstance(rule, RowRule):
            # Fields written above the first row rule belong to it.
            rule.fields |= rules.fields
            rules.fields = {}
            _check_row(rule)
        elif rules.fields and number == len(rules.rows) - 1:
            raise ConfigError(f"{next(iter(rules.fields.values())).key} needs a row_css, row_xpath or row_json")
    return rules


def read_detail_rules(section: ConfigSection) -> Rules:
    rules = _read(section, lambda _, pattern: not re.search(r"\(\?P?<\w", pattern))
    for name, key in rules.field_keys.items():
        if _ROW.fullmatch(name):
            raise ConfigError(f"{key}: a hit's own page has no rows; name a field, as in content_css")
        if name in {"url", "add_url", "id", "position", "first_seen", "new"}:
            raise ConfigError(f"{key}: [detail] cannot change a hit's {name}")
    if "enclosure" in rules.fields:
        # Read as a link, which a field of this name in [hit] is not.
        rules.fields["enclosure"].name = "enclosures"
    _check_templates(rules.fields)
    return rules


def _read(section: ConfigSection, is_field_pattern: Callable[[str, str], bool], *, has_rows: bool = False) -> Rules:
    """`is_field_pattern` says, by NAME and the pattern, whether NAME_pat finds the field NAME and not its groups."""
    rules = Rules()
    fields = rules.fields
    names: tuple[str, list[str]] | None = None
    unused_list = None
    types: dict[str, FieldRule] = {}
    for written, (value, place) in section.items():
        key = f"{place}{written}"
        parts = _KEY.fullmatch(written.lower())
        if not value.strip():
            raise ConfigError(f"{key} is empty")
        if not parts:
            if unused_list:
                break
            names, unused_list = (written, _field_list(value, key)), key
            continue
        stem, kind = _ALIASES.get(parts[1], parts[1]), parts[2]
        if kind == "type":
            name = re.sub(r"^rows?\d+_", "", stem)
            types[name] = FieldRule(name, key, type=value.strip().lower())
        elif kind == "pat" and (unused_list or not is_field_pattern(stem, value)):
            rules.rows.append(
                _pattern_rule(names if unused_list or "(?P<" not in value else None, written, value, place)
            )
            unused_list = None
        elif has_rows and _ROW.fullmatch(stem):
            if kind not in {"css", "xpath", "json"}:
                raise ConfigError(f"{key}: rows are found by row_css, row_xpath, row_json or row_pat")
            rules.rows.append(row := RowRule(_query(kind, value, key)))
            fields = row.fields
        else:
            # With several row rules, row2_title_css keeps the keys distinct.
            name = re.sub(r"^rows?\d+_", "", stem)
            _add_to_field(fields.setdefault(name, FieldRule(name, key)), kind, value, key)
    if unused_list:
        raise ConfigError(f"{unused_list} lists fields, but no _pat follows. For a selector, end the key in _css")
    _place_types(rules, types)
    return rules


def _place_types(rules: Rules, types: dict[str, FieldRule]) -> None:
    """A type holds for its field in every kind of row."""
    groups = [rules.fields, *(rule.fields for rule in rules.rows if isinstance(rule, RowRule))]
    for name, typed in types.items():
        if name not in rules.field_keys:
            raise ConfigError(f"{typed.key}: no rule finds a field {name!r}; add one, such as {name}_css")
        if typed.type not in TYPES:
            raise ConfigError(f"{typed.key}: {typed.type!r} is not a type; {suggest(typed.type, TYPES)}")
        if name in {"url", "id"} and typed.type not in {"text", "url"}:
            raise ConfigError(f"{typed.key}: {name} is always text")
        for fields in groups:
            fields.get(name, typed).type = typed.type
    rules.pattern_types = types


def _field_list(value: str, key: str) -> list[str]:
    names = value.replace(",", " ").split()
    if not all(re.fullmatch(r"\w[\w-]*", name) for name in names):
        raise ConfigError(f"{key} is no list of field names; end the key in _pat, _css, _xpath or _json")
    return [_ALIASES.get(name.lower(), name.lower()) for name in names]


def _pattern_rule(names: tuple[str, list[str]] | None, written: str, source: str, place: str) -> PatternRule:
    key = f"{place}{written}"
    pattern = ForgivingPattern(source, key)
    groups: list[tuple[str, int | str]] = [
        (_ALIASES.get(name.lower(), name.lower()), name) for name in pattern.exact.group_names
    ]
    if names and not groups:
        list_key, fields = names
        count = pattern.exact.groups
        if fields == ["no_results"]:
            return PatternRule(key, pattern, [("no_results", 0)])
        if len(fields) > count:
            plural = "" if count == 1 else "s"
            raise ConfigError(f"{place}{list_key} names {len(fields)} fields but {written} has {count} group{plural}")
        groups = [(name, number) for number, name in enumerate(fields, 1)]
    if not groups:
        raise ConfigError(f"{key} needs a list of fields on the line above, or named groups such as (?<title>...)")
    return PatternRule(key, pattern, groups)


def _query(language: str, value: str, key: str) -> Query:
    if "\n" in value.strip() and language == "css" and ",\n" not in value:
        raise ConfigError(f"{key} is given twice; for a second kind of row write row2_css, row2_title_css and so on")
    return Query(language, value.strip(), key)


def _add_to_field(rule: FieldRule, kind: str, value: str, key: str) -> None:
    if kind == "template":
        rule.template = value.strip()
    elif kind in {"re", "pat"}:
        rule.pattern = ForgivingPattern(value, key)
    elif rule.query:
        raise ConfigError(f"{key}: {rule.name} already has a selector")
    else:
        rule.query = _query(kind, value, key)


def _check_row(rule: RowRule) -> None:
    if not rule.fields:
        raise ConfigError(f"{rule.key} has no fields; add some, such as title_{rule.query.language}")
    for each in rule.fields.values():
        if each.query and (each.query.language == "json") != (rule.query.language == "json"):
            raise ConfigError(f"{each.key}: a row and its fields must both read JSON or both read HTML")
    _check_templates(rule.fields)


def _check_templates(fields: dict[str, FieldRule]) -> None:
    for rule in fields.values():
        for name in PLACEHOLDER.findall(rule.template or ""):
            if name not in fields and name != "query":
                raise ConfigError(f"{rule.key}: there is no field {name!r}; {suggest(name, [*fields, 'query'])}")
