"""What makes a hit: its URL, its id and its place."""

from collections.abc import Callable, Mapping
from hashlib import blake2b
from typing import Any

from harvest.extract.urls import is_web_url, join, normalise
from harvest.items import Hit

_NOT_IDENTITY = {"url", "position", "raw", "score", "normalized_score", "date", "date_text"}


def hit_url(base: str, reference: str, encoding: str = "utf-8") -> str | None:
    """The absolute URL, without tracking. It keeps its fragment: two hits may be parts of one page."""
    absolute = join(base, reference) if reference.strip() not in {"", "#"} else ""
    if absolute.lower().startswith(("ftp:", "mailto:")):
        return absolute
    address, mark, fragment = absolute.partition("#")
    url = normalise(address, encoding) if is_web_url(address) else None
    return url and url + (mark + fragment if fragment and not fragment.startswith(("utm_", "xtor=")) else "")


def make_hit(values: Mapping[str, Any]) -> Hit:
    """The id is the source's own, or else a digest of the URL, or else of what the hit says."""
    hit = Hit({"url": None, "title": None, **values, "position": None})
    if not hit.get("id"):
        said = {name: value for name, value in hit.items() if name not in _NOT_IDENTITY and value}
        hit["id"] = digest(hit["url"] or repr(sorted(said.items()) or hit))
    return hit


def digest(identity: str) -> str:
    return blake2b(identity.encode(errors="replace"), digest_size=8).hexdigest()


def change_urls(hit: Hit, change: Callable[[str], str]) -> None:
    """An id that came from the URL follows it."""
    if hit["url"] and hit["id"] == digest(hit["url"]):
        hit["id"] = digest(change(hit["url"]))
    for name, value in hit.items():
        if isinstance(value, list):
            hit[name] = [change(each) for each in value]
        elif isinstance(value, str) and is_web_url(value):
            hit[name] = change(value)
