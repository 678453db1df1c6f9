"""Learning from an answer in JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from harvest.learning.dates import date_rule
from harvest.learning.draft import Draft, comment
from harvest.learning.pagers import numbered_by

_MAX_DEPTH = 5
# For each field, the last part of the keys that usually hold it, best first
_KEYS = {
    "url": ("htmlurl", "permalink", "weburl", "url", "link", "href", "uri", "location", "path"),
    "title": ("title", "headline", "name", "fullname", "displayname", "subject", "label", "message"),
    "description": (
        "description",
        "summary",
        "snippet",
        "excerpt",
        "abstract",
        "desc",
        "teaser",
        "text",
        "body",
        "content",
    ),
    "id": ("id", "uuid", "key", "slug"),
}
_COUNT = (
    "total",
    "totalcount",
    "totalresults",
    "totalhits",
    "totalitems",
    "numfound",
    "nbhits",
    "found",
    "count",
    "value",
)


def _walk(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each value that is reached through objects alone, with its path."""
    if not isinstance(value, dict):
        yield path, value
    elif len(path) < _MAX_DEPTH:
        for key, inner in value.items():
            yield from _walk(inner, (*path, key))


def _written(path: tuple[str, ...]) -> str:
    return ".".join(key if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) else json.dumps(key) for key in path) or "@"


def _plain(key: str) -> str:
    return re.sub(r"[\W_]", "", key).lower()


def _meaning(path: tuple[str, ...]) -> str:
    """The last key, unless that only says in which form the value is."""
    is_form = len(path) > 1 and _plain(path[-1]) in {"rendered", "raw", "value", "html", "plain"}
    return _plain(path[-1 - is_form])


def find_rows(data: Any, empty: Any, example: str) -> tuple[tuple[str, ...], list[Any]] | None:
    """The list of objects that says most, and that the answer without results does not have as well."""
    unchanged = dict(_walk(empty))
    lists = [
        (path, value)
        for path, value in _walk(data)
        if isinstance(value, list)
        and value
        and all(isinstance(row, dict) for row in value)
        and unchanged.get(path) != value
    ]
    texts = {path: json.dumps(rows, ensure_ascii=False).lower() for path, rows in lists}
    wanted = [(path, rows) for path, rows in lists if example.strip().lower() in texts[path]]
    return max(wanted, key=lambda each: len(texts[each[0]]), default=None)


def hit_rules(path: tuple[str, ...], rows: list[Any], example: str) -> Draft:
    columns: dict[tuple[str, ...], list[str]] = {}
    for row in rows[:30]:
        for key, value in _walk(row):
            if isinstance(value, str | int) and not isinstance(value, bool) and value != "":
                columns.setdefault(key, []).append(str(value))
    varied = {
        key: texts
        for key, texts in sorted(columns.items(), key=lambda each: len(each[0]))
        if 2 * len(set(texts)) > min(len(rows), 30)
    }

    def named(field: str) -> list[tuple[str, ...]]:
        usual = _KEYS[field]
        keys = [key for key in (columns if field == "description" else varied) if _meaning(key) in usual]
        return sorted(keys, key=lambda key: (len(key), usual.index(_meaning(key))))

    links = [key for key, texts in varied.items() if all(re.match(r"(https?:/)?/\S*$", text) for text in texts)]
    pages = [key for key in links if not re.search("image|thumb|icon|avatar|photo", " ".join(key), re.IGNORECASE)]
    shown = [
        key
        for key, texts in columns.items()
        if example and any(example.strip().lower() == text.lower() for text in texts)
    ]
    worded = [
        key for key, texts in varied.items() if key not in links and not date_rule(texts, "") and not texts[0].isdigit()
    ]
    found: dict[str, tuple[str, ...]] = {}
    for field, keys in (
        ("url", named("url") + pages),
        ("title", shown + named("title") + worded),
        ("description", named("description")),
    ):
        if unused := [key for key in keys if key not in found.values()]:
            found[field] = unused[0]
    draft = Draft(hit={"row_json": _written(path)} | {f"{field}_json": _written(key) for field, key in found.items()})
    for key, texts in columns.items():
        is_unix_time = re.search("(?i)date|time|creat|updat|publish", key[-1]) and re.fullmatch(
            r"\d{10}(\d{3})?", texts[0]
        )
        if (rule := ("", {}) if is_unix_time else date_rule(texts, "")) and not rule[0]:
            draft |= Draft(rule[1], hit={"date_json": _written(key)})
            break
    if "url" not in found:
        draft.hit |= {"id_json": _written(ids[0])} if (ids := named("id")) else {}
        draft.hit |= comment("The answer has no links. To build them: url_template = /item/{id}")
    return draft


def guess_count(data: Any) -> Iterator[Draft]:
    numbers = [
        (path, value) for path, value in _walk(data) if path and type(value) is int and _plain(path[-1]) in _COUNT
    ]
    for path, _ in sorted(numbers, key=lambda each: -each[1]):
        yield Draft(search={"count_json": _written(path)})


def guess_no_results(path: tuple[str, ...], data: Any, empty: Any) -> Iterator[Draft]:
    yield Draft(search={"no_results_json": f"{_written(path)} == `[]`"})
    usual = dict(_walk(data))
    for key, value in _walk(empty):
        if key == path and key and value is None:
            # A key that was renamed would read as null too.
            is_there = f"contains(keys({_written(key[:-1])}), `{json.dumps(key[-1])}`)"
            yield Draft(search={"no_results_json": f"{is_there} && !({_written(key)})"})
        elif key and value is True and not usual.get(key):
            yield Draft(search={"no_results_json": _written(key)})


def guess_paging(data: Any, rows: int, url: str) -> Iterator[Draft]:
    """A next link, or else a parameter that the answer or its URL has, or else the usual ones."""
    values = [(path, value) for path, value in _walk(data) if path]
    for path, value in values:
        if "next" in _plain("".join(path[-2:])) and isinstance(value, str) and re.match(r"https?://|[/?]", value):
            yield Draft(search={"next_json": _written(path)})
    values += [((name,), int(value)) for name, value in parse_qsl(urlsplit(url).query) if value in {"0", "1"}]
    for path, value in values:
        if type(value) is int and value in {0, 1}:
            if _plain(path[-1]) in {"page", "currentpage", "pagenumber"}:
                yield numbered_by("page", value, 1)
            elif _plain(path[-1]) in {"offset", "start", "from", "skip", "startindex", "startat"}:
                yield numbered_by(path[-1], value, "rows")
        elif value == rows and re.search("offset|start|skip|from", path[-1], re.IGNORECASE):
            yield numbered_by(re.sub("(?i)^next_?", "", path[-1]).lower(), 0, "rows")
    yield from (numbered_by("page", 1, 1), numbered_by("offset", 0, "rows"), numbered_by("start", 0, "rows"))
