"""Telling a date from other text, and how a site writes its dates."""

import re
from collections.abc import Sequence

from harvest.search.dates import DateReader

# Each way of writing a date, as the pattern that goes into a config where the date is only part of a text
PATTERNS = (
    r"\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d:\d\d(?::\d\d)?(?:\.\d+)?(?: ?[+-]\d\d:?\d\d|Z)?)?",
    r"\d\d?\.?[ -][^\W\d]{3,10}\.?,?[ -]\d{4}(?:,? \d\d:\d\d)?",
    r"[^\W\d]{3,10}\.? \d\d?(?:st|nd|rd|th)?,? \d{4}",
    r"\b\d\d?[./]\d\d?[./](?:\d{4}|\d\d(?<=/\d\d))\b",
    r"\d{4}[年년] ?\d\d?[月월] ?\d\d?[日일]",
    r"\b(?:\d+|an?) \w+ ago",
    r"^(?:\d\d? [A-Z][a-z]{2,8}|[A-Z][a-z]{2,8} \d\d?)$",
)


def date_rule(texts: Sequence[str], language: str) -> tuple[str, dict[str, str]] | None:
    """If most of the texts hold a date: the pattern that cuts it out, or "" if they are dates, and the options."""
    texts = [text for text in texts if text]
    dates = [next(filter(None, (re.search(each, text[:300]) for each in PATTERNS)), None) for text in texts]
    found = [date for date in dates if date]
    if len(found) <= len(texts) * 0.6:
        return None
    options = {}
    numbers = [(int(each[1]), int(each[2])) for date in found if (each := re.match(r"(\d\d?)[./](\d\d?)[./]", date[0]))]
    if any(first > 12 for first, _ in numbers) or (numbers and "." in found[0][0]):
        options["search_day_first"] = "yes"
    elif any(second > 12 for _, second in numbers):
        options["search_day_first"] = "no"
    languages = _languages(language) if any(re.search(r"[^\W\dTZ]", date[0]) for date in found) else ("en",)
    if languages != ("en",):
        options["search_language"] = " ".join(languages)
    reader = DateReader(languages, options.get("search_day_first") == "yes", warns=False)
    if not all(reader.read(date[0]) for date in found[:3]):
        return None
    is_whole = all(len(date.string) - len(date[0]) < 18 and reader.read(date.string) for date in found[:3])
    return "" if is_whole else "|".join(dict.fromkeys(date.re.pattern for date in found)), options


def _languages(code: str) -> tuple[str, ...]:
    from dateparser.data.languages_info import language_order

    language = code.lower().partition("-")[0]
    return (language, "en") if language != "en" and language in language_order else ("en",)
