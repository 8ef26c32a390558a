"""The product's network, from healthy rows to its finished weights."""

from dataclasses import dataclass

import numpy as np

from turbinewatch.arrays import Flags, Floats, Ints
from turbinewatch_training.network import autoencoder
from turbinewatch_training.network.autoencoder import LossCurves
from turbinewatch_training.network.refit import refit
from turbinewatch_training.network.start import SMALLEST_VARIANCE, linear_weights, standardise
from turbinewatch_training.network.weights import Weights
from turbinewatch_training.preparation.inputs import choose_inputs
from turbinewatch_training.preparation.rows import Rows
from turbinewatch_training.preparation.wander import (
    independent_swings,
    lasting_variance,
    unexplained_by_others,
    wander_allowance,
)
from turbinewatch_training.recipe import Recipe


@dataclass(frozen=True)
class Fitted:
    """A network, with what was learnt of the rows on the way."""

    weights: Weights
    losses: LossCurves
    # Why each input is one, by name; and for each sensor whether it is.
    input_reasons: dict[str, str]
    inputs: Flags
    # The rows with estimates for missing readings, and their covariance within assets.
    scaled: Floats
    covariance: Floats
    # [sensor, sensor]: takes scaled readings to what the linear network makes of them.
    through_bottleneck: Floats
    swings: Floats
    wander: Floats
    # Each row's fold, and its residuals under an output layer that was fitted without that fold.
    folds: Ints
    linearised: Floats


def fit_network(rows: Rows, names: list[str], recipe: Recipe) -> Fitted:
    tuning, random = recipe.tuning, np.random.default_rng(recipe.seed)
    center, scale, scaled = standardise(rows.readings)
    # How the assets differ is for their corrections, and no movement of the machine.
    centred = np.vstack([scaled[own] - scaled[own].mean(axis=0) for own in rows.by_asset])
    covariance = centred.T @ centred / len(rows)
    unexplained, swings = unexplained_by_others(centred), independent_swings(centred, rows)
    # A slow sensor has shown enough if what the others leave of it has.
    most_swings = np.maximum(swings, independent_swings(unexplained, rows))
    wander = wander_allowance(lasting_variance(unexplained, 1), most_swings, tuning.enough_swings)
    reasons = choose_inputs(
        names, lasting_variance(unexplained, round(2 * tuning.short_memory)), recipe
    )
    del centred, unexplained
    inputs = np.isin(names, list(reasons))

    weights = linear_weights(center, scale, covariance, inputs, wander, tuning.widest_bottleneck)
    losses, through = LossCurves([], []), weights.encoder @ weights.decoder.astype(np.float64)
    if recipe.nonlinear:
        weights = autoencoder.with_layers(weights, tuning.hidden_units, random)
    if recipe.nonlinear and len(rows) >= autoencoder.FEWEST_ROWS_TO_TRAIN:
        # Each watched sensor counts alike, however well a line fits it already.
        left = np.eye(len(names)) - through
        error = np.einsum("ij,ij->j", left, covariance @ left)
        emphasis = ~inputs / np.sqrt(error + tuning.least_error**2 + SMALLEST_VARIANCE)
        emphasis /= np.sqrt(np.mean(np.square(emphasis)))
        weights, losses = autoencoder.train_autoencoder(
            weights, scaled[~rows.held_out], scaled[rows.held_out], emphasis, recipe, random
        )
    folds = rows.folds(tuning.folds)
    target = scaled.copy()
    for own in rows.by_asset:
        target[own] -= scaled[own].mean(axis=0) @ (np.eye(len(names)) - through) * ~inputs
    weights, linearised = refit(weights, scaled, target, folds, inputs, tuning.worthwhile_error)
    return Fitted(
        weights,
        losses,
        reasons,
        inputs,
        scaled,
        covariance,
        through,
        swings,
        wander,
        folds,
        linearised,
    )
