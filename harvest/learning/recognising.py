"""Finding yesterday's hits in a page of a new layout, and the rules that might read their fields there."""

import re
from collections.abc import Iterator
from typing import Any, Protocol

from harvest.items import Hit
from harvest.learning import json_answers
from harvest.learning.candidates import Listing, find_listings
from harvest.learning.columns import Grid
from harvest.learning.date_fields import date_choices
from harvest.learning.draft import Draft
from harvest.learning.elements import Element
from harvest.learning.fields import hit_rules
from harvest.learning.guesses import Guesses, for_html, for_json
from harvest.learning.layout import Layout, Region
from harvest.learning.leads import with_lead_story
from harvest.learning.likelihood import Hints, rank, squeezed
from harvest.learning.rows import TOLERANCE
from harvest.learning.selectors import select
from harvest.listings.page import ResultPage

_MIN_KNOWN = 2  # rows of a list
_MIN_KNOWN_SHARE = 0.1
_CHOICES = 4  # rules tried for a field
_ATTRIBUTES = ("href", "src", "title", "alt", "content", "datetime", "value")


class KnownList(Protocol):
    """The list that holds yesterday's hits."""

    known: list[Hit]  # those of them that it holds
    size: int
    is_main: bool  # False if it may be a sidebar's selection
    is_aside: bool  # it lies in a menu or a sidebar
    rules: Draft  # those that learning would write, with the old row rule if that still fits

    def rules_for(self, field: str, values: list[str]) -> Iterator[Draft]:
        """Rules that may give those values, the likeliest first."""

    def guesses(self, draft: Draft, empty: ResultPage | None, query: str) -> Guesses: ...


def find_known_list(page: ResultPage, known: list[Hit], row_rule: dict[str, str]) -> KnownList | None:
    if page.is_json:
        lists = [_JsonList(page, rows, known) for rows in json_answers.lists_in(page.data)]
        best = max(lists, key=lambda each: len(each.known), default=None)
        return best if best and _is_enough(len(best.known), best.size, known) else None
    layout = Layout(page)
    by_sign = {sign: hit for hit in known for sign in (hit["url"], squeezed(hit["title"] or "")) if sign}
    listings = find_listings(layout, min_rows=min(_MIN_KNOWN, len(known)))
    held = {each: _held(each, layout, by_sign) for each in listings}
    counts = {each: len(hits) for each, hits in held.items() if _is_enough(len(hits), len(each.rows), known)}
    evidence = {
        each: {"known_hits": count / max(counts.values()), "known_rows": count / len(each.rows)}
        | {"known_urls": len(by_sign.keys() & each.urls) / count}
        for each, count in counts.items()
    }
    for choice in rank(layout, Hints(), list(counts), evidence)[:2]:
        if rules := _rules(choice.listing, layout, row_rule):
            return _HtmlList(layout, *rules, held[choice.listing], _is_likely(choice.listing, layout, listings))
    return None


def _is_enough(found: int, rows: int, known: list[Hit]) -> bool:
    return found >= min(len(known), max(_MIN_KNOWN, _MIN_KNOWN_SHARE * rows))


def _held(listing: Listing, layout: Layout, by_sign: dict[str, Hit]) -> list[Hit]:
    pairs = zip(listing.urls, listing.links, strict=True)
    hits = (by_sign.get(url) or by_sign.get(squeezed(layout.text(link))) for url, link in pairs)
    return list({hit.id: hit for hit in hits if hit}.values())


def _is_likely(listing: Listing, layout: Layout, listings: list[Listing]) -> bool:
    """Whether it would be chosen without any knowledge of yesterday."""
    choices = rank(layout, Hints(), listings)
    return any(each.probability > 0.2 and each.listing.overlap({*listing.urls}) > 0.5 for each in choices)


def _rules(listing: Listing, layout: Layout, row_rule: dict[str, str]) -> tuple[Listing, Draft] | None:
    for key, expression in row_rule.items():
        language = key.rpartition("_")[2].lower()
        own = language != "json" and _in_rows(listing, select(expression.strip(), layout.root, language), layout)
        if own and (rules := hit_rules(own, layout, None)):
            return own, Draft(rules.options, hit=row_rule | dict(list(rules.hit.items())[1:]))
    rules = hit_rules(listing, layout, None)
    return (listing, with_lead_story(rules, listing, layout)) if rules else None


