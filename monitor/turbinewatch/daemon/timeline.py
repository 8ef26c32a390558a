"""Each asset's own times: which samples are repeats, where the gaps are, and the usual interval.

A sender's times may repeat, step back or come out of order. Only a sample that was seen before is
dropped. The others are judged in the order of their arrival, on a clock that always rises.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from turbinewatch.arrays import Flags, Floats, Ints
from turbinewatch.engine.columns import Columns
from turbinewatch.engine.runs import Runs
from turbinewatch.engine.steps import Stamps

REMEMBERED_SAMPLES = 192
REMEMBERED_GAPS = 8
SAMPLES_BETWEEN_ESTIMATES = 32
# A pause that comes once in more samples than this is an outage, and no part of the rhythm.
LONGEST_BURST = 12
# Times in whole seconds make a steady feed look uneven by this much.
JITTER_SECONDS = 2.0
# Samples that are too old to look up are a resend if they come in a rush, and a clock that was set
# back if they keep this share of their own pace for this long.
OWN_PACE, PACE_SECONDS = 0.5, 2.0
ANY_READINGS = 0
_TICK = 1e-4


@dataclass
class Timelines(Columns):
    """One entry for each asset. Times are the samples' own."""

    newest: Floats
    # Of the sample that came last, whether it was out of order, and its place on the clock.
    last: Floats
    was_late: Flags
    clock: Floats
    # What puts a sample that is in order on the clock.
    offset: Floats
    # A ring of the latest samples, and how many have passed through it.
    times: Floats
    fingerprints: Ints
    count: Ints
    # [asset, gap, start and end]. The first is all the time before the asset's first sample.
    gaps: Floats
    # The usual interval, the longest that is no gap, and the mean with equal times counted too.
    interval: Floats
    longest_interval: Floats
    spacing: Floats

    @classmethod
    def blank(cls, assets: int, step: float | None) -> "Timelines":
        def full(value: float, *shape: int) -> Floats:
            return np.full((assets, *shape), value, np.float64)

        return cls(
            newest=full(-np.inf),
            last=full(-np.inf),
            was_late=np.zeros(assets, bool),
            clock=full(-np.inf),
            offset=full(0),
            times=full(np.nan, REMEMBERED_SAMPLES),
            fingerprints=np.zeros((assets, REMEMBERED_SAMPLES), np.uint16),
            count=np.zeros(assets, np.int64),
            gaps=full(np.nan, REMEMBERED_GAPS, 2),
            interval=full(step or 0),
            longest_interval=full(np.inf),
            spacing=full(step or 0),
        )

    def start_after(self, slot: int, time: float) -> None:
        """Count all up to this time as seen, though the samples are not remembered."""
        if time > self.newest[slot]:
            self.newest[slot], self.last[slot], self.was_late[slot] = time, -np.inf, False
            self.clock[slot] = max(self.clock[slot], time + self.offset[slot])
            self.count[slot] += REMEMBERED_SAMPLES

    def carry_on_from(self, clock: Floats) -> None:
        """Follow the engine's clock, which placing the same samples in other batches may miss."""
        moved = np.flatnonzero(np.isfinite(clock) & (clock != self.clock))
        self.offset[moved] += clock[moved] - self.clock[moved]
        self.clock[moved] = clock[moved]


class Doubt(NamedTuple):
    """A sample that was taken for a resend. It stands until the asset's count moves on."""

    time: float
    arrival: float
    count_then: int


class Arrival(NamedTuple):
    """When a batch came, on the monotonic clock, and what is known by slot of the ones before."""

    now: float
    heard_at: Floats
    doubts: dict[int, Doubt]


class Gap(NamedTuple):
    slot: int
    start: float
    end: float


@dataclass
class Samples(Columns):
    """As the engine takes them."""

    slots: Ints
    clock: Floats
    readings: Floats
    stamps: Stamps


