"""The five whole-machine charts. They judge what the open and accepted alarms leave unexplained."""

from dataclasses import dataclass

import numpy as np

from turbinewatch.arrays import Array, Flags, Floats
from turbinewatch.engine.bands import Bands
from turbinewatch.engine.deviations import dot, energy, joint_shifts
from turbinewatch.engine.pacing import Cadence
from turbinewatch.engine.residuals import Residuals
from turbinewatch.engine.state import Means, Motion, Pacing
from turbinewatch.model.model import Chart, Model

# The memory that each chart of shifts reads.
SHIFT_CHARTS = {Chart.LEVEL: 0, Chart.CHANGE: 2}


@dataclass(frozen=True)
class Charts:
    # [row, Chart]
    statistics: Floats
    # Whether a chart is over its limit, for more than one candidate's shift.
    over: Flags


def follow_charts(
    model: Model,
    state: Motion,
    cadence: Cadence,
    pacing: Pacing,
    rows: Residuals,
    means: Means,
    bands: Bands,
) -> tuple[Motion, Charts]:
    """The state after each row."""
    limits, usual = model.limits, model.tensors.usual
    room = np.square(bands.room.max(axis=1))
    motion = _follow_motion(model, state, cadence, pacing, bands, room)
    shifts = [
        energy(model.yardsticks[i], means.by_memory[i], bands.by_memory[i], model.inputs)
        for i in SHIFT_CHARTS.values()
    ]
    statistics = np.column_stack([_row_charts(model, rows, bands), *shifts, motion.dynamics[:, 0]])
    statistics[:, : Chart.DYNAMICS] /= room[:, None]

    over = statistics > limits
    for chart, memory in SHIFT_CHARTS.items():
        if over[:, chart].any():
            # The shift of one candidate is for its band to judge, and an alarm has side effects.
            measured, share = bands.by_memory[memory], model.card.tuning.culprit_share
            excess, blamed = statistics[:, chart] - usual[chart], measured.energy_aside / room
            single = measured.evidence.max(axis=1) / room
            over[:, chart] &= single + blamed < share * (excess + blamed)
    return motion, Charts(statistics, over)


def unsteadiness(model: Model, lagged: Floats, aside: Flags) -> Floats:
    """The squared error of predicting a row from the two before it, without what is set aside."""
    whitening = model.tensors.dynamics_whitening
    errors = lagged @ whitening
    total = dot(errors, errors)
    if len(rows := np.flatnonzero(aside.any(axis=1))):
        pull = errors[rows] @ whitening.T
        total[rows] -= dot(pull, joint_shifts(model.dynamics_precision, pull, aside[rows]))
    return np.maximum(total, 0.0)


def _row_charts(model: Model, rows: Residuals, bands: Bands) -> Floats:
    charts = rows.row_charts
    if (high := (charts > model.limits[: Chart.LEVEL]).any(axis=1)).any():
        shifts = bands.row.shift[high, : len(model.scale)] * bands.blamed[high]
        outputs = model.network(
            rows.readings[high] - (bands.correction[high] + shifts) * model.scale
        )
        charts = charts.copy()
        charts[high] = np.column_stack([outputs.t2, outputs.q])
    return charts


def _follow_motion(
    model: Model, state: Motion, cadence: Cadence, pacing: Pacing, bands: Bands, room: Floats
) -> Motion:
    tuning = model.card.tuning
    lagged = _with_lags(cadence, state.residuals, bands.capped)
    unknown = _with_lags(cadence, state.unknown, bands.wild)
    energies = np.repeat(unsteadiness(model, lagged, unknown)[:, None], 2, axis=1)
    if len(rows := np.flatnonzero(bands.blamed.any(axis=1))):
        aside = unknown[rows] | np.tile(bands.blamed[rows], 3)
        energies[rows, 0] = unsteadiness(model, lagged[rows], aside) / tuning.side_effects
    usual, limit = model.tensors.usual[Chart.DYNAMICS], model.limits[Chart.DYNAMICS]
    energies = np.minimum(energies / room[:, None], usual + tuning.dynamics_cap * (limit - usual))
    predictable = Cadence(cadence.runs, cadence.is_step & (pacing.regular >= 2), cadence.gap)
    dynamics = predictable.mean(state.dynamics, energies, tuning.dynamics_memory, usual)
    return Motion(lagged, unknown, dynamics)


def _with_lags(cadence: Cadence, carried: Array, values: Array) -> Array:
    """Each row's newest step, beside the two before it."""
    runs, lagged = cadence.runs, np.empty((len(values), carried.shape[1]), values.dtype)
    width = values.shape[1]
    for start in range(0, 3 * width, width):
        part = slice(start, start + width)
        lagged[:, part] = runs.latest(carried[:, part], values, cadence.is_step)
        values = runs.previous(carried[:, part], lagged[:, part])
    return lagged
