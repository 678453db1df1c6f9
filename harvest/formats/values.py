"""A record's values, as the writers need them."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cmp_to_key
from itertools import islice
from typing import TYPE_CHECKING, Any

from harvest.errors import ConfigError, suggest
from harvest.extract.markup import escape, one_line, printable
from harvest.extract.urls import is_web_url, join
from harvest.formats.dataset import Dataset

if TYPE_CHECKING:
    from harvest.formats.conditions import Condition
    from harvest.formats.options import OutputOptions

Values = dict[str, Any]

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):", re.IGNORECASE)


def as_text(value: Any) -> str:
    """Lists read "a; b" and maps "a: 1; b: 2"."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, dict):
        return "; ".join([f"{key}: {each if type(each) is int else as_text(each)}" for key, each in value.items()])
    if isinstance(value, list | tuple):
        return "; ".join(map(as_text, value))
    return "" if value is None else str(value)


def as_link(value: Any) -> str:
    """The URL, or "" if following it would run a script or read a local file."""
    url = printable(as_text(value)).strip()
    scheme = _SCHEME.match(re.sub(r"\s", "", url))
    return one_line(url) if not scheme or scheme[1].lower() in {"http", "https", "ftp", "mailto"} else ""


def as_moment(value: Any) -> datetime | None:
    """An ISO or RFC 822 date, one like SiteNews's, or the start of a month or year. No zone means UTC."""
    text = as_text(value).strip()
    for parse in (datetime.fromisoformat, parsedate_to_datetime, _spelled_out):
        try:
            moment = parse(text)
            return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
        except (ValueError, OverflowError):
            continue
    return None


def _spelled_out(text: str) -> datetime:
    layout = "%B %d, %Y" if "," in text else "%B %Y" if " " in text else "%Y-%m" if "-" in text else "%Y"
    return datetime.strptime(text, layout.replace("%B", "%b") if text[3:4] == " " else layout)


def well_known(data: Dataset, record: Values, name: str) -> str:
    return as_text(record[data.wk_names[name]]) if name in data.wk_names else ""


def summary_html(data: Dataset, record: Values) -> str:
    summary = well_known(data, record, "summary")
    if not summary or data.plain_summary:
        return escape(summary)
    return safe_html(summary, as_link(well_known(data, record, "url")))


def safe_html(html: str, base: str) -> str:
    """Without scripts, and with links that work wherever it is shown."""
    import nh3

    def absolute(tag: str, attribute: str, value: str) -> str:
        return join(base, value) if attribute in {"href", "src", "cite"} and is_web_url(base) else value

    return nh3.clean(printable(html), link_rel=None, attribute_filter=absolute)


def safe_names(fields: list[str]) -> list[str]:
    """The field names, made valid and distinct as XML element names. They then suit wf too."""
    names: list[str] = []
    for field in fields:
        name = re.sub(r"[^A-Za-z0-9_.\-À-ÖØ-öø-ıΑ-ΡΣ-ώА-я一-龥가-힣]", "_", field)
        name = name if re.match(r"[^\d.-]", name) else f"_{name}"
        while name in names or (name != field and name in fields):
            name += "_"
        names.append(name)
    return names


def select(data: Dataset, options: "OutputOptions", default_limit: int | None = None) -> Iterator[Values]:
    """The records to write: filtered, then sorted, then limited."""
    records = iter(data)
    if filters := [(each, _field(data, each.field, "filter")) for each in options.filter if data.fields]:
        records = (row for row in records if all(_passes(row, each, field) for each, field in filters))
    if accepts := options.filter_func:
        records = (record for record in records if accepts(list(record.values())))
    if compare := options.sort_func:
        rank = cmp_to_key(compare)
        records = iter(sorted(records, key=lambda record: rank(list(record.values()))))
    for key in reversed(options.sort if data.fields else ()):
        records = iter(_sorted(records, _field(data, key.removeprefix("-"), "sort"), descending=key[0] == "-"))
    return islice(records, default_limit if options.num_links is None else options.num_links or None)


def _passes(row: Values, condition: "Condition", field: str) -> bool:
    # Where the table lacks the diff or has it as text, the exporter has tested the whole record.
    return (condition.reads_diff and isinstance(row.get("diff", ""), str)) or condition.holds(row, field)


def _field(data: Dataset, name: str, purpose: str) -> str:
    if name not in data.fields and name not in data.wk_names:
        raise ConfigError(f"{purpose}: there is no field {name!r}; {suggest(name, data.fields)}")
    return name if name in data.fields else data.wk_names[name]


def _sorted(records: Iterator[Values], field: str, descending: bool) -> list[Values]:
    def key(record: Mapping[str, Any]) -> tuple[int, float, str]:
        text = as_text(record[field]).strip()
        if re.fullmatch(r"-?\d+(\.\d+)?", text):
            return 1, float(text), ""
        if moment := as_moment(text):
            return 1, moment.timestamp(), ""
        # Records without the value come last either way.
        return (2, 0, text.casefold()) if text else (0 if descending else 3, 0, "")

    return sorted(records, key=key, reverse=descending)
