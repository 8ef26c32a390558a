"""Readings that each have a time of their own, as rows one step apart."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from turbinewatch.arrays import Floats, Ints
from turbinewatch.inputs.files.file_limits import check_size
from turbinewatch.sentinels import is_sentinel

# Where tags are logged on change, a longer silence of all of them is an outage.
MOST_SILENT_STEPS = 30
_ROUND_STEPS = np.array(
    [
        *(0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.25, 0.5, 1, 2, 3, 4, 5, 6, 10, 12, 15),
        *(20, 30, 60, 120, 180, 300, 600, 900, 1200, 1800, 3600, 7200, 14400, 21600, 43200, 86400),
    ]
)


@dataclass(frozen=True)
class Track:
    """One tag of one asset: its readings, at rising times."""

    times: Floats
    values: Floats

    @classmethod
    def of(cls, times: Floats, values: Floats) -> "Track":
        """Of readings at the same time, the first that is not missing counts."""
        if (np.diff(times) > 0).all():
            return cls(times, values)
        order = np.lexsort((np.isnan(values), times))
        order = order[np.append(True, np.diff(times[order]) > 0)]
        return cls(times[order], values[order])

    @cached_property
    def period(self) -> float | None:
        """Its shortest usual interval: logging on change makes the others multiples of this."""
        intervals = np.diff(self.times)
        if not len(intervals):
            return None
        short = np.quantile(intervals, 0.2, method="lower")
        return float(np.median(intervals[(intervals > short / 2) & (intervals < 1.5 * short)]))

    def is_polled(self) -> bool:
        """It is logged even while it does not change. Compression keeps two equal readings."""
        same = (np.diff(self.values) == 0) & (np.diff(self.times) < 1.5 * (self.period or 0))
        return bool((same[1:] & same[:-1]).any())


@dataclass(frozen=True)
class Grid:
    times: Floats
    # The last instant that belongs to each row.
    ends: Floats
    # One for each track.
    columns: list[Floats]
    # How many readings stand on a later row than their own.
    held: int


def usual_step(tracks: list[Track]) -> float | None:
    """The step of the busier tags, though not of a single one that is much faster than the rest."""
    known = sorted((period, len(track.times)) for track in tracks if (period := track.period))
    if not known:
        return None
    periods, counts = np.array(known).T
    weights = np.cumsum(np.sqrt(counts))
    rough = periods[np.searchsorted(weights, weights[-1] / 3)]
    step = float(np.median(periods[np.abs(periods / rough - 1) < 0.25]))
    nearest = _ROUND_STEPS[np.abs(np.log(_ROUND_STEPS / step)).argmin()]
    return float(nearest) if abs(nearest / step - 1) < 0.04 else round(step, 6)


def align(tracks: list[Track], step: float, on_grid: bool, hold: float | None) -> Grid:
    """One asset's rows. Each takes every tag's last reading in its step.

    Unless `on_grid` is set, tags that share their times keep them. If it is, a step with several
    readings of a tag takes their mean, without codes such as -9999.
    """
    instants = np.unique(np.concatenate([track.times for track in tracks]))
    shared = not on_grid and np.sum(np.diff(instants) < step / 2) < 0.2 * len(instants)
    lead = _lead(instants, step)

    def row_time(times: Floats) -> Floats:
        return times if shared else np.round(np.ceil(times / step - lead - 1e-6) * step, 6)

    placed = [row_time(track.times) for track in tracks]
    rows = np.unique(row_time(instants))
    reaches = [hold] * len(tracks) if hold is not None else _reaches(tracks, step)
    # If some tag is on every row, a step with no row is an outage, not a step with no change.
    if min(reaches) > step / 2 and max(len(np.unique(p)) for p in placed) < len(rows):
        rows = _fill_silences(rows, step, MOST_SILENT_STEPS * step if hold is None else hold)
    check_size(len(rows), len(tracks), "pass a longer --step")
    columns, held = [], 0
    for track, times, reach in zip(tracks, placed, reaches, strict=True):
        latest = np.searchsorted(times, rows, side="right") - 1
        age = rows - times[latest]
        column = np.where((latest >= 0) & (age <= reach + 1e-6), track.values[latest], np.nan)
        if on_grid:
            good = np.isfinite(track.values) & ~is_sentinel(track.values)
            at = np.searchsorted(rows, times[good])
            counts, sums = (np.bincount(at, w, len(rows)) for w in (None, track.values[good]))
            column[counts > 0] = sums[counts > 0] / counts[counts > 0]
        held += int(np.count_nonzero((age > 0) & ~np.isnan(column)))
        columns.append(column)
    return Grid(rows, rows if shared else rows + (lead + 1e-6) * step, columns, held)


def _lead(instants: Floats, step: float) -> float:
    """The share of a step after a row's time that still belongs to it.

    Tags polled together bunch in one part of the step, and the cut goes opposite that part.
    With no such bunch, a row holds only what was known by its time.
    """
    bunch = np.exp(2j * np.pi * (instants % step) / step).mean()
    if abs(bunch) < max(0.05, min(0.5, 2 / np.sqrt(len(instants)))):
        return 0.0
    return float((np.angle(bunch) / (2 * np.pi) + 0.5) % 1)


def _reaches(tracks: list[Track], step: float) -> list[float]:
    """How long each tag's reading stands: until its next poll is overdue, or until it changes."""
    polled = [track.is_polled() for track in tracks]
    # A tag that repeats more slowly may be one logged on change, with a heartbeat.
    each_step = sum(p and (t.period or 0) < 1.5 * step for t, p in zip(tracks, polled, strict=True))
    reaches = []
    for track, repeats in zip(tracks, polled, strict=True):
        period = track.period or np.inf
        # A noisy tag never repeats a value, so the tags beside it must tell.
        steady = len(track.times) > 2 and np.mean(np.diff(track.times) < 1.5 * period) > 0.9
        if repeats or (steady and 2 * each_step >= len(tracks)):
            reaches.append(1.5 * period if period > 1.5 * step else 0.0)
        else:
            reaches.append(np.inf)
    return reaches


def _fill_silences(rows: Floats, step: float, longest: float) -> Floats:
    silences = np.append(np.diff(rows), 0.0)
    counts: Ints = np.maximum(np.round(silences / step) * (silences <= longest), 1).astype(np.int64)
    check_size(int(counts.sum()), 1, "pass a longer --step or a shorter --hold")
    within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    filled: Floats = np.repeat(rows, counts) + within * step
    return filled
