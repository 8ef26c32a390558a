"""Each asset's newest result, and a short trail of its control charts."""

import numpy as np

from turbinewatch.arrays import Array, Floats, Ints
from turbinewatch.engine.results import Results
from turbinewatch.engine.runs import Runs, selection
from turbinewatch.model.model import Chart, Model

TRAIL_ROWS = 120
MISSED_SAMPLES = 3
SHORTEST_SILENCE_SECONDS = 60.0


class Recent:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._newest: Results | None = None
        self._has_result = np.zeros(0, bool)
        # On the monotonic clock.
        self.heard_at = np.zeros(0)
        self._arrival_gaps = np.zeros(0)
        # Of the last three samples, oldest first.
        self._sample_times = np.zeros((0, 3))
        self._steps = np.zeros(0, np.int64)
        self._times = np.zeros((0, TRAIL_ROWS))
        self._ratios = np.zeros((0, TRAIL_ROWS, len(Chart)), np.float16)

    def make_room(self, assets: int) -> None:
        if assets > len(self._steps):
            size = assets + assets // 4
            self._has_result = _grown(self._has_result, size, False)
            self.heard_at = _grown(self.heard_at, size, -np.inf)
            self._arrival_gaps = _grown(self._arrival_gaps, size, 0)
            self._sample_times = _grown(self._sample_times, size, np.nan)
            self._steps = _grown(self._steps, size, 0)
            self._times = _grown(self._times, size, np.nan)
            self._ratios = _grown(self._ratios, size, 0)

    def hear(self, slots: Ints, times: Floats, now: float) -> None:
        """Samples, grouped by asset and in time order."""
        runs = Runs(slots)
        assets, before = runs.assets, self._sample_times[runs.assets]
        for column in 2, 1, 0:
            self._sample_times[assets, column] = times[runs.lasts]
            times = runs.previous(before[:, column], times)
        came_alone = runs.firsts == runs.lasts
        self._arrival_gaps[assets] = np.where(came_alone, now - self.heard_at[assets], 0.0)
        self.heard_at[assets] = now

    def add(self, results: Results) -> None:
        # A glimpse stands in until the first step is complete, which can take an hour.
        if not (shown := results.counts | (self._steps[results.slots] == 0)).any():
            return
        results = results[selection(shown)]
        runs, counts = Runs(results.slots), results.counts
        steps = runs.total(self._steps[runs.assets], counts)
        at = results.slots[counts], (steps[counts] - 1) % TRAIL_ROWS
        self._times[at] = results.times[counts]
        self._ratios[at] = np.minimum(results.verdicts.statistics[counts] / self._model.limits, 6e4)
        self._steps[runs.assets], self._has_result[runs.assets] = steps[runs.lasts], True
        if lacking := len(self._steps) - len(self._newest or ()):
            filler = results[np.zeros(lacking, np.intp)]
            self._newest = self._newest.followed_by(filler) if self._newest else filler
        assert self._newest
        self._newest[runs.assets] = results[runs.lasts]

    def heard_lately(self, now: float, date: float, no_data_after: float | None) -> Ints:
        """`now` is on the monotonic clock, and `date` on the calendar."""
        times = self._sample_times
        # The shorter of the last two, so that one outage does not excuse the next.
        usual = np.nan_to_num(np.diff(times), nan=self._model.card.step or 0.0).min(axis=1)
        # Old samples that came in a rush, as in a replay, say nothing of when the next is due.
        overdue = date - times[:, -1] > MISSED_SAMPLES * usual
        usual = np.where(overdue, np.minimum(usual, self._arrival_gaps), usual)
        patience = no_data_after or np.maximum(MISSED_SAMPLES * usual, SHORTEST_SILENCE_SECONDS)
        return np.flatnonzero((now - self.heard_at <= patience) & self._has_result)

    def newest(self, slots: Ints) -> Results | None:
        return self._newest[slots] if self._newest and len(slots) else None

    def trail(self, slot: int) -> tuple[Floats, Floats]:
        """Times, and each chart as a share of its limit, oldest first."""
        count = self._steps[slot]
        rows = np.arange(max(count - TRAIL_ROWS, 0), count) % TRAIL_ROWS
        return self._times[slot, rows], self._ratios[slot, rows].astype(np.float64)


def _grown(array: Array, length: int, blank: float) -> Array:
    spare = np.full((length - len(array), *array.shape[1:]), blank, array.dtype)
    return np.concatenate([array, spare])
