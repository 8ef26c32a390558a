"""The sensors that bear out a stop, so that one failed transmitter cannot feign one."""

import numpy as np

from turbinewatch.arrays import Flags, Floats, Ints
from turbinewatch.engine.runs import Runs
from turbinewatch.model.card import Condition
from turbinewatch_training.preparation.inputs import comes_from_outside
from turbinewatch_training.preparation.stops import names_the_drive

# Steps into a stop. Temperatures take a while to show one.
DELAYS = (0, 1, 2, 4, 8, 16, 32, 64, 128, 256)
# The share of stopped rows, in each stage of a stop, on which a sign may say "running".
MOST_WRONG = 0.01
FEWEST_STOPPED_ROWS = 4


def find_running_signs(
    names: list[str], readings: Floats, slots: Ints, off: Flags, switch: str
) -> tuple[list[Condition], float]:
    """Those that tell soonest, and after how many steps of a stop they do."""
    columns = {
        name: values
        for name, values in zip(names, readings.T, strict=True)
        if name != switch and not comes_from_outside(name) and np.isfinite(values[~off]).any()
    }
    if off.sum() < FEWEST_STOPPED_ROWS:
        # Whatever else is named as speed, power or load will leave its range in a stop.
        drives = (name for name in columns if names_the_drive(name))
        lowest = {name: float(np.nanquantile(columns[name][~off], 0.002)) for name in drives}
        return [Condition(name, ">", low) for name, low in lowest.items() if low > 0], 0.0
    runs = Runs(slots)
    lasted = runs.streak(np.zeros(len(runs.assets)), off, ~off)[off] - 1
    stage = np.searchsorted(DELAYS, lasted, side="right") - 1
    for first, delay in enumerate(DELAYS[: stage.max() + 1]):
        later = stage >= first
        signs = [
            _sign(name, values[~off], values[off][later], stage[later])
            for name, values in columns.items()
        ]
        if found := [sign for sign in signs if sign]:
            return found, float(delay)
    return [], 0.0


def _sign(name: str, running: Floats, stopped: Floats, stage: Ints) -> Condition | None:
    if np.isfinite(stopped).mean() < 0.5:
        return None
    side = np.sign(np.nanmedian(running) - np.nanmedian(stopped))
    stopped_edge = np.nanquantile(side * stopped, 0.9)
    running_edge = np.nanquantile(side * running, 0.2)
    if not running_edge - stopped_edge > 0.5 * np.nanstd(running):
        return None
    threshold = float(side * (stopped_edge + running_edge) / 2)
    sign = Condition(name, ">" if side > 0 else "<", threshold)
    wrong = np.bincount(stage, sign.holds(stopped))
    return sign if (wrong <= MOST_WRONG * np.bincount(stage)).all() else None
