"""A config's [browser]: what is done to a page before it is read."""

from dataclasses import dataclass

from harvest.arguments import option, parse_options, yes_or_no
from harvest.config.content import selector, selectors
from harvest.config.files import Config
from harvest.errors import ConfigError


@dataclass(frozen=True, kw_only=True)
class BrowserSteps:
    click_css: tuple[str, ...] = option(selectors, ())
    wait_css: str = option(selector, "")
    more_css: str = option(selector, "")
    scroll: bool = option(yes_or_no, False)
    routes: bool = option(yes_or_no, False)


def read_browser_steps(config: Config, *, is_rendered: bool = True) -> BrowserSteps:
    if config["browser"] and not is_rendered:
        raise ConfigError(f"{config['browser'].place}[browser] needs render = playwright or splash in [options]")
    return parse_options(BrowserSteps, config["browser"])
