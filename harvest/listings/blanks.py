"""Noticing the rules that have stopped finding anything, though the rows are still found."""

from collections.abc import Iterable, Mapping

from harvest.items import Hit
from harvest.listings.tracking import is_filled

# The well-known names whose fields a list hardly ever leaves empty in every row
EXPECTED_ROLES = ("date", "summary", "author")


class BlankFields:
    """The fields that no hit of this run has had so far."""

    def __init__(self, field_keys: Mapping[str, str], expected: Iterable[str]) -> None:
        self._keys = dict(field_keys)
        self._expected = set(expected)
        self._has_hits = False

    def note(self, hits: list[Hit]) -> None:
        self._has_hits |= bool(hits)
        for name in list(self._keys):
            # A date that cannot be read was still found, and has a warning of its own.
            if any(is_filled(hit.get(name)) or hit.get(f"{name}_text") for hit in hits):
                del self._keys[name]

    @property
    def keys(self) -> dict[str, str]:
        """Each such field, and the key of its rule."""
        return self._keys if self._has_hits else {}

    @property
    def lost(self) -> list[str]:
        """Those of them that should have values. Another one, such as a badge, may rightly be empty today."""
        return [name for name in self.keys if name in self._expected]
