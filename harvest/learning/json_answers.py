"""Learning from an answer in JSON."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from harvest.learning.date_styles import date_rule
from harvest.learning.draft import Draft, comment
from harvest.learning.pagers import numbered_by

_MAX_DEPTH = 5
_SAMPLE = 30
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
    "image": ("image", "imageurl", "thumbnail", "thumbnailurl", "picture", "cover", "photo"),
    "enclosures": ("enclosure", "enclosureurl", "audio", "audiourl", "videourl", "mediaurl"),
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
_CURSOR = re.compile(r"(next)?(page)?(cursor|token|marker)|endcursor|after|continuation(token)?|nextkey")

KeyPath = tuple[str, ...]


class Rows(NamedTuple):
    path: KeyPath
    objects: list[Any]


def _walk(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Each value that is reached through objects alone, with its path."""
    if not isinstance(value, dict):
        yield path, value
    elif len(path) < _MAX_DEPTH:
        for key, inner in value.items():
            yield from _walk(inner, (*path, key))


def written(path: KeyPath) -> str:
    return ".".join(key if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) else json.dumps(key) for key in path) or "@"


def _plain(key: str) -> str:
    return re.sub(r"[\W_]", "", key).lower()


def _meaning(path: KeyPath) -> str:
    """The last key, unless that only says in which form the value is."""
    is_form = len(path) > 1 and _plain(path[-1]) in {"rendered", "raw", "value", "html", "plain"}
    return _plain(path[-1 - is_form])


def lists_in(data: Any) -> list[Rows]:
    return [
        Rows(path, value)
        for path, value in _walk(data)
        if isinstance(value, list) and value and all(isinstance(row, dict) for row in value)
    ]


def find_rows(data: Any, empty: Any, example: str) -> Rows | None:
    """The list of objects that says most, and that the answer without results does not have as well."""
    unchanged = dict(_walk(empty))
    lists = [rows for rows in lists_in(data) if unchanged.get(rows.path) != rows.objects]
    texts = {path: json.dumps(objects, ensure_ascii=False).lower() for path, objects in lists}
    wanted = [rows for rows in lists if example.strip().lower() in texts[rows.path]]
    return max(wanted, key=lambda rows: len(texts[rows.path]), default=None)


def columns_of(rows: Rows, sample: int | None = _SAMPLE) -> dict[KeyPath, list[str]]:
    """The values of each key, the least nested keys first."""
    columns: dict[KeyPath, list[str]] = {}
    for row in rows.objects[:sample]:
        for key, value in _walk(row):
            if isinstance(value, str | int | float) and not isinstance(value, bool) and value != "":
                columns.setdefault(key, []).append(str(value))
    return dict(sorted(columns.items(), key=lambda each: len(each[0])))


def hit_rules(rows: Rows, example: str) -> Draft:
    columns = columns_of(rows)
    varied = {key: texts for key, texts in columns.items() if 2 * len(set(texts)) > min(len(rows.objects), _SAMPLE)}
    links = [key for key, texts in varied.items() if all(re.match(r"(https?:/)?/\S*$", text) for text in texts)]
    media = {field: _named(field, links, any_level=True) for field in ("image", "enclosures")}
    pages = [key for key in links if not re.search("(?i)image|thumb|icon|avatar|photo|audio", " ".join(key))]
    shown = [key for key, texts in columns.items() if example.strip().lower() in map(str.lower, texts)]
    worded = [
        key for key, texts in varied.items() if key not in links and not texts[0].isdigit() and not date_rule(texts)
    ]
    candidates = {
        "url": [key for key in _named("url", varied) if key in pages or key not in links] + pages,
        "title": shown + _named("title", varied) + worded,
        "description": _named("description", columns),
    }
    found: dict[str, KeyPath] = {}
    for field, keys in (candidates | media).items():
        if unused := [key for key in keys if key not in found.values()]:
            found[field] = unused[0]
    draft = Draft(hit={"row_json": written(rows.path)} | {f"{name}_json": written(key) for name, key in found.items()})
    draft |= _date(columns)
    if "url" not in found:
        draft.hit |= {"id_json": written(ids[0])} if (ids := _named("id", varied)) else {}
        draft.hit |= comment("The answer has no links. To build them: url_template = /item/{id}")
    return draft


def _named(field: str, keys: Iterable[KeyPath], *, any_level: bool = False) -> list[KeyPath]:
    usual = _KEYS[field]
    if any_level:
        return [key for key in keys if any(_plain(part) in usual for part in key)]
    return sorted(
        (key for key in keys if _meaning(key) in usual), key=lambda key: (len(key), usual.index(_meaning(key)))
    )


def _date(columns: dict[KeyPath, list[str]]) -> Draft:
    for key, texts in columns.items():
        if re.search("(?i)date|time|creat|updat|publish", key[-1]) and re.fullmatch(r"\d{10}(\d{3})?", texts[0]):
            return Draft(hit={"date_json": written(key)})
        if (rule := date_rule(texts)) and rule.is_complete and not rule.pattern:
            return Draft(rule.options, hit={"date_json": written(key)})
    return Draft()


def guess_count(data: Any) -> Iterator[Draft]:
    numbers = [
        (path, value) for path, value in _walk(data) if path and type(value) is int and _plain(path[-1]) in _COUNT
    ]
    for path, _ in sorted(numbers, key=lambda each: -each[1]):
        yield Draft(search={"count_json": written(path)})


def guess_no_results(path: KeyPath, data: Any, empty: Any) -> Iterator[Draft]:
    yield Draft(search={"no_results_json": f"{written(path)} == `[]`"})
    usual = dict(_walk(data))
    for key, value in _walk(empty):
        if key == path and key and value is None:
            # A key that was renamed would read as null too.
            is_there = f"contains(keys({written(key[:-1])}), `{json.dumps(key[-1])}`)"
            yield Draft(search={"no_results_json": f"{is_there} && !({written(key)})"})
        elif key and value is True and not usual.get(key):
            yield Draft(search={"no_results_json": written(key)})


def guess_paging(data: Any, rows: int, url: str, template: str | None) -> Iterator[Draft]:
    """A next link, a cursor, a parameter that the answer or its URL has, or else the usual ones.

    `template` is the search's address, ready for one more parameter.
    """
    values = [(path, value) for path, value in _walk(data) if path]
    for path, value in values:
        if "next" in _plain("".join(path[-2:])) and isinstance(value, str) and re.match(r"https?://|[/?]", value):
            yield Draft(search={"next_json": written(path)})
    for path, value in values if template else ():
        yield from _by_cursor(path, value, template or "")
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


def _by_cursor(path: KeyPath, value: Any, template: str) -> Iterator[Draft]:
    key = path[-2] if _plain(path[-1]) == "next" and len(path) > 1 else path[-1]
    if value and type(value) in {str, int} and _CURSOR.fullmatch(_plain(key).removesuffix("s")):
        own = re.sub("^(next|end)[_-]?(.)", lambda found: found[2].lower(), key)
        for name in dict.fromkeys((own, "cursor", key, "after")):
            if re.fullmatch(r"[\w-]+", name, re.ASCII):
                yield Draft(search={"cursor_json": written(path), "next_template": f"{template}{name}={{cursor}}"})
