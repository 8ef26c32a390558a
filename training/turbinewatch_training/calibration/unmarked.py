"""Finds faults that nobody marked in the history, so that they are not learnt as normal."""

import numpy as np
from scipy.ndimage import label, maximum_filter1d, uniform_filter1d

from turbinewatch.arrays import Flags, Floats
from turbinewatch.model.tuning import Tuning
from turbinewatch_training.network.start import standardise, whitener
from turbinewatch_training.preparation.rows import Rows

# The rows that fit worst have no say, or two faults of a kind would vouch for each other.
TRUSTED_SHARE = 0.9
REFITS = 4


def unmarked_faults(rows: Rows, tuning: Tuning) -> Flags:
    """Stretches that a linear model of the rest of the history cannot explain."""
    window, scaled = 2 * round(tuning.short_memory) + 1, standardise(rows.readings)[2].astype("f")
    distance, evidence = _misfit(uniform_filter1d(scaled, window, axis=0), tuning.unseen_drift)
    median, edge = np.quantile(distance, [0.5, TRUSTED_SHARE])
    far_out = distance > median + tuning.unmarked_distance * (edge - median)
    episodes, count = label(maximum_filter1d(far_out, 2 * window + 1))

    pulls = np.zeros((count + 1, evidence.shape[1]))
    np.add.at(pulls, episodes[far_out], evidence[far_out])
    blamed = np.abs(pulls).argmax(axis=1)
    kinds = (blamed + 1) * np.sign(pulls[np.arange(count + 1), blamed])
    suspect: Flags = episodes > 0
    folds = rows.folds(tuning.folds)
    for kind in np.unique(kinds[1:]):
        alike = kinds[episodes] == kind
        is_throughout = 2 * len(np.unique(folds[alike])) > tuning.folds
        if np.sum(kinds == kind) >= tuning.recurring_episodes and is_throughout:
            suspect[alike] = False
    return suspect


def _misfit(levels: Floats, negligible: float) -> tuple[Floats, Floats]:
    """Each row's squared distance from the trusted rows, and its evidence against each sensor."""
    trusted = levels
    for _ in range(REFITS):
        covariance = np.cov(trusted.T, bias=True) + negligible**2 * np.eye(levels.shape[1])
        whitening = whitener(covariance).astype(levels.dtype)
        errors = (levels - trusted.mean(axis=0)) @ whitening
        distance = np.square(errors).sum(axis=1)
        trusted = levels[distance <= np.quantile(distance, TRUSTED_SHARE)]
    return distance, errors @ (whitening / np.linalg.norm(whitening, axis=0))
