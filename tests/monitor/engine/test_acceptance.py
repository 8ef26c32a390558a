"""Corrections: what is accepted, and what an unseen sister settles into."""

from dataclasses import replace

import numpy as np
import pytest

from histories import DAY_ROWS, column, fit
from turbinewatch.errors import UserError
from turbinewatch.outputs.backtest import run_backtest

WEEK = 7 * 86400
POWER = 7


def accepting(model, history):
    return run_backtest(model, history, WEEK, expected=True)


def test_what_is_accepted_is_normal_at_every_load_and_widens_no_band(model, later):
    history, healthy = later(3000), later(3000)
    column(history, "power")[100:] *= 0.8
    backtest, untouched = accepting(model, history), accepting(model, healthy)
    (alarm,) = backtest.alarms
    assert (alarm.sensors, alarm.status) == (("power",), "accepted")
    assert WEEK <= alarm.cleared_at - alarm.raised_at < WEEK + 86400
    power, expected = column(history, "power")[1500:], backtest.rows.expected[1500:, POWER]
    for rows in power < np.quantile(power, 0.2), power > np.quantile(power, 0.8):
        assert np.mean(power[rows] - expected[rows]) == pytest.approx(0, abs=0.25)
    assert np.array_equal(backtest.rows.band[1500:], untouched.rows.band[1500:])


def test_a_further_change_raises_a_new_alarm_and_a_repair_raises_nothing(model, later):
    history = later(3000)
    column(history, "stator_temp")[100:2000] += 12
    (alarm,) = accepting(model, history).alarms
    assert alarm.status == "accepted"
    for level in 24, -12:
        changed = later(3000)
        column(changed, "stator_temp")[100:] += np.where(np.arange(100, 3000) < 2000, 12, level)
        assert [a.status for a in accepting(model, changed).alarms] == ["accepted", "raised"]


def test_a_deviation_that_has_just_ended_is_not_accepted(model, later):
    history = later(2500)
    column(history, "stator_temp")[100 : 100 + 13 * DAY_ROWS // 2] += 12
    assert [alarm.status for alarm in accepting(model, history).alarms] == ["cleared"]


def test_accepting_one_alarm_leaves_another_and_the_other_assets(model, later):
    history = later(1500, 2)
    for rows, sensor in (slice(200, None, 2), "stator_temp"), (slice(2000, None, 2), "vibration_1"):
        column(history, sensor)[rows] += 12
    column(history, "stator_temp")[2601::2] += 12
    assert [(a.asset, a.sensor, a.status) for a in accepting(model, history).alarms] == [
        ("gt1", "stator_temp", "accepted"),
        ("gt1", "vibration_1", "raised"),
        ("gt2", "stator_temp", "raised"),
    ]


@pytest.fixture(scope="module")
def with_every_sensor_shifted(model, later):
    history = later(3000)
    bands = np.nan_to_num(model.tensors.bands[0, :56], posinf=0) * model.scale
    history.readings[100:2200] += np.random.default_rng(0).choice([-1.5, 1.5], 56) * bands
    return accepting(model, history)


def test_a_change_of_the_whole_machine_can_be_accepted_and_undone(with_every_sensor_shifted):
    backtest = with_every_sensor_shifted
    assert (backtest.alarms[0].sensors, backtest.alarms[0].status) == ((), "accepted")
    assert backtest.rows.alarm[110:1100].all()
    assert not backtest.rows.alarm[1120:1264].any()
    assert not backtest.rows.alarm[2400:].any()


@pytest.mark.xfail(strict=True, reason="what a linear correction leaves trips the dynamics chart")
def test_an_accepted_change_of_the_whole_machine_raises_nothing_more(with_every_sensor_shifted):
    assert len(with_every_sensor_shifted.alarms) == 1


def test_accepting_needs_times(model, later):
    with pytest.raises(UserError, match="needs a history with times"):
        accepting(model, replace(later(10), times=None))


@pytest.fixture(scope="module")
def of_one_machine(later):
    return fit(later(6000, seed=3)).model


def test_an_unseen_sister_settles_without_an_alarm_and_is_then_watched_closely(
    of_one_machine, later
):
    band = of_one_machine.tensors.bands[-1, POWER] * of_one_machine.scale[POWER]
    history = later(1500, 2)
    history = history[history.slots == 1]
    column(history, "power")[:] += 2 * band
    assert not run_backtest(of_one_machine, history).alarms
    assert run_backtest(of_one_machine, replace(history, assets=["", "gt1"])).alarms
    column(history, "power")[800:] += 2 * band
    assert [alarm.sensors for alarm in run_backtest(of_one_machine, history).alarms] == [("power",)]


def test_a_sister_does_not_settle_into_a_fault(of_one_machine, later):
    history = replace(later(1500), assets=["new"])
    column(history, "bearing_temp_1")[:] += 15
    (alarm,) = run_backtest(of_one_machine, history).alarms
    assert (alarm.sensors, alarm.status) == (("bearing_temp_1",), "raised")


def test_each_known_asset_has_its_own_correction(later):
    def fleet(rows, seed):
        history = later(rows, 2, seed=seed)
        column(history, "bearing_temp_1")[history.slots == 1] += 6
        return history

    model, history = fit(fleet(4000, 3)).model, fleet(600, 4)
    assert not run_backtest(model, history).alarms
    column(history, "bearing_temp_1")[history.slots == 1] -= 3
    (alarm,) = run_backtest(model, history).alarms
    assert (alarm.asset, alarm.sensors) == ("gt2", ("bearing_temp_1",))
