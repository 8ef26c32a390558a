"""Slow sensors that have not shown their range, such as the weather in a short history."""

import numpy as np

from turbinewatch.arrays import Floats
from turbinewatch_training.network.start import inverse
from turbinewatch_training.preparation.rows import Rows

_MOST_WANDER = 1000.0
_ROWS_FOR_SWINGS = 20_000


def independent_swings(scaled: Floats, rows: Rows) -> Floats:
    """Each sensor's effective sample size, from its autocorrelation within assets."""
    every = -(-len(scaled) // _ROWS_FOR_SWINGS)
    runs = [scaled[own][::every] for own in rows.by_asset]
    covariance = np.zeros((max(map(len, runs)), scaled.shape[1]))
    for run in runs:
        power = np.abs(np.fft.rfft(run - run.mean(0), 2 * len(run), axis=0)) ** 2
        covariance[: len(run)] += np.fft.irfft(power, axis=0)[: len(run)]
    correlation = covariance / np.maximum(covariance[0], 1e-12)
    until_first_zero = np.cumprod(correlation > 0, axis=0)
    length = np.maximum(2 * (correlation * until_first_zero).sum(0) - 1, 1.0)
    swings: Floats = sum(map(len, runs)) / length
    return swings


def unexplained_by_others(scaled: Floats) -> Floats:
    precision = inverse(scaled.T @ scaled / len(scaled))
    unexplained: Floats = scaled @ (precision / np.diag(precision))
    return unexplained


def lasting_variance(values: Floats, lag: int) -> Floats:
    """The part that is still there so many rows later."""
    products = np.einsum("ij,ij->j", values[lag:], values[:-lag])
    return np.asarray(np.maximum(products / len(values), 0))


def wander_allowance(lasting: Floats, swings: Floats, enough: float) -> Floats:
    """A variance for each sensor, beyond what the history happened to show."""
    allowance: Floats = lasting * np.clip((enough / swings) ** 4 - 1, 0, _MOST_WANDER)
    return allowance
