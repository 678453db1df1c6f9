"""The selectors that a person would write for some elements: names before structure, and positions last."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice

from lxml.etree import XPathError
from parsel import Selector
from parsel.csstranslator import css2xpath

from harvest.errors import ConfigError
from harvest.learning.elements import HEADINGS, Element, is_stable, kind_of, shared_classes
from harvest.listings.rules import Query

_MAX_LEVELS = 8
_MAX_UNION = 3


@lru_cache(maxsize=2048)
def query(language: str, expression: str) -> Query:
    return Query(language, expression, expression)


def select(expression: str, scope: Element, language: str = "css") -> list[Element]:
    """As the spider would."""
    return [found.root for found in query(language, expression).find(Selector(root=scope, type="html"))]


def best_selector(candidates: Iterable[str], error: Callable[[str], float], tolerance: float = 0) -> str | None:
    """The first without error, or else the one with the least, if that is within the tolerance."""
    errors = {}
    for candidate in candidates:
        # Broken markup has tags such as <https:>, which no selector can name.
        with suppress(ConfigError, XPathError):
            if candidate not in errors:
                errors[candidate] = error(candidate)
            if not errors[candidate]:
                return candidate
    return min((each for each in errors if errors[each] <= tolerance), key=errors.__getitem__, default=None)


def named_steps(elements: Sequence[Element]) -> list[str]:
    """Selectors of one step that match all of the elements, by id, class or role."""
    first = elements[0]
    tag = first.tag if all(each.tag == first.tag for each in elements) else ""
    shared = {
        name: value
        for name in ("id", "itemprop", "data-testid", "role")
        if is_stable(value := first.get(name, "")) and all(each.get(name) == value for each in elements)
    }
    steps = [f"#{shared.pop('id')}"] if "id" in shared else []
    steps += [f"{tag}.{name}" for name in shared_classes(elements)[:3]]
    return steps + [f'{tag}[{name}="{value}"]' for name, value in shared.items()]


def selectors(elements: Sequence[Element], within: Sequence[Element] = ()) -> Iterator[str]:
    """CSS that matches all of the elements, and perhaps more. `within` are the rows, if it is for a field."""
    tag = elements[0].tag if len({each.tag for each in elements}) == 1 else "*"
    own = named_steps(elements)
    levels = list(islice(_ancestors(elements, within), _MAX_LEVELS))
    yield from own
    if within and levels and levels[0][0].tag in HEADINGS:
        yield f"{levels[0][0].tag} {tag}"
    if within or tag == "article":
        yield tag
    yield from _below_names(levels, [*own[:1], tag])
    path = [*(level[0].tag for level in reversed(levels)), *(own[:1] or [tag])]
    yield from (" > ".join(path[-length:]) for length in range(2, len(path) + 1))
    if within:
        yield from _by_position([*reversed(levels), elements], path)
    else:
        yield from _below_names([[each] for each in _common_ancestors(elements)], own[:1] or [tag])
    yield tag


def unions(elements: Sequence[Element], selector_of: Callable[[list[Element]], str | None]) -> Iterator[str]:
    """For elements of a few kinds, such as a leading row and the rest: a selector for each kind."""
    for kind in (kind_of, lambda each: kind_of(each.getparent()), lambda each: each.getparent()):
        groups = defaultdict(list)
        for element in elements:
            groups[kind(element)].append(element)
        if 1 < len(groups) <= _MAX_UNION and all(parts := [selector_of(group) for group in groups.values()]):
            yield ", ".join(dict.fromkeys(filter(None, parts)))


def _below_names(levels: list[list[Element]], steps: list[str]) -> Iterator[str]:
    for number, level in enumerate(levels):
        between = [each[0].tag for each in reversed(levels[:number])]
        for name in named_steps(level):
            for step in steps:
                yield f"{name} {step}"
                yield " > ".join([name, *between, step])


def _by_position(levels: list[Sequence[Element]], path: list[str]) -> Iterator[str]:
    yield "> " + " > ".join(path)
    places = [_placed(level) for level in levels]
    for number, place in enumerate(places):
        yield " ".join([place, *path[number + 1 :][-1:]])
    yield "> " + " > ".join(places)


def _ancestors(elements: Sequence[Element], within: Sequence[Element]) -> Iterator[list[Element]]:
    """Their parents, then their grandparents, for as long as those are alike."""
    level, rows = list(elements), set(within)
    while rows.isdisjoint(level):
        level = list(dict.fromkeys(each.getparent() for each in level))
        if any(each is None or each in rows for each in level) or len({each.tag for each in level}) > 1:
            return
        yield level


def _common_ancestors(elements: Sequence[Element]) -> list[Element]:
    last = set(elements[-1].iterancestors())
    return [each for each in elements[0].iterancestors() if each in last]


def _placed(elements: Sequence[Element]) -> str:
    tag = elements[0].tag
    places = {1 + len(list(each.itersiblings(tag, preceding=True))) for each in elements}
    if len(places) == 1:
        return f"{tag}:nth-of-type({places.pop()})"
    return f"{tag}:last-of-type" if all(next(each.itersiblings(tag), None) is None for each in elements) else tag


def literal(text: str) -> str | None:
    """The text as a string of CSS or XPath, which have no escapes in common."""
    return None if re.search(r'["\\\n\r]', text) else f'"{text}"'


def as_xpath(css: str, element: Element) -> str:
    """A selector of the element, as XPath."""
    if css == f"#{element.get('id')}":
        return f'//{element.tag}[@id="{element.get("id")}"]'
    if re.fullmatch(r"\w+\.[\w-]+", css):
        return f'//{element.tag}[has-class("{css.partition(".")[2]}")]'
    return css2xpath(css.lstrip("> ")).replace("descendant-or-self::", "./" if css.startswith(">") else "//", 1)
