"""Fits the output layer once more, by ridge regression, so that every fold can be held out of it.

Each sensor gets as much curvature as the held-out folds bear out, which may be none.
"""

from dataclasses import replace

import numpy as np

from turbinewatch.arrays import Flags, Floats, Ints
from turbinewatch_training.network.start import SMALLEST_VARIANCE
from turbinewatch_training.network.weights import Layer, Linearisation, Weights

# From a straight line to a close fit.
_PENALTIES = (1e6, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5)


def refit(
    weights: Weights,
    scaled: Floats,
    target: Floats,
    folds: Ints,
    inputs: Flags,
    worthwhile_error: float,
) -> tuple[Weights, Floats]:
    """The finished network, and each row linearised by a fit to the other folds.

    `target` is `scaled` without the offsets between assets, which the network must not learn.
    """
    linear = scaled @ weights.encoder
    width, features = linear.shape[1], _features(weights, linear)
    parts = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    grams = [features[rows].T @ features[rows] for rows in parts]
    moments = [features[rows].T @ target[rows] for rows in parts]
    gram, moment = sum(grams[1:], grams[0]), sum(moments[1:], moments[0])

    # One fit without each fold, and one with them all.
    best = np.zeros((len(parts) + 1, *moment.shape))
    least_error = np.full(scaled.shape[1], np.inf)
    for penalty in _PENALTIES:
        ridge = np.full(len(gram), penalty)
        ridge[: 1 + width] = SMALLEST_VARIANCE
        fits = np.array(
            [
                np.linalg.solve(gram - own_gram + len(scaled) * np.diag(ridge), moment - own_moment)
                for own_gram, own_moment in zip(
                    [*grams, 0 * gram], [*moments, 0 * moment], strict=True
                )
            ]
        )
        error = np.einsum("ij,ij->j", target, target) + sum(
            np.einsum("ij,ij->j", fit, own_gram @ fit - 2 * own_moment)
            for fit, own_gram, own_moment in zip(fits, grams, moments, strict=False)
        )
        better = (error < worthwhile_error * least_error) & (~inputs | np.isinf(least_error))
        least_error[better], best[:, :, better] = error[better], fits[:, :, better]

    slope = np.linalg.lstsq(linear.T @ linear, linear.T @ features @ best[-1], rcond=1e-9)[0]
    low, high = scaled.min(axis=0), scaled.max(axis=0)
    linearised = linear @ slope
    for rows, fit in zip(parts, best, strict=False):
        own = scaled[rows]
        linearised[rows] += own - (features[rows] @ fit).clip(own.clip(max=low), own.clip(min=high))

    bias, decoder, kernel = np.split(best[-1].astype("f"), [1, 1 + width])
    layers = (*weights.layers[:3], Layer(kernel, bias[0])) if weights.layers else ()
    linearisation = Linearisation(low, high, slope, linear.min(axis=0), linear.max(axis=0))
    return replace(weights, decoder=decoder, layers=layers, linearisation=linearisation), linearised


def _features(weights: Weights, linear: Floats) -> Floats:
    """A constant, the bottleneck, and the demapping layer."""
    if not weights.layers:
        return np.column_stack([np.ones(len(linear)), linear])
    mapping, narrowing, demapping, _ = weights.layers
    mapped = np.tanh(linear @ mapping.kernel + mapping.bias) @ narrowing.kernel + narrowing.bias
    bottleneck = linear + mapped * np.isfinite(weights.bottleneck_variance)
    hidden = np.tanh(bottleneck @ demapping.kernel + demapping.bias)
    return np.column_stack([np.ones(len(linear)), bottleneck, hidden])
