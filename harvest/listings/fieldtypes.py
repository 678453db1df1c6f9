"""A field's text as a value of its type. What could be read in two ways is not read at all."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from harvest.listings.identity import distinct, hit_url
from harvest.listings.options import DateOptions
from harvest.listings.page import ResultPage
from harvest.listings.rules import FieldRule, Fields

logger = logging.getLogger(__name__)

Number = int | float

_NUMBER = re.compile(r"(?:\d{1,3}(?:[\s'’]\d{3}(?!\d))+|\d+|(?<![\w.,])(?=[.,]\d))(?:[.,]\d+)*")
_GROUPED = re.compile(r"\d*|[1-9]\d{0,2}([.,])(?:\d{2,3}\1)*\d{3}")
# As in 1.2k or 3 million. The number alone would be wrong.
_MAGNITUDE = re.compile(r"[kKMB]\b|\s?(?:thousand|[mb]illion|mio|mrd|bn)\b", re.ASCII)
_MAX_DIGITS = 18
# The selectors of values that are written for programs, with a point in any language
_FOR_MACHINES = re.compile(r"(?:::attr\(|@)(?:content|value|data-[\w-]+)\)?$|(?<![\w.#-])meta(?:\[.*\])?$")
_TRUTHS = {
    **dict.fromkeys(("true", "yes", "y", "1", "on", "ja", "oui", "sí", "sì", "sim", "да", "✓", "✔"), True),
    **dict.fromkeys(("false", "no", "n", "0", "off", "nein", "nee", "non", "não", "нет", "✗", "✘"), False),
}


def read_number(text: str, language: str = "") -> Number | None:
    """The only number in the text. The language decides whether 1,234 is more than a thousand."""
    found = list(_NUMBER.finditer(text))
    return _value_of(found[0], language) if len(found) == 1 else None


def _value_of(found: re.Match[str], language: str) -> Number | None:
    written = re.sub(r"[\s'’]", "", found[0])
    if len(written) > _MAX_DIGITS or _MAGNITUDE.match(found.string, found.end()):
        return None
    whole, fraction = written, ""
    if parts := re.fullmatch(r"(.*)([.,])(\d+)", written):
        is_decimal = parts[2] not in parts[1]
        if written == found[0] and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", written):
            if not (locale := _locale_of(language)):
                return None
            is_decimal = parts[2] == locale.number_symbols["latn"]["decimal"]
        whole, fraction = (parts[1], parts[3]) if is_decimal else (written, "")
    if not _GROUPED.fullmatch(whole):
        return None
    digits = re.sub("[.,]", "", whole)
    sign = -1 if re.search(r"(?<!\w)[-−][^\w\s]?$", found.string[: found.start()]) else 1
    return sign * (float(f"{digits}.{fraction}") if fraction else int(digits))


def read_money(text: str, language: str = "") -> tuple[Number | None, str | None]:
    """The only amount in the text, and the ISO code of its currency. Beside a price, a bare number does not count."""
    found = (each for each in _NUMBER.finditer(text) if not text[each.end() :].lstrip().startswith("%"))
    numbers = [(each, _currency_beside(each, language)) for each in found]
    amounts = {
        # Without a language, the currency's own country tells how its amounts are written.
        (_value_of(number, language or (f"und-{code[:2]}" if code and code != "EUR" else "")), code)
        for number, code in [each for each in numbers if each[1]] or numbers
    }
    amount, code = amounts.pop() if len(amounts) == 1 else (None, None)
    return (None, None) if amount is None else (amount, code)


def _currency_beside(number: re.Match[str], language: str) -> str | None:
    before = re.search(r"([^\s\d(:~+-]+)\s?-?$", number.string[max(number.start() - 12, 0) : number.start()])
    after = re.match(r"(?:[.,][-–]+)?\s?([^\s\d)/,*]+)", number.string[number.end() : number.end() + 12])
    signs = [each[1] for each in (before, after) if each]
    # In "$20 CAD" the code says more than the symbol.
    codes = (currency_code(sign, language) for sign in sorted(signs, key=len, reverse=True))
    return next(filter(None, codes), None)


def currency_code(sign: str, language: str = "") -> str | None:
    known = _currencies(language)
    sign = unicodedata.normalize("NFKC", sign).strip()
    return known.get(sign.rstrip(".")) or (known.get(sign[-1]) if sign and not sign[-1].isalpha() else None)


@lru_cache(maxsize=64)
def _currencies(language: str) -> dict[str, str]:
    """Each code and symbol. The page's own locale decides what $ and kr are."""
    english = _locale_of("en")
    known = {code: code for code in english.currencies}
    for locale in filter(None, [_locale_of("en-001"), english, _locale_of(language)]):
        known |= {
            unicodedata.normalize("NFKC", symbol).rstrip("."): code for code, symbol in locale.currency_symbols.items()
        }
    return known


