"""Each candidate's band for each memory, from how far it strayed in held-out time."""

import numpy as np

from turbinewatch.arrays import Floats
from turbinewatch_training.calibration.held_out import HeldOut
from turbinewatch_training.network.start import inverse


def fit_precision(
    held: HeldOut, beyond_bottleneck: Floats, wander: Floats, covariance: Floats
) -> Floats:
    """Full whitening would magnify every small shift between tightly coupled sensors."""
    tuning = held.card.tuning
    own = np.einsum("ij,ij->j", beyond_bottleneck, covariance @ beyond_bottleneck)
    allowance = (tuning.independent_share * own + tuning.least_error**2) * ~held.inputs + wander
    return inverse(covariance + np.diag(allowance))


def shifts_of(signatures: Floats, residuals: Floats, precision: Floats) -> Floats:
    pull = precision @ signatures
    shifts: Floats = residuals @ (pull / np.einsum("ij,ij->j", signatures, pull))
    return shifts


def set_bands(held: HeldOut, signatures: Floats, precisions: Floats, edges: Floats) -> Floats:
    """[memory, candidate], from each memory's precision and the edges of its held-out shifts."""
    tuning, memories = held.card.tuning, np.array(held.card.memories)[:, None]
    errors = tuning.standard_errors * _standard_errors(signatures, precisions)
    shorter = memories[-1] / memories
    seen = np.maximum(
        errors * shorter**tuning.errors_power,
        tuning.edge_share * edges * shorter**tuning.chances_power,
    )
    seen *= (np.sum(~held.inputs) / tuning.usual_sensors) ** tuning.sensors_power
    # Drift is the same for every memory: averaging does not take it away.
    drift = np.square(np.maximum(errors[0], edges[0])) + tuning.unseen_drift**2
    return _never_for_inputs(held, np.sqrt(np.square(seen) + held.youth * drift))


def set_jump_band(held: HeldOut, signatures: Floats, precision: Floats, edge: Floats) -> Floats:
    """A jump takes out drift, so it needs little room for youth."""
    tuning = held.card.tuning
    errors = tuning.standard_errors * _standard_errors(signatures, precision)
    return _never_for_inputs(
        held, np.maximum(errors, tuning.edge_share * edge) * (1 + held.youth) ** 0.25
    )


def _standard_errors(signatures: Floats, precisions: Floats) -> Floats:
    errors: Floats = ((precisions @ signatures) * signatures).sum(axis=-2) ** -0.5
    return errors


def _never_for_inputs(held: HeldOut, bands: Floats) -> Floats:
    bands[..., np.flatnonzero(held.inputs)] = np.inf
    return bands


def set_widening(
    held: HeldOut,
    signatures: Floats,
    precision: Floats,
    band: Floats,
    swings: Floats,
    curvature: Floats,
) -> Floats:
    """[input, candidate]. A slope may not hold further out, and few swings may have hidden one.

    `curvature` is [input, sensor]: the variance of the sensor's curved part, times its slope.
    """
    tuning = held.card.tuning
    # How much of an error in each sensor reaches each candidate.
    reach = np.abs(shifts_of(signatures, np.eye(len(precision)), precision))
    slopes, curves = reach[held.inputs], curvature @ reach
    doubt = (tuning.slope_doubt * slopes + tuning.curve_doubt * curves) / band
    widening: Floats = (doubt + swings[held.inputs, None] ** -0.5) * np.isfinite(band)
    return widening
