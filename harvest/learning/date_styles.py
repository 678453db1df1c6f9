"""Telling a date from other text, and how a site writes its dates. The words of each language are dateparser's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

from harvest.listings.dates import DateReader

_COMMON_LANGUAGES = 42  # of dateparser's list, which is ordered by use on the web
_MOST = 0.6
_CHECKED = 4  # dates that the spider's own reader must read
_MAX_TEXT = 400
_MAX_LABEL = 18  # characters beside a date that the reader may be able to pass over
_MONTHS = "january february march april may june july august september october november december"
_UNITS = "year month week day hour minute second"

_WORD = r"[^\d\s.,:;|/()-]"  # Unlike \w, it takes the vowel signs of Indian scripts.
_TIME = r"(?:,? (?:at |- )?\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?)?"
_ISO_TIME = r"(?:[T ]\d\d:\d\d(?::\d\d)?(?:\.\d+)?(?: ?[+-]\d\d:?\d\d|Z)?)?"
# Each way of writing a date, as the pattern that goes into a config where the date is only part of a text
_IN_FIGURES = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?" + _ISO_TIME,
    r"(?<![\d.])\d\d?[-./]\d\d?[-./](?:\d{4}|\d\d(?![\d.]))" + _TIME,
    r"\d{4}[年년] ?\d\d?[月월] ?\d\d?[日일]",
)
_WITH_MONTH = (
    rf"(?<!\d)\d\d?(?:st|nd|rd|th|\.)?[ -](?:de )?{_WORD}{{2,12}}\.?,?[ -](?:de )?\d{{4}}{_TIME}",
    rf"{_WORD}{{2,12}}\.? \d\d?(?:st|nd|rd|th)?,? \d{{4}}{_TIME}",
)
_INCOMPLETE = (
    rf"(?<![\d:])\d\d?\.? {_WORD}{{3,12}}",
    rf"{_WORD}{{3,12}}\.? \d\d?\b(?!:)",
    rf"{_WORD}{{3,12}} (?:19|20)\d\d\b",
)
_OPTIONAL = (_TIME, _ISO_TIME, "(?:at |- )?", "(?:de )?", r"(?:st|nd|rd|th|\.)?", "(?:st|nd|rd|th)?", r"(?::\d\d)?")


@dataclass(frozen=True)
class DateRule:
    pattern: str  # that cuts the date out, or "" if the texts are dates as they are
    options: dict[str, str]
    share: float  # of the texts that hold a date
    is_complete: bool  # False without a year or a day

    def cut(self, text: str) -> str:
        found = re.search(self.pattern or ".+", text)
        return found[0] if found else ""


@dataclass(frozen=True)
class _Language:
    code: str
    months: frozenset[str]
    units: frozenset[str]  # with "today" and "yesterday"
    relative: tuple[str, ...]  # patterns for "yesterday" and "3 days ago"

    def dates_in(self, texts: Sequence[str]) -> list[re.Match[str] | None]:
        return [self._date_in(text) for text in texts]

    def _date_in(self, text: str) -> re.Match[str] | None:
        ways = [(pattern, None) for pattern in (*_IN_FIGURES, self.relative[0])]
        worded = [*((each, self.months) for each in _WITH_MONTH), *((each, self.units) for each in self.relative[1:])]
        for group in ([*ways, *worded], [(each, self.months) for each in _INCOMPLETE if len(text) < 40]):
            found = [
                match
                for pattern, words in group
                for match in _compiled(pattern).finditer(text)
                if words is None or not words.isdisjoint(_words_of(match[0]))
            ]
            if found:
                return min(found, key=lambda match: match.start())
        return None


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def _words_of(text: str) -> list[str]:
    words = re.findall(f"{_WORD}+", text.lower())
    # Chinese and Japanese put no space before their "ago".
    return words + [word[:-1] for word in words if word[-1] >= "\u2e80"]


@cache
def _language(code: str) -> _Language:
    info: dict[str, Any] = import_module(f"dateparser.data.date_translation_data.{code}").info

    def words(keys: str) -> frozenset[str]:
        return frozenset(word.lower() for key in keys.split() for word in info.get(key, ()))

    days = [word for key in ("0 day ago", "1 day ago") for word in info["relative-type"].get(key, ())]
    relative = [rf"(?i:\b(?:{'|'.join(days) or '(?!)'})\b){_TIME}"]
    if ago := "|".join(sorted(words("ago"))):
        amount = r"(?:\d+ ?[^\d\s,]+,? ){0,2}(?:\d+|\ban?\b) ?[^\d\s]+"
        relative += [rf"(?i:{amount}(?: \w+)? ?(?:{ago}))", *[rf"(?i:(?:{ago}) {amount})"] * (code != "en")]
    return _Language(code, words(_MONTHS), words(_UNITS) | {*days}, tuple(relative))


def _languages(declared: str, texts: Sequence[str]) -> list[_Language]:
    """English, the page's language, and any whose words the texts use, as a template often declares the wrong one."""
    from dateparser.data.languages_info import language_order

    own = [code for code in [re.split("[-_]", declared.lower())[0]] if code in language_order]
    words = {word for text in texts for word in _words_of(text) if len(word) > 2 or word >= "\u2e80"}
    common = map(_language, language_order[:_COMMON_LANGUAGES])
    used = [each.code for each in common if not (words.isdisjoint(each.months) and words.isdisjoint(each.units))]
    return list(map(_language, dict.fromkeys(["en", *own, *used])))


