"""The linear networks that training starts from."""

import numpy as np

from turbinewatch.arrays import Flags, Floats
from turbinewatch.engine.deviations import joint_shifts
from turbinewatch_training.network.weights import Weights

# The papers' network has a bottleneck as wide as PCA needs for this share of the variance.
PAPER_VARIANCE = 0.9
# Single-precision readings resolve no finer, and exact relations must not blow up.
SMALLEST_VARIANCE = 1e-6
_FILLING_ROUNDS = 5


def inverse(covariance: Floats) -> Floats:
    return np.linalg.inv(covariance + SMALLEST_VARIANCE * np.eye(len(covariance)))


def whitener(covariance: Floats) -> Floats:
    variances, axes = np.linalg.eigh(covariance)
    matrix: Floats = (axes / np.sqrt(np.maximum(variances, 0.0) + SMALLEST_VARIANCE)) @ axes.T
    return matrix


def standardise(readings: Floats) -> tuple[Floats, Floats, Floats]:
    """Centers, scales, and the scaled readings with linear estimates for the missing ones."""
    missing = np.isnan(readings)
    present = np.maximum(np.sum(~missing, axis=0), 1)
    center = np.nansum(readings, axis=0, dtype=np.float64) / present
    scaled = np.where(missing, 0.0, readings - center)
    spread = np.sqrt(np.square(scaled).sum(axis=0) / present)
    # A sensor can be constant here: the off condition's, or one that moved only in a fault.
    scale = np.where(spread > 0, spread, np.maximum(np.abs(center), 1.0))
    scaled /= scale
    gaps = np.flatnonzero(missing.any(axis=1))
    for _ in range(_FILLING_ROUNDS if len(gaps) else 0):
        precision = inverse(scaled.T @ scaled / len(scaled))
        scaled[gaps] -= joint_shifts(precision, scaled[gaps] @ precision, missing[gaps])
    return center.astype("f"), scale.astype("f"), scaled


def pca_weights(readings: Floats, center: Floats, scale: Floats) -> Weights:
    """The start of the papers' network, which has no inputs."""
    scaled = (readings - center) / scale.astype(np.float64)
    variances, axes = np.linalg.eigh(scaled.T @ scaled / len(scaled))
    variances, axes = variances[::-1], axes[:, ::-1]
    needed = int(np.searchsorted(np.cumsum(variances), PAPER_VARIANCE * variances.sum())) + 1
    axes = axes[:, : min(needed, len(variances) - 1)].astype(np.float32)
    return Weights(center, scale, axes, axes.T, variances[: axes.shape[1]] + 1e-12, is_narrow=False)


def input_slopes(covariance: Floats, inputs: Flags, wander: Floats) -> Floats:
    """[sensor, sensor]: takes scaled readings to what the inputs do not explain of each."""
    given = covariance[np.ix_(inputs, inputs)] + np.diag(wander[inputs] + 1e-3)
    beyond: Floats = np.diag(~inputs).astype(np.float64)
    beyond[inputs] = -np.linalg.solve(given, covariance[inputs]) * ~inputs
    return beyond


def linear_weights(
    center: Floats, scale: Floats, covariance: Floats, inputs: Flags, wander: Floats, widest: int
) -> Weights:
    """The bottleneck has the inputs, then the main components of what they leave unexplained."""
    beyond = input_slopes(covariance, inputs, wander)[:, ~inputs]
    beyond /= np.sqrt(np.diag(beyond.T @ covariance @ beyond) + wander[~inputs] + SMALLEST_VARIANCE)
    variances, axes = np.linalg.eigh(beyond.T @ covariance @ beyond)
    # Most watched sensors must be left over, to outvote a faulty one.
    width = min(widest, max(len(variances) // 2 - 1, 0), int(np.sum(variances > 1e-3)))
    own = beyond @ (axes / np.sqrt(np.maximum(variances, SMALLEST_VARIANCE)))[:, ::-1][:, :width]
    encoder = np.hstack([(np.eye(len(inputs)) / np.sqrt(1 + wander))[:, inputs], own])
    variance = np.append(np.full(inputs.sum(), np.inf), np.ones(width))
    if not encoder.size:
        encoder, variance = np.zeros((len(inputs), 1)), np.ones(1)
    decoder = inverse(encoder.T @ covariance @ encoder) @ encoder.T @ covariance
    return Weights(center, scale, encoder.astype("f"), decoder.astype("f"), variance)
