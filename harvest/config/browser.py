"""A config's [browser]: what is done to a page before it is read."""

from dataclasses import dataclass
from typing import Any

from harvest.arguments import option, parse_options, single, yes_or_no
from harvest.config.files import Config
from harvest.errors import ConfigError


def _selector(value: Any) -> str:
    import turbohtml

    try:
        turbohtml.parse("").select(text := single(value).strip())
    except ValueError as error:
        raise ValueError(f"{value!r} is not a CSS selector: {error}") from error
    return text


def _selectors(value: Any) -> tuple[str, ...]:
    return tuple(map(_selector, str(value).split("\n")))


@dataclass(frozen=True, kw_only=True)
class BrowserSteps:
    click_css: tuple[str, ...] = option(_selectors, ())
    wait_css: str = option(_selector, "")
    more_css: str = option(_selector, "")
    scroll: bool = option(yes_or_no, False)
    routes: bool = option(yes_or_no, False)


def read_browser_steps(config: Config, *, is_rendered: bool = True) -> BrowserSteps:
    if config["browser"] and not is_rendered:
        raise ConfigError(f"{config['browser'].place}[browser] needs render = playwright or splash in [options]")
    return parse_options(BrowserSteps, config["browser"])
