"""What the network makes of each row, whatever the asset's alarms."""

from dataclasses import dataclass

import numpy as np

from turbinewatch.arrays import Flags, Floats, Ints
from turbinewatch.engine.columns import Columns
from turbinewatch.engine.deviations import dot, joint_shifts, measure
from turbinewatch.engine.runs import selection
from turbinewatch.model.model import Model
from turbinewatch.model.network import LARGEST_SCALED

# The network is nonlinear, so an estimate is refined.
REFINEMENTS = 3


@dataclass
class Residuals(Columns):
    # With estimates for the unknown ones, which include an input too far out to be believed.
    readings: Floats
    unknown: Flags
    # The scaled readings less the network's nonlinear part. A sensor's shift adds to its own.
    linearised: Floats
    # A constant, and the coordinates of the operating point.
    operating_point: Floats
    # [row, input]: scales by which each lies outside what the history covered.
    outside: Floats
    # The input that lies furthest outside; -1 if all are familiar.
    unfamiliar: Ints
    # [row, T2 and Q]
    row_charts: Floats
    fault_probabilities: Floats


def find_residuals(model: Model, readings: Floats, unknown: Flags, offset: Floats) -> Residuals:
    """`offset` is what the history showed each row's asset to read more than the fleet."""
    tuning, inputs = model.card.tuning, np.flatnonzero(model.inputs)
    given = readings[:, inputs].astype(np.float64)
    outside = (
        np.maximum(given - model.high[inputs], model.low[inputs] - given) / model.scale[inputs]
    )
    outside = np.where(unknown[:, inputs], 0.0, outside.clip(0))
    unfamiliar = np.full(len(readings), -1)
    if (beyond := (outside > tuning.record_margin).any(axis=1)).any():
        unfamiliar[beyond] = inputs[outside[beyond].argmax(axis=1)]
        unknown, absurd = unknown.copy(), outside > tuning.sentinel_distance
        unknown[:, inputs] |= absurd
        outside[absurd] = 0.0

    readings = estimate(model, readings, unknown, offset)
    outputs = model.network(readings)
    trusted, linearised = _unbent(model, readings, outputs.linearised, unknown, offset)
    if trusted is not readings and unknown.any():
        # The first estimates were bent too.
        outputs = model.network(readings := np.where(unknown, trusted, readings))
    point = _scaled(model, trusted) @ model.tensors.operating_axes
    return Residuals(
        *(readings, unknown, linearised, np.column_stack([np.ones(len(point)), point])),
        *(outside, unfamiliar, np.column_stack([outputs.t2, outputs.q])),
        outputs.fault_probabilities,
    )


def estimate(
    model: Model, readings: Floats, unknown: Flags, offset: Floats | None = None
) -> Floats:
    """Replace the unknown readings by the values that fit the known ones best."""
    if not unknown.any():
        return readings
    result = np.where(unknown, model.center, readings)
    rows, precision = selection(np.any(unknown, axis=1)), model.row_yardstick.precision
    for _ in range(REFINEMENTS):
        residuals = model.network(result[rows]).linearised - (0 if offset is None else offset[rows])
        result[rows] -= joint_shifts(precision, residuals @ precision, unknown[rows]) * model.scale
    return result


def _unbent(
    model: Model, readings: Floats, linearised: Floats, unknown: Flags, offset: Floats
) -> tuple[Floats, Floats]:
    """A reading far out of its band would bend what the network expects of the others.

    So the network is shown estimates for a few such. Returns those rows, and the residuals.
    """
    yardstick, tuning, width = model.row_yardstick, model.card.tuning, readings.shape[1]
    limit = tuning.bending * yardstick.band * yardstick.information
    unbent = linearised.astype(np.float64)
    rows = np.flatnonzero((np.abs((unbent - offset) @ yardstick.pull) > limit).any(axis=1))
    if not len(rows):
        return readings, unbent
    trusted, replaced = readings.copy(), unknown.copy()
    for _ in range(tuning.most_culprits):
        replaced[rows], trusted[rows], left = _without_the_worst(
            model, readings[rows], unbent[rows], replaced[rows], offset[rows]
        )
        apart = (_scaled(model, readings[rows]) - _scaled(model, trusted[rows])) * ~unknown[rows]
        unbent[rows], pull = left + offset[rows] + apart, left @ yardstick.pull
        is_misfit = dot(left, pull[:, :width]) > tuning.cap * width
        if not len(rows := rows[is_misfit | (np.abs(pull) > limit).any(axis=1)]):
            break
    # With so many out, the machine itself has moved, and the network may follow it.
    trusted[rows], unbent[rows] = readings[rows], linearised[rows]
    return trusted, unbent


def _without_the_worst(
    model: Model, readings: Floats, linearised: Floats, unknown: Flags, offset: Floats
) -> tuple[Flags, Floats, Floats]:
    """What is replaced with one candidate more, the rows with those estimates, and their misfit.

    The bending can also put the blame on the wrong one, so the likeliest few are all tried.
    """
    yardstick, tuning = model.row_yardstick, model.card.tuning
    evidence = measure(yardstick, linearised - offset, unknown).evidence
    likeliest = np.argsort(-evidence, axis=1)[:, : tuning.most_culprits]
    count, tries = likeliest.shape
    rows = np.repeat(np.arange(count), tries)
    replaced = unknown[rows] | members(model, likeliest.ravel()) & ~model.inputs
    trials = estimate(model, readings[rows], replaced, offset[rows])
    left = model.network(trials).linearised.astype(np.float64) - offset[rows]
    # Each further sensor that is replaced must earn its place.
    cost = dot(left, left @ yardstick.precision) + tuning.standard_errors**2 * replaced.sum(axis=1)
    best = cost.reshape(count, tries).argmin(axis=1) + tries * np.arange(count)
    return replaced[best], trials[best], left[best]


def members(model: Model, candidates: Ints | int) -> Flags:
    """The sensors of each of these candidates."""
    sensors: Flags = model.signatures.T[candidates] > 0
    return sensors


def _scaled(model: Model, readings: Floats) -> Floats:
    scaled: Floats = (readings - model.center) / model.scale
    return scaled.clip(-LARGEST_SCALED, LARGEST_SCALED)
