"""Which records an output takes: its `only` option."""

from typing import Any

from harvest.items import Hit, Record, Resource, TableRow

# These are for readers and search engines, who want no line for each image, each 404 and each copy of a page.
_FOR_READERS = {"html", "rdf", "rss", "atom", "jsonfeed", "md", "sitemap"}
FEED_FORMATS = {"html", "rdf", "rss", "atom", "jsonfeed"}


def is_wanted(item: Any, only: str | None, format_name: str) -> bool:
    only = only or ("pages" if format_name in _FOR_READERS else "all")
    if isinstance(item, Hit) and only == "changes" and item.is_tracked:
        return item["change"] != "unchanged" and not item.is_long_gone
    if isinstance(item, Hit) and item.is_tracked and item["change"] == "removed":
        is_shown = not (item.is_only_a_change or (isinstance(item, TableRow) and format_name in _FOR_READERS))
        return is_shown and only != "new"
    if not isinstance(item, Resource):
        return (
            only in {"all", "pages"}
            or not isinstance(item, Record)
            or bool(item.get("new", item.get("change") == "new"))
        )
    diff = item.get("diff") or {}
    # Of several pages with the same edit one tells of it, which may well be a copy.
    is_copy = (
        "same_as" in diff if only == "changes" and diff else format_name in _FOR_READERS and item.get("duplicate_of")
    )
    if is_copy or (item.is_skipped and (only in {"new", "changes"} or format_name in _FOR_READERS - {"sitemap"})):
        return False
    # A listing repeats other pages, but an edit of its own words is still a change.
    if item.is_listing and (
        not diff if only == "changes" else only != "all" and format_name in _FOR_READERS - {"sitemap"}
    ):
        return False
    change, is_page = item.get("change"), item["kind"] == "page"
    if format_name == "sitemap" and (not is_page or change == "removed"):
        return False
    if only == "changes":
        # What has turned into an error or a redirect has left the site too.
        has_left = change == "removed" or (change == "changed" and item["kind"] in {"error", "redirect"})
        return has_left or item.is_newly_stale or bool(diff.get("edits")) or (is_page and change in {"new", "changed"})
    return only == "all" or (is_page and (only == "pages" or change == "new"))
