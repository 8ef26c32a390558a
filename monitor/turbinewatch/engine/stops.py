"""Whether a machine is really stopped, and whether it has stood for longer than it usually does."""

from dataclasses import dataclass

import numpy as np

from turbinewatch.arrays import Flags, Floats
from turbinewatch.engine.columns import Columns
from turbinewatch.engine.runs import Runs
from turbinewatch.model.card import Card


@dataclass
class Standstill(Columns):
    """The time since an asset was last judged. Lengths are in steps."""

    # The time of that step.
    since: Floats
    length: Floats
    # The part of it spent settling, or stopped though the inputs called for running.
    wasted: Floats

    @classmethod
    def blank(cls, assets: int) -> "Standstill":
        return cls(np.full(assets, np.nan), *np.zeros((2, assets)))


class Stops:
    """Reads a model's conditions about stops off rows of readings."""

    def __init__(self, card: Card) -> None:
        self._settings = settings = card.alarm
        self._columns = {name: column for column, name in enumerate(card.sensor_names)}
        self.switch = self._columns[settings.off.sensor] if settings.off else 0
        # With no times, a long memory stands for a day.
        tuning, step = card.tuning, card.step or card.tuning.long_memory_seconds / card.memories[-1]
        self.usual_stop = max(settings.usual_stop, tuning.least_usual_stop_seconds / step)
        self.usual_waste = max(
            settings.usual_waste, tuning.least_usual_waste_seconds / step + 3 * settings.settling
        )

    def says_off(self, readings: Floats) -> Flags:
        if not (off := self._settings.off):
            return np.zeros(len(readings), bool)
        return off.holds(readings[:, self.switch])

    def is_contradicted(
        self, readings: Floats, usable: Flags, off: Flags, lasted: Floats | float
    ) -> Flags:
        """The `off` rows on which half of the signs that can be read say that the machine runs."""
        asked = off & (lasted >= self._settings.signs_after)
        if len(rows := np.flatnonzero(asked)):
            readable, running = np.zeros((2, len(rows)))
            for sign in self._settings.running_signs:
                at = rows, self._columns[sign.sensor]
                readable += usable[at]
                running += usable[at] & sign.holds(readings[at])
            asked[rows] = running >= np.maximum(readable / 2, 1)
        return asked

    def is_in_demand(self, readings: Floats, usable: Flags) -> Flags:
        if not (demand := self._settings.demand):
            return np.zeros(len(readings), bool)
        column = self._columns[demand.sensor]
        return demand.holds(readings[:, column]) & usable[:, column]

    def is_overdue(self, standstill: Standstill) -> Flags:
        return (standstill.length > self.usual_stop) | (standstill.wasted > self.usual_waste)


def follow_standstill(
    state: Standstill, runs: Runs, times: Floats, elapsed: Floats, judged: Flags, wasted: Flags
) -> Standstill:
    """The state after each row. `elapsed` is infinite before an asset's first."""
    is_first = np.isinf(elapsed)
    if judged.all():
        return Standstill(times, *np.zeros((2, len(times))))
    elapsed = np.where(judged | is_first, 0.0, elapsed)
    return Standstill(
        runs.latest(state.since, times, judged | is_first),
        runs.streak(state.length, elapsed, judged),
        # What the inputs did during an outage is not known.
        runs.streak(state.wasted, np.minimum(elapsed, 1.0) * wasted, judged),
    )
