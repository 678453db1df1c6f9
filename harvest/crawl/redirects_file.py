"""The _redirects file that Netlify, Cloudflare Pages and GitLab Pages read."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from harvest.extract.urls import is_web_url, origin_of

_LINE = re.compile(r"\s*+((?:/|https?://)\S*+)((?:\s++\w+=\S*+)*+)\s++((?:/|https?://)\S*+)(?:\s++(\d{3})(!?))?(.*)")
_PLACEHOLDER = re.compile(r":([A-Za-z]\w*)")


class RedirectRule(NamedTuple):
    origin: str  # empty for any
    path: re.Pattern[str]
    names: list[str]  # of the path's groups
    parameters: dict[str, str]
    target: str
    status: int
    is_forced: bool  # it holds even where a file has that path

    @property
    def is_catch_all(self) -> bool:
        return "splat" in self.names and ":splat" not in self.target

    def target_for(self, url: str) -> str | None:
        origin = origin_of(url)
        path, _, query = url.removeprefix(origin).partition("?")
        if self.origin not in {"", origin} or not (found := self.path.fullmatch(unquote(path))):
            return None
        given = dict(parse_qsl(query))
        if not self.parameters.keys() <= given.keys():
            return None
        values = dict(zip(self.names, found.groups(""), strict=True))
        values |= {value.removeprefix(":"): given[name] for name, value in self.parameters.items()}
        return _PLACEHOLDER.sub(lambda each: values.get(each[1], each[0]), self.target)


def read_redirects(text: str) -> Iterator[RedirectRule]:
    """Like the hosts, it skips the lines that it cannot read."""
    for line in filter(None, map(_LINE.match, text.splitlines())):
        source, parameters, target, status, force, conditions = line.groups("")
        # A rule for one country or role does nothing for the other visitors.
        if "=" in conditions.partition("#")[0]:
            continue
        origin = origin_of(source) if is_web_url(source) else ""
        path, star, ending = unquote(source.removeprefix(origin)).partition("*")
        pattern = _PLACEHOLDER.sub("([^/]+)", re.escape(path if star and path[-1:] != "/" else path.rstrip("/")))
        if star:
            pattern += "(?:/(.*))?" if path.endswith("/") else "(.*)"
        names = _PLACEHOLDER.findall(path) + ["splat"] * bool(star)
        wanted = dict(each.split("=", 1) for each in parameters.split())
        compiled = re.compile(f"{pattern}{re.escape(ending)}/?")
        yield RedirectRule(origin.lower(), compiled, names, wanted, target, int(status or 301), bool(force))
