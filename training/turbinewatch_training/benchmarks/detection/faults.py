"""Faults added to real rows, and what an engineer would have made of the alarms."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from turbinewatch.arrays import Flags, Floats
from turbinewatch.inputs.history import History
from turbinewatch.outputs.alarm_record import Alarm

DAY = 86400.0
NEVER_ACCEPTED, A_WEEK = np.inf, 7 * DAY

# Rows, and the seconds after which what is still there is accepted, to their alarms in time order.
Watch = Callable[[History, float], list[Alarm]]
# A history and its inputs, to a trained model's watch.
Detector = Callable[[History, Sequence[str]], Watch]


class Figure(NamedTuple):
    name: str
    value: float
    least: float = -np.inf
    most: float = np.inf

    @property
    def is_met(self) -> bool:
        return self.least <= self.value <= self.most

    @property
    def aim(self) -> str:
        if np.isfinite(self.least):
            return f"≥ {self.least:g}"
        return f"≤ {self.most:g}" if np.isfinite(self.most) else ""


@dataclass(frozen=True)
class Fault:
    """Each of the sensors reads `offset` more, in its own unit, and the share `gain` more."""

    sensors: tuple[str, ...]
    offset: float = 0.0
    gain: float = 0.0


@dataclass(frozen=True)
class Spell:
    """A fault on one asset, from one time to another, both included."""

    asset: str
    start: float
    end: float
    fault: Fault

    def alarms_in(self, alarms: list[Alarm], days_more: float = 0.0) -> list[Alarm]:
        until = self.end + days_more * DAY
        return [a for a in alarms if a.asset == self.asset and self.start <= a.raised_at <= until]

    def named_by(self, alarms: list[Alarm]) -> list[Alarm]:
        return [alarm for alarm in self.alarms_in(alarms) if alarm.sensor in self.fault.sensors]

    def is_found(self, alarms: list[Alarm], untouched: list[Alarm]) -> bool:
        """It does not count if the rows would have raised the same alarm without it."""
        return bool(self.named_by(alarms)) and not self.named_by(untouched)


def end_of(alarm: Alarm) -> float:
    return np.inf if alarm.cleared_at is None else alarm.cleared_at


def times_of(history: History) -> Floats:
    assert history.times is not None
    return history.times


def rows_in_alarm(history: History, alarms: list[Alarm]) -> Flags:
    times, flags = times_of(history), np.zeros(len(history), bool)
    for alarm in alarms:
        own = history.slots == history.assets.index(alarm.asset)
        flags |= own & (times >= alarm.raised_at) & (times < end_of(alarm))
    return flags


def percent(flags: Sequence[bool] | Flags) -> float:
    return 100 * float(np.mean(flags)) if len(flags) else 0.0


def spoilt(history: History, spells: list[Spell], growing: bool = False) -> History:
    """A growing fault runs from nothing to twice its size."""
    times, readings = times_of(history), history.readings.copy()
    for spell in spells:
        own = history.slots == history.assets.index(spell.asset)
        rows = np.flatnonzero(own & (times >= spell.start) & (times <= spell.end))
        size = 2 * (times[rows] - spell.start) / (spell.end - spell.start) if growing else 1.0
        for column in map(history.sensors.index, spell.fault.sensors):
            readings[rows, column] += size * (
                spell.fault.offset + spell.fault.gain * readings[rows, column]
            )
    return replace(history, readings=readings)


def _periods(history: History) -> Iterator[tuple[str, float, float]]:
    for asset in sorted(history.assets[slot] for slot in np.unique(history.slots)):
        times = times_of(history)[history.slots == history.assets.index(asset)]
        yield asset, float(times.min()), float(times.max())


def _spells(history: History, faults: list[Fault], days: float, every: float) -> list[Spell]:
    """The faults in turn, each in the last `days` of so many."""
    ends = [
        (asset, first + count * every * DAY)
        for asset, first, last in _periods(history)
        for count in range(1, int((last - first) / (every * DAY)) + 1)
    ]
    return [
        Spell(asset, end - days * DAY, end, faults[number % len(faults)])
        for number, (asset, end) in enumerate(ends)
    ]


def service_life(
    lives: list[tuple[Watch, History]],
    faults: list[Fault],
    most_alarms: float,
    least_found: float,
    slow_days: float = 0.0,
) -> list[Figure]:
    """Real rows untouched and with faults, while an engineer accepts what has lasted a week.

    A fault lasts 5 days in every 15. In a further run, another kind joins it for its last 3.
    """
    alarms, years = 0, 0.0
    found, held, cleared, followed, second, slow = (list[bool]() for _ in range(6))
    for watch, rows in lives:
        untouched, spells = watch(rows, A_WEEK), _spells(rows, faults, 5, 15)
        alarms += len(untouched)
        years += sum(last - first for _, first, last in _periods(rows)) / (365 * DAY)
        raised = watch(spoilt(rows, spells), A_WEEK)
        for spell in spells:
            found.append(spell.is_found(raised, untouched))
            if found[-1]:
                end = end_of(spell.named_by(raised)[0])
                held.append(end >= spell.end)
                cleared.append(min(end, times_of(rows).max()) <= spell.end + 6 * DAY)
                followed.append(
                    len(spell.alarms_in(raised, 3)) > len(spell.alarms_in(untouched, 3)) + 1
                )
        if len(faults) > 1:
            other = dict(zip(faults, np.roll(np.array(faults), -(len(faults) // 2)), strict=True))
            joining = [replace(s, start=s.start + 2 * DAY, fault=other[s.fault]) for s in spells]
            raised = watch(spoilt(rows, spells + joining), A_WEEK)
            second += [spell.is_found(raised, untouched) for spell in joining]
        if slow_days:
            spells = _spells(rows, faults, slow_days, 1.5 * slow_days)
            raised = watch(spoilt(rows, spells, growing=True), A_WEEK)
            slow += [len(s.named_by(raised)) > len(s.named_by(untouched)) for s in spells]
    return [
        Figure("Alarms a year for each asset", alarms / years, most=most_alarms),
        Figure("Faults found and named, %", percent(found), least_found),
        Figure("Raised until the fault ends, %", percent(held), 90),
        Figure("Cleared within 6 days of that, %", percent(cleared), 85),
        Figure("With further alarms, %", percent(followed), most=10),
        *[Figure("Second faults found and named, %", percent(second), least_found - 10)]
        * bool(second),
        *[Figure("Slow faults found and named, %", percent(slow), least_found)] * bool(slow),
    ]
