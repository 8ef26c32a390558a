"""What every decoder yields, and the reasons why a message can yield nothing."""

import math
import time as clock
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import datetime
from enum import StrEnum
from operator import itemgetter
from typing import Any, NamedTuple

from turbinewatch.inputs.instants import epoch_divisor

MISSING = math.nan
# A value that its sender marks as untrustworthy. The engine reports it as bad quality.
BAD = math.inf
MOST_TAGS_PER_SAMPLE = 20_000
MOST_DEPTH = 16
LONGEST_NAME = 200
_SWITCHES = {"true": 1.0, "on": 1.0, "false": 0.0, "off": 0.0}


class Readings(NamedTuple):
    # As the payload names it, if it does.
    asset: str | None
    # None if not given; NaN if it cannot be read.
    time: float | None
    values: dict[str, float]
    # Whether the format says that silence means unchanged.
    on_change: bool = False
    # The asset is gone, and so is all that it reported.
    died: bool = False


class Reason(StrEnum):
    """Why a message, or one sample in it, was not scored."""

    EMPTY = "empty"
    RETAINED = "retained"
    UNUSED = "unused"
    LATE_OR_REPEATED = "late_or_repeated"
    TOO_LARGE = "too_large"
    TOO_DEEP = "too_deep"
    TOO_MANY_TAGS = "too_many_tags"
    TOO_MANY_ASSETS = "too_many_assets"
    NOT_JSON = "not_json"
    NOT_AN_OBJECT = "not_an_object"
    NOT_SPARKPLUG = "not_sparkplug"
    UNKNOWN_ALIAS = "unknown_alias"
    NO_SENSORS = "no_sensors"
    BAD_TIMESTAMP = "bad_timestamp"
    FUTURE = "future"
    BAD_TOPIC = "bad_topic"
    INTERNAL_ERROR = "internal_error"


class RejectedError(Exception):
    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


def number(value: object) -> float:
    """Whatever is not a number is missing, never 0."""
    if isinstance(value, str):
        value = _SWITCHES.get(value.strip().lower(), value)
    try:
        return float(value) if isinstance(value, float | int | str) else MISSING
    except (ValueError, OverflowError):
        return MISSING


def numbers(cells: Collection[Any]) -> Collection[float]:
    """`number` of each. The usual cells need no call of their own."""
    if (kinds := set(map(type, cells))) == {float}:
        return cells
    if kinds <= {float, int, bool}:
        with suppress(OverflowError):
            return list(map(float, cells))
    return list(map(number, cells))


def seconds(stamp: object) -> float | None:
    """An epoch time in any unit, or ISO 8601, in this machine's zone if it names none."""
    if stamp is None:
        return None
    if type(stamp) is float:
        return stamp / epoch_divisor(stamp)
    try:
        if isinstance(stamp, str) and not stamp.replace(".", "", 1).isdigit():
            moment = datetime.fromisoformat(stamp.strip())
            return moment.timestamp() if moment.tzinfo else _local_seconds(moment)
    except (ValueError, OverflowError, OSError):
        return math.nan
    epoch = math.nan if isinstance(stamp, bool) else number(stamp)
    return epoch / epoch_divisor(epoch)


def _local_seconds(moment: datetime) -> float:
    """In the hour that daylight saving repeats, a time belongs to the pass that is nearer."""
    first, second = moment.timestamp(), moment.replace(fold=1).timestamp()
    return second if first < second and clock.time() > (first + second) / 2 else first


def text(value: object) -> str | None:
    """A name, which some senders write as a number."""
    return str(value) if type(value) in (str, int) else None


def check_size(tags: int, depth: int = 0) -> None:
    if depth > MOST_DEPTH:
        raise RejectedError(Reason.TOO_DEEP, f"it is nested more than {MOST_DEPTH} levels deep")
    if tags > MOST_TAGS_PER_SAMPLE:
        raise RejectedError(Reason.TOO_MANY_TAGS, f"it has over {MOST_TAGS_PER_SAMPLE:,} tags")


def in_rounds(
    asset: str | None, entries: list[tuple[float | None, str, float]], on_change: bool
) -> Iterator[Readings]:
    """Values with times of their own, as rounds in which no tag comes twice."""
    values = {tag: value for _, tag, value in entries}
    times = {time for time, _, _ in entries}
    if len(times) == 1 and len(values) == len(entries):
        yield Readings(asset, times.pop(), values, on_change)
        return
    dated = [(time, tag, value) for time, tag, value in entries if time and time > 0]
    latest = max(dated, key=itemgetter(0))[0] if dated else None
    if any(time is not None and not time > 0 for time in times):
        yield Readings(asset, math.nan, values)
    ordered: list[tuple[float | None, str, float]] = [*sorted(dated, key=itemgetter(0))]
    ordered += [(latest, tag, value) for time, tag, value in entries if time is None]
    # A repeated tag opens a new round, which takes all that shares its time.
    done: dict[str, float] = {}
    now: dict[str, float] = {}
    done_time = now_time = None
    for time, tag, value in ordered:
        if time != now_time or tag in now:
            done |= now
            now, done_time = {}, now_time
        if tag in done:
            yield Readings(asset, done_time, done, on_change)
            done = {}
        now[tag], now_time = value, time
    if now:
        yield Readings(asset, now_time, done | now, on_change)
