"""Turns samples into the model's steps, for training, backtests and the daemon alike.

A sample that comes at the model's own rate is a step at once. Faster ones are averaged over the
steps of the clock, and a step is complete when a later sample arrives. Meanwhile the averages of
its parts are passed on as glimpses, in which only a gross deviation counts.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from turbinewatch.arrays import Flags, Floats, Ints
from turbinewatch.engine.columns import Columns
from turbinewatch.engine.runs import Runs
from turbinewatch.model.tuning import Tuning


@dataclass
class Gathering(Columns):
    """Each asset's newest sample, and the sums of those that are in no step yet."""

    samples: Ints
    time: Floats
    readings: Floats
    # Whether that sample came about a step or more after the one before it.
    is_spaced: Flags
    # [asset, the sensors' sums, their counts, and the number of samples]
    step_sums: Floats
    glimpse_sums: Floats

    @classmethod
    def blank(cls, assets: int, sensors: int) -> "Gathering":
        return cls(
            samples=np.zeros(assets, np.int64),
            time=np.full(assets, -np.inf),
            readings=np.full((assets, sensors), np.nan, np.float32),
            is_spaced=np.ones(assets, bool),
            step_sums=np.zeros((assets, 2 * sensors + 1)),
            glimpse_sums=np.zeros((assets, 2 * sensors + 1)),
        )


@dataclass
class Stamps(Columns):
    """Samples' own times, which may repeat or go back while the engine's clock only rises."""

    times: Floats
    # Whether each is backlog from between samples that came before it.
    fills_gap: Flags

    @classmethod
    def in_order(cls, times: Floats) -> "Stamps":
        return cls(times, np.zeros(len(times), bool))

    def of_steps(self, before: "Stamps", runs: Runs, rows: Ints, ends_on_row: Flags) -> "Stamps":
        """A step ends on the sample that completed it, or else on the one before."""
        pairs = zip(vars(self).values(), vars(before).values(), strict=True)
        return Stamps(
            *(np.where(ends_on_row, own[rows], runs.previous(old, own)[rows]) for own, old in pairs)
        )


@dataclass
class Steps(Columns):
    """Steps and glimpses, grouped by asset and in time order."""

    slots: Ints
    # Of the last sample in each.
    times: Floats
    readings: Floats
    # The sample whose arrival completed it.
    rows: Ints
    is_step: Flags


def take_steps(
    state: Gathering,
    runs: Runs,
    times: Floats,
    readings: Floats,
    step: float | None,
    tuning: Tuning,
    is_usable: Callable[[Floats], Flags],
) -> tuple[Gathering, Steps]:
    """Each asset's `times` rise. With no `step`, every sample is one."""
    before = runs.previous(state.time, times)
    spaced = times - before >= tuning.own_rate * (step or 0.0)
    # The first sample of a burst is spaced too, but the one before it was not.
    alone = spaced & runs.previous(state.is_spaced, spaced)
    steps = Steps(runs.slots, times, readings, np.arange(len(times)), np.ones(len(times), bool))
    sums = [state.glimpse_sums, state.step_sums]
    if step and (not alone.all() or state.step_sums[:, -1].any()):
        usable = is_usable(readings) & ~alone[:, None]
        terms = np.column_stack([np.where(usable, readings, 0), usable, ~alone])
        last, found = runs.previous(state.readings, readings), []
        for kind, length in enumerate((step / tuning.glimpses, step)):
            begins = alone | (_period(times, length) != _period(before, length))
            sums[kind], rows, closed = _close_groups(runs, sums[kind], terms, begins)
            total, count = np.split(closed[:, :-1], 2, axis=1)
            # With no usable reading, the last one says whether it is missing or bad.
            mean = np.where(count > 0, total / np.maximum(count, 1), last[rows]).astype(np.float32)
            is_step = np.full(len(rows), bool(kind))
            found.append(Steps(runs.slots[rows], before[rows], mean, rows, is_step))
        steps = found[0].followed_by(found[1], steps[alone])
        steps = steps[np.argsort(steps.rows, kind="stable")]
    lasts = runs.lasts
    samples = state.samples + lasts - runs.firsts + 1
    return Gathering(samples, times[lasts], readings[lasts], spaced[lasts], sums[1], sums[0]), steps


def _period(times: Floats, length: float) -> Floats:
    # Rounding must not put a time that begins a period into the one before.
    return np.floor(times / length + 1e-4)


def _close_groups(
    runs: Runs, carried: Floats, terms: Floats, begins: Flags
) -> tuple[Floats, Ints, Floats]:
    """The sums left open; the rows that close a group with samples in it, and those sums."""
    starts = np.flatnonzero(begins | runs.is_first)
    sums = np.add.reduceat(terms, starts, dtype=np.float64)
    first_groups = np.searchsorted(starts, runs.firsts)
    sums[first_groups] += carried * ~begins[runs.firsts, None]
    closed = np.roll(sums, 1, axis=0)
    closed[first_groups] = carried
    chosen = begins[starts] & (closed[:, -1] > 0)
    return sums[np.append(first_groups[1:], len(sums)) - 1], starts[chosen], closed[chosen]
