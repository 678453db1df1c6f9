"""The ways in which a page might lead to the next. They are guesses, to be tried against the site."""

import re
from collections.abc import Iterator
from urllib.parse import parse_qsl, urlsplit

from harvest.extract.markup import one_line
from harvest.extract.urls import join
from harvest.learning.address import PAGE_PARAMETER
from harvest.learning.draft import Draft
from harvest.learning.elements import Element, first_that, literal, named_steps, names_of, selectors, text_of, visible
from harvest.learning.fields import select
from harvest.search.page import ResultPage

_NEXT = re.compile(
    r"\W*(next|older|(show |load )?more|weiter|nächste|vor(wärts)?|suivante?"
    r"|siguiente|successiv[ao]|avanti|próxim[ao]|volgende|nästa"
    r"|następna|далее|дальше|следующая|впер[её]д|次へ?|下一页|下一頁|다음)\b[\w ]{0,16}\W*|[>›→❯▶⟩]",
    re.IGNORECASE,
)
# Some pagers mean "last" by these.
_MAYBE_NEXT = re.compile(r"»|>>")
_NEXT_NAME = re.compile(r"(?<![a-z])next|next(?![a-z])")


def guess_paging(page: ResultPage, rows: list[Element], draft: Draft) -> Iterator[Draft]:
    root = page.selector.root
    in_rows = {each for row in rows for each in row.iter()}
    controls = [each for each in visible(root) if each not in in_rows and (_is_link(each) or _is_button(each))]
    for css in ('a[rel="next"]', 'a[rel~="next"]', 'link[rel="next"]'):
        if select(css, root):
            yield Draft(search={"next_css": css})
            break
    for control in controls:
        parent = control.getparent()
        hints = (control.get("aria-label", ""), control.get("title", ""), *control.xpath("img/@alt"))
        is_named = _NEXT_NAME.search(names_of(control)) or (len(parent) == 1 and _NEXT_NAME.search(names_of(parent)))
        if is_named or any(_NEXT.fullmatch(text) for text in (_label(control), *hints)):
            yield from _rule_for(control, root)
    numbers = [each for each in controls if _is_link(each) and _label(each).strip("[]").isdigit()]
    seconds = [each for each in numbers if _label(each).strip("[]") == "2"][:1]
    for second in seconds:
        yield from _numbered(join(page.base, second.get("href")), page.url, len(rows), draft)
    for control in controls:
        if _MAYBE_NEXT.fullmatch(_label(control)):
            yield from _rule_for(control, root)
    # A link that is only an icon
    own = urlsplit(page.url)
    for url in dict.fromkeys(join(page.base, each.get("href")) for each in controls if _is_link(each) and not seconds):
        if urlsplit(url).path == own.path and any(
            PAGE_PARAMETER.fullmatch(name) for name, _ in parse_qsl(urlsplit(url).query)
        ):
            yield from _numbered(url, page.url, len(rows), draft)
    if seconds:
        # Paging passes over the links to pages that it has seen.
        pager = first_that(lambda css: len(select(css, root)) <= 2 * len(numbers) + 4, selectors(seconds))
        yield Draft(search={"next_css": pager} if pager else {"next_xpath": "//a[number(.) > 1]"})


def _is_link(element: Element) -> bool:
    return element.tag == "a" and not element.get("href", "#").startswith(("#", "javascript:"))


def _is_button(element: Element) -> bool:
    kind = element.get("type", "submit" if element.tag == "button" else "").lower()
    return element.tag in {"input", "button"} and kind in {"submit", "image"} and "disabled" not in element.attrib


def _label(control: Element) -> str:
    return one_line(control.get("value") or control.get("alt") or "") if control.tag == "input" else text_of(control)


def _rule_for(control: Element, root: Element) -> Iterator[Draft]:
    """By a name that says "next", or else by the label: any other name may fit "previous" too on page 2."""
    key, tag = "next" if control.tag == "a" else "next_button", control.tag
    named = [*named_steps([control]), *(f"{step} > {tag}" for step in named_steps([control.getparent()]))]
    named = [css for css in named if _NEXT_NAME.search(css.lower())]
    for name in ("aria-label", "title", "value", "alt"):
        if _NEXT.fullmatch(value := control.get(name, "")) and not re.search(r"\d", value) and literal(value):
            named.append(f"{tag}[{name}={literal(value)}]")
    label = _label(control)
    if named:
        yield Draft(search={f"{key}_css": named[0]})
    elif tag == "input" and literal(label):
        yield Draft(search={f"{key}_css": f"input[value={literal(control.get('value', ''))}]"})
    elif alt := next(filter(literal, control.xpath("img/@alt")), None):
        yield Draft(search={f"{key}_xpath": f"//{tag}[img/@alt = {literal(alt)}]"})
    elif (words := re.split(r"\s*\d", label)[0]) and literal(words):
        is_exact = words == label and root.xpath(f"//{tag}[normalize-space() = $label]", label=label)
        test = (
            f"normalize-space() = {literal(words)}"
            if is_exact
            else f"contains(., {literal(max(words.split(), key=len))})"
        )
        yield Draft(search={f"{key}_xpath": f"//{tag}[{test}]"})


def _numbered(second: str, first: str, rows: int, draft: Draft) -> Iterator[Draft]:
    """By what tells the second page's URL from the first's."""
    before = dict(parse_qsl(urlsplit(first).query))
    for name, value in parse_qsl(urlsplit(second).query):
        if value.isascii() and value.isdigit() and value != before.get(name) and re.fullmatch(r"[\w.-]+", name):
            number = int(value)
            if number in {1, 2}:
                yield numbered_by(name, number - 1, 1)
            elif number in {rows, rows + 1}:
                yield numbered_by(name, number - rows, "rows")
    address, template = second.partition("?")[0], draft.options["search_url"]
    if "{" not in template and "?" not in template and len(re.findall(r"(?<!\d)2(?!\d)", urlsplit(address).path)) == 1:
        yield Draft({"search_url": re.sub(r"(?<!\d)2(?=\D*$)", "{page}", address)})


def numbered_by(parameter: str, start: int, step: int | str) -> Draft:
    options = {"search_page_param": parameter, "search_page_start": str(start), "search_page_step": str(step)}
    return Draft({key: value for key, value in options.items() if value != "1"})
