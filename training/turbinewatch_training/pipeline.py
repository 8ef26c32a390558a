"""Training from start to end: a history goes in, a checked model file comes out."""

from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from turbinewatch.arrays import Floats
from turbinewatch.inputs.history import History
from turbinewatch.model.card import Card, Provenance, Sensor
from turbinewatch.model.model import Model
from turbinewatch_training.calibration.calibrate import calibrate
from turbinewatch_training.calibration.standstills import with_usual_stops
from turbinewatch_training.calibration.unmarked import unmarked_faults
from turbinewatch_training.export import export
from turbinewatch_training.labels.events import split_events
from turbinewatch_training.network.fit import Fitted, fit_network
from turbinewatch_training.preparation.prepare import Prepared
from turbinewatch_training.preparation.rows import Rows
from turbinewatch_training.recipe import Recipe

if TYPE_CHECKING:
    from turbinewatch_training.labels.learn import KnownFaults


@dataclass(frozen=True)
class Trained:
    content: bytes
    model: Model
    prepared: Prepared
    # The healthy rows that were learnt from, and those set aside as unmarked faults.
    rows: Rows
    set_aside: Rows
    fitted: Fitted
    # [row, Chart] over the held-out time.
    statistics: Floats
    known_faults: "KnownFaults | None"


def train(prepared: Prepared, recipe: Recipe, files: list[str] | None = None) -> Trained:
    history, rows = prepared.history, prepared.healthy
    suspect = np.zeros(len(rows), bool)
    if recipe.screen_history and len(rows) >= recipe.tuning.rows_to_screen:
        suspect = unmarked_faults(rows, recipe.tuning)
    rows, set_aside = rows[~suspect], rows[suspect]
    fitted = fit_network(rows, history.sensors, recipe)
    card = Card(
        _sensors(prepared, rows, fitted),
        prepared.step,
        with_usual_stops(prepared, list(fitted.input_reasons), recipe.tuning),
        prepared.memories,
        assets=[history.assets[slot] for slot in np.unique(rows.slots)],
        tuning=recipe.tuning,
        provenance=_provenance(history, len(rows), recipe, files or []),
    )
    calibration = calibrate(card, rows, fitted, recipe.false_alarms)
    model, weights = calibration.model, fitted.weights
    known = None
    if history.labels is not None and len(prepared.faulty):
        # Imported here: scikit-learn takes a second, and most histories have no labels.
        from turbinewatch_training.labels.learn import learn_faults

        events = split_events(prepared.faulty, history.labels, history.slots)
        known = learn_faults(model, weights, rows, events, recipe)
        weights = replace(weights, head=known.head)
        card = msgspec.structs.replace(model.card, known_faults=events.names)
        model = replace(model, card=card)
    content, model = export(model, weights, fitted.scaled)
    return Trained(content, model, prepared, rows, set_aside, fitted, calibration.statistics, known)


def _sensors(prepared: Prepared, rows: Rows, fitted: Fitted) -> list[Sensor]:
    history, weights = prepared.history, fitted.weights
    # A reading that was missing throughout has no range.
    known = np.where(np.isnan(rows.readings), weights.center, rows.readings)
    numbers = np.column_stack([weights.center, weights.scale, known.min(axis=0), known.max(axis=0)])
    return [
        Sensor(
            *(name, center, scale, low, high, history.units.get(name, "")),
            *(longest_flat, name in fitted.input_reasons),
        )
        for name, (center, scale, low, high), longest_flat in zip(
            history.sensors, numbers.tolist(), prepared.longest_flat, strict=True
        )
    ]


def _provenance(history: History, rows: int, recipe: Recipe, files: list[str]) -> Provenance:
    """Holds no date of training: the same history and seed give the same bytes."""
    times = history.times
    return Provenance(
        software=f"turbinewatch {version('turbinewatch')}",
        files=files,
        rows=rows,
        first_time=None if times is None else float(times.min()),
        last_time=None if times is None else float(times.max()),
        options={
            name: str(getattr(recipe, name))
            for name in ("false_alarms", "seed", "objective", "optimizer")
        },
    )
