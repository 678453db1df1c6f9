"""What a page or a section is called. A query that is a whole name, or its start, counts far more than its words."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from urllib.parse import unquote

from harvest.index.terms import Analyzer, spellings, symbols

# Each term of a name starts with one of these.
AS_WRITTEN = "!"
SPELLED = "="
STEMMED = "~"
LINK_TEXT = ">"
TITLE = "^"  # spelled
LITERAL = "`"  # no name, but code that the text has in this very spelling
# These are not scored. They say where a page is, for in: and lang:.
SCOPES = {"in": "/", "lang": "@"}

_MAX_LENGTH = 120
_NUMBERING = re.compile(r"^(?:(?:\w+ )?(?:\d+|[A-Z])(?:\.\d+)*\.|\d+(?:\.\d+)+) ")
_EXPLANATION = re.compile(r"(?<=.)(?: ?\(|: | [-–—=|] )")
_IDENTIFIER = re.compile(r"[^\W\d][\w.]*")
_ALTERNATIVES = re.compile(r", (?:e\.g\. )?| \| ")
# What a synopsis leaves to the reader, as in --[no-]force[=<when>] and <from>..<to>
_PLACEHOLDER = re.compile(r"\[[^\[\]]*\]|=?<[\w -]+>|(?<=\w)=.*")
_OPTION = re.compile(r"--?\w[\w-]*")
_CODE_SIGN = re.compile(r"[_%@^~{<]")
_UNDERSCORED = re.compile(r"\b\w*_\w*")
_CODE = re.compile(r"[%@^$]\{[^{}]*\}\w?|%[<>]?\w|\w+[~^](?!\{)\d*")


def spelled(text: str) -> str:
    """Without letter case, accents and punctuation, except that of C++ and ->>."""
    return " ".join(word for chunk in text.split() for word in _words(chunk, spellings))


def stemmed(text: str, analyzer: Analyzer) -> str:
    return " ".join(word for chunk in text.split() for word in _words(chunk, analyzer.stems))


def _words(chunk: str, words_of: Callable[[str], list[str]]) -> list[str]:
    """A sign between words, as in Cart::add, is punctuation."""
    signs = symbols(chunk)
    return signs if any(map(str.isalnum, "".join(signs))) else words_of(chunk) or signs


def names_of(heading: str, anchor: str = "") -> list[str]:
    """For "class shop.Cart(items)" with the id shop.Cart, these include shop.Cart and Cart."""
    whole = _NUMBERING.sub("", heading)
    short = _EXPLANATION.split(whole, maxsplit=1)[0]
    names = [whole, short]
    if _IDENTIFIER.fullmatch(anchor) and anchor.rpartition(".")[2] in re.findall(r"\w+", short):
        names += _endings(anchor)
    if _IDENTIFIER.fullmatch(short):
        names += _endings(short)
    # The id tells which word of "Options Directive" is the name.
    if (first := short.partition(" ")[0]).strip("<>").lower() == anchor.lower():
        names.append(first)
    for each in _ALTERNATIVES.split(whole[: 2 * _MAX_LENGTH]):
        # Commas also part the words of a sentence, and the arguments of a function.
        if not (each.replace(" ", "").isalnum() or "(" in whole[: whole.find(each)]):
            bare = _PLACEHOLDER.sub("", _PLACEHOLDER.sub("", each)).strip()
            names += [
                each,
                bare,
                *(found[0] for found in map(_OPTION.match, (bare, each.replace("[no-]", "no-"))) if found),
            ]
    return [name for name in dict.fromkeys(names) if 0 < len(name) <= _MAX_LENGTH]


def _endings(dotted: str) -> list[str]:
    words = dotted[-_MAX_LENGTH:].split(".")
    return [".".join(words[start:]) for start in range(len(words))]


def name_terms(names: Iterable[str], link_texts: Iterable[str], analyzer: Analyzer) -> set[str]:
    terms = {LINK_TEXT + stemmed(text, analyzer) for text in link_texts}
    for name in names:
        terms |= {AS_WRITTEN + name, SPELLED + spelled(name), STEMMED + stemmed(name, analyzer)}
    return {term for term in terms if len(term) > 1}


def title_terms(title: str, analyzer: Analyzer) -> set[str]:
    """The page of a subcommand, such as git-merge(1), is also called by what follows the program's name."""
    names = names_of(title)
    names += [name.partition("-")[2] for name in names if "-" in name[1:-1] and " " not in name and name.islower()]
    return (
        name_terms(names, (), analyzer)
        | literal_terms(title)
        | {TITLE + words for words in map(spelled, names) if words}
    )


def literal_terms(text: str) -> set[str]:
    chunks = {chunk for chunk in text.split() if not chunk.isalnum()} if _CODE_SIGN.search(text) else ()
    return {term for chunk in chunks if len(chunk) <= _MAX_LENGTH for term in _literals(chunk)}


@lru_cache(50_000)
def _literals(chunk: str) -> tuple[str, ...]:
    if not _CODE_SIGN.search(chunk):
        return ()
    whole = chunk.strip("\"'“”‘’(),.;:\\")
    return tuple(
        LITERAL + each
        for each in (
            *[whole] * whole.startswith(("<", "%", "@", "^")),
            *_CODE.findall(chunk),
            *_UNDERSCORED.findall(chunk),
        )
    )


def scope_term(kind: str, value: str) -> str:
    path = unquote(re.sub(r"^\w+://[^/]*|^\./|[?#].*", "", value))
    return SCOPES[kind] + (path.strip("/") if kind == "in" else value.replace("_", "-")).lower()


def scope_terms(url: str, lang: str) -> set[str]:
    """For its path and each folder above that; for its language, with and without the region."""
    wholes = ((scope_term("in", url), "/"), (scope_term("lang", lang), "-"))
    return {
        term[:end] for term, gap in wholes for end in range(1, len(term) + 1) if end == 1 or term[end : end + 1] in gap
    }
