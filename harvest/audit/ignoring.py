"""The file of accepted findings."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import translate
from urllib.parse import unquote

import orjson

from harvest.audit.findings import Finding
from harvest.errors import ConfigError, suggest
from harvest.extract.urls import is_web_url, normalise, origin_of
from harvest.textfiles import read_text

_ANY = "*"
_COMMENT = re.compile(r"(^|\s)#(\s.*|$)|^\s*#.*")


@dataclass
class _Line:
    place: str
    rule: str
    url: re.Pattern[str]
    page: re.Pattern[str]
    is_for_whole_targets: bool  # it holds for any rule and page
    is_used: bool = False


class IgnoreList:
    """Lines of `[RULE] [URL [PAGE]]` with * as the wildcard, or lines that `check --json` wrote."""

    def __init__(self, path: str | None = None, rule_names: Collection[str] = ()) -> None:
        self._lines: list[_Line] = []
        # A baseline has thousands of lines, so those without a wildcard are looked up by their URL.
        self._by_url: dict[str, list[_Line]] = defaultdict(list)
        self._exact: set[tuple[str, str, str]] = set()
        for number, text in enumerate(read_text(path).split("\n") if path else (), 1):
            place = f"{path}:{number}"
            if text.lstrip().startswith("{"):
                self._add_finding(text, place)
            elif words := _COMMENT.sub("", text).split():
                self._add_patterns(words, place, rule_names)

    def _add_finding(self, text: str, place: str) -> None:
        try:
            record = orjson.loads(text)
            # Without the site's host, so that they also hold for a preview on another port.
            origin = origin_of(record["page"])
            self._exact.add((record["rule"], _local(record["url"], origin), _local(record["page"], origin)))
        except (ValueError, KeyError, AttributeError) as error:
            raise ConfigError(f"{place}: this is no line of harvest check --json, with rule, url and page") from error

    def _add_patterns(self, words: list[str], place: str, rule_names: Collection[str]) -> None:
        rule = _ANY if _is_url_pattern(words[0]) and words[0] != _ANY else words.pop(0).lower()
        if rule != _ANY and rule not in rule_names:
            hint = f"write a URL as https://{rule}*" if "." in rule else suggest(rule, rule_names)
            raise ConfigError(f"{place}: there is no rule {rule!r}; {hint}")
        if len(words) > 2 or not all(map(_is_url_pattern, words)):
            raise ConfigError(f"{place}: write RULE URL PAGE, where a URL starts with http, / or *, and a space is %20")
        url, page = (_spelled(word) for word in [*words, _ANY, _ANY][:2])
        self._lines.append(line := _Line(place, rule, _pattern(url), _pattern(page), rule == page == _ANY))
        self._by_url[_ANY if _ANY in url else url].append(line)

    @property
    def is_empty(self) -> bool:
        return not self._lines and not self._exact

    def accepts(self, finding: Finding, origin: str) -> bool:
        if (finding.rule, _local(finding.url, origin), _local(finding.page, origin)) in self._exact:
            return True
        urls, pages = _spellings(finding.url, origin), _spellings(finding.page, origin)
        matching = [
            line
            for key in (_ANY, *urls)
            for line in self._by_url.get(key, ())
            if line.rule in {_ANY, finding.rule} and any(map(line.url.match, urls)) and any(map(line.page.match, pages))
        ]
        return _note_use(matching)

    def patterns_of_whole_targets(self) -> list[str]:
        """Regular expressions for the unquoted URLs of which any finding is accepted. Asking for them is no use."""
        return [line.url.pattern for line in self._lines if line.is_for_whole_targets]

    def accepts_target(self, url: str) -> bool:
        """For a URL on another site."""
        url = unquote(url)
        lines = (line for key in (_ANY, url) for line in self._by_url.get(key, ()))
        return _note_use([line for line in lines if line.is_for_whole_targets and line.url.match(url)])

    def unused_places(self) -> list[str]:
        return [line.place for line in self._lines if not line.is_used]


def _note_use(lines: list[_Line]) -> bool:
    for line in lines:
        line.is_used = True
    return bool(lines)


def _is_url_pattern(word: str) -> bool:
    return word.startswith(("/", _ANY)) or is_web_url(word)


def _local(url: str, origin: str) -> str:
    return url.removeprefix(origin) if url.startswith(f"{origin}/") else url


def _spellings(url: str, origin: str) -> set[str]:
    """The terminal names a folder's page by its file."""
    both = {unquote(url), unquote(_local(url, origin))}
    return both | {f"{each}index.html" for each in both if each.endswith("/")}


def _spelled(word: str) -> str:
    """As the audit spells a URL, so that one pasted from a page matches."""
    address, mark, fragment = word.partition("#")
    return unquote((normalise(address) or address if _ANY not in address else address) + mark + fragment)


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(translate(re.sub(r"[?\[]", r"[\g<0>]", text)))
