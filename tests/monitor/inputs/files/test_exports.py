"""Public exports as they are, and what reading and training make of them together."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from turbinewatch.cli import main
from turbinewatch.errors import UserError
from turbinewatch.inputs.files.reader import ReadOptions, read_history
from turbinewatch.model.model import Chart
from turbinewatch.outputs.backtest import run_backtest
from turbinewatch.outputs.history_file import write_history
from turbinewatch.simulation.plant import Fault
from turbinewatch_training.pipeline import train
from turbinewatch_training.preparation.prepare import prepare
from turbinewatch_training.recipe import Recipe

WIND = "wind/la-haute-borne-2014-jan-apr.csv.gz"


def utc(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


def test_a_campbell_logger(data):
    history = read_history(sorted(data.glob("exports/campbell-toa5/*.csv")))
    assert (len(history), history.step()) == (188, 600)
    assert history.times[[0, -1]].tolist() == [utc(2016, 1, 9, 15, 30), utc(2016, 1, 10, 23, 50)]
    assert history.columns(["Spd80mN", "BattMin"])[0].tolist() == pytest.approx([8.37, 12.94])
    assert (history.units["Spd80mN"], history.units["P2m"]) == ("Metres/Second", "Millibars")
    with pytest.raises(UserError, match="too few rows: 188 usable"):
        prepare(history, Recipe())


def test_a_grafana_panel(data):
    history = read_history(sorted(data.glob("exports/grafana/*.csv")))
    assert history.sensors == ["Probe-1", "Probe-2", "Probe-3", "Probe-4"]
    assert history.times.tolist() == list(utc(2020, 5, 4, 13, 29, 37) + np.arange(301))
    np.testing.assert_array_equal(history.readings[:3, 0], [np.nan, 48.1875, 49.59375])
    assert prepare(history, Recipe()).history.sensors == history.sensors


def test_a_solar_thermal_controller(data):
    history = read_history(sorted(data.glob("exports/solar-thermal-logger/*.csv")))
    assert (len(history), history.step(), history.assets) == (10_076, 60, ["machine"])
    assert history.times[0] == utc(2017, 7, 10)
    assert history.columns(["Temperatur Sensor 1 [ °C]"])[0, 0] == pytest.approx(17.7)
    assert "garbled and left out: line 584 (20170716.csv)" in history.describe()
    prepared = prepare(history, Recipe())
    left_out = prepared.history.left_out
    assert prepared.history.sensors[:4] == [f"Temperatur Sensor {i} [ °C]" for i in (1, 2, 3, 4)]
    for unplugged in "Temperatur Sensor 5 [ °C]", "Durchfluss Sensor 9 [ l/h]":
        assert (left_out[unplugged], prepared.sentinels[unplugged]) == ("100% missing", 10_076)
    assert left_out["Temperatur Sensor 6 [ °C]"] == "constant"
    for counter in "Betriebssekunden Relais 1 [ s]", "Systemdatum":
        assert left_out[counter] == "a counter or row number"


def test_a_wind_farm(data):
    history = read_history([data / WIND])
    assert history.assets == ["R80736", "R80721", "R80790", "R80711"]
    assert (len(history), history.step()) == (69_096, 600)
    # From +01:00 in January to +02:00 in April.
    assert history.times[[0, -1]].tolist() == [utc(2014, 1, 1), utc(2014, 4, 30, 21, 50)]
    prepared = prepare(history, Recipe())
    assert {"P_avg", "Ws_avg", "Ba_avg", "Ot_avg"} <= set(prepared.history.sensors)
    for angle in "Ya_avg", "Wa_avg":
        assert prepared.history.left_out[angle] == "an angle that wraps around"


def test_the_wind_farm_in_local_time_and_long_form_is_the_same(data, tmp_path):
    table = pl.read_csv(data / WIND).filter(pl.col("Date_time").str.contains("-03-(29|3.)T"))
    table = table.unique(["Wind_turbine_name", "Date_time"], keep="first", maintain_order=True)
    table.write_parquet(tmp_path / "wide.parquet")
    table = table.with_columns(pl.col("Date_time").str.head(-6))
    table.unpivot(index=table.columns[:2]).write_csv(tmp_path / "long.csv")
    wide = read_history([tmp_path / "wide.parquet"])
    long = read_history([tmp_path / "long.csv"], ReadOptions(time_zone="Europe/Paris"))
    wide, long = wide[wide.time_order()], long[long.time_order()]
    np.testing.assert_array_equal(long.times, wide.times)
    np.testing.assert_array_equal(long.readings, wide.readings)


def test_the_same_data_saved_another_way_gives_the_same_scores(model_file, later, tmp_path):
    def scores(name):
        arguments = ["score", model_file, tmp_path / name, "-o", tmp_path / "scores.csv"]
        result = CliRunner().invoke(main, list(map(str, arguments)))
        assert result.output.startswith("Read 200 rows, 56 numeric columns, 2 assets"), (
            result.output
        )
        return pl.read_csv(tmp_path / "scores.csv").sort("asset", "timestamp").rows()

    history = later(100, assets=2)
    write_history(history, tmp_path / "plain.csv")
    write_history(history, tmp_path / "plain.parquet")
    table = pl.read_parquet(tmp_path / "plain.parquet")
    shuffled = table.sample(fraction=1, shuffle=True, seed=0).select(table.columns[::-1])
    shuffled = shuffled.rename(lambda name: f" {name.upper()} ")
    shuffled.write_csv(tmp_path / "shuffled.csv", separator=";", decimal_comma=True)
    long = table.unpivot(index=["timestamp", "asset"])
    long = long.filter(
        pl.col("value").ne_missing(pl.col("value").shift().over("asset", "variable"))
    )
    late = pl.Series(np.random.default_rng(0).integers(-2000, 9000, len(long)))
    long.with_columns(pl.col("timestamp") + pl.duration(milliseconds=late)).write_csv(
        tmp_path / "long.csv"
    )
    right = scores("plain.csv")
    for name in "plain.parquet", "shuffled.csv", "long.csv":
        assert scores(name) == right, name


def test_nothing_is_smoothed_across_a_gap(model, later):
    history = later(200, faults=[Fault("bearing_wear", 0, range(97, 100))])
    through, afresh = (
        run_backtest(model, history[rows]) for rows in (np.r_[:100, 150:200], np.r_[150:200])
    )
    assert through.rows.score[99] > 1
    # The change chart is not among these: its memory is longer than this gap.
    charts = [Chart.LEVEL, Chart.DYNAMICS]
    np.testing.assert_allclose(
        through.rows.statistics[100:, charts], afresh.rows.statistics[:, charts], rtol=1e-4
    )


def test_stops_and_unmarked_faults_do_not_widen_the_limits(later):
    recipe = Recipe(nonlinear=False)
    unmarked = [
        Fault("bearing_wear", 0, range(700, 750)),
        Fault("combustor_cold_spot", 0, range(2100, 2150)),
    ]
    dirty = replace(later(3000, faults=unmarked, stops=True), labels=None)
    trial = later(300, faults=[Fault("bearing_wear", 0, range(200, 300))], seed=2)
    by_clean, by_dirty = (
        np.median(
            run_backtest(train(prepare(history, recipe), recipe).model, trial).rows.score[250:]
        )
        for history in (later(3000), dirty)
    )
    assert by_dirty > max(0.7 * by_clean, 1)


def test_stops_repeats_counters_and_angles_are_not_learnt(later):
    history = later(3000, stops=True)
    rows = np.arange(len(history))
    extra = {"row": rows, "energy": np.cumsum(rows % 7), "wind": (rows * 0.7 + rows % 3 * 5) % 360}
    history = replace(
        history,
        sensors=[*history.sensors, *extra],
        readings=np.column_stack([history.readings, *extra.values()]).astype(np.float32),
    )
    prepared = prepare(history[np.r_[rows[::-1], :10]], Recipe())
    assert prepared.history.left_out.keys() == extra.keys()
    assert (np.diff(prepared.history.times) > 0).all()
    assert prepared.unused_rows["repeated time"] == 10
    assert prepared.unused_rows["off"] > 0
