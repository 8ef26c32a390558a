"""The product and its ablations, behind the cases' one interface."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from turbinewatch.inputs.history import History
from turbinewatch.model.model import Model
from turbinewatch.model.tuning import Tuning
from turbinewatch.outputs.backtest import run_backtest
from turbinewatch_training.benchmarks.detection.faults import Detector, Watch
from turbinewatch_training.pipeline import train
from turbinewatch_training.preparation.prepare import prepare
from turbinewatch_training.recipe import Recipe

UNMARKED_EPISODES, UNMARKED_SHARE, UNMARKED_SIGMAS = 4, 0.02, 3.0


class Product:
    """Trains as `train` does and scores as `score` does. Models are kept for the next variant."""

    def __init__(self) -> None:
        self._models: dict[tuple[Recipe, bytes], Model] = {}

    def detector(self, recipe: Recipe, *without: str) -> Detector:
        """`without` names tensors of bands or limits that are never to be passed."""

        def detect(history: History, inputs: Sequence[str]) -> Watch:
            own = replace(recipe, inputs=tuple(inputs))
            if (
                key := (own, hashlib.sha256(history.readings.tobytes()).digest())
            ) not in self._models:
                self._models[key] = train(prepare(history, own), own).model
            tensors = self._models[key].tensors
            tensors = tensors._replace(**{name: 1e9 * getattr(tensors, name) for name in without})
            model = replace(self._models[key], tensors=tensors)
            return lambda rows, accept_after: run_backtest(model, rows, accept_after).alarms

        return detect

    def ablations(self) -> dict[str, Callable[[int], Detector]]:
        """Each as a function of the seed."""

        def changed(*without: str, recipe: Recipe | None = None) -> Callable[[int], Detector]:
            return lambda seed: self.detector(replace(recipe or Recipe(), seed=seed), *without)

        def tuned(tuning: Tuning) -> Callable[[int], Detector]:
            return changed(recipe=Recipe(tuning=tuning))

        unscreened = changed(recipe=Recipe(screen_history=False))
        return {
            "No bands": changed("bands", "jump_band"),
            "No whole-machine charts": changed("limits"),
            "No jumps": changed("jump_band"),
            "No nonlinear layers": changed(recipe=Recipe(nonlinear=False)),
            "No twins": tuned(Tuning(twin_correlation=1.0)),
            "No doubt of slopes": tuned(Tuning(slope_doubt=0.0, curve_doubt=0.0)),
            "No room for youth": tuned(Tuning(seasoned_days=0.0)),
            "2% unmarked faults": lambda seed: with_unmarked_faults(changed()(seed), seed),
            "The same, not screened": lambda seed: with_unmarked_faults(unscreened(seed), seed),
        }


def with_unmarked_faults(detect: Detector, seed: int) -> Detector:
    """Shift one sensor at a time through a fiftieth of the history, and tell nobody."""

    def spoil(history: History, inputs: Sequence[str]) -> Watch:
        history, random = history[history.time_order()], np.random.default_rng(seed)
        sigma = np.nanstd(history.readings, axis=0) * ~np.isin(history.sensors, inputs)
        length = int(UNMARKED_SHARE * len(history) / UNMARKED_EPISODES)
        for start in random.integers(len(history) - length, size=UNMARKED_EPISODES):
            sensor = random.choice(np.flatnonzero(sigma > 1e-6))
            shift = random.choice([-1, 1]) * UNMARKED_SIGMAS * sigma[sensor]
            history.readings[start : start + length, sensor] += shift
        return detect(history, inputs)

    return spoil