class Timeline:
    """Puts one batch of samples on their assets' timelines, which it changes in place."""

    def __init__(self, lines: Timelines, slots: Ints, times: Floats, readings: Floats) -> None:
        order = np.argsort(slots, kind="stable")
        self._lines, self._slots, self._times = lines, slots[order], times[order]
        clock = np.full(len(order), np.nan)
        self._samples = Samples(self._slots, clock, readings[order], Stamps.in_order(self._times))
        self._fingerprints = _fingerprints(self._samples.readings)
        self.gaps: list[Gap] = []

    def place(self, arrival: Arrival | None) -> Samples:
        """The samples that are new, by asset. With no `arrival`, all are taken to be."""
        runs = Runs(self._slots)
        highest = runs.highest_before(self._lines.newest[runs.assets], self._times)
        is_late = self._times <= highest
        if not is_late.any():
            self._place_in_order(np.arange(len(is_late)), runs)
            return self._samples
        # Each asset's spells in order and out of it take turns.
        turns = runs.total(
            np.zeros(len(runs.assets), int),
            is_late != runs.previous(np.zeros(len(runs.assets), bool), is_late),
        )
        order = np.argsort(turns, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(turns[order])) + 1):
            if not is_late[rows[0]]:
                self._place_in_order(rows, Runs(self._slots[rows]))
                continue
            for row in rows.tolist():
                self._place_late(row, arrival)
        return self._samples[~np.isnan(self._samples.clock)]

    def _place_in_order(self, rows: Ints, runs: Runs) -> None:
        lines, assets, times = self._lines, runs.assets, self._times[rows]
        before = runs.previous(lines.newest[assets], times)
        first, clock = times[runs.firsts], lines.clock[assets]
        offset = np.maximum(lines.offset[assets], clock + _TICK - first)
        if (returns := lines.was_late[assets]).any():
            leap = np.maximum(first - before[runs.firsts], _leap(lines.interval[assets]))
            offset[returns] = clock[returns] + (leap - first)[returns]
        self._samples.clock[rows] = clock = times + offset[runs.run]
        follows_a_sample = np.isfinite(runs.previous(lines.last[assets], times))
        lines.newest[assets] = lines.last[assets] = times[runs.lasts]
        lines.clock[assets], lines.offset[assets] = clock[runs.lasts], offset
        lines.was_late[assets] = False

        counted = lines.count[assets]
        count = runs.total(counted, np.ones(len(rows), int))
        at = runs.slots, (count - 1) % REMEMBERED_SAMPLES
        lines.times[at], lines.fingerprints[at] = times, self._fingerprints[rows]
        lines.count[assets] = count[runs.lasts]
        is_stale = _estimate_is_due(counted, count[runs.lasts])
        is_stale[runs.run[times - before > lines.longest_interval[runs.slots]]] = True
        if not is_stale.any():
            return
        _estimate_intervals(lines, assets[is_stale])
        starts = np.isinf(before)
        lines.gaps[runs.slots[starts], 0] = np.column_stack([before[starts], times[starts]])
        for row in np.flatnonzero(~starts & (times - before > lines.longest_interval[runs.slots])):
            self._open_gap(*(gap := Gap(int(runs.slots[row]), before[row], times[row])))
            if follows_a_sample[row]:
                self.gaps.append(gap)

    def _place_late(self, row: int, arrival: Arrival | None) -> None:
        lines, slot, time = self._lines, int(self._slots[row]), float(self._times[row])
        gaps, longest = lines.gaps[slot], lines.longest_interval[slot]
        in_gaps = np.flatnonzero((gaps[:, 0] < time) & (time < gaps[:, 1])).tolist()
        if arrival and not self._is_new(row, bool(in_gaps), arrival):
            return
        last, was_late = float(lines.last[slot]), lines.was_late[slot]
        if time == last:
            elapsed = self._time_within_stamp(row, arrival)
        else:
            follows_on = was_late and abs(time - last) <= longest < np.inf
            elapsed = abs(time - last) if follows_on else float(_leap(lines.interval[slot]))
            lines.was_late[slot] = True
        self._samples.clock[row] = lines.clock[slot] = lines.clock[slot] + max(elapsed, _TICK)
        lines.last[slot], at = time, (slot, lines.count[slot] % REMEMBERED_SAMPLES)
        lines.times[at], lines.fingerprints[at] = time, self._fingerprints[row]
        lines.count[slot] += 1
        if _estimate_is_due(lines.count[slot] - 1, lines.count[slot]):
            _estimate_intervals(lines, np.array([slot]))
        for index in in_gaps:
            start, end = gaps[index]
            gaps[index] = time, end
            if index and time - start > longest:
                self._open_gap(slot, start, time)
        self._samples.stamps.fills_gap[row] = fills_gap = any(in_gaps)
        # A clock that was set back has outages of its own.
        if was_late and time - last > longest and not fills_gap:
            self.gaps.append(gap := Gap(slot, last, time))
            self._open_gap(*gap)

    def _time_within_stamp(self, row: int, arrival: Arrival | None) -> float:
        """Samples that share a time are spread over its interval. Beyond, the clock has stopped."""
        lines, slot = self._lines, self._slots[row]
        shared = np.count_nonzero(lines.times[slot] == self._times[row])
        if shared * lines.spacing[slot] < 0.95 * lines.interval[slot]:
            return float(lines.spacing[slot])
        if arrival is None or (row and self._slots[row - 1] == slot):
            return 0.0
        return float(np.nan_to_num(arrival.now - arrival.heard_at[slot], posinf=0.0))

    def _is_new(self, row: int, is_in_gap: bool, arrival: Arrival) -> bool:
        now, _, doubts = arrival
        lines, slot, time = self._lines, int(self._slots[row]), float(self._times[row])
        ages, count = time - lines.times[slot], int(lines.count[slot])
        alike = lines.fingerprints[slot][ages == 0].tolist()
        if self._fingerprints[row] in alike or ANY_READINGS in alike:
            doubts[slot] = Doubt(time, now, count)
            return False
        if is_in_gap or alike or count < REMEMBERED_SAMPLES:
            return True
        if (doubt := doubts.get(slot)) is None or doubt.count_then != count or time < doubt.time:
            doubts[slot] = Doubt(time, now, count)
            # Right after a remembered sample, this one would have been remembered too.
            is_remembered = ((ages > 0) & (ages <= lines.longest_interval[slot])).any()
            return bool(is_remembered) or self._runs_on_from_set_back(slot, time)
        needed = max(OWN_PACE * (time - doubt.time), PACE_SECONDS)
        if needed > max(now - doubt.arrival, PACE_SECONDS):
            doubts[slot] = Doubt(time, now, count)
        return time > doubt.time and now - doubt.arrival >= needed

    def _runs_on_from_set_back(self, slot: int, time: float) -> bool:
        """Whether it follows two samples in order that lay where others had been."""
        lines = self._lines
        before, last = lines.times[slot, (lines.count[slot] - [2, 1]) % REMEMBERED_SAMPLES]
        is_set_back = lines.was_late[slot] and last not in lines.gaps[slot, 1:, 0]
        return bool(is_set_back and 0 < last - before <= lines.longest_interval[slot] < time - last)

    def _open_gap(self, slot: int, start: float, end: float) -> None:
        """In place of the shortest, which is one that has been filled if there is any."""
        gaps = self._lines.gaps[slot, 1:]
        gaps[np.nan_to_num(gaps[:, 1] - gaps[:, 0], nan=-1).argmin()] = start, end


