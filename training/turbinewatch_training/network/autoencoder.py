"""The DANN in Keras: input, mapping, bottleneck, demapping and output layers."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import tensorflow as tf
from tqdm import tqdm

from turbinewatch.arrays import Floats
from turbinewatch_training.network.descent import BATCH, Descent, Tensor, dense, random_layer
from turbinewatch_training.network.weights import Weights
from turbinewatch_training.recipe import Recipe

MOST_EPOCHS = 60
PATIENCE = 6
# An epoch is one pass over the rows, within these numbers of batches.
EPOCH_STEPS = (100, 400)
# With fewer rows there are too few to stop early on.
FEWEST_ROWS_TO_TRAIN = 800
DENOISING_SPREAD = 0.3
# Relative to the error, so that it smooths a noisy fit and leaves an exact one alone.
WEIGHT_DECAY = 0.001


@dataclass(frozen=True)
class LossCurves:
    training: list[float]
    # Starts with the linear network's error, before the first epoch.
    held_out: list[float]


class Autoencoder:
    def __init__(self, weights: Weights) -> None:
        self._encoder, self._decoder = tf.constant(weights.encoder), tf.constant(weights.decoder)
        self._is_narrow, self._bounds = weights.is_narrow, weights.linearisation
        self._learnt = np.isfinite(weights.bottleneck_variance).astype("f")
        activations = ("tanh", None, "tanh", None)
        self.layers = [dense(*pair) for pair in zip(weights.layers, activations, strict=False)]

    def encode(self, scaled: Tensor, beyond: Tensor = 0.0) -> Tensor:
        linear = tf.matmul(scaled, self._encoder) - beyond
        if not self.layers:
            return linear
        mapped = self.layers[0](linear if self._is_narrow else scaled)
        return linear + self.layers[1](mapped) * self._learnt

    def decode(self, bottleneck: Tensor) -> Tensor:
        linear = tf.matmul(bottleneck, self._decoder)
        return linear + self.layers[3](self.layers[2](bottleneck)) if self.layers else linear

    def split(self, scaled: Floats) -> tuple[Floats, Floats]:
        """The bottleneck values and the residual."""
        if self._bounds is None:
            bottleneck = self.encode(scaled)
            return bottleneck.numpy(), scaled - self.decode(bottleneck).numpy()
        linear = tf.matmul(scaled, self._encoder).numpy()
        low, high, _, least, most = (bound.astype("f") for bound in self._bounds)
        beyond = linear - tf.matmul(scaled.clip(low, high), self._encoder).numpy().clip(least, most)
        bottleneck = self.encode(scaled, beyond)
        decoded = self.decode(bottleneck).numpy() + beyond @ self._bounds.slope.astype("f")
        return bottleneck.numpy() + beyond, scaled - decoded

    def loss(self, objective: str, emphasis: Floats, scaled: Tensor, seed: Tensor) -> Tensor:
        seen = scaled
        if objective == "denoising":
            seen += tf.random.stateless_normal(scaled.shape, seed, stddev=DENOISING_SPREAD)
        bottleneck = self.encode(seen)
        if objective == "hierarchical":
            # Each row keeps its first k components; over rows that is the mean of the k errors.
            rows, width = bottleneck.shape
            inputs = min(int(np.sum(self._learnt == 0)), width - 1)
            kept = tf.random.stateless_uniform((rows, 1), seed, minval=inputs, maxval=width)
            bottleneck *= tf.cast(tf.range(width, dtype=tf.float32) <= kept, tf.float32)
        error = tf.reduce_mean(tf.square((self.decode(bottleneck) - scaled) * emphasis))
        size = sum(tf.reduce_sum(tf.square(layer.kernel)) for layer in self.layers)
        return error + WEIGHT_DECAY * tf.stop_gradient(error) * size


def with_layers(start: Weights, hidden: int, random: np.random.Generator) -> Weights:
    """The linear network `start` with nonlinear layers that add nothing yet."""
    sensors, width = start.encoder.shape
    seen = width if start.is_narrow else sensors
    variance = np.nan_to_num(start.bottleneck_variance, posinf=1.0).sum()
    layers = (
        random_layer(random, seen, hidden, seen**-0.5),
        random_layer(random, hidden, width, 0.0),
        random_layer(random, width, hidden, float(variance) ** -0.5),
        random_layer(random, hidden, sensors, 0.0),
    )
    return replace(start, layers=layers)


def start_descent(
    start: Weights, scaled: Floats, emphasis: Floats, recipe: Recipe
) -> tuple[Autoencoder, Descent]:
    network = Autoencoder(start)
    loss = partial(network.loss, recipe.objective, emphasis.astype("f"))
    return network, Descent(network.layers, recipe.optimizer, loss, [scaled])


def train_autoencoder(
    start: Weights,
    training: Floats,
    held_out: Floats,
    emphasis: Floats,
    recipe: Recipe,
    random: np.random.Generator,
) -> tuple[Weights, LossCurves]:
    """The rows are scaled, healthy and complete. `emphasis` multiplies each sensor's error."""
    training, held_out = training.astype("f"), held_out.astype("f")
    network, descent = start_descent(start, training, emphasis, recipe)
    layers = descent.snapshot()

    def held_out_error() -> float:
        return float(np.mean(np.square(network.split(held_out)[1] * emphasis.astype("f"))))

    curves = LossCurves([], [held_out_error()])
    best, stale = curves.held_out[0], 0
    steps = int(np.clip(len(training) // BATCH, *EPOCH_STEPS))
    quiet = None if recipe.show_progress else True
    with tqdm(range(MOST_EPOCHS), "Training", unit="epoch", leave=False, disable=quiet) as epochs:
        for _ in epochs:
            curves.training.append(descent.run_epoch(random, steps))
            curves.held_out.append(error := held_out_error())
            epochs.set_postfix_str(f"held-out error {error:.4g}", refresh=False)
            if error < 0.995 * best:
                best, stale, layers = error, 0, descent.snapshot()
            elif (stale := stale + 1) == PATIENCE:
                break
            elif stale % 2 == 0:
                descent.halve_learning_rate()
    trained = replace(start, layers=layers)
    bottleneck, _ = Autoencoder(trained).split(training)
    variance = np.asarray(np.mean(np.square(bottleneck), axis=0, dtype=np.float64) + 1e-12)
    variance[np.isinf(start.bottleneck_variance)] = np.inf
    return replace(trained, bottleneck_variance=variance), curves
