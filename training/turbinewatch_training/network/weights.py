"""The trained numbers, apart from the libraries that fit and run them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from turbinewatch.arrays import Floats
from turbinewatch.model.network import LARGEST_SCALED


class Layer(NamedTuple):
    kernel: Floats
    bias: Floats


class Head(NamedTuple):
    """The fault classifier on the bottleneck and the residual."""

    whitening: Floats
    hidden: Layer
    output: Layer


class Linearisation(NamedTuple):
    """How the decoder's output becomes the engine's residuals. In scales."""

    # The history's range, beyond which nothing is expected that the sensor does not show.
    low: Floats
    high: Floats
    # [bottleneck, sensor]: the decoder's mean slope, which is left to the engine's least squares.
    slope: Floats
    # The linear bottleneck's range. Beyond either range the linear slope goes on.
    least: Floats
    most: Floats


@dataclass(frozen=True)
class Weights:
    center: Floats
    scale: Floats
    # The linear path around both nonlinear layers: [sensor, bottleneck], and back.
    encoder: Floats
    decoder: Floats
    # Infinite where the bottleneck carries an input. These come first, and pass unchanged.
    bottleneck_variance: Floats
    # Mapping, bottleneck, demapping and output. Empty for a network that is linear.
    layers: tuple[Layer, ...] = ()
    # Whether the mapping layer sees only the linear bottleneck. Seeing every sensor, it learns to
    # copy the noisy ones, and then copies their faults too.
    is_narrow: bool = True
    linearisation: Linearisation | None = None
    head: Head | None = None

    def scaled(self, readings: Floats) -> Floats:
        scaled: Floats = np.clip(
            (readings - self.center) / self.scale, -LARGEST_SCALED, LARGEST_SCALED
        )
        return scaled.astype(np.float32)
