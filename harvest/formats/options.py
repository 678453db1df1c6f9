"""What can be said about one output."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from harvest.arguments import Given, one_of, option, parse_options, single, whole_number, word_list
from harvest.atomicfile import FileOptions
from harvest.errors import ConfigError, suggest
from harvest.extract.patterns import Pattern
from harvest.formats.dataset import WELL_KNOWN

Row = Sequence[Any]


def _styles(value: Any) -> tuple[str, ...]:
    # WebFetch's own spelling is a mapping: {"ul": 1}.
    names = [name for name, on in value.items() if on] if isinstance(value, Mapping) else word_list(value)
    return tuple(map(one_of(("bullet", "para", "ul", "notable")), names))


def _filter(value: Any) -> tuple[str, Pattern, bool]:
    parts = re.fullmatch(r"\s*([^\s!~]+)\s*(!?)~(.*)", single(value))
    if not parts:
        raise ValueError(f"{value!r} is neither FIELD~PATTERN nor FIELD!~PATTERN")
    return parts[1], Pattern(parts[3].strip(), "the filter"), not parts[2]


def _function(value: Any) -> Any:
    if not callable(value):
        raise ValueError("must be a Python function")
    return value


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
    filter: tuple[str, Pattern, bool] | None = option(_filter, None)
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


def output_options(values: Mapping[str, Any], place: str = "") -> OutputOptions:
    options = parse_options(OutputOptions, {name: Given(value, place) for name, value in values.items()})
    if options.table_sections > 1 and {"para", "notable"} & set(options.style):
        raise ConfigError(f"{place}table_sections needs the table: leave out the styles para and notable")
    return options
