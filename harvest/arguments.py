"""Options declared once as dataclass fields, and checked before any work starts."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import field, fields
from typing import Any, NamedTuple, TypeVar

from harvest.errors import ConfigError, suggest

T = TypeVar("T")


class Given(NamedTuple):
    """A value, and where it was written: "books.ini:3: [options] ", or nothing for a caller's own argument."""

    value: Any
    place: str = ""


def option(parse: Callable[[Any], object], default: T) -> T:
    return field(default=default, metadata={"parse": parse})


def names_of(declared: type) -> set[str]:
    return {each.name for each in fields(declared)}


def is_given(given: Mapping[str, Given], name: str) -> bool:
    """An empty value means the default."""
    values = [value for written, (value, _) in given.items() if written.strip().lower() == name]
    return any(value is not None and str(value).strip() for value in values)


def parse_options(declared: type[T], given: Mapping[str, Given]) -> T:
    parsers = {each.name: each.metadata["parse"] for each in fields(declared)}  # type: ignore[arg-type]
    values = {}
    spellings: dict[str, str] = {}
    for written, (value, place) in given.items():
        name = written.strip().lower()
        if name not in parsers:
            raise ConfigError(f"{place}{written}: unknown option; {suggest(name, parsers)}")
        if place and spellings.setdefault(name, written) != written:
            raise ConfigError(f"{place}{written}: is given more than once, also as {spellings[name]}")
        if isinstance(value, str):
            value = value.strip()
        if value is None or value == "":
            continue
        try:
            values[name] = parsers[name](value)
        except ValueError as error:
            raise ConfigError(f"{place}{written}: {error}") from error
    return declared(**values)


def single(value: Any) -> str:
    text = str(value)
    if "\n" in text:
        raise ValueError("is given more than once, or on several lines")
    return text


def whole_number(minimum: int, maximum: int = 10**12) -> Callable[[Any], int]:
    def parse(value: Any) -> int:
        text = single(value)
        if not (text.isascii() and text.isdigit() and minimum <= int(text) <= maximum):
            upper = "or more" if maximum == 10**12 else f"to {maximum}"
            raise ValueError(f"{text!r} is not a whole number of {minimum} {upper}")
        return int(text)

    return parse


def seconds(value: Any) -> float:
    text = single(value)
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 <= number <= 3600:
        raise ValueError(f"{text!r} is not a number of seconds from 0 to 3600")
    return number


def yes_or_no(value: Any) -> bool:
    text = single(value).lower()
    if text not in {"1", "yes", "true", "on", "0", "no", "false", "off"}:
        raise ValueError(f"{value!r} is neither yes nor no")
    return text in {"1", "yes", "true", "on"}


def one_of(choices: Iterable[str]) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        text = single(value).lower()
        if text not in choices:
            raise ValueError(f"{value!r} is not known; {suggest(text, choices)}")
        return text

    return parse


def word_list(value: Any) -> tuple[str, ...]:
    return tuple(value.replace(",", " ").split() if isinstance(value, str) else value)