def _leap(interval: Floats) -> Floats:
    """Long enough that rows from two places in time do not pass for consecutive ones."""
    return 2 * interval


def _estimate_is_due(counted: Ints, count: Ints) -> Flags:
    every = SAMPLES_BETWEEN_ESTIMATES
    return (counted < every // 4) | (count // every > counted // every)


def _estimate_intervals(lines: Timelines, slots: Ints) -> None:
    """The usual interval is the one that most of the time passes in, so a burst's is its pause."""
    ring = (lines.count[slots, None] + np.arange(REMEMBERED_SAMPLES)) % REMEMBERED_SAMPLES
    intervals = np.diff(lines.times[slots[:, None], ring])
    # A step back says nothing of the pace, and nor do the steps to and from it.
    is_back = np.pad(intervals < 0, [(0, 0), (1, 1)])
    counts = (intervals >= 0) & ~is_back[:, :-2] & ~is_back[:, 2:]
    intervals = np.sort(np.where(counts, intervals, 0.0))
    # Without the longest few, so that outages do not excuse the next.
    moves = np.count_nonzero(intervals, axis=1)
    intervals[np.arange(intervals.shape[1])[::-1] <= moves[:, None] // LONGEST_BURST] = 0.0
    elapsed = intervals.cumsum(axis=1)
    known = elapsed[:, -1] > 0
    slots, intervals, elapsed = slots[known], intervals[known], elapsed[known]
    lower, usual = (
        intervals[np.arange(len(slots)), (elapsed < share * elapsed[:, -1:]).sum(axis=1)]
        for share in (0.25, 0.5)
    )
    lines.interval[slots] = usual
    # One missing sample is a gap in a steady feed, but not in one that reports on change.
    slack = np.maximum(usual / 2, JITTER_SECONDS) + 16 * (usual - lower)
    lines.longest_interval[slots] = usual + slack
    lines.spacing[slots] = usual * moves[known] / counts[known].sum(axis=1)


def _fingerprints(readings: Floats) -> Ints:
    weights = np.arange(1, 2 * readings.shape[1], 2, dtype=np.uint32) * np.uint32(0x9E3779B1)
    bits = readings.view(np.uint32)
    sums = np.einsum("ij,j->i", bits ^ bits >> 15, weights)
    fingerprints: Ints = (sums % 0xFFFF + 1).astype(np.uint16)
    return fingerprints
