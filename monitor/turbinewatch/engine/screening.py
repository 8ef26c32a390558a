"""Which readings can be trusted, and which steps can be judged at all."""

import operator
from dataclasses import dataclass

import numpy as np

from turbinewatch.arrays import Flags, Floats, Ints
from turbinewatch.engine.columns import Columns
from turbinewatch.engine.runs import Runs
from turbinewatch.engine.states import SensorFault, State
from turbinewatch.engine.steps import Steps
from turbinewatch.model.card import Card
from turbinewatch.sentinels import is_sentinel

COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
}


@dataclass
class Running(Columns):
    """When each asset last stood still, and each of its readings last moved. Times are in steps."""

    clock: Floats
    is_off: Flags
    last_off: Floats
    running_time: Floats
    readings: Floats
    # In running time.
    last_change: Floats

    @classmethod
    def blank(cls, assets: int, sensors: int) -> "Running":
        return cls(
            clock=np.full(assets, -np.inf),
            is_off=np.zeros(assets, bool),
            last_off=np.full(assets, -np.inf),
            running_time=np.zeros(assets),
            readings=np.full((assets, sensors), np.nan, np.float32),
            last_change=np.zeros((assets, sensors)),
        )


@dataclass
class Screening(Columns):
    # NORMAL where the row can be judged; otherwise OFF, SETTLING or DEGRADED.
    state: Ints
    # A SensorFault for each reading.
    faults: Ints
    # The readings that say nothing about the machine.
    unknown: Flags
    # Steps of running time for which each reading has not changed.
    flat_for: Floats


class Screen:
    def __init__(self, card: Card) -> None:
        self._settings, self._most_lost = card.alarm, card.tuning.most_lost
        self._center, scale, self._low, self._high = np.array(
            [(s.center, s.scale, s.low, s.high) for s in card.sensors], np.float32
        ).T.copy()
        self._reach = card.tuning.sentinel_distance * scale
        self._longest_flat = np.array([s.longest_flat or np.inf for s in card.sensors])
        off = card.alarm.off
        self._off_column = card.sensor_names.index(off.sensor) if off else 0

    def is_usable(self, readings: Floats) -> Flags:
        usable: Flags = self._faults(readings) == SensorFault.NONE
        return usable

    def __call__(
        self, state: Running, runs: Runs, steps: Steps, clock: Floats
    ) -> tuple[Running, Screening]:
        """`clock` is each row's time in steps."""
        readings = steps.readings
        faults = self._faults(readings)
        off = np.zeros(len(readings), bool)
        if condition := self._settings.off:
            switch = self._off_column
            off = COMPARISONS[condition.comparison](readings[:, switch], condition.threshold)
            off = runs.latest(state.is_off, off, faults[:, switch] == SensorFault.NONE)
        last_off = runs.latest(state.last_off, clock, off & steps.is_step)
        # Half a step of slack, here and below, so that jitter in the times cannot decide.
        settling = clock - last_off < self._settings.settling + 0.5

        elapsed = np.minimum(clock - runs.previous(state.clock, clock), 1.0)
        running_time = runs.total(state.running_time, elapsed * ~off)
        changed = readings != runs.previous(state.readings, readings)
        now = np.broadcast_to(running_time[:, None], readings.shape)
        last_change = runs.latest(state.last_change, now, changed)
        flat_for = now - last_change
        unknown = faults != SensorFault.NONE
        if (frozen := (flat_for > self._longest_flat + 0.5) & ~unknown).any():
            faults[frozen] = SensorFault.FROZEN
            # One that fell to 0 or pegs at the end of its range may well be true.
            unknown |= frozen & (readings != 0) & (readings > self._low) & (readings < self._high)

        verdict = np.where(off, State.OFF, np.where(settling, State.SETTLING, State.NORMAL))
        if faults.any():
            many = np.count_nonzero(unknown, axis=1) > self._most_lost * readings.shape[1] + 1e-9
            # "Off" is believed only while the sensor that says so can be read.
            of_switch = faults[:, self._off_column]
            unread = (of_switch == SensorFault.MISSING) | (of_switch == SensorFault.BAD_QUALITY)
            verdict[np.where(off, unread, many)] = State.DEGRADED
        after = Running(clock, off, last_off, running_time, readings, last_change)[runs.lasts]
        return after, Screening(verdict, faults, unknown, flat_for)

    def _faults(self, readings: Floats) -> Ints:
        faults = np.zeros(readings.shape, np.int8)
        ordinary = np.abs(readings - self._center) <= self._reach
        if not ordinary.all():
            odd = readings[~ordinary]
            sentinel = is_sentinel(odd) * SensorFault.BAD_QUALITY
            faults[~ordinary] = np.where(np.isnan(odd), SensorFault.MISSING, sentinel)
        return faults
