"""The INI dialect of Perl's Config::IniFiles. configparser rejects its <<EOT blocks."""

import logging
import re

from harvest.arguments import Given
from harvest.errors import ConfigError

logger = logging.getLogger(__name__)


class ConfigSection(dict[str, Given]):
    """Keys in file order. A repeated key has its values joined by line breaks."""

    def __init__(self, place: str = "") -> None:
        self.place = place


def parse_ini(text: str, name: str) -> dict[str, ConfigSection]:
    """The sections by their lower-cased names. `text` has LF line ends."""
    sections: dict[str, ConfigSection] = {}
    values: dict[tuple[str, str], list[str]] = {}
    title = None
    lines = text.split("\n")
    number = 0
    while number < len(lines):
        # Files that were joined have a BOM inside.
        line = lines[number].lstrip("\ufeff").lstrip()
        number += 1
        place = f"{name}:{number}: "
        if not line or line[0] in "#;":
            continue
        if line[0] == "[":
            if not line.rstrip().endswith("]"):
                raise ConfigError(f"{place}a section's name stands alone on its line, as in [options]")
            title = line.rstrip()[1:-1].strip().lower()
            sections.setdefault(title, ConfigSection(place))
            continue
        key, equals, value = line.partition("=")
        key, value = key.strip(), value.lstrip()
        if not equals or not key:
            raise ConfigError(f"{place}expected key=value, a [section] or a # comment")
        if title is None:
            raise ConfigError(f"{place}{key} stands before any section; put [options] above it")
        if value.startswith("<<") and value[2:].strip():
            end = _end_of_block(lines, number, value[2:])
            if end is None:
                raise ConfigError(f"{place}[{title}] {key}: no line {value[2:].strip()} closes the block")
            if any(re.fullmatch(r"\s*\w+\s*=\s*<<\s*\w+\s*", each) for each in lines[number:end]):
                raise ConfigError(
                    f"{place}[{title}] {key}: another block starts before {value[2:].strip()} closes this"
                )
            value, number = "\n".join(lines[number:end]), end + 1
        elif re.search(r"\s[#;] \w", value):
            logger.warning("%s[%s] %s: what looks like a comment is part of the value", place, title, key)
        sections[title].setdefault(key, Given("", f"{place}[{title}] "))
        values.setdefault((title, key), []).append(value)
    for (title, key), several in values.items():
        sections[title][key] = sections[title][key]._replace(value="\n".join(several))
    return sections


def _end_of_block(lines: list[str], start: int, tag: str) -> int | None:
    """The line that equals the tag or, where there is none, the one that does but for stray blanks."""
    loose = None
    for index in range(start, len(lines)):
        if lines[index] == tag:
            return index
        if loose is None and lines[index].strip() == tag.strip():
            loose = index
        elif loose is not None and lines[index].partition("=")[2].lstrip().startswith("<<"):
            break
    return loose
