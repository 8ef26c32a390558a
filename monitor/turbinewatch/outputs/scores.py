"""A backtest as a CSV file and as a summary to read."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl

from turbinewatch.arrays import Floats, Ints
from turbinewatch.engine.explanation import UNKNOWN_FAULT
from turbinewatch.engine.states import State
from turbinewatch.files import atomic_write
from turbinewatch.inputs.formulas import guard_formula
from turbinewatch.inputs.history import History
from turbinewatch.inputs.instants import format_instant
from turbinewatch.model.model import Chart, Model
from turbinewatch.names import listing
from turbinewatch.outputs.alarm_table import alarm_lines
from turbinewatch.outputs.backtest import Backtest, Backtester

MOST_ALARMS_LISTED = 50
TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%.fZ"

_Columns = dict[str, pl.Series | pl.Expr]


def score_pieces(
    model: Model,
    pieces: Iterable[History],
    output: Path | None,
    expected: Path | None = None,
    accept_after: float = np.inf,
    keep_expected: bool = False,
) -> tuple[str, Backtest]:
    """Returns a description of all that was read, and the last piece's backtest."""
    backtester, span = Backtester(model, accept_after, keep_expected or bool(expected)), []
    with ExitStack() as files:
        streams = {
            columns: files.enter_context(atomic_write(path))
            for columns, path in ((_score_columns, output), (_expected_columns, expected))
            if path
        }
        for number, piece in enumerate(pieces):
            backtest = backtester.run(piece)
            if piece.times is not None:
                span += [piece.times.min(), piece.times.max()]
            times = np.full(len(piece), np.nan) if piece.times is None else piece.times
            for columns, stream in streams.items():
                keys = {"timestamp": datetimes(times), "asset": _names(piece.assets, piece.slots)}
                table = pl.select(c.alias(name) for name, c in (keys | columns(backtest)).items())
                table.write_csv(stream, include_header=number == 0, datetime_format=TIME_FORMAT)
    return piece.describe(int(backtest.rows_by_state.sum()), np.array(span)), backtest


def _score_columns(backtest: Backtest) -> _Columns:
    rows, model = backtest.rows, backtest.model
    columns: _Columns = {
        "state": _names([state.label for state in State], rows.state),
        "alarm": pl.Series(rows.alarm.astype(np.int8)),
        "score": _numbers(rows.score),
    }
    for chart in Chart:
        columns[chart.label] = _numbers(rows.statistics[:, chart])
        columns[f"{chart.label}_limit"] = pl.lit(str(np.float32(model.limits[chart])))
    columns["top_sensor"] = _names(model.card.sensor_names, rows.top)
    columns["bad_sensors"] = pl.Series(rows.bad_sensors)
    if known := model.card.known_faults:
        fault = np.where(rows.alarm & ~np.isnan(rows.score), rows.fault, -1)
        columns["fault"] = _names([UNKNOWN_FAULT, *known], fault)
        columns["fault_probability"] = _numbers(np.where(fault > 0, rows.fault_probability, np.nan))
    columns["unfamiliar_input"] = _names(model.card.sensor_names, rows.unfamiliar)
    return columns


def _expected_columns(backtest: Backtest) -> _Columns:
    rows, sensors = backtest.rows, backtest.model.card.sensors
    columns: _Columns = {}
    named = [(sensor.name, rows.expected[:, i]) for i, sensor in enumerate(sensors)]
    named += [(f"{s.name}_band", rows.band[:, i]) for i, s in enumerate(sensors) if not s.is_input]
    for name, values in named:
        while (column := guard_formula(name)) in (*columns, "timestamp", "asset"):
            name += "_"
        columns[column] = _numbers(values)
    return columns


def datetimes(seconds: Floats) -> pl.Series:
    microseconds = pl.Series(np.round(seconds * 1e6), nan_to_null=True).cast(pl.Int64)
    return microseconds.cast(pl.Datetime("us", "UTC"))


def summarise(backtest: Backtest) -> Iterator[str]:
    alarms, counts = backtest.alarms, backtest.rows_by_state
    yield "Rows by state: " + ", ".join(f"{s.label} {counts[s]:,}" for s in State if counts[s])
    if backtest.unfamiliar_inputs:
        yield f"Inputs outside what the history covered: {listing(backtest.unfamiliar_inputs)}"
    if backtest.repeated:
        yield f"{backtest.repeated:,} rows repeat an earlier row's time and take its result"
    if impaired := backtest.rows_with_bad_sensors:
        yield f"{impaired:,} rows have missing, frozen or bad readings"
    yield f"{len(alarms):,} alarm{'s' * (len(alarms) != 1)}"
    if alarms:
        yield from alarm_lines(alarms[:MOST_ALARMS_LISTED], moments_of(backtest.history))
    if (more := len(alarms) - MOST_ALARMS_LISTED) > 0:
        yield f"... and {more:,} more; --alarms writes them all"


def moments_of(
    history: History, show: Callable[[float], str] = format_instant
) -> Callable[[float], str]:
    """How to write the times of its alarms. With no times, they count the asset's rows."""
    return show if history.times is not None else "row {:.0f}".format


def _numbers(values: Floats) -> pl.Series:
    return pl.Series(values.astype(np.float32), nan_to_null=True)


def _names(names: list[str], index: Ints) -> pl.Series:
    """Look names up; -1 is blank."""
    safe = map(guard_formula, names)
    return pl.Series([*safe, None], dtype=pl.String).gather(index % (len(names) + 1))
