"""The ways in which a page might lead to the next. They are guesses, to be tried against the site."""

import re
from collections.abc import Iterator
from urllib.parse import parse_qsl, unquote, urlsplit

from harvest.extract.markup import one_line
from harvest.extract.urls import authority_of, join
from harvest.learning.draft import Draft
from harvest.learning.elements import Element, names_of, text_of
from harvest.learning.layout import Layout
from harvest.learning.selectors import best_selector, literal, named_steps, select, selectors

_NEXT = re.compile(
    r"\W*(?:\w+ )?(next|older|more|weiter|nächste|ältere|vor(wärts)?|suivante?s?|siguientes?|successiv[aoi]|avanti"
    r"|próxim[ao]|seguinte|volgende|nästa|neste|næste|seuraava|następna|další|ďalšia|következő|sonraki|berikutnya"
    r"|далее|дальше|след(ующая)?|впер[её]д|επόμενη|次へ?|次のページ|下一?[页頁]|다음)\b[\w ]{0,16}\W*|[>›→❯▶►⟩]",
    re.IGNORECASE,
)
# Some pagers mean "last" by these.
_MAYBE_NEXT = re.compile(r"»|>>")
_NEXT_NAME = re.compile(r"(?<![a-z])next|next(?![a-z])|older|load-?_?more")
_PAGE_NUMBER = re.compile(
    r"(?i)(?<![a-z])(?:pa?g[a-z_]*\d?|p|seite|start|offset|ofs|skip|from|index)[=/_-]?(\d+)(?!\d)"
)
_ADDRESS_ATTRIBUTES = ("data-url", "data-href", "data-next", "data-next-url", "data-next-page", "data-link", "hx-get")


def pager_links(layout: Layout) -> list[Element]:
    """The links that seem to lead to the second page, whichever list that continues."""
    return [
        link
        for link, url in layout.links.items()
        if "next" in link.get("rel", "").lower().split()
        or (layout.length(link) < 30 and _turns_the_page(url, layout.page.url))
        or (_label(link) == "2" and _has_sibling_number(link))
    ]


def _has_sibling_number(link: Element) -> bool:
    around = link.getparent() if len(link.getparent()) > 1 else next(link.getparent().iterancestors(), link)
    return bool(re.search(r"1\W*2", "".join(around.itertext())[:200]))


def _turns_the_page(url: str, own: str) -> bool:
    """Whether the URL is the page's own with a page number added."""
    numbers = {found[0] for found in _PAGE_NUMBER.finditer(url)} - {found[0] for found in _PAGE_NUMBER.finditer(own)}
    if not numbers or authority_of(url) != authority_of(own):
        return False
    return _words_in_path(_PAGE_NUMBER.sub("", url)) == _words_in_path(_PAGE_NUMBER.sub("", own))


def continues(url: str, own: str) -> bool:
    """Whether the URL has the page's own path, but for numbers, or names a page number."""
    theirs, ours = (_words_in_path(re.sub(r"\d+", r"/\g<0>/", unquote(urlsplit(each).path))) for each in (url, own))
    # One word beside the 2 is "page" in some language.
    words = [word for word in theirs ^ ours if not word.isdecimal()]
    return bool(_PAGE_NUMBER.search(url)) or len(words) <= ("2" in theirs - ours)


