"""A stop must be borne out by the other sensors, and is reported when it lasts unusually long."""

from dataclasses import replace

import numpy as np
import pytest

from histories import DAY_ROWS, column, fit, sequence
from turbinewatch.engine.engine import Engine
from turbinewatch.engine.states import Cause, SensorFault, State
from turbinewatch.outputs.backtest import run_backtest
from turbinewatch_training.benchmarks import datasets


def results_of(model, history):
    engine = Engine(model)
    engine.add_assets(history.assets)
    first, *rest = (r for _, r, _ in engine.score(history.slots, history.times, history.readings))
    results = first.followed_by(*rest)
    return results[results.counts]


def only(history, *sensors):
    return replace(history, sensors=list(sensors), readings=history.columns(list(sensors)))


@pytest.fixture(scope="module", params=["with stops", "with none", "with slow sensors only"])
def trained_on(request, model, later):
    """A model, and the steps for which it believes a failed switch."""
    if request.param == "with stops":
        return model, 0
    if request.param == "with none":
        return fit(later(3000, seed=2), off="speed < 500").model, 0
    slow = "speed", "stator_temp", "lube_oil_temp", "cooling_water_temp", "wheelspace_temp_1"
    slow_model = fit(only(later(6000, stops=True, seed=2), *slow, "ambient_temp")).model
    return slow_model, slow_model.card.alarm.signs_after + slow_model.card.alarm.settling + 1


def test_a_switch_that_fails_to_zero_is_the_faulty_sensor_and_hides_no_fault(trained_on, later):
    model, believed = trained_on
    history = only(later(600), *model.card.sensor_names)
    faulty, size = ("vibration_2", 8) if "vibration_2" in history.sensors else ("stator_temp", 40)
    column(history, model.card.alarm.off.sensor)[100:] = 0
    column(history, faulty)[300:] += size
    results, switch = results_of(model, history), history.sensors.index(model.card.alarm.off.sensor)
    assert np.isin(results.state, [State.OFF, State.SETTLING]).sum() <= believed + 2
    assert np.mean(results.sensor_faults[100:, switch] == SensorFault.CONTRADICTED) > 0.95
    alarms = run_backtest(model, history).alarms
    assert [(a.sensor, a.raised_at > history.times[300]) for a in alarms] == [(faulty, True)]


def test_real_stops_are_still_believed(trained_on, later):
    model, _ = trained_on
    history = only(later(6000, stops=True, seed=7), *model.card.sensor_names)
    results = results_of(model, history)
    assert (results.state == State.OFF).sum() > 100
    assert (results.state == State.OFF)[column(history, "speed") < 500].all()
    assert not results.is_overdue.any()


@pytest.mark.parametrize("per_step", [1, 10])
def test_a_zero_now_and_then_is_no_stop(model, later, per_step):
    history = later(300)[np.repeat(np.arange(300), per_step)]
    history = replace(history, times=history.times[0] + np.arange(len(history)) * 600 / per_step)
    column(history, model.card.alarm.off.sensor)[5 :: 12 * per_step] = 0
    assert sequence(run_backtest(model, history).rows.state) == ["normal"]


def test_a_real_stop_is_seen_though_the_switch_has_failed(model, later):
    history = later(2000, stops=True)
    is_off = run_backtest(model, history).rows.state == State.OFF
    column(history, model.card.alarm.off.sensor)[:] = 0
    backtest = run_backtest(model, history)
    assert np.mean(backtest.rows.state[is_off] == State.OFF) > 0.97
    assert backtest.alarms == []


def test_settling_for_ever_is_overdue_within_hours(model, later):
    history, stopped = later(300), later(2000, stops=True)
    history.readings[5 :: int(model.card.alarm.settling)] = stopped.readings[
        column(stopped, "speed").argmin()
    ]
    results = results_of(model, history)
    assert set(results.state[5:]) == {State.OFF, State.SETTLING}
    # Its usual stops are followed by three hours of settling, and it gets four times that.
    assert results.is_overdue[DAY_ROWS * 2 // 3 :].all()


def test_a_real_wind_turbine_is_overdue_in_good_wind_and_not_in_a_calm(data):
    history = datasets.la_haute_borne(data)
    model = fit(history).model
    settings, own = model.card.alarm, history[history.slots == 0]
    assert settings.demand.sensor == "Ws_avg"
    own = only(own[own.time_order()], *model.card.sensor_names)
    standing = own.readings[(column(own, "P_avg") < 0) & (column(own, "Ws_avg") < 2)][
        : DAY_ROWS // 2
    ]
    calm = replace(own[: len(standing)], readings=standing)
    assert not results_of(model, calm).is_overdue.any()
    column(calm, "Ws_avg")[:] += 8
    results = results_of(model, calm)
    assert (results.cause == Cause.STANDING_IDLE).all()
    assert results.is_overdue[-1]
