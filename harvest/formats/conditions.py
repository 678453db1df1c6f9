"""The conditions of an output's `filter` and a job's `notify_if`."""

import logging
import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from harvest.errors import ConfigError, suggest
from harvest.extract.patterns import Pattern
from harvest.formats.dataset import infer_wk_names
from harvest.formats.values import as_text

logger = logging.getLogger(__name__)

_FORMS = "FIELD~PATTERN, FIELD!~PATTERN, FIELD<NUMBER, FIELD>NUMBER, FIELD:changed, FIELD:fell or FIELD:rose"
_CONDITION = re.compile(r"([^\s!~<>]+?)\s*(?:(!?~|<|>)\s*(.*)|:\s*(changed|fell|rose))", re.IGNORECASE)
_ORDERS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    ">": operator.gt,
    "fell": operator.lt,
    "rose": operator.gt,
}


def _number(value: Any) -> float:
    """NaN, which is neither more nor less than anything, for what is no number."""
    text = as_text(value).strip()
    return float(text) if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", text) else math.nan


@dataclass
class Condition:
    source: str
    field: str
    test: str
    pattern: Pattern | None = None
    limit: float = math.nan
    _has_warned = False

    @property
    def reads_diff(self) -> bool:
        return self.test.isalpha() or self.field == "diff"

    def holds(self, record: Mapping[str, Any], field: str) -> bool:
        """`field` is the record's own name for this condition's."""
        diff = record["diff"] if isinstance(record.get("diff"), Mapping) else {}
        if self.pattern:
            texts = _changed_texts(diff) if field == "diff" and diff else [as_text(record.get(field))]
            return any(map(self.pattern.found_in, texts)) == (self.test == "~")
        if not self.reads_diff:
            return _ORDERS[self.test](self._read(record.get(field)), self.limit)
        fields = diff.get("fields") or {}
        values = fields.get(field) or {}
        if self.test == "changed":
            # A page's text is compared sentence by sentence, and not as a field.
            return bool(values or (field == "text" and diff.get("edits")) or (field == "diff" and diff))
        # Amounts in two currencies cannot be compared.
        currency = fields.get(f"{field}_currency") or (field == "price" and fields.get("currency"))
        if currency and currency["old"] and currency["new"]:
            return False
        return bool(values) and _ORDERS[self.test](self._read(values["new"]), self._read(values["old"]))

    def _read(self, value: Any) -> float:
        if math.isnan(number := _number(value)) and re.search(r"\d", as_text(value)) and not self._has_warned:
            self._has_warned = True
            message = "%s cannot compare %r, which is no plain number; set %s_type = number or money"
            logger.warning(message, self.source, as_text(value)[:50], self.field, extra={"is_notice": True})
        return number


def _changed_texts(diff: Mapping[str, Any]) -> Iterator[str]:
    """Each edited sentence and field, as it was and as it is."""
    for edit in (*(diff.get("fields") or {}).values(), *(diff.get("edits") or ())):
        yield from (as_text(edit["old"]), as_text(edit["new"]))
    yield from map(as_text, (*(diff.get("removed") or ()), *(diff.get("added") or ())))


def read_conditions(value: Any) -> tuple[Condition, ...]:
    lines = value if isinstance(value, list | tuple) else str(value).split("\n")
    return tuple(_condition(str(line).strip()) for line in lines if str(line).strip())


def _condition(source: str) -> Condition:
    if not (parts := _CONDITION.fullmatch(source)):
        raise ValueError(f"{source!r} is not {_FORMS}")
    field, test, operand = parts[1], parts[2] or parts[4].lower(), parts[3]
    if "~" in test:
        return Condition(source, field, test, Pattern(operand, f"the condition on {field}"))
    if operand is not None and math.isnan(_number(operand)):
        raise ValueError(f"{source!r}: {operand!r} is not a number, such as 19.99")
    return Condition(source, field, test, limit=_number(operand))


class Sieve:
    """Conditions that must all hold, for records that come one at a time."""

    def __init__(self, key: str, conditions: Sequence[Condition]) -> None:
        self._key = key
        self.conditions = conditions
        self._roles: dict[str, str] = {}
        self._names_seen: set[str] = set()

    def note(self, record: Mapping[str, Any], wk_names: Mapping[str, str]) -> None:
        """Of every record, as the few that are tested may all lack a field."""
        if self.conditions:
            self._roles = infer_wk_names(list(record)) | dict(wk_names)
            self._names_seen.update(record, self._roles, ["diff"])

    def accepts(self, record: Mapping[str, Any]) -> bool:
        """The record that was noted last."""
        roles = self._roles
        return all(
            each.holds(record, each.field if each.field in record else roles.get(each.field, each.field))
            for each in self.conditions
        )

    def check_fields(self) -> None:
        """After the last record. A misspelt field would otherwise let nothing through, with no word of why."""
        for each in self.conditions if self._names_seen else ():
            if each.field not in self._names_seen:
                hint = suggest(each.field, self._names_seen)
                raise ConfigError(f"{self._key}: there is no field {each.field!r}; {hint}")
