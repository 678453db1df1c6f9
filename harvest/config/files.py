"""Finding a site's config file and reading its sections."""

import sys
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

from harvest.arguments import Given
from harvest.config.ini import ConfigSection, parse_ini
from harvest.errors import ConfigError, suggest
from harvest.textfiles import decode_text, read_text

SECTIONS = (
    *("options", "search", "hit", "headers", "login", "detail", "sources", "actions", "feed", "wk_names", "job"),
    *("content", "fields", "browser"),
)


@dataclass(frozen=True)
class Config:
    name: str = ""
    sections: dict[str, ConfigSection] = field(default_factory=dict)

    def __getitem__(self, title: str) -> ConfigSection:
        return self.sections.get(title, ConfigSection())

    @classmethod
    def parse(cls, text: str, name: str) -> "Config":
        sections = parse_ini(text, name)
        for title, section in sections.items():
            if title not in SECTIONS:
                raise ConfigError(f"{section.place}unknown section [{title}]; {suggest(title, SECTIONS)}")
        return cls(name, sections)

    @property
    def spider(self) -> str:
        """The spider that [job] names, or else the one that the sections and options are for."""
        named = next((value.strip().lower() for key, (value, _) in self["job"].items() if key.lower() == "spider"), "")
        names = {name.lower() for name in self["options"]}
        if named in {"site", "search", "feed", "merge"}:
            return named
        if self["sources"]:
            return "merge"
        if "fields" in self.sections or (names & {"host", "folder"} and not names & {"search_url", "url"}):
            return "site"
        if self["hit"] or self["search"] or ("url" not in names and any(name.startswith("search_") for name in names)):
            return "search"
        return "feed" if names & {"url", "keep_hits", "stop_at_known"} or self["detail"] else "site"

    def options_with(self, overrides: Mapping[str, Any]) -> dict[str, Given]:
        """The [options], and after them the caller's own, which win."""
        kept = {name: given for name, given in self["options"].items() if name not in overrides}
        return kept | {name: Given(value) for name, value in overrides.items()}


def load_config(reference: str | Path | None) -> Config:
    """A config by its path, or by its name in ./configs or among those that came with harvest."""
    written = str(reference or "").strip()
    if not written:
        return Config()
    path = Path(written).expanduser()
    if "/" in written or path.is_file():
        return Config.parse(read_text(path), written)
    known = known_configs()
    file = known.get(written.lower().removesuffix(".ini"))
    if file is None:
        raise ConfigError(f"config: {written!r} is neither a file nor a name in configs/; {suggest(written, known)}")
    text = read_text(file) if isinstance(file, Path) else decode_text(file.read_bytes(), file.name)
    return Config.parse(text, file.name)


def known_configs() -> dict[str, Traversable]:
    """By their lower-cased names. Of two with one name, that of the nearer folder counts."""
    return {
        file.name.lower().removesuffix(".ini"): file
        for folder in reversed(list(_folders()))
        if folder.is_dir()
        for file in folder.iterdir()
        if file.name.lower().endswith(".ini") and not file.name.startswith(".")
    }


def deployed_eggs() -> list[str]:
    return [entry for entry in sys.path if entry.endswith(".egg") and zipfile.is_zipfile(entry)]


def _folders() -> Iterator[Traversable]:
    eggs = list(map(zipfile.Path, deployed_eggs()))
    # The configs that `harvest run` sent to a Scrapyd node
    yield from (egg / "configs/" for egg in eggs if (egg / "configs/").exists())
    yield Path("configs")
    # Scrapyd puts the deployed egg after site-packages, where an installed harvest would hide its configs.
    yield from (egg / "harvest/configs/" for egg in eggs)
    yield files("harvest") / "configs"
