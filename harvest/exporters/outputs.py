"""Where a run writes: the command line's outputs, the config's [actions], or else a file under feeds/."""

from pathlib import Path
from typing import Any

from scrapy.settings import BaseSettings

from harvest.config.actions import Action, file_name_part, read_actions, read_feed_defaults
from harvest.config.files import Config
from harvest.errors import ConfigError

_FEED_KEYS = ("only", "mode", "group", "backup")


class Places:
    """Relative paths start at HARVEST_DIR. Under Scrapyd the working folder is the daemon's, which nobody means."""

    def __init__(self, base: str | None, *, is_daemon: bool) -> None:
        self._base = Path(base or ".").expanduser()
        self._is_daemon = is_daemon

    def resolve(self, written: str, purpose: str) -> Path:
        path = self._base / Path(written).expanduser()
        if self._is_daemon and not path.is_absolute():
            raise ConfigError(
                f"{purpose}: {written} would land in Scrapyd's own folder; "
                "give an absolute path, or schedule with setting=HARVEST_DIR=/absolute/folder"
            )
        return path


def configure_feeds(
    settings: BaseSettings, config: Config, places: Places, parts: dict[str, str], *, has_state: bool
) -> None:
    safe = {name: file_name_part(text) for name, text in parts.items()}
    if config.name:
        safe["name"] = Path(config.name).stem
    actions = read_actions(config, settings.getwithbase("FEED_EXPORTERS").keys())
    feeds: dict[str, dict[str, Any]] = {}
    for uri, feed in settings.getdict("FEEDS").items():
        is_path = ":" not in str(uri)
        feed = feed | {"overwrite": False} if uri == "stdout:" else feed
        feeds[str(places.resolve(str(uri), "output")) if is_path else str(uri)] = dict(feed)
    if not feeds and not actions:
        actions = [Action("jsonl", f"feeds/{'-'.join(filter(None, safe.values()))}.jsonl", {})]

    for action in actions:
        file = action.file.replace("{name}", safe["name"]).replace("{query}", safe["query"] or "all")
        path = str(places.resolve(file, "output").absolute())
        if path in feeds:
            raise ConfigError(f"{config.name}: [actions] names {action.file} twice")
        own = dict(action.options)
        feeds[path] = {key: own.pop(key) for key in _FEED_KEYS if key in own}
        if fields := own.pop("fields", None):
            feeds[path]["fields"] = fields.replace(",", " ").split()
        feeds[path] |= {"format": action.format, "overwrite": True, "item_export_kwargs": own}

    defaults = {key: value for key, value in read_feed_defaults(config).items() if key in _FEED_KEYS}
    for uri, feed in feeds.items():
        feeds[uri] = defaults | feed
        if only := feeds[uri].get("only"):
            feeds[uri]["only"] = only = only.lower()
        if only in {"new", "changes"} and not has_state:
            raise ConfigError(f"{uri}: only={only} needs state, the folder that remembers earlier runs")
    settings.set("FEEDS", feeds, "cmdline")
    # For Scrapy's own %(query)s in a feed's name
    settings.set("FEED_URI_PARAMS", lambda params, _: params | {"query": safe["query"]}, "spider")
