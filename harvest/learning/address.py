"""A pasted URL as [options]: where the query goes, and what else is sent."""

import re
from collections import Counter
from collections.abc import Callable
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from harvest.arguments import names_of
from harvest.extract.markup import one_line
from harvest.extract.urls import join, normalise
from harvest.learning.draft import Draft, comment
from harvest.listings.options import SearchOptions
from harvest.listings.page import ResultPage

_PAGE_PARAMETER = re.compile(
    r"page[_-]?(n|no|num|number|index)?|paged|pg|start(_?index|_?at)?|offset|ofs|skip", re.IGNORECASE
)
_SIZE_PARAMETER = re.compile("size|limit|per|count|num|rows|max|year", re.IGNORECASE)
_PAGE_SIZES = range(5, 101)
_PLAIN_NAME = re.compile(r"[A-Za-z][\w.-]*", re.ASCII)
_TAKEN_NAMES = names_of(SearchOptions) | {"maximum_to_retrieve"}


def first_page(url: str, query: str) -> str:
    """The URL without the page number at which it happened to be copied."""
    address, _, form = (normalise(url) or url).partition("?")
    address = re.sub(r"(?<=/)page/\d{1,3}/?$", "", address)

    def is_page_number(pair: str) -> bool:
        name, _, value = pair.partition("=")
        return bool(_PAGE_PARAMETER.fullmatch(name)) and value.isdecimal() and len(value) < 4 and value != query

    return _without(address, form, is_page_number)


def _without(address: str, form: str, is_unwanted: Callable[[str], bool]) -> str:
    """The other parameters stay as they were typed, with their & or ; between them."""
    rest = "".join(pair for pair in re.findall("[&;]?[^&;]+", form) if not is_unwanted(pair.lstrip("&;")))
    return f"{address}?{rest.lstrip('&;')}" if rest else address


def without_own_page_number(url: str, page: ResultPage) -> str:
    """For a page number of any name: the parameter in which a link labelled with a number differs from the URL."""
    address, _, form = url.partition("?")
    own = dict(parse_qsl(form))
    for link in () if page.is_json else page.selector.xpath("//a[@href][number(.) > 0 or @rel='next' or @rel='prev']"):
        other = dict(parse_qsl(urlsplit(join(page.base, link.attrib["href"])).query))
        name, *more = [name for name in own if other.get(name, own[name]) != own[name]] or [""]
        if more or not name or _SIZE_PARAMETER.search(name):
            continue
        are_numbers = re.fullmatch(r"\d{1,3} \d{1,9}", f"{own[name]} {other[name]}")
        if are_numbers and _is_pager(int(own[name]), int(other[name]), link.xpath("normalize-space()").get("")):
            return _without(address, form, f"{name}={own[name]}".__eq__)
    return url


def _is_pager(own: int, other: int, label: str) -> bool:
    """Whether a link from one number to the other turns the page. A filter, such as "last 7 days", has numbers too."""
    if not re.fullmatch(r"\d{1,6}", label):
        return True
    before = int(label) - 1
    if other in {before, before + 1}:
        return abs(own - other) == 1
    step = other // before if before else 0
    return step in _PAGE_SIZES and other % step in {0, 1} and own % step == other % step


def read_address(url: str, query: str, encoding: str) -> Draft | None:
    """None if the query is not in the URL."""
    address, _, form = url.partition("?")
    if not query:
        return Draft({"search_url": url})
    for tried in dict.fromkeys((encoding, "utf-8")):
        if options := _find_query(address, form, query, tried):
            return Draft(options | ({} if tried == "utf-8" else {"search_encoding": tried}))
    return None


def _find_query(address: str, form: str, query: str, encoding: str) -> dict[str, str] | None:
    pairs = parse_qsl(form, keep_blank_values=True, encoding=encoding)
    words = re.compile("[ +]+".join(map(re.escape, query.split())), re.IGNORECASE)
    if re.search(r";[\w.-]+=", form):
        # Parameters that are separated by semicolons would be escaped as part of a value.
        template = re.sub(
            "(?<==)[^&;]+", lambda value: "{query}" if words.fullmatch(unquote(value[0], encoding)) else value[0], form
        )
        if template != form:
            return {"search_url": f"{address}?{template}"}
    if exact := [name for name, value in pairs if words.fullmatch(one_line(value))]:
        # Some forms repeat the query in a hidden field, to notice when it changes.
        fixed = [(name, value) for name, value in pairs if name not in exact]
        return place_query(address, min(exact, key=len), fixed, encoding)

    def with_placeholder(text: str, safe: str) -> str:
        pieces = re.split(rf"(?<![^\W_]){words.pattern}(?![^\W_])", text, flags=re.IGNORECASE)
        return "{query}".join(quote(piece, safe, encoding, "replace") for piece in pieces)

    template = "&".join(
        f"{with_placeholder(name, '[]')}{'=' * bool(value)}{with_placeholder(value, ':')}" for name, value in pairs
    )
    if "{query}" in template:
        return {"search_url": f"{address}?{template}"}
    parts = urlsplit(address)
    path = "/".join(with_placeholder(unquote(part, encoding), ":,;=") for part in parts.path.split("/"))
    before, found, after = path.rpartition("{query}")
    if not found:
        return None
    path = f"{before.replace('{query}', quote(query))}{found}{after}"
    return {"search_url": f"{parts.scheme}://{parts.netloc}{path}"} | _fixed_options(pairs, encoding)


def place_query(address: str, name: str, fixed: list[tuple[str, str]], encoding: str) -> dict[str, str]:
    """The options for a search whose query goes into the named parameter."""
    # In a config, ${NAME} would send the site a variable of the user's environment.
    options = {"search_url": address.replace("${", "$%7B"), "search_prefix": f"{quote(name, '[]')}="}
    return options | _fixed_options(fixed, encoding)


def _fixed_options(pairs: list[tuple[str, str]], encoding: str) -> dict[str, str]:
    counts = Counter(name for name, _ in pairs)

    def fits_a_line(name: str, value: str) -> bool:
        is_free = name.lower() not in _TAKEN_NAMES and not name.lower().startswith("search_") and counts[name] == 1
        return (
            is_free
            and bool(_PLAIN_NAME.fullmatch(name))
            and value == one_line(value)
            and not re.search(r"^<<|\$\{", value)
        )

    lines = {name: value for name, value in pairs if fits_a_line(name, value)}
    rest = urlencode([pair for pair in pairs if pair[0] not in lines], encoding=encoding, errors="replace")
    return comment("Sent with every search") | lines | ({"options": rest} if rest else {}) if pairs else {}
