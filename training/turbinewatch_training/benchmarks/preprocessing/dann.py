"""The paper's plain DANN, on rows that are not a time series: no inputs, bands or delays."""

import numpy as np

from turbinewatch.arrays import Array, Floats
from turbinewatch_training.benchmarks.datasets import Labelled
from turbinewatch_training.benchmarks.preprocessing.grid import SEED, outer_folds
from turbinewatch_training.benchmarks.preprocessing.search import both_aucs
from turbinewatch_training.network.autoencoder import (
    FEWEST_ROWS_TO_TRAIN,
    LossCurves,
    train_autoencoder,
    with_layers,
)
from turbinewatch_training.network.graph import runnable
from turbinewatch_training.network.start import pca_weights, standardise
from turbinewatch_training.network.weights import Weights
from turbinewatch_training.preparation.rows import held_out_blocks
from turbinewatch_training.recipe import Recipe

# The nonlinear layers are kept only if they bring the held-out error under this share of PCA's.
WORTHWHILE_ERROR = 0.7
FEWEST_HIDDEN_UNITS = 32


def fit_dann(readings: Floats, recipe: Recipe) -> tuple[Weights, LossCurves]:
    readings = readings[np.random.default_rng(recipe.seed).permutation(len(readings))]
    (center, scale, _), held_out = standardise(readings), held_out_blocks(len(readings))
    training = readings[~held_out].astype(np.float32)
    start = pca_weights(training, center, scale)
    if len(readings) < FEWEST_ROWS_TO_TRAIN or not recipe.nonlinear:
        return start, LossCurves([], [])
    random, hidden = np.random.default_rng(recipe.seed), 2 * start.encoder.shape[1]
    trained, curves = train_autoencoder(
        with_layers(start, max(hidden, FEWEST_HIDDEN_UNITS), random),
        start.scaled(training),
        start.scaled(readings[held_out].astype(np.float32)),
        np.ones(len(center)),
        recipe,
        random,
    )
    is_worthwhile = min(curves.held_out) <= WORTHWHILE_ERROR * curves.held_out[0]
    return trained if is_worthwhile else start, curves


def try_dann(data: Labelled) -> dict[str, Array]:
    """[outer fold, kind of AUC], of the worse of T2 and Q over its limit. Nothing is tuned."""
    aucs, recipe = [], Recipe(seed=SEED)
    for training, test in outer_folds(data.anomalous):
        weights, _ = fit_dann(data.rows[training], recipe)
        outputs = runnable(weights)(data.rows[np.append(training, test)])
        charts = np.array([outputs.t2, outputs.q], np.float64)
        limits = np.percentile(charts[:, : len(training)], 100 - recipe.false_alarms, axis=1)
        scores = (charts.T / np.maximum(limits, np.finfo(np.float32).tiny)).max(axis=1)
        aucs.append(both_aucs(scores[None], data.anomalous[test])[:, 0])
    return {"aucs": np.array(aucs)}
