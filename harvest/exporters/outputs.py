"""Where a run writes: the command line's outputs, the config's [actions], or else files under feeds/ or private/."""

import logging
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from scrapy import Spider
from scrapy.extensions.feedexport import UriParamsCallableT
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from harvest.arguments import word_list
from harvest.atomicfile import PRIVATE_MODE, FileOptions, keep_private, save, writing
from harvest.config.actions import (
    Action,
    file_name_part,
    read_actions,
    read_feed_defaults,
    read_wk_names,
)
from harvest.config.files import Config
from harvest.config.runconfig import RunConfig
from harvest.errors import ConfigError, without_password
from harvest.exporters.streams import SitemapExporter
from harvest.exporters.tables import TableExporter
from harvest.formats.registry import TABLE_FORMATS

logger = logging.getLogger(__name__)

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
    settings: BaseSettings, config: Config, places: Places, parts: dict[str, str], run: RunConfig
) -> None:
    safe = {name: file_name_part(text) for name, text in parts.items()}
    if config.name:
        safe["name"] = Path(config.name).stem
    actions = read_actions(config, settings.getwithbase("FEED_EXPORTERS").keys())
    feeds: dict[str, dict[str, Any]] = {}
    for uri, feed in settings.getdict("FEEDS").items():
        is_path = ":" not in str(uri)
        feeds[str(places.resolve(str(uri), "output")) if is_path else str(uri)] = dict(feed)
    if not feeds and not actions:
        name = safe["name"] if settings.getbool("HARVEST_JOB") else "-".join(filter(None, safe.values()))
        actions = [_default_action(name, each, places, run) for each in settings.getlist("HARVEST_FORMATS", ["jsonl"])]

    for action in actions:
        file = _filled(action.file, safe)
        uri = file if action.is_uri else str(places.resolve(file, "output").absolute())
        if uri in feeds:
            raise ConfigError(f"{config.name}: [actions] names {without_password(action.file)} twice")
        feeds[uri] = _feed_of(action, config)

    defaults = read_feed_defaults(config)
    for uri, feed in feeds.items():
        feeds[uri] = feed = {key: defaults[key] for key in _FEED_KEYS if key in defaults} | feed
        feed |= {"overwrite": False} if uri == "stdout:" else {}
        if only := feed.get("only"):
            feed["only"] = only = only.lower()
        if only in {"new", "changes"} and not run.options.state:
            raise ConfigError(
                f"{without_password(uri)}: only={only} needs state, the folder that remembers earlier runs"
            )
        _tell_exporter(uri, feed, defaults.get("self"), safe, settings)
    settings.set("FEEDS", feeds, "cmdline")
    # For Scrapy's own %(query)s in a feed's name
    own = settings["FEED_URI_PARAMS"]
    settings.set("FEED_URI_PARAMS", partial(_uri_params, safe["query"], own and load_object(own)), "cmdline")


def _default_action(name: str, format_name: str, places: Places, run: RunConfig) -> Action:
    """What was read with a secret stays out of feeds/, which a web server may publish."""
    file = f"{name}.{format_name}"
    if not run.is_private:
        return Action(format_name, f"feeds/{file}", {})
    public, private = (places.resolve(folder, "output") for folder in ("feeds", "private"))
    keep_private(private)
    # The second name is that of a backup.
    for left in filter(Path.is_file, (public / file, public / f"O{file}")):
        with writing(left):
            if not (private / left.name).exists():
                with left.open("rb") as lines:
                    save(private / left.name, map(run.hide, lines), FileOptions(mode=PRIVATE_MODE))
            left.unlink()
        logger.warning("moved %s to %s, as it was read with a secret", left, private, extra={"is_notice": True})
    return Action(format_name, f"private/{file}", {"mode": PRIVATE_MODE})


def _uri_params(query: str, own: UriParamsCallableT | None, params: dict[str, Any], spider: Spider) -> dict[str, Any]:
    params = params | {"query": query}
    return (own(params, spider) if own else None) or params


def _filled(template: str, parts: dict[str, str]) -> str:
    return template.replace("{name}", parts["name"]).replace("{query}", parts["query"] or "all")


def _feed_of(action: Action, config: Config) -> dict[str, Any]:
    """An action as an entry of FEEDS."""
    own = dict(action.options)
    feed = {key: own.pop(key) for key in (*_FEED_KEYS, "self") if key in own}
    if fields := own.pop("fields", None):
        feed["fields"] = list(word_list(fields))
    if action.format not in TABLE_FORMATS and "filter" in own:
        feed |= {"filter": own.pop("filter"), "wk_names": read_wk_names(config)}
    return feed | {"format": action.format, "overwrite": True, "item_export_kwargs": own}


def _tell_exporter(
    uri: str, feed: dict[str, Any], default_self: str | None, parts: dict[str, str], settings: BaseSettings
) -> None:
    """An exporter sees only `item_export_kwargs`, but harvest's also need `only` and the file's public URL."""
    name = feed.get("format") or Path(uri).suffix[1:]
    exporter = settings.getwithbase("FEED_EXPORTERS").get(name)
    if not exporter or not issubclass(cls := load_object(exporter), TableExporter | SitemapExporter):
        return
    kwargs = feed["item_export_kwargs"] = dict(feed.get("item_export_kwargs") or {})
    if name == "atom":
        kwargs["file_name"] = Path(uri).name
    if issubclass(cls, TableExporter) and feed.get("only"):
        kwargs["only"] = feed["only"]
    if public := kwargs.pop("self", None) or feed.get("self") or kwargs.get("self_link") or default_self:
        url = _filled(public, {key: quote(text) for key, text in parts.items()})
        kwargs["self_link"] = url + quote(Path(uri).name) if url.endswith("/") else url
