"""A hit's URL and id, and the links in its values."""

import html
import re
from collections.abc import Callable, Iterable, Mapping
from hashlib import blake2b
from mimetypes import guess_type
from typing import Any

from harvest.extract.urls import is_web_url, join, normalise
from harvest.items import Hit

_NOT_IDENTITY = {"url", "position", "raw", "score", "normalized_score", "date", "date_text"}
_START_TAG = re.compile(r"<[a-zA-Z][^<>]*>")
_ATTRIBUTE = re.compile(r"""(?<=\s)([\w:-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""")
_SRCSET_CANDIDATE = re.compile(r"([^\s,]\S*?)(,?$|,\s|\s[^,]*)")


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


def enclosure(url: str, content_type: Any = None, length: Any = None) -> dict[str, Any]:
    """One of a hit's `enclosures`. Without a type, the file's ending gives it."""
    size = int(str(length)) if re.fullmatch(r"\s*[0-9]{1,18}\s*", str(length)) else 0
    known = content_type.strip() if isinstance(content_type, str) else ""
    return {"url": url, "type": known or guess_type(re.split("[?#]", url)[0])[0], "length": size or None}


def distinct(texts: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, texts)))


def unescape_url(text: str) -> str:
    """Only whole references: html.unescape would turn "&copy=1" into "©=1"."""
    return re.sub(r"&#?\w+;", lambda reference: html.unescape(reference[0]), text)


def with_absolute_links(markup: str, base: str) -> str:
    return _rewrite_links(markup, lambda url: url if re.match(r"$|[a-zA-Z][\w+.-]*:", url) else join(base, url) or url)


def _rewrite_links(markup: str, change: Callable[[str], str]) -> str:
    """All else stays as written, where a parser would mend a lone <tr> or an open tag away."""

    def rewrite(attribute: re.Match[str]) -> str:
        name, value = attribute[1].lower(), unescape_url(attribute[2] or attribute[3] or attribute[4] or "").strip()
        changed = change(value) if name in {"href", "src", "poster"} else value
        if name == "srcset":
            changed = _SRCSET_CANDIDATE.sub(lambda candidate: change(candidate[1]) + candidate[2], value)
        return attribute[0] if changed == value else f'{attribute[1]}="{html.escape(changed)}"'

    return _START_TAG.sub(lambda tag: _ATTRIBUTE.sub(rewrite, tag[0]), markup)


def change_urls(hit: Hit, change: Callable[[str], str]) -> None:
    """Change each URL in the hit. An id that came from the URL follows it."""

    def changed(value: Any) -> Any:
        if isinstance(value, list):
            return [changed(each) for each in value]
        if isinstance(value, dict):
            return {name: changed(each) for name, each in value.items()}
        return change(value) if isinstance(value, str) and is_web_url(value) else value

    if hit["url"] and hit["id"] == digest(hit["url"]):
        hit["id"] = digest(change(hit["url"]))
    for name, value in hit.items():
        hit[name] = _rewrite_links(value, change) if name in {"raw", "content"} and value else changed(value)
