"""A config's [content], by which the user overrules what harvest takes for content and for a change."""

from dataclasses import dataclass
from typing import Any

from harvest.arguments import option
from harvest.config.options import patterns
from harvest.extract.narrowing import Narrowing
from harvest.extract.patterns import Pattern
from harvest.extract.text import parse_tree


def _selectors(value: Any) -> str:
    joined = ", ".join(filter(None, map(str.strip, str(value).split("\n"))))
    try:
        parse_tree("").select(joined)
    except ValueError as error:
        raise ValueError(f"bad selector: {error}") from error
    return joined


@dataclass(frozen=True)
class ContentRules:
    main_css: str = option(_selectors, "")
    strip_css: str = option(_selectors, "")
    skip: tuple[Pattern, ...] = option(patterns, ())
    noise: tuple[Pattern, ...] = option(patterns, ())

    @property
    def narrowing(self) -> Narrowing:
        return Narrowing(self.main_css, self.strip_css)

    def skips(self, url: str) -> bool:
        return any(pattern.found_in(url) for pattern in self.skip)
