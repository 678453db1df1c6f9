"""What makes a hit: its URL, its id and its place."""

from collections.abc import Mapping
from hashlib import blake2b
from typing import Any

from harvest.items import Hit
from harvest.pages.urls import is_web_url, join, normalise

_NOT_IDENTITY = {"url", "position", "raw", "score", "normalized_score", "date", "date_text"}


def hit_url(base: str, reference: str, encoding: str = "utf-8") -> str | None:
    """The absolute URL, without tracking. It keeps its fragment: two hits may be parts of one page."""
    absolute = join(base, reference) if reference.strip() else ""
    if absolute.lower().startswith(("ftp:", "mailto:")):
        return absolute
    address, mark, fragment = absolute.partition("#")
    url = normalise(address, encoding) if is_web_url(address) else None
    return url and url + (mark + fragment if fragment else "")


def make_hit(values: Mapping[str, Any]) -> Hit:
    """The id is the source's own, or else a digest of the URL, or else of what the hit says."""
    hit = Hit({"url": None, "title": None, **values, "position": None})
    if not hit.get("id"):
        said = {name: value for name, value in hit.items() if name not in _NOT_IDENTITY and value}
        identity = hit["url"] or repr(sorted(said.items()) or hit)
        hit["id"] = blake2b(identity.encode(errors="replace"), digest_size=8).hexdigest()
    return hit
