"""A config's [content], by which the user overrules what harvest takes for content and for a change."""

from dataclasses import dataclass
from typing import Any

from harvest.arguments import option, single
from harvest.config.options import patterns
from harvest.extract.narrowing import Narrowing
from harvest.extract.patterns import Pattern
from harvest.extract.text import parse_tree


def selector(value: Any) -> str:
    try:
        parse_tree("").select(text := single(value).strip())
    except ValueError as error:
        raise ValueError(f"{value!r} is not a CSS selector: {error}") from error
    return text


def selectors(value: Any) -> tuple[str, ...]:
    return tuple(selector(line) for line in str(value).split("\n") if line.strip())


@dataclass(frozen=True)
class ContentRules:
    main_css: tuple[str, ...] = option(selectors, ())
    strip_css: tuple[str, ...] = option(selectors, ())
    skip: tuple[Pattern, ...] = option(patterns, ())
    noise: tuple[Pattern, ...] = option(patterns, ())

    @property
    def narrowing(self) -> Narrowing:
        return Narrowing(", ".join(self.main_css), ", ".join(self.strip_css))

    def skips(self, url: str) -> bool:
        return any(pattern.found_in(url) for pattern in self.skip)
