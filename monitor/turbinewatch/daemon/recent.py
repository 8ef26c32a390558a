"""When each asset was last heard, the result that stands for it, and a trail of its charts."""

from dataclasses import dataclass

import numpy as np

from turbinewatch.arrays import Flags, Floats, Ints
from turbinewatch.engine.columns import Columns
from turbinewatch.engine.results import Results
from turbinewatch.engine.runs import Runs
from turbinewatch.model.model import Chart, Model

TRAIL_ROWS = 120
MISSED_SAMPLES = 3
SHORTEST_SILENCE_SECONDS = 60.0
_PAUSE_SECONDS = SHORTEST_SILENCE_SECONDS / MISSED_SAMPLES


@dataclass
class Arrivals(Columns):
    """On the monotonic clock, one entry for each asset."""

    # Of its last usable sample.
    last: Floats
    # The last two pauses, while they follow each other closely, and when the last one ended.
    pauses: Floats
    resumed: Floats

    @classmethod
    def blank(cls, assets: int) -> "Arrivals":
        return cls(np.full(assets, -np.inf), np.full((assets, 2), np.inf), np.full(assets, np.inf))

    def add(self, slots: Ints, now: float) -> None:
        waited = now - self.last[slots]
        if (paused := waited > _PAUSE_SECONDS).any():
            own = slots[paused]
            self.pauses[own] = np.column_stack([self.pauses[own, 1], waited[paused]])
            self.resumed[own] = now
        self.pauses[slots[now - self.resumed[slots] > SHORTEST_SILENCE_SECONDS]] = 0
        self.last[slots] = now

    def interval(self, own_interval: Floats, age: Floats) -> Floats:
        """How long each usually takes to be heard again. `age` is that of its last sample."""
        # The shorter of the two, so that one outage does not excuse the next.
        pause = np.nan_to_num(self.pauses.min(axis=1), posinf=0.0)
        # Old samples that came in a rush, as in a replay, say nothing of when the next is due.
        return np.where(age <= MISSED_SAMPLES * own_interval, own_interval.clip(pause), pause)


def patience_for(interval: Floats) -> Floats:
    return np.maximum(MISSED_SAMPLES * interval, SHORTEST_SILENCE_SECONDS)


@dataclass
class _Shown(Columns):
    """Of the result that stands for each asset. Times are the samples' own."""

    time: Floats
    state: Ints
    state_since: Floats
    # How many steps have been shown, and a ring of the last of them.
    steps: Ints
    times: Floats
    ratios: Floats

    @classmethod
    def blank(cls, assets: int) -> "_Shown":
        return cls(
            *(np.full(assets, -np.inf), np.full(assets, -1), np.zeros(assets)),
            *(np.zeros(assets, np.int64), np.full((assets, TRAIL_ROWS), np.nan)),
            np.zeros((assets, TRAIL_ROWS, len(Chart)), np.float16),
        )


class Recent:
    """The results that say how a fleet's assets are now, by slot."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._newest: Results | None = None
        self._shown = _Shown.blank(0)

    def grow(self, assets: int) -> None:
        self._shown = self._shown.followed_by(_Shown.blank(assets))

    def keep_assets(self, slots: Ints) -> None:
        self._shown = self._shown[slots]
        if self._newest:
            self._newest = self._newest[np.minimum(slots, len(self._newest) - 1)]

    def add(self, results: Results, recent_from: Floats) -> None:
        """`recent_from` is, for each result, the time from which its asset's samples are recent."""
        shown, runs = self._shown, Runs(results.slots)
        if (is_old := results.times < recent_from).any():
            # Backlog and stray times must not push aside what is known of the present.
            newest = runs.latest(shown.time[runs.assets], results.times, ~is_old)
            is_old &= results.fills_gap | (newest >= recent_from)
        # A glimpse stands in while there is no recent step, which can take an hour to complete.
        stands_in = shown.time[results.slots] < np.minimum(recent_from, results.times)
        stands_in &= (results.times >= recent_from) | (shown.steps[results.slots] == 0)
        if not (chosen := (results.counts | stands_in) & ~is_old).any():
            return
        if not chosen.all():
            results = results[chosen]
            runs = Runs(results.slots)
        self._follow(results, runs)
        if (lacking := len(shown) - len(self._newest or ())) > 0:
            filler = results[np.zeros(lacking, np.intp)]
            self._newest = self._newest.followed_by(filler) if self._newest else filler
        assert self._newest
        self._newest[runs.assets] = results[runs.lasts]

    def has_result(self, assets: int) -> Flags:
        return self._shown.state[:assets] >= 0

    def newest(self, slots: Ints) -> tuple[Results, Floats] | None:
        """Their results, and since when each has been in its state."""
        if self._newest and len(slots):
            return self._newest[slots], self._shown.state_since[slots]
        return None

    def trail(self, slot: int) -> tuple[Floats, Floats]:
        """Times, and each chart as a share of its limit, oldest first."""
        times, ratios = self._shown.times[slot], self._shown.ratios[slot]
        rows = np.unique(times[: self._shown.steps[slot]], return_index=True)[1]
        return times[rows], ratios[rows].astype(np.float64)

    def _follow(self, results: Results, runs: Runs) -> None:
        shown, assets, counts = self._shown, runs.assets, results.counts
        steps = runs.total(shown.steps[assets], counts)
        at = results.slots[counts], (steps[counts] - 1) % TRAIL_ROWS
        shown.times[at] = results.times[counts]
        shown.ratios[at] = np.minimum(results.verdicts.statistics[counts] / self._model.limits, 6e4)
        if (changes := results.state != runs.previous(shown.state[assets], results.state)).any():
            since = runs.latest(shown.state_since[assets], results.times, changes)
            shown.state_since[assets], shown.state[assets] = (
                since[runs.lasts],
                results.state[runs.lasts],
            )
        shown.steps[assets], shown.time[assets] = steps[runs.lasts], results.times[runs.lasts]
