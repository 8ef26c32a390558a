"""T2 and Q as the textbook has them, on PCA or on the paper's plain DANN.

They get the product's rows, stops, on-delay, off-delay and tail, and name the watched sensor with
the largest error. They have no way to accept a change.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from turbinewatch.arrays import Flags, Floats, Ints
from turbinewatch.engine.runs import Runs
from turbinewatch.engine.states import State
from turbinewatch.inputs.history import History
from turbinewatch.model.card import AlarmSettings
from turbinewatch.outputs.alarm_record import Alarm
from turbinewatch_training.benchmarks.detection.faults import Detector, Watch, times_of
from turbinewatch_training.benchmarks.preprocessing.dann import fit_dann
from turbinewatch_training.network.graph import runnable
from turbinewatch_training.preparation.prepare import prepare, screen_rows
from turbinewatch_training.recipe import Recipe


def textbook(recipe: Recipe) -> Detector:
    def detect(history: History, inputs: Sequence[str]) -> Watch:
        prepared = prepare(history, recipe)
        names, healthy = prepared.history.sensors, prepared.healthy.readings
        healthy = healthy[~np.isnan(healthy).any(axis=1)]
        network, watched = runnable(fit_dann(healthy, recipe)[0]), ~np.isin(names, inputs)

        def charts(readings: Floats) -> tuple[Floats, Ints]:
            outputs = network(readings)
            worst = (np.abs(outputs.linearised) * watched).argmax(axis=1)
            return np.column_stack([outputs.t2, outputs.q]), worst

        limits = np.quantile(charts(healthy)[0], 1 - recipe.tuning.tail, axis=0)

        def watch(rows: History, _accept_after: float) -> list[Alarm]:
            rows = replace(rows, sensors=names, readings=rows.columns(names))[rows.time_order()]
            clock = times_of(rows) / (prepared.step or 1.0)
            running = screen_rows(rows, clock, prepared.alarm, recipe.tuning).state == State.NORMAL
            rows = rows[running & ~np.isnan(rows.readings).any(axis=1)]
            statistics, worst = charts(rows.readings)
            return _latched(rows, np.any(statistics > limits, axis=1), worst, prepared.alarm)

        return watch

    return detect


def _latched(rows: History, over: Flags, worst: Ints, settings: AlarmSettings) -> list[Alarm]:
    runs, times = Runs(rows.slots), times_of(rows).tolist()
    none = np.zeros(len(runs.assets), np.int64)
    raises = runs.streak(none, over, ~over) >= settings.on_delay
    clears = runs.streak(none, ~over, over) >= settings.off_delay
    raised = runs.latest(none > 0, raises, raises | clears)
    alarms: list[Alarm] = []
    for row in np.flatnonzero(raised != runs.previous(none > 0, raised)):
        if raised[row]:
            asset, sensor = rows.assets[rows.slots[row]], rows.sensors[worst[row]]
            alarms.append(
                Alarm(0, asset, 0, times[row], times[row], None, "", "", (sensor,), "", "")
            )
        else:
            alarms[-1] = replace(alarms[-1], cleared_at=times[row])
    return sorted(alarms, key=lambda alarm: alarm.raised_at)
