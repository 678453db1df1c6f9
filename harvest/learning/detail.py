"""The rules of [detail]: whether a list's rows are only teasers, and what finds the rest on a hit's own page."""

import re

from harvest.extract.content import main_html
from harvest.extract.text import plain_text
from harvest.extract.urls import authority_of
from harvest.items import Hit
from harvest.learning.draft import Draft
from harvest.learning.elements import Element, text_of, visible
from harvest.learning.features import mean, width
from harvest.learning.likelihood import squeezed
from harvest.learning.selectors import best_selector, query, select, selectors
from harvest.learning.trials import Trials
from harvest.listings.page import ResultPage
from harvest.listings.requests import PageRequest
from harvest.recognise.barriers import BarrierKind

_CUT_SHORT = re.compile(r"(\.\.\.|…)\W*(\w+\W*){0,3}$|(read more|continue reading)\W*$", re.IGNORECASE)
_FILE = re.compile(r"\.(?!html?$|php$|aspx?$|jsp$|shtml$)[a-z]\w{1,3}$", re.IGNORECASE)
_MAX_TEASER = 400
_MIN_ARTICLE = 400  # characters that no other hit's page has


async def detail_rules(hits: list[Hit], trials: Trials, page: ResultPage, *, is_search: bool) -> dict[str, str]:
    """Empty unless the pages of two hits both say much more than their rows."""
    own = [hit for hit in hits if hit["url"] and authority_of(hit["url"]) == authority_of(page.url)]
    sample = [hit for hit in own if not _FILE.search(re.split("[?#]", hit["url"])[0])][-2:]
    if len(sample) < 2 or not _are_teasers(hits, is_search=is_search):
        return {}
    pages = await _pages_of(sample, trials)
    if not pages:
        return {}
    one, other = (set(re.split(r"(?<=[.!?])\s|。", plain_text(main_html(each.text, each.url)))) for each in pages)
    for hit, sentences in zip(sample, (one - other, other - one), strict=True):
        # Menus and tables of figures have no full stops, so they come out as one long sentence.
        length = sum(width(sentence) for sentence in sentences if len(sentence) < _MAX_TEASER)
        if length < max(_MIN_ARTICLE, 2 * width(hit.get("description") or "")):
            return {}
    return {"content": "auto"}


def _are_teasers(hits: list[Hit], *, is_search: bool) -> bool:
    texts = [hit.get("description") or "" for hit in hits]
    if is_search:
        # A search engine's excerpt is what its user wants to see, and it starts in the middle of the text.
        return mean(bool(_CUT_SHORT.search(text)) and not text.startswith(("...", "…")) for text in texts) > 0.8
    return mean(len(text) < _MAX_TEASER or bool(_CUT_SHORT.search(text[-60:])) for text in texts) > 0.5


async def _pages_of(hits: list[Hit], trials: Trials) -> list[ResultPage]:
    """All of them, or none."""
    pages = []
    for hit in hits:
        page = await trials.page_if_any(PageRequest(hit["url"].partition("#")[0]))
        if not page or page.is_json or page.barrier(hit["url"]) is BarrierKind.LOGIN:
            return []
        pages.append(page)
    return pages


async def mended_detail(draft: Draft, known: list[Hit], trials: Trials) -> tuple[dict[str, str], list[str]]:
    """The section with new selectors for those that find nothing on two known hits' pages, and the fields without."""
    rules, lost = dict(draft.detail), []
    selected = {key: found for key in rules if (found := re.fullmatch(r"(.+)_(css|xpath)", key.lower()))}
    sample = [hit for hit in known if hit["url"]][:2]
    pages = await _pages_of(sample, trials) if selected else []
    for key, (field, language) in ((key, found.groups()) for key, found in selected.items() if pages):
        values = [plain_text(str(hit.get(field) or "")) for hit in sample]
        if not all(values) or any(query(language, rules[key].strip()).find_in_page(page) for page in pages):
            continue
        if css := _selector_for(values, pages):
            rules = _renamed(rules, key, f"{field}_css", css)
        elif field == "content" and "content" not in rules:
            rules = _renamed(rules, key, "content", "auto")
        else:
            lost.append(field)
    return rules, lost


def _renamed(rules: dict[str, str], old: str, new: str, value: str) -> dict[str, str]:
    return dict((new, value) if key == old else (key, each) for key, each in rules.items())


def _selector_for(values: list[str], pages: list[ResultPage]) -> str | None:
    """CSS whose first match on each page has that page's value."""
    roots = [page.selector.root for page in pages]

    def has(element: Element, value: str) -> bool:
        # A date was stored in ISO form, as the markup has it for machines.
        is_date = re.match(r"\d{4}-\d\d-\d\d", value) and element.get("datetime", "")[:10] == value[:10]
        return bool(is_date) or squeezed(text_of(element)) == squeezed(value)

    def error(css: str) -> float:
        firsts = zip((select(css, root)[:1] for root in roots), values, strict=True)
        return sum(not first or not has(first[0], value) for first, value in firsts)

    for element in [each for each in visible(roots[0]) if has(each, values[0])][:3]:
        if css := best_selector(selectors([element]), error):
            return f"{css}::attr(datetime)" if "datetime" in element.attrib else css
    return None
