"""How each machine of the history differs from the fleet: a line over the operating point."""

import numpy as np

from turbinewatch.arrays import Floats, Ints
from turbinewatch.engine.acceptance import fit_line, whole_correction
from turbinewatch.model.card import Card
from turbinewatch_training.preparation.rows import Rows


def correct_assets(
    card: Card, rows: Rows, point: Floats, residuals: Floats, folds: Ints, *beyond: Floats
) -> Floats:
    """Each asset's correction. Its rows of `residuals` lose one that was fitted on other folds."""
    tuning, runs = card.tuning, rows.by_asset
    corrections = np.zeros((len(runs), point.shape[1], residuals.shape[1]))

    def fitted(own_point: Floats, own: Floats) -> Floats:
        gram = own_point.T @ own_point
        # A slope needs several long memories to tell it from drift.
        gram[1:, 1:] += tuning.acceptance_memories * card.memories[-1] * np.eye(len(gram) - 1)
        fit = fit_line(gram, own_point.T @ own, tuning.slope_ridge)
        return whole_correction(fit, gram[0] @ fit / max(len(own), 1), *beyond)

    for asset, run in enumerate(runs if len(runs) > 1 else []):
        own_point, own, parts = point[run], residuals[run].copy(), folds[run]
        corrections[asset] = fitted(own_point, own)
        # Short folds would be flattered by their neighbours, so a short run has just two.
        if len(own) < tuning.folds * tuning.sister_memories * card.memories[-1]:
            parts = 2 * parts // tuning.folds
        for part in np.unique(parts):
            out = parts == part
            residuals[run][out] -= own_point[out] @ fitted(own_point[~out], own[~out])
    return corrections
