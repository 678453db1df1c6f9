"""Which records an output takes: its `only` option, and `filter` for the formats that hold no table."""

from typing import Any

from itemadapter import ItemAdapter
from scrapy.extensions.feedexport import ItemFilter

from harvest.errors import ConfigError, suggest
from harvest.formats.dataset import infer_wk_names
from harvest.formats.options import output_options
from harvest.formats.selection import is_wanted
from harvest.formats.values import as_text


class OnlyFilter(ItemFilter):
    def __init__(self, feed_options: dict[str, Any] | None) -> None:
        super().__init__(feed_options)
        given = feed_options or {}
        self._format = given.get("format", "")
        self._options = output_options({name: given.get(name) for name in ("only", "filter", "wk_names")})
        self._names_seen: set[str] = set()

    def accepts(self, item: Any) -> bool:
        return super().accepts(item) and is_wanted(item, self._options.only, self._format) and self._matches(item)

    def _matches(self, item: Any) -> bool:
        if not self._options.filter:
            return True
        record = ItemAdapter(item)
        roles = infer_wk_names(list(record)) | (self._options.wk_names or {})
        self._names_seen.update(record, roles)
        return all(
            each.accepts(as_text(record.get(each.field if each.field in record else roles.get(each.field, ""))))
            for each in self._options.filter
        )

    def check_fields(self) -> None:
        """After the last record. A misspelt field would otherwise give an empty file, and no word of why."""
        for each in self._options.filter if self._names_seen else ():
            if each.field not in self._names_seen:
                raise ConfigError(f"filter: there is no field {each.field!r}; {suggest(each.field, self._names_seen)}")
