"""Content that a page shows through controls or layout, as plain markup: tabs, folds, task lists and code in tables."""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from turbohtml import E, Element, Text

from harvest.extract.formulas import write_out_formulas
from harvest.extract.markup import one_line
from harvest.extract.navigation import DIALOGS, HEADINGS, LANDMARKS, link_share, reveal

DONE, TO_DO = "☑ ", "☐ "
LABEL = "p[data-label]"

_OPENERS = (
    "button[aria-controls], [role=tab], [role=button][aria-controls], "
    ":is(a, button):is([data-toggle], [data-bs-toggle]):not([data-toggle=dropdown], [data-bs-toggle=dropdown])"
)
_TARGETS = ("aria-controls", "data-target", "data-bs-target", "href")
_MAX_LABEL = 200


def flatten_widgets(root: Element, url: str) -> None:
    write_out_formulas(root)
    _label_panels(root)
    for box in root.select("li input[type=checkbox]:first-child:not([name], [id]:enabled)"):
        if (item := box.closest("li")) and not _has_text_before(box, item):
            box.replace_with(Text(TO_DO if box.attr("checked") is None else DONE))
    for table in root.select("table:has(> tbody > tr > td[class*=num], > tbody > tr > td[class*=line])"):
        if lines := _lines_of_code(table):
            # The page of a source file is named after it.
            suffix = re.search(r"\.((?!html?$|php$|cgi$|aspx?$)[a-z]\w{0,5})$", urlsplit(url).path)
            table.replace_with(E.pre({"class": f"language-{suffix[1]}" if suffix else ""}, "\n".join(lines)))


def _has_text_before(box: Element, item: Element) -> bool:
    first = next(
        (each for each in item.descendants if each == box or (isinstance(each, Text) and each.text.strip())), None
    )
    return first != box


def _lines_of_code(table: Element) -> list[str]:
    """Empty unless each row is a line's number, which a stylesheet may draw, and its code."""
    lines = []
    for number, row in enumerate(table.select("tr"), 1):
        *margin, code = row.select("td") or [row]
        is_code = "code" in (code.attr("class") or "") or code.select_one("code, pre")
        if not (margin and is_code) or "".join(each.text for each in margin).strip() not in {"", str(number)}:
            return []
        lines.append(code.text.strip("\r\n"))
    return lines


def _label_panels(root: Element) -> None:
    seen = set()
    for control, panel in [*_controls_and_panels(root)]:
        label = one_line(control.text)
        is_content = not (panel.closest(f"{LANDMARKS}, {DIALOGS}") or control.closest(LANDMARKS))
        if not (is_content and 0 < len(label) < _MAX_LABEL) or panel in seen or panel in (control, *control.ancestors):
            continue
        if link_share(panel) < 0.5 and panel.text.strip():
            seen.add(panel)
            reveal(panel)
            if not (control.closest(HEADINGS) or control.select_one(HEADINGS)):
                panel.insert_before(E.p({"data-label": ""}, E.strong(label)))
                control.extract()


def _controls_and_panels(root: Element) -> Iterator[tuple[Element, Element]]:
    openers = root.select(_OPENERS)
    by_id = {each.attr("id"): each for each in root.select("[id]")} if openers else {}
    for control in openers:
        names = ((control.attr(name) or "").removeprefix("#") for name in _TARGETS)
        if panel := next((by_id[name] for name in names if name and name in by_id), None):
            yield control, panel
    for button in root.select("button"):
        holder = button.closest(f"{HEADINGS}, dt") or button
        if "?" in button.text.rstrip()[-3:] and (answer := _next_element(holder)):
            yield button, answer
    # Where nothing names a panel, the panels follow in the order of their tabs.
    for bar in root.select("[role=tablist], input[type=radio] + :has(> label + label)"):
        tabs = bar.select("[role=tab], label")
        after = [each for each in bar.next_siblings if isinstance(each, Element)]
        inside = [each for each in after[0].children if isinstance(each, Element)] if after else []
        panels = after if len(after) == len(tabs) else inside
        yield from zip(tabs, panels, strict=True) if len(panels) == len(tabs) > 1 else ()


def _next_element(element: Element) -> Element | None:
    return next((each for each in element.next_siblings if isinstance(each, Element)), None)
