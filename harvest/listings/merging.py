"""Several sources' hits as one list."""

from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import chain, zip_longest

from harvest.extract.text import plain_text
from harvest.formats.dataset import infer_wk_names
from harvest.formats.values import as_moment
from harvest.items import Hit
from harvest.listings.identity import digest

_ROLES = ("url", "title", "date", "summary", "author", "category")
_OF_ONE_RUN = {"position", "first_seen", "new", "change", "diff"}
_UNDATED = datetime.min.replace(tzinfo=UTC)


def in_common_form(name: str, hits: list[Hit], wk_names: Mapping[str, str]) -> list[Hit]:
    """A source's hits with the well-known fields under their usual names, and ids that hold across sources."""
    fields = list(dict.fromkeys(field for hit in hits for field in hit if field not in _OF_ONE_RUN))
    roles = infer_wk_names(fields) | dict(wk_names)
    uses = Counter(url for hit in hits for url in {hit["url"], hit.get("enclosure")})
    common = []
    for hit in hits:
        each = Hit({role: hit.get(roles.get(role, role)) for role in _ROLES})
        if roles.get("summary") in {"raw", "content"}:
            each["summary"] = plain_text(each["summary"] or "") or None
        own = {field: value for field, value in hit.items() if field not in {*_ROLES, *_OF_ONE_RUN}}
        each.update({"own_source" if field == "source" else field: value for field, value in own.items()})
        # A podcast or a changelog may give all of its entries one link.
        address = hit["url"] if uses[hit["url"]] == 1 else hit.get("enclosure")
        if address != hit["url"] and uses[address] > 1:
            address = None
        each.update(id=digest(address or f"{name} {hit.id}"), position=None, source=name)
        each.update({"change": "removed"} if hit.is_tracked and hit["change"] == "removed" else {})
        common.append(each)
    return common


def merged(lists: list[list[Hit]], order: str) -> list[Hit]:
    """Each id once. The first source that has it gives the hit, and later ones fill its empty fields."""
    are_dated = all(any(as_moment(hit.date) for hit in hits) for hits in lists if hits)
    first: dict[str, Hit] = {}
    for hit in chain.from_iterable(lists):
        _fill(first.setdefault(hit.id, hit), hit)
    by_rank = dict.fromkeys(hit.id for rank in zip_longest(*lists) for hit in rank if hit is not None)
    hits = [first[key] for key in by_rank]
    if order == "date" or (order == "auto" and are_dated):
        hits.sort(key=lambda hit: as_moment(hit.date) or _UNDATED, reverse=True)
    return hits


def _fill(hit: Hit, other: Hit) -> None:
    is_removed = "change" in hit and "change" in other
    hit.update({name: value for name, value in other.items() if value and not hit.get(name)})
    if not is_removed:
        hit.pop("change", None)
