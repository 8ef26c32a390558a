"""A history run through the engine, whole or in consecutive pieces."""

from dataclasses import dataclass, replace

import numpy as np

from turbinewatch.arrays import Flags, Floats, Ints
from turbinewatch.engine.columns import Columns
from turbinewatch.engine.engine import Engine, rows_per_pass
from turbinewatch.engine.explanation import likely_faults
from turbinewatch.engine.results import Results
from turbinewatch.engine.runs import selection
from turbinewatch.engine.states import State
from turbinewatch.errors import UserError
from turbinewatch.inputs.history import History
from turbinewatch.model.model import Model
from turbinewatch.outputs.alarm_record import Alarm, AlarmBook


@dataclass
class Scores(Columns):
    """What the daemon would show once each row had arrived: the result of the newest step."""

    state: Ints
    alarm: Flags
    score: Floats
    statistics: Floats
    top: Ints
    unfamiliar: Ints
    fault: Ints
    fault_probability: Floats
    bad_sensors: Ints
    # [row, sensor], with no columns unless they were asked for.
    expected: Floats
    band: Floats


@dataclass(frozen=True)
class Backtest:
    model: Model
    history: History
    # One for each row of the history, in its order.
    rows: Scores
    # The rest cover the earlier pieces too. Alarms are numbered in the order of their raising.
    alarms: list[Alarm]
    rows_by_state: Ints
    rows_with_bad_sensors: int
    # Rows that repeat an earlier row's asset and time. They take that row's results.
    repeated: int
    unfamiliar_inputs: list[str]


def run_backtest(
    model: Model, history: History, accept_after: float = np.inf, expected: bool = False
) -> Backtest:
    return Backtester(model, accept_after, expected).run(history)


class Backtester:
    def __init__(self, model: Model, accept_after: float = np.inf, expected: bool = False) -> None:
        self._model, self._engine = model, Engine(model, accept_after)
        self._needs_times, self._sensors = np.isfinite(accept_after), slice(None if expected else 0)
        self._book, self._alarms = AlarmBook(), dict[int, Alarm]()
        self._rows_by_state: Ints = np.zeros(len(State), np.int64)
        self._impaired = self._repeated = 0
        self._unfamiliar: set[int] = set()
        # Each asset's newest step in the pieces so far, with their slots.
        self._newest: list[tuple[Ints, Scores]] = []

    def run(self, history: History) -> Backtest:
        """A later piece numbers its assets as the earlier ones did, and follows them in time."""
        if self._needs_times and history.times is None:
            raise UserError("--accept-after needs a history with times")
        self._engine.add_assets(history.assets[self._engine.assets :])
        order, names = history.time_order(), self._model.card.sensor_names
        # Steps are found again by a key that rises with the asset, and then with the row.
        span = len(order) + 1
        found = [(slots * span, scores) for slots, scores in self._newest]
        self._repeated += len(order)
        # Some rows at a time, so that the readings are never held twice.
        for start in range(0, len(order), size := 8 * rows_per_pass(len(names))):
            part = history[order[start : start + size]]
            for samples, results, events in self._engine.score(
                part.slots, part.times, part.columns(names)
            ):
                self._repeated -= len(samples)
                if results and results.counts.any():
                    results = results[selection(results.counts)]
                    found.append(
                        (
                            results.slots.astype(np.int64) * span + 1 + start + results.rows,
                            self._scores(results),
                        )
                    )
                for event in events:
                    alarm = self._book.enter(event, history.assets[event.slot], self._model.version)
                    self._alarms[alarm.id] = alarm
        keys = np.concatenate([key for key, _ in found])
        steps, by_key = (
            found[0][1].followed_by(*(s for _, s in found[1:])),
            keys.argsort(kind="stable"),
        )
        keys = keys[by_key]
        source = np.empty(len(order), np.int64)
        own_keys = history.slots[order].astype(np.int64) * span + 1 + np.arange(len(order))
        source[order] = by_key[np.searchsorted(keys, own_keys, side="right") - 1]
        slots = np.unique(keys // span)
        self._newest = [(slots, steps[by_key[np.searchsorted(keys, (slots + 1) * span) - 1]])]

        rows = steps[source]
        self._rows_by_state = self._rows_by_state + np.bincount(rows.state, minlength=len(State))
        self._impaired += int(np.count_nonzero(rows.bad_sensors))
        self._unfamiliar.update(np.unique(rows.unfamiliar[rows.unfamiliar >= 0]).tolist())
        alarms = sorted(self._alarms.values(), key=lambda a: (a.raised_at, a.asset, a.number))
        return Backtest(
            *(self._model, history, rows, [replace(a, id=i) for i, a in enumerate(alarms, 1)]),
            *(self._rows_by_state, self._impaired, self._repeated),
            [names[i] for i in sorted(self._unfamiliar)],
        )

    def _scores(self, results: Results) -> Scores:
        verdicts, faults = results.verdicts, results.sensor_faults
        bad = np.count_nonzero(faults, axis=1) if faults.any() else np.zeros(len(faults))
        fault, probability = likely_faults(verdicts)
        return Scores(
            state=results.state.astype(np.int8),
            alarm=results.alarm,
            score=verdicts.score.astype(np.float32),
            statistics=verdicts.statistics.astype(np.float32),
            top=verdicts.top.astype(np.int16),
            unfamiliar=verdicts.unfamiliar.astype(np.int16),
            fault=fault.astype(np.int8),
            fault_probability=probability.astype(np.float32),
            bad_sensors=bad.astype(np.int16),
            expected=verdicts.expected[:, self._sensors].copy(),
            band=verdicts.band[:, self._sensors].copy(),
        )
