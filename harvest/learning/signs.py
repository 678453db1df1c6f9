"""What a page says about the search as a whole: how many results there are, or that there are none."""

import re
from collections.abc import Iterator

from harvest.extract.markup import one_line
from harvest.learning.draft import Draft
from harvest.learning.elements import Element, as_xpath, first_that, literal, named_steps, selectors, text_of, visible
from harvest.learning.fields import select
from harvest.search.page import ResultPage

_NUMBER = r"(\d[\d,.]*)"
_THINGS = (
    "result|match|hit|item|document|entr|record|package|product|post|article|book|page(?=s? (?:found|match))"
    "|treffer|ergebnis|résultat|risultat|результат"
)
_SAYS_NONE = re.compile(
    r"\b(no|not|nothing|none|zero|0|sorry|empty|couldn.t|didn.t|kein\w*|nicht\w*|aucun\w*|sin|ning[uú]n\w*|nessun\w*|geen|nenhum\w*|не|нет|ничего)\b"
    r"|ありません|見つかりません|没有|없",
    re.IGNORECASE,
)


def says_none(text: str) -> bool:
    return bool(re.search(r"(?i)\b(no|0) (results|matches|hits|documents)|nothing (found|matche)", text))


def guess_count(page: ResultPage, rows: list[Element]) -> Iterator[Draft]:
    root = page.selector.root
    in_rows = {each for row in rows for each in row.iter()}
    blocks = [
        (text, each) for each in visible(root) if each not in in_rows and len(each) < 12 for text in [text_of(each)]
    ]
    # A number of results goes before a number of products, which may be the whole shop's.
    blocks.sort(
        key=lambda block: (not re.search(r"(?i)\d (\w+ )?(result|match|hit)|\d\)? of \d", block[0]), len(block[0]))
    )
    for text, element in (block for block in blocks if len(block[0]) < 400):
        if pattern := _count_pattern(text):
            css = first_that(lambda css: select(css, root)[:1] == [element], _named(element))  # noqa: B023
            yield Draft(search={"count_css": css or "body", "count_re": pattern})
    if pattern := _count_pattern(
        one_line(" ".join(text for each in visible(root) if each not in in_rows for text in each.xpath("text()")))
    ):
        yield Draft(search={"count_css": "body", "count_re": pattern})


def _named(element: Element) -> Iterator[str]:
    return (css for css in selectors([element]) if re.search(r"[#.\[]", css) or re.fullmatch(r"h\d", css))


def _count_pattern(text: str) -> str | None:
    if re.search(r"\d ?(-|–|to) ?\d+\)? of (about )?\d", text) and not re.search(
        rf"of (about )?{_NUMBER} ({_THINGS})", text
    ):
        return rf"\d\)? of (?:about )?{_NUMBER}"
    if found := re.search(rf"{_NUMBER} ((?:\w+ )?(?:{_THINGS}))(?!\w* (per|a|pro|par) )", text, re.IGNORECASE):
        return f"{_NUMBER} {found[2]}"
    found = re.search(rf"((?:{_THINGS}|total)\w*(?: found)?(?::| \() ?){_NUMBER}\b(?! ?[-–])", text, re.IGNORECASE)
    return found and f"{_as_pattern(found[1])}{_NUMBER}"


def guess_no_results(page: ResultPage, empty: ResultPage, rows: list[Element], nonsense: str) -> Iterator[Draft]:
    """By the words that only the page without results has, or else by the list being there and empty."""
    usual = text_of(page.selector.root)
    phrases = []
    for element in visible(empty.selector.root):
        for text in map(one_line, element.xpath("text()")):
            # The first sentence, up to where it quotes the query
            parts = (
                part.strip(" \"'“”‘’«»:,")
                for part in re.split(rf"{nonsense}|(?<=\w\w)[.!] ", text, flags=re.IGNORECASE)
            )
            phrases += [
                (" ".join(part.split()[:8]).rstrip(".!"), element)
                for part in parts
                if len(part) > 3 and part not in usual
            ]
    for phrase, element in (each for each in phrases if _SAYS_NONE.search(each[0])):
        yield Draft(search={"no_results_pat": (r"\b" if phrase[0].isdigit() else "") + _as_pattern(phrase)})
        yield from (
            Draft(search={"no_results_css": css}) for css in named_steps([element]) if re.search("no|empty", css)
        )
        if quoted := literal(phrase):
            yield Draft(search={"no_results_xpath": f"//{element.tag}[text()[contains(normalize-space(), {quoted})]]"})
    for phrase, element in phrases:
        if any(re.search("no-?results?|empty|not-?found", css, re.IGNORECASE) for css in named_steps([element])):
            yield Draft(search={"no_results_pat": _as_pattern(phrase)})
    # The rows' parent may be a tbody that comes with them.
    for container in list(rows[0].iterancestors())[:3]:
        for css in named_steps([container]):
            found = select(css, empty.selector.root)
            if len(found) == 1 and select(css, page.selector.root) == [container]:
                # Rows that have merely changed their tag would still hold links.
                links = len(found[0].findall(".//a"))
                test = f"count(.//a) = {links}" if links else "not(.//a)"
                yield Draft(search={"no_results_xpath": f"{as_xpath(css, container)}[{test}]"})


def _as_pattern(text: str) -> str:
    return re.sub(r"([\\.^$*+?{}\[\]|()])", r"\\\1", text)
