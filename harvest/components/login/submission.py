"""A form's request by the HTML standard, as a browser sends it when Enter is pressed."""

import re
import secrets
from bisect import bisect
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import quote_plus

from turbohtml import Document as Tree
from turbohtml import Element, TokenType, tokenize
from w3lib.encoding import resolve_encoding

from harvest.extract.links import base_of
from harvest.extract.urls import join

_CONTROLS = "input, select, textarea, button"
_BUTTONS = "input:is([type=submit i], [type=image i]), button:not([type=button i], [type=reset i])"
_LINE_BREAK = re.compile(r"\r\n?|\n")


class Submission(NamedTuple):
    url: str
    body: bytes
    content_type: str


def gather_controls(tree: Tree, html: str) -> None:
    """Move each control into the form that it belongs to.

    That is the one that it names, or else the one that was open in the source, as in <table><form><tr>.
    """
    forms = {(each.source_line or 0, each.source_col or 0): each for each in tree.select("form")}
    ends = [(each.line, each.col) for each in tokenize(html) if each.type is TokenType.END_TAG and each.tag == "form"]
    edges = sorted([(-1, 0), *forms, *ends])
    by_id = {each.attr("id"): each for each in reversed(forms.values())}
    owned: dict[Element | None, list[Element]] = {}
    for control in tree.select(f":is({_CONTROLS}):not(:disabled)"):
        opened = forms.get(edges[bisect(edges, (control.source_line or 0, control.source_col or 0)) - 1])
        name = control.attr("form")
        owned.setdefault((opened or control.closest("form")) if name is None else by_id.get(name), []).append(control)
    for form, controls in owned.items():
        if any(each.closest("form") != form for each in controls):
            for control in controls:
                (form or tree.select("body")[0]).append(control)


def submission(tree: Tree, form: Element, values: Mapping[str, str], url: str, encoding: str) -> Submission:
    """`values` replace the form's own, or follow them. It takes the form apart."""
    button = form.select_one(f":is({_BUTTONS}):not(:disabled)")
    action, kind = (_setting(form, button, name) for name in ("action", "enctype"))
    accepted = map(resolve_encoding, (form.attr("accept-charset") or "").replace(",", " ").split())
    encoding = next(filter(None, accepted), encoding)
    encoding = "utf-8" if encoding.startswith("utf") else encoding
    files = {each.attr("name") for each in form.select("input[type=file i]")}
    pairs = _entries(form, button, values, encoding)
    target = join(base_of(tree, url), action).partition("#")[0] if action else url

    def encoded(text: str) -> bytes:
        return _LINE_BREAK.sub("\r\n", text).encode(encoding, "xmlcharrefreplace")

    if kind.lower() == "text/plain":
        return Submission(target, b"".join(encoded(f"{name}={value}\n") for name, value in pairs), "text/plain")
    if kind.lower() == "multipart/form-data":
        boundary, parts = f"----FormBoundary{secrets.token_hex(12)}", []
        for name, value in pairs:
            quoted = re.sub('["\r\n]', lambda found: quote_plus(found[0]), name)
            file = '; filename=""\nContent-Type: application/octet-stream' * (name in files)
            parts.append(f'--{boundary}\nContent-Disposition: form-data; name="{quoted}"{file}\n\n{value}\n')
        body = encoded(f"{''.join(parts)}--{boundary}--\n")
        return Submission(target, body, f"multipart/form-data; boundary={boundary}")
    query = "&".join("=".join(quote_plus(encoded(each), "*") for each in pair) for pair in pairs)
    return Submission(target, query.replace("~", "%7E").encode(), "application/x-www-form-urlencoded")


def _setting(form: Element, button: Element | None, name: str) -> str:
    own = button.attr(f"form{name}") if button else None
    return (form.attr(name) or "" if own is None else own).strip()


def _entries(form: Element, button: Element | None, values: Mapping[str, str], encoding: str) -> list[tuple[str, str]]:
    """turbohtml reads the plain fields. What it passes over becomes hidden fields first, to keep its place."""
    for control in form.select(f":is({_CONTROLS}):not(:disabled)"):
        name, kind = control.attr("name") or "", (control.attr("type") or "").lower()
        if control == button and kind == "image":
            own = {f"{name}.{axis}".removeprefix("."): "0" for axis in "xy"}
        elif control == button:
            value = control.attr("value")
            own = {name: "Submit" * (control.tag == "input") if value is None else value}
        elif kind == "file":
            own = {name: ""}
        elif kind == "hidden" and name.lower() == "_charset_":
            own = {name: encoding.upper().replace("CP125", "windows-125")}
        elif name in values:
            own = {name: ""}
        else:
            continue
        for key, value in own.items():
            control.insert_before(Element("input", {"type": "hidden", "name": key, "value": value}))
        control.extract()
    pairs, left = [], dict(values)
    for name, value in form.form_data():
        if name in left or name not in values:
            pairs.append((name, left.pop(name, value)))
    return [*pairs, *left.items()]
