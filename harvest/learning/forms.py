"""A page's search box, and the request that it sends."""

import re
from urllib.parse import parse_qsl, urlsplit

from form2request import form2request

from harvest.extract.urls import join, normalise
from harvest.learning.address import place_query
from harvest.learning.draft import Draft
from harvest.learning.elements import Element, names_of, text_of
from harvest.learning.features import Features
from harvest.learning.likelihood import weighted
from harvest.listings.page import ResultPage

# Set by hand. A search box scores above 0.
_WEIGHTS = {
    "is_of_type_search": 3.0,
    "has_usual_name": 3.0,
    "box_says_search": 2.0,
    "form_says_search": 2.0,
    "button_says_search": 1.5,
    "is_sent_by_get": 1.0,
    "is_the_only_box": 1.0,
    "is_about_mail": -5.0,
    "leaves_the_site": -0.5,
    "bias": -2.5,
}
_USUAL_NAME = re.compile(r"[qs]|qs|kw|wd|query|key_?words?|(search|suche?)\w*|terms?|words?|text", re.IGNORECASE)
_SAYS_SEARCH = re.compile(
    r"search|find\b|query|keyword|such|cherch|busca|búsq|cerca|zoek|szuka|pesquis|s[öø]k|hled|поиск|найти|искать|搜|検索|검색",
    re.IGNORECASE,
)
_ABOUT_MAIL = re.compile("mail|newsletter|subscri|login|sign-?[ui]|coupon|qty|quantity", re.IGNORECASE)
_SESSION_FIELD = re.compile("csrf|xsrf|token|nonce|viewstate|eventvalidation|^sid$|sess|form_build_id", re.IGNORECASE)


def search_box(page: ResultPage) -> Element | None:
    """The text field into which a visitor would type a search."""
    scores: dict[Element, float] = {}
    for form in () if page.is_json else page.selector.root.iter("form"):
        boxes = [each for each in form.iter("input") if each.get("name") and _type_of(each) in {"text", "search"}]
        # Such a form changes something.
        if not any(_type_of(each) in {"password", "file"} for each in form.iter("input")) and not form.xpath(
            ".//textarea"
        ):
            scores |= {box: weighted(_features(box, form, len(boxes), page), _WEIGHTS) for box in boxes}
    return max((box for box in scores if scores[box] > 0), key=scores.__getitem__, default=None)


def _type_of(field: Element) -> str:
    return str(field.get("type") or "text").strip().lower()


def _features(box: Element, form: Element, boxes: int, page: ResultPage) -> Features:
    own = " ".join([names_of(box), *(box.get(name, "") for name in ("name", "placeholder", "value", "aria-label"))])
    around = " ".join([names_of(form), form.get("action", ""), form.get("name", "")])
    buttons = form.xpath(".//button | .//input[@type='submit' or @type='image']")
    labels = " ".join(f"{text_of(each)} {' '.join(each.attrib.values())}" for each in buttons)
    return {
        "is_of_type_search": _type_of(box) == "search",
        "has_usual_name": bool(_USUAL_NAME.fullmatch(box.get("name"))),
        "box_says_search": bool(_SAYS_SEARCH.search(own)),
        "form_says_search": bool(_SAYS_SEARCH.search(around)),
        "button_says_search": bool(_SAYS_SEARCH.search(labels)),
        "is_sent_by_get": form.get("method", "").strip().lower() != "post",
        "is_the_only_box": boxes == 1,
        "is_about_mail": bool(_ABOUT_MAIL.search(f"{own} {names_of(form)}")),
        "leaves_the_site": urlsplit(join(page.base, form.get("action", ""))).netloc != urlsplit(page.url).netloc,
        "bias": 1,
    }


def read_form(page: ResultPage, query: str) -> tuple[Draft, list[str]] | None:
    """The [options] that send the page's search form, and the fields left out as they hold for one visit only."""
    box = search_box(page)
    if box is None:
        return None
    form, name = next(box.iterancestors("form")), box.get("name")
    address = normalise(join(page.base, form.get("action", "")), page.encoding)
    try:
        request = form2request(form, {name: query}, enctype="application/x-www-form-urlencoded")
    except (ValueError, NotImplementedError):
        return None
    if not address:
        return None
    is_post = request.method == "POST"
    pairs = parse_qsl(request.body.decode() if is_post else urlsplit(request.url).query, keep_blank_values=True)
    dropped = [key for key, _ in pairs if key != name and _SESSION_FIELD.search(key)]
    fixed = [(key, value) for key, value in pairs if key != name and key not in dropped]
    options = place_query(address if is_post else address.partition("?")[0], name, fixed, page.encoding)
    options |= {"search_method": "post"} if is_post else {}
    return Draft(options | ({} if page.encoding == "utf-8" else {"search_encoding": page.encoding})), dropped