def _words_in_path(url: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", unquote(url.partition("?")[0]))) - {"index", "html", "htm", "php"}


def last_page_number(layout: Layout) -> int:
    """The highest number that the pager offers, or 0."""
    numbers = (_label(link) for link, url in layout.links.items() if _turns_the_page(url, layout.page.url))
    return max((int(number) for number in numbers if number.isdecimal() and len(number) < 7), default=0)


class PagerFinder:
    def __init__(self, layout: Layout, rows: list[Element], search_url: str) -> None:
        self._layout = layout
        self._rows = len(rows)
        self._search_url = search_url
        in_rows = {each for row in rows for each in row.iter()}
        start, end = layout.start[rows[0]], layout.end[rows[-1]]
        outside = [each for each in layout.start if each not in in_rows]
        # The nearest first: a calendar or a slider has a "next" of its own.
        self._outside = sorted(outside, key=lambda each: min(abs(layout.start[each] - at) for at in (start, end)))
        self._links = [each for each in self._outside if each in layout.links]
        self._numbers = [each for each in self._links if _label(each).isdecimal()]
        seconds = [each for each in self._numbers if _label(each) == "2"]
        self._seconds = sorted(seconds, key=lambda each: not self._is_turn(each))[:1]

    def guesses(self) -> Iterator[Draft]:
        """The likeliest and most lasting first."""
        yield from self._declared(is_own=True)
        nexts = [
            each for each in self._outside if (each in self._layout.links or _is_button(each)) and _says_next(each)
        ]
        confirmed = [each for each in self._links if self._is_second_page(each) and not _label(each).isdecimal()]
        for control in [each for each in confirmed if each in nexts]:
            yield from self._by_name_or_label(control)
        yield from self._load_more()
        for link in self._seconds:
            yield from self._by_parameter(self._layout.links[link])
        # A "next" that leads out of the list must not go before the list's own page numbers.
        astray = [each for each in nexts if self._seconds and self._leads_astray(each)]
        nexts = [each for each in nexts if each not in astray]
        for control in [*nexts, *confirmed, *(each for each in self._links if _MAYBE_NEXT.fullmatch(_label(each)))]:
            yield from self._by_name_or_label(control)
        for link in confirmed:
            yield from self._by_parameter(self._layout.links[link])
        yield from self._by_numbers()
        for link in [*self._seconds, *confirmed]:
            yield from self._by_path(self._layout.links[link])
        yield from self._declared(is_own=False)
        for control in astray:
            yield from self._by_name_or_label(control)

    def _leads_astray(self, control: Element) -> bool:
        return control in self._layout.links and not continues(self._layout.links[control], self._layout.page.url)

    def _is_turn(self, link: Element) -> bool:
        return _turns_the_page(self._layout.links[link], self._layout.page.url)

    def _is_second_page(self, link: Element) -> bool:
        url = self._layout.links[link]
        if self._seconds:
            return url == self._layout.links[self._seconds[0]]
        numbers = {int(number[:9]) for number in _PAGE_NUMBER.findall(url)}
        return self._is_turn(link) and bool(numbers & {1, 2, self._rows, self._rows + 1})

    def _declared(self, *, is_own: bool) -> Iterator[Draft]:
        """rel=next may also mean the next page of the site's menu, and then it is the last resort."""
        page = self._layout.page
        for css in ('a[rel="next"]', 'a[rel~="next"]', 'link[rel="next"]'):
            found = select(css, self._layout.root)
            if found and continues(join(page.base, found[0].get("href", "")), page.url) == is_own:
                yield Draft(search={"next_css": css})

    def _load_more(self) -> Iterator[Draft]:
        """An element that tells the page's script where more rows are."""
        for element in self._outside:
            for name in _ADDRESS_ATTRIBUTES:
                if re.match(r"https?://|[/?]|[\w.-]+[/?]", element.get(name, "")) and (
                    "next" in name or _says_next(element) or _PAGE_NUMBER.search(element.get(name))
                ):
                    step = next(iter(named_steps([element])), element.tag)
                    yield Draft(search={"next_css": f"{step}[{name}]::attr({name})"})

    def _by_name_or_label(self, control: Element) -> Iterator[Draft]:
        """By a name that says "next", or else by the label: any other name may fit "previous" too on page 2."""
        key, tag, root = "next" if control.tag == "a" else "next_button", control.tag, self._layout.root
        names = [*named_steps([control]), *(f"{step} > {tag}" for step in named_steps([control.getparent()]))]
        telling = [css for css in names if _NEXT_NAME.search(css.lower())]
        for name in ("aria-label", "title", "value", "alt"):
            if _NEXT.fullmatch(value := control.get(name, "")) and not re.search(r"\d", value) and literal(value):
                telling.append(f"{tag}[{name}={literal(value)}]")
        # A slider's buttons may have the same name.
        if css := best_selector(telling, lambda css: len({each.get("href") for each in select(css, root)}) - 1, 2):
            yield Draft(search={f"{key}_css": css})
        elif test := _label_test(control, root):
            yield Draft(search={f"{key}_xpath": f"//{tag}[{test}]"})
        elif names:
            yield Draft(search={f"{key}_css": names[0]})

    def _by_parameter(self, second: str) -> Iterator[Draft]:
        """By what tells the second page's URL from the first's."""
        before = dict(parse_qsl(urlsplit(self._layout.page.url).query))
        for name, value in parse_qsl(urlsplit(second).query):
            if re.fullmatch(r"[0-9]{1,6}", value) and value != before.get(name) and re.fullmatch(r"[\w.-]+", name):
                number = int(value)
                if number in {self._rows, self._rows + 1} and number > 2 and not re.search("(?i)size|per|limit", name):
                    yield numbered_by(name, number - self._rows, "rows")
                elif number in {1, 2}:
                    yield numbered_by(name, number - 1, 1)

    def _by_numbers(self) -> Iterator[Draft]:
        """All of the pager's links, as paging passes over those to pages that it has seen."""
        root = self._layout.root
        for second in self._seconds:
            own = {each for each in self._numbers if _distance(each, second) <= 2}

            def strays(css: str, own: set[Element] = own) -> float:
                urls = {self._layout.links[each] for each in own}
                return max(0, len({self._layout.links.get(each) for each in select(css, root)} - urls) - 3)

            css = best_selector(selectors(sorted(own, key=self._layout.start.__getitem__)), strays)
            yield Draft(search={"next_css": css} if css else {"next_xpath": "//a[number(.) > 1]"})

    def _by_path(self, second: str) -> Iterator[Draft]:
        address = second.partition("?")[0]
        is_plain = "{" not in self._search_url and "?" not in self._search_url
        if is_plain and len(re.findall(r"(?<!\d)2(?!\d)", urlsplit(address).path)) == 1:
            yield Draft({"search_url": re.sub(r"(?<!\d)2(?=\D*$)", "{page}", address)})


def _distance(one: Element, other: Element) -> int:
    """The number of levels up to an element that holds both."""
    around = set(other.iterancestors())
    return next(level for level, each in enumerate(one.iterancestors(), 1) if each in around)


def _is_button(element: Element) -> bool:
    kind = element.get("type", "submit" if element.tag == "button" else "").lower()
    is_submit = element.tag in {"input", "button"} and kind in {"submit", "image"} and "disabled" not in element.attrib
    return is_submit and ("form" in element.attrib or next(element.iterancestors("form"), None) is not None)


def _label(control: Element) -> str:
    text = one_line(control.get("value") or control.get("alt") or "") if control.tag == "input" else text_of(control)
    return text.strip("[]") if text.strip("[]").isdecimal() else text


def _says_next(control: Element) -> bool:
    parent = control.getparent()
    named = [control, *control.findall("*")[:2], *([parent] if parent is not None and len(parent) == 1 else [])]
    texts = (_label(control), control.get("aria-label", ""), control.get("title", ""), *control.xpath("img/@alt"))
    return any(_NEXT_NAME.search(names_of(each)) for each in named) or any(map(_NEXT.fullmatch, texts))


def _label_test(control: Element, root: Element) -> str | None:
    """An XPath condition that tells the control by what it shows."""
    label = _label(control)
    if control.tag == "input":
        return f"@value = {quoted}" if (quoted := literal(control.get("value", ""))) else None
    if alt := next(filter(None, map(literal, filter(None, control.xpath("img/@alt")))), None):
        return f"img/@alt = {alt}"
    words = re.split(r"\s*\d", label)[0]
    if not (words and literal(words)):
        return None
    if words == label and root.xpath("//*[normalize-space() = $label]", label=label):
        return f"normalize-space() = {literal(words)}"
    return f"contains(., {literal(max(words.split(), key=len))})"


def numbered_by(parameter: str, start: int, step: int | str) -> Draft:
    options = {"search_page_param": parameter, "search_page_start": str(start), "search_page_step": str(step)}
    return Draft({key: value for key, value in options.items() if value != "1"})
