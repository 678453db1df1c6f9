"""Where in a row its date stands."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from harvest.learning.columns import Column, Grid, value_of
from harvest.learning.date_styles import DateRule, date_rule
from harvest.learning.draft import Draft
from harvest.learning.elements import children, own_text, text_of
from harvest.learning.features import Features, mean
from harvest.learning.likelihood import weighted
from harvest.learning.selectors import as_xpath, select

# Set by hand, and checked by benchmarks/learn.py
_WEIGHTS = {"in_every_row": 8.0, "complete": 3.0, "for_machines": 2.0, "named_date": 1.0, "of_a_change": -1.5}
_WEIGHTS |= {"length": -3.0, "needs_pattern": -0.5, "all_the_same": -2.5, "of_a_group": -1.5}
_ATTRIBUTES = ("datetime", "content", "title", "data-date", "data-time")
_MAX_TEXT = 200  # A date within a longer text is something that the text speaks of.
_MAX_PART = 12
_HEADING_BEFORE = "preceding-sibling::*[self::h2 or self::h3 or self::h4][1]"
_ABOVE_THE_ROW = ("preceding-sibling::dt[1]", _HEADING_BEFORE, f"../{_HEADING_BEFORE}")


@dataclass
class _Place:
    texts: list[str]
    rule: Callable[[DateRule], dict[str, str]]  # empty if no selector fits
    names: str = ""
    attribute: str = ""
    is_shared: bool = False  # by a group of rows


def date_choices(table: Grid, title: Column, language: str) -> Iterator[Draft]:
    """The best first."""
    found = [
        (place, rule)
        for place in _places(table, title)
        if place.texts and mean(map(len, place.texts)) < _MAX_TEXT and (rule := date_rule(place.texts, language))
    ]
    for place, rule in sorted(
        found, key=lambda each: -weighted(_features(each[0], each[1], len(table.rows)), _WEIGHTS)
    ):
        if len(place.texts) * rule.share > len(table.rows) / 2 and (selector := place.rule(rule)):
            yield Draft(rule.options, hit=selector | ({"date_re": rule.pattern} if rule.pattern else {}))


def _features(place: _Place, rule: DateRule, rows: int) -> Features:
    return {
        "in_every_row": len(place.texts) * rule.share / rows,
        "complete": rule.is_complete,
        "for_machines": place.attribute in {"datetime", "content"},
        "named_date": bool(re.search("date|time|publish|posted", place.names)),
        "of_a_change": bool(re.search("updat|modif|edit", place.names)) and "publish" not in place.names,
        "length": mean(map(len, place.texts)) / _MAX_TEXT,
        "of_a_group": place.is_shared,
        "needs_pattern": bool(rule.pattern),
        "all_the_same": rows > 2 and len(set(map(rule.cut, place.texts))) == 1,
    }


def _places(table: Grid, title: Column) -> Iterator[_Place]:
    def by_css(column: Column, rule: DateRule) -> dict[str, str]:
        return {"date_css": css} if (css := table.selector(column, rule.cut)) else {}

    for column in [*table.with_attribute(*_ATTRIBUTES), *table.columns]:
        # A date in the title is part of what it says.
        if column.attribute in {"datetime", "content"} or not _repeats(column, title):
            yield _Place(column.texts, partial(by_css, column), column.names, column.attribute)
        if not column.attribute:
            yield from _in_parts(table, column)
    rows = table.rows
    outside = {
        "text()": [own_text(row) for row in rows if row.tag != "a"],
        "following-sibling::text()[1]": [" ".join((row.tail or "").split()) for row in rows],
        "following-sibling::*[1]": [value_of(each) for each in table.following],
    }
    for path, texts in outside.items():
        yield _Place(list(filter(None, texts)), partial(_by_xpath, path))
    for path in _ABOVE_THE_ROW:
        texts = [value_of(each) for row in rows for each in select(path, row, "xpath")]
        # One heading above all rows is that of the page.
        if len(set(texts)) > 1:
            yield _Place(texts, partial(_by_xpath, path), is_shared=True)


def _by_xpath(path: str, _: DateRule) -> dict[str, str]:
    return {"date_xpath": path}


def _repeats(column: Column, title: Column) -> bool:
    """Whether the column has no figures but those of the title."""
    rests = (text.replace(title.values.get(row, ""), "") for row, text in column.values.items())
    return mean(bool(re.search(r"\d", rest)) for rest in rests) < 0.3


def _in_parts(table: Grid, column: Column) -> Iterator[_Place]:
    """Day, month and year in an element each, whose texts would run together."""
    parts = [[text_of(child) for child in children(cell)[:3]] for cell in column.cells.values()]
    count = min(map(len, parts))
    if count < 2 or any(len(text) > _MAX_PART for texts in parts for text in texts[:count]):
        return

    def joined(_: DateRule) -> dict[str, str]:
        css = table.selector(column)
        if not css or ", " in css:
            return {}
        steps = (f"{as_xpath(css, column.first)}/*[{number + 1}]" for number in range(count))
        return {"date_xpath": "concat({})".format(', " ", '.join(re.sub("^//", ".//", step) for step in steps))}

    texts = [" ".join(texts[:count]) for texts in parts]
    if texts != column.texts:
        yield _Place(texts, joined, column.names)
