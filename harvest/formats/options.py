"""What can be said about one output."""

import csv
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from harvest.arguments import Given, one_of, option, parse_options, single, whole_number, word_list, yes_or_no
from harvest.atomicfile import FileOptions
from harvest.errors import ConfigError, suggest
from harvest.extract.urls import is_web_url
from harvest.formats.conditions import Condition, read_conditions
from harvest.formats.dataset import WELL_KNOWN

Row = Sequence[Any]

# The arguments of Scrapy's CsvItemExporter, and those that it passes on to csv.writer
CSV_OPTIONS = ("include_headers_line", "join_multivalued", "errors")
CSV_DIALECT = (
    *("dialect", "delimiter", "quotechar", "escapechar", "doublequote", "skipinitialspace", "lineterminator"),
    *("quoting", "strict"),
)


@dataclass(frozen=True)
class CsvOptions:
    include_headers_line: bool = True
    join_multivalued: str = "; "
    errors: str = "replace"
    dialect: dict[str, Any] = field(default_factory=dict)


_PLAIN_CSV = CsvOptions()


def _styles(value: Any) -> tuple[str, ...]:
    # WebFetch's own spelling is a mapping: {"ul": 1}.
    names = [name for name, on in value.items() if on] if isinstance(value, Mapping) else word_list(value)
    return tuple(map(one_of(("bullet", "para", "ul", "notable")), names))


def _web_url(value: Any) -> str:
    if not is_web_url(url := single(value)):
        raise ValueError(f"{url!r} is not an http(s) URL")
    return url


def _csv_options(values: Any) -> CsvOptions:
    if not isinstance(values, Mapping):
        raise ValueError("is a format, which belongs in [actions]")
    values = {name: value for name, value in dict(values).items() if value is not None}
    for name in values.keys() & {"include_headers_line", "doublequote", "skipinitialspace", "strict"}:
        values[name] = yes_or_no(values[name])
    if str(values.get("quoting")).isdecimal():
        values["quoting"] = int(values["quoting"])
    if values.get("delimiter") in {"tab", r"\t"}:
        values["delimiter"] = "\t"
    dialect = {name: values.pop(name) for name in CSV_DIALECT if name in values}
    try:
        csv.writer(io.StringIO(), **dialect)
    except (TypeError, csv.Error) as error:
        raise ValueError(error) from error
    return CsvOptions(**values, dialect=dialect)


def _function(value: Any) -> Any:
    if not callable(value):
        raise ValueError("must be a Python function")
    return value


def _tags(value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError("comes from the podcast that is read")
    return dict(value)


def _wk_names(value: Any) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise ValueError("belongs in the [wk_names] section")
    if unknown := set(value) - set(WELL_KNOWN):
        name = unknown.pop()
        raise ValueError(f"{name!r} is not a well-known name; {suggest(name, WELL_KNOWN)}")
    return dict(value)


@dataclass(frozen=True, kw_only=True)
class OutputOptions(FileOptions):
    # Which records
    only: str | None = option(one_of(("all", "pages", "new", "changes")), None)
    filter: tuple[Condition, ...] = option(read_conditions, ())
    filter_func: Callable[[Row], Any] | None = option(_function, None)
    sort: tuple[str, ...] = option(word_list, ())
    sort_func: Callable[[Row, Row], int] | None = option(_function, None)
    num_links: int | None = option(whole_number(0), None)
    fields: tuple[str, ...] = option(word_list, ())
    wk_names: dict[str, str] | None = option(_wk_names, None)
    # html
    style: tuple[str, ...] = option(_styles, ())
    table_sections: int = option(whole_number(1, 100), 1)
    font_size: str = option(single, "")
    font_face: str = option(single, "")
    format: str = option(str, "")
    format_func: Callable[[Row], str] | None = option(_function, None)
    # The feed as a whole
    title: str = option(single, "")
    link: str = option(single, "")
    description: str = option(str, "")
    image_title: str = option(single, "")
    image_url: str = option(single, "")
    itunes: dict[str, Any] | None = option(_tags, None)
    # Users write `self`, which cannot be a keyword argument of Scrapy's methods.
    self_link: str = option(_web_url, "")
    # These two name an Atom feed, whatever its title. They are set by harvest.
    feed_id: str = option(single, "")
    file_name: str = option(single, "")
    csv: CsvOptions = option(_csv_options, _PLAIN_CSV)


def output_options(values: Mapping[str, Any], place: str = "") -> OutputOptions:
    values = {"self_link" if name.lower() == "self" else name: value for name, value in values.items()}
    of_csv = {name.lower(): values.pop(name) for name in [*values] if name.lower() in CSV_OPTIONS + CSV_DIALECT}
    given = {name: Given(value, place) for name, value in ({"csv": of_csv} | values).items()}
    options = parse_options(OutputOptions, given)
    if options.table_sections > 1 and {"para", "notable"} & set(options.style):
        raise ConfigError(f"{place}table_sections needs the table: leave out the styles para and notable")
    return options
