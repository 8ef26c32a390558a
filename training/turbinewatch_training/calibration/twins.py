"""Twins: sensors that move together. They vouch for each other, and so hide a fault of them all."""

import numpy as np

from turbinewatch.arrays import Flags, Floats
from turbinewatch.model.card import Card

MOST_TWINS = 4


def find_twins(
    card: Card, covariance: Floats, unexplained: Floats, inputs: Flags
) -> list[list[int]]:
    """From the covariances of the scaled readings, and of what the bottleneck leaves of them."""
    center, scale = np.array([(sensor.center, sensor.scale) for sensor in card.sensors]).T
    threshold, together = card.tuning.twin_correlation, _correlation(unexplained)
    of_a_size = (np.abs(np.log(scale / scale[:, None])) < 0.3) & (
        np.abs(center - center[:, None]) < scale
    )
    # Sensors of different sizes are twins only if they measure the very same thing.
    alike = (_correlation(covariance) > threshold) & (together > np.where(of_a_size, 0.5, 0.98))
    taken, groups = inputs.copy(), []
    for sensor in np.flatnonzero(~inputs):
        nearest = np.argsort(-together[sensor], kind="stable")
        group = nearest[(alike[sensor] & ~taken)[nearest]][:MOST_TWINS]
        if len(group) > 1 and not taken[sensor] and len(group) < np.sum(~inputs):
            groups.append(sorted(group.tolist()))
            taken[group] = True
    return groups


def _correlation(covariance: Floats) -> Floats:
    spread = np.sqrt(np.diag(covariance).clip(1e-12))
    correlation: Floats = covariance / np.outer(spread, spread)
    return correlation
