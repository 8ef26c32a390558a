"""Expected values, bands and inputs."""

import numpy as np
import pytest

from histories import column, fit, sequence
from turbinewatch.engine.states import State
from turbinewatch.inputs.history import History
from turbinewatch.outputs.backtest import run_backtest


def test_the_expected_value_is_what_the_healthy_machine_read(model, later):
    healthy, history = later(300), later(300)
    column(history, "stator_temp")[100:] += 15
    backtest = run_backtest(model, history, expected=True)
    (alarm,) = backtest.alarms
    assert "°C (expected" in alarm.explanation
    error = (backtest.rows.expected - healthy.readings)[110:]
    watched = ~model.inputs
    assert (np.abs(error.mean(axis=0)) < backtest.rows.band[-1] / 2)[watched].all()
    assert not error[:, model.inputs].any()
    assert np.abs(error[:, history.sensors.index("stator_temp")]).mean() < 1.5


def test_the_band_is_the_lasting_shift_that_raises_an_alarm(model, later):
    bands = run_backtest(model, later(10), expected=True).rows.band[-1]
    for sensor in np.flatnonzero(~model.inputs)[::6]:
        for factor, named in (1.6, [model.card.sensor_names[sensor]]), (0.3, []):
            history = later(700)
            history.readings[:, sensor] += factor * bands[sensor]
            assert [alarm.sensor for alarm in run_backtest(model, history).alarms] == named


def wind_turbine(wind, seed=0):
    """Simulated: the power saturates at 2,000 kW, and the pitch starts from 0."""
    noise = np.random.default_rng(seed).normal(size=(4, len(wind)))
    power = np.minimum(1.3 * wind**3 * (1 + 0.02 * noise[0]), 2000 + noise[0])
    readings = (
        wind,
        power,
        (2 * (wind - 11.5)).clip(0) + np.abs(0.1 * noise[1]),
        30 + power / 50 + noise[2],
    )
    return History(
        ["wind_speed", "kw", "pitch", "generator_temp"],
        np.column_stack(readings).astype(np.float32),
        ["wt1"],
        np.zeros(len(wind), int),
        600.0 * np.arange(len(wind)),
    )


def breeze(rows, low, high):
    return low + (high - low) * (1 + np.sin(np.arange(rows) / 17)) / 2


@pytest.fixture(scope="module")
def wind_model():
    return fit(wind_turbine(breeze(6000, 4, 14)), nonlinear=True).model


def test_a_gale_is_unfamiliar_and_expects_no_more_than_the_machine_can_show(wind_model):
    history = wind_turbine(np.append(breeze(200, 5, 13), np.linspace(13, 20, 200)), seed=1)
    backtest = run_backtest(wind_model, history, expected=True)
    assert (sequence(backtest.rows.state), backtest.alarms) == (["normal", "unfamiliar"], [])
    assert (backtest.unfamiliar_inputs, backtest.rows.unfamiliar[-1]) == (["wind_speed"], 0)
    assert 1990 < backtest.rows.expected[:, 1].max() < 2010
    assert backtest.rows.expected[:, 2].min() >= 0
    assert backtest.rows.band[-1, 1] > backtest.rows.band[0, 1]


def test_a_gross_fault_alarms_while_unfamiliar(wind_model):
    history = wind_turbine(breeze(200, 17, 19), seed=1)
    column(history, "generator_temp")[100:] += 60
    backtest = run_backtest(wind_model, history)
    assert [alarm.sensors for alarm in backtest.alarms] == [("generator_temp",)]
    assert (backtest.rows.state[[90, 120]] == [State.UNFAMILIAR, State.ALARM]).all()


@pytest.mark.parametrize("share", [0.8, 0.6, 0.1])
def test_lost_power_never_blames_the_anemometer(wind_model, share):
    history = wind_turbine(breeze(600, 5, 13), seed=1)
    column(history, "kw")[100:] *= share
    assert [alarm.sensors for alarm in run_backtest(wind_model, history).alarms] == [("kw",)]
