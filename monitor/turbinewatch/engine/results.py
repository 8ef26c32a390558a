"""What the engine says about a batch."""

from dataclasses import dataclass

import numpy as np

from turbinewatch.arrays import Flags, Floats, Ints
from turbinewatch.engine.columns import Columns
from turbinewatch.model.model import Chart, Model


@dataclass
class Verdicts(Columns):
    """One entry for each step. On one that could not be judged, the numbers are NaN."""

    # The largest size of a deviation or chart, where 1 is its band or limit.
    score: Floats
    # [step, Chart]
    statistics: Floats
    # [step, sensor], in the sensors' own units. An input is expected to read what it does.
    expected: Floats
    # A lasting deviation larger than this raises an alarm. Infinite for an input.
    band: Floats
    # [step, sensor]: each deviation in bands, and whether an open alarm blames it.
    sizes: Floats
    blamed: Flags
    # The sensor furthest out; -1 if none can be named.
    top: Ints
    # The input furthest outside the history; -1 if all are familiar.
    unfamiliar: Ints
    fault_probabilities: Floats

    @classmethod
    def blank(cls, model: Model, steps: int) -> "Verdicts":
        width = len(model.card.sensors)
        return cls(
            score=np.full(steps, np.nan),
            statistics=np.full((steps, len(Chart)), np.nan),
            expected=np.full((steps, width), np.nan, np.float32),
            band=np.full((steps, width), np.nan, np.float32),
            sizes=np.zeros((steps, width), np.float32),
            blamed=np.zeros((steps, width), bool),
            top=np.full(steps, -1),
            unfamiliar=np.full(steps, -1),
            fault_probabilities=np.zeros((steps, 1 + len(model.card.known_faults))),
        )


@dataclass
class Results(Columns):
    """One entry for each step and glimpse, grouped by asset and in time order."""

    # The sample of the batch whose arrival completed it.
    rows: Ints
    slots: Ints
    # False for a glimpse that changed no alarm. Its numbers are as noisy as raw samples.
    counts: Flags
    # Seconds since the epoch; for a batch without times, the asset's row number from 1.
    times: Floats
    readings: Floats
    sensor_faults: Ints
    fills_gap: Flags
    state: Ints
    cause: Ints
    # The time of the last step that was judged, and whether it is unusually long ago.
    judged_at: Floats
    is_overdue: Flags
    # Whether any alarm of the asset is open.
    alarm: Flags
    verdicts: Verdicts
