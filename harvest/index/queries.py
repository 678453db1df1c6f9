"""What a person types. Nothing is an error: what is no operator is a word."""

import re
from typing import NamedTuple

from harvest.index.terms import composed, spellings, symbols

# A dash before one letter or digit is part of an option, as in python -m.
_EXCLUSION = r'-(?=["\w])(?![a-z0-9](?!\S))'
CLAUSE = re.compile(rf'({_EXCLUSION})?(title:\s*|(?:in|lang):(?=\S))?(?:"([^"]*)"|([^\s"]+))', re.IGNORECASE)


class Clause(NamedTuple):
    """What stands between two spaces or two quotes."""

    text: str
    is_excluded: bool = False
    in_title: bool = False
    is_quoted: bool = False
    scope: str = ""  # "in" or "lang", if the text is a path or a language

    @property
    def is_strict(self) -> bool:
        """Whether it holds as it is typed, even if no page is left."""
        return self.is_excluded or self.in_title or self.is_quoted

    def __str__(self) -> str:
        quote, operator = '"' * self.is_quoted, "title" if self.in_title else self.scope
        return f"{'-' * self.is_excluded}{operator and f'{operator}:'}{quote}{self.text}{quote}"


def parse_query(text: str) -> list[Clause]:
    text = re.sub("[“”„]", '"', composed(text))
    clauses = []
    for dash, operator, phrase, word in CLAUSE.findall(text):
        name = operator.partition(":")[0].lower()
        clauses.append(
            Clause((phrase or word).strip(), bool(dash), name == "title", not word, name * (name != "title"))
        )
    return [each for each in clauses if spellings(each.text) or symbols(each.text) or (each.scope and each.text)]
