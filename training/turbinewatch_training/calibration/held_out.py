"""The history's residuals, each from a network and a correction that did not see its fold."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import minimum_filter1d

from turbinewatch.arrays import Flags, Floats, Ints
from turbinewatch.engine.pacing import Cadence
from turbinewatch.model.card import Card


@dataclass(frozen=True)
class HeldOut:
    card: Card
    residuals: Floats
    folds: Ints
    cadence: Cadence
    inputs: Flags
    # How much of a short history's future it has not shown: 0 for a seasoned one.
    youth: float

    def mean(self, values: Floats, memory: float, blank: float = 0.0) -> Floats:
        """As the engine takes it."""
        carried = np.full((len(self.cadence.runs.assets), values.shape[1]), blank)
        return self.cadence.mean(carried, values, memory, blank)

    def cross_fit(
        self,
        values: Callable[[Ints], Floats],
        fit: Callable[[Floats], Floats],
        use: Callable[[Floats, Floats], Floats],
        rows: Flags | bool = True,
    ) -> tuple[Floats, Floats]:
        """`fit` of the covariance of the `rows`' values, and each row under the other folds'."""
        parts = [np.flatnonzero((self.folds == fold) & rows) for fold in np.unique(self.folds)]
        products = [(own := values(part)).T @ own for part in parts]
        total, count = sum(products[1:], products[0]), sum(map(len, parts))
        used = [
            use(values(part), fit((total - product) / max(count - len(part), 1)))
            for part, product in zip(parts, products, strict=True)
        ]
        result = np.zeros((len(self.folds), *used[0].shape[1:]))
        result[np.concatenate(parts)] = np.concatenate(used)
        return fit(total / count), result

    def edge(self, values: Floats, tail: float) -> Floats:
        """What all but this share of the time did not stay above for a whole on-delay."""
        rows = int(np.clip(round(self.card.alarm.on_delay), 1, 10))
        return np.asarray(np.quantile(minimum_filter1d(values, rows, axis=0), 1 - tail, axis=0))
