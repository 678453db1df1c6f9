"""Changing some keys of a config's text, and nothing else in it."""

from collections.abc import Iterable
from dataclasses import dataclass

from harvest.config.ini import parse_ini
from harvest.learning.draft import Draft, entry


@dataclass
class _Block:
    """A section's title, a key with its value, a comment or a blank line."""

    section: str
    text: str
    key: str = ""

    @property
    def is_title(self) -> bool:
        return self.text.lstrip().startswith("[")


class ConfigText:
    def __init__(self, text: str, name: str = "") -> None:
        """It raises ConfigError unless the text is INI."""
        parse_ini(text, name)
        self._blocks: list[_Block] = []
        lines, section = iter(text.removesuffix("\n").split("\n")), ""
        for line in lines:
            bare = line.strip()
            section = bare[1:-1].strip().lower() if bare.startswith("[") else section
            key, _, value = (part.strip() for part in bare.partition("=")) if bare[:1] not in "#;[" else ("", "", "")
            block = [line]
            while value.startswith("<<") and value[2:] and (len(block) == 1 or block[-1].strip() != value[2:].strip()):
                block.append(next(lines))
            self._blocks.append(_Block(section, "\n".join(block), key))

    def __str__(self) -> str:
        return "".join(f"{block.text}\n" for block in self._blocks)

    def heading(self) -> list[str]:
        """The comments above the first section."""
        return [block.text for block in self._blocks if not block.section and block.text.strip()]

    def sections(self, titles: Iterable[str]) -> str:
        """Those sections as they are written."""
        texts = ("\n".join(block.text for block in self._blocks if block.section == title).strip() for title in titles)
        return "".join(f"\n{text}\n" for text in texts if text)

    def entries(self, section: str, keys: Iterable[str]) -> str:
        """Those keys as they are written, each with the comments right above it."""
        wanted, chosen = set(keys), []
        comments: list[str] = []
        for block in self._blocks:
            if block.section == section and block.key in wanted:
                chosen += [*comments, block.text]
            comments = [*comments, block.text] if block.text.lstrip().startswith(("#", ";")) else []
        return "".join(f"{text}\n" for text in chosen)

    def change(self, old: Draft, new: Draft) -> None:
        """Make the changes that turn one draft into the other."""
        for title, after in vars(new).items():
            before = vars(old)[title]
            gone = [key for key in before if key not in after]
            for key, value in after.items():
                if before.get(key) != value:
                    # row_xpath goes where row_css was.
                    same_field = (each for each in gone if each.rpartition("_")[0] == key.rpartition("_")[0])
                    self._set(title, key, value, instead_of=key if key in before else next(same_field, key))
            self._blocks = [block for block in self._blocks if block.section != title or block.key not in gone]

    def _set(self, section: str, key: str, value: str, instead_of: str) -> None:
        new = _Block(section, entry(key, value), key)
        own = [number for number, block in enumerate(self._blocks) if block.section == section]
        if places := [number for number in own if self._blocks[number].key == instead_of]:
            self._blocks[places[0]] = new
            self._blocks = [block for number, block in enumerate(self._blocks) if number not in places[1:]]
        elif own:
            last = max(number for number in own if self._blocks[number].key or self._blocks[number].is_title)
            self._blocks.insert(last + 1, new)
        else:
            self._blocks += [_Block(section, ""), _Block(section, f"[{section}]"), new]
