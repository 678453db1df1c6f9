"""What a person types. Nothing is an error: what is no operator is a word."""

import re
from typing import NamedTuple

from harvest.index.terms import composed, spellings, symbols

# A dash before one letter or digit is part of an option, as in python -m.
_EXCLUSION = r'-(?=["\w])(?![a-z0-9](?!\S))'
_CLAUSE = re.compile(rf'({_EXCLUSION})?(title:\s*)?(?:"([^"]*)"|([^\s"]+))', re.IGNORECASE)


class Clause(NamedTuple):
    """What stands between two spaces or two quotes."""

    text: str
    is_excluded: bool = False
    in_title: bool = False
    is_quoted: bool = False

    @property
    def is_strict(self) -> bool:
        """Whether it holds as it is typed, even if no page is left."""
        return self.is_excluded or self.in_title or self.is_quoted

    def __str__(self) -> str:
        quote = '"' * self.is_quoted
        return f"{'-' * self.is_excluded}{'title:' * self.in_title}{quote}{self.text}{quote}"


def parse_query(text: str) -> list[Clause]:
    text = re.sub("[“”„]", '"', composed(text))
    found = (
        Clause((each[3] or each[4] or "").strip(), bool(each[1]), bool(each[2]), not each[4])
        for each in _CLAUSE.finditer(text)
    )
    return [clause for clause in found if spellings(clause.text) or symbols(clause.text)]
