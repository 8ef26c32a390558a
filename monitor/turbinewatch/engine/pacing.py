"""How the judged steps follow each other, and the means over them."""

from dataclasses import dataclass

import numpy as np

from turbinewatch.arrays import Flags, Floats
from turbinewatch.engine.runs import Runs
from turbinewatch.engine.state import BURSTS, Pacing

# An interval is a gap only if it is this many times the one before: a slow feed has none.
GAP_FACTOR = 5.0
# Runs of steps are bursts if they are this short on average, or this alike in length.
SHORT_BURST, ALIKE_BURSTS = 8, 0.8


@dataclass(frozen=True)
class Cadence:
    """The rows of a block. Glimpses pass through without changing any mean."""

    runs: Runs
    is_step: Flags
    # The length of the gap before each row, or 0.
    gap: Floats

    def mean(self, carried: Floats, values: Floats, memory: float, blank: float = 0.0) -> Floats:
        """Exponentially weighted. It starts from `blank` after a gap longer than the memory."""
        gain, after_gap = -np.expm1(-1 / memory) * self.is_step, self.gap > memory
        drive = gain[:, None] * values
        if blank:
            drive += ((1 - gain) * after_gap * blank)[:, None]
        return self.runs.filter(carried, (1 - gain) * ~after_gap, drive)


def follow_pace(state: Pacing, runs: Runs, clock: Floats, is_step: Flags) -> tuple[Pacing, Cadence]:
    """The state after each row."""
    latest = runs.latest(state.clock, clock, is_step)
    before = runs.previous(state.clock, latest)
    interval = runs.latest(state.interval, np.minimum(clock - before, 1e30), is_step)
    usual = runs.previous(state.interval, interval)
    resumes = is_step & (interval > GAP_FACTOR * usual)
    on_time = np.abs(interval - 1) < 0.5
    regular = runs.streak(state.regular, is_step & on_time, is_step & ~on_time)
    count = runs.total(state.count, is_step)
    resumed_on, gap = runs.each_row(state.resumed_on), interval * resumes
    resumed_on = np.broadcast_to(resumed_on, (len(count), BURSTS))
    if resumes.any():
        resumed_on, edges = resumed_on.copy(), [count]
        for lag, carried in enumerate(state.resumed_on.T):
            resumed_on[:, lag] = runs.latest(carried, edges[-1], resumes)
            edges.append(runs.previous(carried, resumed_on[:, lag]))
        # Means that started afresh at every burst would never fill.
        lengths = -np.diff(edges, axis=0)
        is_alike = lengths.min(axis=0) >= ALIKE_BURSTS * lengths.max(axis=0)
        gap[is_alike | (lengths.mean(axis=0) <= SHORT_BURST)] = 0.0
    return Pacing(latest, interval, count, regular, resumed_on), Cadence(runs, is_step, gap)