def _in_rows(listing: Listing, rows: list[Any], layout: Layout) -> Listing | None:
    """The listing with those rows, if each of its links has one to itself, and few other rows hold links."""
    found = {row for row in rows if row in layout.start}
    own: list[Element] = [
        next((each for each in (a, *a.iterancestors()) if each in found), None) for a in listing.links
    ]
    strays = [row for row in found - {*own} if any(link in layout.links for link in row.iter("a"))]
    if None in own or len(set(own)) < len(own) or len(strays) > max(1, TOLERANCE * len(own)):
        return None
    # A row rule that now finds only the link's heading would lose the other fields.
    is_whole = sum(map(layout.length, own)) >= 0.5 * sum(map(layout.length, listing.rows))
    return Listing(own, listing.links, listing.urls, listing.completeness) if is_whole else None


def _likeness(texts: list[str], values: list[str]) -> float:
    """How many of the values the texts have. One that is only part of a text counts for less."""
    own = set(map(squeezed, texts))
    return sum(
        1 if value in own else 0.5 * any(value in text or (len(text) > 5 and value.endswith(text)) for text in own)
        for value in map(squeezed, values[:50])
    )


class _HtmlList:
    def __init__(self, layout: Layout, listing: Listing, rules: Draft, known: list[Hit], is_likely: bool) -> None:
        self._layout, self._listing, self._table = layout, listing, Grid(listing)
        self.rules, self.known, self.size = rules, known, len(listing.rows)
        self.is_aside = bool(layout.region(listing.rows[0]) & (Region.MENU | Region.SIDEBAR))
        self.is_main = is_likely and not self.is_aside

    def rules_for(self, field: str, values: list[str]) -> Iterator[Draft]:
        table = self._table
        if field == "url":
            # A link that gained a parameter is the same hit without it.
            for pattern in ("^[^?#]*", "^[^#]*", "^(.*)[?&]"):
                yield Draft(hit={"url_css": self.rules.hit["url_css"], "url_re": pattern})
        elif field == "raw":
            yield Draft(hit={"raw_xpath": "."})
        elif all(re.match(r"\d{4}-\d\d-\d\d", value) for value in values):
            for rule in list(date_choices(table, table.links, self._layout.page.language))[:_CHOICES]:
                yield Draft(
                    rule.options, hit={field + key.removeprefix("date"): each for key, each in rule.hit.items()}
                )
        own_data = {name for row in table.rows for each in row.iter("*") for name in each.attrib if name[:5] == "data-"}
        columns = [table.links, *table.columns, table.whole, *table.with_attribute(*_ATTRIBUTES, *sorted(own_data))]
        scores = {column: _likeness(column.texts, values) for column in columns}
        for column in sorted(filter(scores.get, scores), key=lambda each: -scores[each])[:_CHOICES]:
            if css := table.selector(column):
                yield Draft(hit={f"{field}_css": css})

    def guesses(self, draft: Draft, empty: ResultPage | None, query: str) -> Guesses:
        return for_html(self._layout, empty, self._listing, draft)


class _JsonList:
    is_main, is_aside = True, False

    def __init__(self, page: ResultPage, rows: json_answers.Rows, known: list[Hit]) -> None:
        self._page, self._rows, self._columns = page, rows, json_answers.columns_of(rows, sample=None)
        texts = {squeezed(text) for column in self._columns.values() for text in column}
        self.known = [hit for hit in known if {squeezed(hit[name] or "") for name in ("url", "title")} & texts]
        self.size = len(rows.objects)
        self.rules = json_answers.hit_rules(rows, "")

    def rules_for(self, field: str, values: list[str]) -> Iterator[Draft]:
        scores = {key: _likeness(texts, values) for key, texts in self._columns.items()}
        for key in sorted((key for key in scores if scores[key]), key=lambda each: -scores[each])[:_CHOICES]:
            yield Draft(hit={f"{field}_json": json_answers.written(key)})

    def guesses(self, draft: Draft, empty: ResultPage | None, query: str) -> Guesses:
        return for_json(self._page, empty, self._rows, draft, query)
