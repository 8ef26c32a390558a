"""Trains the cross-entropy head on the frozen autoencoder's bottleneck and residual."""

import numpy as np
import tensorflow as tf

from turbinewatch.arrays import Floats, Ints
from turbinewatch_training.labels.balance import smote
from turbinewatch_training.network.autoencoder import Autoencoder
from turbinewatch_training.network.descent import Descent, Tensor, dense, random_layer
from turbinewatch_training.network.start import whitener
from turbinewatch_training.network.weights import Head, Weights
from turbinewatch_training.recipe import Recipe

HIDDEN = 96
EPOCHS = 8
STEPS = 300
WEIGHT_DECAY = 1e-4
# Rows for all classes together after balancing; larger classes are thinned first.
MOST_BALANCED_ROWS = 200_000


def train_head(
    weights: Weights, healthy: Floats, faulty: Floats, faults: Ints, recipe: Recipe
) -> Head:
    """Class 0 is "unknown": healthy rows, and departures from them that match no known fault."""
    random = np.random.default_rng(recipe.seed)
    network, healthy = Autoencoder(weights), weights.scaled(healthy)
    count = int(faults.max()) + 1
    scaled = np.vstack([healthy, _unknown_faults(healthy, random), weights.scaled(faulty)])
    classes: Ints = np.pad(faults, (len(scaled) - len(faults), 0)).astype(np.int32)
    raw = np.hstack(network.split(scaled)).astype(np.float64)
    whitening = whitener(raw[: len(healthy)].T @ raw[: len(healthy)] / len(healthy))
    # Whitening shows small faults, and asinh keeps large ones from swamping the layer.
    features = np.arcsinh(raw @ whitening).astype(np.float32)
    shuffled = random.permutation(len(classes))
    most = MOST_BALANCED_ROWS // count
    kept = np.concatenate([shuffled[classes[shuffled] == c][:most] for c in range(count)])
    features, classes = features[kept], classes[kept]
    if recipe.smote_faults:
        features, classes = smote(features, classes, recipe.seed)

    width = features.shape[1]
    hidden = dense(random_layer(random, width, HIDDEN, width**-0.5), "relu")
    output = dense(random_layer(random, HIDDEN, count, 0.0))

    def loss(rows: Tensor, truth: Tensor, _seed: Tensor) -> Tensor:
        entropy = tf.nn.sparse_softmax_cross_entropy_with_logits(truth, output(hidden(rows)))
        size = tf.reduce_sum(tf.square(hidden.kernel)) + tf.reduce_sum(tf.square(output.kernel))
        return tf.reduce_mean(entropy) + WEIGHT_DECAY * size

    descent = Descent([hidden, output], recipe.optimizer, loss, [features, classes])
    for epoch in range(EPOCHS):
        if 2 * epoch >= EPOCHS:
            descent.halve_learning_rate()
        descent.run_epoch(random, STEPS)
    return Head(whitening.astype(np.float32), *descent.snapshot())


def keras_probabilities(weights: Weights, head: Head, readings: Floats) -> Floats:
    features = np.hstack(Autoencoder(weights).split(weights.scaled(readings))) @ head.whitening
    logits = dense(head.output)(dense(head.hidden, "relu")(np.arcsinh(features)))
    return np.asarray(tf.nn.softmax(logits))


def _unknown_faults(healthy: Floats, random: np.random.Generator) -> Floats:
    """Healthy rows with a few sensors shifted. Without them, any new fault gets a known name."""
    rows = healthy[random.integers(len(healthy), size=len(healthy))]
    shifted = random.random(rows.shape) < random.uniform(1, 4, (len(rows), 1)) / rows.shape[1]
    size = np.exp(random.uniform(np.log(0.5), np.log(20), (len(rows), 1)))
    return np.asarray(rows + shifted * size * random.normal(size=rows.shape), np.float32)
