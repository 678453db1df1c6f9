"""What tells a page's main list from its menus, sidebars and sliders. weights.json says what each counts for."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import islice
from urllib.parse import urlsplit

from harvest.extract.urls import authority_of
from harvest.learning.candidates import ITEM_NAME, Listing
from harvest.learning.elements import HEADINGS, Element, kind_of, names_of
from harvest.learning.layout import Layout, Region
from harvest.learning.pagers import pager_links

Features = dict[str, float]

_SAMPLE = 24  # rows, which are enough to tell what a list is like
_MAX_ROW = 20_000  # characters; a longer one is a part of the layout
_PAGER_REACH = 200  # characters of text between a list and its pager

TITLE_NAME = re.compile("title|subject|headline|heading|name")
_MICROFORMAT = re.compile(r"\b(hentry|h-entry|h-event|h-product|hproduct|vevent)\b")
_DATE = re.compile(r"(?<!\d)(19|20)\d\d(?!\d)|\d:\d\d|\d[./-]\d\d?[./-]\d| ago\b")
_PRICE = re.compile(r"[$€£¥₽] ?\d|\d[.,]\d\d(?![\d.])")
_TAXONOMY = re.compile(r"(?i)[/?&](tags?|categor\w+|author|users?|members?|profile|share\w*)\b|/\d{4}/\d\d/?$")


def mean(values: Iterable[float]) -> float:
    numbers = list(values)
    return sum(numbers) / len(numbers) if numbers else 0


def width(text: str) -> int:
    """The length, with a Chinese, Japanese or Korean character counted as the three letters that it is worth."""
    return len(text) if text.isascii() else len(text) + 2 * sum(letter >= "\u2e80" for letter in text)


def _scale(value: float, limit: float) -> float:
    """From 0 to 1 at the limit, with small differences counting for more among small values."""
    return math.log1p(min(value, limit)) / math.log1p(limit)


class FeatureReader:
    """Every feature lies between 0 and 1."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    def read(self, listing: Listing) -> Features:
        listing.features = listing.features or self._read(listing)
        return listing.features

    def _read(self, listing: Listing) -> Features:
        step = max(1, len(listing.rows) // _SAMPLE)
        sample = Listing(listing.rows[::step], listing.links[::step], listing.urls[::step], listing.completeness)
        return (
            self._size(listing) | self._titles(sample) | self._urls(sample) | self._rows(sample) | self._place(sample)
        )

    def _size(self, listing: Listing) -> Features:
        layout, count = self._layout, len(set(listing.urls))
        start, end = layout.start[listing.rows[0]], layout.end[listing.rows[-1]]
        lengths = sorted(map(layout.length, listing.rows))
        gaps = [max(start - at, at - end) for at in self._pager_offsets if not start < at < end]
        return {
            "rows": _scale(count, 40),
            "few_rows": 1 / count,
            "share_of_text": math.sqrt(min(1, lengths[len(lengths) // 2] * count / layout.size)),
            "uneven_rows": 1 - (lengths[len(lengths) // 2] + 1) / (lengths[-1] + 1),
            "contiguous": (sum(lengths) + 1) / (end - start + 1),
            "complete": listing.completeness,
            "beside_pager": math.exp(-min(gaps) / _PAGER_REACH) if gaps else 0,
            "far_from_pager": float(bool(gaps) and min(gaps) > 3 * _PAGER_REACH),
            "at_page_end": float(start > 0.8 * layout.size),
        }

    @cached_property
    def _pager_offsets(self) -> list[int]:
        return [self._layout.start[link] for link in pager_links(self._layout)]

    def _titles(self, sample: Listing) -> Features:
        texts = [self._layout.text(link) for link in sample.links]
        around = [
            [link, *islice(link.iterancestors(), 2), *islice(link.iterdescendants("*"), 8)] for link in sample.links
        ]
        return {
            "title_length": mean(_scale(width(text), 60) for text in texts),
            "distinct_titles": len(set(texts)) / len(texts),
            "title_is_figures": mean(sum(map(str.isalpha, text)) < 3 * sum(map(str.isdigit, text)) for text in texts),
            "title_in_heading": mean(any(each.tag in HEADINGS for each in near) for near in around),
            "title_is_named": mean(any(TITLE_NAME.search(names_of(each)) for each in near) for near in around),
        }

    def _urls(self, sample: Listing) -> Features:
        own = urlsplit(self._layout.page.url)
        parts = [urlsplit(url) for url in sample.urls]
        forms = Counter((each.netloc, each.path.count("/"), re.sub("=[^&]*", "", each.query)) for each in parts)
        links = self._layout.links
        return {
            "distinct_urls": len({url.partition("#")[0] for url in sample.urls}) / len(parts),
            "urls_alike": max(forms.values()) / len(parts),
            "other_site": mean(authority_of(url) != own.netloc for url in sample.urls),
            "url_has_fragment": mean(bool(each.fragment) for each in parts),
            "url_of_tag_or_user": mean(bool(_TAXONOMY.search(url)) for url in sample.urls),
            "linked_twice": mean(
                sum(links.get(each) == url for each in islice(row.iter("a"), 30)) > 1
                for row, url in zip(sample.rows, sample.urls, strict=True)
            ),
            "first_link_of_row": mean(
                next(links[each] for each in row.iter("a") if each in links) == url
                for row, url in zip(sample.rows, sample.urls, strict=True)
            ),
        }

    def _rows(self, sample: Listing) -> Features:
        layout, rows = self._layout, sample.rows
        texts = [layout.text(row)[:1000] if layout.length(row) < _MAX_ROW else "" for row in rows]
        inner = [[each for each in islice(row.iter("a"), 50) if each in layout.start] for row in rows]
        unlinked = [layout.length(row) - sum(map(layout.length, links)) for row, links in zip(rows, inner, strict=True)]
        return {
            "unlinked_text": mean(_scale(max(length, 0), 200) for length in unlinked),
            "many_links": mean(len(links) > 20 for links in inner),
            "has_date": mean(bool(_DATE.search(text)) for text in texts),
            "has_price": mean(bool(_PRICE.search(text)) for text in texts),
            "has_picture": mean(row.find(".//img") is not None for row in rows),
            "rows_alike": max(Counter(map(_outline, rows)).values()) / len(rows),
            "named_as_item": mean(row.tag == "article" or bool(ITEM_NAME.search(names_of(row))) for row in rows),
            "microformat": mean("itemscope" in row.attrib or bool(_MICROFORMAT.search(names_of(row))) for row in rows),
            "in_running_text": mean(row.tag == "a" and row.getparent().tag in {"p", "span"} for row in rows),
        }

    def _place(self, sample: Listing) -> Features:
        regions = [self._layout.region(row) for row in sample.rows]
        return {f"in_{str(each.name).lower()}": mean(each in region for region in regions) for each in Region}


def _outline(row: Element) -> tuple[object, ...]:
    return kind_of(row.getparent()), *(child.tag for child in row[:2])
