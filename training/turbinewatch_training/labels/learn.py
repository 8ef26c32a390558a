"""Adds known faults to a calibrated model."""

from dataclasses import dataclass, replace

import numpy as np

from turbinewatch.arrays import Floats
from turbinewatch.engine.residuals import estimate
from turbinewatch.model.model import Model
from turbinewatch_training.labels.evaluation import Evaluation, evaluate
from turbinewatch_training.labels.events import Events
from turbinewatch_training.labels.head import train_head
from turbinewatch_training.network.graph import runnable
from turbinewatch_training.network.weights import Head, Weights
from turbinewatch_training.preparation.rows import Rows
from turbinewatch_training.recipe import Recipe


@dataclass(frozen=True)
class KnownFaults:
    events: Events
    # Trained on every event. None if no fault has enough rows.
    head: Head | None
    # Of a head trained without the held-out events. None if every fault has just one event.
    evaluation: Evaluation | None


def learn_faults(
    model: Model, weights: Weights, healthy: Rows, events: Events, recipe: Recipe
) -> KnownFaults:
    if not events.names:
        return KnownFaults(events, None, None)

    def complete(rows: Rows) -> Floats:
        return estimate(model, rows.readings, np.isnan(rows.readings))

    good, bad, faults = complete(healthy), complete(events.rows), events.faults
    evaluation = None
    if (test := events.held_out).any():
        trial = train_head(weights, good[~healthy.held_out], bad[~test], faults[~test], recipe)
        rows = np.vstack([good[healthy.held_out], bad[test]])
        truth = np.append(np.zeros(healthy.held_out.sum(), np.int64), faults[test])
        evaluation = evaluate(
            truth, runnable(replace(weights, head=trial))(rows).fault_probabilities
        )
    return KnownFaults(events, train_head(weights, good, bad, faults, recipe), evaluation)