@lru_cache(maxsize=64)
def _locale_of(language: str) -> Any:
    from babel import Locale, UnknownLocaleError

    for name in distinct([language.replace("_", "-"), re.split("[-_]", language)[0]]):
        try:
            return Locale.parse(name, sep="-") if name != "und" else None
        except (ValueError, UnknownLocaleError):
            continue
    return None


def columns_of(rules: Mapping[str, FieldRule]) -> list[str]:
    return distinct(
        each for name, rule in rules.items() for each in (name, f"{name}_currency" * (rule.type == "money"))
    )


class TypeReader:
    """Gives the fields that have a FIELD_type their values, and counts the texts that are not of that type."""

    def __init__(self, options: DateOptions) -> None:
        self.dates = options.date_reader()
        self.unread: Counter[str] = Counter()
        self._language = (
            options.search_language[0] if options.search_language is not DateOptions.search_language else ""
        )

    def language_of(self, page: ResultPage) -> str:
        return page.language if page.language.lower().startswith(self._language) else self._language

    def note_dates(self, rules: Mapping[str, FieldRule], rows: Iterable[Fields]) -> None:
        names = [name for name, rule in rules.items() if rule.type == "date"]
        self.dates.note_order(text for row in rows for name in names for text in row.get(name, ()))

    def values(
        self, rules: Mapping[str, FieldRule], fields: Fields, page: ResultPage
    ) -> tuple[dict[str, Any], set[str]]:
        """The typed fields, and the names of the dates among them that count from now."""
        values: dict[str, Any] = {}
        relative = set()
        for name, rule in rules.items():
            if not rule.type:
                continue
            texts = [text for text in fields.get(name, ()) if text]
            if rule.type == "list":
                values[name] = texts
            elif rule.type == "money":
                amount, code = read_money(texts[0], self._language_for(rule, texts[0], page)) if texts else (None, None)
                values[name] = amount
                if f"{name}_currency" not in rules:
                    values[f"{name}_currency"] = code
            elif rule.type == "date" and texts:
                reading = self.dates.read(texts[0], page_language=page.language)
                values[name] = reading and reading.iso
                relative |= {name} if reading and reading.is_relative else set()
            else:
                values[name] = self._value(rule, texts[0], page) if texts else None
            if texts and values[name] is None:
                self._count(name, rule, texts[0], page)
        return values, relative

    def _language_for(self, rule: FieldRule, text: str, page: ResultPage) -> str:
        is_for_machines = rule.query and (
            rule.query.language in {"json", "data"} or _FOR_MACHINES.search(rule.query.expression)
        )
        return "en" if is_for_machines and re.fullmatch(r"-?\d+\.\d+", text) else self.language_of(page)

    def _value(self, rule: FieldRule, text: str, page: ResultPage) -> Any:
        if rule.type == "number":
            return read_number(text, self._language_for(rule, text, page))
        if rule.type == "bool":
            return _TRUTHS.get(text.casefold().rstrip("\ufe0f"))
        return hit_url(page.base, text, page.encoding) if rule.type == "url" else text

    def _count(self, name: str, rule: FieldRule, text: str, page: ResultPage) -> None:
        self.unread[name] += 1
        # The reader of dates has warnings of its own.
        if self.unread[name] == 1 and rule.type != "date":
            advice = f"cut it out with {name}_re" + ", or set search_language" * (not self.language_of(page))
            logger.warning("%s: %r at %s is not read as %s; %s", rule.key, text[:60], page.url, rule.type, advice)
