"""WebFetch's module: something that captures records, and the core that publishes them."""

import argparse
import asyncio
import logging
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from harvest.atomicfile import save
from harvest.errors import ConfigError, HarvestError, suggest
from harvest.formats.dataset import Dataset
from harvest.formats.html import with_banner
from harvest.formats.options import output_options
from harvest.formats.registry import WRITERS

logger = logging.getLogger(__name__)

_LAYOUT = ("style", "num_links", "table_sections", "font_size", "font_face")
_ACCESS = ("mode", "group", "backup")
# The options that an action gives by position after its file name, and the core option that stands in for each.
_CHANNEL = {
    "title": "ns_site_title",
    "link": "ns_site_link",
    "description": "ns_site_desc",
    "image_title": "ns_image_title",
    "image_url": "ns_image_url",
}
_EXPORTS = {"export": "wf", "xml_export": "xml", "ns_export": "rdf", "rss_export": "rss", "atom_export": "atom"}


class Source:
    """Subclass this and set `data` and `actions` in `fetch`. Constructing fetches; only `save` writes."""

    def __init__(self, **options: Any) -> None:
        self.options = options
        self.data: Dataset | None = None
        self.actions: dict[str, list[Any]] = {}
        self._savables: list[tuple[Path, Iterable[str | bytes], dict[str, Any]]] = []
        self.fetch()

    @classmethod
    async def create_async(cls, **options: Any) -> Self:
        return await asyncio.to_thread(cls, **options)

    def fetch(self) -> None:
        raise ConfigError(f"{type(self).__name__} defines no fetch()")

    def raw_savable(self, file: str | Path, content: str | bytes) -> None:
        """Have `save` write this content."""
        self._savables.append((Path(file), [content], {}))

    def html_savable(self, file: str | Path, content: str) -> None:
        """Have `save` write this HTML, in ASCII and inside the banner."""
        self.raw_savable(file, "".join(with_banner([content.removesuffix("\n")])))

    def save(self) -> list[Path]:
        """Run the actions and write every file. One that fails does not stop the others, but is raised at the end."""
        access = {"backup": True} | self._given(_ACCESS)
        output_options(access)
        own = len(self._savables)
        try:
            failures = self._run_actions()
            savables = self._savables.copy()
        finally:
            del self._savables[own:]
        if not savables and not failures:
            raise HarvestError(f"{type(self).__name__} has nothing to save: it names no action and adds no savable")
        saved = []
        for file, content, own_access in savables:
            path = Path(self.options.get("dir") or ".") / file
            try:
                save(path, content, output_options(access | own_access))
                saved.append(path)
            except HarvestError as error:
                failures.append(f"failed to save {file}: {error}")
            except Exception as error:
                # A writer runs only now, and with it the source's own format_func, filter_func and sort_func.
                logger.debug("%s failed", file, exc_info=True)
                failures.append(f"failed to save {file}: {error!r}")
        if failures:
            raise HarvestError("; ".join(failures))
        return saved

    async def save_async(self) -> list[Path]:
        return await asyncio.to_thread(self.save)

    def _given(self, names: Iterable[str]) -> dict[str, Any]:
        return {
            name: value for name in names if (value := self.options.get(name, getattr(self, name, None))) is not None
        }

    def _run_actions(self) -> list[str]:
        exports = [(name, [file]) for option, name in _EXPORTS.items() if (file := self.options.get(option))]
        if self.data is None:
            return [f"cannot export {file}: {type(self).__name__} sets no data" for _, (file,) in exports]
        failures = []
        if single := [name for name, entries in self.actions.items() if not isinstance(entries, list | tuple)]:
            raise ConfigError(f"action {single[0]}: must be a list of parameter lists, such as [['file']]")
        for name, entry in [(name, entry) for name, entries in self.actions.items() for entry in entries] + exports:
            parameters = list(entry) if isinstance(entry, list | tuple) else [entry]
            try:
                if handler := getattr(self, f"fmt_handler_{name}", None):
                    handler(*parameters)
                else:
                    self._run_built_in(self.data, name, parameters)
            except HarvestError as error:
                failures.append(f"action {name}: {error}")
            except Exception as error:
                logger.debug("action %s failed", name, exc_info=True)
                failures.append(f"action {name}: {error!r}")
        return failures

    def _run_built_in(self, data: Dataset, name: str, parameters: list[Any]) -> None:
        if name not in WRITERS:
            raise ConfigError(f"there is no fmt_handler_{name}; {suggest(name, WRITERS)}")
        named = dict(parameters.pop()) if parameters and isinstance(parameters[-1], Mapping) else {}
        if not parameters or not isinstance(parameters[0], str | Path):
            raise ConfigError("the first parameter must be a file name")
        file, *channel = parameters
        values = {key: self.options[option] for key, option in _CHANNEL.items() if self.options.get(option)}
        values |= dict(zip(_CHANNEL, channel, strict=False)) | (self._given(_LAYOUT) if name == "html" else {}) | named
        if name == "rdf" and (missing := [key for key in ("title", "link", "description") if not values.get(key)]):
            raise ConfigError(f"{file} needs {', '.join(_CHANNEL[key] for key in missing)}")
        options = output_options({"title": type(self).__name__, "file_name": Path(file).name} | values)
        if unknown := set(options.fields) - set(data.fields):
            raise ConfigError(f"fields: there is no field {unknown.pop()!r}")
        if fields := list(options.fields):
            wk_names = {role: field for role, field in data.wk_names.items() if field in fields}
            data = replace(data, fields=fields, wk_names=wk_names, records=[[*map(row.get, fields)] for row in data])
        self._savables.append((Path(file), WRITERS[name](data, options), {k: named[k] for k in _ACCESS if k in named}))

    @classmethod
    def add_arguments(cls, parser: argparse.ArgumentParser) -> None:
        """Override this to add the source's own flags. Their values arrive in `options`."""

    @classmethod
    def main(cls, argv: Sequence[str] | None = None) -> int:
        """Fetch and save with the options of a command line. Returns the exit status."""
        parser = argparse.ArgumentParser(prog=cls.__name__, description=cls.__doc__, allow_abbrev=False)
        parser.add_argument("--dir", required=True, help="folder to save in")
        for option, name in _EXPORTS.items():
            parser.add_argument(f"--{option}", metavar="FILE", help=f"also save as {name}")
        for option in (*_CHANNEL.values(), *_LAYOUT, "mode", "group", "url_prefix"):
            parser.add_argument(f"--{option}", metavar="VALUE")
        parser.add_argument("--quiet", action="store_true", help="do not list the saved files")
        parser.add_argument("--debug", action="store_true", help="log what happens")
        cls.add_arguments(parser)
        options = {name: value for name, value in vars(parser.parse_args(argv)).items() if value is not None}
        logging.basicConfig(level=logging.DEBUG if options["debug"] else logging.WARNING, format="%(message)s")
        try:
            output_options({name: options[name] for name in _LAYOUT + _ACCESS if name in options})
            saved = cls(**options).save()
        except HarvestError as error:
            print(f"{parser.prog}: {error}", file=sys.stderr)
            return error.exit_status
        if not options["quiet"]:
            print("\n".join(f"saved {path}" for path in saved))
        return 0
