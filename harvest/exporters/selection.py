"""Which records an output takes: its `only` option, and the conditions that a table cannot test."""

from typing import Any

from itemadapter import ItemAdapter
from scrapy.extensions.feedexport import ItemFilter

from harvest.formats.conditions import Sieve
from harvest.formats.options import output_options
from harvest.formats.selection import is_wanted


class OnlyFilter(ItemFilter):
    def __init__(self, feed_options: dict[str, Any] | None) -> None:
        super().__init__(feed_options)
        given = feed_options or {}
        self._format = given.get("format", "")
        self._options = output_options({name: given.get(name) for name in ("only", "filter", "wk_names")})
        # A table may leave out a record's diff, or hold it as text.
        of_table = output_options({"filter": (given.get("item_export_kwargs") or {}).get("filter")}).filter
        self._sieve = Sieve("filter", [*self._options.filter, *(each for each in of_table if each.reads_diff)])
        self.check_fields = self._sieve.check_fields

    def accepts(self, item: Any) -> bool:
        if self._sieve.conditions:
            self._sieve.note(ItemAdapter(item), self._options.wk_names or {})
        is_taken = super().accepts(item) and is_wanted(item, self._options.only, self._format)
        return is_taken and (not self._sieve.conditions or self._sieve.accepts(ItemAdapter(item)))
