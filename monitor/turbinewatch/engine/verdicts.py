"""An observation in the sensors' own units: expected values, bands and a score."""

import numpy as np

from turbinewatch.arrays import Flags
from turbinewatch.engine.observation import Observation
from turbinewatch.engine.results import Verdicts
from turbinewatch.model.model import Model


def verdicts_of(model: Model, seen: Observation, is_whole_machine: Flags) -> Verdicts:
    bands, rows, width = seen.bands, seen.block.residuals, len(model.scale)
    expected = rows.readings - bands.row.shift[:, :width].astype(np.float32) * model.scale
    if (beyond := (expected < model.low) | (expected > model.high)).any():
        # The machine can show what the history did, and whatever it shows now within its band.
        at = np.nonzero(beyond)
        low, high = model.low[at[1]], model.high[at[1]]
        is_sound = (bands.row.ratio[at] < 1) & ~bands.aside[at]
        shown = np.where(is_sound, rows.readings[at], low)
        expected[at] = expected[at].clip(np.minimum(low, shown), np.maximum(high, shown))
    if model.inputs.any():
        expected = np.where(model.inputs & ~seen.block.unknown, rows.readings, expected)

    sizes = bands.sizes[:, :width].astype(np.float32)
    for column, twins in enumerate(model.card.twins, width):
        sizes[:, twins] = np.maximum(sizes[:, twins], bands.sizes[:, column, None])
    top = sizes.argmax(axis=1)
    largest = sizes[np.arange(len(top)), top]
    if len(under := np.flatnonzero(bands.blamed.any(axis=1))):
        top[under] = np.where(bands.blamed[under], sizes[under], -1).argmax(axis=1)
    top[is_whole_machine & ~bands.blamed[np.arange(len(top)), top]] = -1
    probabilities = seen.memory.suspicion.fault_probabilities
    band = (model.tensors.bands[:, :width].min(axis=0) * model.scale).astype(np.float32)
    return Verdicts(
        score=np.maximum(largest, (seen.charts.statistics / model.limits).max(axis=1)),
        statistics=seen.charts.statistics,
        expected=expected,
        band=band * bands.room[:, :width].astype(np.float32),
        sizes=sizes,
        blamed=bands.blamed,
        top=top,
        unfamiliar=rows.unfamiliar,
        fault_probabilities=probabilities / (probabilities.sum(axis=1, keepdims=True) + 1e-30),
    )
