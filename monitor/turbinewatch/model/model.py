"""A loaded model: its card, its network, and the bands and charts built on it."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from turbinewatch.arrays import Flags, Floats
from turbinewatch.model.card import Card
from turbinewatch.model.network import Network


class Chart(IntEnum):
    T2 = 0
    Q = 1
    LEVEL = 2
    CHANGE = 3
    DYNAMICS = 4

    @property
    def label(self) -> str:
        return self.name.lower()


CHART_TITLES = {
    Chart.T2: "T²: an unusual operating point",
    Chart.Q: "Q: readings that do not fit together",
    Chart.LEVEL: "Level: a recent shift of many sensors",
    Chart.CHANGE: "Change: a slow shift of many sensors",
    Chart.DYNAMICS: "Dynamics: readings that move unusually",
}


class Tensors(NamedTuple):
    """What calibration adds to the network. All are in scales, the sensors' standard deviations.

    A candidate is what a fault may be blamed on: each sensor, and then each group of twins.
    """

    # [single row and each memory, sensor, sensor]: the inverse covariance of the residuals.
    precisions: Floats
    # [memory, candidate]; infinite for an input.
    bands: Floats
    # The same two for a jump: the short mean less the long one, which takes out old drift.
    jump_precision: Floats
    jump_band: Floats
    # [input, candidate]: the share that a band grows by, for each scale outside the input's range.
    widening: Floats
    # Takes a row beside the two before it to the whitened error of predicting it from them.
    dynamics_whitening: Floats
    # [sensor, axis]: takes scaled readings to the operating point.
    operating_axes: Floats
    # [sensor, sensor]: leave of a residual what the inputs, or the whole bottleneck, do not cause.
    beyond_inputs: Floats
    beyond_bottleneck: Floats
    # [asset, constant and each axis, sensor]
    corrections: Floats
    # One for each Chart: its limit, and its median on healthy rows.
    limits: Floats
    usual: Floats


@dataclass(frozen=True)
class Yardstick:
    """Measures residuals of one memory: how far each candidate has shifted, given the rest."""

    precision: Floats
    # [sensor, candidate]: the precision times the candidates' signatures.
    pull: Floats
    # For each candidate: one over the variance of its shift, and its band.
    information: Floats
    band: Floats
    # Of the inputs by themselves, which are no part of a chart.
    input_precision: Floats

    @classmethod
    def of(cls, precision: Floats, signatures: Floats, band: Floats, inputs: Flags) -> "Yardstick":
        pull = precision @ signatures
        of_inputs = np.linalg.inv(np.linalg.inv(precision)[np.ix_(inputs, inputs)])
        return cls(precision, pull, np.einsum("ij,ij->j", signatures, pull), band, of_inputs)


def signatures_of(sensors: int, twins: list[list[int]]) -> Floats:
    """[sensor, candidate]: what a unit shift of each candidate adds to the residuals."""
    groups = [np.isin(np.arange(sensors), group) for group in twins]
    return np.column_stack([np.eye(sensors), *groups])


@dataclass(frozen=True)
class Model:
    card: Card
    network: Network
    tensors: Tensors
    version: str = ""

    @property
    def limits(self) -> Floats:
        return self.tensors.limits

    @cached_property
    def signatures(self) -> Floats:
        return signatures_of(len(self.card.sensors), self.card.twins)

    @cached_property
    def yardsticks(self) -> list[Yardstick]:
        """One for each memory."""
        pairs = zip(self.tensors.precisions[1:], self.tensors.bands, strict=True)
        return [Yardstick.of(matrix, self.signatures, band, self.inputs) for matrix, band in pairs]

    @cached_property
    def row_yardstick(self) -> Yardstick:
        """A single row is held against the short memory's bands."""
        precision, band = self.tensors.precisions[0], self.tensors.bands[0]
        return Yardstick.of(precision, self.signatures, band, self.inputs)

    @cached_property
    def jump_yardstick(self) -> Yardstick:
        precision, band = self.tensors.jump_precision, self.tensors.jump_band
        return Yardstick.of(precision, self.signatures, band, self.inputs)

    @cached_property
    def dynamics_precision(self) -> Floats:
        return self.tensors.dynamics_whitening @ self.tensors.dynamics_whitening.T

    @cached_property
    def inputs(self) -> Flags:
        return np.array([sensor.is_input for sensor in self.card.sensors])

    @cached_property
    def center(self) -> Floats:
        return np.array([sensor.center for sensor in self.card.sensors], np.float32)

    @cached_property
    def scale(self) -> Floats:
        return np.array([sensor.scale for sensor in self.card.sensors], np.float32)

    @cached_property
    def low(self) -> Floats:
        return np.array([sensor.low for sensor in self.card.sensors], np.float32)

    @cached_property
    def high(self) -> Floats:
        return np.array([sensor.high for sensor in self.card.sensors], np.float32)
