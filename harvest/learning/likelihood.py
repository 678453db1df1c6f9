"""Which of a page's lists is meant, and how likely that is.

A list's score is the weighted sum of its features, and its probability is the softmax of the scores, with "no list at
all" as one more choice. benchmarks/learn.py fits the weights.
"""

import json
import math
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from urllib.parse import parse_qsl, urlsplit

from harvest.learning.candidates import Listing
from harvest.learning.declared import listed_urls
from harvest.learning.features import FeatureReader, Features, mean
from harvest.learning.layout import Layout

# Lists whose URLs overlap by this much are one answer.
SAME_LIST = 0.8
# Set by hand, as a corpus of saved pages has no second request and no user to fit them on.
_HINT_WEIGHTS = {
    "holds_query": 4.0,
    "not_on_empty_page": 4.0,
    "on_empty_page": -6.0,
    "not_on_second_page": 1.5,
    "on_second_page": -4.0,
    "leads_to_same_search": -8.0,
    "declared": 5.0,
    "known_hits": 10.0,
    "known_rows": 4.0,
    "known_urls": 4.0,
    "example_in_row": 10.0,
    "example_in_title": 6.0,
}
_MAX_CHOICES = 8
_SAMPLE = 100  # rows


@dataclass(frozen=True)
class Hints:
    """What is known besides the page itself."""

    query: str = ""
    example: str = ""
    on_empty_page: frozenset[str] | None = None  # the links of a search without results
    on_second_page: frozenset[str] | None = None
    declared: frozenset[str] = frozenset()  # the links of the page's feed


@dataclass
class Choice:
    listing: Listing
    probability: float


@cache
def fitted_weights() -> Features:
    weights: Features = json.loads(files("harvest.learning").joinpath("weights.json").read_text())
    return weights


def weighted(features: Features, weights: Features) -> float:
    return sum(weights[name] * value for name, value in features.items())


def rank(
    layout: Layout, hints: Hints, listings: list[Listing], evidence: dict[Listing, Features] | None = None
) -> list[Choice]:
    """The likeliest first. `evidence` has further features of each listing."""
    reader, hinted, weights = FeatureReader(layout), _HintReader(layout, hints), fitted_weights()
    scores = {
        listing: weighted(reader.read(listing), weights)
        + weighted(hinted.read(listing) | (evidence or {}).get(listing, {}), _HINT_WEIGHTS)
        for listing in listings
        if hinted.admits(listing)
    }
    total = math.exp(weights["no_list"]) + sum(map(math.exp, scores.values()))
    choices: list[Choice] = []
    for listing in sorted(scores, key=lambda each: -scores[each]):
        urls, probability = set(listing.urls), math.exp(scores[listing]) / total
        if same := next((each for each in choices if each.listing.overlap(urls) >= SAME_LIST), None):
            same.probability += probability
        elif len(choices) < _MAX_CHOICES:
            choices.append(Choice(listing, probability))
    return sorted(choices, key=lambda each: -each.probability)


class _HintReader:
    def __init__(self, layout: Layout, hints: Hints) -> None:
        self._layout = layout
        self._hints = hints
        self._example = squeezed(hints.example)
        self._stems = [word[:5] for word in hints.query.lower().split()]
        self._declared = set(hints.declared) | listed_urls(layout.page)
        self._own = urlsplit(layout.page.url)
        self._asked = {pair for pair in _pairs(self._own.query) if pair[1].lower() == hints.query.lower() != ""}

    def admits(self, listing: Listing) -> bool:
        if self._example:
            return any(self._example in squeezed(self._layout.text(row)) for row in listing.rows)
        is_single = len(listing.rows) == 1
        if is_single and not (self._holds_query(listing) and len(listing.rows[0].findall(".//a")) <= 8):
            return False
        return not all(self._is_same_search(url) or url in (self._hints.on_empty_page or ()) for url in listing.urls)

    def read(self, listing: Listing) -> Features:
        features = {
            "holds_query": self._holds_query(listing),
            "leads_to_same_search": mean(map(self._is_same_search, listing.urls[:_SAMPLE])),
            "declared": listing.overlap(self._declared) if self._declared else 0,
        }
        if self._example:
            in_title = any(self._example in squeezed(self._layout.text(link)) for link in listing.links)
            return features | {"example_in_row": 1, "example_in_title": in_title}
        for name, links in (
            ("on_empty_page", self._hints.on_empty_page),
            ("on_second_page", self._hints.on_second_page),
        ):
            if links is not None:
                share = mean(url in links for url in listing.urls)
                features |= {name: share, f"not_{name}": 1 - share}
        return features

    def _holds_query(self, listing: Listing) -> float:
        texts = (self._layout.text(row).lower() for row in listing.rows[:_SAMPLE]) if self._stems else ()
        return mean(any(stem in text for stem in self._stems) for text in texts)

    def _is_same_search(self, url: str) -> bool:
        """It leads to this page again: with another page number, order or filter."""
        other = urlsplit(url)
        if (self._own.netloc, self._own.path) != (other.netloc, other.path):
            return False
        return other.query in {"", self._own.query} or not self._asked.isdisjoint(_pairs(other.query))


def _pairs(query: str) -> list[tuple[str, str]]:
    return parse_qsl(query.replace(";", "&"))


def squeezed(text: str) -> str:
    return "".join(text.split()).casefold()
