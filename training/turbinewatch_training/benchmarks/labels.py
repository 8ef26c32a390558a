"""`benchmark labels`: naming known faults on events that training never saw."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from turbinewatch.arrays import Floats, Ints
from turbinewatch.model.model import Model
from turbinewatch.outputs.backtest import run_backtest
from turbinewatch_training.benchmarks import datasets
from turbinewatch_training.benchmarks.tables import table
from turbinewatch_training.labels.evaluation import evaluate
from turbinewatch_training.pipeline import train
from turbinewatch_training.preparation.prepare import prepare
from turbinewatch_training.recipe import Recipe

# A run of rows, and its fault; 0 is healthy.
Event = tuple[Floats, int]


@dataclass(frozen=True)
class Split:
    training: list[Event]
    test: list[Event]


def label_table(data: Path, seeds: int) -> Iterator[str]:
    splits = {
        "Tennessee Eastman, 480 rows a fault": _tennessee_eastman(data, 480),
        "Tennessee Eastman, 60 rows a fault": _tennessee_eastman(data, 60),
        "Naval turbine, 3 events a fault": _naval(data, 3),
    }
    rows = (
        (
            f"{name}, {'SMOTE' if smote else 'no SMOTE'}",
            [
                _measure(split, Recipe(seed=s, smote_faults=smote, off="never"))
                for s in range(seeds)
            ],
        )
        for name, split in splits.items()
        for smote in (True, False)
    )
    yield from table("Held-out events", rows)
    yield from table(
        "Faults never labelled", [("Tennessee Eastman", [_novel(data, s) for s in range(seeds)])]
    )


def _tennessee_eastman(data: Path, rows: int, known: range = range(1, 22)) -> Split:
    """Train on the `dNN` runs and test on the separate `dNN_te` runs."""
    training = [(datasets.tennessee_eastman(data, 0, test), 0) for test in (False, True)]
    training += [(datasets.tennessee_eastman(data, f, test=False)[:rows], f) for f in known]
    runs = [(datasets.tennessee_eastman(data, fault, test=True), fault) for fault in range(1, 22)]
    return Split(
        training, [(run[160:], f) for run, f in runs] + [(run[:160], 0) for run, _ in runs]
    )


def _naval(data: Path, events: int) -> Split:
    """An event is one state of decay at all nine speeds. States between the classes are unused."""
    readings, decay = datasets.naval(data)
    states, state_of = np.unique(decay, axis=0, return_inverse=True)
    compressor, turbine = states.T
    sound_compressor, sound_turbine = compressor >= 0.98, turbine >= 0.99
    classes = (
        sound_compressor & sound_turbine,
        (compressor <= 0.975) & sound_turbine,
        sound_compressor & (turbine <= 0.987),
        (compressor <= 0.975) & (turbine <= 0.987),
    )
    random, training, test = np.random.default_rng(0), [], []
    for fault, members in enumerate(classes):
        order = random.permutation(np.flatnonzero(members))
        runs = [(readings[state_of == state], fault) for state in order]
        cut = events if fault else int(0.6 * len(runs))
        training += runs[:cut]
        test += runs[cut:]
    return Split(training, test)


def _fit(split: Split, recipe: Recipe) -> Model:
    names = np.array([f"fault{f:02}" if f else "" for f in _classes(split.training)], object)
    history = datasets.as_history([run for run, _ in split.training], names)
    return train(prepare(history, recipe), recipe).model


def _classes(events: list[Event]) -> Ints:
    return np.repeat([fault for _, fault in events], [len(run) for run, _ in events])


def _measure(split: Split, recipe: Recipe) -> dict[str, float]:
    model = _fit(split, recipe)
    rows = datasets.as_history([run for run, _ in split.test]).columns(model.card.sensor_names)
    result = evaluate(_classes(split.test), model.network(rows).fault_probabilities)
    return {
        name: getattr(result, name.lower())
        for name in ("Accuracy", "Precision", "Recall", "F1", "AUC")
    }


def _novel(data: Path, seed: int) -> dict[str, float]:
    """Label the odd faults only, and see what the alarms of each kind are called."""
    split = _tennessee_eastman(data, 480, known=range(1, 22, 2))
    backtest = run_backtest(
        _fit(split, Recipe(seed=seed)), datasets.as_history([r for r, _ in split.test])
    )
    truth = _classes(split.test)
    known, novel = (
        backtest.rows.alarm & (truth % 2 == 1),
        backtest.rows.alarm & (truth % 2 == 0) & (truth > 0),
    )
    return {
        "Known faults' alarm rows named rightly, %": 100
        * np.mean(2 * backtest.rows.fault[known] - 1 == truth[known]),
        "New faults' alarm rows called unknown, %": 100 * np.mean(backtest.rows.fault[novel] == 0),
    }
