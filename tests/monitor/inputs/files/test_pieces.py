from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from turbinewatch.inputs.files import pieces
from turbinewatch.inputs.files.reader import ReadOptions, read_history
from turbinewatch.outputs.history_file import write_history
from turbinewatch.outputs.scores import score_pieces, summarise
from turbinewatch.simulation.plant import Fault

ARRANGEMENTS = {
    "by time": lambda history: history,
    "by asset": lambda history: history[history.time_order()],
    "a fast feed": lambda history: replace(
        history, times=history.times[0] + (history.times - history.times[0]) / 2.5
    ),
    "no times": lambda history: replace(history, times=None),
}


@pytest.fixture
def history(later, monkeypatch):
    monkeypatch.setattr(pieces, "CELLS_PER_PIECE", 59 * 130)
    return later(
        400, 3, [Fault("bearing_wear", a, range(50 * a + 30, 150 * a + 90)) for a in range(3)]
    )


@pytest.mark.parametrize("arrange", ARRANGEMENTS.values(), ids=ARRANGEMENTS)
def test_pieces_score_as_the_whole_does(history, model, arrange, tmp_path):
    write_history(arrange(history), path := tmp_path / "rows.parquet")
    results = []
    for parts in [read_history([path])], list(pieces.read_pieces([path], ReadOptions())):
        read, backtest = score_pieces(model, parts, tmp_path / "scores.csv")
        rows = pl.read_csv(tmp_path / "scores.csv").select("timestamp", "asset", "state", "alarm")
        times = [(a.id, a.asset, a.raised_at, a.cleared_at, a.sensors) for a in backtest.alarms]
        results.append((read, rows.rows(), times, next(summarise(backtest))))
    assert (len(parts), len({alarm.asset for alarm in backtest.alarms})) == (10, 3)
    assert results[0] == results[1]


def test_rows_out_of_order_are_left_to_the_whole_reader(history, tmp_path):
    write_history(history[np.roll(np.arange(len(history)), -3)], path := tmp_path / "rows.parquet")
    with pytest.raises(pieces.NotInPiecesError):
        list(pieces.read_pieces([path], ReadOptions()))
