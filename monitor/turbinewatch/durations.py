"""Lengths of time as people write them."""

import re

from turbinewatch.errors import UserError

UNITS = {"d": 86400.0, "h": 3600.0, "min": 60.0, "s": 1.0, "ms": 0.001}


def parse_duration(text: str) -> float:
    """Seconds in text such as `90s`, `10min` or `1.5h`; a bare number is seconds."""
    match = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*(d|h|min|ms|m|s|)\s*", text.lower())
    if not match:
        raise UserError(f"{text!r} is not a duration; write it like 30s, 10min, 2h or 1d")
    unit = {"": "s", "m": "min"}.get(match[2], match[2])
    return float(match[1]) * UNITS[unit]


def format_duration(seconds: float, digits: int = 4) -> str:
    unit = next((unit for unit, size in UNITS.items() if seconds >= size), "s")
    return f"{float(f'{seconds / UNITS[unit]:.{digits}g}'):g} {unit}"
