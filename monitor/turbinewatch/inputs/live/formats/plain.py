"""A JSON object with one key a sensor. Nested keys are joined with dots."""

from collections.abc import Iterator
from typing import Any

from turbinewatch.inputs.live.formats import tag
from turbinewatch.inputs.live.readings import (
    LONGEST_NAME,
    Readings,
    check_size,
    number,
    numbers,
    seconds,
    text,
)
from turbinewatch.inputs.live.source import Source

TIME_KEY = "timestamp"
_TIME_KEYS = (TIME_KEY, "time", "ts", "datetime", "@timestamp")
_SPELLINGS = (
    *dict.fromkeys(f(key) for key in _TIME_KEYS for f in (str, str.title, str.upper)),
    *("timeStamp", "TimeStamp", "dateTime", "DateTime"),
)
_YEAR_2000 = 946_684_800


def decode(document: dict[str, Any], source: Source) -> Iterator[Readings]:
    rest = document.copy()
    time = seconds(rest.pop(time_key(document, source) or "\0", None))
    yield Readings(text(rest.pop(source.asset_key, None)), time, flatten(rest))


def time_keys(document: dict[str, Any], source: Source) -> Iterator[str]:
    """The keys that may hold the time, likeliest first."""
    return iter([source.time_key]) if source.time_key else filter(document.__contains__, _SPELLINGS)


def time_key(document: dict[str, Any], source: Source) -> str | None:
    for key in time_keys(document, source):
        # Under its other names it might be an uptime or a time of day.
        if source.time_key or key.lower() == TIME_KEY or is_date(seconds(document[key])):
            return key
    return None


def is_date(time: float | None) -> bool:
    return time is not None and time > _YEAR_2000


def flatten(node: dict[str, Any], depth: int = 1) -> dict[str, float]:
    check_size(len(node), depth)
    cells = node.values()
    if dict not in (kinds := set(map(type, cells))):
        return dict(zip(node, numbers(cells), strict=True))
    groups, values = node, {}
    if kinds != {dict}:
        groups = {key: cell for key, cell in node.items() if type(cell) is dict}
        values = {key: number(node[key]) for key in node if key not in groups}
    if (alike := tag.values_of_alike(groups.values())) is not None:
        values.update(zip(groups, alike, strict=True))
        return values
    for key, group in groups.items():
        if tag.is_reading(group):
            values[key] = tag.from_object(group)[1]
        elif len(key) < LONGEST_NAME:
            values |= {f"{key}.{name}": v for name, v in flatten(group, depth + 1).items()}
            check_size(len(values))
    return values
