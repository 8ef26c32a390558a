"""Generalised least squares: how far each candidate has shifted, given all the other sensors.

A sensor that is set aside, because it is lost or already blamed, vouches for no other.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from turbinewatch.arrays import Flags, Floats, Ints
from turbinewatch.model.model import Yardstick

# Bounds the working memory where many sensors are set aside.
_MOST_CELLS = 2_000_000


@dataclass(frozen=True)
class Deviations:
    """[row, candidate]. For sensors that are set aside, only `shift` says anything."""

    # In scales.
    shift: Floats
    # The shift over its band, which is wider by as much as the shift is less sure.
    ratio: Floats
    # One over the shift's variance.
    information: Floats
    # [row, sensor]: the residuals times their precision, and [row]: the energy of the aside.
    pull: Floats
    energy_aside: Floats | float

    @property
    def evidence(self) -> Floats:
        """The energy that each candidate accounts for: its shift in standard errors, squared."""
        evidence: Floats = np.square(self.shift) * self.information * (self.ratio > 0)
        return evidence


def measure(yardstick: Yardstick, residuals: Floats, aside: Flags) -> Deviations:
    full = yardstick.information
    pull = residuals @ yardstick.pull
    shift = pull / full
    ratio = np.abs(shift)
    information = np.broadcast_to(full, shift.shape)
    energy_aside: Floats | float = 0.0
    if aside.any():
        information, energy_aside = information.copy(), np.zeros(len(shift))
        for rows, columns, inverses in _systems(yardstick.precision, aside):
            own_pull, coupling = pull[rows[:, None], columns][:, None], yardstick.pull[columns]
            joint = own_pull @ inverses
            energy_aside[rows] = (joint * own_pull).sum(axis=(1, 2))
            left = full - (coupling * (inverses @ coupling)).sum(axis=1)
            left = np.where(left > 1e-5 * full, left, np.inf)
            moved = (pull[rows] - (joint @ coupling)[:, 0]) / left
            information[rows] = left = np.where(np.isinf(left), 0.0, left)
            ratio[rows] = np.abs(moved) * np.sqrt(left / full)
            shift[rows] = moved
            shift[rows[:, None], columns] = joint[:, 0]
    ratio /= yardstick.band
    return Deviations(shift, ratio, information, pull[:, : residuals.shape[1]], energy_aside)


def energy(yardstick: Yardstick, residuals: Floats, measured: Deviations, inputs: Flags) -> Floats:
    """The squared distance of the watched sensors that are not set aside, given the inputs."""
    total = dot(residuals, measured.pull) - measured.energy_aside
    if len(yardstick.input_precision):
        total -= dot(given := residuals[:, inputs], given @ yardstick.input_precision)
    return np.asarray(np.maximum(total, 0.0))


def joint_shifts(precision: Floats, pull: Floats, aside: Flags) -> Floats:
    """The shifts of the sensors set aside that explain each row best; 0 for the others."""
    shifts = np.zeros(aside.shape)
    for rows, columns, inverses in _systems(precision, aside):
        shifts[rows[:, None], columns] = (pull[rows[:, None], columns][:, None] @ inverses)[:, 0]
    return shifts


def dot(left: Floats, right: Floats) -> Floats:
    """Row by row."""
    products: Floats = np.einsum("ij,ij->i", left, right)
    return products


def _systems(precision: Floats, aside: Flags) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Rows with equally many sensors set aside: those sensors, and their inverted precisions."""
    counts = np.count_nonzero(aside, axis=1)
    for count in (np.flatnonzero(np.bincount(counts)[1:]) + 1).tolist():
        alike, size = np.flatnonzero(counts == count), _MOST_CELLS // (count * len(precision)) + 1
        columns = np.nonzero(aside[alike])[1].reshape(-1, count)
        # A failed sensor stays failed, so the rows usually share one system.
        if (columns == columns[0]).all():
            columns, size = columns[:1], len(alike)
        for start in range(0, len(alike), size):
            own = columns[start : start + size]
            systems = precision[own[:, :, None], own[:, None, :]] * (1 + 1e-9 * np.eye(count))
            yield alike[start : start + size], own, np.linalg.inv(systems + 1e-12 * np.eye(count))