def date_rule(texts: Sequence[str], declared_language: str = "") -> DateRule | None:
    """How to read the date that most of the texts hold, if they do."""
    texts = [text[:_MAX_TEXT] for text in texts if text]
    if not any(re.search(r"\d", text) for text in texts):
        return None
    found = {each.code: list(filter(None, each.dates_in(texts))) for each in _languages(declared_language, texts)}
    for code in sorted(found, key=lambda code: -len(found[code]))[:2]:
        dates = found[code]
        # A time such as "23:10 PM" cannot be read, but the day before it can.
        for each in (dates, _without_times(dates)) if len(dates) > len(texts) * _MOST else ():
            if rule := _checked_rule(each, code, declared_language, len(texts)):
                return rule
    return None


def _without_times(dates: list[re.Match[str]]) -> list[re.Match[str]]:
    return [_compiled(date.re.pattern.replace(_TIME, "")).match(date.string, date.start()) or date for date in dates]


def _checked_rule(dates: list[re.Match[str]], code: str, declared_language: str, total: int) -> DateRule | None:
    languages = tuple(dict.fromkeys((code, "en")))
    options = {"search_language": " ".join(languages)} if code != "en" else {}
    day_first = _is_day_first([date[0] for date in dates], languages, declared_language)
    options |= {} if day_first is None else {"search_day_first": "yes" if day_first else "no"}
    # The rule is right in either order. The spider says which option decides it.
    reader = DateReader(languages, day_first is not False, warns=False)
    by_pattern = {date.re.pattern: date for date in dates}
    sample = [*by_pattern.values(), *dates[:2]][:_CHECKED]
    readings = [reader.read(date[0]) for date in sample]
    if not all(readings):
        return None
    is_whole = all(len(date.string) - len(date[0]) < _MAX_LABEL for date in dates) and all(
        (whole := reader.read(date.string)) and part and whole.iso[:10] == part.iso[:10]
        for date, part in zip(sample, readings, strict=True)
    )
    # A site that says "5 minutes ago" now will say "yesterday" tomorrow.
    relative = _language(code).relative
    patterns = [*by_pattern, *(relative if by_pattern.keys() & {*relative} else ())]
    pattern = "" if is_whole else _simplified("|".join(dict.fromkeys(patterns)), dates)
    rule = DateRule(pattern, options, len(dates) / total, by_pattern.keys().isdisjoint(_INCOMPLETE))
    # The spider takes the first match, whether or not its word is a month.
    agreeing = sum(date[0] in rule.cut(date.string) for date in dates)
    return rule if agreeing > total * _MOST else None


def _simplified(pattern: str, dates: list[re.Match[str]]) -> str:
    """Without the optional parts that this site has no use for, since a person will read it."""

    def cuts(each: str) -> list[list[str]]:
        return [re.findall(each, date.string)[:1] for date in dates]

    for part in _OPTIONAL:
        pattern = shorter if cuts(shorter := pattern.replace(part, "")) == cuts(pattern) else pattern
    return pattern.replace(_WORD, r"[^\W\d]") if all(date[0].isascii() for date in dates) else pattern


def _is_day_first(dates: list[str], languages: tuple[str, ...], declared_language: str) -> bool | None:
    """It is written down, as tomorrow's rows may not show it."""
    if not any(re.match(r"\d\d?[-./]\d\d?[-./]", date) for date in dates):
        return None
    reader = DateReader(languages)
    reader.note_order(dates)
    return reader.is_day_first(declared_language)
