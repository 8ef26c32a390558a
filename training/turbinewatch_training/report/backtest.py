"""The backtest report: every alarm, actual against expected, for one model or two."""

from dataclasses import dataclass

import numpy as np

from turbinewatch.arrays import Ints
from turbinewatch.engine.states import State
from turbinewatch.outputs.alarm_record import Alarm
from turbinewatch.outputs.alarm_table import ending
from turbinewatch.outputs.backtest import Backtest
from turbinewatch.outputs.scores import moments_of
from turbinewatch_training.report.page import (
    BLUE,
    MOST_POINTS,
    ORANGE,
    RED,
    Picture,
    plot_range,
    render,
    time_axis,
)

# The rest are listed without a picture.
MOST_ALARMS_DRAWN = 12
MOST_ASSETS_DRAWN = 6
MOST_ALARMS_LISTED = 500
FEWEST_ROWS_AROUND = 40
COLOURS = (BLUE, ORANGE)


@dataclass(frozen=True)
class _Entry:
    alarm: Alarm
    start: str
    end: str
    peak: float
    # Whether the other model is in alarm at any time in it.
    shared: bool
    picture: str


def backtest_report(backtests: dict[str, Backtest]) -> str:
    history = next(iter(backtests.values())).history
    order = history.time_order()
    rows_of = np.split(order, np.flatnonzero(np.diff(history.slots[order])) + 1)
    in_alarm = sum(
        np.bincount(history.slots, backtest.rows.alarm) for backtest in backtests.values()
    )
    worst = np.argsort(-np.asarray(in_alarm), kind="stable")[:MOST_ASSETS_DRAWN]
    return render(
        "backtest.html",
        history=history,
        backtests=backtests,
        states={
            state.label: [np.mean(backtest.rows.state == state) for backtest in backtests.values()]
            for state in State
            if state not in (State.NO_DATA, State.BEHIND)
        },
        timelines={history.assets[slot]: _timeline(backtests, rows_of[slot]) for slot in worst},
        entries={
            name: _entries(backtest, backtests, rows_of) for name, backtest in backtests.items()
        },
    )


def _entries(
    backtest: Backtest, everyone: dict[str, Backtest], rows_of: list[Ints]
) -> list[_Entry]:
    """Highest peak first."""
    history, show = backtest.history, moments_of(backtest.history)
    slots, found = {name: slot for slot, name in enumerate(history.assets)}, []
    for alarm in backtest.alarms:
        rows = rows_of[slots[alarm.asset]]
        times = np.arange(1, len(rows) + 1) if history.times is None else history.times[rows]
        first, end = np.searchsorted(times, [alarm.raised_at, alarm.cleared_at or np.inf]).tolist()
        around = max((end - first) // 2, FEWEST_ROWS_AROUND)
        during, window = (
            rows[first : max(end, first + 1)],
            rows[max(first - around, 0) : end + around],
        )
        found.append(
            (float(np.nan_to_num(backtest.rows.score[during]).max()), alarm, during, window)
        )
    found.sort(key=lambda entry: -entry[0])
    return [
        _Entry(
            *(alarm, show(alarm.raised_at), ending(alarm, show), peak),
            all(other.rows.alarm[during].any() for other in everyone.values()),
            _drawn(backtest, alarm, during, window) if rank < MOST_ALARMS_DRAWN else "",
        )
        for rank, (peak, alarm, during, window) in enumerate(found[:MOST_ALARMS_LISTED])
    ]


def _timeline(backtests: dict[str, Backtest], rows: Ints) -> str:
    picture = Picture()
    with picture.drawing(1.9) as (axes,):
        for backtest, colour in zip(backtests.values(), COLOURS, strict=False):
            x = time_axis(backtest.history, rows)
            plot_range(axes, x, np.maximum(backtest.rows.score[rows], 0.01), colour)
        axes.axhline(1, color=RED, linewidth=1)
        axes.set(yscale="log", ylabel="Score")
        axes.yaxis.set_major_formatter("{x:g}")
    return picture.uri


def _drawn(backtest: Backtest, alarm: Alarm, during: Ints, rows: Ints) -> str:
    """Empty for an alarm of the whole machine, which has no sensor to show."""
    card, history, picture = backtest.model.card, backtest.history, Picture()
    if not alarm.sensors:
        return ""
    x, span = time_axis(history, rows), time_axis(history, during[[0, -1]])
    with picture.drawing(0.4 + 1.6 * len(alarm.sensors), rows=len(alarm.sensors)) as panels:
        for axes, name in zip(panels, alarm.sensors, strict=True):
            column = card.sensor_names.index(name)
            expected, band = backtest.rows.expected[rows, column], backtest.rows.band[rows, column]
            actual = np.where(np.isnan(expected), np.nan, history[rows].columns([name])[:, 0])
            axes.axvspan(span[0], span[1], color=RED, alpha=0.08, label="Alarm")
            if len(rows) <= MOST_POINTS:
                low, high = expected - band, expected + band
                axes.fill_between(x, low, high, color=ORANGE, alpha=0.2, linewidth=0, label="Band")
            plot_range(axes, x, expected, ORANGE, "Expected")
            plot_range(axes, x, actual, BLUE, "Actual")
            unit = card.sensors[column].unit
            axes.set_title(name + f" ({unit})" * bool(unit), parse_math=False)
        panels[0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, borderaxespad=0)
    return picture.uri
