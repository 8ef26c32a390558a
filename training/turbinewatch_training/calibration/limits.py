"""The whole-machine charts over held-out time, and their limits."""

from functools import partial

import numpy as np
from scipy.stats import chi2

from turbinewatch.arrays import Flags, Floats, Ints
from turbinewatch.engine.deviations import dot
from turbinewatch.engine.pacing import Cadence
from turbinewatch.model.model import Chart
from turbinewatch_training.calibration.held_out import HeldOut
from turbinewatch_training.network.start import inverse, whitener


def energy_of(inputs: Flags, residuals: Floats, precision: Floats) -> Floats:
    """Of the watched sensors, given the inputs."""
    pull = residuals @ precision[:, ~inputs]
    return dot(pull, pull @ np.linalg.inv(precision[np.ix_(~inputs, ~inputs)]))


def fit_dynamics(held: HeldOut, wander: Floats, predictable: Flags) -> tuple[Floats, Floats]:
    """The whitening, and the chart. `predictable` rows have two whole ones just before them."""
    residuals, width = held.residuals, held.residuals.shape[1]
    memory, fit = held.card.tuning.dynamics_memory, partial(_whitening, held.inputs, wander)
    if predictable.sum() < 4 * width:
        # Too few evenly spaced rows to predict from: the chart stays at 0.
        return np.zeros((3 * width, 1)), np.zeros(len(residuals))

    def lagged(rows: Ints) -> Floats:
        return np.hstack([residuals[rows - lag] for lag in range(3)])

    whitening, energies = held.cross_fit(
        lagged, fit, lambda rows, matrix: dot(errors := rows @ matrix, errors), predictable
    )
    # As in the engine, one step counts for only so much.
    energies = np.minimum(
        energies, np.quantile(energies[predictable], 1 - 2 * held.card.tuning.tail)
    )
    usual, runs = energies[predictable].mean(), held.cadence.runs
    cadence = Cadence(runs, predictable, held.cadence.gap)
    chart = cadence.mean(np.full((len(runs.assets), 1), usual), energies[:, None], memory, usual)
    return whitening, chart[:, 0]


def set_limits(held: HeldOut, statistics: Floats, bands: Floats) -> tuple[Floats, Floats]:
    """Each chart's limit and usual value, from [row, Chart] and the short memory's bands."""
    tuning, usual = held.card.tuning, np.median(statistics, axis=0)
    freedom = np.full(len(Chart), np.sum(~held.inputs), np.float64)
    freedom[Chart.DYNAMICS] *= 2 * tuning.dynamics_memory
    by_noise = usual * chi2.isf(2 * tuning.tail, freedom) / chi2.median(freedom)
    heaviest = tuning.heaviest_tail * held.edge(statistics, 0.05)
    edges = np.maximum(np.minimum(held.edge(statistics, 2 * tuning.tail), heaviest), by_noise)

    limits = edges * (1 + held.youth)
    limits[: Chart.LEVEL] *= tuning.row_headroom
    shifts = slice(Chart.LEVEL, Chart.DYNAMICS)
    limits[shifts] *= tuning.shift_headroom
    # An unseen sister's correction rests on little, which doubles its usual value and its tail.
    limits[Chart.CHANGE] = max(limits[Chart.CHANGE], tuning.sister_change * usual[Chart.CHANGE])
    # Where the allowances dwarf the noise, a chart would be finer than any band.
    limits[shifts] = np.maximum(limits, usual + np.square(2 * tuning.standard_errors))[shifts]
    # Q counts every sensor alike, and one that is within its cap is for its band to judge.
    limits[Chart.Q] += np.square(tuning.cap * bands[np.isfinite(bands)]).max()
    # Drift hardly reaches the dynamics chart, which lies close under its edge.
    limits[Chart.DYNAMICS] = (usual + tuning.dynamics_headroom * (edges - usual))[Chart.DYNAMICS]
    return np.maximum(limits, usual + 1e-3), usual


def _whitening(inputs: Flags, wander: Floats, covariance: Floats) -> Floats:
    width = len(wander)
    slopes = inverse(covariance[width:, width:]) @ covariance[width:, :width]
    error = np.vstack([np.eye(width), -slopes])
    # A lasting offset sits in all three rows, and reaches the error through their sum.
    offset = error.reshape(3, width, width).sum(axis=0)
    precision = inverse(error.T @ covariance @ error + (offset.T * wander) @ offset)
    # Of the watched sensors, given the inputs' own errors.
    own = precision[np.ix_(~inputs, ~inputs)]
    matrix: Floats = error @ precision[:, ~inputs] @ whitener(own)
    return matrix
