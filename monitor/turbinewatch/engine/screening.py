"""Which readings can be trusted, and which steps can be judged at all."""

from dataclasses import dataclass

import numpy as np

from turbinewatch.arrays import Flags, Floats, Ints
from turbinewatch.engine.columns import Columns
from turbinewatch.engine.runs import Runs
from turbinewatch.engine.states import STATE_OF_CAUSE, Cause, SensorFault
from turbinewatch.engine.steps import Steps
from turbinewatch.engine.stops import Standstill, Stops, follow_standstill
from turbinewatch.model.card import Card
from turbinewatch.sentinels import is_sentinel


@dataclass
class Running(Columns):
    """When each asset last stood still, and each of its readings last moved. Times are in steps."""

    clock: Floats
    # Whether the switch's last good reading meant off, and for how long it has.
    says_off: Flags
    said_off_for: Floats
    last_off: Floats
    running_time: Floats
    readings: Floats
    # In running time.
    last_change: Floats
    standstill: Standstill

    @classmethod
    def blank(cls, assets: int, sensors: int) -> "Running":
        return cls(
            clock=np.full(assets, -np.inf),
            says_off=np.zeros(assets, bool),
            said_off_for=np.zeros(assets),
            last_off=np.full(assets, -np.inf),
            running_time=np.zeros(assets),
            readings=np.full((assets, sensors), np.nan, np.float32),
            last_change=np.zeros((assets, sensors)),
            standstill=Standstill.blank(assets),
        )

    def take_stops(self, slots: Ints, other: "Running") -> None:
        """From a model with the same step, so that a deploy cuts no stop or start short."""
        self.clock[slots], self.last_off[slots] = other.clock, other.last_off
        self.standstill[slots] = other.standstill


@dataclass
class Screening(Columns):
    # The Cause for which the row cannot be judged, if there is one.
    cause: Ints
    standstill: Standstill
    # A SensorFault for each reading.
    faults: Ints
    # The readings that say nothing about the machine.
    unknown: Flags
    # Steps of running time for which each reading has not changed.
    flat_for: Floats

    @property
    def state(self) -> Ints:
        states: Ints = STATE_OF_CAUSE[self.cause]
        return states


class Screen:
    """Holds steps against what a model's card says of its sensors and its stops."""

    def __init__(self, card: Card) -> None:
        self.stops = Stops(card)
        self._settling, tuning = card.alarm.settling, card.tuning
        self._most_lost = tuning.most_lost
        self._center, scale, self._low, self._high = np.array(
            [(s.center, s.scale, s.low, s.high) for s in card.sensors], np.float32
        ).T.copy()
        self._reach = tuning.sentinel_distance * scale
        self._longest_flat = np.array([s.longest_flat or np.inf for s in card.sensors])
        self._moving = np.flatnonzero(np.isfinite(self._longest_flat))
        # The history's longest flat run of its liveliest sensor bounds that of all together.
        self.longest_all_flat = np.inf
        if len(self._moving) >= tuning.sensors_to_repeat:
            self.longest_all_flat = self._longest_flat.min() / tuning.frozen_after - 1

    def is_usable(self, readings: Floats) -> Flags:
        """Of samples, before they are averaged."""
        usable: Flags = self._faults(readings) == SensorFault.NONE
        off = self.stops.says_off(readings)
        usable[self.stops.is_contradicted(readings, usable, off, 0.0), self.stops.switch] = False
        return usable

    def __call__(
        self, state: Running, runs: Runs, steps: Steps, clock: Floats
    ) -> tuple[Running, Screening]:
        """`clock` is each row's time in steps. Half a step of slack keeps jitter from deciding."""
        readings, stops = steps.readings, self.stops
        faults = self._faults(readings)
        usable, of_switch = faults == SensorFault.NONE, faults[:, stops.switch]
        interval = clock - runs.previous(state.clock, clock)
        elapsed = np.minimum(interval, 1.0)

        off = says_off = runs.latest(state.says_off, stops.says_off(readings), of_switch == 0)
        said_off_for, is_idle = np.zeros(len(off)), off
        if says_off.any():
            goes_on = says_off & runs.previous(state.says_off, says_off)
            said_off_for = runs.streak(state.said_off_for, elapsed * goes_on, ~goes_on)
            runs_on = stops.is_contradicted(readings, usable, says_off, said_off_for + 0.5)
            of_switch[runs_on & (of_switch == 0)] = SensorFault.CONTRADICTED
            off = says_off & ~runs_on
            is_idle = off & stops.is_in_demand(readings, usable)
        last_off = runs.latest(state.last_off, clock, off & steps.is_step)
        settling = clock - last_off < self._settling + 0.5
        cause = np.where(off, np.where(is_idle, Cause.STANDING_IDLE, Cause.STOPPED), Cause.NONE)
        cause[settling & ~off] = Cause.STARTED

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
        if faults.any():
            many = np.count_nonzero(unknown, axis=1) > self._most_lost * readings.shape[1] + 1e-9
            # "Off" is believed only while the sensor that says so can be read.
            cause[np.where(off, ~usable[:, stops.switch], many)] = Cause.SENSORS_LOST
        cause[self._repeating(flat_for, usable, elapsed) & ~off] = Cause.REPEATING

        is_wasted = is_idle | (cause == Cause.STARTED)
        standstill = follow_standstill(
            state.standstill, runs, steps.times, interval, cause == Cause.NONE, is_wasted
        )
        after = Running(
            clock, says_off, said_off_for, last_off, running_time, readings, last_change, standstill
        )
        screening = Screening(cause, standstill, faults, unknown, flat_for)
        return after[runs.lasts], screening

    def _repeating(self, flat_for: Floats, usable: Flags, elapsed: Floats) -> Flags:
        """The rows on which no sensor has moved for longer than the history ever showed."""
        # A fast feed may carry each of the historian's rows many times, for up to a step.
        allowed = self.longest_all_flat + np.where(elapsed > 0.5, 0.5, 1.5)
        repeating: Flags = np.zeros(len(flat_for), bool)
        if len(rows := np.flatnonzero(flat_for.max(axis=1) > allowed)):
            at = np.ix_(rows, self._moving)
            is_flat = flat_for[at] > allowed[rows, None]
            repeating[rows] = (is_flat | ~usable[at]).all(axis=1) & is_flat.any(axis=1)
        return repeating

    def _faults(self, readings: Floats) -> Ints:
        faults = np.zeros(readings.shape, np.int8)
        ordinary = np.abs(readings - self._center) <= self._reach
        if not ordinary.all():
            odd = readings[~ordinary]
            sentinel = is_sentinel(odd) * SensorFault.BAD_QUALITY
            faults[~ordinary] = np.where(np.isnan(odd), SensorFault.MISSING, sentinel)
        return faults
