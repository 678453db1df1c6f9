"""A document's sections as a search sees them: only what may be searched, and each defined term on its own."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise, takewhile
from urllib.parse import quote

from harvest.extract.document import SEARCHED, TERM, TERMS, UNSEARCHED, Cut, Document, Section
from harvest.extract.markup import one_line
from harvest.extract.sections import DEFINITION_LEVEL

# What follows this in a fragment tells a browser which text to scroll to.
DIRECTIVE = ":~:"
TERM_LEVEL = DEFINITION_LEVEL + 1

# A term that a page has more often is a label, such as "Returns".
_MAX_REPEATS = 3
_MAX_TERM = 300
_TERM_WORDS, _CONTEXT_WORDS = 12, 4


def marks_its_content(document: Document) -> bool:
    return any(cut.role == SEARCHED for section in document.sections for cut in section.cuts)


def places_of(document: Document) -> list[Section]:
    sections = [*_searched(document)] if document.sections else [Section("", "", 0, document.body)]
    terms = [_terms(each) for each in sections]
    counts = Counter(term for own in terms for term in own.values())
    return [
        place
        for section, own in zip(sections, terms, strict=True)
        for place in _divided(section, {start: term for start, term in own.items() if counts[term] <= _MAX_REPEATS})
    ]


def _searched(document: Document) -> Iterator[Section]:
    """What may not be searched becomes spaces, so that the cuts stay in their places."""
    is_marked = marks_its_content(document)
    inside = {SEARCHED: not is_marked, UNSEARCHED: False}
    for section in document.sections:
        cuts = [cut for cut in section.cuts if cut.role.lower() in inside]
        pieces = []
        for cut, following in pairwise([Cut(0, ""), *cuts, Cut(len(section.text), "")]):
            inside[cut.role.lower()] = cut.role.islower()
            text = section.text[cut.offset : following.offset]
            pieces.append(text if inside[SEARCHED] and not inside[UNSEARCHED] else " " * len(text))
        if (text := "".join(pieces)) == section.text:
            yield section
        elif text.strip():
            pairs = zip(section.heading.split(), text.split(), strict=False)
            heading = " ".join(word for word, _ in takewhile(lambda pair: pair[1].startswith(pair[0]), pairs))
            yield section._replace(heading=heading, text=text)


def _terms(section: Section) -> dict[int, str]:
    """By their offsets"""
    cuts = [*(cut for cut in section.cuts if cut.role.lower() == TERM), Cut(len(section.text), "")]
    found = {
        cut.offset: one_line(section.text[cut.offset : end.offset]) for cut, end in pairwise(cuts) if cut.role == TERM
    }
    return {start: term for start, term in found.items() if 0 < len(term) <= _MAX_TERM}


def _divided(section: Section, terms: dict[int, str]) -> Iterator[Section]:
    """Terms in a row share their description. What follows a list has a level, but no heading of its own."""
    text, start, place = section.text, 0, section._replace(cuts=())
    if section.heading and section.level > 1 and not section.anchor:
        place = place._replace(anchor=_directive(text, 0))
    names: list[str] = []
    described = 0
    for cut in [*section.cuts, Cut(len(text), "")]:
        is_term = cut.role == TERM and cut.offset in terms
        if cut.role == TERM.upper() and names and described < 0:
            described = cut.offset
        if not (is_term or not cut.role or (names and cut.role == TERMS.upper())):
            continue
        description = text[described : cut.offset] if described >= 0 else ""
        if not (is_term and names and not description.strip()):
            if names:
                heading = ", ".join(names)
                yield place._replace(heading=heading, text=f"{heading}\n{description}")
            elif text[start : cut.offset].strip():
                yield place._replace(text=text[start : cut.offset])
            anchor = (cut.anchor or _directive(text, cut.offset)) if is_term else ""
            start, names, place = cut.offset, [], Section("", anchor, TERM_LEVEL, "", section.is_main)
        if is_term:
            names.append(terms[cut.offset].rstrip(" ¶"))
            described = -1


def _directive(text: str, start: int) -> str:
    """The line that begins there. The start of the next tells it from a mention. Each must lie within one block."""
    lines = text[start : start + 4 * _MAX_TERM].split("\n")
    first, *rest = [*islice(filter(None, map(str.split, lines)), 2)] or [[]]
    after = first[_TERM_WORDS:] or (rest[0] if rest else [])
    # The sign of a permalink is mostly hidden, and a browser finds only what is shown.
    if (words := " ".join(first[:_TERM_WORDS])).endswith(("¶", "#")):
        words, after = words[:-1].strip(), []
    parts = (quote(each, safe="").replace("-", "%2D") for each in (words, " ".join(after[:_CONTEXT_WORDS])) if each)
    return f"{DIRECTIVE}text={',-'.join(parts)}" if words else ""
