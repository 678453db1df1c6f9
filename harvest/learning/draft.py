"""A config in the making."""

from dataclasses import dataclass, field, replace
from typing import Self

from harvest.config.files import Config
from harvest.config.secrets import Secrets
from harvest.errors import HarvestError
from harvest.listings.extractor import Extractor
from harvest.listings.requests import SiteQuery


class CannotLearnError(HarvestError):
    def __str__(self) -> str:
        return f"cannot learn a config: {super().__str__()}"


class Verbatim(str):
    """A value from the user's own config, which may span lines."""


@dataclass
class Draft:
    """Each section's keys and values. A key that starts with # is a comment."""

    options: dict[str, str] = field(default_factory=dict)
    search: dict[str, str] = field(default_factory=dict)
    hit: dict[str, str] = field(default_factory=dict)
    detail: dict[str, str] = field(default_factory=dict)
    wk_names: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, config: Config) -> Self:
        draft = cls()
        for title, section in vars(draft).items():
            section |= {key: Verbatim(given.value) for key, given in config[title].items()}
        return draft

    def __or__(self, other: "Draft") -> "Draft":
        return Draft(*(section | vars(other)[title] for title, section in vars(self).items()))

    def without_dates(self) -> "Draft":
        """For the trials of other rules, as dates take most of the time that a long list needs."""
        return replace(self, hit={key: value for key, value in self.hit.items() if not key.startswith("date_")})

    def text(self) -> str:
        blocks = [
            "\n".join([f"[{title}]", *(entry(key, value) for key, value in section.items())])
            for title, section in vars(self).items()
            if section
        ]
        return "\n\n".join(blocks) + "\n"

    def config(self) -> Config:
        """It goes through the text, as the spider will, so what works here works there."""
        return Config.parse(self.text(), "draft")

    def query(self, words: str) -> SiteQuery:
        return SiteQuery.read(self.config(), {"query": words}, Secrets())

    def extractor(self, words: str = "") -> Extractor:
        return Extractor(self.config(), self.query(words).options)


def entry(key: str, value: str) -> str:
    """A key and its value as the lines of a config."""
    if isinstance(value, Verbatim):
        return f"{key} = <<END_OF_VALUE\n{value}\nEND_OF_VALUE" if "\n" in value else f"{key} = {value}"
    # A line break in a crawled value would start a key of the site's choosing.
    return " ".join((key if key[0] == "#" else f"{key} = {value}".rstrip()).splitlines())


def comment(text: str) -> dict[str, str]:
    return {f"# {text}": ""}


def without_entry(section: dict[str, str], key: str) -> dict[str, str]:
    """Also without the comment above it."""
    keys = list(section)
    above = keys[keys.index(key) - 1] if key in keys[1:] else ""
    return {name: value for name, value in section.items() if name != key and not (name == above and name[0] == "#")}
