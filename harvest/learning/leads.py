"""The lead story: a list's newest entry, which many sites set apart above the others."""

from harvest.items import Hit
from harvest.learning.candidates import Listing
from harvest.learning.draft import Draft
from harvest.learning.elements import Element, is_inside
from harvest.learning.layout import Layout, Region
from harvest.learning.selectors import best_selector, select, selectors


def with_lead_story(draft: Draft, listing: Listing, layout: Layout) -> Draft:
    """The draft, with a row more if the same rules read a newer entry in the nearest like element above the list."""
    lead = _element_above(listing, layout)
    if lead is None or "row_css" not in draft.hit:
        return draft
    css = best_selector(selectors([lead]), lambda css: select(css, layout.root) != [lead])
    if not css:
        return draft
    wider = draft | Draft(hit={"row_css": f"{css}, {draft.hit['row_css']}"})
    site = Draft({"search_url": layout.page.url})
    old, new = ((site | each).extractor().extract(layout.page).hits for each in (draft, wider))
    return wider if len(new) == len(old) + 1 and _leads(new[0], old) else draft


def _element_above(listing: Listing, layout: Layout) -> Element | None:
    first = listing.rows[0]
    above = [
        each
        for each in layout.root.iter(first.tag)
        if each in layout.start and layout.start[each] < layout.start[first] and not is_inside(first, each)
    ]
    return next((each for each in reversed(above) if not layout.region(each) & (Region.MENU | Region.HIDDEN)), None)


def _leads(hit: Hit, others: list[Hit]) -> bool:
    dates = [each["date"] for each in others if each.get("date")]
    is_newest = bool(hit.get("title") and hit.get("date") and dates) and hit["date"] >= max(dates)
    return is_newest and all(hit["url"] != each["url"] for each in others)
