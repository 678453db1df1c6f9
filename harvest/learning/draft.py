"""A config in the making."""

from dataclasses import dataclass, field

from harvest.config.files import Config
from harvest.config.secrets import Secrets
from harvest.errors import HarvestError
from harvest.search.extractor import Extractor
from harvest.search.query import SiteQuery


class CannotLearnError(HarvestError):
    def __str__(self) -> str:
        return f"cannot learn a config: {super().__str__()}"


@dataclass
class Draft:
    """Each section's keys and values. A key that starts with # is a comment."""

    options: dict[str, str] = field(default_factory=dict)
    search: dict[str, str] = field(default_factory=dict)
    hit: dict[str, str] = field(default_factory=dict)

    def __or__(self, other: "Draft") -> "Draft":
        return Draft(self.options | other.options, self.search | other.search, self.hit | other.hit)

    def text(self) -> str:
        blocks = []
        for title, section in vars(self).items():
            lines = [key if key[0] == "#" else f"{key} = {value}".rstrip() for key, value in section.items()]
            # A line break in a crawled value would start a key of the site's choosing.
            blocks += ["\n".join([f"[{title}]", *(" ".join(line.splitlines()) for line in lines)])] if lines else []
        return "\n\n".join(blocks) + "\n"

    def query(self, words: str) -> SiteQuery:
        return SiteQuery.read(Config.parse(self.text(), "draft"), {"query": words}, Secrets())

    def extractor(self) -> Extractor:
        """It reads the text as the spider will, so what works here works there."""
        return Extractor(Config.parse(self.text(), "draft"), self.query("").options)


def comment(text: str) -> dict[str, str]:
    return {f"# {text}": ""}
