"""What the network makes of each row, whatever the asset and its alarms."""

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
    # With estimates for the unknown ones.
    readings: Floats
    # The scaled readings less the network's nonlinear part. A sensor's shift adds to its own.
    linearised: Floats
    # A constant, and the coordinates of the operating point.
    operating_point: Floats
    # [row, input]: scales by which each lies outside what the history covered.
    outside: Floats
    # [row, T2 and Q]
    row_charts: Floats
    fault_probabilities: Floats


def find_residuals(model: Model, readings: Floats, unknown: Flags) -> Residuals:
    readings = estimate(model, readings, unknown)
    outputs = model.network(readings)
    linearised, trusted = outputs.linearised.astype(np.float64), readings

    # A reading far out of its band would bend what the network expects of the others.
    yardstick, tuning = model.row_yardstick, model.card.tuning
    limit = tuning.bending * yardstick.band * yardstick.information
    rows = np.flatnonzero((np.abs(linearised @ yardstick.pull) > limit).any(axis=1))
    if len(rows):
        trusted, replaced = readings.copy(), unknown.copy()
    for _ in range(tuning.most_culprits):
        if not len(rows):
            break
        replaced[rows], trusted[rows], left = _without_the_worst(
            model, readings[rows], linearised[rows], replaced[rows]
        )
        linearised[rows] = left + _scaled(model, readings[rows]) - _scaled(model, trusted[rows])
        rows = rows[(np.abs(left @ yardstick.pull) > limit).any(axis=1)]
    if len(rows):
        # So many are out that the machine itself has moved, and the network may follow it.
        trusted[rows], linearised[rows] = readings[rows], outputs.linearised[rows]

    scaled, inputs = _scaled(model, trusted), model.inputs
    given = readings[:, inputs]
    outside = np.maximum(given - model.high[inputs], model.low[inputs] - given).clip(0)
    return Residuals(
        readings,
        linearised,
        np.column_stack([np.ones(len(scaled)), scaled @ model.tensors.operating_axes]),
        outside / model.scale[inputs].astype(np.float64),
        np.column_stack([outputs.t2, outputs.q]),
        outputs.fault_probabilities,
    )


def _without_the_worst(
    model: Model, readings: Floats, linearised: Floats, unknown: Flags
) -> tuple[Flags, Floats, Floats]:
    """What is replaced with one candidate more, the rows with those estimates, and their residuals.

    The bending can also put the blame on the wrong one, so the likeliest few are all tried.
    """
    yardstick = model.row_yardstick
    evidence = measure(yardstick, linearised, unknown).evidence
    likeliest = np.argsort(-evidence, axis=1)[:, : model.card.tuning.most_culprits]
    rows = np.repeat(np.arange(len(readings)), likeliest.shape[1])
    replaced = unknown[rows] | members(model, likeliest.ravel()) & ~model.inputs
    trials = estimate(model, readings[rows], replaced)
    left = model.network(trials).linearised.astype(np.float64)
    # As in a likelihood, each further sensor that is replaced must earn its place.
    misfit = dot(left, left @ yardstick.precision) + np.square(
        model.card.tuning.standard_errors
    ) * replaced.sum(axis=1)
    best = misfit.reshape(likeliest.shape).argmin(axis=1) + np.arange(
        0, len(rows), likeliest.shape[1]
    )
    return replaced[best], trials[best], left[best]


def estimate(model: Model, readings: Floats, unknown: Flags) -> Floats:
    """Replace the unknown readings by the values that fit the known ones best."""
    if not unknown.any():
        return readings
    result = np.where(unknown, model.center, readings)
    rows, precision = selection(unknown.any(axis=1)), model.row_yardstick.precision
    for _ in range(REFINEMENTS):
        pull = model.network(result[rows]).linearised @ precision
        result[rows] -= joint_shifts(precision, pull, unknown[rows]) * model.scale
    return result


def members(model: Model, candidates: Ints | int) -> Flags:
    """The sensors of each of these candidates."""
    sensors: Flags = model.signatures.T[candidates] > 0
    return sensors


def _scaled(model: Model, readings: Floats) -> Floats:
    scaled: Floats = (readings - model.center) / model.scale
    return scaled.clip(-LARGEST_SCALED, LARGEST_SCALED)
