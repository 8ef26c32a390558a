"""Healthy or faulty, by cross-entropy on the DANN's bottleneck and residual.

The product's head must also call unfamiliar faults unknown, and trains in seconds. The paper asks
for neither, so this one has no such class and trains longer.
"""

from collections.abc import Callable, Iterator

import numpy as np
import tensorflow as tf

from turbinewatch.arrays import Floats, Ints
from turbinewatch_training.labels.head import HIDDEN
from turbinewatch_training.network.autoencoder import Autoencoder
from turbinewatch_training.network.descent import Descent, Tensor, dense, random_layer
from turbinewatch_training.network.start import whitener
from turbinewatch_training.network.weights import Weights
from turbinewatch_training.recipe import Recipe

EPOCHS = 20
STEPS = 1000
HALVINGS = (10, 13, 16, 18)
WEIGHT_DECAY = 1e-6


def whitened_features(weights: Weights, healthy: Floats, *tables: Floats) -> list[Floats]:
    """Each table's bottleneck and residual, whitened by those of the healthy rows."""
    network = Autoencoder(weights)
    usual, *raw = (
        np.hstack(network.split(weights.scaled(rows)), dtype=np.float64)
        for rows in (healthy, *tables)
    )
    whitening = whitener(usual.T @ usual / len(usual))
    return [(rows @ whitening).astype(np.float32) for rows in raw]


def classifier_epochs(
    features: Floats, classes: Ints, recipe: Recipe
) -> Iterator[Callable[[Floats], Floats]]:
    """After each epoch, a function from features to the probabilities of healthy and of faulty."""
    random, width = np.random.default_rng(recipe.seed), features.shape[1]
    layers = [
        dense(random_layer(random, width, HIDDEN, width**-0.5), "relu"),
        dense(random_layer(random, HIDDEN, 2, 0.0)),
    ]

    def logits(rows: Tensor) -> Tensor:
        return layers[1](layers[0](rows))

    def loss(rows: Tensor, truth: Tensor, _seed: Tensor) -> Tensor:
        size = sum(tf.reduce_sum(tf.square(layer.kernel)) for layer in layers)
        entropy = tf.nn.sparse_softmax_cross_entropy_with_logits(truth, logits(rows))
        return tf.reduce_mean(entropy) + WEIGHT_DECAY * size

    descent = Descent(layers, recipe.optimizer, loss, [features, classes])
    for epoch in range(EPOCHS):
        if epoch in HALVINGS:
            descent.halve_learning_rate()
        descent.run_epoch(random, STEPS)
        # In double precision, or confident rows would tie at 0 and 1.
        yield lambda rows: np.asarray(tf.nn.softmax(tf.cast(logits(rows), tf.float64)))
