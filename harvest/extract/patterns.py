"""Users' regular expressions, in Perl's dialect and under a time limit."""

import re
from typing import Any

import regex

from harvest.errors import HarvestError

TIMEOUT = 2.0

# What Perl has and the regex module spells otherwise. Any other escape is matched only to be passed over.
_PERL_ESCAPE = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\x\{([0-9a-fA-F]+)\}|\\k<(\w+)>|\\.", re.DOTALL)


def _translate(escape: re.Match[str]) -> str:
    quoted, code, group = escape.groups()
    if quoted is not None:
        return re.escape(quoted)
    if code:
        return f"\\U{int(code, 16):08x}"
    if group:
        return f"(?P={group})"
    return r"(?=\n?\Z)" if escape[0] == r"\Z" else escape[0]


class Pattern:
    def __init__(self, source: str, name: str) -> None:
        self.source = source
        self._name = name
        try:
            self._compiled = regex.compile(_PERL_ESCAPE.sub(_translate, source))
        except (regex.error, RecursionError) as error:
            raise ValueError(f"bad pattern: {error}") from error
        self.groups: int = self._compiled.groups
        self.group_names: list[str] = list(self._compiled.groupindex)

    def found_in(self, text: str) -> bool:
        return bool(self.matches(text, first_only=True))

    def matches(self, text: str, *, first_only: bool = False) -> list[Any]:
        try:
            if first_only:
                return [match] if (match := self._compiled.search(text, timeout=TIMEOUT)) else []
            return list(self._compiled.finditer(text, timeout=TIMEOUT))
        except TimeoutError:
            advice = 'narrow groups such as (.*) to ([^<]*) or ([^"]*)'
            raise HarvestError(f"{self._name} took over {TIMEOUT:g} s on one text; {advice}") from None
