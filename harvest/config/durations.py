"""Lengths of time as a config writes them, such as 30m or 7d."""

import re
from typing import Any

from harvest.arguments import single

MINUTE, HOUR, DAY = 60, 3600, 86400

_UNITS = {"s": 1, "m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}


def seconds_in(text: str) -> float | None:
    found = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([smhdw])", text.lower())
    return float(found[1]) * _UNITS[found[2]] if found else None


def duration(value: Any) -> float:
    """An option's seconds."""
    if not 1 <= (seconds := seconds_in(single(value)) or 0) <= 366 * DAY:
        raise ValueError(f"{value!r} is not a time from 1s to 366d, such as 30m, 6h or 1d")
    return seconds


def describe_duration(seconds: float) -> str:
    unit = next((unit for unit in "dhm" if seconds % _UNITS[unit] == 0), "s")
    return f"{seconds / _UNITS[unit]:g}{unit}"
