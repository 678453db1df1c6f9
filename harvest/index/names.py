"""What a page or a section is called. A query that is a whole name, or its start, counts far more than its words."""

import re
from collections.abc import Iterable

from harvest.index.terms import Analyzer, spellings, symbols

# Each term of a name starts with one of these.
AS_WRITTEN = "!"
SPELLED = "="
STEMMED = "~"
LINK_TEXT = ">"

_MAX_LENGTH = 120
_NUMBERING = re.compile(r"^(?:(?:\w+ )?(?:\d+|[A-Z])(?:\.\d+)*\.|\d+(?:\.\d+)+) ")
_EXPLANATION = re.compile(r"(?<=.)(?: ?\(|: | [-–—=|] )")
_IDENTIFIER = re.compile(r"[^\W\d][\w.]*")


def spelled(text: str) -> str:
    """Without letter case, accents and punctuation, except that of C++ and ->>."""
    return " ".join(word for chunk in text.split() for word in symbols(chunk) or spellings(chunk))


def stemmed(text: str, analyzer: Analyzer) -> str:
    return " ".join(word for chunk in text.split() for word in symbols(chunk) or analyzer.stems(chunk))


def names_of(heading: str, anchor: str = "") -> list[str]:
    """For "class shop.Cart(items)" with the id shop.Cart, these include shop.Cart and Cart."""
    whole = _NUMBERING.sub("", heading)
    short = _EXPLANATION.split(whole, maxsplit=1)[0]
    names = [whole, short]
    if _IDENTIFIER.fullmatch(anchor) and anchor.rpartition(".")[2] in re.findall(r"\w+", short):
        names += _endings(anchor)
    if _IDENTIFIER.fullmatch(short):
        names += _endings(short)
    return [name for name in dict.fromkeys(names) if 0 < len(name) <= _MAX_LENGTH]


def _endings(dotted: str) -> list[str]:
    words = dotted[-_MAX_LENGTH:].split(".")
    return [".".join(words[start:]) for start in range(len(words))]


def name_terms(names: Iterable[str], link_texts: Iterable[str], analyzer: Analyzer) -> set[str]:
    terms = {LINK_TEXT + stemmed(text, analyzer) for text in link_texts}
    for name in names:
        terms |= {AS_WRITTEN + name, SPELLED + spelled(name), STEMMED + stemmed(name, analyzer)}
    return {term for term in terms if len(term) > 1}
