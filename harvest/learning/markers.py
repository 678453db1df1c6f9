"""What a page says about the search as a whole: how many results there are, or why there are none."""

import re
from collections.abc import Iterator

from harvest.extract.markup import one_line
from harvest.learning.draft import Draft
from harvest.learning.elements import Element, children, text_of, visible
from harvest.learning.layout import Layout, Region
from harvest.learning.selectors import as_xpath, literal, named_steps, select, selectors
from harvest.listings.page import ResultPage
from harvest.recognise.barriers import BarrierKind

_NUMBER = r"(\d[\d,.'’]*)"
_THINGS = (
    "result|match|hit|item|document|entr|record|package|product|post|article|book|page(?=s? (?:found|match))"
    "|treffer|ergebnis|artikel|produkt|résultat|produit|risultat|prodott|artículo|результат|товар"
)
_OF = "(?:of|von|de|sur|di|van|av|из|z)"
_RANGE = r"\d ?(?:-|–|to|bis|à|al?|tot) ?\d+\)?"
_COUNT_REACH = 600  # characters of text between a list and its count
_BAR_REACH = 60

_SAYS_NONE = re.compile(
    r"\b(no|not|nothing|none|zero|0|sorry|empty|couldn.t|didn.t|kein\w*|nicht\w*|aucun\w*|sin|ning[uú]n\w*|nessun\w*|geen|nenhum\w*|не|нет|ничего)\b"
    r"|ありません|見つかりません|没有|없",
    re.IGNORECASE,
)


def says_none(text: str) -> bool:
    return bool(re.search(r"(?i)\b(no|0) (results|matches|hits|documents)|nothing (found|matche)", text))


def barrier(page: ResultPage, asked_url: str = "") -> BarrierKind | None:
    """A page without a list is suspect already, so here a password field or a captcha's box in its main part tells."""
    if (kind := page.barrier(asked_url)) or page.is_json:
        return kind
    layout = Layout(page)
    shown = (each for each in layout.start if each.tag in {"input", "div"})
    main = [each for each in shown if not layout.region(each) & (Region.MENU | Region.SIDEBAR | Region.HIDDEN)]
    if any(re.search("captcha|turnstile", each.get("class", "")) for each in main):
        return BarrierKind.CAPTCHA
    return BarrierKind.LOGIN if any(each.get("type", "").lower() == "password" for each in main) else None


def guess_count(layout: Layout, rows: list[Element]) -> Iterator[Draft]:
    """Numbers near the list only: a cart or a sidebar counts items too."""
    in_rows = {each for row in rows for each in row.iter()}
    # A long menu or a column of filters between a number and the list does not set them apart.
    aside = [each for each in layout.links if layout.region(each) & (Region.MENU | Region.SIDEBAR)]
    before = sum(layout.length(each) for each in aside if layout.start[each] < layout.start[rows[0]])
    start, end = layout.start[rows[0]] - _COUNT_REACH - before, layout.end[rows[-1]] + _COUNT_REACH
    near = [
        each
        for each in layout.start
        if each not in in_rows and layout.end[each] > start and layout.start[each] < end
        if not each.xpath("ancestor-or-self::a")
        if Region.SIDEBAR not in layout.region(each) or _is_bar_above(each, rows[0], layout)
    ]
    blocks = [(layout.text(each), each) for each in near if len(each) < 12 and layout.length(each) < 400]
    # A number of results goes before a number of products, which may be the whole shop's.
    surest = re.compile(rf"(?i)\d (\w+ )?(result|match|hit)|{_RANGE} {_OF} \d")
    for text, element in sorted(blocks, key=lambda block: (not surest.search(block[0]), len(block[0]))):
        pattern = _count_pattern(text)
        # A number that a child holds is judged there, as the child may be a link or a sidebar.
        if pattern and not any(re.search(pattern, layout.text(each)) for each in children(element)):
            yield Draft(search=_place_of_count(element, pattern, layout) | {"count_re": pattern})
    loose = one_line(" ".join(text for each in near for text in each.xpath("text()")))
    if surest.search(loose) and (pattern := _count_pattern(loose)):
        yield Draft(search={"count_css": "body", "count_re": pattern})


def _is_bar_above(element: Element, row: Element, layout: Layout) -> bool:
    """The total often stands among the filters that lead straight to the list."""
    return 0 <= layout.start[row] - layout.end[element] < _BAR_REACH and not element.xpath("ancestor-or-self::aside")


def _place_of_count(element: Element, pattern: str, layout: Layout) -> dict[str, str]:
    """The element or the nearest one around it that has a name, unless another such number comes first there."""
    own = re.findall(pattern, layout.text(element))[:1]
    for each in (element, *element.iterancestors()):
        if re.findall(pattern, text_of(each))[:1] != own:
            break
        names = ["body"] if each.tag == "body" else [*_named(each), *["main"] * (each.tag == "main")]
        if css := next((css for css in names if select(css, layout.root)[:1] == [each]), None):
            return {"count_css": css}
    return {"count_xpath": element.getroottree().getpath(element)}


def _named(element: Element) -> Iterator[str]:
    return (css for css in selectors([element]) if re.search(r"[#.\[]", css) or re.fullmatch(r"h\d", css))


def _count_pattern(text: str) -> str | None:
    in_range = re.search(rf"{_RANGE} ({_OF}) (?:about )?\d", text)
    if in_range and not re.search(rf"of (about )?{_NUMBER} ({_THINGS})", text):
        return rf"\d\)? {in_range[1]} (?:about )?{_NUMBER}"
    if found := re.search(
        rf"{_NUMBER}( (?:\w+ )?(?:{_THINGS})|(?:{_THINGS}))(?!\w* (per|a|pro|par) )", text, re.IGNORECASE
    ):
        return f"{_NUMBER}{found[2]}"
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
