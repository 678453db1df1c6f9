"""Settling on a page's list, with the site's second page and its feed as further evidence."""

import io
import re
import shlex
from collections import Counter
from dataclasses import replace

from harvest.extract.urls import authority_of
from harvest.learning import markers
from harvest.learning.candidates import Listing, find_listings
from harvest.learning.declared import own_feed
from harvest.learning.elements import text_of
from harvest.learning.layout import Layout, Region
from harvest.learning.likelihood import Choice, Hints, rank
from harvest.learning.pagers import pager_links
from harvest.learning.trials import NONSENSE, Trials
from harvest.listings.identity import hit_url
from harvest.listings.page import ResultPage
from harvest.listings.requests import PageRequest
from harvest.recognise.barriers import BarrierKind, is_shell

# Probabilities of the likeliest list
SURE = 0.8  # Below this the user is warned.
_NEEDS_NO_EVIDENCE = 0.98
_LEAST_IF_SUSPECT = 0.3  # in a menu, or on what seems a login page
_LEAST = 0.002

_SHARE_OF_A_SHORT_PAGE = 0.25
_ALTERNATIVES = 3


async def choose(layout: Layout, hints: Hints, trials: Trials) -> list[Choice]:
    """The likeliest first, or nothing if the page seems to have no list."""
    listings = find_listings(layout, min_rows=1 if hints.query or hints.example else 2)
    choices = rank(layout, hints, listings)
    for gather in (_with_second_page, _with_feed):
        if choices and choices[0].probability < _NEEDS_NO_EVIDENCE and not hints.example:
            known, hints = hints, await gather(hints, layout, trials)
            choices = choices if hints == known else rank(layout, hints, listings)
    if choices and not hints.example:
        return choices if choices[0].probability >= _least_probability(choices[0].listing, layout) else []
    return choices


def _least_probability(listing: Listing, layout: Layout) -> float:
    """Below this, no config is written."""
    if Region.MENU in layout.region(listing.rows[0]) or markers.barrier(layout.page):
        return _LEAST_IF_SUSPECT
    # A short list of bare links scores low, but on a short page it is all there is.
    return 0 if layout.share(listing.rows) > _SHARE_OF_A_SHORT_PAGE else _LEAST


async def _with_second_page(hints: Hints, layout: Layout, trials: Trials) -> Hints:
    """Menus and sidebars are the same there."""
    urls = Counter(layout.links[link] for link in pager_links(layout))
    url = min(urls, key=lambda url: (not re.search(r"(?<!\d)2(?!\d)", url), -urls[url]), default=None)
    second = await _from_own_site(url, layout, trials)
    links = second.links if second else frozenset()
    return replace(hints, on_second_page=links) if links - {*layout.links.values()} else hints


async def _with_feed(hints: Hints, layout: Layout, trials: Trials) -> Hints:
    feed = None if hints.query else await _from_own_site(own_feed(layout.page), layout, trials)
    if not feed:
        return hints
    import feedparser

    entries = feedparser.parse(io.BytesIO(feed.text.encode(errors="replace"))).entries
    urls = (hit_url(feed.url, entry.get("link", "")) for entry in entries)
    return replace(hints, declared=frozenset(filter(None, urls)))


async def _from_own_site(url: str | None, layout: Layout, trials: Trials) -> ResultPage | None:
    is_own = url and authority_of(url) == authority_of(layout.page.url)
    return await trials.page_if_any(PageRequest(url.partition("#")[0])) if url and is_own else None


def doubts(chosen: Choice, choices: list[Choice], layout: Layout) -> list[str]:
    """What to tell the user, if it may be the wrong list."""
    if chosen.probability >= SURE:
        return []
    named = [chosen.listing]
    lines: list[str] = []
    for listing in (each.listing for each in choices if each is not chosen):
        is_menu = Region.MENU in layout.region(listing.rows[0])
        if len(lines) < _ALTERNATIVES and not is_menu and (example := _example(listing, named, layout)):
            named.append(listing)
            lines.append(f"  --example {shlex.quote(example)}  ({len(listing.rows)} rows)")
    advice = "For another list, learn again with --force and one of:" if lines else "The page may have no list."
    return [f"Unsure that this is the list you mean. Check the hits. {advice}", *lines]


def _example(listing: Listing, others: list[Listing], layout: Layout) -> str:
    """A title that is in this list and in none of the others."""
    taken = " ".join(layout.text(row) for each in others for row in each.rows)
    texts = (layout.text(link) or layout.text(row) for row, link in zip(listing.rows[:50], listing.links, strict=False))
    return next((text[:60] for text in texts if len(text) > 2 and text[:60] not in taken and text[0] != "-"), "")


def why_no_list(page: ResultPage, empty: ResultPage | None, hints: Hints, *, is_rendered: bool) -> str:
    def words(each: ResultPage) -> set[str]:
        return set(re.findall(r"\w+", text_of(each.selector.root).lower())) - {NONSENSE, *hints.query.lower().split()}

    reason = f"{page.url} shows no list of results" + f" with {hints.example!r}" * bool(hints.example)
    if page.unanswered:
        return f"{reason}; its scripts asked in vain for {page.unanswered}"
    if barrier := markers.barrier(page):
        return f"{reason}. It seems to be {barrier}" + ": lend a [login] with --config" * (barrier is BarrierKind.LOGIN)
    is_same = empty and not empty.is_json and words(page) == words(empty)
    says_none = empty and not page.selector.css("noscript") and markers.says_none(text_of(page.selector.root))
    if not is_rendered and page.selector.css("script") and (is_same or not empty) and not says_none:
        if is_same or is_shell(page.text, page.words()):
            return f"{reason}. It seems to build them with JavaScript: try again with --render playwright"
        # Nearly every page has a script, and this one has text without it.
        return f"{reason}. If a browser shows one, name a title with --example, or try --render playwright"
    if is_same:
        return f"{reason}: a nonsense word gives the same page. Try a word that has many results"
    return reason if hints.example else f"{reason}. Name the title of one with --example"
