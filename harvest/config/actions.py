"""The outputs that a config names, in [actions], [feed] and [wk_names]."""

import re
import shlex
from collections.abc import Collection
from hashlib import blake2b
from typing import Any, NamedTuple

from harvest.config.files import Config
from harvest.config.secrets import VARIABLE
from harvest.errors import ConfigError, suggest, without_password
from harvest.formats.dataset import WELL_KNOWN, infer_wk_names
from harvest.formats.html import PLACEHOLDER
from harvest.formats.options import CSV_DIALECT, CSV_OPTIONS, output_options
from harvest.formats.registry import TABLE_FORMATS

# What any format can do. The other options need the whole table, which the streaming formats never hold.
_FOR_ANY_FORMAT = {"only", "fields", "filter", "mode", "group", "backup"}
_URI = re.compile(r"[a-z][a-z0-9+.-]*://|stdout:$", re.IGNORECASE)


class Action(NamedTuple):
    format: str
    file: str
    options: dict[str, Any]

    @property
    def is_uri(self) -> bool:
        """Whether it names one of Scrapy's feed storages, and no path."""
        return bool(_URI.match(self.file))


def read_actions(config: Config, formats: Collection[str]) -> list[Action]:
    actions: list[Action] = []
    for written, (lines, place) in config["actions"].items():
        name = written.lower()
        if name not in formats:
            raise ConfigError(f"{place}{written}: unknown format; {suggest(name, formats)}")
        actions += [_read_action(name, line, f"{place}{written}: ") for line in lines.split("\n")]
        if len({action.file for action in actions}) < len(actions):
            raise ConfigError(f"{place}{written}: another action writes the same file")
    return actions


def _read_action(name: str, line: str, place: str) -> Action:
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    try:
        file, *words = list(lexer) or [""]
    except ValueError as error:
        raise ConfigError(f"{place}{str(error).lower()}") from error
    if not file:
        raise ConfigError(f"{place}the file name is missing")
    braces = re.findall(r"\{\w*\}", VARIABLE.sub("", without_password(file)) if _URI.match(file) else file)
    if unknown := [each for each in braces if each not in {"{name}", "{query}"}]:
        raise ConfigError(f"{place}{unknown[0]} is neither {{name}} nor {{query}}")
    options: dict[str, Any] = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not equals:
            shown = "a word after the URI" if _URI.match(file) else repr(word)  # It may be part of a password.
            raise ConfigError(f'{place}{shown} is not name=value; put "quotes" round a name or value with spaces')
        key = key.lower()
        options[key] = [*options.get(key, ()), value] if key == "filter" else value
    output_options(options, place)
    if unusable := _unusable(name, set(options)):
        raise ConfigError(f"{place}{name} does not take {', '.join(sorted(unusable))}")
    if _URI.match(file) and not file.startswith("file:") and (local := options.keys() & {"mode", "group", "backup"}):
        raise ConfigError(f"{place}only a local file takes {', '.join(sorted(local))}")
    return Action(name, file, options)


def _unusable(format_name: str, options: set[str]) -> set[str]:
    if format_name in TABLE_FORMATS:
        return set() if format_name == "csv" else options & {*CSV_OPTIONS, *CSV_DIALECT}
    return options - _FOR_ANY_FORMAT - ({"self"} if format_name == "sitemap" else set())


def check_field_names(config: Config, fields: Collection[str]) -> None:
    """That the outputs' options name only fields that the hits will have."""
    uses = [(f"{place}{name}: ", {name: value}) for name, (value, place) in config["feed"].items()]
    for name, (lines, place) in config["actions"].items():
        where = f"{place}{name}: "
        uses += [(where, _read_action(name.lower(), line, where).options) for line in lines.split("\n")]
    roles = infer_wk_names(list(fields)) | read_wk_names(config)
    for place, values in uses:
        options = output_options(values, place)
        named = [*(key.removeprefix("-") for key in options.sort), *(each.field for each in options.filter)]
        named += PLACEHOLDER.findall(options.format)
        for name in [*(each for each in named if each not in roles), *options.fields]:
            if name not in fields:
                raise ConfigError(f"{place}there is no field {name!r}; {suggest(name, fields)}")


def read_wk_names(config: Config, fields: Collection[str] | None = None) -> dict[str, str]:
    """`fields` are those that the records will have, where that is known beforehand."""
    names = {}
    for written, (value, place) in config["wk_names"].items():
        name, field = written.lower(), value.strip()
        if name not in WELL_KNOWN:
            raise ConfigError(f"{place}{written}: not a well-known name; {suggest(name, WELL_KNOWN)}")
        if fields is not None and field not in fields:
            raise ConfigError(f"{place}{written}: there is no field {field!r}; {suggest(field, fields)}")
        names[name] = field
    return names


def read_feed_defaults(config: Config) -> dict[str, Any]:
    for name, (value, place) in config["feed"].items():
        if name.lower() in CSV_OPTIONS + CSV_DIALECT:
            raise ConfigError(f"{place}{name}: write it after the file of a csv action, as {name}={value.strip()}")
        output_options({name: value}, place)
    return {name.lower(): value.strip() for name, (value, _) in config["feed"].items()}


def file_name_part(text: str) -> str:
    """Text as a piece of one file name: it cannot leave its folder, and different texts give different names."""
    plain = re.sub(r"[^\w-]+", "-", text).strip("-")[:40]
    if plain.replace("-", " ") == text:
        return plain
    return f"{plain}-{blake2b(text.encode(errors='replace'), digest_size=3).hexdigest()}".lstrip("-")
