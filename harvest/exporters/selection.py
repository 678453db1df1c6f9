"""Which records an output takes: its `only` option."""

from typing import Any

from scrapy.extensions.feedexport import ItemFilter

from harvest.items import Record, Resource

# These are for readers, who want no line for each image and each 404.
_PAGES_BY_DEFAULT = {"html", "rdf", "rss", "atom"}


def is_wanted(item: Any, only: str | None, format_name: str) -> bool:
    only = only or ("pages" if format_name in _PAGES_BY_DEFAULT else "all")
    if only == "all" or not isinstance(item, Record):
        return True
    if not isinstance(item, Resource):
        return only == "pages" or bool(item.get("new"))
    change, is_page = item.get("change"), item["kind"] == "page"
    if only == "changes":
        # What has turned into an error or a redirect has left the site too.
        has_left = change == "removed" or (change == "changed" and item["kind"] in {"error", "redirect"})
        return has_left or (is_page and change in {"new", "changed"})
    return is_page and (only == "pages" or change == "new")


class OnlyFilter(ItemFilter):
    def accepts(self, item: Any) -> bool:
        options = self.feed_options or {}
        return super().accepts(item) and is_wanted(item, options.get("only"), options["format"])
